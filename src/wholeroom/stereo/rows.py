"""Match a rectified pair along its rows, with OpenCV's semi-global block matcher."""

import cv2
import numpy as np

_BLOCK = 3
_COARSE_WIDTH = 320


def _one_way(left: np.ndarray, right: np.ndarray, max_disparity: float) -> np.ndarray:
    count = 16 * (int(max_disparity) // 16 + 1)
    penalty = 3 * _BLOCK**2
    matcher = cv2.StereoSGBM.create(
        0, count, _BLOCK, 12 * penalty, 64 * penalty, preFilterCap=31, uniquenessRatio=5,
        speckleWindowSize=left.size // 15_000, speckleRange=2, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )  # fmt: skip
    # The matcher gives up on as many columns as it has disparities, so give it spare ones.
    left, right = (cv2.copyMakeBorder(image, 0, 0, count, 0, cv2.BORDER_REPLICATE) for image in (left, right))
    return matcher.compute(left, right)[:, count:].clip(0).astype(np.float32) / 16


def _both_ways(left: np.ndarray, right: np.ndarray, max_disparity: float) -> np.ndarray:
    forward = _one_way(left, right, max_disparity)
    backward = _one_way(right[:, ::-1], left[:, ::-1], max_disparity)[:, ::-1]
    columns = np.rint(np.arange(forward.shape[1]) - forward).astype(int)
    agree = (columns >= 0) & (np.abs(np.take_along_axis(backward, columns.clip(0), 1) - forward) <= 1.5)
    return np.where(agree, forward, np.float32(0))


def match_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Match a rectified pair, `left` and `right`, each uint8 RGB (H, W, 3).

    A quick pass over small copies finds the range to search, which may reach half the width.

    Returns:
        The left picture's disparity in pixels, float32 (H, W); 0 where the left-right check fails.

    Example:
        ```python
        disparity = stereo.match_rows(left, right)
        ```
    """
    height, width = left.shape[:2]
    shrink = min(1, _COARSE_WIDTH / width)
    size = round(width * shrink), max(round(height * shrink), 8)
    small_left, small_right = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (left, right))
    coarse = _both_ways(small_left, small_right, size[0] / 2)
    nearest = np.quantile(coarse[coarse > 0], 0.999) / shrink if coarse.any() else width / 4
    return _both_ways(left, right, 1.15 * nearest + 8)
