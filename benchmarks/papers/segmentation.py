"""2D segmentation: the thesis's skin experiments, and Handa's SegNet on generated depth."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets, table
from benchmarks.harness.splits import linked, random_split, room_folds
from benchmarks.harness.timing import timed
from wholeroom.capture.sources import list_pictures
from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.segmentation.scoring import evaluate_segmenter, scores_of
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.models import read_segmenter

RECIPES = {
    "dino": SegmenterRecipe("dino"),  # the defaults of `wholeroom train --model dino`
    "unet": SegmenterRecipe("unet", size=128, steps=600),
    "patch": SegmenterRecipe("patch", size=128, steps=1000),
}
TARGET_F1 = {"pratheepan": 85, "sfa": 95}
THESIS_F1 = {"pratheepan": {"unet": 73.7, "patch": 69.4}, "sfa": {"unet": 96.3, "patch": 90.4}}
THESIS_ADAPTED_F1 = {  # by the percentage of SFA's labels
    "source only": {0: 80.7},
    "target only": {5: 93.5, 10: 94.5, 50: 95.7},
    "fine-tune": {5: 93.7, 10: 94.7, 50: 95.7},
    "pseudo-labels": {0: 82.5, 5: 83.4, 10: 83.6, 50: 90.6},
    "combined": {0: 83.0, 5: 84.1, 10: 84.5, 50: 92.9},
}
MODELS = tuple(RECIPES)
HANDA = {  # accuracy and mean recall with 795 real frames: without dropout, and with it
    "generated only": ((54.4, 42.6), (54.6, 43.2)),
    "real only": ((63.8, 53.7), (65.7, 56.9)),
    "generated, then fine-tuned": ((67.4, 59.1), (68.0, 59.9)),
}


@quick(models=["unet"], steps=2, limit=8)
def skin(
    work: Path, data: Path, models: list[str] = MODELS, steps: int | None = None, limit: int | None = None
) -> Targets:
    """Skin within one data set, with 15% of its images held out: the thesis's tables 3.1 and 3.3.

    DATA holds pratheepan/ and sfa/, each with images/ and masks/.
    """
    work, measures, targets = work / "skin", ("accuracy", "iou", "precision", "recall", "f1"), {}
    for name, target in TARGET_F1.items():
        test, rows, best = linked(work / f"{name}-test", random_split(data / name, limit)[1]), [], 0
        for model in models:
            folder, seconds = timed(_skin_model, work, data / name, model, steps, limit)
            scores = evaluate_segmenter(test, folder, cache=work / "cache")
            rows.append((model, seconds.cpu, *map(scores.get, measures), THESIS_F1[name].get(model)))
            best = max(best, scores["f1"])
        table(
            [f"{name}, {scores['images']} images", "CPU time to train, s", *measures, "The thesis's F1"], rows
        )
        targets[f"An F1 of {target} on {name}"] = best >= target
    return targets


def _skin_model(work: Path, data: Path, model: str, steps: int | None, limit: int | None) -> Path:
    folder, recipe = work / f"{data.name}-{model}", RECIPES[model]
    training = linked(work / f"{data.name}-training", random_split(data, limit)[0])
    train_segmenter(training, folder, replace(recipe, steps=steps or recipe.steps), cache=work / "cache")
    return folder


@quick(model="unet", source_steps=2, steps=1, limit=8, percent=[0, 50])
def skin_adaptation(
    work: Path,
    data: Path,
    model: str = "dino",
    percent: list[int] = (0, 5, 10, 50),
    steps: int = 120,
    source_steps: int | None = None,
    limit: int | None = None,
) -> Targets:
    """From Pratheepan to SFA, by each method with each `--percent` of SFA's labels: the thesis's table 3.6.

    DATA is that of `papers skin`, whose model of Pratheepan is the source. `--steps` are those of each stage.
    """
    work, rows = work / "skin", []
    source, cache = _skin_model(work, data / "pratheepan", model, source_steps, limit), work / "cache"
    training, held_out = random_split(data / "sfa", limit)
    test = linked(work / "sfa-test", held_out)

    def fit(method: str, labels: int) -> tuple[Path, str]:
        folder, count = work / f"{model}-{method}-{labels}-{steps}", round(labels / 100 * len(training))
        if method == "source only":
            return source, ""
        if method == "target only":
            recipe = SegmenterRecipe(model, steps=steps, size=read_segmenter(source).config.size, held_out=0)
            train_segmenter(
                linked(work / f"sfa-{labels}-only", training[:count]), folder, recipe, cache=cache
            )
            return folder, ""
        images = linked(work / f"sfa-{labels}", training[:count], training[count:])
        outcome = adapt(images, folder, Adaptation(str(source), method, steps=steps), cache=cache)
        return folder, f"{'Adapted' if outcome.adapted else 'Source kept'}: {outcome.reason}"

    for method, thesis in THESIS_ADAPTED_F1.items():
        for labels in sorted(thesis.keys() & percent):
            (folder, outcome), seconds = timed(fit, method, labels)
            f1 = evaluate_segmenter(test, folder, cache=cache)["f1"]
            rows.append((method, labels, f1, thesis[labels], seconds.cpu, outcome))
    table(["Method", "Labels, %", "F1", "The thesis's", "CPU time, s", "Outcome"], rows)
    unsupervised = [f1 for _, labels, f1, *_ in rows if not labels]
    return {"An F1 of 88 with no label of SFA": max(unsupervised) >= 88} if unsupervised else {}


@quick(frames=2, size=64, steps=(1, 1, 1), dropout=[0.2], folds=2, limit=3)
def segnet_dha(
    work: Path,
    real: Path,
    generated: Path,
    frames: int = 800,
    size: int = 128,
    steps: tuple[int, int, int] = (700, 150, 80),
    dropout: list[float] = (0, 0.2),
    folds: int = 3,
    limit: int | None = None,
) -> None:
    """SegNet on depth, height and angle, trained on generated frames, real ones and both: Handa's experiment.

    REAL holds labelled frame folders named nyuNNNN, and GENERATED is a folder from `wholeroom synth`.
    `--steps` are on generated frames, on real ones, and of fine-tuning. One generated room in twenty is held
    out, so that the TensorBoard curves in `--work` show whether that training converged.
    """
    work, rows = work / "segnet-dha", []
    synthetic, cache = linked(work / "generated", list_pictures(generated)[:frames]), work / "cache"

    def trained(data: Path, name: str, rate: float, steps: int, start: Path | None = None) -> Path:
        held_out = 0.05 if data == synthetic else 0
        recipe = SegmenterRecipe("segnet", start and str(start), steps, size, "dha", rate, held_out=held_out)
        train_segmenter(data, folder := work / f"{name}-{rate}", recipe, cache=cache)
        return folder

    for rate in dropout:
        pretrained, counts = trained(synthetic, "generated", rate, steps[0]), np.zeros((3, 11, 11), int)
        for index, fold in enumerate(room_folds(real, folds, limit)):
            training, test = (
                linked(work / f"fold{index}-training", fold[0]),
                linked(work / f"fold{index}-test", fold[1]),
            )
            from_scratch = trained(training, f"real{index}", rate, steps[1])
            tuned = trained(training, f"tuned{index}", rate, steps[2], pretrained)
            counts += [
                evaluate_segmenter(test, own, cache=cache)["counts"]
                for own in (pretrained, from_scratch, tuned)
            ]
        for (name, published), own in zip(HANDA.items(), counts, strict=True):
            scores = scores_of(own, read_segmenter(pretrained).config)
            rows.append(
                (name, rate, scores["accuracy"], scores["recall"], scores["iou"], *published[rate > 0])
            )
    rows.append(
        ("always the commonest class", None, 100 * counts[0].sum(1).max() / counts[0].sum(), *[None] * 4)
    )
    table(
        ["Trained on", "Dropout", "Accuracy", "Mean recall", "mIoU", "Handa's accuracy", "His recall"], rows
    )
