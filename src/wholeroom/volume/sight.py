"""The visibility of each voxel from one frame."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np
from numba import njit

from wholeroom._runtime.threads import in_slabs
from wholeroom.cameras import Camera
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, SEEN_FREE, SEEN_SURFACE, Grid
from wholeroom.volume.view import (
    NEAREST,
    Lens,
    cell_of_pixel,
    cell_positions,
    check_view,
    measured,
    project_column,
)

Array = TypeVar("Array")
SQUARES = (1, 4, 16)  # sides of the squares of pixels whose least depth is tabulated


@dataclass(frozen=True, eq=False)
class Observation(Generic[Array]):
    """How a frame sees each voxel, in arrays (X, Y, Z). A voxel's pixel is the one its centre projects to.

    Attributes:
        visibility: uint8. SEEN_SURFACE if it holds a point; else OUT_OF_VIEW, SEEN_FREE or HIDDEN. It is
            HIDDEN also when its pixel has no depth.
        points: int32. The number of measured points in it.
        pixel: int32. The flat index of its pixel, or -1 out of view.
        behind: float32. Metres along the ray behind its pixel's surface, or NaN with no depth or pixel.
        wholly_free: bool. It holds no point, and all of it is in view and in front of measured depth. One
            missing pixel in its footprint makes it false.
        voxel_of_pixel: int32 (H, W). The flat index of the voxel that holds the pixel's point, or -1.
    """

    visibility: Array
    points: Array
    pixel: Array
    behind: Array
    wholly_free: Array
    voxel_of_pixel: Array


def observe(
    depth: np.ndarray, camera: Camera, world_from_camera: np.ndarray, grid: Grid
) -> Observation[np.ndarray]:
    """Relate depth (H, W), in metres with 0 for missing, to the voxels of `grid`, under a pose (4, 4).

    Example:
        >>> hidden = observe(depth, camera, world_from_camera, grid).visibility == HIDDEN
    """
    pose = check_view(depth.shape, camera, world_from_camera)
    depth = measured(depth)
    cells = cell_of_pixel(depth, camera, pose, grid)
    points = np.zeros(grid.shape, np.int32)
    _count(cells.ravel(), points.ravel())
    visibility, pixel = np.empty(grid.shape, np.uint8), np.empty(grid.shape, np.int32)
    behind, wholly_free = np.empty(grid.shape, np.float32), np.zeros(grid.shape, bool)

    lens, (feet, rises) = Lens.of(camera), cell_positions(pose, grid)
    in_slabs(_classify, len(feet), depth.ravel(), lens, feet, rises, points, visibility, pixel, behind)
    half_edges = pose[:3, :3] * (grid.voxel_size / 2)
    in_slabs(
        _find_free, len(feet), _least_depths(depth), lens, feet, rises, half_edges, visibility, wholly_free
    )
    return Observation(visibility, points, pixel, behind, wholly_free, cells.astype(np.int32))


def _least_depths(depth: np.ndarray) -> np.ndarray:
    """For each side in SQUARES, the least depth in the square that starts at each pixel: (3, H, W)."""
    tables = np.empty((len(SQUARES), *depth.shape), np.float32)
    for table, side in zip(tables, SQUARES, strict=True):
        cv2.erode(depth, np.ones((side, side), np.uint8), dst=table, anchor=(0, 0))
    return tables


@njit(cache=True, nogil=True)
def _count(cells: np.ndarray, points: np.ndarray) -> None:
    for cell in cells:
        if cell >= 0:
            points[cell] += 1


@njit(cache=True, nogil=True, error_model="numpy")
def _classify(
    start: int,
    stop: int,
    depth: np.ndarray,
    lens: Lens,
    feet: np.ndarray,
    rises: np.ndarray,
    points: np.ndarray,
    visibility: np.ndarray,
    pixel: np.ndarray,
    behind: np.ndarray,
) -> None:
    depths = np.empty(rises.shape[1], np.float32)
    for x in range(start, stop):
        for y in range(feet.shape[1]):
            project_column(feet[x, y], rises, lens, pixel[x, y], depths)
            for z in range(len(depths)):
                index = pixel[x, y, z]
                state, gap = OUT_OF_VIEW if index < 0 else HIDDEN, np.float32(np.nan)
                if index >= 0 and depth[index] > 0:
                    gap = depths[z] - depth[index]
                    if not lens.panorama:
                        across, down = feet[x, y, 0] + rises[0, z], feet[x, y, 1] + rises[1, z]
                        gap *= np.sqrt(across**2 + down**2 + depths[z] ** 2) / depths[z]
                    if gap <= 0:
                        state = SEEN_FREE
                visibility[x, y, z] = SEEN_SURFACE if points[x, y, z] else state
                behind[x, y, z] = gap


@njit(cache=True, nogil=True, error_model="numpy")
def _find_free(
    start: int,
    stop: int,
    least: np.ndarray,
    lens: Lens,
    feet: np.ndarray,
    rises: np.ndarray,
    half_edges: np.ndarray,
    visibility: np.ndarray,
    wholly_free: np.ndarray,
) -> None:
    for x in range(start, stop):
        for y in range(feet.shape[1]):
            for z in range(rises.shape[1]):
                if visibility[x, y, z] != SEEN_FREE:
                    continue
                centre = (
                    feet[x, y, 0] + rises[0, z],
                    feet[x, y, 1] + rises[1, z],
                    feet[x, y, 2] + rises[2, z],
                )
                if lens.panorama:
                    wholly_free[x, y, z] = _free_in_panorama(least, lens, centre, half_edges)
                else:
                    wholly_free[x, y, z] = _free_in_pinhole(least, lens, centre, half_edges)


@njit(cache=True, inline="always", error_model="numpy")
def _free_in_pinhole(
    least: np.ndarray, lens: Lens, centre: tuple[float, ...], half_edges: np.ndarray
) -> bool:
    """The footprint is the rectangle around the voxel's eight corners."""
    left, right, top, bottom, near, far = np.inf, -np.inf, np.inf, -np.inf, np.inf, 0.0
    for corner in range(8):
        a, b, c = (corner & 1) * 2 - 1, (corner & 2) - 1, (corner & 4) // 2 - 1
        x = centre[0] + a * half_edges[0, 0] + b * half_edges[1, 0] + c * half_edges[2, 0]
        y = centre[1] + a * half_edges[0, 1] + b * half_edges[1, 1] + c * half_edges[2, 1]
        z = centre[2] + a * half_edges[0, 2] + b * half_edges[1, 2] + c * half_edges[2, 2]
        u, v = x / z * lens.fx + lens.cx + 0.5, y / z * lens.fy + lens.cy + 0.5
        left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
        near, far = min(near, z), max(far, z)
    in_view = near > NEAREST and left >= 0 and top >= 0 and right < lens.width and bottom < lens.height
    return in_view and _all_beyond(least, int(left), int(right), int(top), int(bottom), far)


