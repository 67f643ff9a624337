"""A furnished box room, ray-cast in closed form: pictures with exact depth. World z is up."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from wholeroom.cameras import pixel_rays

ROOM = np.array([[-2.2, -1.7, 0.0], [3.0, 2.3, 2.6]])
BED, TABLE = 0, 1
FURNITURE = np.array(
    [
        [[0.45, -1.7, 0.0], [2.4, 0.1, 0.5]],  # a bed that reaches into the lower pole
        [[-1.6, 0.5, 0.70], [-0.7, 1.7, 0.75]],  # a table top
        [[1.2, 1.8, 0.0], [2.4, 2.3, 1.9]],  # a wardrobe
        [[-2.2, -1.2, 0.0], [-1.6, -0.4, 0.2]],  # a low crate
        [[2.97, 0.2, 1.2], [3.0, 1.2, 1.9]],  # a picture
    ]
)
EYE = np.array([0.0, 0.0, 1.5])
FLOOR, CEILING = -5, -6  # `cast` numbers the room's faces -1 to -6, and furniture from 0


def pose(heading=0.0, tilt=(0.0, 0.0)):
    """The world_from_camera rotation, from degrees. At zero the camera is level and looks along +y."""
    level = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
    return Rotation.from_euler("zxy", [heading, *tilt], degrees=True).as_matrix() @ level


def cast(camera, world_from_camera, eye=EYE):
    """Per pixel: depth, the thing that was hit, the axis of its normal, and the world point."""
    rays = pixel_rays(camera) @ world_from_camera.T + 1e-12
    exits = np.maximum((ROOM[0] - eye) / rays, (ROOM[1] - eye) / rays)
    depth, axis = exits.min(-1), exits.argmin(-1)
    thing = -1 - 2 * axis - (np.take_along_axis(rays, axis[..., None], -1)[..., 0] > 0)
    for index, (low, high) in enumerate(FURNITURE):
        a, b = (low - eye) / rays, (high - eye) / rays
        entries = np.minimum(a, b)
        entry = entries.max(-1)
        hit = (entry > 0) & (entry < np.maximum(a, b).min(-1)) & (entry < depth)
        depth[hit], axis[hit], thing[hit] = entry[hit], entries[hit].argmax(-1), index
    return depth.astype(np.float32), thing, axis, eye + rays * depth[..., None]


def photograph(camera, world_from_camera, eye=EYE, *, plain=False, seed=0):
    """A noisy RGB picture. With `plain`, the walls and the ceiling have no pattern."""
    fine = camera.resized(2 * camera.width, 2 * camera.height)
    _, thing, axis, points = cast(fine, world_from_camera, eye)
    paints = np.random.default_rng(1)
    colours, lattice = paints.uniform(70, 220, (len(FURNITURE) + 6, 3)), paints.normal(size=(37, 41, 43))
    points = np.moveaxis(points, -1, 0)
    pattern = sum(map_coordinates(lattice, points / cell, order=1, mode="grid-wrap") for cell in (0.05, 0.17))
    strength = np.where(plain & (thing < 0) & (thing != FLOOR), 0, 0.16)
    rgb = colours[thing] * ((1 + strength * pattern) * np.array([0.8, 0.9, 1])[axis])[..., None]
    rgb = cv2.resize(rgb, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return np.clip(rgb + np.random.default_rng(seed).normal(0, 1.5, rgb.shape), 0, 255).astype(np.uint8)


def fraction_within(depth, expected, tolerance=0.1):
    """The fraction of the sphere whose range is this close to the ground truth."""
    weights = np.sin(np.pi * (np.arange(len(expected)) + 0.5) / len(expected))
    return np.average((np.abs(depth - expected) < tolerance * expected).mean(1), weights=weights)
