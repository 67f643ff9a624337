"""`voxel_cues` in torch, for a batch on a device."""

from collections.abc import Sequence
from math import prod

import torch
from torch import Tensor

from wholeroom.cameras import Camera, Panorama
from wholeroom.completion import voxel_cues as cue
from wholeroom.models import VOXEL_CUES
from wholeroom.volume import torch_view
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, SEEN_SURFACE, Grid
from wholeroom.volume.sight import Observation
from wholeroom.volume.torch_sight import observe_batch
from wholeroom.volume.view import Lens

_UNIT = 2.0**-40  # of a voxel's face: the step in which areas are summed, as integers


def voxel_cues(
    depth: Tensor,
    camera: Camera,
    poses: Tensor,
    grids: Sequence[Grid],
    probabilities: Tensor,
    row_of_pixel: Tensor,
) -> tuple[Tensor, Observation[Tensor]]:
    """Cues (B, X, Y, Z, 32) and sight, from `observe_batch`'s arguments and the rest of `Labelled`'s."""
    sight, size = observe_batch(depth, camera, poses, grids), grids[0].voxel_size
    state, gap = sight.visibility, sight.behind
    cues = depth.new_zeros(*state.shape, VOXEL_CUES)

    classes = _rows(probabilities, row_of_pixel)
    sums = _surface_sums(depth, camera, poses, grids, classes, sight.voxel_of_pixel).view(*state.shape, -1)
    cover = sums[..., cue.COVER]
    cues[..., : cue.COVER] = sums[..., : cue.COVER] * (3 / cover.clamp(min=1e-12))[..., None]
    cues[..., cue.COVER] = 2 * cover.clamp(max=1).sqrt()
    fade = torch.where(gap > 0, _falling(gap, 0.6), 0.3) * (state == HIDDEN)
    in_front = _rows(probabilities, torch_view.looked_up(row_of_pixel, sight.pixel))
    cues[..., : cue.OFFSET].addcmul_(in_front, fade[..., None], value=1.5)

    in_view = state != OUT_OF_VIEW
    for kind in range(OUT_OF_VIEW + 1):
        cues[..., cue.VISIBILITY + kind] = state == kind
    cues[..., cue.UNMEASURED], cues[..., cue.WHOLLY_FREE] = in_view & gap.isnan(), sight.wholly_free
    cues[..., cue.NEAR] = (gap.sign() * _falling(gap, 0.12)).nan_to_num()
    cues[..., cue.BEHIND] = torch.where(gap > 0, _falling(gap, 0.4), 0)
    cues[..., cue.FAR_BEHIND] = torch.where(gap > 0, gap.clamp(max=3) / 2, 0)

    x, y, z = torch_view.cell_axes(grids, poses)
    x, y, z = x[:, :, None, None], y[:, None, :, None], z[:, None, None]
    cues[..., cue.HEIGHT], cues[..., cue.ON_FLOOR] = z.clamp(max=4) / 2 - 0.5, z.abs() <= size / 2
    cues[..., cue.LOW] = _falling(z, 0.5)
    away = [(along - poses[:, axis, 3].view(-1, 1, 1, 1)).float() for axis, along in enumerate((x, y, z))]
    distance = (away[0] ** 2 + away[1] ** 2 + away[2] ** 2).sqrt() + 1e-6
    for axis, part in enumerate(away):
        cues[..., cue.RAY + axis] = part / distance * in_view
    cues[..., cue.RANGE] = (distance.clamp(max=8) / 4 - 0.7) * in_view
    cues[..., cue.IN_GRID].fill_(1)
    return cues, sight


def within_reach(visibility: Tensor, behind: Tensor) -> Tensor:
    """As `voxel_cues.within_reach`, for one grid."""
    known = ((visibility <= SEEN_SURFACE) | (behind < cue.HIDDEN_REACH)).any(2)
    steps = torch.arange(-cue.BESIDE_VIEW, cue.BESIDE_VIEW + 1, device=known.device)
    disc = steps.abs() <= (cue.BESIDE_VIEW**2 - steps[:, None] ** 2).sqrt().round()  # OpenCV's
    padded = torch.nn.functional.pad(known, (cue.BESIDE_VIEW,) * 4)
    near = (padded.unfold(0, len(steps), 1).unfold(1, len(steps), 1) & disc).flatten(2).any(2, True)
    return (visibility != OUT_OF_VIEW) | near


def _surface_sums(
    depth: Tensor, camera: Camera, poses: Tensor, grids: Sequence[Grid], classes: Tensor, voxels: Tensor
) -> Tensor:
    """(B, voxels, 15): classes, places within the voxel and ones, each weighted by its pixel's area."""
    lens = Lens.of(camera)
    areas = depth.square() / abs(lens.fx * lens.fy * grids[0].voxel_size ** 2)
    if isinstance(camera, Panorama):
        areas *= ((torch.arange(lens.height, device=depth.device) + 0.5) / lens.fy).sin()[:, None]
    places = [
        place.frac().float() - 0.5 for place in torch_view.places_of_pixels(depth, camera, poses, grids)
    ]
    values = torch.cat([classes, torch.stack([*places, torch.ones_like(depth)], -1)], -1)
    steps = (values * torch.where(voxels >= 0, areas / _UNIT, 0)[..., None]).long()
    return torch_view.summed_by_cell(steps, voxels, prod(grids[0].shape)).float() * _UNIT


def _rows(tables: Tensor, rows: Tensor) -> Tensor:
    """Tables (B, N, C) at rows (B, ...)."""
    index = rows.flatten(1)[..., None].expand(-1, -1, tables.shape[-1])
    return tables.gather(1, index).view(*rows.shape, -1)


def _falling(metres: Tensor, halved_at: float) -> Tensor:
    return 1 / (1 + (metres / halved_at) ** 2)
