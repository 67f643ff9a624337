"""What each kind of realism is worth: train a 2D head without it, and score its pixels on real frames."""

import argparse
from dataclasses import replace
from pathlib import Path

from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.training import Recipe, train
from wholeroom.synth import Settings, generate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path, help="frame folders with labels.png")
    parser.add_argument("--assets", required=True, help="Sweet Home 3D's furniture")
    parser.add_argument("--work", type=Path, default=Path("build/realism"), help="a stopped run resumes here")
    parser.add_argument("--rooms", type=int, default=40)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()

    full = Settings(seed=10, assets=(args.assets,))
    variants = {
        "everything": full,
        "no textures": replace(full, without=("textures",)),
        "no clutter": replace(full, without=("clutter",)),
        "no shadows": replace(full, without=("shadows",)),
        "perfect sensors": replace(full, without=("camera",), sensors=("clean",)),
    }
    for name, settings in variants.items():
        frames, model = args.work / name / "frames", args.work / name / "model"
        generate(frames, args.rooms, settings, workers=args.workers)
        train([frames], model, Recipe(pixel_steps=args.steps, voxel_steps=1, held_out=0))
        scores = [
            evaluate([args.real], model=model, depth_only=alone)["pixels"]["miou"] for alone in (False, True)
        ]
        print(f"| {name} | {scores[0]} | {scores[1]} |", flush=True)


if __name__ == "__main__":
    main()
