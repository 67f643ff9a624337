"""Under a 4 GB memory cap: refuse a file past each limit within two seconds, and take the largest captures.

python benchmarks/limits.py [--largest]
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import wholeroom
from wholeroom.cameras import Panorama, Pinhole

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from filmed_rooms import film, looking
from oversized import CASES, prepared

CAP, SECONDS = 4 * 10**9, 2.0


def refusals() -> bool:
    slowest = 0.0
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            refusal = prepared(case, folder)
            wall, cpu = time.perf_counter(), time.process_time()
            message = refusal()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        slowest = max(slowest, wall)
        print(f"{case:34} {wall:5.2f} s, {cpu:5.2f} s of CPU  {message[:100]}")
    print(f"{len(CASES)} refusals, the slowest in {slowest:.2f} s; the target is {SECONDS:g} s")
    return slowest <= SECONDS


def largest() -> None:
    """Depth and colour both at full size."""
    for camera, text, size in (
        (Pinhole.from_fov(70, 504, 378), "fov:70", (8064, 6048)),
        (Panorama(768, 384), "panorama", (12288, 6144)),
    ):
        frame = film(looking((-1, -0.4, 1.4), 10, 0 if text == "panorama" else -20), camera=camera)
        with tempfile.TemporaryDirectory() as folder:
            for name, image in (
                ("depth.png", (frame.depth * 1000).astype(np.uint16)),
                ("rgb.jpg", frame.rgb),
            ):
                cv2.imwrite(f"{folder}/{name}", cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))
            start = time.process_time()
            room = wholeroom.complete(f"{folder}/depth.png", f"{folder}/rgb.jpg", camera=text, device="cpu")
            room.save(f"{folder}/room")
            assert wholeroom.load(f"{folder}/room").pixel_labels.shape == size[::-1]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{size[0]} x {size[1]}: {time.process_time() - start:.1f} s of CPU, {peak:.1f} GB at the peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", action="store_true", help="complete a 48 MP frame and a 12K panorama")
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    sys.exit(largest() if parser.parse_args().largest else not refusals())
