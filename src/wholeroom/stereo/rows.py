"""Match a rectified pair along its rows, with OpenCV's semi-global block matcher."""

import cv2
import numpy as np

_BLOCK = 3
_SURVEY_WIDTH = 320


def _one_way(left: np.ndarray, right: np.ndarray, most: float) -> np.ndarray:
    count = 16 * (int(most) // 16 + 1)
    penalty = 3 * _BLOCK**2
    matcher = cv2.StereoSGBM.create(
        0, count, _BLOCK, 12 * penalty, 64 * penalty, preFilterCap=31, uniquenessRatio=5,
        speckleWindowSize=left.size // 15_000, speckleRange=2, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )  # fmt: skip
    # The matcher gives up on as many columns as it has disparities, so give it spare ones.
    left, right = (cv2.copyMakeBorder(image, 0, 0, count, 0, cv2.BORDER_REPLICATE) for image in (left, right))
    return matcher.compute(left, right)[:, count:].clip(0).astype(np.float32) / 16


def _both_ways(left: np.ndarray, right: np.ndarray, most: float) -> np.ndarray:
    forth = _one_way(left, right, most)
    back = _one_way(right[:, ::-1], left[:, ::-1], most)[:, ::-1]
    columns = np.rint(np.arange(forth.shape[1]) - forth).astype(int)
    agree = (columns >= 0) & (np.abs(np.take_along_axis(back, columns.clip(0), 1) - forth) <= 1.5)
    return np.where(agree, forth, np.float32(0))


def match_rows(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The disparity in pixels, float32 (H, W), of a rectified RGB pair; 0 where the two ways disagree.

    A quick pass over small copies finds the range to search, which may reach half the width.
    """
    height, width = left.shape[:2]
    shrink = min(1, _SURVEY_WIDTH / width)
    size = round(width * shrink), max(round(height * shrink), 8)
    small_left, small_right = (cv2.resize(x, size, interpolation=cv2.INTER_AREA) for x in (left, right))
    survey = _both_ways(small_left, small_right, size[0] / 2)
    nearest = np.quantile(survey[survey > 0], 0.999) / shrink if survey.any() else width / 4
    return _both_ways(left, right, 1.15 * nearest + 8)
