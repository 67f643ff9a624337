"""The thesis's comparison of 3D networks."""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness.command import quick
from benchmarks.harness.report import table
from benchmarks.harness.splits import evenly_spaced
from benchmarks.harness.timing import timed
from wholeroom.capture.sources import list_examples
from wholeroom.classes import CLASSES
from wholeroom.learning.edgenet.training import train_edgenet
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.training import Recipe, train
from wholeroom.models import read_model

THESIS = {  # voxel mIoU on SUNCG, from its table 4.1
    "sscnet": 65.2,
    "sscnet-e": 65.7,
    "edgenet-d": 69.5,
    "edgenet-ef": 70.3,
    "edgenet-mf": 70.2,
    "edgenet-lf": 66.8,
}
MODELS = tuple(THESIS)
_OUR_STAGES, _THEIR_STAGES = {"pixels": 0.35, "voxels": 0.65}, {"whole": 0.6, "trunk": 0.4}  # of the budget


@quick(minutes=0.01, train_on=2, score_on=1, probe=2, models=["sscnet", "default"])
def networks(
    work: Path,
    frames: Path,
    unseen: Path,
    minutes: float = 30,
    train_on: int = 3000,
    score_on: int = 60,
    probe: int = 8,
    models: list[str] = MODELS,
    seed: int = 0,
) -> None:
    """SSCNet and EdgeNet, with and without edges, each trained from scratch for `--minutes` of one core.

    FRAMES and UNSEEN are folders from `wholeroom synth`, with different furniture. The thesis's networks draw
    the same crops, and train as `scripts/train_edgenet.py` does. `--models default` is ours, which pays for
    its 2D head out of the same budget. The time of `--probe` steps decides how many fit.
    A stopped run resumes, and a finished model is only scored.
    """
    torch.set_num_threads(1)
    training, work = [entry.path for entry in list_examples(frames)[:train_on]], work / "networks"
    test, by_class = evenly_spaced(unseen, score_on), []

    def fit(name: str, data: list[Path], folder: Path, steps: list[int], **options: Callable) -> None:
        if name in THESIS:
            train_edgenet(
                data, folder, model=name, whole_steps=steps[0], trunk_steps=steps[1], seed=seed, **options
            )
        else:
            recipe = Recipe(name, None, *steps, crop=24, held_out=0, seed=seed)
            train(data, folder, recipe, cache=work / "cache", device="cpu", **options)

    def rows() -> Iterator[tuple]:
        for name in models:
            folder, spent = work / f"{name}-{seed}", None
            if not (plan := folder.with_suffix(".json")).exists():
                stages = _THEIR_STAGES if name in THESIS else _OUR_STAGES
                steps = _steps_in(minutes, stages, partial(fit, name, training[:20]), probe)
                work.mkdir(parents=True, exist_ok=True)
                plan.write_text(json.dumps(steps))
            steps = json.loads(plan.read_bytes())
            if not (folder / "config.json").exists():
                spent = timed(fit, name, training, folder, steps)[1].cpu / 60
            scores = evaluate(test, model=folder, device="cpu")["protocols"]["sscnet"]
            by_class.append((name, *scores["iou"].values()))
            size = sum(weight.numel() for weight in read_model(folder).voxels.parameters())
            yield (
                name,
                *steps,
                spent,
                f"{size:,}",
                scores["completion"]["iou"],
                scores["miou"],
                THESIS.get(name),
            )

    costs = "Network", "First stage's steps", "Second's", "Minutes", "3D parameters"
    table([*costs, "Completion IoU", "Voxel mIoU", "The thesis's"], rows())
    table(["IoU", *CLASSES[1:]], by_class)


def _steps_in(minutes: float, stages: dict[str, float], fit: Callable, probe: int) -> list[int]:
    """How many steps each stage can take in its fraction of `minutes`."""
    clocks = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        fit(Path(scratch), [probe, probe], progress=lambda what, *_: clocks[what].append(time.process_time()))
    return [
        max(round(60 * minutes * fraction / np.median(np.diff(clocks[stage]))), 1)
        for stage, fraction in stages.items()
    ]
