"""Run the 3D network over a grid, and make its prediction agree with what was measured."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numba import njit

from wholeroom.classes import CLASSES, EMPTY, WALL
from wholeroom.completion.voxels.confidence import calibrated
from wholeroom.completion.voxels.features import HIDDEN_REACH, VoxelInput, within_reach
from wholeroom.completion.voxels.heads import TileHeads, joined_columns, joined_votes
from wholeroom.completion.voxels.tiles import needed_part, tiles
from wholeroom.dimensions import COVER, OFFSET
from wholeroom.inference import Networks
from wholeroom.scene.parts import Voxels
from wholeroom.scene.parts.predictions import Surfaces
from wholeroom.volume.grid import OUT_OF_VIEW, SEEN_SURFACE, Grid

SEVERAL_POINTS = 4  # in a voxel, which make it occupied whatever the network says
_OUT_OF_VIEW_ODDS = 0.4  # of being occupied that suffice there; at even odds, most solids were missed
_TILE_VOXELS, _FTSDF_TILE_VOXELS = 900_000, 250_000


def one_pass(networks: Networks, lifted: VoxelInput) -> np.ndarray:
    """Scores (X, Y, Z, 12) in proportion to the probabilities."""
    return _scores(networks.voxel_outputs(lifted.features, lifted.ftsdf).logits)


def _scores(logits: np.ndarray) -> np.ndarray:
    """Normalising would cost more than the exp."""
    return np.exp(logits.clip(-60, 60, out=logits), out=logits)


def predict_voxels(
    networks: Networks,
    lift: Callable[[Grid, bool], VoxelInput],
    grid: Grid,
    run: Callable[[Networks, VoxelInput], np.ndarray] | None = None,
) -> Voxels:
    """Label a grid of any size, in tiles. The network skips the parts of them that are far from all views.

    `lift` gives a tile's input, with or without the F-TSDF. `run` gives its scores in place of `one_pass`.
    """
    labels, visibility = np.zeros((2, *grid.shape), np.uint8)
    confidence, behind = np.zeros((2, *grid.shape), np.float32)
    decided = _decided if networks.uses_pixel_classes else _likeliest
    heads, surfaces = [], []
    for tile, in_tile, in_grid in tiles(grid, _FTSDF_TILE_VOXELS if networks.uses_ftsdf else _TILE_VOXELS):
        lifted = lift(tile, networks.uses_ftsdf)
        visibility[in_grid] = lifted.observed.visibility[in_tile]
        behind[in_grid] = lifted.observed.behind[in_tile]
        if labels[in_grid].size < labels.size:  # one of several, in a grid that may be largely unvisited
            needed = within_reach(lifted.observed.visibility, lifted.observed.behind)
            window, in_tile, in_grid = needed_part(needed, in_tile, in_grid)
            lifted = lifted.cropped(window)
        if run is None or networks.has_heads:
            outputs = networks.voxel_outputs(lifted.features, lifted.ftsdf)
            heads += [TileHeads(*outputs.heads, in_tile, in_grid)] if outputs.heads else []
        scores = run(networks, lifted) if run else _scores(outputs.logits)
        seen = np.argwhere(visibility[in_grid] == SEEN_SURFACE)
        own, cover = scores[in_tile][*seen.T], (lifted.features[in_tile][*seen.T, COVER] / 2) ** 2
        own_labels, own_confidence = decided(scores, lifted)
        labels[in_grid], confidence[in_grid] = own_labels[in_tile], own_confidence[in_tile]
        corner, faint = np.array([in_grid[0].start, in_grid[1].start, 0]), cover * own.sum(1) < own[:, EMPTY]
        surfaces.append((seen + corner, scores[in_tile][*seen.T, 1:], faint))
        del lifted  # or two tiles' features would be in memory at once
    reached = within_reach(visibility, behind)
    voxels = Voxels(labels * reached, confidence * reached, visibility.copy(), grid)
    if networks.uses_pixel_classes:
        seen, scores, faint = map(np.concatenate, zip(*surfaces, strict=True))
        probabilities = scores / scores.sum(1, keepdims=True).clip(1e-30)
        voxels = replace(voxels, surfaces=Surfaces(seen, probabilities, faint))
    if heads:
        voxels = replace(voxels, votes=joined_votes(heads, grid), columns=joined_columns(heads, grid))
    return calibrated(voxels, networks.calibration)


def _likeliest(scores: np.ndarray, lifted: VoxelInput) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidence from the network alone, as the papers take them from SSCNet and EdgeNet.

    Voxels seen to be wholly free stay empty, because no network is trained on them.
    """
    free, confidence = lifted.observed.wholly_free, scores.max(-1) / (scores.sum(-1) + 1e-30)
    return np.where(free, EMPTY, scores.argmax(-1)), np.where(free, 1, confidence)


def _decided(scores: np.ndarray, lifted: VoxelInput) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidence. A voxel seen to be wholly free is empty, and one with several points is not."""
    observed, shape = lifted.observed, lifted.grid.shape
    scores, points = scores.reshape(-1, len(CLASSES)), observed.points.ravel()
    # Where points rule out `empty`, its probability goes to the classes of their pixels.
    measured = np.flatnonzero(points >= SEVERAL_POINTS)
    pixels = lifted.features.reshape(len(points), -1)[measured, :OFFSET]
    scores[measured, 1:] += scores[measured, :1] * (pixels / np.maximum(pixels.sum(1, keepdims=True), 1e-12))
    labels, confidence = np.empty(len(points), np.uint8), np.empty(len(points), np.float32)
    free, outside = observed.wholly_free.ravel(), observed.visibility.ravel() == OUT_OF_VIEW
    _decide(scores, free, outside, points, observed.behind.ravel(), labels, confidence)
    return labels.reshape(shape), confidence.reshape(shape)


@njit(cache=True, nogil=True, error_model="numpy")
def _decide(
    scores: np.ndarray,
    free: np.ndarray,
    outside: np.ndarray,
    points: np.ndarray,
    behind: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
) -> None:
    for i in range(len(scores)):
        if free[i]:
            labels[i], confidence[i] = EMPTY, 1
            continue
        best, highest, occupied = 1, scores[i, 1], np.float32(0)
        for k in range(1, len(CLASSES)):
            occupied += scores[i, k]
            if scores[i, k] > highest:
                best, highest = k, scores[i, k]
        if points[i] >= SEVERAL_POINTS:
            labels[i], confidence[i] = best, min(max(highest / (occupied + 1e-30), 1e-3), 1.0)
        else:
            total = occupied + scores[i, EMPTY] + 1e-30
            empty = scores[i, EMPTY] * (_OUT_OF_VIEW_ODDS if outside[i] else 1)
            if points[i] or behind[i] < HIDDEN_REACH or best <= WALL:
                # Being torn between two classes does not make a voxel empty.
                found = occupied > empty
            else:
                found = 2 * highest > occupied + empty  # far from what was seen, a weak class is only noise
            labels[i] = best if found else EMPTY
            confidence[i] = min(scores[i, labels[i]] / total, 1.0)
