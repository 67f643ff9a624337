"""An asymmetric room of boxes with known measures, and its depth from any camera."""

import numpy as np
from box_rooms import cast
from scipy.spatial.transform import Rotation

from wholeroom.cameras import Pinhole, transform
from wholeroom.classes import FURNITURE, OBJECTS

CAMERA = Pinhole.from_fov(70, 320, 240)
SIZE = (5.2, 4.0, 2.6)
WARDROBE = ((3.0, 3.4, 0), (4.2, 4.0, 2.0))
BOX = (FURNITURE, OBJECTS)  # a plain box of that size is a wardrobe or a fridge
TABLE_TOP = ((1.3, 2.0, 0.71), (2.7, 2.9, 0.75))
LEGS = [((x, y, 0), (x + 0.06, y + 0.06, 0.71)) for x in (1.35, 2.59) for y in (2.05, 2.79)]


def pose(position=(2.4, 0.4, 1.4), yaw=0.0, pitch=10.0, roll=0.0):
    """room_from_camera. At yaw 0 it looks along +y; pitch is downwards. Degrees."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("ZXZ", [yaw, -90 - pitch, roll], degrees=True).as_matrix()
    matrix[:3, 3] = position
    return matrix


def depth_from(room_from_camera, camera=CAMERA, size=SIZE):
    return cast([((0, 0, 0), size), WARDROBE, TABLE_TOP, *LEGS], camera, room_from_camera)[0]


def labels_at(room, room_from_camera, points):
    """What `room` holds at points given in the true room's frame."""
    return room.label_at(
        transform(room.world_from_camera @ np.linalg.inv(room_from_camera), np.array(points, float))
    )


def agreement(first, second, second_from_first=None):
    """The lesser share of either room's occupied voxels that lie within one voxel of the other's.

    The transform is between their cameras.
    """
    steps = 0.08 * (np.array(list(np.ndindex(3, 3, 3))) - 1)
    turn = np.eye(4) if second_from_first is None else second_from_first
    shares = []
    for a, b, b_from_a in ((first, second, turn), (second, first, np.linalg.inv(turn))):
        moved = transform(
            b.world_from_camera @ b_from_a @ np.linalg.inv(a.world_from_camera),
            a.grid.centres()[a.labels > 0],
        )
        shares.append((b.label_at(moved[:, None] + steps) > 0).any(1).mean())
    return min(shares)
