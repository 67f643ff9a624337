"""The output folder."""

import re
from pathlib import Path

import numpy as np

from wholeroom._runtime.ownership import check_replaceable, is_ours, write_files
from wholeroom._runtime.paths import PathLike, name_as_text, user_path
from wholeroom.cameras import Y_UP_FROM_Z_UP
from wholeroom.errors import InputError
from wholeroom.export.archive import load, room_npz
from wholeroom.export.cutaway import cut_bits
from wholeroom.export.gltf import room_glb
from wholeroom.export.page import room_html
from wholeroom.export.plan import plan_svg
from wholeroom.export.preview import preview_png
from wholeroom.export.report import room_json
from wholeroom.volume.room import Room

FILES = ("room.npz", "room.glb", "preview.png", "room.html", "plan.svg", "room.json")
FUSION_FILES = ("surface.ply", "fusion.json", "cameras.txt")  # what a fused room adds
STAMP = ".source"  # three hashes of what a batch made the room from, so that a changed input is not skipped


def check_folder(folder: PathLike) -> None:
    """Raise the InputError that `save` would, before any work is spent on the room."""
    check_replaceable(user_path(folder), FILES)


def save(room: Room, folder: PathLike, stamp: list[str] | None = None) -> Path:
    """Write every one of FILES, or none. Other files in the folder are left alone."""
    check_folder(folder)
    folder, files = user_path(folder), room_files(room, folder)
    # A fused room's own files would be taken for those of the room that replaces it.
    stale = is_ours(folder / "fusion.json") and not _holds(folder, room)
    if not stamp and stamp_in(folder) and not _holds(folder, room):
        stamp = ["0" * 64] * 3  # or a batch would take this room for its own
    notes = {STAMP: "\n".join(stamp).encode()} if stamp else None
    write_files(folder, files, FUSION_FILES if stale else (), notes)
    return folder


def stamp_in(folder: Path) -> list[str]:
    """Empty if there is none. A stamp has no mark, so its form tells it from a user's file of that name."""
    path = folder / STAMP
    content = path.read_bytes() if path.is_file() and path.stat().st_size < 256 else b""
    return content.decode().split() if re.fullmatch(rb"(?:[0-9a-f]{64}\s*){3}", content) else []


def room_files(room: Room, folder: PathLike) -> dict[str, bytes]:
    """The content of each of FILES. The page is titled after `folder`."""
    cut = cut_bits(room)
    contents = (
        room_npz(room),
        room_glb(room, Y_UP_FROM_Z_UP),
        preview_png(room, cut),
        room_html(room, name_as_text(user_path(folder).resolve().name), cut),
        plan_svg(room),
        room_json(room),
    )
    return dict(zip(FILES, contents, strict=True))


def _holds(folder: Path, room: Room) -> bool:
    try:
        saved = load(folder)
    except InputError:
        return False
    return np.array_equal(saved.labels, room.labels) and np.array_equal(saved.origin, room.origin)
