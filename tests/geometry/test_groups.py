"""Exponentials, logarithms and actions against matrix_exp, SciPy and finite differences."""

from math import pi

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from wholeroom import geometry as g
from wholeroom.errors import InputError

# Both sides of each switch of formula (0.5 in exp, 0.06326 in log), and the singular angles.
ANGLES = [0, 1e-12, 1e-6, 1e-3, 0.0632, 0.0633, 0.4999, 0.5, 0.5001, 2, pi - 1e-3, pi - 1e-6, pi]
LOG_SCALES = [0, 1e-7, -0.3, 0.4999, 0.5001, -1.5]
GROUPS = {
    "so3": (g.so3_exp, g.so3_log, g.so3_act, slice(3, 6)),
    "se3": (g.se3_exp, g.se3_log, g.se3_act, slice(0, 6)),
    "sim3": (g.sim3_exp, g.sim3_log, g.sim3_act, slice(0, 7)),
}
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
each_group = pytest.mark.parametrize("group", GROUPS)
each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
each_width = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


def twists(group, angles=ANGLES):
    rng = np.random.default_rng(0)
    rows = []
    for angle in angles:
        axes = [*np.eye(3), *rng.normal(size=(3, 3))]
        for axis, log_scale in zip(axes, LOG_SCALES, strict=True):
            rows.append([*rng.normal(size=3), *(angle * axis / np.linalg.norm(axis)), log_scale])
    return torch.tensor(rows)[:, GROUPS[group][3]]


def reference_exp(group, twist):
    full = twist.new_zeros(len(twist), 7)
    full[:, GROUPS[group][3]] = twist
    a, b, c, x, y, z, s = full.T
    generator = torch.stack([s, -z, y, a, z, s, -x, b, -y, x, s, c, *[0 * a] * 4], -1).view(-1, 4, 4)
    matrices = torch.linalg.matrix_exp(generator)
    return matrices[:, :3, :3] if group == "so3" else matrices


def jacobian(function, rows):
    """Autograd's (N, outputs, inputs) of a function that treats its rows separately."""
    rows = rows.clone().requires_grad_()
    outputs = function(rows).flatten(1).T
    return torch.stack(
        [torch.autograd.grad(o.sum(), rows, retain_graph=True)[0].flatten(1) for o in outputs], 1
    )


def differences(function, rows, step=1e-5):
    """The same by central differences. They are taken in float64: float32's would hold three digits."""
    rows = rows.cpu().double()
    steps = step * torch.eye(rows.shape[1], dtype=torch.float64)
    return torch.stack([(function(rows + h) - function(rows - h)).flatten(1) / (2 * step) for h in steps], -1)


def assert_close(found, expected, float64=1e-13, float32=5e-6):
    tolerance = float64 if found.dtype == torch.float64 else float32
    torch.testing.assert_close(found.cpu().double(), expected.cpu().double(), atol=tolerance, rtol=tolerance)


@each_group
@each_width
@each_device
def test_exp_and_its_gradient(group, dtype, device):
    exp, rows = GROUPS[group][0], twists(group, [*ANGLES, 2 * pi, 7]).to(device, dtype)
    assert exp(rows).dtype == dtype
    assert_close(exp(rows), reference_exp(group, rows.double()))
    assert_close(jacobian(exp, rows), differences(lambda t: reference_exp(group, t), rows), 1e-9, 1e-5)


@each_group
@each_width
@each_device
def test_log_undoes_exp_and_so_does_its_gradient(group, dtype, device):
    exp, log, _, _ = GROUPS[group]
    matrices = reference_exp(group, twists(group)).to(device, dtype)
    found = log(matrices)
    assert_close(
        reference_exp(group, found.double()), matrices.double(), 1e-13 if dtype.itemsize == 8 else 5e-6
    )
    assert_close(found[:-12], twists(group)[:-12])  # the last two angles may come back with the other sign
    # At π the logarithm jumps, so its derivative is held to the inverse of exp's on the side that it chose.
    product = jacobian(log, matrices).cpu().double() @ differences(exp, found)
    assert_close(product.to(dtype), torch.eye(found.shape[1]).expand_as(product), 1e-9, 1e-5)


