"""Fused labels beside those of single frames."""

from pathlib import Path

import numpy as np

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.generated import GeneratedSequence, generated_sequence
from benchmarks.harness.report import Targets, table
from wholeroom.cameras import back_project, transform
from wholeroom.completion.pixels.prediction import pixel_predictor
from wholeroom.completion.pixels.upsampling import label_pixels
from wholeroom.completion.pose.alignment import align
from wholeroom.completion.pose.priors import Priors
from wholeroom.inference import load_networks
from wholeroom.learning.metrics import class_scores, confusion, mean_iou
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, Grid
from wholeroom.volume.sight import observe

MIN_FRACTION = 0.001  # of all pixels, for a class to be scored


@quick(rooms=1, frames=4, width=168)
def fusion(
    work: Path,
    rooms: int = 12,
    frames: int = 48,
    width: int = 448,
    model: Path | None = None,
    colour: bool = True,
) -> Targets:
    """What fusion gains over single frames, on generated sequences with true poses.

    Pixels are scored on every fourth frame, by each class's recall. Single frames are scored as `complete`
    labels them, and again with the true rotation. Voxels are scored on the whole room, and on the occupied
    and hidden voxels in the first frame's view, where a gain cannot come from seeing more of the room.
    """
    stops = [count for count in (1, 4, 16) if count < frames] + [frames]
    sequences = (generated_sequence(work, room, frames, 0.75, width) for room in range(rooms))
    counts = [_confusions(sequence, stops, model, colour) for sequence in sequences]
    pixels, voxels = (np.sum(part, 0) for part in zip(*counts, strict=True))

    present = np.flatnonzero(pixels[0].sum(1) >= MIN_FRACTION * pixels[0].sum())
    recall, iou = (class_scores(pixels)[name][:, present] for name in ("recall", "iou"))
    rows = zip(("Single", "True rotation", "Fused"), *recall.T, recall.mean(1), iou.mean(1), strict=True)
    table(["Pixels", *(wholeroom.CLASSES[label] for label in present), "Mean recall", "mIoU"], rows)
    whole, in_view = np.array([[mean_iou(own) for own in pair] for pair in voxels]).T
    table(["Frames", "Voxel mIoU of the room", "In the first view"], zip(stops, whole, in_view, strict=True))
    return {
        "Mean recall gains 5 points": recall[2].mean() - recall[0].mean() >= 5,
        "The room's mIoU rises with more frames": (np.diff(whole) > 0).all(),
    }


def _confusions(
    sequence: GeneratedSequence, stops: list[int], model: Path | None, colour: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Of pixels (3, 12, 12), and of voxels (stops, 2, 12, 12)."""
    first, poses, true = sequence.frame(0), sequence.room_from_camera, sequence.voxels
    grid = Grid(tuple(sequence.origin), true.shape)
    visibility = observe(first.depth, first.camera, poses[0], grid).visibility
    in_view = np.where(true > 0, visibility != OUT_OF_VIEW, visibility == HIDDEN)
    mapper, voxels = wholeroom.Mapper(first.camera, model=model, device="cpu"), []
    for index, pose in enumerate(poses):
        mapper.add_frame(sequence.frame(index, colour), pose)
        if index + 1 in stops:
            room = mapper.room()
            found = room.label_at(transform(room.world_from_poses, grid.centres()))
            voxels.append([confusion(true, found), confusion(true[in_view], found[in_view])])
    networks, pixels = load_networks(model, "cpu"), 0
    for index in range(2, len(poses), 4):
        frame, true = sequence.frame(index, colour), sequence.labels[index]
        predict = pixel_predictor(networks, frame)
        predictions = align(frame, Priors(), predict).prediction, predict(poses[index, :3, :3])
        single = [label_pixels(prediction, frame.depth)[0] for prediction in predictions]
        fused = mapper.labels_at(transform(poses[index], back_project(frame.depth, frame.camera)))
        scored = (true > 0) & (frame.depth > 0)
        pixels += np.array([confusion(true[scored], labels[scored]) for labels in (*single, fused)])
    return pixels, np.array(voxels)
