"""Complete several frames whose poses are known, in one pass."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import torch
from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike
from wholeroom.capture import CameraSource, Frame, ImageSource, read_frame
from wholeroom.completion.hints import Hints, read_hints
from wholeroom.completion.job import numbered
from wholeroom.completion.pipeline import Method, complete_frames
from wholeroom.errors import InputError
from wholeroom.volume.room import Room


def complete_batch(
    depths: Sequence[ImageSource],
    rgbs: Sequence[ImageSource | None] | None = None,
    *,
    camera: CameraSource,
    world_from_camera: Sequence[PathLike | ArrayLike],
    origin: Sequence[ArrayLike | None] | None = None,
    check: bool = True,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
    model: PathLike | None = None,
    device: str | torch.device | None = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
) -> list[Room]:
    """`complete` for each of several frames of one camera. On a card they share each step and each transfer.

    `depths`, `rgbs`, `world_from_camera` and `origin` have one entry a frame, in a list or along an array's
    first axis. With `check=False`, the poses and the depth's scale are not compared with what is seen.

    Raises:
        InputError: for the first frame that cannot give a right room, with its index.
    """
    given = {"depths": depths, "rgbs": rgbs, "world_from_camera": world_from_camera, "origin": origin}
    for name, entries in given.items():
        if entries is None and name in ("rgbs", "origin"):
            continue
        if isinstance(entries, str) or not hasattr(entries, "__len__"):
            raise InputError(
                f"`{name}` must be a list with one entry a frame. For one frame, use `complete`."
            )
        if len(entries) != len(depths):  # type: ignore[arg-type]
            raise InputError(
                f"There are {len(depths)} depths but {len(entries)} of `{name}`. Give one entry a frame."  # type: ignore[arg-type]
            )

    def read(index: int) -> tuple[Frame, Hints]:
        with numbered(index, len(depths)):
            if world_from_camera[index] is None:
                raise InputError("It has no pose. Give one, or use `complete`, which finds it.")
            hints = read_hints(
                None, None, world_from_camera[index], None if origin is None else origin[index]
            )
            rgb = None if rgbs is None else rgbs[index]
            frame = read_frame(depths[index], rgb, camera=camera, depth_unit=depth_unit, baseline=baseline)
        return frame, replace(hints, is_truth=not check)

    with ThreadPoolExecutor() as pool:
        captures = list(pool.map(read, range(len(depths))))
    return complete_frames(captures, model=model, device=device, backbone=backbone, method=method)
