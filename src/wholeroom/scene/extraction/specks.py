"""Remove predicted voxels that nothing bears out, and measured specks that float in the air."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from wholeroom.classes import EMPTY, FLOOR, WALL, WINDOW
from wholeroom.scene.parts import Voxels
from wholeroom.volume.grid import SEEN_SURFACE

# In voxels. A larger piece of wall, floor or ceiling may stand apart from all that was seen.
LARGEST_SPECK = 200
LARGEST_MEASURED_SPECK = 16
TOUCHING = np.ones((3, 3, 3), bool)


def without_specks(voxels: Voxels, ids: np.ndarray, faint: np.ndarray) -> Voxels:
    """`ids` (X, Y, Z) numbers the voxels of things, each of which keeps at least its largest piece.

    `faint` is from `faint_voxels`.

    A measured speck is a flying pixel, a false match, or a glint of something thin. It loses its label and
    gets a confidence of 0, but remains a seen surface, so a robot still takes it for an obstacle.
    """
    labels, listed, seen = voxels.labels, ids > 0, voxels.visibility == SEEN_SURFACE
    # An unlisted door or window is still a part of its wall, and would leave a hole.
    in_wall = (np.count_nonzero(labels == WALL, 2) >= 3)[..., None]
    trails = faint & (labels >= WALL) & ~listed & ~in_wall
    voxels, seen = cleared(voxels, trails), seen & ~trails
    voxels.confidence[trails] = 0

    unlisted, count = ndimage.label((voxels.labels >= WINDOW) & ~listed, TOUCHING)
    loose = np.ones(count + 1, bool)
    loose[0] = loose[unlisted[seen]] = False
    voxels = cleared(voxels, loose[unlisted] & ~in_wall)

    pieces, count = ndimage.label(voxels.labels, TOUCHING)
    sizes = np.bincount(pieces[pieces > 0], minlength=count + 1)
    loose = sizes <= LARGEST_SPECK
    loose[pieces[listed | seen]] = False
    loose |= sizes <= (LARGEST_MEASURED_SPECK + _touching(trails, pieces, count)).clip(max=LARGEST_SPECK)
    loose[pieces[..., 0][seen[..., 0]]] = False  # measured at the floor's level, so it does not float
    loose[0] = loose[_largest_pieces(pieces[listed], ids[listed], count)] = False
    specks = loose[pieces]
    voxels = cleared(voxels, specks)
    voxels.confidence[specks & seen] = 0
    return voxels


def faint_voxels(voxels: Voxels) -> np.ndarray:
    """(X, Y, Z). Depth that was blended across an outline lies edge on, and so covers little."""
    faint = np.zeros(voxels.grid.shape, bool)
    if voxels.surfaces is not None:
        faint[*voxels.surfaces.voxel.T] = voxels.surfaces.faint
    return faint


def _touching(trails: np.ndarray, pieces: np.ndarray, count: int) -> np.ndarray:
    """How many voxels of `trails` touch each piece. A piece with fewer of its own is the rest of a trail."""
    around = np.argwhere(trails)[:, None] + np.argwhere(TOUCHING) - 1
    beside = pieces.take(np.ravel_multi_index(tuple(around.T), pieces.shape, mode="clip"))
    return np.bincount(beside.max(0), minlength=count + 1)


def cleared(voxels: Voxels, mask: np.ndarray) -> Voxels:
    """With air in place of the voxels of `mask`, or floor where a thing stood on it. Neither is sure."""
    labels, confidence = voxels.labels.copy(), voxels.confidence.copy()
    stood = mask[..., 0] & (labels[..., 0] >= WINDOW)
    labels[mask], confidence[mask] = EMPTY, 0.5
    labels[stood, 0] = FLOOR
    return replace(voxels, labels=labels, confidence=confidence)


def _largest_pieces(pieces: np.ndarray, ids: np.ndarray, count: int) -> np.ndarray:
    """For each thing, the piece with most of its voxels, from the voxels' `pieces` and `ids` (N,)."""
    pairs, voxels = np.unique(ids.astype(np.int64) * (count + 1) + pieces, return_counts=True)
    things, own = np.divmod(pairs[np.argsort(-voxels, kind="stable")], count + 1)
    return own[np.unique(things, return_index=True)[1]]
