"""From a reading to labelled pixels and voxels in torch: `on_pixels` and `predict`, for a batch on a device.

No step reads a value on the host, so all of them are queued without waiting.
"""

from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wholeroom.cameras import Camera, Panorama
from wholeroom.classes import EMPTY, WALL
from wholeroom.completion.batching import in_batches
from wholeroom.completion.eight_views import summed_views
from wholeroom.completion.torch_pixels import on_pixels
from wholeroom.completion.torch_voxel_cues import voxel_cues, within_reach
from wholeroom.completion.voxel_cues import HIDDEN_REACH, OFFSET
from wholeroom.completion.voxels import SEVERAL_POINTS, odds_of, tiles_for
from wholeroom.models import Model
from wholeroom.volume.grid import Grid
from wholeroom.volume.sight import Observation
from wholeroom.volume.torch_ftsdf import encode_placed

_VOXELS, _FTSDF_VOXELS, _PIXELS = 2_000_000, 500_000, 6_000_000  # at a time, which takes a few GB


class Capture(NamedTuple):
    """All that the voxels need but the grid. Its arrays become tensors when it is uploaded."""

    camera: Camera
    depth: Any  # float32 (H, W)
    full_depth: Any  # the depth to label, if `depth` was reduced from it; else None
    edges: Any  # bool (H, W), for a model that takes the F-TSDF; else None
    world_from_camera: Any  # float64 (4, 4)
    cell_depth: Any  # the reading's
    probabilities: Any  # the reading's


class Labels(NamedTuple):
    """The fields of `Voxels`, and the pixels' classes. Its tensors become arrays when it is downloaded."""

    labels: Any
    confidence: Any
    visibility: Any
    pixel_labels: Any


class _Tile(NamedTuple):
    capture: Capture
    cell_of_pixel: Tensor
    grid: Grid


def label(
    model: Model, captures: Sequence[Capture], grids: Sequence[Grid], *, eight_views: bool = False
) -> list[Labels]:
    """Frames of one camera share each step, and so do their tiles of one shape."""
    pixels = in_batches(
        _on_pixels, captures, lambda c: (c.camera, c.cell_depth.shape), lambda c: _PIXELS // c.depth.numel()
    )
    cuts = [list(tiles_for(grid, ftsdf=model.config.ftsdf)) for grid in grids]
    tiles = [
        _Tile(capture, cells, tile)
        for capture, (_, cells), own in zip(captures, pixels, cuts, strict=True)
        for tile, _, _ in own
    ]
    most_voxels = _FTSDF_VOXELS if model.config.ftsdf else _VOXELS
    decided = iter(
        in_batches(
            partial(_predict, model, eight_views),
            tiles,
            lambda tile: (tile.capture.camera, tile.capture.cell_depth.shape, tile.grid.shape),
            lambda tile: min(most_voxels // prod(tile.grid.shape), _PIXELS // tile.capture.depth.numel()),
        )
    )
    results = []
    for capture, grid, (pixel_labels, _), own in zip(captures, grids, pixels, cuts, strict=True):
        wholes = [capture.depth.new_empty(grid.shape, dtype=t) for t in (torch.uint8, torch.float32) * 2]
        for _, in_tile, in_grid in own:
            for whole, part in zip(wholes, next(decided), strict=True):
                whole[in_grid] = part[in_tile]
        labels, confidence, visibility, behind = wholes
        reached = within_reach(visibility, behind)
        if capture.full_depth is not None:
            pixel_labels = _on_pixels([capture._replace(depth=capture.full_depth)])[0][0]
        results.append(Labels(labels * reached, confidence * reached, visibility, pixel_labels))
    return results


def decide(odds: Tensor, cues: Tensor, sight: Observation[Tensor]) -> tuple[Tensor, Tensor]:
    """As `voxels.decide` after `voxels.with_surfaces`."""
    measured, pixels, empty = sight.points >= SEVERAL_POINTS, cues[..., :OFFSET], odds[..., EMPTY]
    given_up = empty * measured
    classes = odds[..., 1:] + given_up[..., None] * (pixels / pixels.sum(-1, True).clamp(min=1e-12))
    (most, best), occupied, empty = classes.max(-1), classes.sum(-1), empty - given_up
    best, total = best + 1, occupied + empty + 1e-30
    near = (sight.points > 0) | (sight.behind < HIDDEN_REACH) | (best <= WALL)
    found = (measured | torch.where(near, occupied > empty, most > total / 2)) & ~sight.wholly_free
    confidence = (torch.where(found, most, empty) / total).clamp(max=1)
    confidence = torch.where(measured, confidence.clamp(min=1e-3), confidence)
    return (best * found).to(torch.uint8), torch.where(sight.wholly_free, 1, confidence)


def _on_pixels(captures: list[Capture]) -> list[tuple[Tensor, Tensor]]:
    images = _stacked(captures, "depth", "cell_depth", "probabilities")
    return list(zip(*on_pixels(*images, ring=isinstance(captures[0].camera, Panorama)), strict=True))


def _predict(model: Model, eight_views: bool, tiles: list[_Tile]) -> list[tuple[Tensor, ...]]:
    captures, grids = [tile.capture for tile in tiles], [tile.grid for tile in tiles]
    depth, poses, probabilities = _stacked(captures, "depth", "world_from_camera", "probabilities")
    camera, (cells,) = captures[0].camera, _stacked(tiles, "cell_of_pixel")
    cues, sight = voxel_cues(depth, camera, poses, grids, probabilities.flatten(1, 2), cells)
    ftsdf = None
    if model.config.ftsdf:
        ftsdf = torch.stack(
            [encode_placed(c.depth, c.edges, camera, c.world_from_camera, g) for c, _, g in tiles]
        )
    if eight_views:
        fine = [None] * len(tiles) if ftsdf is None else list(ftsdf)
        odds = torch.stack(list(map(partial(summed_views, model), cues, fine, grids, poses[:, :3, 3])))
    else:
        odds = odds_of(model, cues, ftsdf)
    return list(zip(*decide(odds, cues, sight), sight.visibility, sight.behind, strict=True))


def _stacked(records: Sequence[Any], *fields: str) -> list[Tensor]:
    return [torch.stack([getattr(record, field) for record in records]) for field in fields]
