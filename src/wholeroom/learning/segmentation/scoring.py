"""Score a 2D model at its images' own sizes, by the thesis's measures (3.3.3)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wholeroom._runtime.ownership import check_replaceable
from wholeroom._runtime.paths import PathLike, Paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.learning.metrics import confusion
from wholeroom.learning.segmentation.legend import UNLABELLED, outputs_of
from wholeroom.learning.segmentation.listing import Item, find_items
from wholeroom.learning.segmentation.prediction import Labeller, write_png
from wholeroom.learning.segmentation.samples import check_items, mask_of, reading_for
from wholeroom.models import SegmenterConfig

MEASURES = ("iou", "precision", "recall", "f1")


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
    """Scores in percent over all labelled pixels, ready for JSON.

    `overlays` is a folder for a picture of each image, with the truth on the left and the model on the right.
    """
    items, labeller = find_items(data), Labeller(model, backbone=backbone, device=device, cache=cache)
    masks = check_items(items, labeller.encoder, progress)
    tables = outputs_of(
        labeller.model.config, masks, reading_for(items, class_map, ignore, labeller.model.config)
    )
    return score_items(labeller, items, tables, user_path(overlays) if overlays else None, progress)


def score_items(
    labeller: Labeller,
    items: Sequence[Item],
    tables: Sequence[np.ndarray],
    overlays: Path | None,
    progress: Progress,
) -> dict[str, Any]:
    if overlays:
        check_replaceable(overlays, (f"{item.name}.png" for item in items))
    classes = len(labeller.model.config.ids)
    counts = np.zeros((classes, classes), int)
    for done, (item, table) in enumerate(zip(items, tables, strict=True), 1):
        own = labeller.encoder(item)
        truth, guess = table[mask_of(item, own.shape).places], labeller.outputs(own)
        counts += confusion(truth[truth != UNLABELLED], guess[truth != UNLABELLED], classes)
        if overlays:
            write_png(overlays, item, labeller.overlay(item, own, truth, guess))
        progress("scoring", done, len(items))
    return {"images": len(items), **scores_of(counts, labeller.model.config), "counts": counts.tolist()}


def scores_of(counts: np.ndarray, config: SegmenterConfig) -> dict[str, Any]:
    """The headline is the second class's where there are two, and else the mean of those in the truth."""
    hits, true, said = counts.diagonal(), counts.sum(1), counts.sum(0)
    ratios = hits, hits, hits, 2 * hits
    table = 100 * np.array(ratios) / np.maximum([true + said - hits, said, true, true + said], 1)

    def rounded(values: np.ndarray) -> dict[str, float]:
        return dict(zip(MEASURES, values.round(2).tolist(), strict=True))

    present = np.flatnonzero(true)
    headline = table[:, 1] if len(true) == 2 else table[:, present].sum(1) / max(len(present), 1)
    return {
        "accuracy": round(100 * float(hits.sum() / max(true.sum(), 1)), 2),
        **rounded(headline),
        "classes": {class_names(config)[output]: rounded(table[:, output]) for output in present},
    }


def class_names(config: SegmenterConfig) -> tuple[str, ...]:
    return config.names or tuple(f"class {class_id}" for class_id in config.ids)
