"""From Pratheepan to SFA, by each method at each share of SFA's labels (the thesis's table 3.6)."""

import argparse
import sys
from pathlib import Path

from splits import clock, linked, skin_split

from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.segmentation.scoring import evaluate_segmenter
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.models import SEGMENTERS, read_segmenter

TARGET, SOURCE_ONLY = 88, 80.7
THESIS = {
    "target only": {5: 93.5, 10: 94.5, 50: 95.7},
    "fine-tune": {5: 93.7, 10: 94.7, 50: 95.7},
    "pseudo-labels": {0: 82.5, 5: 83.4, 10: 83.6, 50: 90.6},
    "combined": {0: 83.0, 5: 84.1, 10: 84.5, 50: 92.9},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("skin", type=Path, help="holds pratheepan/ and sfa/, each with images/ and masks/")
parser.add_argument("work", type=Path, help="for models and features; skin.py can share it")
parser.add_argument("--model", choices=SEGMENTERS, default="dino")
parser.add_argument("--source", type=Path, help="a model of Pratheepan, such as skin.py's; or one is trained")
parser.add_argument("--steps", type=int, default=120, help="of each stage, and of target-only training")
parser.add_argument("--shares", type=int, nargs="+", default=[0, 5, 10, 50], choices=[0, 5, 10, 50])
args = parser.parse_args()

cache, source = args.work / "cache", args.source or args.work / f"{args.model}-source"
if not args.source:
    pictures = linked(args.work / "pratheepan-training", skin_split(args.skin / "pratheepan")[0])
    train_segmenter(pictures, source, SegmenterRecipe(args.model), cache=cache)
size = read_segmenter(source).config.size
training, held_out = skin_split(args.skin / "sfa")
test = linked(args.work / "sfa-test", held_out)
best = evaluate_segmenter(test, source, cache=cache)["f1"]
print(f"source only: F1 {best:.1f}; the thesis: {SOURCE_ONLY}", flush=True)

for share in args.shares:
    count = round(share / 100 * len(training))
    for method in (method for method in THESIS if share in THESIS[method]):
        folder, note = args.work / f"{args.model}-{method}-{share}-{args.steps}", ""
        with clock(method):
            if method == "target only":
                data = linked(args.work / f"sfa-{share}-only", training[:count])
                train_segmenter(
                    data,
                    folder,
                    SegmenterRecipe(args.model, steps=args.steps, size=size, held_out=0),
                    cache=cache,
                )
            else:
                data = linked(args.work / f"sfa-{share}", training[:count], training[count:])
                outcome = adapt(data, folder, Adaptation(str(source), method, steps=args.steps), cache=cache)
                note = f" ({'adapted' if outcome.adapted else 'source kept'}: {outcome.reason})"
        f1 = evaluate_segmenter(test, folder, cache=cache)["f1"]
        print(
            f"{share}% of labels, {method}: F1 {f1:.1f}; the thesis: {THESIS[method][share]}{note}",
            flush=True,
        )
        best = best if share else max(best, f1)
print(f"With no label of SFA the best F1 is {best:.1f}; the target is {TARGET}")
sys.exit(best < TARGET)
