"""What fusion gains over single frames, on generated walk-throughs with true poses.

python benchmarks/fusion.py [--rooms 12] [--model DIR] [--depth-only]

Class accuracy is the mean, over classes, of the share of their measured pixels that are labelled right, on
every fourth frame. Single frames are scored as `complete` labels them, and again when told the true level.
Voxel mIoU is scored on the whole room, and on the occupied and hidden voxels in the first frame's view, where
a gain cannot come from merely seeing more of the room.
"""

import argparse
import sys
from functools import partial

import numpy as np
import torch
from walks import walk
from wholeroom.completion.reader import Reader

import wholeroom
from wholeroom.cameras import back_project, transform
from wholeroom.completion.pixels.prediction import on_pixels
from wholeroom.completion.pose.alignment import align
from wholeroom.completion.pose.priors import read_hints
from wholeroom.learning.metrics import class_iou, confusion, mean_iou
from wholeroom.models import load_backbone, load_model
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, Grid
from wholeroom.volume.sight import observe

FRAMES, STEP, WIDTH = 48, 0.75, 448
COUNTS = (1, 4, 16, FRAMES)
MIN_SHARE = 0.001  # of all pixels, for a class to be scored
TARGET = 5  # points


def score(room: int, model: str | None, colour: bool) -> tuple[np.ndarray, np.ndarray]:
    """Confusions (3, 12, 12) of single, levelled and fused pixels, and (counts, 2, 12, 12) of voxels."""
    filmed, cpu = walk(room, FRAMES, STEP, WIDTH), torch.device("cpu")
    first, poses = filmed.frame(0), filmed.room_from_camera
    grid, truth = Grid(tuple(filmed.origin), filmed.voxels.shape), filmed.voxels
    visibility = observe(first.depth, first.camera, poses[0], grid).visibility
    in_view = np.where(truth > 0, visibility != OUT_OF_VIEW, visibility == HIDDEN)
    mapper, voxels = wholeroom.Mapper(first.camera, model=model, device=cpu), []
    for index, pose in enumerate(poses):
        mapper.add_frame(filmed.frame(index, colour), pose)
        if index + 1 in COUNTS:
            fused = mapper.room()
            found = fused.label_at(transform(fused.world_from_poses, grid.centres()))
            voxels.append([confusion(truth, found), confusion(truth[in_view], found[in_view])])
    pixels = 0
    for index in range(2, FRAMES, 4):
        frame, truth = filmed.frame(index, colour), filmed.labels[index]
        with torch.inference_mode():
            read = Reader(load_model(model, cpu), load_backbone(None, cpu) if colour else None)
            readings = (
                align(frame, read_hints(), partial(read, frame)).reading,
                read(frame, poses[index, :3, :3]),
            )
        single = [on_pixels(reading, frame.depth)[0] for reading in readings]
        many = mapper.labels_at(transform(poses[index], back_project(frame.depth, frame.camera)))
        scored = (truth > 0) & (frame.depth > 0)
        pixels += np.array([confusion(truth[scored], labels[scored]) for labels in (*single, many)])
    return pixels, np.array(voxels)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rooms", type=int, default=12)
    parser.add_argument("--model")
    parser.add_argument("--depth-only", action="store_true")
    arguments = parser.parse_args()
    scores = [score(room, arguments.model, not arguments.depth_only) for room in range(arguments.rooms)]
    pixels, voxels = (np.sum(part, 0) for part in zip(*scores, strict=True))
    present = np.flatnonzero(pixels[0].sum(1) >= MIN_SHARE * pixels[0].sum())
    accuracy = 100 * pixels[:, present, present] / pixels.sum(2)[:, present]
    print(f"{'':8}", *(f"{wholeroom.CLASSES[label][:7]:>7}" for label in present), "   mean    mIoU")
    for name, row, counts in zip(("single", "levelled", "fused"), accuracy, pixels, strict=True):
        print(
            f"{name:8}",
            *(f"{value:7.1f}" for value in (*row, row.mean(), class_iou(counts)[present - 1].mean())),
        )
    gain = float(accuracy[2].mean() - accuracy[0].mean())
    print(f"Class accuracy gains {gain:.1f} points over single frames; the target is {TARGET}.")
    ious = np.array([[mean_iou(counts) for counts in pair] for pair in voxels])
    for count, (whole, in_view) in zip(COUNTS, ious, strict=True):
        print(f"{count:3} frames: voxel mIoU {whole:.1f} on the room, {in_view:.1f} in the first view")
    return int(gain < TARGET or (np.diff(ious[:, 0]) <= 0).any())


if __name__ == "__main__":
    sys.exit(main())
