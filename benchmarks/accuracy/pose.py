"""The camera's pose from one frame."""

from pathlib import Path

import numpy as np

from benchmarks.harness.command import quick
from benchmarks.harness.report import table
from wholeroom import InputError, Room
from wholeroom.capture.sources import list_examples
from wholeroom.classes import FLOOR
from wholeroom.completion.pipeline import reconstruct
from wholeroom.completion.pose.priors import Priors
from wholeroom.inference import load_networks
from wholeroom.learning.data.examples import read_example


@quick(limit=2)
def pose(frames: Path, colour: bool = True, limit: int | None = None) -> None:
    """How well gravity, the walls' direction and the floor, in view or not, are found.

    FRAMES is a folder from `wholeroom synth`.
    """
    entries, results = list_examples(frames)[:limit], []
    for entry in entries:
        example = read_example(entry, colour=colour)
        try:
            room = Room.of(reconstruct(example.frame, Priors(), load_networks()))
        except InputError as error:
            print(f"{entry.name}: {error}")
            continue
        rotation = room.world_from_camera[:3, :3] @ example.world_from_camera[:3, :3].T
        tilt, yaw = np.degrees(np.arccos(np.minimum([rotation[2, 2], np.abs(rotation[0, :2]).max()], 1)))
        height_error = 100 * abs(room.camera_height - example.world_from_camera[2, 3])
        results.append((tilt, yaw, height_error, np.mean(example.pixel_labels == FLOOR), room.floor_seen))
    tilt, yaw, height_error, floor_fraction, floor_seen = np.reshape(results, (-1, 5)).T
    table(
        ["Frames", "Refused", "Gravity within 2°, %", "Walls within 2°, %", "Gravity over 20° off"],
        [
            (
                len(tilt),
                len(entries) - len(tilt),
                100 * np.mean(tilt < 2),
                100 * np.mean(yaw < 2),
                sum(tilt > 20),
            )
        ],
    )
    rows = [
        (
            name,
            own.sum(),
            100 * np.mean(height_error[own] < 4),
            np.median(height_error[own]),
            int(floor_seen[own].sum()),
        )
        for name, own in (("In view", floor_fraction > 0.02), ("Out of view", floor_fraction == 0))
        if own.any()
    ]
    table(["Floor", "Frames", "Within 4 cm, %", "Median error, cm", "Reported as seen"], rows)
