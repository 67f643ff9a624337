"""Rigid motions and similarities as homogeneous matrices.

A twist lists translation, then rotation, then the logarithm of the scale: 3 numbers for SE(2), 6 for SE(3)
and 7 for Sim(3). These are true exponentials, so a twist's translation is not the matrix's last column.
Angles are in radians, and translations are in the unit of the points, usually metres.
"""

import torch
from torch import Tensor

from wholeroom.geometry.rotation import so3_exp, so3_log
from wholeroom.geometry.series import rotation_coefficients, similarity_coefficients
from wholeroom.geometry.shapes import Components, check, cross, join, move, squared_norm


def se2_exp(twists: Tensor) -> Tensor:
    """Plane motions (..., 3, 3) of `twists` (..., 3): x, y, and radians from x towards y."""
    check("twists", twists, 3)
    x, y, angle = twists.unbind(-1)
    along, second, _ = rotation_coefficients(angle.square())
    across, cos, sin = second * angle, angle.cos(), angle.sin()
    rotation = join((cos, -sin, sin, cos)).unflatten(-1, (2, 2))
    return _homogeneous(rotation, join((along * x - across * y, across * x + along * y)))


def se3_exp(twists: Tensor) -> Tensor:
    """Rigid motions (..., 4, 4) of `twists` (..., 6): a translation in metres, a rotation vector in radians.

    Example:
        >>> b_from_a = se3_exp(torch.tensor([1.0, 0, 0, 0, 0, 0]))
        >>> transform_points(b_from_a, torch.zeros(3))
        tensor([1., 0., 0.])
    """
    check("twists", twists, 6)
    parts = twists.unbind(-1)
    _, second, third = rotation_coefficients(squared_norm(parts[3:]))
    return _homogeneous(so3_exp(twists[..., 3:]), _apply(parts[3:], parts[:3], 1.0, second, third))


def se3_log(matrices: Tensor) -> Tensor:
    """Twists (..., 6), in metres and radians, of rigid `matrices` (..., 4, 4). It inverts `se3_exp`."""
    check("matrices", matrices, 4, 4)
    vectors = so3_log(matrices[..., :3, :3])
    axis = vectors.unbind(-1)
    _, second, third = rotation_coefficients(squared_norm(axis))
    return torch.cat([_solve(axis, matrices[..., :3, 3].unbind(-1), 1.0, second, third), vectors], -1)


def sim3_exp(twists: Tensor) -> Tensor:
    """Similarities (..., 4, 4) with linear part s R, of `twists` (..., 7): metres, radians, and log s."""
    check("twists", twists, 7)
    parts = twists.unbind(-1)
    coefficients = similarity_coefficients(squared_norm(parts[3:6]), parts[6])
    linear = so3_exp(twists[..., 3:6]) * twists[..., 6:, None].exp()
    return _homogeneous(linear, _apply(parts[3:6], parts[:3], *coefficients))


def sim3_log(matrices: Tensor) -> Tensor:
    """Twists (..., 7), in metres, radians and log scale, of similarity `matrices` (..., 4, 4)."""
    check("matrices", matrices, 4, 4)
    scale = _squared_scale(matrices).sqrt()
    vectors, log_scale = so3_log(matrices[..., :3, :3] / scale[..., None, None]), scale.log()
    axis = vectors.unbind(-1)
    coefficients = similarity_coefficients(squared_norm(axis), log_scale)
    translation = _solve(axis, matrices[..., :3, 3].unbind(-1), *coefficients)
    return torch.cat([translation, vectors, log_scale[..., None]], -1)


def invert(b_from_a: Tensor) -> Tensor:
    """The inverse `a_from_b` (..., 4, 4) of rigid motions or similarities `b_from_a` (..., 4, 4)."""
    check("b_from_a", b_from_a, 4, 4)
    linear = b_from_a[..., :3, :3].mT / _squared_scale(b_from_a)[..., None, None]
    return _homogeneous(linear, -(linear * b_from_a[..., None, :3, 3]).sum(-1))


def transform_points(b_from_a: Tensor, points_a: Tensor) -> Tensor:
    """Move `points_a` (..., N) by homogeneous `b_from_a` (..., N + 1, N + 1). Leading axes broadcast."""
    check("points_a", points_a, "N")
    check("b_from_a", b_from_a, points_a.shape[-1] + 1, points_a.shape[-1] + 1)
    return join(move(b_from_a, points_a.unbind(-1)))


def _squared_scale(matrices: Tensor) -> Tensor:
    return matrices[..., :3, :3].square().sum((-2, -1)) / 3


def _homogeneous(linear: Tensor, translation: Tensor) -> Tensor:
    top = torch.cat([linear, translation[..., None]], -1)
    bottom = torch.eye(top.shape[-1], dtype=top.dtype, device=top.device)[-1:]
    return torch.cat([top, bottom.expand(*top.shape[:-2], 1, -1)], -2)


def _apply(axis: Components, vector: Components, a: Tensor | float, b: Tensor, c: Tensor) -> Tensor:
    """(a I + b K + c K²) vector, where K takes the cross product with `axis`."""
    once = cross(axis, vector)
    return join([a * v + b * k + c * kk for v, k, kk in zip(vector, once, cross(axis, once), strict=True)])


def _solve(axis: Components, vector: Components, a: Tensor | float, b: Tensor, c: Tensor) -> Tensor:
    """Undo `_apply`. That scales the axis by a, and the plane across it by the complex `real` + i θ b."""
    squared = squared_norm(axis)
    real = a - squared * c
    norm = real.square() + squared * b.square()
    return _apply(axis, vector, 1 / a, -b / norm, (b.square() - real * c) / (a * norm))
