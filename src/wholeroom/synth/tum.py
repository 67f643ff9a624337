"""Sequences in the layout of the TUM RGB-D benchmark."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from wholeroom._runtime.atomic import staged
from wholeroom.cameras import Camera, Pinhole
from wholeroom.errors import InputError

STEPS_PER_METRE = 5000
_ENTRIES = ("rgb", "depth", "rgb.txt", "depth.txt", "groundtruth.txt", "camera.txt")


def write_tum(
    folder: str | Path, frames: Iterable[tuple[float, np.ndarray, np.ndarray, np.ndarray]], camera: Camera
) -> None:
    """Write a sequence, holding one frame in memory at a time. It appears only once it is whole.

    Args:
        folder: Where to write. It must not hold a sequence already.
        frames: Each is the time in seconds, uint8 RGB (H, W, 3), depth in metres and `world_from_camera`
            (4, 4). Smaller depth is enlarged to (H, W), and depth past the format's 13.1 m is missing.
        camera: The pinhole camera of the RGB images.

    Example:
        >>> write_tum("sequence", [(0.0, rgb, view.depth, room_from_camera)], camera)
    """
    folder = Path(folder)
    if not isinstance(camera, Pinhole):
        raise InputError("The TUM layout holds pinhole frames only. Use a pinhole camera.")
    if folder.is_file() or any((folder / name).exists() for name in _ENTRIES):
        raise InputError(f"{folder} is a file or already holds a sequence. Choose another folder.")
    with staged(folder) as scratch:
        (scratch / "rgb").mkdir()
        (scratch / "depth").mkdir()
        stamps: list[str] = []
        poses = ["# timestamp tx ty tz qx qy qz qw\n"]
        for time, rgb, depth, world_from_camera in frames:
            stamp = f"{time:.6f}"
            if stamps and not float(stamp) > float(stamps[-1]):
                raise InputError(f"Frame times must rise, but {stamp} s follows {stamps[-1]} s.")
            if rgb.shape != (camera.height, camera.width, 3) or rgb.dtype != np.uint8:
                raise InputError(
                    f"Colour at {stamp} s is {rgb.dtype} {rgb.shape}; "
                    f"the camera needs uint8 {(camera.height, camera.width, 3)}."
                )
            Image.fromarray(rgb).save(scratch / "rgb" / f"{stamp}.png", compress_level=1)
            Image.fromarray(_steps(depth, camera)).save(scratch / "depth" / f"{stamp}.png", compress_level=1)
            pose = [*world_from_camera[:3, 3], *Rotation.from_matrix(world_from_camera[:3, :3]).as_quat()]
            poses.append(f"{stamp} {' '.join(f'{value:.8f}' for value in pose)}\n")
            stamps.append(stamp)
        if not stamps:
            raise InputError("A sequence needs at least one frame.")
        for kind in ("rgb", "depth"):
            lines = "".join(f"{stamp} {kind}/{stamp}.png\n" for stamp in stamps)
            (scratch / f"{kind}.txt").write_text("# timestamp filename\n" + lines)
        (scratch / "groundtruth.txt").write_text("".join(poses))
        np.savetxt(scratch / "camera.txt", camera.matrix, fmt="%.6f")


def _steps(depth: np.ndarray, camera: Pinhole) -> np.ndarray:
    if depth.ndim != 2 or abs(depth.shape[1] * camera.height / camera.width - depth.shape[0]) > 1:
        raise InputError(f"Depth is {depth.shape}; give it the camera's {(camera.height, camera.width)}.")
    steps = np.rint(depth * STEPS_PER_METRE)
    stored = np.where((steps > 0) & (steps <= np.iinfo(np.uint16).max), steps, 0).astype(np.uint16)
    return cv2.resize(stored, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
