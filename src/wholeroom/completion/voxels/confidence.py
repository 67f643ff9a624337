"""From the 3D network's probabilities to the chance of being right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wholeroom.scene.parts import Voxels
from wholeroom.volume.grid import SEEN_SURFACE


def log_odds(confidence: np.ndarray) -> np.ndarray:
    bounded = confidence.clip(1e-4, 1 - 1e-4)
    return np.log(bounded / (1 - bounded))


def calibrated(voxels: Voxels, calibration: Sequence[float]) -> Voxels:
    """With a model's `calibration` applied to its occupied voxels. No label changes."""
    occupied, confidence = voxels.labels > 0, voxels.confidence.copy()
    slope, shift = np.reshape(calibration, (2, 2))[(voxels.visibility[occupied] != SEEN_SURFACE) * 1].T
    logits = slope * log_odds(confidence[occupied]) + shift
    confidence[occupied] = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    return replace(voxels, confidence=confidence)
