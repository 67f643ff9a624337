"""Distil the 3D network into one of half the width, on a CPU. The options are `distil`'s."""

import argparse

from wholeroom.cli.progress import progress_bar
from wholeroom.learning.distilling.training import distil

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("data", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    for name in ("--teacher", "--start-from", "--backbone"):
        parser.add_argument(name)
    for name in ("--steps", "--batch", "--seed"):
        parser.add_argument(name, type=int)
    parser.add_argument("--rate", type=float)
    with progress_bar() as progress:
        score = distil(**vars(parser.parse_args()), progress=progress)
    print(f"Held-out voxel mIoU against the teacher: {score:.1f}")
