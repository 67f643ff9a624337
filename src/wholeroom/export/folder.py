"""The output folder."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np

from wholeroom._runtime.blas import one_blas_thread
from wholeroom._runtime.ownership import check_replaceable, is_ours, write_files
from wholeroom._runtime.paths import PathLike, name_as_text, user_path
from wholeroom._runtime.threads import side_by_side
from wholeroom.cameras import Y_UP_FROM_Z_UP
from wholeroom.errors import InputError
from wholeroom.export.cutaway import cut_bits
from wholeroom.export.gltf import clean_glb, room_glb
from wholeroom.export.meshes import surface_ply
from wholeroom.export.model import clean_model
from wholeroom.export.page import room_html
from wholeroom.export.plan import floor_plan
from wholeroom.export.preview import preview_png
from wholeroom.export.privacy import photographs, shareable
from wholeroom.export.report import fusion_json, room_json
from wholeroom.scene.parts import Trajectory
from wholeroom.scene.reconstruction import Reconstruction
from wholeroom.scene.storage.archive import read_reconstruction, room_npz

FILES = ("room.npz", "room.glb", "preview.png", "room.html", "plan.svg", "room.json", "clean.glb")
FUSION_FILES = ("surface.ply", "fusion.json", "cameras.txt")  # what a fused room adds; a scan, the first
STAMP = ".source"  # three hashes of what a batch made the room from, so that a changed input is not skipped


def check_folder(folder: PathLike, *, fused: bool = False) -> None:
    """Raise the InputError that `save` would, before any work is spent on the room.

    A command asks this first, and so never replaces a room that the user has edited.
    """
    check_replaceable(folder := user_path(folder), FILES + FUSION_FILES * fused)
    if (saved := saved_room(folder)) and saved.edits:
        raise InputError(
            f"{folder} holds a room with your edits, which would be lost. Move or delete it, or choose "
            "another place for the output."
        )


def save(
    room: Reconstruction, folder: PathLike, stamp: list[str] | None = None, *, photo: bool | None = None
) -> Path:
    """Write all of a room's files, or none, as `Room.save` does. Other files in the folder are left alone."""
    check_replaceable(folder := user_path(folder), FILES + FUSION_FILES * (room.surface is not None))
    if photo is None:
        photo = room.is_loaded and _holds_photograph(folder, room)
    files = _room_files(shareable(room, photo), name_as_text(folder.resolve().name))
    # An earlier room's fusion files would be taken for this one's, unless this is that room.
    stale = [name for name in FUSION_FILES if name not in files]
    if not any(is_ours(folder / name) for name in stale) or _holds(folder, room):
        stale = []
    if not stamp and stamp_in(folder) and not _holds(folder, room):
        stamp = ["0" * 64] * 3  # or a batch would take this room for its own
    notes = {STAMP: "\n".join(stamp).encode()} if stamp else None
    write_files(folder, files, stale, notes)
    return folder


def remove_room(folder: Path) -> None:
    """Remove a room's unedited files, and the folder if nothing else is in it."""
    write_files(folder, {}, FILES + FUSION_FILES)
    with suppress(OSError):
        folder.rmdir()


def stamp_in(folder: Path) -> list[str]:
    """Empty if there is none. A stamp has no mark, so its form tells it from a user's file of that name."""
    path = folder / STAMP
    content = path.read_bytes() if path.is_file() and path.stat().st_size < 256 else b""
    return content.decode().split() if re.fullmatch(rb"(?:[0-9a-f]{64}\s*){3}", content) else []


@one_blas_thread()
def _room_files(room: Reconstruction, title: str) -> dict[str, bytes]:
    _ = room.instances, room.structure  # found once, before the threads ask for them
    cut = cache(partial(cut_bits, room))  # the page has it by the time that the preview starts
    writers: dict[str, Callable[[], bytes]] = {
        "room.html": lambda: room_html(room, title, cut()),
        "room.npz": partial(room_npz, room),
        "plan.svg": partial(floor_plan, room),
        "preview.png": lambda: preview_png(room, cut()),
        "room.glb": partial(room_glb, room, Y_UP_FROM_Z_UP),
        "clean.glb": lambda: clean_glb(clean_model(room), Y_UP_FROM_Z_UP),
        "room.json": partial(room_json, room),
    }
    if room.surface is not None:
        writers["surface.ply"] = partial(surface_ply, room.surface)
    if room.surface is not None and room.world_from_scan is None:
        writers |= {"fusion.json": partial(fusion_json, room), "cameras.txt": partial(_cameras_txt, room)}
    contents = dict(zip(writers, side_by_side(list(writers.values())), strict=True))
    return {name: contents[name] for name in FILES + FUSION_FILES if name in contents}


def _cameras_txt(room: Reconstruction) -> bytes:
    poses = np.reshape([view.world_from_camera for view in room.views], (-1, 4, 4))
    return (room.trajectory or Trajectory(np.arange(len(poses)), poses)).tum_text().encode()


def saved_room(folder: Path) -> Reconstruction | None:
    """None if the folder holds none, or a damaged one."""
    try:
        return read_reconstruction(folder)
    except InputError:
        return None


def _holds(folder: Path, room: Reconstruction) -> bool:
    saved = saved_room(folder)
    return (
        saved is not None
        and saved.grid == room.grid
        and saved.edits == room.edits
        and np.array_equal(saved.voxels.labels, room.voxels.labels)
    )


def _holds_photograph(folder: Path, room: Reconstruction) -> bool:
    saved = saved_room(folder) if photographs(room) else None
    return saved is not None and any(map(np.array_equal, photographs(saved), photographs(room)))
