"""Drop false matches from a depth image, and close the gaps. 0 is missing."""

import cv2
import numpy as np
from numba import njit

from wholeroom.stereo.sphere import seamless

_SPECKLE = 2e-4  # of the image: a patch this small, with a cliff all round, is a false match
_CLIFF = 0.04  # a relative step in depth between neighbours


def drop_speckles(depth: np.ndarray, wrap: bool) -> np.ndarray:
    """Depth (H, W) without the small patches that touch no surface around them."""
    missing = -32768
    steps = np.where(depth > 0, 1000 * np.log(np.maximum(depth, 1e-6)), missing).astype(np.int16)
    area = round(_SPECKLE * depth.size)

    def sift(image: np.ndarray) -> np.ndarray:
        return cv2.filterSpeckles(image, missing, area, 1000 * _CLIFF)[0]

    steps = seamless(sift, steps, depth.shape[1] // 16 + 1) if wrap else sift(steps)
    return np.where(steps == missing, np.float32(0), depth)


@njit(cache=True, nogil=True)
def _fill(depth: np.ndarray, rgb: np.ndarray, reach: int, wrap: bool) -> np.ndarray:
    height, width = depth.shape
    filled = depth.copy()
    found, weights = np.empty(8, np.float32), np.empty(8, np.float32)
    for v in range(height):
        for u in range(width):
            if depth[v, u] > 0:
                continue
            count = 0
            for dv, du in ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
                for step in range(1, reach + 1):
                    y, x = v + step * dv, (u + step * du) % width if wrap else u + step * du
                    if not (0 <= y < height and 0 <= x < width):
                        break
                    if depth[y, x] > 0:
                        contrast = 0.0
                        for channel in range(3):
                            contrast += abs(np.float32(rgb[v, u, channel]) - rgb[y, x, channel])
                        found[count], weights[count] = depth[y, x], 1 / ((10 + contrast) * (4 + step))
                        count += 1
                        break
            if count < 3:
                continue
            # Most gaps are background that only one camera saw, so lean to the far side of the median.
            wanted = 0.35 * weights[:count].sum()
            while wanted > 0:
                farthest = found[:count].argmax()
                filled[v, u] = found[farthest]
                wanted -= weights[farthest]
                found[farthest] = 0
    return filled


def fill_holes(depth: np.ndarray, rgb: np.ndarray | None, reach: int, wrap: bool) -> np.ndarray:
    """Copy into each gap the depth of a like-coloured pixel at most `reach` pixels away.

    Copying, unlike blending, puts no point in the air between an object and its background.
    """
    colours = np.zeros((*depth.shape, 3), np.uint8) if rgb is None else np.array(rgb, order="C")
    return _fill(np.array(depth, np.float32, order="C"), colours, reach, wrap)


def enlarge(depth: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize depth smoothly within surfaces, and without blending across their borders."""
    if depth.shape == (height, width):
        return depth
    nearest = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    blended = cv2.resize(depth, (width, height), interpolation=cv2.INTER_LINEAR)
    return np.where(np.abs(blended - nearest) < 0.015 * nearest, blended, nearest)
