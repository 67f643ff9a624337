"""What the voxels, the columns and the measured points say of where walls are."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from wholeroom.classes import CEILING, EMPTY, FLOOR, OBJECTS, TV, WALL, WINDOW
from wholeroom.scene.extraction.columns import layer_heights
from wholeroom.scene.parts import Columns, Voxels
from wholeroom.volume.grid import SEEN_SURFACE, Grid

MIN_POINTS = 8
MIN_TOUR = 1.0  # metres across the places where the camera stood
POINTS_KEPT, POINTS_PER_VOXEL = 16_000, 2  # or this many for each measured voxel, if that is more
_FLAT = np.isin(np.arange(256), (EMPTY, WALL, WINDOW, OBJECTS, TV))  # what may lie in a wall's plane


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of the walls. Its arrays are (X, Y) unless they are points."""

    grid: Grid
    columns: Columns
    air: np.ndarray  # voxels that were seen to be free
    tops: np.ndarray  # the height of the wall voxels in or beside each column, or 0
    walled: np.ndarray  # bool: close to a wall, by both the voxels and the columns
    measured: np.ndarray  # bool: close to a door, a window or a seen surface that is no floor or ceiling
    on_walls: np.ndarray  # (N, 3), measured points that are labelled wall
    on_planes: np.ndarray  # (N, 3), those and the points of what may cover a wall
    seen: np.ndarray  # (N, 2), those and the doors and windows that were seen into
    on_ceilings: np.ndarray  # (N, 3), with heights above the floor
    eyes: np.ndarray  # (N, 2), where the camera stood
    ceiling: float | None  # its height above the floor

    @property
    def is_toured(self) -> bool:
        return is_tour(self.eyes)


def is_tour(eyes: np.ndarray) -> bool:
    """Whether a camera that stood at `eyes` (N, 2) may have been in several rooms."""
    return bool(np.ptp(eyes, axis=0).max() > MIN_TOUR)


def gather(
    voxels: Voxels, columns: Columns, air: np.ndarray, points: np.ndarray, eyes: np.ndarray, room: np.ndarray
) -> Evidence:
    """Seen voxels stand in for missing `points` (N, 3). The ceiling is measured over `room` (X, Y)."""
    labels, grid = voxels.labels, voxels.grid
    surface = voxels.visibility == SEEN_SURFACE
    if len(points) == 0:
        points = grid.centres_of(np.argwhere(surface & (labels != EMPTY)))
    kept = max(POINTS_KEPT, POINTS_PER_VOXEL * int(np.count_nonzero(surface)))
    # An odd stride takes points from every column of an image.
    points = points[:: len(points) // kept | 1].astype(np.float64)
    index, inside = grid.locate(points)
    x, y, z = index.clip(0, np.subtract(grid.shape, 1)).T
    classes, heights, within = labels[x, y, z] * inside, points[:, 2], room[x, y] & inside
    overhead = classes == CEILING
    if voxels.columns is not None:  # a network without them may label a ceiling only in spots
        overhead &= _broad((surface & (labels == CEILING)).any(2))[x, y]
    floor, ceiling = (_level(heights[within], own[within]) for own in (classes == FLOOR, overhead))
    flat = _FLAT[classes] & (heights > 0.2) & (heights < (ceiling or np.inf) - 0.15)

    is_wall = (labels == WALL) | (labels == WINDOW)
    tops = (layer_heights(grid)[::-1] + grid.voxel_size / 2)[is_wall[..., ::-1].argmax(2)] * is_wall.any(2)
    tops, holes = cv2.dilate(tops, np.ones((5, 5), np.uint8)), columns.hole[..., 0] < 0.5
    upright = surface & (labels != FLOOR) & (labels != CEILING)
    return Evidence(
        grid,
        columns,
        air,
        tops,
        walled=((tops > 0) | holes) & (np.abs(columns.distance) < 0.2),
        measured=cv2.dilate((upright.any(2) | holes).view(np.uint8), np.ones((5, 5), np.uint8)) > 0,
        # Points just in front of a wall's voxels count too: without them the wall would seem further away.
        on_walls=points[flat & inside & ((classes == WALL) | (classes == EMPTY))],
        on_planes=points[flat],
        seen=np.concatenate([points[flat, :2], centres(holes & (air > 3), grid)]),
        on_ceilings=points[overhead] - (0, 0, floor or 0),
        eyes=eyes,
        ceiling=None if ceiling is None else ceiling - (floor or 0),
    )


def _broad(columns: np.ndarray) -> np.ndarray:
    """The middle of a patch (X, Y). The strip of wall at the top of a picture passes for ceiling."""
    return cv2.blur(columns.astype(np.float32), (5, 5), borderType=cv2.BORDER_CONSTANT) > 0.7


def under_own_ceiling(evidence: Evidence, space: np.ndarray) -> Evidence:
    """With the ceiling that was measured over another space (X, Y), if any was."""
    heights = evidence.on_ceilings[sample(space, evidence.on_ceilings[:, :2], evidence.grid), 2]
    return replace(evidence, ceiling=_level(heights, np.ones(len(heights), bool)) or evidence.ceiling)


def centres(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """World positions (N, 2) of the columns in a mask (X, Y)."""
    return (np.argwhere(mask) + 0.5) * grid.voxel_size + grid.origin[:2]


def sample(array: np.ndarray, points: np.ndarray, grid: Grid) -> np.ndarray:
    """The values of an array (X, Y, ...) in the columns that are nearest to world points (..., 2)."""
    index = ((points - grid.origin[:2]) / grid.voxel_size).astype(int)
    return array[tuple(np.maximum(np.minimum(index[..., k], grid.shape[k] - 1), 0) for k in (0, 1))]


def mode(values: np.ndarray) -> float:
    """The middle of the fullest 6 cm."""
    ordered = np.sort(values)
    last = np.searchsorted(ordered, ordered + 0.06)
    first = int((last - np.arange(len(ordered))).argmax())
    return float(ordered[(first + last[first]) // 2])


def _level(heights: np.ndarray, labelled: np.ndarray) -> float | None:
    if labelled.sum() < MIN_POINTS:
        return None
    return float(np.median(heights[np.abs(heights - mode(heights[labelled])) < 0.08]))
