"""Input at and past the limits, each in a child process with 4 GB of address space."""

import resource
import tempfile
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from filmed_rooms import film, looking

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets, table
from benchmarks.harness.timing import in_child, timed
from wholeroom.cameras import Panorama, Pinhole


@quick(limit=3)
def refusals(limit: int | None = None) -> Targets:
    """The time to refuse a file past each limit, in 4 GB of memory."""
    rows, _ = in_child(_capped, _refuse_each, limit)
    table(["File", "Time, s", "CPU time, s", "Message"], rows, 2)
    slowest = max(wall for _, wall, *_ in rows)
    return {f"All {len(rows)} refused within 2 s (the slowest in {slowest:.2f} s)": slowest <= 2}


@quick(shrink=16)
def largest(shrink: int = 1) -> None:
    """Completing and saving a 48 MP frame and a 12K panorama, in 4 GB of memory.

    Depth and colour are both at full size. `--shrink` divides their sides.
    """
    rows = []
    for camera, text, pitch in (
        (Pinhole.from_fov(70, 504, 378), "fov:70", -20),
        (Panorama(768, 384), "panorama", 0),
    ):
        frame = film(looking((-1, -0.4, 1.4), 10, pitch), camera=camera)
        width, height = 16 * camera.width // shrink, 16 * camera.height // shrink
        with tempfile.TemporaryDirectory() as folder:
            for name, image in (
                ("depth.png", (frame.depth * 1000).astype(np.uint16)),
                ("rgb.jpg", frame.rgb),
            ):
                cv2.imwrite(
                    f"{folder}/{name}", cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST)
                )
            (shape, seconds), peak = in_child(_capped, timed, _complete_and_save, folder, text)
        assert shape == (height, width)
        rows.append((f"{width} x {height}", seconds.cpu, peak / 1000))
    table(["Capture", "CPU time, s", "Peak memory, GB"], rows)


def _capped(function: Callable, *arguments: Any) -> Any:
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    return function(*arguments)


def _refuse_each(limit: int | None) -> list[tuple]:
    from oversized import CASES, prepared  # imports the generator, which `largest` must not count

    rows = []
    for case in list(CASES)[:limit]:
        with tempfile.TemporaryDirectory() as folder:
            message, seconds = timed(prepared(case, folder))
        rows.append((case, *seconds, message[:100]))
    return rows


def _complete_and_save(folder: str, camera: str) -> tuple[int, ...]:
    room = wholeroom.complete(f"{folder}/depth.png", f"{folder}/rgb.jpg", camera=camera, device="cpu")
    return wholeroom.load(room.save(f"{folder}/room")).pixel_labels.shape
