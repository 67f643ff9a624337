"""Motion fields: every point has its own parameters. No matrices are built, which saves time and memory.

Parameters (..., P) and points (..., 3) broadcast, so one motion may also serve all points.
"""

import torch
from torch import Tensor

from wholeroom.geometry.motion import se2_exp, transform_points
from wholeroom.geometry.series import rotation_coefficients, similarity_coefficients
from wholeroom.geometry.shapes import Components, check, cross, join, squared_norm


def se2_act(twists: Tensor, points: Tensor) -> Tensor:
    """Move plane `points` (..., 2) by `se2_exp` of `twists` (..., 3), whose angle is in radians."""
    check("points", points, 2)
    return transform_points(se2_exp(twists), points)


def so3_act(vectors: Tensor, points: Tensor) -> Tensor:
    """Rotate `points` (..., 3) by `so3_exp` of rotation `vectors` (..., 3), in radians."""
    check("vectors", vectors, 3)
    check("points", points, 3)
    axis, point = _planes(vectors), _planes(points)
    first, second, _ = rotation_coefficients(squared_norm(axis))
    return _nested(axis, point, [first * p for p in point], [second * p for p in point])


def se3_act(twists: Tensor, points: Tensor) -> Tensor:
    """Move `points` (..., 3) by `se3_exp` of `twists` (..., 6), in metres and radians.

    Example:
        >>> se3_act(torch.zeros(48, 64, 6), torch.rand(48, 64, 3)).shape
        torch.Size([48, 64, 3])
    """
    check("twists", twists, 6)
    check("points", points, 3)
    parts = _planes(twists)
    first, second, third = rotation_coefficients(squared_norm(parts[3:]))
    pairs = list(zip(_planes(points), parts[:3], strict=True))
    return _nested(
        parts[3:],
        [p + v for p, v in pairs],
        [torch.addcmul(first * p, second, v) for p, v in pairs],
        [torch.addcmul(second * p, third, v) for p, v in pairs],
    )


def sim3_act(twists: Tensor, points: Tensor) -> Tensor:
    """Move `points` (..., 3) by `sim3_exp` of `twists` (..., 7), in metres, radians and log scale."""
    check("twists", twists, 7)
    check("points", points, 3)
    parts = _planes(twists)
    squared, scale = squared_norm(parts[3:6]), parts[6].exp()
    first, second, _ = rotation_coefficients(squared)
    a, b, c = similarity_coefficients(squared, parts[6])
    pairs = [(scale * p, v) for p, v in zip(_planes(points), parts[:3], strict=True)]
    return _nested(
        parts[3:6],
        [p + a * v for p, v in pairs],
        [first * p + b * v for p, v in pairs],
        [second * p + c * v for p, v in pairs],
    )


def pivot_act(parameters: Tensor, points: Tensor) -> Tensor:
    """The 10-DoF motion s (R (x - p) + p) + t of `points` x (..., 3), in metres.

    `parameters` (..., 10) lists t, the rotation vector in radians, log s, and the pivot p.
    """
    check("parameters", parameters, 10)
    check("points", points, 3)
    translation, vectors, log_scale, pivot = parameters.split([3, 3, 1, 3], -1)
    return log_scale.exp() * (so3_act(vectors, points - pivot) + pivot) + translation


def _planes(tensor: Tensor) -> Components:
    """Components, each contiguous: they are read many times, and strided reads do not vectorise."""
    return [component.contiguous() for component in tensor.unbind(-1)]


def _nested(axis: Components, constant: Components, once: Components, twice: Components) -> Tensor:
    """constant + axis × (once + axis × twice)"""
    inner = [a + b for a, b in zip(once, cross(axis, twice), strict=True)]
    return join([a + b for a, b in zip(constant, cross(axis, inner), strict=True)])
