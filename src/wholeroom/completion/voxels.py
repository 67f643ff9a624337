"""Run the 3D network over a grid, in tiles, and hold its answer to what was measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import torch
from numba import njit

from wholeroom.classes import CLASSES, EMPTY, WALL
from wholeroom.completion.voxel_cues import HIDDEN_REACH, OFFSET, Labelled, voxel_cues, within_reach
from wholeroom.models import STRIDE, Model
from wholeroom.volume.ftsdf import encode
from wholeroom.volume.grid import VOXEL_SIZE, Grid
from wholeroom.volume.sight import Sight

SEVERAL_POINTS = 4  # in a voxel, which make it occupied whatever the network says
_TILE_VOXELS, _FTSDF_TILE_VOXELS = 900_000, 250_000
_HALO = 16  # voxels of context round a tile; more than that changes hardly an answer


@dataclass(frozen=True, eq=False)
class Voxels:
    labels: np.ndarray  # uint8 (X, Y, Z)
    confidence: np.ndarray  # float32
    visibility: np.ndarray  # uint8


def predict(
    shares_on: Callable[[Grid], tuple[np.ndarray, Sight[np.ndarray]]], grid: Grid, *, ftsdf: bool = False
) -> Voxels:
    """Label a grid of any size. `shares_on` is `one_pass`, or its like, with all but the tile given."""
    labels, visibility = np.zeros(grid.shape, np.uint8), np.zeros(grid.shape, np.uint8)
    confidence, behind = np.zeros(grid.shape, np.float32), np.zeros(grid.shape, np.float32)
    for tile, in_tile, in_grid in tiles(grid, _FTSDF_TILE_VOXELS if ftsdf else _TILE_VOXELS):
        shares, sight = shares_on(tile)
        own_labels, own_confidence = decide(shares, sight)
        labels[in_grid], confidence[in_grid] = own_labels[in_tile], own_confidence[in_tile]
        visibility[in_grid], behind[in_grid] = sight.visibility[in_tile], sight.behind[in_tile]
    reached = within_reach(visibility, behind)
    return Voxels(labels * reached, confidence * reached, visibility)


def one_pass(
    model: Model, seen: Labelled, edges: np.ndarray | None, grid: Grid
) -> tuple[np.ndarray, Sight[np.ndarray]]:
    """Float32 probabilities (X, Y, Z, 12) on a grid whose sides are multiples of STRIDE.

    `edges` (H, W) are the colour's, for a model that takes the F-TSDF.
    """
    cues, sight = voxel_cues(seen, grid)
    return with_surfaces(run_network(model, cues, ftsdf_for(model, seen, edges, grid)), cues, sight), sight


def with_surfaces(shares: np.ndarray, cues: np.ndarray, sight: Sight[np.ndarray]) -> np.ndarray:
    """Where points rule out `empty`, its share goes to the classes of their pixels. Changes `shares`."""
    measured = np.nonzero(sight.points >= SEVERAL_POINTS)
    own, pixels = shares[measured], cues[measured][:, :OFFSET]
    own[:, 1:] += own[:, :1] * pixels / np.maximum(pixels.sum(1, keepdims=True), 1e-12)
    own[:, EMPTY] = 0
    shares[measured] = own
    return shares


def ftsdf_for(model: Model, seen: Labelled, edges: np.ndarray | None, grid: Grid) -> np.ndarray | None:
    return (
        encode(seen.depth, None, seen.camera, seen.world_from_camera, grid, edges=edges)
        if model.config.ftsdf
        else None
    )


def run_network(model: Model, cues: np.ndarray, ftsdf: np.ndarray | None = None) -> np.ndarray:
    weight = next(model.voxels.parameters())
    fine = None if ftsdf is None else torch.from_numpy(ftsdf)[None].to(weight.device, weight.dtype)
    logits = model.voxels(
        torch.from_numpy(cues)[None].to(weight.device, weight.dtype).permute(0, 4, 1, 2, 3), fine
    )
    logits = logits[0].permute(1, 2, 3, 0).float()
    # Softmax over a short last axis is several times slower than its three steps.
    shares = logits.clamp_(-60, 60).exp_()
    return shares.div_(shares.sum(-1, keepdim=True)).cpu().contiguous().numpy()


def decide(shares: np.ndarray, sight: Sight[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidence. A voxel seen to be wholly free is empty, and one with several points is not."""
    labels, confidence = np.empty(shares.shape[:3], np.uint8), np.empty(shares.shape[:3], np.float32)
    flat = shares.reshape(-1, len(CLASSES))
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
    shares: np.ndarray,
    free: np.ndarray,
    points: np.ndarray,
    behind: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
) -> None:
    for i in range(len(shares)):
        if free[i]:
            labels[i], confidence[i] = EMPTY, 1
            continue
        best, occupied = 1, 0.0
        for k in range(1, shares.shape[1]):
            occupied += shares[i, k]
            if shares[i, k] > shares[i, best]:
                best = k
        if points[i] >= SEVERAL_POINTS:
            labels[i], confidence[i] = best, min(max(shares[i, best] / (occupied + 1e-30), 1e-3), 1.0)
        else:
            if points[i] or behind[i] < HIDDEN_REACH or best <= WALL:
                # Doubt between two classes is no doubt that something is there.
                found = occupied > shares[i, EMPTY]
            else:
                found = shares[i, best] > 0.5  # far from all that was seen, a vague guess is only litter
            labels[i] = best if found else EMPTY
            confidence[i] = min(shares[i, labels[i]], 1.0)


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
