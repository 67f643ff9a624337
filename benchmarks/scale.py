"""What a frame costs in time, disk and memory, and what a data set's bookkeeping costs a room.

python benchmarks/scale.py FRAMES CACHE, with a folder from `wholeroom synth` and one that `train` filled.
"""

import argparse
import json
import os
import resource
import tempfile
import time
import tracemalloc
from pathlib import Path

import wholeroom
from wholeroom.capture.sources import example_at
from wholeroom.learning.data.prepared import Prepared, prepare
from wholeroom.learning.engine.runs import Run
from wholeroom.synth import Settings, generate


def disk(paths: list[Path], frames: int) -> str:
    size = sum(path.stat().st_blocks * 512 for path in paths)
    return f"{size / frames / 1e6:.3f} MB and {len(paths) / frames:.2f} inodes a frame, of {frames}"


def bookkeeping(frames: Path, rooms: int, scratch: Path) -> None:
    """Resume a finished data set, in which every entry is a link to one real room's."""
    scratch.mkdir()
    settings = Settings()
    (scratch / "dataset.json").write_text(json.dumps({"format_version": 1, "settings": vars(settings)}))
    summary, frame = (str(frames.absolute() / name) for name in ("room00000.json", "room00000_view000"))
    for index in range(rooms):
        os.symlink(summary, f"{scratch}/room{index:05d}.json")  # noqa: PTH211
        for view in range(settings.views):
            os.symlink(frame, f"{scratch}/room{index:05d}_view{view:03d}")  # noqa: PTH211
    start = time.process_time()
    generate(scratch, rooms, settings)
    seconds = time.process_time() - start
    tracemalloc.start()
    generate(scratch, rooms, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"resume and card, of {rooms} rooms: {seconds:.1f} s, {peak / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frames", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--rooms", type=int, default=20_000)
    args = parser.parse_args()

    frames = sorted(args.frames.glob("room*_view*"))[:2000]
    files = [path for frame in frames for path in (frame, *frame.iterdir())]
    files += {args.frames / f"{frame.name.partition('_')[0]}.json" for frame in frames}
    print("generated:", disk(files, len(frames)))
    tracemalloc.start()
    examples = [Prepared(path) for path in sorted(args.cache.glob("*.safetensors"))[:500]]
    held = tracemalloc.get_traced_memory()[0] / len(examples)
    tracemalloc.stop()
    pinholes = [example.path for example in examples if example.views_in_colour == 1]
    print("prepared:", disk(pinholes, len(pinholes)), f"; {held:.0f} bytes of memory each")

    with tempfile.TemporaryDirectory() as folder:
        pattern, rooms = str(args.frames / "room0000[0-9]_view00[01]"), Path(folder, "rooms")
        outcomes = wholeroom.complete_many(
            f"{pattern}/depth.png", f"{pattern}/rgb.jpg", output=rooms, camera="camera.txt", device="cpu"
        )
        next(outcomes)  # which loads the kernels, and takes in the second frame too
        start, statuses = time.process_time(), [outcome.status for outcome in outcomes]
        seconds = (time.process_time() - start) / (len(statuses) - 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"completed: {seconds:.2f} s a frame, {peak:.2f} GB, {statuses.count('failed')} refused;", end=" "
        )
        print(disk(list(rooms.rglob("*")), len(list(rooms.iterdir()))))
        run, start = Run.of(folder, None), time.process_time()
        for frame in frames[:10]:
            prepare(example_at(frame), run)
        print(f"preparing: {(time.process_time() - start) / 10:.2f} s a frame")
        bookkeeping(args.frames, args.rooms, Path(folder, "links"))


if __name__ == "__main__":
    main()
