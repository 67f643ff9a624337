"""The generator's speed on all cores, and one worker's memory over ten times as many rooms."""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from wholeroom.synth import Catalogue, Settings, generate, generate_room


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", action="append", default=[])
    parser.add_argument("--rooms", type=int, default=100)
    args = parser.parse_args()

    settings = Settings(assets=tuple(args.assets))
    catalogue, seconds = Catalogue([Path(path) for path in args.assets]), []
    for seed in range(21):
        start = time.perf_counter()
        generate_room(seed, catalogue=catalogue)
        seconds.append(time.perf_counter() - start)
    print(f"a furnished, settled room: {np.mean(seconds[1:]):.2f} s, at most {max(seconds[1:]):.2f} s")
    for rooms in (args.rooms // 10, args.rooms):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            generate(folder, rooms, settings)
            rate = rooms * settings.views / (time.perf_counter() - start)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        print(
            f"{rooms} rooms: {rate:.1f} frames a second, rooms and start-up included; {peak:.2f} GB a worker"
        )


if __name__ == "__main__":
    main()
