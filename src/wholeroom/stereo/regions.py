"""What colour says about stereo depth: where it can be trusted, and which pixels share a plain surface."""

from functools import partial

import cv2
import numpy as np

from wholeroom.stereo.sphere import components, seamless

PLAIN_EDGES = 30, 70  # Canny's thresholds
FAINT_EDGES = 8, 24  # these part a white pillar from a white ceiling, but shatter a wooden floor
_SAME_COLOUR = 4  # the most that a channel changes between neighbours in one region
_BAND = 5  # pixels across an edge in which its match holds


def _dilate(mask: np.ndarray, size: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((size, size), np.uint8)) > 0


def _trust_and_borders(rgb: np.ndarray, thresholds: tuple[int, int], vertical_pair: bool) -> np.ndarray:
    smooth = cv2.bilateralFilter(rgb, 5, 20, 2)
    edges = cv2.Canny(smooth, *thresholds) > 0
    slopes = (np.abs(cv2.Sobel(smooth, cv2.CV_16S, dx, 1 - dx)) for dx in (1, 0))
    across, down = (np.maximum.reduce(cv2.split(slope)) for slope in slopes)
    # An edge that runs along the baseline looks the same at every disparity.
    matchable = 2 * down > across if vertical_pair else 2 * across > down
    borders = _dilate(edges, 3) | (np.maximum(across, down) > 8 * _SAME_COLOUR)  # Sobel's gain is 8
    return np.stack([_dilate(edges & matchable, _BAND), borders], -1)


def find_regions(rgb: np.ndarray, thresholds: tuple[int, int], wrap: bool) -> tuple[np.ndarray, np.ndarray]:
    """The mask (H, W) of pixels near matchable edges, and regions of one colour (H, W), numbered from 1.

    `wrap` marks the upper picture of a 360° pair; otherwise the pair stood side by side.
    """
    # The thresholds assume a well-exposed picture, so lift a dim one until its median is mid-grey.
    median = np.clip(np.median(rgb[::4, ::4]), 16, 128) / 255
    curve = 255 * np.linspace(0, 1, 256) ** (np.log(128 / 255) / np.log(median))
    lifted = cv2.LUT(rgb, np.rint(curve).astype(np.uint8))
    find = partial(_trust_and_borders, thresholds=thresholds, vertical_pair=wrap)
    masks = seamless(find, lifted, 16) if wrap else find(lifted)
    regions = components(~masks[..., 1], wrap)
    # Borders were widened to close their gaps; give the regions that pixel back.
    grown = cv2.dilate(regions.astype(np.float32), np.ones((3, 3), np.uint8)).astype(regions.dtype)
    return masks[..., 0], np.where(regions > 0, regions, grown)
