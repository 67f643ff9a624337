"""Skin within one data set, with 15% of its images held out (the thesis's tables 3.1 and 3.3)."""

import argparse
import subprocess
import sys
from pathlib import Path

from splits import clock, linked, skin_split

from wholeroom.learning.segmentation.scoring import MEASURES, evaluate_segmenter
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter

THESIS = {
    ("sfa", "unet"): 96.3,
    ("sfa", "patch"): 90.4,
    ("pratheepan", "unet"): 73.7,
    ("pratheepan", "patch"): 69.4,
}
TARGETS = {"pratheepan": 85, "sfa": 95}
RECIPES = {
    "dino": SegmenterRecipe("dino"),
    "unet": SegmenterRecipe("unet", size=128, steps=600),
    "patch": SegmenterRecipe("patch", size=128, steps=1000),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("skin", type=Path, help="holds pratheepan/ and sfa/, each with images/ and masks/")
parser.add_argument("work", type=Path, help="for models and features; skin_adaptation.py can share it")
parser.add_argument("--models", nargs="+", choices=RECIPES, default=list(RECIPES))
parser.add_argument("--sets", nargs="+", choices=TARGETS, default=list(TARGETS))
args = parser.parse_args()

met, cache = True, args.work / "cache"
for name in args.sets:
    training, test = (
        linked(args.work / f"{name}-{part}", items)
        for part, items in zip(("training", "test"), skin_split(args.skin / name), strict=True)
    )
    best = 0.0
    for model in args.models:
        folder = args.work / f"{name}-{model}"
        with clock(f"training {model} on {name}"):
            if (name, model) == ("pratheepan", "dino"):  # as a user would, with no other option
                command = (
                    Path(sys.executable).with_name("wholeroom"),
                    "train",
                    training,
                    "--model",
                    model,
                    "-o",
                    folder,
                )
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            else:
                train_segmenter(training, folder, RECIPES[model], cache=cache)
        scores = evaluate_segmenter(test, folder, cache=cache)
        figures = ", ".join(f"{measure} {scores[measure]:.1f}" for measure in ("accuracy", *MEASURES))
        print(
            f"{name}, {model}, {scores['images']} images: {figures}; "
            f"the thesis's F1: {THESIS.get((name, model), '-')}"
        )
        best = max(best, scores["f1"])
    print(f"{name}: the best F1 is {best:.1f}; the target is {TARGETS[name]}", flush=True)
    met &= best >= TARGETS[name]
sys.exit(not met)
