"""A capture of a generated room that no shipped model was trained on."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from wholeroom._runtime.paths import user_path
from wholeroom.api import complete
from wholeroom.errors import InputError
from wholeroom.export.folder import check_folder, saved_room
from wholeroom.room import Room

FOLDER = Path(__file__).parent


def demo(*, colour: bool = True) -> Room:
    """Complete the bundled capture. Without `colour` nothing is downloaded.

    Example:
        >>> wholeroom.demo().save("out")
    """
    return complete(
        FOLDER / "depth.png", FOLDER / "rgb.jpg" if colour else None, camera=FOLDER / "camera.txt"
    )


def demo_folder(room: Room, choices: list[Path]) -> Path:
    """The first folder in which the demo's `room` would replace nothing but an earlier demo."""
    *others, last = map(user_path, choices)
    for folder in others:
        with suppress(InputError):
            return _checked(folder, room)
    return _checked(last, room)


def _checked(folder: Path, room: Room) -> Path:
    check_folder(folder)
    if (folder / "room.npz").exists():
        saved = saved_room(folder)
        frame, own = saved.views[0].frame if saved and saved.views else None, room.views[0].frame
        if not (frame and own and np.array_equal(frame.depth, own.depth)):
            raise InputError(
                f"{folder} holds a room of yours, which the demo would replace. Choose another `output`."
            )
    return folder
