"""Spatial transformers: reading images and voxel grids between their samples.

A position is valid up to the outer border of the outer pixels or voxels. Invalid positions read as 0.
"""

from math import prod
from typing import Literal, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from wholeroom.geometry.projection import pixel_axes
from wholeroom.geometry.shapes import Components, check, join, move

Interpolation = Literal["linear", "nearest"]


class VoxelGrid(Protocol):
    """What is read of a grid, such as `room.grid`. Its origin is the corner of voxel (0, 0, 0), in metres."""

    @property
    def origin(self) -> tuple[float, float, float]: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    @property
    def voxel_size(self) -> float: ...


def sample_image(
    image: Tensor, pixels: Tensor, *, wrap: bool = False, mode: Interpolation = "linear"
) -> tuple[Tensor, Tensor]:
    """Read an image between its pixels.

    Args:
        image: (..., C, H, W).
        pixels: Where to read, (..., h, w, 2) as column and row.
        wrap: Whether the last column adjoins the first, as in a panorama.
        mode: The interpolation.

    Returns:
        Values (..., C, h, w) and their validity (..., h, w).

    Example:
        >>> values, valid = sample_image(torch.rand(3, 48, 64), affine_grid(torch.eye(2, 3), 24, 32))
    """
    check("image", image, "C", "H", "W")
    check("pixels", pixels, "h", "w", 2)
    return sample_components(image, pixels.unbind(-1), wrap=wrap, mode=mode)


def affine_grid(source_from_target: Tensor, height: int, width: int) -> Tensor:
    """Source pixels (..., `height`, `width`, 2) under the affine `source_from_target` (..., 2, 3)."""
    check("source_from_target", source_from_target, 2, 3)
    pixels = pixel_axes(height, width, source_from_target)
    return join(move(source_from_target[..., None, None, :, :], pixels))


def transform_volume(
    volume: Tensor,
    source_from_target: Tensor,
    source_grid: VoxelGrid,
    target_grid: VoxelGrid | None = None,
    *,
    mode: Interpolation = "linear",
) -> tuple[Tensor, Tensor]:
    """Resample a volume from one voxel grid onto another.

    Args:
        volume: (..., C, X, Y, Z).
        source_from_target: Any affine map (..., 4, 4) between the two grids' worlds, in metres.
        source_grid: The volume's grid.
        target_grid: The result's grid; by default the same.
        mode: The interpolation.

    Returns:
        Values (..., C, x, y, z) and their validity (..., x, y, z).
    """
    check("volume", volume, "C", *source_grid.shape)
    check("source_from_target", source_from_target, 4, 4)
    target = target_grid or source_grid
    x, y, z = (
        (torch.arange(count).to(source_from_target) + 0.5) * target.voxel_size + float(start)
        for start, count in zip(target.origin, target.shape, strict=True)
    )
    world = move(source_from_target[..., None, None, None, :, :], (x[:, None, None], y[:, None], z))
    indices = [
        (position - float(start)) / source_grid.voxel_size - 0.5
        for position, start in zip(world, source_grid.origin, strict=True)
    ]
    return sample_components(volume, indices[::-1], mode=mode)


def sample_components(
    source: Tensor,
    indices: Components,
    *,
    usable: Tensor | None = None,
    wrap: bool = False,
    mode: Interpolation = "linear",
) -> tuple[Tensor, Tensor]:
    """Sample in two or three dimensions. `indices` run from the source's last axis backwards."""
    axes = len(indices)
    if wrap:
        indices = [(indices[0] + 0.5) % source.shape[-1] + 0.5, *indices[1:]]
        source = torch.cat([source[..., -1:], source, source[..., :1]], -1)
    unit = [i * (2 / n) + (1 / n - 1) for i, n in zip(indices, reversed(source.shape), strict=False)]
    valid = unit[0].detach().abs() <= 1
    for coordinate in unit[1:]:
        valid = valid & (coordinate.detach().abs() <= 1)
    if usable is not None:
        valid = valid & usable
    grid = join(unit).nan_to_num(2.0, 2.0, 2.0)  # grid_sample's backward pass is unsafe with NaN

    source_axes, grid_axes = source.shape[-axes - 1 :], grid.shape[-axes - 1 :]
    batch = torch.broadcast_shapes(source.shape[: -axes - 1], grid.shape[: -axes - 1])
    dtype = torch.promote_types(source.dtype, grid.dtype)  # half-precision features must not blur positions
    # By its version, PyTorch on Apple's GPUs lacks border padding, nearest in 3D or the backward pass.
    device = "cpu" if source.is_mps else source.device
    values = functional.grid_sample(
        source.to(device, dtype).expand(*batch, *source_axes).reshape(prod(batch), *source_axes),
        grid.to(device, dtype).expand(*batch, *grid_axes).reshape(prod(batch), *grid_axes),
        mode="bilinear" if mode == "linear" else mode,
        padding_mode="border",
        align_corners=False,
    )
    values = values.reshape(*batch, *values.shape[1:]).to(source)
    return torch.where(valid.unsqueeze(-axes - 1), values, 0.0), valid.expand(*batch, *grid_axes[:-1])
