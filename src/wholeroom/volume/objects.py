"""From noisy labelled voxels to objects: mend patches of a wrong class, group, and part chairs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wholeroom.classes import BED, CHAIR, FURNITURE, OBJECTS, SOFA, TABLE, TV, WINDOW
from wholeroom.volume.boxes import Box, enclosing_rectangle
from wholeroom.volume.columns import EIGHT_WAY
from wholeroom.volume.grid import SEEN_SURFACE, Grid

# The least that an object of each class can be: litres of voxels, length and height of its top in metres.
SMALLEST = {
    CHAIR: (10, 0.24, 0.3),
    BED: (150, 0.9, 0.2),
    SOFA: (100, 0.65, 0.35),
    TABLE: (12, 0.28, 0.25),
    TV: (6, 0.25, 0),
    FURNITURE: (15, 0.2, 0),
    OBJECTS: (4, 0.1, 0),
    WINDOW: (12, 0.3, 0),
}
STANDING = (CHAIR, BED, SOFA, TABLE)  # their boxes reach the floor, whether or not thin legs were predicted
CHAIR_LENGTH, ARMCHAIR_LENGTH = 0.7, 1.15  # metres, at the most
MAX_CHAIRS = 40  # in one touching group
_TOUCHING = np.ones((3, 3, 3), bool)


@dataclass(frozen=True, eq=False)
class Instances:
    boxes: tuple[Box, ...]
    ids: np.ndarray  # uint16 (X, Y, Z): a voxel's index in `boxes` plus one, or 0


def find_instances(
    labels: np.ndarray, confidence: np.ndarray, visibility: np.ndarray, grid: Grid
) -> Instances:
    mended = _mended(labels, grid)
    under_table = (mended == TABLE).any(2)
    boxes, ids = [], np.zeros(labels.shape, np.uint16)
    for label in SMALLEST:
        groups = [
            group for group in _groups(mended == label, label in STANDING) if _plausible(group, label, grid)
        ]
        if label == CHAIR:
            parts = (part for group in groups for part in _part_chairs(group, under_table, grid.voxel_size))
            groups = [part for part in parts if _plausible(part, label, grid)]
        for voxels in sorted(groups, key=len, reverse=True):
            where = tuple(voxels.T)
            sure = float((confidence[where] * (labels[where] == label)).mean())
            boxes.append(_box(voxels, label, grid, sure, float((visibility[where] == SEEN_SURFACE).mean())))
            ids[where] = len(boxes)
    return Instances(tuple(boxes), ids)


def _pieces(mask: np.ndarray) -> Iterator[np.ndarray]:
    """The indices (N, ndim) of each set of touching cells."""
    pieces, _ = ndimage.label(mask, _TOUCHING if mask.ndim == 3 else EIGHT_WAY)
    for index in ndimage.value_indices(pieces, ignore_value=0).values():
        yield np.stack(index, -1)


def _groups(mask: np.ndarray, by_footprint: bool) -> list[np.ndarray]:
    """Touching voxels. Pieces above one another can be joined: a chair's back may float over its seat."""
    pieces = [piece for piece in _pieces(mask) if len(piece) > 2]
    if not by_footprint or not pieces:
        return pieces
    voxels = np.concatenate(pieces)
    footprint = np.zeros(mask.shape[:2], bool)
    footprint[voxels[:, 0], voxels[:, 1]] = True
    group = ndimage.label(footprint, EIGHT_WAY)[0][voxels[:, 0], voxels[:, 1]]
    return [voxels[group == index] for index in np.unique(group)]


def _plausible(voxels: np.ndarray, label: int, grid: Grid) -> bool:
    litres, length, top = SMALLEST[label]
    return bool(
        len(voxels) * grid.voxel_size**3 * 1000 >= litres
        and (np.ptp(voxels[:, :2], axis=0).max() + 1) * grid.voxel_size >= length
        and grid.origin[2] + (voxels[:, 2].max() + 1) * grid.voxel_size >= top
    )


