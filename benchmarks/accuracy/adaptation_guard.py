"""How well `adapt` tells a better model from a worse one, without labels."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets, table
from benchmarks.harness.splits import linked
from wholeroom.capture.sources import FileEntry, list_examples, list_labelled_captures, list_pictures
from wholeroom.classes import BED, CHAIR, FLOOR, FURNITURE, OBJECTS, SOFA, TABLE, UNKNOWN, WALL
from wholeroom.learning.adaptation.evidence import MIN_FRACTION
from wholeroom.learning.adaptation.guard import drift, judge
from wholeroom.learning.adaptation.methods import Methods
from wholeroom.learning.adaptation.rooms import RoomTask
from wholeroom.learning.adaptation.segmenters import SegmenterTask
from wholeroom.learning.adaptation.task import Target, Task
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.metrics import class_scores, confusion
from wholeroom.learning.segmentation.samples import Sample
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.models import SHIPPED, read_model

PLENTIFUL = (FLOOR, TABLE, WALL, CHAIR, BED, SOFA, FURNITURE, OBJECTS)
SIZES = {"dino": 168, "patch": 40}  # of the 2D models
Trial = tuple[float, bool, bool]  # the true gain in mIoU; whether the collapse checks accept; the whole guard


@quick(search=12, each=2, places=1, source_frames=2, source_steps=2, steps=2)
def adaptation_guard(
    work: Path,
    generated: Path,
    search: int = 300,
    each: int = 5,
    places: int = 16,
    source_frames: int = 64,
    source_steps: int = 1000,
    steps: int = 60,
    kinds: list[str] = ("room", *SIZES),
) -> Targets:
    """How often label-free `adapt` accepts a worse model or refuses a better one, by held-back labels.

    GENERATED is a folder from `wholeroom synth`. A place is the `--each` frames, of its last `--search`, that
    have most of one class, with those that have most of another. Its first frames are for replay, and train
    the 2D models. The measure is the place's mIoU, over the classes that cover 1% of it.
    """
    work, entries = work / "adaptation-guard", list_examples(generated)
    known, pool = linked(work / "source", entries[: 2 * source_frames : 2]), entries[-search:]
    fractions = np.array([_fractions(entry) for entry in pool])
    groups = [[pool[i] for i in np.argsort(-fractions[:, own])[:each]] for own in PLENTIFUL]
    pairs = [
        {*first, *second}
        for step in (1, 2, 3)
        for first, second in zip(groups, np.roll(groups, -step, 0), strict=True)
    ]
    chosen = [sorted(entry.name for entry in pair) for pair in pairs[:places]]
    frames, run = {entry for pair in pairs[:places] for entry in pair}, Run.of(work / "runs", work / "cache")
    trials: dict[str, list[Trial]] = {}
    for look in ("colour", "dim colour", "depth alone"):
        data = _altered(frames, work / look, look)
        if "room" in kinds:
            task = RoomTask(SHIPPED, list_labelled_captures(data), run, None, None, str(known))
            samples = _samples(task, chosen)
            trials.setdefault("Room model", []).extend(_trial(task, own, task.balanced) for own in samples)
            trials.setdefault("Room model with wrong class priors", []).extend(
                _with_wrong_priors(task, samples)
            )
        for name in (name for name in kinds if name in SIZES and look != "depth alone"):
            if not (work / name / "config.json").exists():
                recipe = SegmenterRecipe(name, steps=source_steps, size=SIZES[name], held_out=0)
                train_segmenter(known, work / name, recipe, cache=run.cache, device="cpu")
            task = SegmenterTask(work / name, list_pictures(data), run, None, None)
            for index, own in enumerate(_samples(task, chosen)):
                own_run = replace(run, output=run.output / f"{name} {look} {index} {steps}")
                method = partial(_self_trained, task, steps, own_run)
                trials.setdefault(f"`{name}`", []).append(_trial(task, own, method))

    rows, targets = [], {}
    for name, own in trials.items():
        change, *verdicts = map(np.array, zip(*own, strict=True))
        for guard, accepted in zip(("Collapse checks alone", "All checks"), verdicts, strict=True):
            worse, better, returned = (
                accepted[change < 0],
                ~accepted[change > 0],
                np.where(accepted, change, 0),
            )
            counts = (f"{wrong.sum()} of {len(wrong)}" for wrong in (worse, better))
            rows.append((name, guard, *counts, returned.mean(), returned.min()))
        targets[f"{name}: at most 10% of worse models are accepted"] = worse.sum() <= 0.1 * len(worse)
    table(["Source", "Guard", "Worse, accepted", "Better, refused", "Mean gain", "Worst"], rows, 2)
    return targets


def _fractions(entry: FileEntry) -> np.ndarray:
    labels = np.array(Image.open(entry.labels))
    return np.bincount(labels.ravel(), minlength=12) / labels.size


def _altered(entries: set[FileEntry], folder: Path, look: str) -> Path:
    """Copies, as another camera would have taken them. They are written once, for the feature cache."""
    for entry in entries:
        if not (own := folder / entry.name).exists():
            own.mkdir(parents=True)
            for file in (entry.depth, entry.camera, entry.labels):
                shutil.copyfile(file, own / file.name)
            picture = cv2.imread(str(entry.rgb))
            if look == "dim colour":
                picture = np.random.default_rng(0).normal(0.2 * picture, 6).clip(0, 255).astype(np.uint8)
            if look != "depth alone":
                cv2.imwrite(str(own / "rgb.png"), picture)
    return folder


def _samples(task: RoomTask | SegmenterTask, places: list[list[str]]) -> list[list[Sample]]:
    """Each place's samples. The task remembers its predictions from now on, since places share frames."""
    by_name = {(path if path.is_dir() else path.parent).name: own for path, own in task.prepare().items()}
    predict = task.probabilities
    remembered = lru_cache(512)(lambda net, file: predict(net, Sample(file, None)))
    task.probabilities = lambda net, sample: remembered(net, sample.cached)
    return [[sample for name in names for sample in by_name.get(name, ())] for names in places]


