"""The 2D head's geometric input, on an empty box whose every value has a closed form."""

import numpy as np
import pytest
import torch

from wholeroom.cameras import Pinhole, pixel_rays
from wholeroom.models.geometric_features import geometric_features
from wholeroom.volume.axes import LEVEL

CAMERA = Pinhole.from_fov(90, 129, 97)
# From the camera, which looks along +x: the far wall, the side walls, the floor and the ceiling.
FAR, SIDE, FLOOR, CEILING = 4.0, 2.0, -1.4, 1.2
RAYS = pixel_rays(CAMERA) @ LEVEL.T
with np.errstate(divide="ignore"):
    DEPTH = np.min(
        [
            FAR / RAYS[..., 0],
            SIDE / abs(RAYS[..., 1]),
            np.where(RAYS[..., 2] > 0, CEILING, -FLOOR) / abs(RAYS[..., 2]),
        ],
        0,
    )


def features_of(depth):
    depths, rotations = (torch.tensor(array[None], dtype=torch.float32) for array in (depth, LEVEL))
    return geometric_features(depths, CAMERA, rotations)[0].movedim(0, -1).numpy()


def test_the_middle_of_the_far_wall():
    expected = [
        0,
        1.5 * np.log(FAR / 2.5),
        1,
        0,
        -1,
        1,
        -FLOOR,
        0,
        np.exp(-CEILING / 0.2),
        1,
        1,
        0,
        0,
        0,
        0,
        0,
    ]
    assert features_of(DEPTH)[48, 64] == pytest.approx(expected, abs=2e-3)


def test_the_floor_and_the_ceiling_straight_ahead():
    features = features_of(DEPTH)
    for row, height, rise, above_floor in (84, FLOOR, 1.5, 0), (12, CEILING, -1.5, CEILING - FLOOR):
        ahead = abs(height) * CAMERA.fy / 36
        to_wall, elevation = min(FAR - ahead, SIDE), height / np.hypot(height, ahead)
        own = features[row, 64]
        assert own[[0, 3, 4, 5, 6, 14]] == pytest.approx([height, rise, 0, 0, above_floor, 1], abs=2e-3)
        assert own[[7, 8]] == pytest.approx([1, 0] if height == FLOOR else [0, 1], abs=2e-3)
        assert own[[10, 15]] == pytest.approx([np.exp(-to_wall / 0.6), 2 * elevation], abs=2e-3)


def test_one_raised_cell_has_relief_at_each_scale():
    depth = DEPTH.copy()
    depth[48, 64] *= 0.99
    expected = [
        np.tanh(gain * np.log(0.99) * (1 - 1 / side**2)) for gain, side in ((60, 3), (30, 7), (10, 21))
    ]
    assert features_of(depth)[48, 64, 11:14] == pytest.approx(expected, abs=1e-3)


def test_a_cell_without_depth_has_only_its_ray():
    depth = DEPTH.copy()
    depth[:20] = 0
    for own in features_of(depth), features_of(0 * depth):
        assert not own[:20, :, :15].any()
        assert own[0, 64, 15] == pytest.approx(2 * np.sin(np.arctan(48 / CAMERA.fy)), abs=1e-3)