def _mended(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Give each piece that is embedded in a larger one, or too small to stand alone, that one's class."""
    pieces = [
        (label, piece + 1) for label in SMALLEST if label != WINDOW for piece in _pieces(labels == label)
    ]
    pieces.sort(key=lambda entry: len(entry[1]))
    owner = np.zeros(np.add(labels.shape, 2), np.int32)
    for index, (_, piece) in enumerate(pieces, 1):
        owner[tuple(piece.T)] = index
    steps = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    mended = np.pad(labels, 1)
    for index, (label, piece) in enumerate(pieces, 1):
        around = owner[tuple((piece[:, None] + steps).T)]
        around = around[around != index]
        larger = around[around > index]
        if len(larger) == 0:
            continue
        host = int(np.bincount(larger).argmax())
        host_label, host_piece = pieces[host - 1]
        contact = np.count_nonzero(larger == host) / len(around)
        if host_label == label or contact > _contact_needed(
            label, host_label, _plausible(piece - 1, label, grid)
        ):
            owner[tuple(piece.T)], mended[tuple(piece.T)] = host, host_label
            pieces[host - 1] = host_label, np.concatenate([host_piece, piece])
    return mended[1:-1, 1:-1, 1:-1]


def _contact_needed(label: int, host: int, stands_alone: bool) -> float:
    """The share of a piece's surface that must touch its host for it to be part of it."""
    if not stands_alone:
        return 0.05
    # Things do lie on and in furniture, and chairs are pushed under tables.
    if label in (OBJECTS, TV) or host == OBJECTS or {label, host} == {CHAIR, TABLE}:
        return 1.0
    return 0.12 if {label, host} <= {CHAIR, SOFA, BED} else 0.25


def _part_chairs(voxels: np.ndarray, under_table: np.ndarray, voxel_size: float) -> list[np.ndarray]:
    """Split touching chairs into the fewest clusters that each have a chair's footprint."""
    cells, column = np.unique(voxels[:, :2], axis=0, return_inverse=True)

    def is_one_chair(part: np.ndarray) -> bool:
        _, length, width, _ = enclosing_rectangle(part)
        full = len(part) > 0.65 * (length + 1) * (width + 1)
        armchair = full and length < 1.5 * width and under_table[tuple(part.T)].mean() < 0.25
        return length * voxel_size <= (ARMCHAIR_LENGTH if armchair else CHAIR_LENGTH)

    fewest = int(len(cells) * voxel_size**2 / (ARMCHAIR_LENGTH + voxel_size) ** 2) + 1
    if fewest > MAX_CHAIRS:
        return [voxels]
    for count in range(fewest, min(MAX_CHAIRS, len(cells)) + 1):
        cluster = _clusters(cells.astype(np.float64), count)
        if all(is_one_chair(cells[cluster == index]) for index in np.unique(cluster)):
            break
    return [voxels[cluster[column.ravel()] == index] for index in np.unique(cluster)]


def _clusters(cells: np.ndarray, count: int) -> np.ndarray:
    """k-means from farthest points, which needs no random numbers."""
    centres = cells[[((cells - cells.mean(0)) ** 2).sum(1).argmax()]]
    while len(centres) < count:
        centres = np.vstack([centres, cells[((cells[:, None] - centres) ** 2).sum(2).min(1).argmax()]])
    for _ in range(12):
        cluster = ((cells[:, None] - centres) ** 2).sum(2).argmin(1)
        members = np.eye(count)[cluster]
        centres = members.T @ cells / np.maximum(members.sum(0), 1)[:, None]
    return cluster


def _box(voxels: np.ndarray, label: int, grid: Grid, confidence: float, seen: float) -> Box:
    # A voxel counts as occupied when little of it is, so an object ends near its outer voxels' centres.
    margin, step = 0.4, grid.voxel_size
    centre, length, width, yaw = enclosing_rectangle(np.unique(voxels[:, :2], axis=0))
    x, y = (centre + 0.5) * step + grid.origin[:2]
    bottom, top = (np.array([voxels[:, 2].min() - margin / 2, voxels[:, 2].max() + margin / 2]) + 0.5) * step
    bottom, top = bottom + grid.origin[2], top + grid.origin[2]
    if label in STANDING or (label == FURNITURE and bottom < 0.2 < top):
        bottom = 0
    dx, dy, dz = (
        float(max(side, step)) for side in ((length + margin) * step, (width + margin) * step, top - bottom)
    )
    return Box(label, (float(x), float(y), float(bottom + top) / 2), (dx, dy, dz), yaw, confidence, seen)
