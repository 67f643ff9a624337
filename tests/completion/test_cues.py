"""The 2D head's cues against closed forms and NumPy, and the 3D network's plumbing."""

import cv2
import numpy as np
import pytest
import torch
from furnished_box import CAMERA, depth_from, pose

from wholeroom.cameras import back_project
from wholeroom.classes import SOFA
from wholeroom.completion.pixel_cues import pixel_cues
from wholeroom.completion.voxel_cues import Labelled
from wholeroom.completion.voxels import run_network
from wholeroom.mapping.evidence import complete_views
from wholeroom.models import Config, Model, cpu_voxel_net
from wholeroom.volume.grid import Grid
from wholeroom.volume.sight import observe
from wholeroom.volume.surface import surface_normals

CELLS, POSE = CAMERA.resized(128, 96), pose(yaw=-8, pitch=25)


def test_cues_of_a_furnished_room():
    depth, rotation = depth_from(POSE, CELLS), POSE[:3, :3]
    depth[20:31, 5:40] = 0
    cues, valid = pixel_cues(depth, CELLS, rotation), depth > 0
    assert cues.dtype == np.float32 and not cues[~valid][:, :15].any()

    points = back_project(depth, CELLS) @ rotation.T
    floor = valid & (np.abs(points[..., 2] + 1.4) < 1e-3)
    floor = cv2.erode(floor.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    assert floor.sum() > 1000
    # Height, validity, the three measures of the normal, and height above the lowest points.
    assert np.abs(cues[floor][:, [0, 2, 3, 4, 5, 6, 7, 14]] - [-1.4, 1, 1.5, 0, 0, 0, 1, 1]).max() < 1e-3

    low, high = np.quantile(points[::2, ::2][valid[::2, ::2]], (0.005, 0.995), axis=0)
    assert low[1] > -0.5  # behind the camera there is no wall
    inside = np.min([points[..., 0] - low[0], high[0] - points[..., 0], high[1] - points[..., 1]], 0).clip(0)
    log_depth, share = np.log(np.where(valid, depth, 2.5) / 2.5), valid.astype(float)
    expected = {
        3: 1.5 * surface_normals(depth, CELLS, 1) @ rotation[2],
        8: np.exp(-(high[2] - points[..., 2]).clip(0) / 0.2),
        10: np.exp(-inside / 0.6),
    }
    for channel, gain, side in (11, 60, 3), (12, 30, 7), (13, 10, 21):
        mean = cv2.blur(log_depth * share, (side, side)) / cv2.blur(share, (side, side)).clip(1e-3)
        expected[channel] = np.tanh(gain * (log_depth - mean))
    for channel, values in expected.items():
        np.testing.assert_allclose(cues[..., channel], values * valid, atol=2e-4, err_msg=str(channel))


def test_a_view_without_depth_has_only_its_rays():
    cues = pixel_cues(np.zeros((96, 128), np.float32), CELLS, pose(pitch=0)[:3, :3])
    assert not cues[..., :15].any() and cues[0, 64, 15] == pytest.approx(
        2 * np.sin(np.arctan(47.5 / CELLS.fy)), 1e-3
    )


@pytest.mark.parametrize("slab_voxels", [1, 1500, 10**6])
def test_the_network_in_slabs_equals_it_whole(monkeypatch, slab_voxels):
    monkeypatch.setattr(cpu_voxel_net, "_SLAB_VOXELS", slab_voxels)
    torch.manual_seed(0)
    model = Model(Config(voxel_widths=(8, 12, 16, 20))).channels_last()
    for weight in model.voxels.parameters():
        weight.data += 0.03 * torch.randn_like(weight)
    cues = torch.randn(16, 24, 8, 32)
    whole = model.voxels(cues[None].movedim(-1, 1))[0].movedim(0, -1).detach()
    np.testing.assert_allclose(np.log(run_network(model, cues.numpy())), whole, atol=1e-4)


def test_in_a_fused_map_too_a_measured_voxel_that_the_network_calls_empty_takes_its_pixels_class():
    model = Model(Config(voxel_widths=(8, 8, 8, 8)))
    model.voxels.out_own.bias.data[0] = 30
    depth, grid = depth_from(POSE, CELLS), Grid((1.2, 1.6, -0.05), (16, 16, 16))
    sofa = np.eye(11, dtype=np.float32)[[SOFA - 1]]
    view = Labelled(depth, CELLS, POSE, sofa, np.zeros(depth.shape, np.int32))
    voxels = complete_views(model, lambda: iter([view]), grid)
    measured = observe(depth, CELLS, POSE, grid).points >= 4
    assert measured.sum() > 100
    np.testing.assert_array_equal(voxels.labels, SOFA * measured)
