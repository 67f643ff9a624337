"""What the 3D network says besides each voxel's class. Objects and structure are extracted from it."""

from dataclasses import dataclass

import numpy as np

from wholeroom.dimensions import SIZE_SHIFT


@dataclass(frozen=True, eq=False)
class Surfaces:
    """For each voxel with a measured point: its class if it is occupied."""

    voxel: np.ndarray  # int (N, 3), its index in the grid
    probabilities: np.ndarray  # (N, 11), of classes 1 to 11
    faint: np.ndarray  # bool (N,): its points cover less of its face than the probability that it is empty


@dataclass(frozen=True, eq=False)
class Votes:
    """For each voxel that may be part of a thing, seen or hidden: that thing's whole box, in the world."""

    voxel: np.ndarray  # int (N, 3), its index in the grid
    centre: np.ndarray  # (N, 3), metres
    shape: np.ndarray  # (N, 6), as `encode_shapes` gives
    facing: np.ndarray  # (N, 2): the expected direction of its front, which is short if that is unclear
    quality: np.ndarray  # (N,): the expected IoU with the true box; 0 for a voxel that is in no thing
    categories: np.ndarray  # (N, categories), logits
    support: np.ndarray  # (N, 4), logits of SUPPORTS


@dataclass(frozen=True, eq=False)
class Columns:
    """The plan, column by column. Outlines run straight across doorways, so spaces are closed."""

    space: np.ndarray  # (X, Y, 3): the probabilities of no space, the camera's, and another
    distance: np.ndarray  # (X, Y): metres to the nearest wall's face, positive in a space, up to WALL_REACH
    direction: np.ndarray  # (X, Y, 2): the cosine and sine of twice that wall's angle
    hole: np.ndarray  # (X, Y, 4): the probabilities of HOLES, within 12 cm of the wall's face
    heights: np.ndarray  # (X, Y, 2): that hole's bottom and top, in metres
    room_type: np.ndarray  # (X, Y, types): logits of ROOM_TYPES


def encode_shapes(size: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """A code (..., 6) of boxes' sides (..., 3) and yaws (...), which can be regressed and averaged.

    A box has four pairs of sides and yaw, a quarter turn apart, and all give the same code.
    """
    x, y, z = np.moveaxis(np.log(size + SIZE_SHIFT), -1, 0)
    elongation = (x - y) * np.cos(2 * yaw), (x - y) * np.sin(2 * yaw)
    return np.stack([(x + y) / 2, z, *elongation, np.cos(4 * yaw), np.sin(4 * yaw)], -1)


def decode_shapes(shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sides (..., 3) and yaws (...) within 45° of x. The first side is the one along the yaw."""
    mean, z, along, across, cos, sin = np.moveaxis(shape, -1, 0)
    yaw = np.arctan2(sin, cos) / 4
    half = (along * np.cos(2 * yaw) + across * np.sin(2 * yaw)) / 2
    return np.maximum(np.exp(np.stack([mean + half, mean - half, z], -1)) - SIZE_SHIFT, 0.01), yaw
