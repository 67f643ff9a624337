"""Score a 2D model at its images' own sizes, by the thesis's measures (3.3.3)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wholeroom._runtime.ownership import check_replaceable
from wholeroom._runtime.paths import PathLike, Paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.sources import FileEntry, list_pictures
from wholeroom.classes import UNKNOWN
from wholeroom.learning.metrics import class_scores, confusion
from wholeroom.learning.segmentation.legend import outputs_of
from wholeroom.learning.segmentation.prediction import Labeller, write_png
from wholeroom.learning.segmentation.samples import check_entries, mask_of, mask_options
from wholeroom.models import SegmenterConfig


def evaluate_segmenter(
    data: Paths,
    model: PathLike,
    *,
    class_map: str | None = None,
    ignore: int | None = None,
    overlays: PathLike | None = None,
    cache: PathLike | None = None,
    backbone: PathLike | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Score a 2D model over all labelled pixels, at the images' own sizes.

    Args:
        data: one or more folders with images/ and masks/, or of frame folders.
        model: a 2D model's folder.
        class_map: the NYU label set that the masks hold, such as "nyu40-to-11".
        ignore: the id in the masks that means unlabelled.
        overlays: a folder for a picture of each image, with the ground truth left and the prediction right.
        cache: a folder in which the images' features are kept between calls.
        backbone: a folder with DINOv2-small, instead of a download.
        device: "cpu" or "cuda". None is "cuda" where there is a GPU.
        progress: called with what is being done, how much is done, and the total.

    Returns:
        A dict for JSON. "accuracy", "iou", "precision", "recall" and "f1" are in percent: class 1's where
        there are two classes, and otherwise the mean over those in the ground truth. "classes" has each
        class's own, "counts" is the confusion matrix, and "images" is their number.

    Example:
        ```python
        evaluate_segmenter("test_photos", "skin")["f1"]
        ```
    """
    entries, labeller = list_pictures(data), Labeller(model, backbone=backbone, device=device, cache=cache)
    masks = check_entries(entries, labeller.encoder, progress)
    config = labeller.model.config
    tables = outputs_of(config, masks, mask_options(entries, class_map, ignore, config))
    pairs = list(zip(entries, tables, strict=True))
    return score_entries(labeller, pairs, user_path(overlays) if overlays else None, progress)


def score_entries(
    labeller: Labeller,
    pairs: Sequence[tuple[FileEntry, np.ndarray]],
    overlays: Path | None,
    progress: Progress,
) -> dict[str, Any]:
    """Each entry comes with its mask's table from `outputs_of`."""
    if overlays:
        check_replaceable(overlays, (f"{entry.name}.png" for entry, _ in pairs))
    classes = len(labeller.model.config.ids)
    counts = np.zeros((classes, classes), int)
    for done, (entry, table) in enumerate(pairs, 1):
        own = labeller.encoder(entry)
        labels, prediction = table[mask_of(entry, own.shape).places], labeller.outputs(own)
        counts += confusion(labels[labels != UNKNOWN], prediction[labels != UNKNOWN], classes)
        if overlays:
            write_png(overlays, entry, labeller.overlay(entry, own, labels, prediction))
        progress("scoring", done, len(pairs))
    return {"images": len(pairs), **scores_of(counts, labeller.model.config), "counts": counts.tolist()}


def scores_of(counts: np.ndarray, config: SegmenterConfig) -> dict[str, Any]:
    """The headline is the second class's where there are two, and else the mean of those present."""
    scores, present = class_scores(counts), np.flatnonzero(counts.sum(1))

    def mean_over(outputs: Any) -> dict[str, float]:
        return {
            name: round(float(own[outputs].sum() / max(len(outputs), 1)), 2) for name, own in scores.items()
        }

    return {
        "accuracy": round(100 * float(counts.trace() / max(counts.sum(), 1)), 2),
        **mean_over([1] if len(counts) == 2 else present),
        "classes": {class_names(config)[output]: mean_over([output]) for output in present},
    }


def class_names(config: SegmenterConfig) -> tuple[str, ...]:
    return config.names or tuple(f"class {class_id}" for class_id in config.ids)
