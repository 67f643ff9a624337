"""Time to write the whole output folder, objects and measurements included, and memory over many frames.

OMP_NUM_THREADS=1 python benchmarks/write_folder.py [SAVED_ROOM] [--frames 200]

Without a saved room it uses a noisy room of boxes, as a 640 x 480 frame and as a 1024 x 512 panorama.
"""

import argparse
import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from wholeroom.cameras import Panorama, Pinhole
from wholeroom.export import FILES, load
from wholeroom.volume.room import Room

TARGET_SECONDS, TARGET_GROWTH = 1.0, 1.1
EARLY = 20  # frames


def built_rooms() -> dict[str, Room]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from built_rooms import build, furniture, pose, roughened, shell

    rooms = {}
    for name, camera, pitch in (
        ("frame", Pinhole.from_fov(65, 640, 480), -0.3),
        ("panorama", Panorama(1024, 512), 0),
    ):
        room = roughened(build(shell() + furniture(), camera, pose(0.7, pitch)), 0)
        grain = np.random.default_rng(0).integers(
            0, 24, room.frame.rgb.shape, np.uint8
        )  # as hard to pack as a photo
        rooms[name] = replace(room, frame=replace(room.frame, rgb=room.frame.rgb + grain))
    return rooms


def resident_megabytes() -> float:
    statm = Path("/proc/self/statm")
    if statm.exists():
        return int(statm.read_text().split()[1]) * resource.getpagesize() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # macOS: the peak, in bytes


def measure(name: str, room: Room, frames: int, folder: Path) -> bool:
    room.save(folder)  # compiles, or loads, the kernels
    seconds, memory = [], []
    for _ in range(frames):
        fresh = replace(room)  # without the objects and measurements that the last save worked out
        start = time.perf_counter()
        fresh.save(folder)
        seconds.append(time.perf_counter() - start)
        memory.append(resident_megabytes())
    early, late = max(memory[:EARLY]), max(memory)
    print(
        f"{name}: median {np.median(seconds):.3f} s, slowest {max(seconds):.3f} s, {room.labels.shape} voxels"
    )
    print(f"  memory {early:.0f} MB by frame {min(EARLY, frames)}, {late:.0f} MB by frame {frames}")
    print("  " + ", ".join(f"{file} {(folder / file).stat().st_size / 1e6:.2f} MB" for file in FILES))
    return bool(np.median(seconds) <= TARGET_SECONDS and late <= TARGET_GROWTH * early)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("room", nargs="?", type=Path)
    parser.add_argument("--frames", type=int, default=200)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rooms = {str(arguments.room): load(arguments.room)} if arguments.room else built_rooms()
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(name, room, arguments.frames, Path(folder)) for name, room in rooms.items()]
    print(f"At most {TARGET_SECONDS:g} s a frame, with flat memory: {'met' if all(results) else 'NOT met'}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
