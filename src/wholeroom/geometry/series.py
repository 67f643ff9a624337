"""The scalar coefficients of the exponential maps, exact in value and gradient through their 0/0 points.

Each takes the squared angle, since the angle itself has no derivative at zero. Both sides of every `where`
get a harmless input where they are unused: a NaN in the unused side would still reach the gradient.
"""

from collections.abc import Sequence
from math import factorial

import torch
from torch import Tensor

SMALL_SQUARED = 0.25  # the closed forms' gradients lose digits below this


def polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """Horner's rule; the constant term comes first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def rotation_coefficients(squared: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """sin θ / θ, (1 - cos θ) / θ² and (θ - sin θ) / θ³, of θ²."""
    terms = range(7 if squared.dtype == torch.float64 else 4)
    small = squared < SMALL_SQUARED
    near, away = squared.clamp(max=SMALL_SQUARED), torch.where(small, 1.0, squared)
    angle = away.sqrt()
    series = [polynomial(near, [(-1) ** k / factorial(2 * k + n) for k in terms]) for n in (2, 3)]
    second = torch.where(small, series[0], (1 - angle.cos()) / away)
    third = torch.where(small, series[1], (1 - angle.sin() / angle) / away)
    return 1 - squared * third, second, third


def similarity_coefficients(squared: Tensor, log_scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """a, b and c such that a I + b K + c K² is the integral of exp(t (σ I + K)) over t from 0 to 1.

    K is the cross-product matrix of a rotation vector of squared length `squared`, and σ is `log_scale`.
    """
    terms = 16 if squared.dtype == torch.float64 else 10
    first, second, _ = rotation_coefficients(squared)
    scale = log_scale.exp()

    flat = log_scale.square() < SMALL_SQUARED
    near, away = torch.where(flat, log_scale, 0.0), torch.where(flat, 1.0, log_scale)
    a = torch.where(flat, polynomial(near, [1 / factorial(k + 1) for k in range(terms)]), away.expm1() / away)

    # c is 0/0 only where angle and scale vanish together. There, sum (σ I + K)ⁿ / (n + 1)! using K³ = -θ² K.
    radius = squared + log_scale.square()
    small = radius < SMALL_SQUARED
    s, t = torch.where(small, log_scale, 0.0), torch.where(small, squared, 0.0)
    p = q = r = torch.zeros_like(radius)
    for n in reversed(range(terms)):
        p, q, r = s * p + 1 / factorial(n + 1), s * q + p - t * r, s * r + q
    c = torch.where(small, r, (scale * (log_scale * second - first) + a) / torch.where(small, 1.0, radius))
    return a, scale * second - log_scale * c, c
