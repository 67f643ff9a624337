"""Cameras, samplers and warps against `wholeroom.cameras`, OpenCV, SciPy and closed forms."""

import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage
from torch.autograd import gradcheck
from torch.testing import assert_close

from wholeroom import cameras
from wholeroom import geometry as g
from wholeroom.errors import InputError
from wholeroom.geometry import layers
from wholeroom.volume.grid import Grid

PINHOLE, PANORAMA = cameras.Pinhole(14.0, 15.0, 7.2, 5.6, 16, 12), cameras.Panorama(16, 12)
LENS = [-0.28, 0.09, 0.002, -0.001, -0.01, 0.05, 0.01, 0.002]
TWIST = torch.tensor([0.11, -0.07, 0.05, 0.03, 0.21, -0.04], dtype=torch.float64)
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
each_camera = pytest.mark.parametrize("camera", [PINHOLE, PANORAMA], ids=["pinhole", "panorama"])


def random(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).random(shape))


def learnable(*tensors):
    return [tensor.clone().requires_grad_() for tensor in tensors]


@each_camera
def test_projection_agrees_with_the_numpy_cameras(camera):
    points, depth = random(5, 7, 3) * 4 - 2, random(12, 16) + 1
    pixels, depths = g.project(points, camera)
    u, v, z = camera.project(points.numpy())
    assert_close(pixels.numpy(), np.stack([u, v], -1))
    assert_close(depths.numpy(), z)
    assert_close(g.rays_at(pixels, camera).numpy(), camera.rays_at(u, v))
    expected = cameras.back_project(depth.numpy(), camera)
    assert_close(g.back_project(depth, camera).numpy(), expected, atol=1e-6, rtol=0)


def test_a_batch_of_intrinsics():
    pinholes = [PINHOLE, cameras.Pinhole(20.0, 19.0, 8.0, 6.0, 16, 12)]
    matrices, depth = torch.tensor(np.stack([p.matrix for p in pinholes])), random(2, 12, 16) + 1
    points = g.back_project(depth, matrices)
    assert_close(points[1], g.back_project(depth[1], pinholes[1]))
    assert_close(
        g.project(points, matrices[:, None, None])[0], g.pixel_grid(12, 16, depth).expand(2, -1, -1, -1)
    )
    image, motion = random(3, 12, 16), g.se3_exp(TWIST)
    warped = g.warp_by_depth(image, depth, motion, matrices)[0]
    assert_close(warped[1], g.warp_by_depth(image, depth[1], motion, pinholes[1])[0])
    assert gradcheck(g.project, learnable(points[:, 0, 0], matrices))


@each_camera
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_degenerate_points_have_finite_gradients(camera, dtype):
    points = torch.tensor([[0, 0, 0], [0, 1, 0], [1, 1, -1], [1, 0, 0]], dtype=dtype, requires_grad=True)
    pixels, depth = g.project(points, camera)
    (pixels.sum() + depth.sum()).backward()
    assert pixels.isfinite().all() and points.grad.isfinite().all()


@pytest.mark.parametrize("count", [4, 5, 8])
def test_distortion_agrees_with_opencv(count):
    points, lens = random(200, 2) * 1.4 - 0.7, torch.tensor(LENS[:count], dtype=torch.float64)
    rays = np.c_[points.numpy(), np.ones(200)]
    expected = torch.from_numpy(
        cv2.projectPoints(rays, np.zeros(3), np.zeros(3), np.eye(3), lens.numpy())[0][:, 0]
    )
    assert_close(g.distort(points, lens), expected, atol=1e-13, rtol=0)
    assert_close(g.undistort(expected, lens), points, atol=1e-12, rtol=0)
    assert gradcheck(g.undistort, learnable(torch.cat([points[:2], 0 * points[:1]]), lens), fast_mode=True)