@njit(cache=True, inline="always", error_model="numpy")
def _free_in_panorama(
    least: np.ndarray, lens: Lens, centre: tuple[float, ...], half_edges: np.ndarray
) -> bool:
    """Straight edges bulge in a panorama, so the footprint is that of the sphere around the voxel."""
    x, y, z = centre
    half = np.sqrt(half_edges[0, 0] ** 2 + half_edges[0, 1] ** 2 + half_edges[0, 2] ** 2)
    far_squared = 0.0
    for axis in range(3):
        along = (x * half_edges[axis, 0] + y * half_edges[axis, 1] + z * half_edges[axis, 2]) / half
        far_squared += (abs(along) + half) ** 2
    far, radius, level = np.sqrt(far_squared), half * np.sqrt(3.0), np.sqrt(x * x + z * z)
    distance = np.sqrt(level * level + y * y)

    last_row, last_column = lens.height - 1, lens.width - 1
    v = np.arctan2(y, level) * lens.fy + lens.cy + 0.5
    rows = (np.arcsin(radius / distance) if distance > radius else np.pi) * lens.fy
    top, bottom = int(max(v - rows, 0.0)), min(int(v + rows), last_row)
    if level <= radius:  # it covers a pole
        return _all_beyond(least, 0, last_column, top, bottom, far)
    u = np.arctan2(x, z) * lens.fx + lens.cx + 0.5
    columns = np.arcsin(radius / level) * lens.fx
    left, right = int(np.floor(u - columns)) % lens.width, int(np.floor(u + columns)) % lens.width
    if left <= right:
        return _all_beyond(least, left, right, top, bottom, far)
    before_seam = _all_beyond(least, left, last_column, top, bottom, far)
    return before_seam and _all_beyond(least, 0, right, top, bottom, far)


@njit(cache=True, nogil=True)
def _all_beyond(least: np.ndarray, left: int, right: int, top: int, bottom: int, far: float) -> bool:
    """Whether every depth in a rectangle, ends included, exceeds `far`. Overlapping squares cover it."""
    shorter = min(right - left, bottom - top) + 1
    table = 2 if shorter >= SQUARES[2] else 1 if shorter >= SQUARES[1] else 0
    side = SQUARES[table]
    v = top
    while v <= bottom:
        u = left
        while u <= right:
            if least[table, min(v, bottom + 1 - side), min(u, right + 1 - side)] <= far:
                return False
            u += side
        v += side
    return True
