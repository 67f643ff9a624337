"""Peak memory of `wholeroom fuse` on a generated walk-through, and on one ten times as long in the same room.

python benchmarks/fusion_memory.py [--frames 60]

The camera is tracked, by depth alone. Each run is a process of its own. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from walks import FOV, SEED

from wholeroom.cameras import Pinhole
from wholeroom.synth import Renderer, generate_room, random_trajectory
from wholeroom.synth.depth_sensors import measure

CAMERA = Pinhole.from_fov(FOV, 320, 240)
STEP = 0.2  # seconds between frames
MAX_GROWTH = 1.25


def film(short: Path, long: Path, frames: int) -> None:
    scene, rng = generate_room([SEED, 2]), np.random.default_rng(SEED)
    renderer, path = Renderer(scene), random_trajectory(scene, rng, seconds=10 * frames * STEP)
    for index in range(10 * frames):
        view = renderer.view(CAMERA, path.room_from_camera(index * STEP))
        reflectance = view.albedo.mean(-1).clip(0, 1)
        depth = measure("kinect", view.depth, view.normals, reflectance, view.glass, CAMERA, rng, serial=0)
        for folder in (long, short)[: 1 + (index < frames)]:
            folder.mkdir(exist_ok=True)
            Image.fromarray(np.rint(depth * 1000).astype(np.uint16)).save(
                folder / f"{index}.png", compress_level=1
            )


def peak_megabytes(folder: Path) -> float:
    program = Path(sys.executable).with_name("wholeroom")
    child = subprocess.Popen([program, "fuse", folder, "--camera", f"fov:{FOV}", "-o", f"{folder}-room"])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("Fusion failed.")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=60)
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as scratch:
        folders = Path(scratch, "short"), Path(scratch, "long")
        film(*folders, frames)
        peak_megabytes(folders[0])  # a first run may compile kernels, which would flatter the ratio
        short, long = map(peak_megabytes, folders)
    print(f"Peak: {short:.0f} MB for {frames} frames, {long:.0f} MB for {10 * frames}: {long / short:.2f}x")
    return int(long > MAX_GROWTH * short)


if __name__ == "__main__":
    sys.exit(main())
