"""Ground-truth optical flow between two views of a still scene."""

import numpy as np
from scipy.ndimage import map_coordinates

from wholeroom.cameras import Camera, Panorama, back_project, transform
from wholeroom.errors import InputError

SAME_SURFACE = 0.01  # depths that differ by less than this fraction belong to one surface


def optical_flow(
    depth: np.ndarray, camera: Camera, second_from_first: np.ndarray, second_depth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The optical flow from the first view to the second.

    Args:
        depth: The first view's ground-truth depth (H, W), in metres.
        camera: The camera of both views.
        second_from_first: The motion (4, 4) between their camera frames, in metres.
        second_depth: The second view's ground-truth depth (H, W), to test occlusion with.

    Returns:
        Float32 flow (H, W, 2) in pixels, column first, and the mask (H, W) of the pixels that both views see.
        Flow is 0 with no depth or behind the second camera. Add a panorama's to the column modulo the width.

    Example:
        >>> flow, valid = optical_flow(view.depth, camera, np.eye(4), view.depth)
    """
    height, width = camera.height, camera.width
    if not depth.shape == second_depth.shape == (height, width):
        raise InputError(
            f"Flow needs two depths of the camera's size, {(height, width)}; "
            f"these are {depth.shape} and {second_depth.shape}."
        )
    u, v, expected = camera.project(transform(second_from_first, back_project(depth, camera)))
    flow = np.stack([u - np.arange(width), v - np.arange(height)[:, None]], -1).astype(np.float32)
    known = (depth > 0) & (expected > 0)
    if isinstance(camera, Panorama):
        flow[..., 0] = (flow[..., 0] + width / 2) % width - width / 2
        valid = known
    else:
        valid = known & (u >= -0.5) & (u <= width - 0.5) & (v >= -0.5) & (v <= height - 0.5)
    flow[~known] = 0
    seen = _sample(second_depth, np.where(valid, u, 0), np.where(valid, v, 0), isinstance(camera, Panorama))
    return flow, valid & (np.abs(seen - expected) < SAME_SURFACE * expected)


def _sample(depth: np.ndarray, u: np.ndarray, v: np.ndarray, wrap: bool) -> np.ndarray:
    """Depth between pixels. Its inverse is what is linear across a plane, even at a grazing angle."""
    inverse = np.pad(1 / np.maximum(depth, 1e-6), ((1, 1), (0, 0)), mode="edge")
    inverse = np.pad(inverse, ((0, 0), (1, 1)), mode="wrap" if wrap else "edge")
    return 1 / map_coordinates(inverse, [v + 1, u + 1], order=1, mode="nearest")
