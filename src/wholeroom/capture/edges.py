"""Whether a depth image and a photograph line up, judged by their edges."""

import cv2
import numpy as np


def edge_agreement(depth: np.ndarray, rgb: np.ndarray) -> float:
    """The correlation of depth's edges with colour's, on a coarse grid that forgives parallax."""
    size = (96, 96)
    log_depth = np.log(cv2.resize(fill_holes(depth), size, interpolation=cv2.INTER_AREA))
    colour = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    edges = []
    for image in (log_depth[..., None], colour):
        inner = image[4:-4, 4:-4]  # registration leaves borders that are no edge of the room
        strength = np.sqrt(np.hypot(*np.gradient(inner, axis=(0, 1))).sum(2))
        # Only bands count: a slanted floor has a gradient everywhere.
        edges.append((cv2.GaussianBlur(strength, (0, 0), 1) - cv2.GaussianBlur(strength, (0, 0), 8)).ravel())
    return float(edges[0] @ edges[1] / (np.linalg.norm(edges[0]) * np.linalg.norm(edges[1]) + 1e-6))


def fill_holes(depth: np.ndarray) -> np.ndarray:
    """Each missing pixel takes the nearest measured one."""
    missing = depth == 0
    if not missing.any():
        return depth
    _, nearest = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return depth[~missing][nearest - 1]  # labels count the measured pixels in reading order
