"""Time to write the whole output folder, objects and measurements included, and memory over many frames.

python benchmarks/write_folder.py [SAVED_ROOM ...] [--frames 200]

Without saved rooms it times a noisy room of boxes, as a 640 x 480 frame and as a 1024 x 512 panorama.
Memory is that of `complete_many` on small depth images, from many headings so that their grids differ.
"""

import argparse
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import wholeroom
from wholeroom.cameras import Panorama, Pinhole
from wholeroom.export import FILES
from wholeroom.room import Room

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from built_rooms import build, cast, furniture, pose, roughened, shell

TARGET_SECONDS, TARGET_GROWTH = 1.0, 1.1
REPEATS, EARLY = 5, 20


def built_rooms() -> dict[str, Room]:
    rooms = {}
    for name, camera, pitch in (
        ("frame", Pinhole.from_fov(65, 640, 480), -0.3),
        ("panorama", Panorama(1024, 512), 0),
    ):
        room = roughened(build(shell() + furniture(), camera, pose(0.7, pitch)), 0)
        # As hard to pack as a photograph.
        grain = np.random.default_rng(0).integers(0, 24, room.frame.rgb.shape, np.uint8)
        rooms[name] = replace(room, frame=replace(room.frame, rgb=room.frame.rgb + grain))
    return rooms


def resident_megabytes() -> float:
    statm = Path("/proc/self/statm")
    if statm.exists():
        return int(statm.read_text().split()[1]) * resource.getpagesize() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # macOS: the peak, in bytes


def is_quick(name: str, room: Room, folder: Path) -> bool:
    room.save(folder)  # compiles, or loads, the kernels
    seconds = []
    for _ in range(REPEATS):
        fresh = replace(room)  # without the objects and measurements that the last save worked out
        start = np.array([time.perf_counter(), time.process_time()])
        fresh.save(folder)
        seconds.append((time.perf_counter(), time.process_time()) - start)
    wall, cpu = np.median(seconds, 0)
    print(f"{name}: median {wall:.2f} s ({cpu:.2f} s of CPU), {room.labels.shape} voxels")
    print("  " + ", ".join(f"{file} {(folder / file).stat().st_size / 1e6:.2f} MB" for file in FILES))
    return bool(wall <= TARGET_SECONDS)


def is_flat(frames: int, folder: Path) -> bool:
    boxes, camera = shell() + furniture(), Pinhole.from_fov(60, 160, 120)
    (folder / "depth").mkdir()
    for index in range(frames):
        depth, _ = cast(boxes, camera, pose(2.4 * index, -0.3))
        np.save(folder / "depth" / f"{index:04d}.npy", depth)
    memory = []
    for outcome in wholeroom.complete_many(folder / "depth", output=folder / "rooms", camera="fov:60"):
        if outcome.status != "written":
            sys.exit(f"{outcome.depth.name} was not written: {outcome.reason}")
        memory.append(resident_megabytes())
    stops = sorted({min(EARLY, frames), (frames + 1) // 2, frames})
    print("complete_many, most memory: " + ", ".join(f"{max(memory[:n]):.0f} MB by frame {n}" for n in stops))
    return max(memory) <= TARGET_GROWTH * max(memory[:EARLY])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rooms", nargs="*", type=Path)
    parser.add_argument("--frames", type=int, default=200, help="0 leaves out the memory run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = {}
        if arguments.frames:  # first, or memory freed by the other part would hide growth
            results["Memory within 10% of frame 20's"] = is_flat(arguments.frames, Path(scratch))
        rooms = {str(path): wholeroom.load(path) for path in arguments.rooms} or built_rooms()
        quick = [is_quick(name, room, Path(scratch, "timed")) for name, room in rooms.items()]
        results[f"At most {TARGET_SECONDS:g} s a folder"] = all(quick)
    for target, met in results.items():
        print(f"{target}: {'met' if met else 'NOT met'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
