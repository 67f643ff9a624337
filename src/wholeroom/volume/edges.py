"""Colour edges, and the depth that places them in space."""

import cv2
import numpy as np

from wholeroom.cameras import Camera, Panorama
from wholeroom.errors import InputError

CANNY_THRESHOLDS = (100, 200)


def find_edges(rgb: np.ndarray, camera: Camera) -> np.ndarray:
    """Canny edges, bool (H, W) on the camera's pixels, of uint8 colour (h, w, 3) with its field of view.

    Example:
        >>> volume = encode(depth, None, camera, world_from_camera, grid, edges=find_edges(rgb, camera))
    """
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise InputError(f"Colour must be uint8 (height, width, 3); got {rgb.dtype} {rgb.shape}. Convert it.")
    if rgb.shape[:2] != (camera.height, camera.width):
        # Resizing comes first so that edges are one depth pixel wide, whatever the colour's resolution.
        method = cv2.INTER_AREA if rgb.shape[1] > camera.width else cv2.INTER_LINEAR
        rgb = cv2.resize(rgb, (camera.width, camera.height), interpolation=method)
    return cv2.Canny(rgb, *CANNY_THRESHOLDS) > 0


def check_edges(shape: tuple[int, ...], camera: Camera) -> None:
    if tuple(shape) != (camera.height, camera.width):
        raise InputError(
            f"The edge mask has shape {tuple(shape)} but the depth has ({camera.height}, {camera.width}). "
            "Make it with find_edges(rgb, camera)."
        )


def edge_depth(depth: np.ndarray, edges: np.ndarray, camera: Camera) -> np.ndarray:
    """The nearest measured depth around each edge pixel, 0 elsewhere: an outline belongs to the object."""
    wrapped = np.where(depth > 0, depth, np.float32(np.inf))
    wrapped = np.pad(wrapped, ((0, 0), (1, 1)), "wrap" if isinstance(camera, Panorama) else "edge")
    nearest = cv2.erode(wrapped, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_REPLICATE)[:, 1:-1]
    return np.where(edges & (nearest < np.inf), nearest, np.float32(0))
