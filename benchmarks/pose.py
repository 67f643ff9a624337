"""How well gravity, the walls' direction and the floor, seen or not, are found on generated frames."""

import argparse
from pathlib import Path

import numpy as np

from wholeroom import InputError
from wholeroom.capture.sources import list_examples
from wholeroom.classes import FLOOR
from wholeroom.completion.pipeline import complete_frame
from wholeroom.learning.data.examples import read_example

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("frames", type=Path, help="a folder from `wholeroom synth`")
parser.add_argument("--depth-only", action="store_true")
args = parser.parse_args()

rows, refused = [], 0
for entry in list_examples(args.frames):
    example = read_example(entry, colour=not args.depth_only)
    try:
        room = complete_frame(example.frame)
    except InputError as error:
        print(f"{entry.name}: {error}")
        refused += 1
        continue
    turn = room.world_from_camera[:3, :3] @ example.world_from_camera[:3, :3].T
    tilt, yaw = np.degrees(np.arccos(np.minimum([turn[2, 2], np.abs(turn[0, :2]).max()], 1)))
    error = 100 * abs(room.camera_height - example.world_from_camera[2, 3])
    rows.append((tilt, yaw, error, np.mean(example.pixel_labels == FLOOR), room.floor_seen))
tilt, yaw, error, floor, seen = np.array(rows).T
shown, hidden = floor > 0.02, floor == 0
print(f"{len(rows)} frames, and {refused} refused")
print(f"within 2°: gravity {np.mean(tilt < 2):.0%}, walls {np.mean(yaw < 2):.0%}; over 20°: {sum(tilt > 20)}")
print(f"{shown.sum()} show floor: {np.mean(error[shown] < 4):.0%} within 4 cm, {seen[shown].mean():.0%} seen")
print(f"{hidden.sum()} show none: median {np.median(error[hidden]):.1f} cm, {seen[hidden].sum():.0f} seen")
