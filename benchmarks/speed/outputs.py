"""The time to write a room, and memory over many frames. Child processes import this module."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from built_rooms import build, cast, changed, furniture, pose, roughened, shell
from PIL import Image

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets, table
from benchmarks.harness.timing import in_child, median, peak_megabytes, timed
from wholeroom.cameras import Panorama, Pinhole
from wholeroom.export import FILES


@quick(rounds=1, shrink=4)
def save(
    work: Path, saved: Annotated[list[Path] | None, typer.Argument()] = None, rounds: int = 5, shrink: int = 1
) -> Targets:
    """Writing a room's folder, with finding its objects and walls.

    Without saved rooms it times a noisy room of boxes, as a 640 x 480 frame and as a 1024 x 512 panorama.
    `--shrink` divides those sides.
    """
    rooms = {str(path): wholeroom.load(path) for path in saved or ()} or {
        "Frame": _noisy_room(Pinhole.from_fov(65, 640 // shrink, 480 // shrink), -0.3),
        "Panorama": _noisy_room(Panorama(1024 // shrink, 512 // shrink), 0),
    }
    rows, folder = [], work / "room"
    for name, room in rooms.items():
        seconds = median(
            lambda room=room: replace(room, stored_structure=None, stored_instances=None).save(folder), rounds
        )
        rows.append((name, room.labels.shape, *seconds, *((folder / f).stat().st_size / 1e6 for f in FILES)))
    table(["Room", "Voxels", "Time, s", "CPU time, s", *(f"{file}, MB" for file in FILES)], rows, 2)
    return {"At most 1 s a folder": all(wall <= 1 for _, _, wall, *_ in rows)}


def _noisy_room(camera: Pinhole | Panorama, pitch: float) -> wholeroom.Room:
    room = roughened(build(shell() + furniture(), camera, pose(0.7, pitch)), 0)
    frame = room.views[0].frame
    grain = np.random.default_rng(0).integers(
        0, 24, frame.rgb.shape, np.uint8
    )  # compresses as a photograph does
    return changed(room, frame=replace(frame, rgb=frame.rgb + grain))


@quick(frames=2)
def batch_memory(frames: int = 200) -> Targets:
    """Peak memory of `complete_many` as it goes, on 160 x 120 depth images whose grids differ."""
    boxes, camera = shell() + furniture(), Pinhole.from_fov(60, 160, 120)
    with tempfile.TemporaryDirectory() as scratch:
        (depths := Path(scratch, "depth")).mkdir()
        for index in range(frames):
            np.save(depths / f"{index:04d}.npy", cast(boxes, camera, pose(2.4 * index, -0.3))[0])
        peaks, _ = in_child(_peak_after_each, depths, Path(scratch, "rooms"))
    early = min(20, frames)
    counts = sorted({early, (frames + 1) // 2, frames})
    table(["Frames", "Peak memory, MB"], [(count, peaks[count - 1]) for count in counts], 0)
    return {"Within 10% of the peak by frame 20": peaks[-1] <= 1.1 * peaks[early - 1]}


def _peak_after_each(depths: Path, output: Path) -> list[float]:
    peaks = []
    for outcome in wholeroom.complete_many(depths, output=output, camera="fov:60"):
        if outcome.status != "written":
            raise RuntimeError(f"{outcome.depth.name} was not written: {outcome.reason}")
        peaks.append(peak_megabytes())
    return peaks


@quick(frames=2, width=160)
def fusion_memory(work: Path, frames: int = 60, width: int = 320) -> Targets:
    """Peak memory of `wholeroom fuse` on a sequence, and on one ten times as long in the same room.

    The camera is tracked, by depth alone.
    """
    from benchmarks.harness.generated import FOV, generated_sequence

    depths, peaks = generated_sequence(work, 2, 10 * frames, 0.2, width).depth, {}
    for count in (frames, frames, 10 * frames):  # a first run may compile kernels, and flatter the ratio
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "depth")).mkdir()
            for index, depth in enumerate(depths[:count]):
                Image.fromarray(depth).save(folder / f"{index}.png", compress_level=1)
            fuse = ["fuse", folder, "--camera", f"fov:{FOV}", "-o", Path(scratch, "room")]
            _, peaks[count] = in_child(subprocess.check_output, [sys.executable, "-m", "wholeroom", *fuse])
    rows = [(count, round(peak), peak / peaks[frames]) for count, peak in peaks.items()]
    table(["Frames", "Peak memory, MB", "Ratio"], rows, 2)
    return {"At most 1.25 times the memory": peaks[10 * frames] <= 1.25 * peaks[frames]}


def seconds_a_capture(frames: Path, output: Path) -> float:
    """CPU time of `complete_many`, for `scale`, whose own imports would count towards the memory."""
    outcomes = wholeroom.complete_many(
        f"{frames}/*/depth.png", f"{frames}/*/rgb.jpg", output=output, camera="camera.txt", device="cpu"
    )
    next(outcomes)  # which loads the kernels, and takes in the second frame too
    rest, seconds = timed(list, outcomes)
    return seconds.cpu / max(len(rest) - 1, 1)
