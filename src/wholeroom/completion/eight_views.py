"""A panorama the thesis's way (5.3): eight overlapping pinhole views, joined by the sum rule."""

from math import cos, pi, sin

import numpy as np
import torch
from torch import Tensor

from wholeroom.cameras import Pinhole
from wholeroom.classes import CLASSES
from wholeroom.completion import voxel_cues as cue
from wholeroom.completion.voxel_cues import Cues, Labelled
from wholeroom.completion.voxels import Guess, ftsdf_for, odds_of
from wholeroom.models import Model
from wholeroom.volume.ftsdf import FAR
from wholeroom.volume.grid import FINE, OUT_OF_VIEW, Grid
from wholeroom.volume.torch_view import cell_axes

VIEWS, BEHIND_CENTRE = 8, 1.7  # metres
_SENSOR = Pinhole(518.86, 518.86, 319.5, 239.5, 640, 480)  # that the thesis's networks were trained for
_KEPT_OUT_OF_VIEW = (cue.HEIGHT, cue.LOW, cue.ON_FLOOR, cue.IN_GRID)


def eight_views(model: Model, seen: Labelled, edges: np.ndarray | None, grid: Grid) -> Guess:
    """As `one_pass`."""
    cues, ftsdf = Cues(seen, grid), ftsdf_for(model, seen, edges, grid)
    fine = None if ftsdf is None else torch.from_numpy(ftsdf)
    odds = summed_views(model, torch.from_numpy(cues[:]), fine, grid, seen.world_from_camera[:3, 3])
    return Guess(odds.numpy(), cues.surfaces, cues.sight)


def summed_views(
    model: Model, cues: Tensor, ftsdf: Tensor | None, grid: Grid, centre: Tensor | np.ndarray
) -> Tensor:
    """Odds (X, Y, Z, 12). Each view is the panorama's encoding, with all outside one frustum out of view."""
    total = cues.new_zeros(*grid.shape, len(CLASSES))
    for inside, wedge in frustums(grid, centre):
        if wedge.is_cpu and not wedge.any():  # a card has the view done sooner than it could answer
            continue
        masked, fine = cues * inside[..., None], None
        for channel in _KEPT_OUT_OF_VIEW:
            masked[..., channel] = cues[..., channel]
        masked[..., cue.VISIBILITY + OUT_OF_VIEW] = ~inside
        if ftsdf is not None:
            blocks = ftsdf.view(-1, grid.shape[0], FINE, grid.shape[1], FINE, grid.shape[2], FINE)
            fine = torch.where(inside[:, None, :, None, :, None], blocks, FAR).reshape(1, *ftsdf.shape)
        odds = odds_of(model, masked[None], fine)[0]
        # No frustum holds the floor and ceiling at the centre. There the views' guesses count.
        weight = torch.where(inside, 1, 1e-3 * wedge)
        total.addcmul_(odds, (weight / odds.sum(-1))[..., None])
    return total


def frustums(grid: Grid, centre: Tensor | np.ndarray) -> list[tuple[Tensor, Tensor]]:
    """For each view, bool (X, Y, Z): the voxels in its frustum, and those above and below them too."""
    masks, eye = [], torch.as_tensor(centre)
    x, y, up = (along[0] - own for along, own in zip(cell_axes([grid], eye), eye, strict=True))
    x, y = x[:, None, None], y[:, None]
    for heading in (2 * pi * view / VIEWS for view in range(VIEWS)):
        ahead, aside = (
            x * cos(heading) + y * sin(heading) + BEHIND_CENTRE,
            x * sin(heading) - y * cos(heading),
        )
        wedge = (ahead > BEHIND_CENTRE - grid.voxel_size) & (
            aside.abs() * _SENSOR.fx < ahead * _SENSOR.width / 2
        )
        masks.append((wedge & (up.abs() * _SENSOR.fy < ahead * _SENSOR.height / 2), wedge.expand(grid.shape)))
    return masks
