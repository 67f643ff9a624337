"""Train an EdgeNet or an SSCNet on a CPU. The options are `train_edgenet`'s."""

import argparse

from wholeroom.cli.progress import progress_bar
from wholeroom.learning.edgenet.training import train_edgenet

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("data", nargs="+")
    parser.add_argument("-o", "--output", required=True)
    for name, kind in {
        "model": str,
        "start-from": str,
        "whole-steps": int,
        "trunk-steps": int,
        "rate": float,
        "seed": int,
    }.items():
        parser.add_argument(f"--{name}", type=kind)
    with progress_bar() as progress:
        scores = train_edgenet(**vars(parser.parse_args()), progress=progress)
    for stage, score in scores.items():
        print(f"Held-out voxel mIoU after the {stage} stage: {score:.1f}")
