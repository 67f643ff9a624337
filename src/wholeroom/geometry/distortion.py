"""OpenCV's lens model, on normalised image points (x / z, y / z).

Coefficients (..., 4, 5 or 8) are k1, k2, p1, p2, k3, k4, k5, k6. They broadcast with the points.
"""

import torch
from torch import Tensor

from wholeroom.errors import InputError
from wholeroom.geometry.shapes import Components, check, join


def distort(points: Tensor, coefficients: Tensor) -> Tensor:
    """Where a lens with `coefficients` (..., 4, 5 or 8) puts ideal, normalised `points` (..., 2).

    Example:
        >>> distort(torch.tensor([0.5, 0.0]), torch.tensor([0.4, 0, 0, 0]))
        tensor([0.5500, 0.0000])
    """
    check("points", points, 2)
    return join(_lens(points[..., 0], points[..., 1], _all_eight(coefficients)))


def undistort(points: Tensor, coefficients: Tensor, *, iterations: int = 8) -> Tensor:
    """The ideal points that `distort`, with these `coefficients`, takes to normalised `points` (..., 2).

    It takes `iterations` steps of Newton's method. Beyond the radius where a calibration folds back there is
    no answer, and the result is arbitrary.
    """
    check("points", points, 2)
    terms = _all_eight(coefficients)
    x, y = target_x, target_y = points.unbind(-1)
    for _ in range(iterations):
        seen_x, seen_y = _lens(x, y, terms)
        dx, dy = target_x - seen_x, target_y - seen_y
        xx, xy, yy = _jacobian(x, y, terms)
        determinant = (xx * yy - xy * xy).clamp(min=1e-3)  # it reaches 0 at the fold
        x, y = x + (yy * dx - xy * dy) / determinant, y + (xx * dy - xy * dx) / determinant
    return join((x, y))


def _all_eight(coefficients: Tensor) -> Components:
    check("coefficients", coefficients, "4, 5 or 8")
    count = coefficients.shape[-1]
    if count not in (4, 5, 8):
        raise InputError(f"Give 4, 5 or 8 coefficients, from k1, k2, p1, p2, k3, k4, k5, k6; got {count}.")
    return torch.nn.functional.pad(coefficients, (0, 8 - count)).unbind(-1)


def _radial(r2: Tensor, terms: Components) -> tuple[Tensor, Tensor]:
    """The radial gain at squared radius `r2`, and its denominator."""
    k1, k2, _, _, k3, k4, k5, k6 = terms
    below = 1 + r2 * (k4 + r2 * (k5 + r2 * k6))
    return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / below, below


def _lens(x: Tensor, y: Tensor, terms: Components) -> Components:
    p1, p2 = terms[2:4]
    r2 = x * x + y * y
    gain = _radial(r2, terms)[0] + 2 * (p1 * y + p2 * x)
    return x * gain + p2 * r2, y * gain + p1 * r2


def _jacobian(x: Tensor, y: Tensor, terms: Components) -> Components:
    """The three entries of the lens's Jacobian, which is symmetric."""
    k1, k2, p1, p2, k3, k4, k5, k6 = terms
    r2 = x * x + y * y
    gain, below = _radial(r2, terms)
    slope = (k1 + r2 * (2 * k2 + 3 * r2 * k3) - gain * (k4 + r2 * (2 * k5 + 3 * r2 * k6))) / below
    return (
        gain + 2 * (slope * x * x + p1 * y + 3 * p2 * x),
        2 * (slope * x * y + p1 * x + p2 * y),
        gain + 2 * (slope * y * y + 3 * p1 * y + p2 * x),
    )
