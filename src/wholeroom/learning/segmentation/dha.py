"""Handa's encoding of a depth image: depth, height above the floor, and the normal's angle to gravity."""

import numpy as np

from wholeroom.cameras import back_project, transform
from wholeroom.capture import Frame
from wholeroom.volume.surface import resample_depth, surface_normals

_MAX_DEPTH, _HEIGHTS = 8.0, (-0.2, 3.0)  # metres


def dha(frame: Frame, world_from_frame: np.ndarray, width: int, height: int) -> np.ndarray:
    """Uint8 (height, width, 3), with 0 where depth is missing. The angle is least facing up."""
    depth, camera = resample_depth(frame.depth, width, height), frame.camera.resized(width, height)
    above_floor = transform(world_from_frame, back_project(depth, camera))[..., 2]
    rise = surface_normals(depth, camera, 1 + width // 256) @ world_from_frame[2, :3]
    channels = (
        np.interp(depth, (0, _MAX_DEPTH), (1, 255)),
        np.interp(above_floor, _HEIGHTS, (1, 255)),
        np.interp(np.arccos(rise.clip(-1, 1)), (0, np.pi), (1, 255)),
    )
    return (np.rint(np.dstack(channels)) * (depth > 0)[..., None]).astype(np.uint8)
