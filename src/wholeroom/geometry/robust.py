"""Robust losses of residuals, element by element. Each is r² / 2 near zero.

`scale` is in the residuals' unit. The defaults are 95% efficient on Gaussian noise of deviation 1.
"""

import torch
from torch import Tensor

from wholeroom.errors import InputError


def huber(residuals: Tensor, scale: Tensor | float = 1.345) -> Tensor:
    """The loss of each of `residuals` (...): quadratic up to `scale`, in their unit, and then linear.

    Example:
        >>> huber(torch.tensor([1.0, 3.0]), scale=1.0)
        tensor([0.5000, 2.5000])
    """
    size = _relative(residuals, scale)
    return scale**2 * torch.where(size.abs() <= 1, size.square() / 2, size.abs() - 0.5)


def cauchy(residuals: Tensor, scale: Tensor | float = 2.385) -> Tensor:
    """The loss of each of `residuals` (...), which grows as a logarithm past `scale`, in their unit."""
    return scale**2 / 2 * _relative(residuals, scale).square().log1p()


def geman_mcclure(residuals: Tensor, scale: Tensor | float = 3.787) -> Tensor:
    """The loss of each of `residuals` (...), which tends to scale² / 2; `scale` is in their unit."""
    squared = _relative(residuals, scale).square()
    return scale**2 / 2 * squared / (1 + squared)


def tukey(residuals: Tensor, scale: Tensor | float = 4.685) -> Tensor:
    """The biweight loss of each of `residuals` (...): scale² / 6 past `scale`, so outliers have no pull."""
    squared = _relative(residuals, scale).clamp(-1, 1).square()
    return scale**2 / 6 * squared * (3 + squared * (squared - 3))  # 1 - (1 - s)³ would cancel near zero


def _relative(residuals: Tensor, scale: Tensor | float) -> Tensor:
    if not isinstance(scale, Tensor) and not scale > 0:
        raise InputError(f"A robust loss needs a positive `scale`; got {scale}.")
    return residuals / scale
