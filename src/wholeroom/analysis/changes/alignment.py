"""The pose between two captures of a room, from the categories that the networks gave their surfaces.

Those do not depend on the light, or on where the camera stood. Both rooms stand upright on z = 0, so every
turn and shift can be tried. The best are refined in six degrees of freedom, and judged in 3D.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft, ndimage
from scipy.spatial.transform import Rotation

from wholeroom.analysis.changes.observed import Observed
from wholeroom.cameras import transform
from wholeroom.classes import WALL
from wholeroom.errors import InputError

CELL = 0.16  # metres
_TURNS, _CANDIDATES = 72, 8
_BANDS = 0.7, 1.3, 2.0  # heights that part the layers in which surfaces and free space are compared
_CONFLICT = 1.5  # what a surface in the other's free space costs, against the most that a match gains
_WALL, _MOVED = 0.3, 0.3  # what a wall that matches gains, and what a thing that is gone costs
_SAMPLES = 3000  # points that a candidate is refined with
_REACHES = 0.4, 0.3, 0.2, 0.15, 0.12, 0.1, 0.08, 0.08  # metres, for each step of ICP
MIN_SCORE, MIN_SHARED, MAX_CROSSED, MAX_RIVAL = 40, 0.25, 0.2, 0.8
_FIX = "Capture more of the same furniture in both, or give `after_from_before`."


class _Fit(NamedTuple):
    score: float  # in voxels of things that match
    shared: float  # the fraction of one capture's remaining things that the other has too
    crossed: float  # the fraction of the walls through which the other capture saw
    after_from_before: np.ndarray


def align(before: Observed, after: Observed) -> np.ndarray:
    """`after_from_before` (4, 4)."""
    fits = [_judged(before, after, _refined(before, after, pose)) for pose in _candidates(before, after)]
    best, *others = sorted(fits, key=lambda fit: -fit.score)
    if best.score < MIN_SCORE or best.shared < MIN_SHARED or best.crossed > MAX_CROSSED:
        raise InputError(f"The two captures have too little in common to be of one room. {_FIX}")
    placed = transform(best.after_from_before, before.points)
    for rival in (other for other in others if other.score > MAX_RIVAL * best.score):
        if np.linalg.norm(transform(rival.after_from_before, before.points) - placed, axis=1).mean() > 0.3:
            raise InputError(f"The two captures fit together in more than one way. {_FIX}")
    return best.after_from_before


def _candidates(before: Observed, after: Observed) -> list[np.ndarray]:
    """The peaks of the correlation of their views from above, over all turns."""
    shared = np.intersect1d(before.categories[before.labels > WALL], after.categories[after.labels > WALL])
    (moving, middle), (fixed, fixed_middle) = _from_above(before, shared), _from_above(after, shared)
    bands = len(_BANDS) + 1
    surfaces, free = fixed[..., :bands], fixed[..., bands : 2 * bands]
    fixed = np.dstack([0.5 * surfaces - _CONFLICT * free, -_CONFLICT * surfaces, fixed[..., 2 * bands :]])
    side = fft.next_fast_len(len(moving) + len(fixed), real=True)
    spectrum, centre = fft.rfft2(fixed, (side, side), (0, 1)), (len(moving) - 1) / 2
    scores = np.empty((_TURNS, side, side), np.float32)
    for turn in range(_TURNS):
        matrix = cv2.getRotationMatrix2D((centre, centre), 360 * turn / _TURNS, 1)
        turned = cv2.warpAffine(moving, matrix, moving.shape[:2])
        product = np.einsum("xyc,xyc->xy", spectrum, fft.rfft2(turned, (side, side), (0, 1)).conj())
        scores[turn] = fft.irfft2(product, (side, side))
    peaks = np.argwhere(scores == ndimage.maximum_filter(scores, 5, mode="wrap"))
    peaks, poses = peaks[np.argsort(-scores[tuple(peaks.T)])], []
    # Most rooms lie along their walls, so a quarter turn deserves more tries.
    square = (peaks[:, 0] + 1) % (_TURNS // 4) < 3
    for turn, *shift in [*peaks[square][: 4 * _CANDIDATES], *peaks[~square][:_CANDIDATES]]:
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("z", 2 * np.pi * turn / _TURNS).as_matrix()
        cells = (np.array(shift) + len(moving)) % side - len(moving) + (len(moving) - len(fixed)) / 2
        pose[:2, 3] = fixed_middle + CELL * cells - pose[:2, :2] @ middle
        poses.append(pose)
    return poses


def _from_above(own: Observed, categories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A square (S, S, channels) that it can turn in, and its middle (2,).

    The channels are each band's upright surfaces, each band's free space, and the categories.
    """
    middle = (own.points[:, :2].min(0) + own.points[:, :2].max(0)) / 2
    free = own.grid.centres_of(np.argwhere(own.clear[::2, ::2, ::2]) * 2)
    side = int(2 * np.linalg.norm(own.points[:, :2] - middle, axis=1).max() / CELL) + 3

    def drawn(points: np.ndarray, channels: np.ndarray, count: int) -> np.ndarray:
        edges = (np.arange(side + 1) - side / 2) * CELL
        rows = np.column_stack([points[:, :2] - middle, channels])
        return np.histogramdd(rows, (edges, edges, np.arange(count + 1) - 0.5))[0]

    bands, named = len(_BANDS) + 1, np.isin(own.categories, categories)
    walls, others = (
        drawn(own.points[kind], np.digitize(own.points[kind, 2], _BANDS), bands) > 0
        for kind in (own.labels == WALL, own.labels > WALL)
    )
    surfaces = np.maximum(walls, _MOVED * others)
    air = drawn(free, np.digitize(free[:, 2], _BANDS), bands) > 2
    air &= ~ndimage.maximum_filter(walls | others, (3, 3, 1))
    things = drawn(own.points[named], np.searchsorted(categories, own.categories[named]), len(categories) + 1)
    things = ndimage.gaussian_filter(np.sqrt(things), (0.6, 0.6, 0))
    return np.dstack([surfaces, air, things]).astype(np.float32), middle


