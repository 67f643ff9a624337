"""Scores from a table of counts."""

import numpy as np

from wholeroom.classes import CLASSES


def confusion(truth: np.ndarray, guess: np.ndarray, count: int = len(CLASSES)) -> np.ndarray:
    """Counts (count, count), with a row for each true class."""
    pairs = truth.ravel().astype(np.int64) * count + guess.ravel()
    return np.bincount(pairs, minlength=count**2).reshape(count, count)


def class_iou(counts: np.ndarray) -> np.ndarray:
    """Percent, for each class but 0; NaN for one that the truth does not hold."""
    hits, true = counts.diagonal()[1:], counts.sum(1)[1:]
    return np.where(true > 0, 100 * hits / np.maximum(true + counts.sum(0)[1:] - hits, 1), np.nan)


def mean_iou(counts: np.ndarray) -> float:
    iou = class_iou(counts)
    return float(np.nanmean(iou)) if np.isfinite(iou).any() else float("nan")
