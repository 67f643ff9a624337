"""Adaptation of the room model to real frames."""

from pathlib import Path

import numpy as np
from PIL import Image

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets, table
from benchmarks.harness.splits import evenly_spaced, linked, room_folds
from benchmarks.harness.timing import timed
from wholeroom.capture.sources import FileEntry
from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.metrics import class_iou, confusion, mean_iou


@quick(frames=1, folds=2, steps=1, limit=3, replay="none")
def room_adaptation(
    work: Path,
    real: Path,
    generated: Path,
    model: str = "default",
    frames: int = 24,
    folds: int = 3,
    steps: int | None = None,
    replay: str | None = None,
    limit: int | None = None,
) -> Targets:
    """The room model adapted with no labels, and scored on other real rooms and on generated voxels.

    REAL holds labelled frame folders named nyuNNNN. GENERATED is a folder from `wholeroom synth` that the
    model never saw, of which `--frames` are scored.
    """
    work, unseen = work / "room-adaptation" / Path(model).name, evenly_spaced(generated, frames)

    def voxel_miou(model: str | Path) -> float:
        return evaluate(unseen, model=model)["protocols"]["sscnet"]["miou"]

    pixels, voxels, rows = 0, [], []
    for index, (training, test) in enumerate(room_folds(real, folds, limit)):
        data, adapted = linked(work / f"frames{index}", (), training), work / f"model{index}"
        settings = Adaptation(model, steps=steps, replay=replay)
        outcome, seconds = timed(adapt, data, adapted, settings, cache=work / "cache")
        counts = np.array([_pixel_counts(test, own) for own in (model, adapted)])
        pixels += counts
        voxels.append(voxel_miou(adapted))
        verdict = f"{'Adapted' if outcome.adapted else 'Source kept'}: {outcome.reason}"
        rows.append((len(training), *seconds, *map(mean_iou, counts[:, 0]), verdict))
    table(["Frames of the fold", "Time, s", "CPU time, s", "mIoU before", "After", "Outcome"], rows)

    in_colour, by_depth, source = pixels[:, 0], pixels[:, 1], voxel_miou(model)
    rows = [
        ("mIoU of real pixels, with colour", *map(mean_iou, in_colour)),
        ("Their accuracy", *(100 * counts.trace() / counts.sum() for counts in in_colour)),
        ("mIoU of real pixels, by depth alone", *map(mean_iou, by_depth)),
        (f"mIoU of the voxels of {len(unseen)} generated frames", source, np.mean(voxels)),
        *zip(wholeroom.CLASSES[1:], *map(class_iou, in_colour), strict=True),
    ]
    table(["Score", "Source", "Adapted"], rows)
    return {
        "Real pixels lose nothing": mean_iou(in_colour[1]) >= mean_iou(in_colour[0]),
        "Generated voxels lose at most 1": source - np.mean(voxels) <= 1,
    }


def _pixel_counts(entries: list[FileEntry], model: str | Path) -> np.ndarray:
    """Confusion matrices (2, 12, 12): with colour, and by depth alone."""
    counts = np.zeros((2, 12, 12), int)
    for entry in entries:
        true = np.array(Image.open(entry.labels))
        for own, rgb in zip(counts, (entry.rgb, None), strict=True):
            room = wholeroom.complete(entry.depth, rgb, camera=entry.camera, model=model)
            own += confusion(true[true > 0], room.pixel_labels[true > 0])
    return counts