def _refined(before: Observed, after: Observed, pose: np.ndarray) -> np.ndarray:
    """Point-to-plane ICP, between surfaces that face alike. It is damped, as a bare wall lets it slide."""
    step = len(before.points) // _SAMPLES + 1
    points, normals = before.points[::step], before.normals[::step]
    for reach in _REACHES:
        moved = transform(pose, points)
        distances, nearest = after.tree.query(moved, distance_upper_bound=reach)
        paired = np.flatnonzero(np.isfinite(distances))
        facing = after.normals[nearest[paired]]
        alike = np.abs((normals[paired] @ pose[:3, :3].T * facing).sum(1)) > 0.7
        if alike.sum() < 6:
            break
        moved, facing, target = moved[paired[alike]], facing[alike], after.points[nearest[paired[alike]]]
        middle, errors = moved.mean(0), ((target - moved) * facing).sum(1)
        rows = np.hstack([np.cross(moved - middle, facing), facing])
        weighted = rows.T / (1 + (3 * errors / reach) ** 2)
        change = np.linalg.solve(weighted @ rows + 2 * np.eye(6), weighted @ errors)
        update = np.eye(4)
        update[:3, :3] = Rotation.from_rotvec(change[:3]).as_matrix()
        update[:3, 3] = change[3:] + middle - update[:3, :3] @ middle
        pose = update @ pose
    return pose


def _judged(before: Observed, after: Observed, pose: np.ndarray) -> _Fit:
    ways = _compared(before, after, pose), _compared(after, before, np.linalg.inv(pose))
    scores, shared, crossed = zip(*ways, strict=True)
    return _Fit(sum(scores) / 2, max(shared), sum(crossed) / 2, pose)


def _compared(own: Observed, other: Observed, other_from_own: np.ndarray) -> tuple[float, float, float]:
    """As `_Fit`. Floors match however the rooms lie, and walls in many ways, so things count most."""
    same, gone = other.judge(transform(other_from_own, own.points))
    gone &= ~own.edge_on
    is_wall, is_thing, met = own.labels == WALL, own.labels > WALL, same >= 0
    of_class, of_category = (
        met & (own.labels == other.labels[same]),
        met & (own.categories == other.categories[same]),
    )
    cosines = (own.normals @ other_from_own[:3, :3].T * other.normals[same]).sum(1)
    weights = is_wall * _WALL * cosines.clip(0) + is_thing * np.abs(cosines)  # a wall has only one face
    score = (
        weights @ of_class / 2 + weights @ of_category / 2 - gone @ (_CONFLICT * is_wall + _MOVED * is_thing)
    )
    shared = np.count_nonzero(of_category & is_thing) / max((is_thing & ~gone).sum(), 1)
    return score, shared, np.count_nonzero(gone & is_wall) / max(((gone | met) & is_wall).sum(), MIN_SCORE)
