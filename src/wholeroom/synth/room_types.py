"""The types of room that are generated."""

from typing import NamedTuple


class RoomType(NamedTuple):
    widths: tuple[float, float]  # the range, in metres
    aspects: tuple[float, float]  # the range of length over width
    probability: float  # of being drawn
    public: bool = False  # a workplace or a shop, not part of a home
    counts_from: tuple[str, str] | None = None  # the types whose statistics furnish it, if it has none


TYPES = {
    "living_room": RoomType((3.2, 5.2), (1.05, 1.6), 0.18),
    "bedroom": RoomType((2.8, 4.4), (1.0, 1.4), 0.19),
    "office": RoomType((2.8, 6.2), (1.0, 1.6), 0.14, public=True),
    "kitchen": RoomType((2.4, 4.4), (1.05, 1.6), 0.13),
    "bathroom": RoomType((1.8, 2.8), (1.1, 1.6), 0.08),
    "dining_room": RoomType((3.2, 5.6), (1.0, 1.5), 0.08),
    "classroom": RoomType((5.0, 7.0), (1.0, 1.35), 0.04, public=True),
    "corridor": RoomType((1.6, 2.8), (2.5, 4.5), 0.03, public=True),
    "lobby": RoomType((4.0, 8.0), (1.0, 1.5), 0.07, public=True, counts_from=("living_room", "office")),
    "shop": RoomType((4.8, 8.5), (1.0, 1.4), 0.03, public=True),
    "library": RoomType((4.5, 7.0), (1.0, 1.4), 0.03, public=True),
}
ROOM_TYPES = tuple(TYPES)
PUBLIC = tuple(name for name, room_type in TYPES.items() if room_type.public)