@each_camera
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
def test_depth_warp_agrees_with_scipy(camera, device):
    image, depth, motion = random(12, 16), random(12, 16, seed=1) + 1, g.se3_exp(TWIST)
    depth[3, 4] = 0
    u, v, _ = camera.project(cameras.transform(motion.numpy(), cameras.back_project(depth.numpy(), camera)))
    inside = (depth.numpy() > 0) & (abs(u - 7.5) <= 8) & (abs(v - 5.5) <= 6)
    mode = "grid-wrap" if camera is PANORAMA else "nearest"
    expected = ndimage.map_coordinates(image.numpy(), [v.clip(0, 11), u], order=1, mode=mode) * inside
    image, depth, motion = (tensor.to(device) for tensor in (image[None], depth, motion))
    warped, valid = g.warp_by_depth(image, depth, motion, camera)
    assert np.array_equal(valid.cpu(), inside)
    assert_close(warped[0].cpu().numpy(), expected, atol=1e-5, rtol=0)
    flow, defined = g.rigid_flow(depth, motion, camera)
    assert flow[..., 0].abs().max() <= 8
    assert_close(g.warp_by_flow(image, flow, wrap=camera is PANORAMA)[0] * defined, warped)


@each_camera
def test_depth_warp_gradients(camera):
    def warp(image, depth, twist):
        return g.warp_by_depth(image, depth, g.se3_exp(twist), camera)[0]

    assert gradcheck(warp, learnable(random(2, 12, 16), random(12, 16) + 1, TWIST), fast_mode=True)


def test_missing_depth_and_points_behind_are_masked_and_poison_nothing():
    depth = torch.full((12, 16), 3.0)
    depth[6, 5:10] = torch.tensor([0, torch.nan, torch.inf, -1, 0.5])
    depth, twist = learnable(depth, torch.tensor([0, 0, -1.0, 0, 0, 0]))
    warped, valid = g.warp_by_depth(random(1, 12, 16).float(), depth, g.se3_exp(twist), PINHOLE)
    warped.sum().backward()
    assert valid[5, 5:10].all() and not valid[6, 5:10].any() and not warped[0, 6, 5:10].any()
    assert depth.grad.isfinite().all() and twist.grad.isfinite().all() and twist.grad.any()


def test_a_pinhole_view_of_a_panorama():
    panorama = cameras.Panorama(400, 200)
    directions = torch.tensor(cameras.pixel_rays(panorama)).permute(2, 0, 1)
    view, valid = g.warp_by_depth(directions, torch.ones(12, 16), torch.eye(4), PINHOLE, panorama)
    expected = torch.nn.functional.normalize(torch.tensor(cameras.pixel_rays(PINHOLE)), dim=-1)
    assert valid.all()
    assert_close(view.permute(1, 2, 0), expected, atol=1e-4, rtol=0)


def test_affine_warps_agree_with_scipy_and_with_affine_flow():
    image, matrix = random(1, 12, 16), torch.tensor([[0.9, 0.2, -1.3], [-0.1, 1.1, 0.7]], dtype=torch.float64)
    warped, valid = layers.AffineWarp()(image, matrix)
    expected = ndimage.affine_transform(image[0].T.numpy(), matrix.numpy(), order=1, mode="nearest").T
    assert 100 < valid.sum() < 192
    assert_close(warped[0], torch.from_numpy(expected) * valid)
    flow = layers.AffineFlow()((matrix - torch.eye(2, 3)).flatten().expand(12, 16, 6))
    assert_close(layers.FlowWarp()(image, flow)[0], warped)


def test_se2_flow_of_a_quarter_turn():
    flow = g.se2_flow(torch.tensor([0, 0, torch.pi / 2]).expand(4, 5, 3))
    assert_close(flow[1, 3], torch.tensor([-1.0 - 3, 3 - 1]))


