"""Run the 3D network over a grid, in tiles, and hold its answer to what was measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from wholeroom.classes import CLASSES, EMPTY, WALL
from wholeroom.completion.voxel_cues import HIDDEN_REACH, OFFSET, Cues, Labelled, within_reach
from wholeroom.models import STRIDE, Model, VoxelNet
from wholeroom.models.cpu_voxel_net import logits_in_slabs
from wholeroom.models.precision import repeatable
from wholeroom.volume.ftsdf import encode
from wholeroom.volume.grid import VOXEL_SIZE, Grid
from wholeroom.volume.sight import Observation

SEVERAL_POINTS = 4  # in a voxel, which make it occupied whatever the network says
_TILE_VOXELS, _FTSDF_TILE_VOXELS = 900_000, 250_000
_HALO = 16  # voxels of context round a tile; more than that changes hardly an answer


@dataclass(frozen=True, eq=False)
class Voxels:
    labels: np.ndarray  # uint8 (X, Y, Z)
    confidence: np.ndarray  # float32
    visibility: np.ndarray  # uint8


class Guess(NamedTuple):
    """What the network makes of a tile, and the measurements that overrule it."""

    odds: np.ndarray  # float32 (X, Y, Z, 12), in proportion to each voxel's probabilities
    surfaces: np.ndarray  # (N, 11 or more): in proportion to the pixels' classes, for each voxel with points
    sight: Observation[np.ndarray]


def predict(guess_on: Callable[[Grid], Guess], grid: Grid, *, ftsdf: bool = False) -> Voxels:
    """Label a grid of any size. `guess_on` is `one_pass`, or its like, with all but the tile given."""
    labels, visibility = np.zeros(grid.shape, np.uint8), np.zeros(grid.shape, np.uint8)
    confidence, behind = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.float32)
    for tile, in_tile, in_grid in tiles_for(grid, ftsdf=ftsdf):
        odds, surfaces, sight = guess_on(tile)
        own_labels, own_confidence = decide(with_surfaces(odds, surfaces, sight), sight)
        labels[in_grid], confidence[in_grid] = own_labels[in_tile], own_confidence[in_tile]
        visibility[in_grid], behind[in_grid] = sight.visibility[in_tile], sight.behind[in_tile]
    reached = within_reach(visibility, behind)
    return Voxels(labels * reached, confidence * reached, visibility)


def one_pass(model: Model, seen: Labelled, edges: np.ndarray | None, grid: Grid) -> Guess:
    """On a grid whose sides are multiples of STRIDE. `edges` (H, W) are the colour's, for the F-TSDF."""
    cues = Cues(seen, grid)
    return Guess(run_network(model, cues, ftsdf_for(model, seen, edges, grid)), cues.surfaces, cues.sight)


def with_surfaces(odds: np.ndarray, surfaces: np.ndarray, sight: Observation[np.ndarray]) -> np.ndarray:
    """Where points rule out `empty`, its share goes to the classes of their pixels. Changes `odds`."""
    held = np.flatnonzero(sight.points > 0)
    enough = sight.points.take(held) >= SEVERAL_POINTS
    measured = np.unravel_index(held[enough], sight.points.shape)
    own, pixels = odds[measured], surfaces[enough, :OFFSET]
    own[:, 1:] += own[:, :1] * (pixels / np.maximum(pixels.sum(1, keepdims=True), 1e-12))
    own[:, EMPTY] = 0
    odds[measured] = own
    return odds


def ftsdf_for(model: Model, seen: Labelled, edges: np.ndarray | None, grid: Grid) -> np.ndarray | None:
    return (
        encode(seen.depth, None, seen.camera, seen.world_from_camera, grid, edges=edges)
        if model.config.ftsdf
        else None
    )


def run_network(model: Model, cues: np.ndarray | Cues, ftsdf: np.ndarray | None = None) -> np.ndarray:
    """`Guess.odds`, from the host's arrays, wherever the model is."""
    net = model.voxels
    if not (isinstance(net, VoxelNet) and ftsdf is None and net.stem.weight.is_cpu):
        fine = None if ftsdf is None else torch.from_numpy(ftsdf)[None]
        return odds_of(model, torch.from_numpy(cues[:])[None], fine)[0].contiguous().numpy()
    odds = np.empty((*cues.shape[:3], len(CLASSES)), np.float32)
    with torch.inference_mode():
        for slab, logits in logits_in_slabs(net, lambda part: torch.from_numpy(cues[part]), cues.shape[:3]):
            _to_odds(torch.from_numpy(odds[slab]).copy_(logits))
    return odds


