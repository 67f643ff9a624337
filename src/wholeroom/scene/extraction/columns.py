"""A room from above: masks (X, Y) of its voxel columns."""

import numpy as np
from scipy import ndimage

from wholeroom.classes import EMPTY, WALL, WINDOW
from wholeroom.scene.parts import Voxels
from wholeroom.volume.grid import SEEN_FREE, Grid

WALL_VOXELS = 3  # low enough that the lintel over a doorway closes the room
DOORWAY, WIDEST_LINTEL, HEAD_HEIGHT = 1.05, 2.4, 1.85  # metres
EIGHT_WAY = np.ones((3, 3), bool)


def layer_heights(grid: Grid) -> np.ndarray:
    """World z (Z,) of the layers' centres."""
    return grid.origin[2] + (np.arange(grid.shape[2]) + 0.5) * grid.voxel_size


def wall_columns(voxels: Voxels) -> np.ndarray:
    """Columns that hold a stretch of wall or window, or the lintel of a doorway in one."""
    labels, visibility, grid = voxels.labels, voxels.visibility, voxels.grid
    is_wall = (labels == WALL) | (labels == WINDOW)
    # A screen or a half-height partition, with seen air above it, does not end the room.
    above = ~np.logical_or.accumulate(is_wall[..., ::-1], 2)[..., ::-1]
    count = is_wall.sum(2) * ((above & (visibility == SEEN_FREE)).sum(2) < 4)
    pieces, _ = ndimage.label(count >= WALL_VOXELS, EIGHT_WAY)
    walls = (pieces > 0) & (np.bincount(pieces.ravel(), count.ravel())[pieces] >= 8 * WALL_VOXELS)
    # Wall that is only overhead may be a beam or a boxed-in duct. It bounds the room only if it
    # bridges a gap in a lower wall, or has nothing behind it.
    z = layer_heights(grid)
    air = (visibility == SEEN_FREE)[..., z < HEAD_HEIGHT].sum(2)
    low = walls & (is_wall[..., z < HEAD_HEIGHT].sum(2) >= 2) & (is_wall[..., z < 0.6].any(2) | (air < 4))
    span = int(WIDEST_LINTEL / grid.voxel_size) | 1
    bridged = np.zeros_like(walls)
    for axis in (0, 1):
        run = ndimage.maximum_filter1d(low, 3, 1 - axis, mode="constant")
        run = ndimage.maximum_filter1d(run, span, axis, mode="constant")
        bridged |= ndimage.minimum_filter1d(run, span, axis, mode="constant")
    outside = ndimage.minimum_filter(~(labels != EMPTY).any(2), 3)
    return low | walls & (bridged | ndimage.maximum_filter(outside, 7, mode="constant", cval=1))


def indoor_columns(labels: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Columns between walls: they hold floor, ceiling or furniture."""
    held = ((labels != EMPTY) & (labels != WALL) & (labels != WINDOW)).any(2)
    closed = ndimage.binary_closing(np.pad(held | walls, 1), EIGHT_WAY)[1:-1, 1:-1]
    return closed & ~walls


def main_room(voxels: Voxels, camera: np.ndarray) -> np.ndarray:
    """The indoor columns of the room that the camera, at world (x, y), is looking at from inside."""
    walls, grid = wall_columns(voxels), voxels.grid
    sealed = ndimage.binary_closing(np.pad(walls, 2), EIGHT_WAY, iterations=2)[2:-2, 2:-2]
    indoor = indoor_columns(voxels.labels, sealed)
    # Holes that touch no wall are gaps in the prediction.
    holes, _ = ndimage.label(~indoor)
    indoor |= ndimage.binary_fill_holes(indoor) & ~np.isin(holes, holes[sealed])
    x, y = (grid.origin[k] + (np.arange(grid.shape[k]) + 0.5) * grid.voxel_size - camera[k] for k in (0, 1))
    weight = (0.01 + (voxels.visibility == SEEN_FREE).sum(2)) / (1 + x[:, None] ** 2 + y**2)
    # A square wider than a doorway cannot slide from one room into the next.
    for metres in (DOORWAY, DOORWAY / 2, 0):
        side = int(metres / grid.voxel_size) | 1
        cores, count = ndimage.label(ndimage.minimum_filter(indoor, side, mode="constant"))
        if count:
            core = cores == 1 + np.bincount(cores.ravel(), weight.ravel())[1:].argmax()
            return _with_alcoves(ndimage.maximum_filter(core, side, mode="constant"), indoor, sealed)
    return indoor


def _with_alcoves(room: np.ndarray, indoor: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """Add the leftovers that lie along the room, or are walled in and no deeper than their mouth is wide."""
    pieces, _ = ndimage.label(indoor & ~room)
    beside = ndimage.binary_dilation(room)
    for index in np.unique(pieces[beside & (pieces > 0)]):
        piece = pieces == index
        rim = ndimage.binary_dilation(piece) & ~piece & ~room
        mouth, walled = int(np.count_nonzero(piece & beside)), walls[rim].all()
        if piece.sum() <= mouth * (max(mouth, 4) if walled else 4):
            room = room | piece
    return room
