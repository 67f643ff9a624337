"""Points that two pictures share."""

from functools import partial

import cv2
import numpy as np
from scipy.spatial import KDTree

_MAX_SIDE = 1600  # more pixels add time, not matches
_RATIO = 0.8  # a match must be this much closer than the runner-up


def _describe(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    height, width = rgb.shape[:2]
    shrink = min(1.0, _MAX_SIDE / max(height, width))
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    # Rooms are often dim or plain, so lift their contrast and accept faint features.
    grey = cv2.createCLAHE(2.0, (8, 4)).apply(grey)
    sift = cv2.SIFT.create(4000, 3, 0.015, 10, 1.6, True)
    keypoints, descriptors = sift.detectAndCompute(grey, None)
    pixels = np.array([keypoint.pt for keypoint in keypoints]).reshape(-1, 2)
    return (pixels + 0.5) * (width / size[0], height / size[1]) - 0.5, descriptors


def match_features(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (column, row) pixels (N, 2) of the same points in two RGB images. Some pairs are wrong."""
    (pixels_first, a), (pixels_second, b) = _describe(first), _describe(second)
    if a is None or b is None or len(b) < 2:
        return np.empty((0, 2)), np.empty((0, 2))
    candidates = cv2.BFMatcher(cv2.NORM_L2).knnMatch(a, b, k=2)
    clear = [best for best, runner_up in candidates if best.distance < _RATIO * runner_up.distance]
    pairs = [[*pixels_first[match.queryIdx], *pixels_second[match.trainIdx]] for match in clear]
    distinct = np.unique(np.reshape(pairs, (-1, 4)), axis=0)  # SIFT repeats a point for each orientation
    return distinct[:, :2], distinct[:, 2:]


def track_corners(
    first: np.ndarray, second: np.ndarray, known: np.ndarray, known_second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """More matches (N, 2), and finer ones: corners all over `first`, tracked from known matches nearby."""
    grey, other = (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for rgb in (first, second))
    corners = cv2.goodFeaturesToTrack(grey, 2000, 0.002, max(grey.shape) / 100, blockSize=5)
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    corners = corners.reshape(-1, 2)
    other = cv2.convertScaleAbs(other, alpha=grey.mean() / max(other.mean(), 1))  # the exposure may differ
    shifts = np.median((known_second - known)[KDTree(known).query(corners, 3)[1]], 1).astype(np.float32)
    track = partial(
        cv2.calcOpticalFlowPyrLK, winSize=(13, 13), maxLevel=2, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    there, found, _ = track(grey, other, corners, corners + shifts)
    back, found_back, _ = track(other, grey, there, there - shifts)
    kept = np.logical_and(found, found_back).ravel() & (np.linalg.norm(back - corners, axis=1) < 0.3)
    return corners[kept].astype(float), there[kept].astype(float)
