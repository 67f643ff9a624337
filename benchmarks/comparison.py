"""The thesis's comparison: each network trained from nothing for the same CPU time, and scored alike.

A stopped run resumes. Models that are finished are only scored.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import wholeroom
from wholeroom.capture.sources import list_examples
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.training import Recipe, train
from wholeroom.models import read_model

HEAD_SHARE = 0.35  # ours pays for its 2D head out of the same budget; the others do not use one
PROBE = 5  # steps

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("frames", type=Path, help="generated frames to train on")
parser.add_argument("unseen", type=Path, help="generated frames with other furniture")
parser.add_argument("output", type=Path)
parser.add_argument("--cache", type=Path, help="prepared frames, to share with other runs")
parser.add_argument("--minutes", type=float, default=30, help="of one core, for each network")
parser.add_argument("--crop", type=int, default=24)
parser.add_argument("--train-on", type=int, default=2000, help="frames")
parser.add_argument("--score-on", type=int, default=20, help="frames")
parser.add_argument("--models", nargs="+", default=["sscnet", "edgenet-d", "edgenet-mf", "default"])
args = parser.parse_args()
torch.set_num_threads(1)
frames = [entry.path for entry in list_examples(args.frames)[: args.train_on]]
unseen = [entry.path for entry in list_examples(args.unseen)]
unseen = unseen[:: max(len(unseen) // args.score_on, 1)][: args.score_on]
cache = args.cache or args.output / "cache"


def recipe(name, pixel_steps, voxel_steps):
    ours = name.startswith("default")
    return Recipe(name, None if ours else "default", pixel_steps * ours, voxel_steps, args.crop, held_out=0)


def steps_in_budget(name):
    """Steps of the 2D head and of the 3D network, from the CPU time that a few of each take."""
    stamps = {"pixels": [], "voxels": []}
    with tempfile.TemporaryDirectory() as scratch:
        probe = recipe(name, 3 * PROBE, PROBE)
        train(
            frames[:20], scratch, probe, cache=cache,
            progress=lambda what, *_: stamps.get(what, []).append(time.process_time()),
        )  # fmt: skip
    share = HEAD_SHARE * bool(stamps["pixels"])
    return [
        round(60 * args.minutes * part / np.median(np.diff(stamps[what]))) if part else 0
        for what, part in (("pixels", share), ("voxels", 1 - share))
    ]


def seconds_a_frame(model):
    times = []
    for frame in unseen[:3]:
        truth, start = np.load(frame / "voxels.npz"), time.process_time()
        wholeroom.complete(
            frame / "depth.png", frame / "rgb.jpg", camera=frame / "camera.txt", model=model, device="cpu",
            world_from_camera=truth["world_from_camera"], origin=truth["origin"],
        )  # fmt: skip
        times.append(time.process_time() - start)
    return np.median(times)


for name in args.models:
    folder = args.output / name
    if (folder / "recipe.json").exists():
        record = json.loads((folder / "recipe.json").read_bytes())
        steps = record["pixel_steps"], record["voxel_steps"]
    else:
        steps = steps_in_budget(name)
    start = time.process_time()
    if not (folder / "config.json").exists():
        train(frames, folder, recipe(name, *steps), cache=cache, device="cpu")
    minutes = (time.process_time() - start) / 60
    scores = evaluate(unseen, model=folder, device="cpu")["protocols"]["sscnet"]
    size = sum(weight.numel() for weight in read_model(folder).voxels.parameters())
    print(
        f"{name}: {steps[0]} + {steps[1]} steps in {minutes:.1f} min, {size:,} parameters in 3D, "
        f"{seconds_a_frame(folder):.2f} s a frame; mIoU {scores['miou']}, {scores['completion']}",
        flush=True,
    )
