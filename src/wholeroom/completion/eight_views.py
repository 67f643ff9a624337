"""A panorama the thesis's way (5.3): eight overlapping pinhole views, joined by the sum rule."""

import numpy as np

from wholeroom.cameras import Pinhole, transform
from wholeroom.classes import CLASSES
from wholeroom.completion import voxel_cues as cue
from wholeroom.completion.voxel_cues import Labelled, voxel_cues
from wholeroom.completion.voxels import ftsdf_for, run_network, with_surfaces
from wholeroom.models import Model
from wholeroom.volume.axes import LEVEL
from wholeroom.volume.ftsdf import FAR
from wholeroom.volume.grid import FINE, OUT_OF_VIEW, Grid
from wholeroom.volume.sight import Sight

VIEWS, BEHIND_CENTRE = 8, 1.7  # metres
_SENSOR = Pinhole(518.86, 518.86, 319.5, 239.5, 640, 480)  # that the thesis's networks were trained for
_KEPT_OUT_OF_VIEW = (cue.HEIGHT, cue.LOW, cue.ON_FLOOR, cue.IN_GRID)


def eight_views(
    model: Model, seen: Labelled, edges: np.ndarray | None, grid: Grid
) -> tuple[np.ndarray, Sight[np.ndarray]]:
    """As `one_pass`. Each view is the panorama's encoding, with all outside one frustum out of view."""
    (cues, sight), ftsdf = voxel_cues(seen, grid), ftsdf_for(model, seen, edges, grid)
    total, weights = np.zeros((*grid.shape, len(CLASSES)), np.float32), np.zeros((*grid.shape, 1), np.float32)
    for inside, wedge in frustums(grid, seen.world_from_camera[:3, 3]):
        if not wedge.any():
            continue
        masked = cues * inside[..., None]
        masked[..., _KEPT_OUT_OF_VIEW] = cues[..., _KEPT_OUT_OF_VIEW]
        masked[..., cue.VISIBILITY + OUT_OF_VIEW] = ~inside
        fine = (
            None
            if ftsdf is None
            else np.where(np.kron(inside, np.ones((FINE,) * 3, bool)), ftsdf, np.float32(FAR))
        )
        # No frustum holds the floor and ceiling at the centre. There the views' guesses count.
        weight = np.where(inside, 1, 1e-3 * wedge).astype(np.float32)[..., None]
        total += weight * run_network(model, masked, fine)
        weights += weight
    return with_surfaces(total / np.maximum(weights, 1e-9), cues, sight), sight


def frustums(grid: Grid, centre: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each view, bool (X, Y, Z): the voxels in its frustum, and those above and below them too."""
    masks, centres = [], grid.centres()
    for heading in np.arange(VIEWS) * 2 * np.pi / VIEWS:
        cos, sin = np.cos(heading), np.sin(heading)
        world_from_view = np.eye(4)
        world_from_view[:3, :3] = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ LEVEL
        world_from_view[:3, 3] = centre - BEHIND_CENTRE * np.array([cos, sin, 0])
        u, v, z = _SENSOR.project(transform(np.linalg.inv(world_from_view), centres))
        wedge = (z > BEHIND_CENTRE - grid.voxel_size) & (np.abs(u - _SENSOR.cx) < _SENSOR.width / 2)
        masks.append((wedge & (np.abs(v - _SENSOR.cy) < _SENSOR.height / 2), wedge))
    return masks
