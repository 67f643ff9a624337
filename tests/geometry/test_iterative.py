import numpy as np
import pytest
import torch
from filmed_rooms import film, stroll
from scipy.optimize import minimize

from wholeroom import InputError, geometry
from wholeroom.cameras import Pinhole
from wholeroom.geometry import aligner, layers

CAMERA = Pinhole.from_fov(70, 32, 24)


def noise(*shape):
    return torch.rand(*shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_step_loses_its_weight_over_each_sides_width(dtype):
    image = torch.zeros(2, 1, 1, 6, 12, dtype=dtype)
    image[..., 4:] = 1
    result = geometry.tv_denoise(image, torch.tensor([0.2, 0.4])[:, None, None, None], iterations=300)
    assert result.dtype == dtype
    np.testing.assert_allclose(
        result[:, 0, 0, 3, [0, -1]], [[0.2 / 4, 1 - 0.2 / 8], [0.4 / 4, 1 - 0.4 / 8]], atol=1e-4
    )


def test_denoising_finds_the_minimum_that_scipy_does():
    image, confidence, weight = noise(2, 5, 6), noise(5, 6).flip(0) + 0.5, 0.1 + 0.1 * noise(5, 6)

    def energy(flat):
        u = torch.tensor(flat).view_as(image).requires_grad_()
        squares = u.diff(dim=-1, append=u[..., -1:]) ** 2 + u.diff(dim=-2, append=u[..., -1:, :]) ** 2
        total = (weight * (squares.sum(0) + 1e-9).sqrt()).sum() + (confidence * (u - image) ** 2).sum() / 2
        return total.item(), torch.autograd.grad(total, u)[0].ravel().numpy()

    best = minimize(energy, image.ravel().numpy(), jac=True, method="L-BFGS-B", options={"ftol": 1e-13}).x
    np.testing.assert_allclose(
        geometry.tv_denoise(image, weight, confidence, iterations=400).ravel(), best, atol=2e-3
    )


@pytest.mark.parametrize("unit", [1, 1000])
def test_inpainting_carries_a_depth_edge_across_a_hole(unit):
    ground_truth = torch.full((1, 30, 40), 2.0 * unit)
    ground_truth[..., 20:] = 3 * unit
    depth = ground_truth.clone()
    depth[:, 11:19, 10:30] = torch.nan
    result = layers.TVInpaint(600)(depth, depth[0] > 0)
    assert torch.equal(result[depth > 0], ground_truth[depth > 0])
    assert (result - ground_truth).abs().max() < 0.1 * unit


def test_noisy_depth_with_holes():
    ground_truth = torch.tensor(film(stroll(0)).depth)
    depth = (
        ground_truth + 0.03 * torch.randn(ground_truth.shape, generator=torch.Generator().manual_seed(0))
    ) * (noise(96, 128) > 0.2)
    assert (geometry.tv_denoise(depth[None], 0.03, depth > 0)[0] - ground_truth).abs().median() < 0.008


def test_gradients_equal_finite_differences():
    image, weight = (
        noise(1, 4, 5).requires_grad_(),
        torch.tensor(0.07, dtype=torch.float64, requires_grad=True),
    )
    confidence, known = (noise(4, 5) + 0.5).requires_grad_(), noise(4, 5).flip(1) > 0.4
    assert torch.autograd.gradcheck(
        lambda *x: geometry.tv_denoise(*x, iterations=6), (image, weight, confidence)
    )
    assert torch.autograd.gradcheck(lambda x: geometry.tv_inpaint(x, known, iterations=6), (image,))


def test_a_flat_or_empty_image_has_finite_gradients():
    layer, image = (
        layers.TVDenoise(torch.nn.Parameter(torch.tensor(0.1)), 5),
        torch.ones(1, 4, 4, requires_grad=True),
    )
    (
        layer(image).sum()
        + geometry.tv_inpaint(image, torch.zeros(4, 4, dtype=torch.bool), iterations=5).sum()
    ).backward()
    assert torch.allclose(image.grad, torch.ones(())) and layer.weight.grad == 0


def test_the_aligners_update_is_the_twist_of_a_flow():
    depth = torch.tensor(film(stroll(0), camera=CAMERA).depth)[None]
    twist = torch.tensor([0.004, -0.002, 0.003, 0.001, -0.002, 0.003])
    flow = aligner._cells(geometry.rigid_flow(depth, geometry.se3_exp(twist), CAMERA)[0].permute(0, 3, 1, 2))
    found = aligner._least_squares(aligner._flow_jacobian(depth, CAMERA), flow, torch.ones(1, 1, 12, 16))
    np.testing.assert_allclose(found[0], twist, atol=4e-4)


def test_the_aligner_learns_and_each_iteration_helps():
    torch.manual_seed(0)
    twists = 0.03 * torch.randn(6, 6)
    frames = [film(stroll(0) @ geometry.se3_exp(-t).numpy(), camera=CAMERA) for t in (0 * twists[0], *twists)]
    images = torch.tensor(np.array([frame.rgb[None, ..., 0] for frame in frames])) / 255
    depth, net = torch.tensor(frames[0].depth).expand(6, -1, -1), layers.IterativeAligner(1, 8, 1)
    ground_truth, optimiser = (
        geometry.rigid_flow(depth, geometry.se3_exp(twists), CAMERA)[0],
        torch.optim.Adam(net.parameters(), 0.01),
    )
    for _ in range(60):
        found = net(images[1:], images[:1].expand(6, -1, -1, -1), depth, CAMERA, 2)
        errors = (
            (geometry.rigid_flow(depth, geometry.se3_exp(found), CAMERA)[0] - ground_truth)
            .norm(dim=-1)
            .mean((1, 2, 3))
        )
        optimiser.zero_grad()
        errors.sum().backward()
        optimiser.step()
    assert errors[1] < errors[0] < 0.5 * ground_truth.norm(dim=-1).mean()
    assert net(images[1], images[0], depth[0], CAMERA, 3).shape == (3, 6)


def test_bad_input_is_named():
    image = torch.ones(3, 24, 32)
    for call, cause in (
        (lambda: geometry.tv_denoise(image, 0), "positive"),
        (lambda: geometry.tv_denoise(image, 1, iterations=0), "iteration"),
        (lambda: geometry.tv_inpaint(image, torch.ones(5, 5)), r"\(5, 5\)"),
        (lambda: layers.IterativeAligner()(image, image, image, CAMERA), "depth"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
