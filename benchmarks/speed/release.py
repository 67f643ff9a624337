"""This checkout beside an earlier release, in one run."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.generated import SEED, generated_frames
from benchmarks.harness.report import Targets, table
from benchmarks.harness.timing import median, timed
from wholeroom.synth import Settings

# It uses only what every release has. Workers are spawned, so it must be a file with a guard.
_PROGRAM = """
import json, statistics, sys, tempfile, time
from pathlib import Path

import wholeroom
from wholeroom.synth import generate

def seconds(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return result, time.perf_counter() - start

if __name__ == "__main__":
    rooms, *folders = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        times = []
        for index, folder in enumerate(map(Path, folders[:1] + folders)):
            files = folder / "depth.png", folder / "rgb.jpg"
            room, completing = seconds(wholeroom.complete, *files, camera=folder / "camera.txt")
            completing += seconds(lambda: room.objects)[1]
            times.append((completing, seconds(room.save, Path(scratch, str(index)))[1]))
        generate(Path(scratch, "warm"), 2)
        generating = seconds(generate, Path(scratch, "frames"), int(rooms))[1]
        frames = len(list(Path(scratch, "frames").glob("room*_view*")))
    print(json.dumps([*map(statistics.median, zip(*times[1:])), generating / frames]))
"""


@quick(frames=1, rooms=1, rounds=1, first=False)
def release(
    work: Path, source: Path, frames: int = 10, rooms: int = 60, rounds: int = 5, first: bool = True
) -> Targets:
    """A warm frame with its objects, writing its outputs, generating frames on all cores, and a cold command.

    SOURCE is the `src` folder of the earlier release, as from `git archive TAG src`. `--first` adds the
    command's first run after an install, which compiles the kernels.
    """
    folders = generated_frames(work, frames, Settings(SEED, 1, size=(640, 480), sensors=("kinect",)))
    (program := work / "release.py").write_text(_PROGRAM)

    def times(path: Path) -> np.ndarray:
        def python(*words: object, **variables: str) -> bytes:
            environment = os.environ | {"PYTHONPATH": str(path), "CUDA_VISIBLE_DEVICES": ""} | variables
            return subprocess.check_output([sys.executable, *map(str, words)], env=environment)

        seconds = json.loads(python(program, rooms, *folders))
        with tempfile.TemporaryDirectory() as scratch:
            files = folders[0] / "depth.png", "--rgb", folders[0] / "rgb.jpg"
            options = "--camera", folders[0] / "camera.txt", "-o", Path(scratch, "room")
            command = partial(python, "-m", "wholeroom", "complete", *files, *options)
            seconds.append(median(command, rounds).wall)
            seconds.append(timed(command, NUMBA_CACHE_DIR=scratch)[1].wall if first else np.nan)
        return 1000 * np.array(seconds)

    earlier, now = times(source.absolute()), times(Path(wholeroom.__file__).parents[1])
    names = (
        "Completing a frame",
        "Writing its outputs",
        "Generating a frame",
        "A cold command",
        "Its first run",
    )
    table(["", "Earlier, ms", "Now, ms", "Speed-up"], zip(names, earlier, now, earlier / now, strict=True))
    return {
        "Writing takes at most half of the earlier time to complete": now[1] <= earlier[0] / 2,
        "The generator is twice as fast": now[2] <= earlier[2] / 2,
        "A cold command is three times as fast": now[3] <= earlier[3] / 3,
        **({"Its first run is twice as fast": now[4] <= earlier[4] / 2} if first else {}),
    }