def test_disparity_is_a_sideways_step_of_the_camera():
    right, plane = random(2, 3, 12, 16), torch.tensor([0.05, -0.03, 2.1], dtype=torch.float64)
    disparity = layers.SlantedPlaneDisparity()(plane.expand(12, 16, 3))
    assert disparity[2, 10].item() == pytest.approx(0.5 - 0.06 + 2.1)
    right_from_left = g.se3_exp(torch.tensor([-0.1, 0, 0, 0, 0, 0], dtype=torch.float64))
    expected = layers.DepthWarp(PINHOLE)(right, g.depth_from_disparity(disparity, 14, 0.1), right_from_left)
    assert_close(layers.DisparityWarp()(right, disparity), expected)
    assert g.depth_from_disparity(torch.tensor([0, -1, 2.0]), 10, 0.5).tolist() == [0, 0, 2.5]


def test_volume_quarter_turn_and_resampling():
    grid, volume = Grid((-0.2, -0.2, 0), (5, 5, 3)), random(2, 1, 5, 5, 3)
    turn = g.se3_exp(torch.tensor([0, 0, 0, 0, 0, torch.pi / 2], dtype=torch.float64))
    assert_close(layers.VolumeTransformer(grid)(volume, turn)[0], volume.rot90(-1, (2, 3)))

    target, motion = Grid((-0.25, -0.1, 0.01), (7, 4, 6), 0.05), g.se3_exp(TWIST)
    indices = (cameras.transform(motion.numpy(), target.centres().astype(float)) - grid.origin) / 0.08 - 0.5
    for mode, order in ("linear", 1), ("nearest", 0):
        found, valid = g.transform_volume(volume[0], motion, grid, target, mode=mode)
        expected = ndimage.map_coordinates(
            volume[0, 0], np.moveaxis(indices, -1, 0), order=order, mode="nearest"
        )
        assert np.array_equal(valid, ((indices >= -0.5) & (indices <= np.array(grid.shape) - 0.5)).all(-1))
        assert_close(found[0], torch.from_numpy(expected) * valid, atol=1e-6, rtol=0)

    def resample(volume, twist):
        return g.transform_volume(volume, g.se3_exp(twist), grid, target)[0]

    assert gradcheck(resample, learnable(volume, TWIST), fast_mode=True)


def test_layers_learn_parameters_and_carry_buffers():
    matrix, lens = torch.tensor(PINHOLE.matrix), torch.nn.Parameter(torch.zeros(4, dtype=torch.float64))
    assert layers.BackProjection(matrix).float()(torch.ones(12, 16)).dtype == torch.float32
    layer, points = layers.Distortion(lens), random(50, 2) - 0.5
    target = g.distort(points, torch.tensor(LENS[:4], dtype=torch.float64))
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def error():
        optimiser.zero_grad()
        loss = (1000 * (layer(points) - target)).square().sum()
        loss.backward()
        return loss

    optimiser.step(error)
    assert lens.tolist() == pytest.approx(LENS[:4], abs=1e-5)


def test_group_layers_match_their_fields():
    point, twist = random(3), torch.cat([TWIST, TWIST[:1]])
    assert_close(layers.SO3()(twist[:3]) @ point, layers.MotionField("so3")(twist[:3], point))
    assert_close(g.transform_points(layers.SE3()(TWIST), point), layers.MotionField("se3")(TWIST, point))
    assert_close(g.transform_points(layers.Sim3()(twist), point), layers.MotionField("sim3")(twist, point))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="resized"):
        g.back_project(torch.ones(16, 12), PINHOLE)
    with pytest.raises(InputError, match="camera must be"):
        layers.Projection(PINHOLE.matrix)(torch.ones(3))
    with pytest.raises(InputError, match="4, 5 or 8"):
        g.distort(torch.ones(2), torch.ones(3))
    with pytest.raises(InputError, match="Choose from"):
        layers.MotionField("se4")


def test_half_precision_features_are_read_at_full_precision_positions():
    stripes = (torch.arange(640) % 2).bfloat16().expand(1, 2, 640)
    values, _ = g.sample_image(stripes, torch.tensor([[[601.0, 0], [602.0, 0]]]))
    assert values.dtype == torch.bfloat16
    assert values.flatten().tolist() == pytest.approx([1, 0], abs=1e-3)
