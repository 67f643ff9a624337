"""A room from above: masks (X, Y) of its voxel columns, and where a body can stand."""

import numpy as np
from scipy import ndimage

from wholeroom.classes import EMPTY, FLOOR, WALL, WINDOW
from wholeroom.errors import InputError
from wholeroom.volume.grid import SEEN_FREE, Grid

FREE, OCCUPIED, UNKNOWN = range(3)
FLOOR_TOP = 0.16  # metres: a floor slab may be two voxels thick
WALL_VOXELS = 3  # low enough that the lintel over a doorway closes the room
DOORWAY, WIDEST_LINTEL, HEAD_HEIGHT = 1.05, 2.4, 1.85  # metres
BUMP = 0.05  # metres by which a measured floor may rise or dip
LARGEST_HOLE = 1.0  # square metres of floor without depth that count as floor if there is floor all round
EIGHT_WAY = np.ones((3, 3), bool)


def layer_heights(grid: Grid) -> np.ndarray:
    """World z (Z,) of the layers' centres."""
    return grid.origin[2] + (np.arange(grid.shape[2]) + 0.5) * grid.voxel_size


def wall_columns(labels: np.ndarray, visibility: np.ndarray, grid: Grid) -> np.ndarray:
    """Columns that hold a stretch of wall or window, or the lintel of a doorway in one."""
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


def main_room(labels: np.ndarray, visibility: np.ndarray, grid: Grid, camera: np.ndarray) -> np.ndarray:
    """The indoor columns of the room that the camera, at world (x, y), is looking at from inside."""
    walls = wall_columns(labels, visibility, grid)
    sealed = ndimage.binary_closing(np.pad(walls, 2), EIGHT_WAY, iterations=2)[2:-2, 2:-2]
    indoor = indoor_columns(labels, sealed)
    # Holes that touch no wall are gaps in the prediction.
    holes, _ = ndimage.label(~indoor)
    indoor |= ndimage.binary_fill_holes(indoor) & ~np.isin(holes, holes[sealed])
    x, y = (grid.origin[k] + (np.arange(grid.shape[k]) + 0.5) * grid.voxel_size - camera[k] for k in (0, 1))
    weight = (0.01 + (visibility == SEEN_FREE).sum(2)) / (1 + x[:, None] ** 2 + y**2)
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


def occupancy(
    labels: np.ndarray,
    confidence: np.ndarray,
    visibility: np.ndarray,
    grid: Grid,
    points: np.ndarray,
    height: float,
) -> np.ndarray:
    """FREE, OCCUPIED or UNKNOWN, uint8 (X, Y), for a body `height` metres tall. `points` were measured."""
    if not 0 < height < np.inf:
        raise InputError(f"The height is {height}. Give the body's height in metres, above 0.")
    z = layer_heights(grid)
    half = grid.voxel_size / 2
    on_floor = z <= half  # the floor's own layer: rugs and thresholds are no obstacles
    body = ~on_floor & (z - half < height)
    is_floor = (labels == FLOOR) & (z < FLOOR_TOP)
    ground = _ground_heights(points, grid)
    # A floor measured a little high spills into the next layer, under any label.
    is_floor |= (np.abs(ground) < BUMP)[..., None] & (z < FLOOR_TOP - half) & (labels != EMPTY)
    blocked = ((labels != EMPTY) & ~is_floor)[..., body].any(2)
    known = ((confidence > 0) | (visibility == SEEN_FREE))[..., body].all(2)
    known &= height <= z[-1] + half
    floor = is_floor.any(2) | (labels[..., on_floor] != EMPTY).any(2) | (np.abs(ground) < 2 * BUMP)
    sunken = (visibility == SEEN_FREE)[..., on_floor].any(2) & ~floor
    free = _without_holes(floor | blocked, sunken, grid) & known & ~blocked
    # Floor with no seen air anywhere above it lies behind a wall.
    pieces, _ = ndimage.label(free)
    free &= np.isin(pieces, pieces[(visibility == SEEN_FREE).any(2)])
    return np.select([blocked, free], [OCCUPIED, FREE], UNKNOWN).astype(np.uint8)


def _ground_heights(points: np.ndarray, grid: Grid) -> np.ndarray:
    """The mean height (X, Y) of each column's points below the knee, or infinity where it has none."""
    low = points[points[:, 2] < 0.3]
    index, inside = grid.locate(low * (1, 1, 0) + (0, 0, grid.origin[2] + grid.voxel_size / 2))
    counts, sums = np.zeros((2, *grid.shape[:2]))
    columns = index[inside, 0], index[inside, 1]
    np.add.at(counts, columns, 1)
    np.add.at(sums, columns, low[inside, 2])
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.inf)


def _without_holes(floor: np.ndarray, sunken: np.ndarray, grid: Grid) -> np.ndarray:
    """Fill small holes, but not one that the camera looked down into: that may be a stairwell."""
    holes, count = ndimage.label(ndimage.binary_fill_holes(floor) & ~floor)
    area, drop = (
        np.bincount(holes[mask], minlength=count + 1) * grid.voxel_size**2 for mask in (holes > 0, sunken)
    )
    return floor | (holes > 0) & ((area <= LARGEST_HOLE) & (drop < 0.04))[holes]


def clear_of(free: np.ndarray, radius: float, voxel_size: float) -> np.ndarray:
    """The cells at whose centre a disc overlaps free cells only."""
    if not 0 <= radius < np.inf:
        raise InputError(f"The radius is {radius}. Give the body's radius in metres, 0 or more.")
    # On a lattice of half cells, the point of a blocked square nearest to any centre is a lattice point.
    blocked = np.ones((2 * free.shape[0] + 1, 2 * free.shape[1] + 1), bool)
    blocked[1:-1, 1:-1] = False
    blocked[1::2, 1::2] = ~free
    blocked[1:-1, 1:-1] = ndimage.binary_dilation(blocked[1:-1, 1:-1], EIGHT_WAY)
    distance = ndimage.distance_transform_edt(~blocked)[1::2, 1::2] * voxel_size / 2
    return free & (distance >= radius - 1e-9)
