"""The command from process start to files written, on a colour frame, beside importing PyTorch and no more.

python benchmarks/cold_start.py [--first]

`--first` also times the first run after an install, which compiles the kernels. Nothing timed downloads.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import numpy as np

TARGET, ROUNDS = 5, 3  # times as long, at most

# The command's steps, each with the clock after it.
STEPS = """
import gc, sys, time
def done(step): print(step, time.time(), sep=":")
gc.set_threshold(*gc.get_threshold()[:2], 100)  # as the command does
import torch; done("Start Python and import torch")
import wholeroom.cli, wholeroom.export, wholeroom.sample; done("Import the rest")
from wholeroom.models import load_backbone, load_model
load_model(None, torch.device("cpu")), load_backbone(None, torch.device("cpu")); done("Load the weights")
room = wholeroom.demo(); done("Load the kernels and complete")
room.save(sys.argv[1]); done("Measure, draw and write")
gc.freeze()
"""


def run(*command: object, **variables: str) -> tuple[float, float, str]:
    """The clock before and after, and what it printed. It stays on the CPU."""
    environment, start = {**os.environ, "CUDA_VISIBLE_DEVICES": "", **variables}, time.time()
    printed = subprocess.check_output([str(word) for word in command], env=environment, text=True)
    return start, time.time(), printed


def seconds(*command: object, **variables: str) -> float:
    start, end, _ = run(*command, **variables)
    return end - start


def main(scratch: Path) -> int:
    sample = files("wholeroom") / "sample"
    command = (
        Path(sys.executable).with_name("wholeroom"), "complete", sample / "depth.png",
        "--rgb", sample / "rgb.jpg", "--camera", sample / "camera.txt", "-o", scratch / "room",
    )  # fmt: skip
    run(*command)
    rounds = [(seconds(sys.executable, "-c", "import torch"), seconds(*command)) for _ in range(ROUNDS)]
    torch, ours = np.median(rounds, 0)
    print(
        f"import torch {torch:.2f} s, the command {ours:.2f} s: {ours / torch:.1f}x; the target is {TARGET}x"
    )

    before, end, printed = run(sys.executable, "-c", STEPS, scratch / "room")
    for step, clock in [*(line.split(":") for line in printed.splitlines()), ("Exit", end)]:
        print(f"  {step:32} {float(clock) - before:.2f} s")
        before = float(clock)
    if "--first" in sys.argv:
        print(f"the first run: {seconds(*command, NUMBA_CACHE_DIR=str(scratch / 'kernels')):.1f} s")
    return int(ours > TARGET * torch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
