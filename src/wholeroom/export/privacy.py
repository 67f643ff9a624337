"""What is left out of the files that people send on."""

from dataclasses import replace

import numpy as np

from wholeroom._runtime.paths import without_folders
from wholeroom.scene.reconstruction import Reconstruction


def shareable(room: Reconstruction, photo: bool = False) -> Reconstruction:
    """The room with no absolute path in its text, and without its photographs unless `photo`."""
    views = tuple(
        view if photo or view.frame is None else replace(view, frame=replace(view.frame, rgb=None))
        for view in room.views
    )
    if (path := room.trajectory) is not None:
        skipped = tuple(replace(frame, reason=without_folders(frame.reason)) for frame in path.skipped)
        path = replace(path, skipped=skipped, source=without_folders(path.source))
    return replace(
        room,
        views=views,
        trajectory=path,
        corrections=tuple(map(without_folders, room.corrections)),
        stored_structure=room.structure,
        stored_instances=room.instances,
    )


def photographs(room: Reconstruction) -> list[np.ndarray]:
    return [view.frame.rgb for view in room.views if view.frame and view.frame.rgb is not None]
