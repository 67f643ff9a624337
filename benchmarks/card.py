"""Time a 640 x 480 colour frame on a CUDA card, pose given, from arrays in memory to a Room.

python benchmarks/card.py

Without a card it gives what can be known here: the host's share of the time, and the transfers and operators
that a card would be sent.
"""

import sys
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from wholeroom.completion.pixels.views import views_of
from wholeroom.completion.reader import Reader

import wholeroom
from wholeroom.capture import read_frame
from wholeroom.completion.pose.placement import Job
from wholeroom.completion.pose.priors import read_hints
from wholeroom.completion.pose.scale import check_range
from wholeroom.models import load_model
from wholeroom.sample import FOLDER

TARGET = 15  # ms a frame, on an H100

FRAME = read_frame(FOLDER / "depth.png", FOLDER / "rgb.jpg", camera=FOLDER / "camera.txt")
ROOM = wholeroom.demo(colour=False)
POSE, ORIGIN = ROOM.world_from_camera, ROOM.origin
CASES = {"grid fitted": (None, True), "grid given": (ORIGIN, True), "grid given, unchecked": (ORIGIN, False)}


def milliseconds(work: Callable[[], object]) -> float:
    return 1000 * float(np.median(timeit.repeat(work, number=1, repeat=25)[5:]))


def batch(count: int, origin: np.ndarray | None, check: bool, device: str | torch.device) -> None:
    wholeroom.complete_batch(
        [FRAME.stored] * count, [FRAME.rgb] * count, camera=FRAME.camera, world_from_camera=[POSE] * count,
        origin=[origin] * count, check=check, device=device,
    )  # fmt: skip


def on_cuda() -> int:
    print(f"{torch.cuda.get_device_name()}; the target is {TARGET} ms a frame on an H100")
    times = {}
    for name, case in CASES.items():
        for count in (1, 12):  # a call ends with its download, so the card has finished
            times[name, count] = milliseconds(partial(batch, count, *case, "cuda")) / count
            print(f"  {name}, {count} at a time: {times[name, count]:.1f} ms a frame")
    return int(max(times[name, 12] for name in CASES) > TARGET)


def without_cuda() -> int:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from pretend_card import DEVICE, PretendCard

    model = load_model(None, torch.device("cpu"))
    reading = Reader(model, None)(FRAME, POSE[:3, :3])

    def on_host(origin: np.ndarray | None, check: bool) -> None:
        frame = read_frame(FRAME.stored, FRAME.rgb, camera=FRAME.camera)
        check_range(frame)
        job = Job(frame, replace(read_hints(None, None, POSE, origin), is_truth=not check), model, None)
        views_of(job.frame, POSE[:3, :3])
        job.place(reading)

    print("There is no CUDA card, so the time of a frame on one is unmeasured.")
    for name, case in CASES.items():
        print(f"  {name}: {milliseconds(partial(on_host, *case)):.1f} ms a frame on the host")
    with PretendCard():
        batch(1, ORIGIN, True, DEVICE)  # moves the weights
    for count in (1, 4):
        with PretendCard() as sent:
            batch(count, ORIGIN, True, DEVICE)
        print(f"  {count} at a time: {sent.uploads} up, {sent.downloads} down, {sent.operators} operators")
    return 0


if __name__ == "__main__":
    sys.exit(on_cuda() if torch.cuda.is_available() else without_cuda())
