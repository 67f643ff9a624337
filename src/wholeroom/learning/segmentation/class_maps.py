"""The NYU label sets. In each, 0 is unlabelled."""

from typing import NamedTuple

from wholeroom.classes import CLASSES
from wholeroom.errors import InputError

NYU11 = CLASSES[1:]
NYU13 = (
    "bed", "books", "ceiling", "chair", "floor", "furniture", "objects",
    "picture", "sofa", "table", "tv", "wall", "window",
)  # fmt: skip


class ClassMap(NamedTuple):
    names: tuple[str, ...]  # of the new ids, from 1
    ids: tuple[int, ...]  # the new id of each stored one, from 1


# The 11 classes are SSCNet's (Song et al. 2017), and the 13 those of Handa's NYUv2 meta data. The two routes
# from 40 to 11 differ on doors, fridges, toilets and baths.
CLASS_MAPS = {
    "nyu11": ClassMap(NYU11, tuple(range(1, 12))),
    "nyu13": ClassMap(NYU13, tuple(range(1, 14))),
    "nyu13-to-11": ClassMap(NYU11, (6, 11, 1, 5, 2, 10, 11, 11, 7, 8, 9, 3, 4)),
    "nyu40-to-11": ClassMap(NYU11, (
        3, 2, 10, 6, 5, 7, 8, 11, 4, 10, 11, 10, 4, 8, 10, 4, 10, 11, 11, 2,
        11, 1, 11, 11, 9, 11, 11, 11, 11, 11, 11, 10, 10, 11, 11, 10, 11, 11, 10, 11,
    )),
    "nyu40-to-13": ClassMap(NYU13, (
        12, 5, 6, 1, 4, 9, 10, 12, 13, 6, 8, 6, 13, 10, 6, 13, 6, 7, 7, 5,
        7, 3, 2, 6, 11, 7, 7, 7, 7, 7, 7, 6, 7, 7, 7, 7, 7, 7, 6, 7,
    )),
}  # fmt: skip


def class_map_named(name: str) -> ClassMap:
    if name not in CLASS_MAPS:
        raise InputError(f"There is no class map '{name}'. Choose from {', '.join(CLASS_MAPS)}.")
    return CLASS_MAPS[name]
