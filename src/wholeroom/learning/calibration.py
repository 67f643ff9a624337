"""Make `confidence` the chance that an occupied voxel's class is right, by Platt's scaling."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from wholeroom._runtime.progress import Progress
from wholeroom.completion.voxels.confidence import log_odds
from wholeroom.learning.evaluation import compare
from wholeroom.volume.grid import SEEN_SURFACE

_MAX_FRAMES = 60
_MIN_SLOPE = 0.05  # so that voxels keep their order


def calibrate(sources: Sequence[Path], progress: Progress, **options: Any) -> tuple[float, ...]:
    """A Config's `calibration`, from frames with voxel truth. `options` name an uncalibrated model."""
    chosen, rows = sources[:: -(-len(sources) // _MAX_FRAMES)], []
    for done, source in enumerate(chosen, 1):
        voxels = compare(source, colour=done % 3 > 0, **options).voxels
        assert voxels is not None
        claimed = voxels.masks["sscnet"].semantic & (voxels.guess > 0)
        columns = voxels.confidence, voxels.guess == voxels.truth, voxels.visibility == SEEN_SURFACE
        rows.append([column[claimed] for column in columns])
        progress("calibrating", done, len(chosen))
    confidence, right, seen = (np.concatenate(column) for column in zip(*rows, strict=True))
    return (*platt(confidence[seen], right[seen]), *platt(confidence[~seen], right[~seen]))


def platt(confidence: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """The slope and shift of the logit that make `confidence` (N,) likeliest as the chance of `right`."""
    design = np.column_stack([log_odds(confidence), np.ones(len(confidence))])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits, change = design @ line, line - (1, 0)  # with few voxels, little changes
        value = (np.logaddexp(0, logits) - right * logits).sum() + change @ change
        return value, (expit(logits) - right) @ design + 2 * change

    slope, shift = minimize(loss, (1, 0), jac=True, bounds=((_MIN_SLOPE, 10), (-10, 10))).x
    return round(float(slope), 3), round(float(shift), 3)
