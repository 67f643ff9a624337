"""Adapt the room model with no labels, and score it on other real rooms and on generated voxels."""

import argparse
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from splits import clock, linked, room_folds

import wholeroom
from wholeroom.capture.sources import FileEntry, list_examples
from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.metrics import class_iou, confusion, mean_iou

MIN_GAIN, MAX_LOSS = 1, 1

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("real", type=Path, help="labelled frame folders named nyuNNNN")
parser.add_argument("generated", type=Path, help="a folder from `wholeroom synth` that the model never saw")
parser.add_argument("work", type=Path, help="a new folder for each --model")
parser.add_argument("--model", default="default", help="the source")
parser.add_argument("--frames", type=int, default=24, help="generated ones, evenly spaced")
parser.add_argument("--folds", type=int, default=3)
args = parser.parse_args()


def pixel_counts(frames: list[FileEntry], model: str | Path) -> np.ndarray:
    """(2, 12, 12): with colour, and by depth alone."""
    counts = np.zeros((2, 12, 12), int)
    for frame in frames:
        truth = np.array(Image.open(frame.labels))
        for own, rgb in zip(counts, (frame.rgb, None), strict=True):
            room = wholeroom.complete(frame.depth, rgb, camera=frame.camera, model=model)
            own += confusion(truth[truth > 0], room.pixel_labels[truth > 0])
    return counts


def voxel_miou(model: str | Path) -> float:
    return evaluate(generated, model=model)["protocols"]["sscnet"]["miou"]


generated = [entry.path for entry in list_examples(args.generated)]
generated = generated[:: max(len(generated) // args.frames, 1)][: args.frames]
before, after, voxels = np.zeros((2, 12, 12), int), np.zeros((2, 12, 12), int), []
with clock("in all"):
    for index, (own, others) in enumerate(room_folds(args.real, args.folds)):
        frames, model = linked(args.work / f"frames{index}", (), own), args.work / f"model{index}"
        with clock(f"adapting on {len(own)} frames"):
            outcome = adapt(frames, model, Adaptation(args.model), cache=args.work / "cache")
        old, new = pixel_counts(others, args.model), pixel_counts(others, model)
        before, after, voxels = before + old, after + new, [*voxels, voxel_miou(model)]
        print(f"{'Adapted' if outcome.adapted else 'Source kept'}: {outcome.reason}")
        print(
            f"{len(others)} other frames: mIoU {mean_iou(old[0]):.1f} to {mean_iou(new[0]):.1f}", flush=True
        )
    source = voxel_miou(args.model)

for name, old, new in zip(("with colour", "by depth alone"), before, after, strict=True):
    accuracy = [100 * counts.trace() / counts.sum() for counts in (old, new)]
    print(
        f"Real pixels {name}: mIoU {mean_iou(old):.1f} to {mean_iou(new):.1f}, "
        f"accuracy {accuracy[0]:.1f} to {accuracy[1]:.1f}"
    )
changes = zip(wholeroom.CLASSES[1:], class_iou(after[0]) - class_iou(before[0]), strict=True)
print("  ".join(f"{name} {change:+.1f}" for name, change in changes if np.isfinite(change)))
gain, loss = mean_iou(after[0]) - mean_iou(before[0]), source - np.mean(voxels)
print(f"Voxel mIoU on {len(generated)} generated frames: {source} to {voxels}")
print(f"It gains {gain:.1f} (at least {MIN_GAIN} is wanted) and loses {loss:.1f} (at most {MAX_LOSS})")
sys.exit(not (gain >= MIN_GAIN and loss <= MAX_LOSS))