def _with_wrong_priors(task: RoomTask, places: list[list[Sample]]) -> Iterator[Trial]:
    """A source that favours some classes, which is the fault that rebalancing is there to mend."""
    task.source = task.model.pixels = read_model(SHIPPED).pixels.requires_grad_(False)
    shift = torch.from_numpy(np.random.default_rng(0).normal(0, 1.5, 11))
    for layer in (task.source.out_cells, task.source.local.out):
        layer.bias[:11] += shift
    return (_trial(task, own, task.balanced) for own in places)


def _self_trained(task: SegmenterTask, steps: int, run: Run, samples: list[Sample]) -> torch.nn.Module:
    return Methods(task, Target([], samples, []), steps, task.rate, 0, run).apply("pseudo-labels")


def _trial(task: Task, samples: list[Sample], method: Callable[[list[Sample]], torch.nn.Module]) -> Trial:
    unlabelled = [replace(sample, labels=None) for sample in samples]
    net = method(unlabelled)
    old, new = ([task.probabilities(own, sample) for sample in samples] for own in (task.source, net))
    return (
        _mean_iou(samples, new) - _mean_iou(samples, old),
        drift(old, new, task.names).accepted,
        judge(task, Target([], unlabelled, []), net).accepted,
    )


def _mean_iou(samples: list[Sample], probabilities: list[np.ndarray]) -> float:
    """A class with a handful of pixels would decide the plain mean, by chance."""
    counts = sum(
        confusion(sample.labels[sample.labels != UNKNOWN], own.argmax(0)[sample.labels != UNKNOWN], len(own))
        for sample, own in zip(samples, probabilities, strict=True)
    )
    return class_scores(counts)["iou"][counts.sum(1) >= MIN_FRACTION * counts.sum()].mean()
