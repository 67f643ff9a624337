"""Handa's experiment: SegNet on DHA from generated frames, real ones and both, in folds of rooms."""

import argparse
from pathlib import Path

import numpy as np
from splits import clock, linked, room_folds

from wholeroom.capture.sources import list_pictures
from wholeroom.learning.segmentation.scoring import evaluate_segmenter, scores_of
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.models import read_segmenter

# Percent of pixels, and mean recall of the 11 classes, with 795 real frames: without dropout, and with it.
TALK = {
    "generated only": ((54.4, 42.6), (54.6, 43.2)),
    "real only": ((63.8, 53.7), (65.7, 56.9)),
    "generated, then fine-tuned": ((67.4, 59.1), (68.0, 59.9)),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("real", type=Path, help="labelled frame folders named nyuNNNN")
parser.add_argument("generated", type=Path, help="a folder from `wholeroom synth`")
parser.add_argument("work", type=Path)
parser.add_argument("--frames", type=int, default=800, help="generated ones")
parser.add_argument("--size", type=int, default=128)
parser.add_argument("--steps", type=int, nargs=3, default=(700, 150, 80), help="for each of the three")
parser.add_argument("--dropout", type=float, nargs="+", default=(0, 0.2))
parser.add_argument("--folds", type=int, default=3)
args = parser.parse_args()

cache = args.work / "cache"
generated = linked(args.work / "generated", list_pictures(args.generated)[: args.frames])
folds = [
    [
        linked(args.work / f"fold{index}-{part}", items)
        for part, items in zip(("training", "test"), fold, strict=True)
    ]
    for index, fold in enumerate(room_folds(args.real, args.folds))
]


def trained(data: Path, name: str, dropout: float, steps: int, start: Path | None = None) -> Path:
    folder = args.work / f"{name}-{dropout}"
    recipe = SegmenterRecipe("segnet", start and str(start), steps, args.size, "dha", dropout, held_out=0)
    train_segmenter(data, folder, recipe, cache=cache)
    return folder


for dropout in args.dropout:
    with clock(f"dropout {dropout}"):
        first = trained(generated, "generated", dropout, args.steps[0])
        counts = np.zeros((len(TALK), 11, 11), int)
        for index, (training, test) in enumerate(folds):
            real = trained(training, f"real{index}", dropout, args.steps[1])
            tuned = trained(training, f"tuned{index}", dropout, args.steps[2], first)
            counts += [evaluate_segmenter(test, own, cache=cache)["counts"] for own in (first, real, tuned)]
    for (name, talk), own in zip(TALK.items(), counts, strict=True):
        scores = scores_of(own, read_segmenter(first).config)
        print(
            f"dropout {dropout}, {name}: {scores['accuracy']:.1f}% of pixels, "
            f"mean recall {scores['recall']:.1f}, mIoU {scores['iou']:.1f}; the talk: {talk[dropout > 0]}",
            flush=True,
        )
print(f"Calling every pixel by the commonest class: {100 * counts[0].sum(1).max() / counts[0].sum():.1f}%")
