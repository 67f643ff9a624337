"""Scores from a confusion matrix."""

import numpy as np

from wholeroom.classes import CLASSES


def confusion(ground_truth: np.ndarray, prediction: np.ndarray, classes: int = len(CLASSES)) -> np.ndarray:
    """Counts (classes, classes), with a row for each true class."""
    pairs = ground_truth.ravel().astype(np.int64) * classes + prediction.ravel()
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """IoU, precision, recall and F1 in percent, each (..., C), of counts (..., C, C). 0 / 0 gives 0."""
    hits, actual, predicted = counts.diagonal(0, -2, -1), counts.sum(-1), counts.sum(-2)
    both = actual + predicted
    totals = {"iou": both - hits, "precision": predicted, "recall": actual, "f1": both / 2}
    return {name: 100 * hits / np.maximum(total, 1) for name, total in totals.items()}


def class_iou(counts: np.ndarray, first: int = 1) -> np.ndarray:
    """Percent, for the classes from `first` on; NaN for one that the ground truth does not hold."""
    return np.where(counts.sum(1) > 0, class_scores(counts)["iou"], np.nan)[first:]


def mean_iou(counts: np.ndarray, first: int = 1) -> float:
    iou = class_iou(counts, first)
    return float(np.nanmean(iou)) if np.isfinite(iou).any() else float("nan")


def all_predicted_as(label: int, counts: np.ndarray) -> np.ndarray:
    """The counts (..., C, C) of the baseline that gives one class to the same ground truth."""
    return counts.sum(-1, keepdims=True) * (np.arange(counts.shape[-1]) == label)