def odds_of(model: Model, cues: Tensor, ftsdf: Tensor | None) -> Tensor:
    """Odds (B, X, Y, Z, 12), on the device of the cues (B, X, Y, Z, 32)."""
    weight = next(model.voxels.parameters())
    with repeatable(weight.device):
        logits = model.voxels(cues.to(weight).movedim(-1, 1), None if ftsdf is None else ftsdf.to(weight))
    return _to_odds(logits.movedim(1, -1).float()).to(cues.device)


def _to_odds(logits: Tensor) -> Tensor:
    """In place. A softmax's sum over a short last axis takes longer than this, and `decide` needs none."""
    return logits.clamp_(-60, 60).exp_()


def decide(odds: np.ndarray, sight: Observation[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidence. A voxel seen to be wholly free is empty, and one with several points is not."""
    labels, confidence = np.empty(odds.shape[:3], np.uint8), np.empty(odds.shape[:3], np.float32)
    flat = odds.reshape(-1, len(CLASSES))
    _decide(
        flat,
        sight.wholly_free.ravel(),
        sight.points.ravel(),
        sight.behind.ravel(),
        labels.ravel(),
        confidence.ravel(),
    )
    return labels, confidence


@njit(cache=True, nogil=True, error_model="numpy")
def _decide(
    odds: np.ndarray,
    free: np.ndarray,
    points: np.ndarray,
    behind: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
) -> None:
    for i in range(len(odds)):
        if free[i]:
            labels[i], confidence[i] = EMPTY, 1
            continue
        best, most, occupied = 1, odds[i, 1], np.float32(0)
        for k in range(1, len(CLASSES)):
            occupied += odds[i, k]
            if odds[i, k] > most:
                best, most = k, odds[i, k]
        if points[i] >= SEVERAL_POINTS:
            labels[i], confidence[i] = best, min(max(most / (occupied + 1e-30), 1e-3), 1.0)
        else:
            total = occupied + odds[i, EMPTY] + 1e-30
            if points[i] or behind[i] < HIDDEN_REACH or best <= WALL:
                # Doubt between two classes is no doubt that something is there.
                found = occupied > odds[i, EMPTY]
            else:
                found = most > total / 2  # far from all that was seen, a vague guess is only litter
            labels[i] = best if found else EMPTY
            confidence[i] = min(odds[i, labels[i]] / total, 1.0)


def tiles_for(grid: Grid, *, ftsdf: bool) -> Iterator[tuple[Grid, tuple[slice, ...], tuple[slice, ...]]]:
    """The same `tiles` on every device, so that all give the same room."""
    return tiles(grid, _FTSDF_TILE_VOXELS if ftsdf else _TILE_VOXELS)


def tiles(grid: Grid, most_voxels: int) -> Iterator[tuple[Grid, tuple[slice, ...], tuple[slice, ...]]]:
    """Grids that the network takes, each with the part of it to keep and where in `grid` that goes."""
    height = _rounded_up(grid.shape[2])
    longest = int(np.sqrt(most_voxels / height)) - 2 * _HALO
    whole = np.prod([_rounded_up(n) for n in grid.shape]) <= most_voxels
    spans = []
    for length in grid.shape[:2]:
        step = _rounded_up(length if whole else -(-length // -(-length // longest)))
        spans.append(list(pairwise([*range(0, length, step), length])))
    for (x0, x1), (y0, y1) in product(*spans):
        left, front = max(x0 - _HALO, 0), max(y0 - _HALO, 0)
        width, depth = min(x1 + _HALO, grid.shape[0]) - left, min(y1 + _HALO, grid.shape[1]) - front
        origin = grid.origin[0] + left * VOXEL_SIZE, grid.origin[1] + front * VOXEL_SIZE, grid.origin[2]
        in_tile = np.s_[x0 - left : x1 - left, y0 - front : y1 - front, : grid.shape[2]]
        yield Grid(origin, (_rounded_up(width), _rounded_up(depth), height)), in_tile, np.s_[x0:x1, y0:y1]


def _rounded_up(length: int) -> int:
    return -(-length // STRIDE) * STRIDE
