import pytest
import torch
from torch.testing import assert_close

from wholeroom import geometry as g
from wholeroom.errors import InputError

# The textbook weight of each loss, its derivative over the residual, in terms of residual / scale.
WEIGHTS = {
    g.huber: lambda x: (1 / x.abs()).clamp(max=1),
    g.cauchy: lambda x: 1 / (1 + x**2),
    g.geman_mcclure: lambda x: 1 / (1 + x**2) ** 2,
    g.tukey: lambda x: (1 - x**2).clamp(min=0) ** 2,
}


@pytest.mark.parametrize("loss", WEIGHTS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_value_and_slope(loss, dtype):
    residuals = torch.tensor([0, 1e-6, -0.5, 1.999, 2, 2.001, -7, 1e4], dtype=dtype, requires_grad=True)
    values = loss(residuals, 2.0)
    assert values[0] == 0 and values[1].item() == pytest.approx(5e-13, rel=1e-5, abs=0)
    assert abs(values[5] - values[3]) < 0.005
    assert_close(torch.autograd.grad(values.sum(), residuals)[0], residuals * WEIGHTS[loss](residuals / 2))


@pytest.mark.parametrize("loss", WEIGHTS)
def test_the_default_scale_is_95_percent_efficient(loss):
    x = torch.linspace(-8, 8, 16001, dtype=torch.float64, requires_grad=True)
    density = torch.softmax(-(x.detach() ** 2) / 2, 0)
    (pull,) = torch.autograd.grad(loss(x).sum(), x)
    assert ((pull * x * density).sum() ** 2 / (pull**2 * density).sum()).item() == pytest.approx(
        0.95, abs=1e-3
    )


def test_the_layer_averages_valid_residuals_only():
    layer, residuals = g.layers.RobustLoss("huber", 1.0), torch.tensor([[1, torch.nan, 3], [-1, 9, 0]])
    assert layer(residuals, torch.tensor([True, False, True])) == (0.5 + 2.5 + 0.5 + 0) / 4
    assert layer(residuals, torch.tensor(False)) == 0
    with pytest.raises(InputError, match="positive"):
        g.tukey(residuals, 0)
