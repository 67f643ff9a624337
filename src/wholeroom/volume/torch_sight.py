"""`sight.observe` in torch, on the depth's device."""

from math import pi, prod, sqrt

import numpy as np
import torch
from torch import Tensor

from wholeroom.cameras import Camera, Panorama, Pinhole
from wholeroom.geometry import project
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, SEEN_FREE, SEEN_SURFACE, Grid
from wholeroom.volume.sight import Sight
from wholeroom.volume.torch_view import cell_of_pixel, measured, on_host, pixel_of_point, slabs
from wholeroom.volume.view import NEAREST, check_view


@torch.no_grad()
def observe(
    depth: Tensor, camera: Camera, world_from_camera: Tensor | np.ndarray, grid: Grid
) -> Sight[Tensor]:
    """As `sight.observe`."""
    pose = check_view(depth.shape, camera, on_host(world_from_camera))
    depth = measured(depth)
    cells = cell_of_pixel(depth, camera, pose, grid)
    points = torch.bincount(cells.flatten() + 1, minlength=prod(grid.shape) + 1)[1:].view(grid.shape)

    centres = torch.cat([positions for _, positions in slabs(pose, grid, depth.device)])
    pixel, centre_depth = pixel_of_point(centres, camera)
    seen = depth.flatten()[pixel]
    behind = centre_depth - seen
    if isinstance(camera, Pinhole):
        behind *= centres.norm(dim=-1) / centre_depth
    behind = torch.where((pixel >= 0) & (seen > 0), behind, torch.nan)
    visibility = torch.where(behind <= 0, SEEN_FREE, torch.where(pixel >= 0, HIDDEN, OUT_OF_VIEW))
    visibility = torch.where(points > 0, SEEN_SURFACE, visibility).to(torch.uint8)

    free, rotation = visibility == SEEN_FREE, depth.new_tensor(pose[:3, :3])
    wholly_free = torch.zeros_like(free)
    if isinstance(camera, Panorama):
        wholly_free[free] = _free_in_panorama(depth, camera, centres[free], rotation, grid.voxel_size / 2)
    else:
        wholly_free[free] = _free_in_pinhole(depth, camera, centres[free], rotation, grid.voxel_size / 2)
    return Sight(visibility, points.int(), pixel.int(), behind, wholly_free, cells.int())


def _free_in_pinhole(
    depth: Tensor, camera: Pinhole, centres: Tensor, rotation: Tensor, half: float
) -> Tensor:
    offsets = torch.cartesian_prod(*[depth.new_tensor([-half, half])] * 3)
    pixels, depths = project(centres[:, None] + (offsets[:, :, None] * rotation).sum(1), camera)
    low, high = (pixels + 0.5).floor().aminmax(dim=1)
    last = depth.new_tensor([camera.width - 1, camera.height - 1])
    in_view = (depths.amin(1) > NEAREST) & ((low >= 0) & (high <= last)).all(1)
    low, high = (torch.where(in_view[:, None], end, 0).long() for end in (low, high))
    return in_view & (_least_in_rectangles(depth, low, high) > depths.amax(1))


def _free_in_panorama(
    depth: Tensor, camera: Panorama, centres: Tensor, rotation: Tensor, half: float
) -> Tensor:
    pixels, distance = project(centres, camera)
    u, v = (pixels + 0.5).unbind(-1)
    radius, level = half * sqrt(3), centres[:, ::2].norm(dim=1)
    rows = torch.where(distance > radius, (radius / distance).asin(), pi) * (camera.height / pi)
    top, bottom = (v - rows).clamp(min=0), (v + rows).clamp(max=camera.height - 1)
    columns = torch.where(level > radius, (radius / level).asin(), pi) * (camera.width / (2 * pi))
    left = (u - columns).floor()
    right = left % camera.width + ((u + columns).floor() - left).clamp(max=camera.width - 1)
    low, high = torch.stack([left % camera.width, top], 1).long(), torch.stack([right, bottom], 1).long()
    far = ((centres[:, None] * rotation).sum(-1).abs() + half).norm(dim=1)
    return _least_in_rectangles(depth.repeat(1, 2), low, high) > far  # two copies, to cross the seam


def _least_in_rectangles(depth: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """The least depth between pixels `low` and `high` (N, 2), ends included.

    Four boxes with sides that are powers of two cover any rectangle. Their minima are tabulated by doubling.
    """
    least = depth.new_empty(len(low))
    if not len(low):
        return least
    powers = 2 ** torch.arange(1, 31, device=depth.device)
    levels = torch.bucketize(high - low + 1, powers, right=True)
    (left, top), (right, bottom) = low.unbind(1), (high + 1 - 2**levels).unbind(1)
    strips = depth
    for down in range(int(levels[:, 1].max()) + 1):
        if down:
            strips = torch.minimum(strips[: -(2 ** (down - 1))], strips[2 ** (down - 1) :])
        boxes, wanted = strips, torch.where(levels[:, 1] == down, levels[:, 0], -1)
        for across in range(int(wanted.max()) + 1):
            if across:
                boxes = torch.minimum(boxes[:, : -(2 ** (across - 1))], boxes[:, 2 ** (across - 1) :])
            i = (wanted == across).nonzero()[:, 0]
            least[i] = torch.stack([boxes[v[i], u[i]] for v in (top, bottom) for u in (left, right)]).amin(0)
    return least
