"""Classes drawn over their picture, to look at."""

import cv2
import numpy as np

from wholeroom.classes import CLASSES, COLOURS
from wholeroom.learning.segmentation.masks import unpacked
from wholeroom.models import SegmenterConfig

_LONGEST = 1024  # pixels


def overlay(picture: np.ndarray, outputs: np.ndarray, config: SegmenterConfig) -> np.ndarray:
    """Uint8 RGB, tinted and outlined. Class id 0 and unlabelled pixels are left as they are."""
    scale = min(_LONGEST / max(outputs.shape), 1)
    size = [max(round(side * scale), 1) for side in outputs.shape[::-1]]
    picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    outputs = cv2.resize(outputs, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(np.uint8)
    colours, strengths = np.zeros((256, 3)), np.zeros(256)
    for output, class_id in enumerate(config.ids):
        colours[output], strengths[output] = _colour(config, output), 0.5 * (class_id != 0)
    outline = cv2.morphologyEx(outputs, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    opacity = (strengths[outputs] * (1 + outline))[..., None]
    return np.rint(picture * (1 - opacity) + colours[outputs] * opacity).astype(np.uint8)


def _colour(config: SegmenterConfig, output: int) -> np.ndarray:
    if config.colours:
        return unpacked(np.array(config.colours[output]))
    if config.names and config.names[output] in CLASSES:
        return np.array(COLOURS[CLASSES.index(config.names[output])])
    hue = (output * 98) % 256  # steps of the golden angle keep neighbouring ids apart
    return cv2.cvtColor(np.array([[[hue, 255, 255]]], np.uint8), cv2.COLOR_HSV2RGB_FULL)[0, 0]
