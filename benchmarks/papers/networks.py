"""The thesis's comparison of 3D networks."""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.report import table
from benchmarks.harness.splits import evenly_spaced
from benchmarks.harness.timing import timed
from wholeroom.capture.sources import list_examples
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.training import Recipe, train
from wholeroom.models import read_model

MODELS = ["sscnet", "edgenet-d", "edgenet-mf", "default"]
HEAD_FRACTION = 0.35  # ours pays for its 2D head out of the same budget; the others do not use one


@quick(minutes=0.01, crop=16, train_on=2, score_on=1, probe=2, models=["sscnet", "default"])
def networks(
    work: Path,
    frames: Path,
    unseen: Path,
    minutes: float = 30,
    crop: int = 24,
    train_on: int = 2000,
    score_on: int = 20,
    probe: int = 5,
    models: list[str] = MODELS,
    cache: Path | None = None,
) -> None:
    """Our network beside SSCNet and EdgeNet, each trained from scratch for `--minutes` of one core.

    FRAMES and UNSEEN are folders from `wholeroom synth`, with different furniture. The time of `--probe`
    steps decides how many fit the budget. A stopped run resumes, and a finished model is only scored.
    """
    torch.set_num_threads(1)
    training, test = (
        [entry.path for entry in list_examples(frames)[:train_on]],
        evenly_spaced(unseen, score_on),
    )
    cache = cache or work / "networks" / "cache"

    def recipe(name: str, pixel_steps: int, voxel_steps: int) -> Recipe:
        ours = name.startswith("default")
        return Recipe(name, None if ours else "default", pixel_steps * ours, voxel_steps, crop, held_out=0)

    def steps_in_budget(name: str) -> list[int]:
        clocks = defaultdict(list)
        with tempfile.TemporaryDirectory() as scratch:
            train(
                training[:20],
                scratch,
                recipe(name, 3 * probe, probe),
                cache=cache,
                device="cpu",
                progress=lambda what, *_: clocks[what].append(time.process_time()),
            )
        head = HEAD_FRACTION * bool(clocks["pixels"])
        return [
            max(round(60 * minutes * fraction / np.median(np.diff(clocks[what]))), 1) if fraction else 0
            for what, fraction in (("pixels", head), ("voxels", 1 - head))
        ]

    def rows() -> Iterator[tuple]:
        for name in models:
            folder, spent = work / "networks" / name, None
            if (folder / "recipe.json").exists():
                record = json.loads((folder / "recipe.json").read_bytes())
                steps = record["pixel_steps"], record["voxel_steps"]
            else:
                steps = steps_in_budget(name)
            if not (folder / "config.json").exists():
                spent = (
                    timed(train, training, folder, recipe(name, *steps), cache=cache, device="cpu")[1].cpu
                    / 60
                )
            scores = evaluate(test, model=folder, device="cpu")["protocols"]["sscnet"]
            size = sum(weight.numel() for weight in read_model(folder).voxels.parameters())
            seconds = np.median([timed(_complete_posed, frame, folder)[1].cpu for frame in test[:3]])
            completion = (scores["completion"][measure] for measure in ("precision", "recall", "iou"))
            yield name, *steps, spent, f"{size:,}", f"{seconds:.2f}", *completion, scores["miou"]

    costs = "Network", "2D steps", "3D steps", "Minutes", "3D parameters", "CPU time a frame, s"
    table([*costs, "Completion precision", "Recall", "IoU", "Semantic mIoU"], rows())


def _complete_posed(folder: Path, model: Path) -> None:
    stored = np.load(folder / "voxels.npz")
    priors = {name: stored[name] for name in ("world_from_camera", "origin")}
    wholeroom.complete(
        folder / "depth.png",
        folder / "rgb.jpg",
        camera=folder / "camera.txt",
        model=model,
        device="cpu",
        **priors,
    )
