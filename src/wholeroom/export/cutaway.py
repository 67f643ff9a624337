"""What to leave out of a picture so that one can look into the room."""

import numpy as np
from scipy import ndimage

from wholeroom.classes import CEILING, EMPTY, FLOOR, OBJECTS, TV, WALL, WINDOW
from wholeroom.volume.columns import EIGHT_WAY, indoor_columns, layer_heights, wall_columns
from wholeroom.volume.room import Room

DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1))
ALWAYS = 16
STUB_HEIGHT = 0.2  # metres of a cut wall left standing, to show where it is


def cut_bits(room: Room) -> np.ndarray:
    """uint8 (X, Y, Z): bit i is set where a voxel is in the way when looking along DIRECTIONS[i].

    Empty voxels have bits too, for the measured points that fall in them.
    """
    labels, z = room.labels, layer_heights(room.grid)
    walls = wall_columns(labels, room.grid)
    indoor, main = indoor_columns(labels, walls), room.layout.region
    bounds_main = np.any([_hides(main, x, y) for x, y in DIRECTIONS], 0)
    sides = np.zeros(walls.shape, np.uint8)
    for bit, (x, y) in enumerate(DIRECTIONS):
        # The far walls of the main room stay, even if they hide a glimpse of the next room.
        in_the_way = _hides(main, x, y) | _hides(indoor, x, y) & ~bounds_main
        sides |= (walls & in_the_way).astype(np.uint8) << bit
    # Doors, pictures and stray wall voxels go with the wall that they are on.
    distance, nearest = ndimage.distance_transform_edt(~walls, return_indices=True)
    sides = np.where(distance <= 2, sides[tuple(nearest)], 0).astype(np.uint8)
    on_wall = np.isin(np.arange(256), (EMPTY, WALL, WINDOW, OBJECTS, TV))[labels] | walls[..., None]
    bits = sides[..., None] * (on_wall & (z > STUB_HEIGHT) & (labels != FLOOR))

    ceiling = labels == CEILING
    bits[ceiling] |= ALWAYS
    if ceiling.any():
        level = int(ceiling.sum((0, 1)).argmax())
        under = ndimage.binary_dilation(ceiling.any(2), EIGHT_WAY) & ~walls
        bits[under, max(level - 1, 0) :] |= ALWAYS
    return bits


def cut_mask(azimuth: float) -> int:
    """The bits to leave out when looking towards `azimuth`, in radians anticlockwise from x."""
    facing = np.array(DIRECTIONS) @ (np.cos(azimuth), np.sin(azimuth)) > 0.15
    return ALWAYS | sum(1 << bit for bit in range(4) if facing[bit])


def _hides(region: np.ndarray, x: int, y: int) -> np.ndarray:
    """The columns that have `region` just behind them when looking along (x, y)."""
    share = ndimage.uniform_filter(np.pad(region.astype(np.float32), 4), 7, mode="constant")
    ahead, behind, left, right = (
        share[4 + 4 * dx :, 4 + 4 * dy :][: region.shape[0], : region.shape[1]]
        for dx, dy in ((x, y), (-x, -y), (-y, x), (y, -x))
    )
    # A bump in a side wall has some of the region ahead of it too, but more beside it.
    return (ahead > 0.2) & (ahead >= 0.8 * np.maximum(left, right)) | (np.minimum(ahead, behind) > 0.7)
