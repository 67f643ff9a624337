"""Ours is Muon (Jordan et al. 2024) for hidden weights and Adam for the rest. The thesis's is SGD."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from wholeroom.models import fastest_dtype


class Muon(torch.optim.Optimizer):
    """It needs far fewer samples than Adam alone. PyTorch's own takes only matrices, not convolutions."""

    def __init__(self, net: nn.Module, rate: float, decay: float = 0.05) -> None:
        named = dict(net.named_parameters())
        hidden = {name for name, weight in named.items() if weight.ndim > 1 and not name.startswith("out")}
        groups = [
            {
                "params": [weight for name, weight in named.items() if (name in hidden) == is_hidden],
                "hidden": is_hidden,
            }
            for is_hidden in (True, False)
        ]
        super().__init__(groups, {"lr": rate, "decay": decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            for group in self.param_groups:
                for weight in group["params"]:
                    if weight.grad is not None:
                        self._update(weight, weight.grad, group)
        return loss

    def _update(self, weight: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state = self.state[weight]
        if not state:
            state["mean"] = torch.zeros_like(weight)
        mean = state["mean"].lerp_(gradient, 0.07)
        if group["hidden"]:
            direction = orthogonalised(gradient.lerp(mean, 0.93).flatten(1))
            # Scaled to the size of a step of Adam, so that one rate serves both.
            step = direction.view(weight.shape) * (0.2 * max(direction.shape) ** 0.5)
            weight.mul_(1 - group["lr"] * group["decay"])
        else:
            square = state["square"] = state.get("square", gradient**2).lerp(gradient**2, 0.02)
            step = mean / (square.sqrt() + 1e-8)
        weight.sub_(step, alpha=group["lr"])


def sgd(net: nn.Module, rate: float) -> torch.optim.SGD:
    """The thesis's."""
    return torch.optim.SGD(net.parameters(), rate, momentum=0.9, weight_decay=5e-4)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with every singular value brought near 1, by Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = ((matrix.T if tall else matrix) / (matrix.norm() + 1e-12)).to(fastest_dtype(matrix.device))
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.T if tall else x).float().contiguous()
