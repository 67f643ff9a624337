"""The output folder."""

import os
from pathlib import Path

from wholeroom.export.archive import room_npz
from wholeroom.export.cutaway import cut_bits
from wholeroom.export.gltf import Y_UP_FROM_Z_UP, room_glb
from wholeroom.export.page import room_html
from wholeroom.export.plan import plan_svg
from wholeroom.export.preview import preview_png
from wholeroom.export.report import room_json
from wholeroom.ownership import check_replaceable, write_files
from wholeroom.volume.room import Room

FILES = ("room.npz", "room.glb", "preview.png", "room.html", "plan.svg", "room.json")


def check_folder(folder: str | os.PathLike[str]) -> None:
    """Raise the InputError that `save` would, before any work is spent on the room."""
    check_replaceable(Path(folder), FILES)


def save(room: Room, folder: str | os.PathLike[str]) -> Path:
    """Write every one of FILES or none. Other files in the folder are left alone."""
    check_folder(folder)
    cut = cut_bits(room)
    contents = (
        room_npz(room),
        room_glb(room, Y_UP_FROM_Z_UP),
        preview_png(room, cut),
        room_html(room, Path(folder).resolve().name, cut),
        plan_svg(room),
        room_json(room),
    )
    write_files(Path(folder), dict(zip(FILES, contents, strict=True)))
    return Path(folder)
