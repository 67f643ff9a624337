"""Image filters that know that a panorama's left and right edges meet."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def seamless(apply: Callable[[np.ndarray], np.ndarray], image: np.ndarray, reach: int) -> np.ndarray:
    """Run a filter that looks `reach` columns to each side as if the image were a cylinder."""
    return apply(cv2.copyMakeBorder(image, 0, 0, reach, reach, cv2.BORDER_WRAP))[:, reach:-reach]


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return seamless(lambda padded: cv2.GaussianBlur(padded, (0, 0), sigma), image, int(4 * sigma) + 1)


def polar_angles(height: int) -> np.ndarray:
    """Each row's angle from the zenith: float32 (H, 1)."""
    return ((np.arange(height, dtype=np.float32) + 0.5) * np.float32(np.pi / height))[:, None]


def components(mask: np.ndarray, wrap: bool) -> np.ndarray:
    """Number the 4-connected parts of a mask (H, W) from 1, joining them across the seam if `wrap`."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    if not wrap:
        return labels
    meet = mask[:, 0] & mask[:, -1]
    links = coo_array((np.ones(meet.sum()), (labels[meet, 0], labels[meet, -1])), shape=(count, count))
    return connected_components(links, directed=False)[1][labels]  # the background stays 0
