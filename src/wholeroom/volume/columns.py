"""A room from above: masks (X, Y) of its voxel columns, and where a body can stand."""

import numpy as np
from scipy import ndimage

from wholeroom.classes import EMPTY, FLOOR, WALL, WINDOW
from wholeroom.errors import InputError
from wholeroom.volume.grid import SEEN_FREE, Grid

FREE, OCCUPIED, UNKNOWN = range(3)
FLOOR_TOP = 0.16  # metres: a floor slab may be two voxels thick
WALL_VOXELS = 3  # low enough that the lintel over a doorway closes the room
EIGHT_WAY = np.ones((3, 3), bool)


def layer_heights(grid: Grid) -> np.ndarray:
    """World z (Z,) of the layers' centres."""
    return grid.origin[2] + (np.arange(grid.shape[2]) + 0.5) * grid.voxel_size


def wall_columns(labels: np.ndarray) -> np.ndarray:
    """Columns that hold a stretch of wall or window, less specks."""
    count = ((labels == WALL) | (labels == WINDOW)).sum(2)
    pieces, _ = ndimage.label(count >= WALL_VOXELS, EIGHT_WAY)
    voxels = np.bincount(pieces.ravel(), count.ravel())
    return (pieces > 0) & (voxels[pieces] >= 8 * WALL_VOXELS)


def indoor_columns(labels: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Columns between walls: they hold floor, ceiling or furniture."""
    held = ((labels != EMPTY) & (labels != WALL) & (labels != WINDOW)).any(2)
    closed = ndimage.binary_closing(np.pad(held | walls, 1), EIGHT_WAY)[1:-1, 1:-1]
    return closed & ~walls


def occupancy(
    labels: np.ndarray, confidence: np.ndarray, visibility: np.ndarray, grid: Grid, height: float
) -> np.ndarray:
    """FREE, OCCUPIED or UNKNOWN, uint8 (X, Y), for something `height` metres tall."""
    if not 0 < height < np.inf:
        raise InputError(f"The height is {height}. Give the body's height in metres, above 0.")
    z = layer_heights(grid)
    half = grid.voxel_size / 2
    on_floor = z <= half  # the floor's own layer: rugs and thresholds are no obstacles
    body = ~on_floor & (z - half < height)
    is_floor = (labels == FLOOR) & (z < FLOOR_TOP)
    blocked = ((labels != EMPTY) & ~is_floor)[..., body].any(2)
    known = ((confidence > 0) | (visibility == SEEN_FREE))[..., body].all(2)
    known &= height <= z[-1] + half
    free = (is_floor.any(2) | (labels[..., on_floor] != EMPTY).any(2)) & known & ~blocked
    # Floor with no seen air anywhere above it lies behind a wall.
    pieces, _ = ndimage.label(free)
    free &= np.isin(pieces, pieces[(visibility == SEEN_FREE).any(2)])
    return np.select([blocked, free], [OCCUPIED, FREE], UNKNOWN).astype(np.uint8)


def clear_of(free: np.ndarray, radius: float, voxel_size: float) -> np.ndarray:
    """The cells at whose centre a disc overlaps free cells only."""
    if not 0 <= radius < np.inf:
        raise InputError(f"The radius is {radius}. Give the body's radius in metres, 0 or more.")
    # On a lattice of half cells, the point of a blocked square nearest to any centre is a lattice point.
    blocked = np.ones(np.multiply(free.shape, 2) + 1, bool)
    blocked[1:-1, 1:-1] = False
    blocked[1::2, 1::2] = ~free
    blocked[1:-1, 1:-1] = ndimage.binary_dilation(blocked[1:-1, 1:-1], EIGHT_WAY)
    distance = ndimage.distance_transform_edt(~blocked)[1::2, 1::2] * voxel_size / 2
    return free & (distance >= radius - 1e-9)
