"""Checking tensors' shapes, and the small pieces of vector algebra that the layers share."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wholeroom.errors import InputError

# Coordinates as separate tensors. They broadcast, and run faster than a last axis of length 3.
Components = Sequence[Tensor]


def check(name: str, tensor: Tensor, *axes: int | str) -> None:
    """Refuse anything but a float tensor that ends in `axes`; a named axis may have any length."""
    wanted = f"{name} must be a floating-point tensor of shape ({', '.join(map(str, ('...', *axes)))})"
    if not isinstance(tensor, Tensor):
        raise InputError(f"{wanted}; got {type(tensor).__name__}. Convert it with torch.as_tensor.")
    ends = zip(reversed(axes), reversed(tensor.shape), strict=False)
    fits = tensor.ndim >= len(axes) and all(isinstance(axis, str) or axis == n for axis, n in ends)
    if not fits or not tensor.is_floating_point():
        raise InputError(f"{wanted}; got {tensor.dtype} {tuple(tensor.shape)}.")


def join(components: Components) -> Tensor:
    """Stack components that broadcast along a new last axis."""
    return torch.stack(torch.broadcast_tensors(*components), -1)


def cross(a: Components, b: Components) -> Components:
    return [torch.addcmul(a[i] * b[j], a[j], b[i], value=-1) for i, j in ((1, 2), (2, 0), (0, 1))]


def squared_norm(a: Components) -> Tensor:
    return a[0].square() + a[1].square() + a[2].square()


def move(b_from_a: Tensor, point: Components) -> Components:
    """Apply matrices (..., N + 1, N + 1), or their first N rows, to N components."""
    moved = []
    for row in b_from_a.unbind(-2)[: len(point)]:
        *weights, total = row.unbind(-1)
        for weight, component in zip(weights, point, strict=True):
            total = torch.addcmul(total, weight, component)
        moved.append(total)
    return moved
