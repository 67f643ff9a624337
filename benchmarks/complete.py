"""Warm `complete`, pose unknown, beside the paper's pipeline; a panorama beside a frame; and peak memory."""

import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import numpy as np


def seconds(job: Callable[[], object], runs: int) -> float:
    """The median, after one run to warm up."""
    stamps = []
    for _ in range(runs + 1):
        job()
        stamps.append(time.perf_counter())
    return float(np.median(np.diff(stamps)))


def ours(folder: Path, runs: int) -> tuple[float, float]:
    """Seconds a capture, and this process's peak GB."""
    import wholeroom

    frames = cycle(sorted(folder.glob("*_view*")))

    def job() -> None:
        frame = next(frames)
        camera = frame / "camera.txt" if (frame / "camera.txt").exists() else "panorama"
        wholeroom.complete(frame / "depth.png", frame / "rgb.jpg", camera=camera, device="cpu")

    return seconds(job, runs), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def paper() -> float:
    """Two exact distance transforms and EdgeNet-EF, in float32, as the paper's code would run on a CPU."""
    import torch
    from scipy.ndimage import distance_transform_edt

    from wholeroom.models.edgenet import EdgeNet

    net = EdgeNet("early").eval().to(memory_format=torch.channels_last_3d)
    volume = torch.rand(1, 2, 240, 240, 144).to(memory_format=torch.channels_last_3d)
    air = np.ones((240, 240, 144), bool)
    air[30:210, 30:210, 2] = air[30:210, 210, 2:130] = False

    def job() -> None:
        distance_transform_edt(air), distance_transform_edt(air)
        with torch.inference_mode():
            net(None, volume)

    return seconds(job, 3)


def alone(function: Callable, *arguments: object):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def make(folder: Path) -> None:
    from wholeroom.synth import Settings, generate

    (folder / "plan.txt").write_text("0 0\n8 0\n8 8\n0 8\n")
    generate(folder / "frames", 4, Settings(seed=500, camera="nyu", size=(640, 480), sensors=("inpainted",)))
    panorama = {
        "camera": "panorama",
        "size": (2048, 1024),
        "sensors": ("clean",),
        "plan": str(folder / "plan.txt"),
    }
    generate(folder / "panorama", 1, Settings(seed=500, views=1, height=3, **panorama))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        alone(make, Path(scratch))
        (frame, frame_peak), baseline = alone(ours, Path(scratch, "frames"), 16), alone(paper)
        panorama, panorama_peak = alone(ours, Path(scratch, "panorama"), 3)
    print(f"640 x 480 frame: {frame:.3f} s in {frame_peak:.2f} GB")
    print(f"the paper's pipeline: {baseline:.2f} s, {baseline / frame:.1f} times that")
    print(f"2048 x 1024 panorama: {panorama:.2f} s in {panorama_peak:.2f} GB, {panorama / frame:.1f} frames")
