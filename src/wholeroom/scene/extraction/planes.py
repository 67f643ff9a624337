"""Where a room ends by its measured points alone, for the sides on which no voxels say so."""

import numpy as np

CELL, STEP, THICKNESS = 0.16, 0.02, 0.1  # metres
MIN_TALL, MIN_LONG = 3, 6  # cells


def all_round(points: np.ndarray, camera: np.ndarray) -> bool:
    """Whether there are points (N, 3) at nearly every heading from `camera` (2,)."""
    x, y = (points[:, :2] - camera).T
    counts, _ = np.histogram(np.arctan2(y, x), 36, (-np.pi, np.pi))
    return bool(np.count_nonzero(counts > 5) >= 34)


def outermost_plane(points: np.ndarray, direction: np.ndarray) -> float | None:
    """How far along `direction` (2,) the last upright plane across it is, among points (N, 3).

    A plane's support is its length, not its count of points, which would favour whatever is near the camera.
    """
    if len(points) == 0:
        return None
    offsets = points[:, :2] @ direction
    order = np.argsort(offsets)
    offsets, points = offsets[order], points[order]
    cells = np.stack([points[:, :2] @ (-direction[1], direction[0]), points[:, 2]], -1)
    cells = ((cells - cells.min(0)) / CELL).astype(int)
    rows = cells[:, 1].max() + 1
    keys = cells[:, 0] * rows + cells[:, 1]
    starts = np.unique(np.floor(offsets / STEP)) * STEP
    slabs = list(map(slice, np.searchsorted(offsets, starts), np.searchsorted(offsets, starts + THICKNESS)))
    areas, lengths = np.zeros((2, len(slabs)), int)
    for index, slab in enumerate(slabs):
        heights = np.bincount(np.unique(keys[slab]) // rows)
        areas[index], lengths[index] = heights.sum(), np.count_nonzero(heights >= MIN_TALL)
    supported = lengths >= max(MIN_LONG, lengths.max() / 3)
    if not supported.any():
        return None
    # Noise spreads a plane over several slabs, of which the fullest is its middle.
    last = supported & (starts > starts[supported].max() - 2 * THICKNESS)
    return float(np.median(offsets[slabs[int((areas * last).argmax())]]))
