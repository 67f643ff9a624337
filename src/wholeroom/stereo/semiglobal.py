"""Semi-global matching on a panorama: each pixel's best label, given that neighbours tend to agree."""

import numpy as np
from numba import njit


@njit(cache=True, inline="always")
def _advance(cost: np.ndarray, before: np.ndarray, after: np.ndarray, step: int, jump: int) -> None:
    """One pixel along a path. `before` and `after` have a guard at each end, so the loop vectorises."""
    labels = len(cost)
    lowest = before[1]
    for k in range(labels):
        lowest = min(lowest, before[k + 1])
    ceiling = np.int16(lowest + jump)
    for k in range(labels):
        slid = np.int16(min(before[k], before[k + 2]) + step)
        after[k + 1] = np.int16(min(min(before[k + 1], slid), ceiling) - lowest + cost[k])


@njit(cache=True, inline="always")
def _add(path: np.ndarray, total: np.ndarray) -> None:
    for k in range(len(total)):
        total[k] += path[k + 1]


@njit(cache=True, nogil=True)
def _sum_paths(cost: np.ndarray, grey: np.ndarray, step: int, jumps: np.ndarray) -> np.ndarray:
    height, width, labels = cost.shape
    total = np.zeros(cost.shape, np.int16)
    paths = np.full((2, 3, width, labels + 2), 8000, np.int16)
    along = np.full((2, labels + 2), 8000, np.int16)
    run_up = width // 8  # rows are circles: a path is already under way when it reaches the seam
    for way in (1, -1):
        paths[:, :, :, 1:-1] = 0
        for i in range(height):
            v = i if way == 1 else height - 1 - i
            v_before = min(max(v - way, 0), height - 1)
            along[:, 1:-1] = 0
            for j in range(-run_up, width):
                u = (way * j) % width
                contrast = abs(np.int64(grey[v, u]) - np.int64(grey[v, (u - way) % width]))
                _advance(cost[v, u], along[j & 1], along[1 - (j & 1)], step, jumps[contrast])
                if j < 0:
                    continue
                _add(along[1 - (j & 1)], total[v, u])
                for slant in range(3):
                    u_before = (u + slant - 1) % width
                    contrast = abs(np.int64(grey[v, u]) - np.int64(grey[v_before, u_before]))
                    after = paths[1 - (i & 1), slant, u]
                    _advance(cost[v, u], paths[i & 1, slant, u_before], after, step, jumps[contrast])
                    _add(after, total[v, u])
    return total


def best_labels(cost: np.ndarray, grey: np.ndarray, step: int, jump: int) -> np.ndarray:
    """Fractional labels, float32 (H, W), for uint8 costs (H, W, labels), summed along eight paths.

    Neighbours pay `step` to differ by one label and `jump` to differ by more, or less across an edge
    of the uint8 image `grey` (H, W).
    """
    jumps = np.maximum(jump / (1 + np.arange(256) / 8), 2 * step).astype(np.int16)
    total = _sum_paths(cost, grey, step, jumps)
    best = total.argmin(2)
    centre = np.clip(best, 1, cost.shape[2] - 2)
    below, at, above = np.take_along_axis(total, centre[..., None] + [-1, 0, 1], 2).astype(np.float32).T
    offset = (below - above) / np.maximum(2 * (np.maximum(below, above) - at), 1)
    return np.where(best == centre, centre + offset.T, best).astype(np.float32)
