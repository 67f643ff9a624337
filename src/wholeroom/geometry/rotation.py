"""Rotations, SO(3). A rotation vector is the axis times the angle, in radians."""

import torch
from torch import Tensor

from wholeroom.geometry.series import polynomial, rotation_coefficients
from wholeroom.geometry.shapes import check, join, squared_norm

ARCSINE_SERIES = (1, 1 / 6, 3 / 40, 5 / 112, 35 / 1152, 63 / 2816)  # asin(x) / x, in x²


def so3_exp(vectors: Tensor) -> Tensor:
    """Rotation matrices (..., 3, 3) of rotation `vectors` (..., 3), in radians.

    Example:
        >>> so3_log(so3_exp(torch.tensor([0.0, 0.0, 0.5])))
        tensor([0.0000, 0.0000, 0.5000])
    """
    check("vectors", vectors, 3)
    x, y, z = vectors.unbind(-1)
    xx, yy, zz = x * x, y * y, z * z
    first, second, _ = rotation_coefficients(xx + yy + zz)
    xy, xz, yz = second * x * y, second * x * z, second * y * z
    x, y, z = first * x, first * y, first * z
    entries = (
        1 - second * (yy + zz), xy - z, xz + y,
        xy + z, 1 - second * (xx + zz), yz - x,
        xz - y, yz + x, 1 - second * (xx + yy),
    )  # fmt: skip
    return join(entries).unflatten(-1, (3, 3))


def so3_log(matrices: Tensor) -> Tensor:
    """Rotation vectors (..., 3), of up to π radians, of rotation `matrices` (..., 3, 3).

    At exactly π two opposite vectors are right. One is returned, with the gradient of its own side.
    """
    check("matrices", matrices, 3, 3)
    w, *axis = _quaternion(matrices).unbind(-1)
    sine_squared = squared_norm(axis)  # of half the angle
    small = sine_squared < 1e-3
    sine = torch.where(small, 1.0, sine_squared).sqrt()
    ratio = torch.where(small, polynomial(sine_squared, ARCSINE_SERIES), torch.atan2(sine, w) / sine)
    return join(axis) * (2 * ratio[..., None])


def _quaternion(matrices: Tensor) -> Tensor:
    """Unit quaternions (..., 4), w first and not negative."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = matrices.flatten(-2).unbind(-1)
    # This is 4 q qᵀ. Every row is a multiple of q, and the one with the largest diagonal is never short.
    outer = join((
        1 + xx + yy + zz, zy - yz, xz - zx, yx - xy,
        zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx,
        xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy,
        yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz,
    )).unflatten(-1, (4, 4))  # fmt: skip
    best = outer.diagonal(dim1=-2, dim2=-1).argmax(-1)
    row = outer.take_along_dim(best[..., None, None], -2).squeeze(-2)
    row = torch.where(row[..., :1] < 0, -row, row)
    return row / row.norm(dim=-1, keepdim=True)
