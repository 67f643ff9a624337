"""A room in words and numbers: room.json, and the terminal's summary."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

from wholeroom._runtime.ownership import MARK
from wholeroom.classes import FURNITURE, OBJECTS, TV
from wholeroom.export.archive import FORMAT_VERSION
from wholeroom.volume.boxes import Box
from wholeroom.volume.room import Room

_NOUNS = {
    TV: ("TV", "TVs"),
    FURNITURE: ("other piece of furniture", "other pieces of furniture"),
    OBJECTS: ("other object", "other objects"),
}


def describe(room: Room) -> dict[str, Any]:
    """The content of room.json."""
    x, y = (span and span[1] - span[0] for span in room.layout.spans)
    content = {
        MARK: True,
        "format_version": FORMAT_VERSION,
        "camera_height": room.camera_height,
        "floor_seen": bool(room.floor_seen),
        "size": asdict(room.size),
        "wall_to_wall": {"x": x, "y": y},
        "floor_area": room.floor_area,
        "mapped_floor_area": room.layout.area,
        "outline": room.layout.outline.tolist(),
        "walls": [asdict(wall) | {"length": wall.length} for wall in room.walls],
        "windows": [box_entry(box) for box in room.windows],
        "objects": [box_entry(box) for box in room.objects],
    }
    return _rounded(content) | {"world_from_camera": room.world_from_camera.tolist()}


def box_entry(box: Box) -> dict[str, Any]:
    fields = asdict(box)
    del fields["label"]
    return _rounded({"class": box.name} | fields)


def room_json(room: Room) -> bytes:
    """One line a field, and a line for each wall and object, so that people can read it too."""
    lines = []
    for key, value in describe(room).items():
        text = json.dumps(value, allow_nan=False)
        if key in ("walls", "windows", "objects") and value:
            text = "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        lines.append(f'  "{key}": {text}')
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def facts(room: Room) -> dict[str, str]:
    """The headline figures, by heading."""
    known = [f"{name} {metres:.2f} m" for name, metres in asdict(room.size).items() if metres is not None]
    unknown = [name for name, metres in asdict(room.size).items() if metres is None]
    if unknown:
        names = " and ".join(filter(None, (", ".join(unknown[:-1]), unknown[-1])))
        known.append(f"{names} not in view")
    partly = " mapped (not the whole room)" if room.floor_area is None else ""
    estimate = "" if room.floor_seen else " (an estimate: no floor was seen)"
    counts = Counter((box.label, box.name) for box in (*room.objects, *room.windows))
    found = [f"{n} {_NOUNS.get(label, (name, name + 's'))[n > 1]}" for (label, name), n in counts.items()]
    return {
        "Size": ", ".join(known),
        "Floor": f"{room.layout.area:.1f} square metres{partly}",
        "Camera": f"{room.camera_height:.2f} m above the floor{estimate}",
        "Found": ", ".join(found) or "no objects",
    }


def summary(room: Room) -> str:
    """A few lines for the terminal."""
    return "\n".join(f"{heading:<8}{text}" for heading, text in facts(room).items())


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(entry) for entry in value]
    return round(value, 3) + 0.0 if isinstance(value, float) else value
