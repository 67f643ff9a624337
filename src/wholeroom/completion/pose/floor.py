"""How far below the camera the floor is: measured where it is seen, and estimated where it is not."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from wholeroom.cameras import back_project
from wholeroom.classes import FLOOR
from wholeroom.completion.pixels.prediction import PixelPrediction
from wholeroom.volume.surface import surface_normals

FACING_UP = 0.85  # the least rise of a floor's unit normal
_BAND = 0.04  # metres either side of a level that count as on it
_MIN_FRACTION = 0.002  # of the image
_MAX_TILT = np.radians(4)
_MIN_HEIGHT = 0.05
_LOW_CAMERA = 1.1  # metres; a surface nearer than this could be a desk under a hand-held camera


@dataclass(frozen=True)
class Floor:
    world_from_camera: np.ndarray  # (3, 3), tilted a little so that a seen floor is level
    camera_height: float
    seen: bool
    probability: float = 0.0  # the 2D head's, that the surface is floor


def find_floor(prediction: PixelPrediction, world_from_camera: np.ndarray, *, relevel: bool = True) -> Floor:
    """A level surface is the floor if the 2D head calls it so and next to nothing lies below it."""
    measured = prediction.depth > 0
    ranges = prediction.depth[measured]
    points = back_project(prediction.depth, prediction.camera)[measured] @ world_from_camera.T
    facing_up = (
        surface_normals(prediction.depth, prediction.camera)[measured] @ world_from_camera[2] > FACING_UP
    )
    probability = prediction.probabilities[..., FLOOR - 1][measured]
    # Near points are the precise ones.
    votes = probability * (facing_up & (points[:, 2] < -_MIN_HEIGHT)) / (1 + (ranges / 4) ** 4)
    if votes.sum() > _MIN_FRACTION * ranges.size:
        plane = _fitted(points, votes, commonest_level(points[:, 2], votes), relevel=relevel)
        above = points[:, 2] - points[:, :2] @ plane[:2] - plane[2]
        on = facing_up & (np.abs(above) < _BAND)
        # Reflections in a shiny floor, and a stairwell, put some points under a true one.
        under = (above < -0.1 - 0.02 * ranges) & (ranges < 8)
        low = -plane[2] < _LOW_CAMERA
        if (
            votes[on].sum() > _MIN_FRACTION * ranges.size
            and probability[on].mean() > (0.8 if low else 0.4)
            and under.sum() < (0.25 if low else 0.5) * on.sum()
        ):
            normal = np.array([-plane[0], -plane[1], 1]) / np.hypot(np.hypot(*plane[:2]), 1)
            tilt = Rotation.align_vectors([0, 0, 1], normal)[0].as_matrix()
            return Floor(
                tilt @ world_from_camera, float(-plane[2] * normal[2]), True, float(probability[on].mean())
            )
    near = points[ranges < 6, 2]
    lowest = -np.quantile(near, 0.003) if len(near) else 0
    return Floor(world_from_camera, float(max(prediction.camera_height, lowest, _MIN_HEIGHT)), False)


def commonest_level(heights: np.ndarray, votes: np.ndarray) -> float:
    """The height, to a centimetre, with the most votes in the 10 m below a camera at 0."""
    counts, edges = np.histogram(heights, 1000, (-10, 0), weights=votes)
    return edges[gaussian_filter1d(counts, 2).argmax()] + 0.005


def _fitted(points: np.ndarray, votes: np.ndarray, level: float, *, relevel: bool) -> np.ndarray:
    """(a, b, c) of the plane z = a x + b y + c. A small patch says little of its slope, so stays level."""
    points, votes = points[votes > 0.05], votes[votes > 0.05]
    design, plane = np.column_stack([points[:, :2], np.ones(len(points))]), np.array([0, 0, level])
    noise = 0.004 * (points**2).sum(1)  # a depth camera's grows with the square of the range
    stiffness = np.diag([1, 1, 0]) * (0.15 if relevel else 1e9)
    for band in (2 * _BAND, _BAND, _BAND, _BAND / 2):
        weights = votes * np.exp(-(((points[:, 2] - design @ plane) / (band + noise)) ** 2))
        if weights.sum() < 1e-3:
            break
        weighted = design.T * (weights / weights.sum())
        fitted = np.linalg.solve(weighted @ design + stiffness, weighted @ points[:, 2])
        if np.hypot(*fitted[:2]) > _MAX_TILT:
            break
        plane = fitted
    return plane