@each_group
def test_log_passes_gradcheck_off_the_group_too(group):
    matrices = reference_exp(group, twists(group, [0, 1e-6, 1, pi - 1e-3]))[::3].clone().requires_grad_()
    assert torch.autograd.gradcheck(GROUPS[group][1], matrices, fast_mode=True)


@each_group
@each_width
@each_device
def test_action_and_its_gradient(group, dtype, device):
    rows = twists(group)
    rows = torch.cat([rows, torch.linspace(-2, 2, 3 * len(rows)).view(3, -1).T], 1).to(device, dtype)

    def act(rows):
        return GROUPS[group][2](rows[:, :-3], rows[:, -3:])

    def reference(rows):
        matrices = reference_exp(group, rows[:, :-3])
        turned = (matrices[:, :3, :3] @ rows[:, -3:, None])[..., 0]
        return turned if group == "so3" else turned + matrices[:, :3, 3]

    assert_close(act(rows), reference(rows.double()))
    assert_close(jacobian(act, rows), differences(reference, rows), 1e-9, 1e-5)


@each_width
def test_se2_is_se3_in_the_plane(dtype):
    rows = torch.tensor([[0.7, -1.2, sign * angle] for angle in ANGLES for sign in (1, -1)], dtype=dtype)

    def reference(rows):
        full = rows.new_zeros(len(rows), 6)
        full[:, [0, 1, 5]] = rows
        return reference_exp("se3", full)[:, [0, 1, 3]][:, :, [0, 1, 3]]

    assert_close(g.se2_exp(rows), reference(rows.double()))
    assert_close(jacobian(g.se2_exp, rows), differences(reference, rows), 1e-9, 1e-5)


@each_width
def test_the_ten_parameter_field(dtype):
    rows = twists("sim3")
    rows, point = torch.cat([rows, rows[:, :3].flip(0)], 1).to(dtype), torch.tensor([0.5, -1, 2]).double()

    def reference(rows):
        turned = torch.from_numpy(
            Rotation.from_rotvec(rows[:, 3:6].numpy()).apply((point - rows[:, 7:]).numpy())
        )
        return rows[:, 6:7].exp() * (turned + rows[:, 7:]) + rows[:, :3]

    assert_close(g.pivot_act(rows, point.to(dtype)), reference(rows.double()))
    found = jacobian(lambda rows: g.pivot_act(rows, point.to(dtype)), rows)
    assert_close(found, differences(reference, rows), 1e-9, 1e-5)


def test_rotations_agree_with_scipy():
    rotations = Rotation.random(2000, np.random.default_rng(0))
    vectors, matrices = torch.tensor(rotations.as_rotvec()), torch.tensor(rotations.as_matrix())
    assert_close(g.so3_exp(vectors), matrices)
    assert_close(g.so3_log(matrices), vectors)


def test_exact_half_turns():
    assert_close(g.so3_log(torch.diag_embed(2 * torch.eye(3) - 1)).abs(), pi * torch.eye(3).double())


@each_group
def test_second_derivatives_at_zero(group):
    zero = torch.zeros_like(twists(group)[0]).requires_grad_()
    assert torch.autograd.gradgradcheck(GROUPS[group][0], zero, fast_mode=True)


@each_group
@pytest.mark.parametrize("batch", [(), (0,), (3,), (2, 1, 3)])
def test_any_batch_shape(group, batch):
    exp, log, act, _ = GROUPS[group]
    row = twists(group, [1])[-1]
    rows = row.expand(*batch, -1)
    assert_close(log(exp(rows)), rows)
    assert_close(act(rows, row[:3]), act(row, row[:3]).expand(*batch, 3))


def test_invert_and_transform_points():
    matrices, points = g.sim3_exp(twists("sim3")), twists("se3")[:, :3]
    assert_close(g.invert(matrices), torch.linalg.inv(matrices))
    expected = (matrices[:, :3, :3] @ points[..., None])[..., 0] + matrices[:, :3, 3]
    assert_close(g.transform_points(matrices, points), expected)


@pytest.mark.parametrize(
    "bad", [torch.zeros(4), torch.zeros(3, dtype=torch.long), np.zeros(3), torch.zeros(())]
)
def test_bad_input_is_named(bad):
    with pytest.raises(InputError, match=r"vectors must be .* \(\.\.\., 3\); got"):
        g.so3_exp(bad)
