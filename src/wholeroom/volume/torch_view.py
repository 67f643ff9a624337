"""The torch counterpart of `view`, built on `wholeroom.geometry`."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from wholeroom.cameras import Camera, Panorama
from wholeroom.geometry import back_project, project, transform_points
from wholeroom.volume.grid import Grid
from wholeroom.volume.view import NEAREST, cell_positions, cells_from_camera

SLAB_CELLS = 1 << 21  # bounds the temporary tensors, whatever the grid's size


def on_host(array: Tensor | np.ndarray) -> np.ndarray:
    return array.detach().cpu().numpy() if isinstance(array, Tensor) else array


def measured(depth: Tensor) -> Tensor:
    """Depth as float32, with 0 for every value that is not a measurement."""
    return depth.float().nan_to_num(0.0, 0.0, 0.0).clamp(min=0)


def cell_of_pixel(depth: Tensor, camera: Camera, pose: np.ndarray, grid: Grid) -> Tensor:
    """Flat index (H, W) of the cell that holds each pixel's point; -1 outside the grid or with no depth."""
    precise = depth if depth.device.type == "mps" else depth.double()  # Apple's GPUs have no float64
    index = transform_points(precise.new_tensor(cells_from_camera(pose, grid)), back_project(precise, camera))
    inside = (depth > 0) & ((index >= 0) & (index < index.new_tensor(grid.shape))).all(-1)
    x, y, z = index.long().unbind(-1)
    return torch.where(inside, (x * grid.shape[1] + y) * grid.shape[2] + z, -1)


def slabs(
    pose: np.ndarray, grid: Grid, device: torch.device, within: float = 0.5
) -> Iterator[tuple[slice, Tensor]]:
    """Ranges along x, each with its cells' camera-frame positions (x, Y, Z, 3)."""
    feet, rises = (torch.from_numpy(part).to(device) for part in cell_positions(pose, grid, within))
    step = max(SLAB_CELLS // max(grid.shape[1] * grid.shape[2], 1), 1)
    for start in range(0, len(feet), step):
        yield slice(start, start + step), feet[start : start + step, :, None] + rises.T


def pixel_of_point(points: Tensor, camera: Camera) -> tuple[Tensor, Tensor]:
    """Flat index of the pixel nearest to each camera-frame point (-1 out of view), and the point's depth."""
    pixels, depth = project(points, camera)
    u, v = (pixels + 0.5).floor().unbind(-1)
    column, row = u.clamp(0, camera.width - 1), v.clamp(0, camera.height - 1)
    index = row.long() * camera.width + column.long()
    if isinstance(camera, Panorama):
        return index, depth
    return torch.where((depth > NEAREST) & (column == u) & (row == v), index, -1), depth
