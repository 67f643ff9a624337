"""The unfinished runs that 0.2.0 left, and the folder in which each was begun.

A run's recipe.json holds a hash of the absolute paths, sizes and times of its data, so a run resumes only
where it was begun. `resumable` therefore writes into it the hash that 0.2.0 would have written in the test's
folder. The formulas here are checked against the stored hashes, and share no code with wholeroom.
"""

import hashlib
import json
import os
import shutil
from pathlib import Path, PurePosixPath

from released.samples import CAPTURES, V0_1, V0_2

from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.learning.training import Recipe, train

BEGUN_IN = PurePosixPath("/tmp/runs")
MTIME_NS = 1_700_000_000 * 10**9
FRAMES = ("frame", "second_frame")
CALLS = {
    "train": lambda output, **options: train(
        "depth_only", output, Recipe(start_from="small", pixel_steps=0, voxel_steps=10, crop=16), **options
    ),
    "train_2d": lambda output, **options: train_segmenter(
        "frames", output, SegmenterRecipe("patch", steps=10, size=32, held_out=0), **options
    ),
    "adapt_2d": lambda output, **options: adapt(
        "frames", output, Adaptation("segmenter", "fine-tune", steps=20), **options
    ),
    "adapt": lambda output, **options: adapt(
        "depth_only", output, Adaptation("room_model", label_share=0, replay="none"), **options
    ),
}


def lay_out(folder):
    """The data and the source models, with the times that they had."""
    for name in FRAMES:
        shutil.copytree(CAPTURES / name, folder / "frames" / name)
        shutil.copytree(CAPTURES / name, folder / "depth_only" / name, ignore=shutil.ignore_patterns("rgb.*"))
    shutil.unpack_archive(V0_1 / "model.zip", folder / "small")
    for name in ("segmenter", "room_model"):
        shutil.copytree(V0_2 / name, folder / name)
    for path in folder.rglob("*"):
        os.utime(path, ns=(MTIME_NS, MTIME_NS))


def data_hash(run, folder, place):
    """What 0.2.0 records for the files in `folder`, if that folder is at `place`."""

    def states(names):
        return [(str(place / name), (folder / name).stat().st_size, MTIME_NS) for name in names]

    def short_hash(value):
        return hashlib.sha256(repr(value).encode()).hexdigest()[:24]

    if run == "train":
        files = ("camera.txt", "depth.png", "labels.png", "voxels.npz")
        examples = [states(f"depth_only/{frame}/{file}" for file in files) for frame in FRAMES]
        return hashlib.sha256(" ".join(f"{short_hash((1, e))}.npz" for e in examples).encode()).hexdigest()
    if run == "adapt":
        files = states(["room_model/model.safetensors"])
        for frame in FRAMES:  # None stands for the labels, which are not used
            files += [*states(f"depth_only/{frame}/{file}" for file in ("depth.png", "camera.txt")), None]
        return short_hash((files, ()))
    source = ["segmenter/model.safetensors"] if run == "adapt_2d" else []
    files = ("rgb.jpg", "depth.png", "camera.txt", "labels.png")
    return short_hash((states(source + [f"frames/{frame}/{file}" for frame in FRAMES for file in files]), ()))


def stored_hash(run):
    return json.loads((V0_2 / "runs" / run / "recipe.json").read_text())["data"]


def resumable(run, output):
    """A copy of the stored run, as if it had been begun in the current folder."""
    recipe = Path(shutil.copytree(V0_2 / "runs" / run, output)) / "recipe.json"
    here = data_hash(run, Path.cwd(), Path.cwd().resolve())
    recipe.write_bytes(recipe.read_bytes().replace(stored_hash(run).encode(), here.encode()))
    return recipe.parent
