"""Reflections in a glossy floor, which a depth camera measures as things under it."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from wholeroom.cameras import back_project, pixel_rays
from wholeroom.capture import Frame
from wholeroom.classes import FLOOR
from wholeroom.completion.pixels.prediction import PixelPrediction
from wholeroom.volume.surface import surface_normals

_MIN_FRACTION = 0.005  # of the image, for a floor and for what lies under it
_BAND = 0.06  # metres either side of a level that count as on it
_MIN_DROP, _DROP_PER_METRE = 0.15, 0.03  # under a floor, beyond noise and the error of its tilt
_MIN_MIRRORED = 0.02  # of the image; a floor's own noise can pass for a smaller mirror image
_LIKELY = 0.5  # the 2D head's probability that a level surface is floor
_RING = np.ones((3, 3), np.uint8)


def without_reflections(
    frame: Frame, prediction: PixelPrediction, up: np.ndarray, predict: Callable[[Frame], PixelPrediction]
) -> Frame:
    """The frame with reflections as missing depth, or the same object if it has none.

    They are never filled in as floor: a drop that is mistaken for one stays unknown, and so is never free.
    `up` is a unit vector (3,) in the frame's axes. Reflections make the 2D head take a floor for a table, so
    `predict` asks it again without them.
    """
    depth, camera = prediction.depth, prediction.camera
    heights = back_project(depth, camera) @ up
    facing_up = (surface_normals(depth, camera) @ up > 0.85) & (heights < 0)
    for level in _levels(heights[facing_up], depth.size):
        under = _under(heights, depth, level)
        on = facing_up & (np.abs(heights - level) < _BAND)
        if under.mean() < max(_MIN_FRACTION, 0.05 * on.mean()):
            continue
        mirrored = None
        if under.mean() > _MIN_MIRRORED and _is_floor(prediction, on):
            mirrored = _mirrors_the_room(prediction, up, heights - level)
        reflected = _reflected(under, heights - level, depth, mirrored)
        # Where much of it is real, the level is a table or a landing.
        if reflected.sum() > 0.7 * under.sum():
            cleared = _cleared(frame, up, level)
            return cleared if _is_floor(predict(cleared), on) else frame
    return frame


def _is_floor(prediction: PixelPrediction, cells: np.ndarray) -> bool:
    return bool(prediction.probabilities[..., FLOOR - 1][cells].mean() > _LIKELY)


def _levels(heights: np.ndarray, cells: int) -> np.ndarray:
    """The heights of the level surfaces, lowest first."""
    counts, edges = np.histogram(heights, 400, (-8, 0))
    density = gaussian_filter1d(counts.astype(float), 2)
    peaks = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    levels = edges[peaks] + 0.01
    return levels[(np.abs(heights - levels[:, None]) < _BAND).sum(1) > _MIN_FRACTION * cells]


def _under(heights: np.ndarray, depth: np.ndarray, level: float) -> np.ndarray:
    return heights < level - _MIN_DROP - _DROP_PER_METRE * depth


def _reflected(
    under: np.ndarray, above_floor: np.ndarray, depth: np.ndarray, mirrored: np.ndarray | None
) -> np.ndarray:
    """The regions of `under` that are joined to nothing, or that are the room's mirror image."""
    count, regions = cv2.connectedComponents(under.view(np.uint8))
    # Each cell just outside a region is compared with the nearest depth inside it.
    beside = cv2.dilate(regions.astype(np.float32), _RING).astype(int)
    inside = cv2.erode(np.where(under, depth, np.float32(np.inf)), _RING)
    rim = (beside > 0) & ~under & (depth > 0)
    # A true lower floor has walls, legs or risers that come down to it through the level.
    joined = rim & (above_floor < -_BAND) & (inside < 1.1 * depth)
    on_floor = rim & (np.abs(above_floor) < 2 * _BAND)

    def sizes(labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
        return np.bincount(labels[mask], minlength=count)

    chosen = (sizes(beside, joined) < 0.2 * sizes(beside, rim)) & (
        sizes(beside, on_floor) > 0.06 * sizes(beside, rim)
    )
    if mirrored is not None:
        chosen |= sizes(regions, mirrored) > 0.85 * sizes(regions, under)
    return chosen[regions] & under


def _mirrors_the_room(prediction: PixelPrediction, up: np.ndarray, above_floor: np.ndarray) -> np.ndarray:
    """Whether each cell's mirror image in the floor may be a surface. A stair's would hang in seen air."""
    depth, camera = prediction.depth, prediction.camera
    u, v, distance = camera.project(back_project(depth, camera) - 2 * above_floor[..., None] * up)
    nearest = cv2.erode(depth, _RING, iterations=2)
    seen = cv2.remap(nearest, u.astype(np.float32), v.astype(np.float32), cv2.INTER_NEAREST)
    return seen < 1.05 * distance + 0.1


def _cleared(frame: Frame, up: np.ndarray, level: float) -> Frame:

    heights = np.einsum("ijk,k", pixel_rays(frame.camera), up.astype(np.float32)) * frame.depth
    kept = ~_under(heights, frame.depth, level)
    return frame.corrected(
        "Some depth lay under the floor, as reflections in a glossy floor do. It was read as missing.",
        depth=frame.depth * kept,
        stored=None if frame.stored is None else frame.stored * kept,
    )
