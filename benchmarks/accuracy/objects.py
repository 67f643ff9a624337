"""Objects and room size, against the ground truth of generated panoramas."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from scipy.optimize import linear_sum_assignment

import wholeroom
from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets, table
from wholeroom.cameras import transform
from wholeroom.capture import read_frame
from wholeroom.learning.metrics import class_scores
from wholeroom.scene.parts import Box, View, Voxels
from wholeroom.volume.grid import Grid
from wholeroom.volume.sight import observe

SCORED = ("chair", "bed", "sofa", "table")
SIDES = ("length", "width", "height")
MIN_IOU = 0.25


@quick(limit=1)
def objects(
    panoramas: Path, ground_truth: bool = False, model: Path | None = None, limit: int = 50
) -> Targets:
    """F1 of the objects' boxes, and the error of the room's size.

    PANORAMAS is a folder from `wholeroom synth --camera panorama`. `--ground-truth` finds the objects in the
    true voxels instead of the predicted ones. Boxes are matched one to one within a class, at an IoU of 0.25
    in 3D. An object that shows in no pixel is neither required nor held against a box that finds it. A size
    that is left unknown counts as an infinite error.
    """
    folders = [path.parent for path in sorted(panoramas.rglob("boxes.json"))]
    folders = [folder for folder in folders if not (folder / "camera.txt").exists()][:limit]
    if not folders:
        sys.exit(f"There are no generated panoramas under {panoramas}.")
    counts, errors = np.zeros((len(SCORED), 2, 2), int), []
    for folder in folders:
        images = folder / "depth.png", folder / "rgb.jpg"
        room = (
            _true_room(folder)
            if ground_truth
            else wholeroom.complete(*images, camera="panorama", model=model)
        )
        annotation = json.loads((folder / "boxes.json").read_text())
        true_from_found = np.load(folder / "voxels.npz")["world_from_camera"] @ np.linalg.inv(
            room.world_from_camera
        )
        found = [_transformed(box, true_from_found) for box in room.objects]
        true = [
            Box(
                wholeroom.CLASSES.index(o["class"]),
                o["centre"],
                o["size"],
                o["yaw"],
                1,
                o["pixels"] > 0,
                o["category"],
            )
            for o in annotation["objects"]
        ]
        counts += [
            match(*([box for box in own if box.name == name] for own in (found, true))) for name in SCORED
        ]
        errors.append(
            [abs((getattr(room.size, side) or np.inf) - annotation["size"][side]) for side in SIDES]
        )

    counts = np.concatenate([counts, counts.sum(0, keepdims=True)])
    f1 = class_scores(counts)["f1"][:, 1] / 100
    rows = zip((*SCORED, "all four"), f1, counts[:, 1, 1], counts[:, 1, 0], counts[:, 0, 1], strict=True)
    table([f"{len(folders)} panoramas", "F1", "Found", "Missed", "False"], rows, 2)
    errors = 100 * np.array(errors)
    rows = zip(SIDES, np.median(errors, 0), (errors <= 10).sum(0), np.isinf(errors).sum(0), strict=True)
    table(["Size", "Median error, cm", "Within 10 cm", "Unknown"], rows)
    return {
        "F1 of 0.6 in each class": f1.min() >= 0.6,
        "Length and width within 10 cm": np.median(errors, 0)[:2].max() <= 10,
    }


def match(found: list[Box], true: list[Box]) -> list[list[int]]:
    """The confusion matrix of a detector: [[0, false], [missed, found]]."""
    overlaps = np.reshape([box_iou(a, b) for a in found for b in true], (len(found), len(true)))
    pairs = zip(*linear_sum_assignment((overlaps >= MIN_IOU) * (100 + overlaps), maximize=True), strict=True)
    matched = [true[j] for i, j in pairs if overlaps[i, j] >= MIN_IOU]
    hits = sum(box.seen > 0 for box in matched)
    return [[0, len(found) - len(matched)], [sum(box.seen > 0 for box in true) - hits, hits]]


def box_iou(a: Box, b: Box) -> float:
    top = min(box.centre[2] + box.size[2] / 2 for box in (a, b))
    bottom = max(box.centre[2] - box.size[2] / 2 for box in (a, b))
    shared = (shapely.Polygon(a.footprint) & shapely.Polygon(b.footprint)).area * max(top - bottom, 0)
    return shared / (np.prod(a.size) + np.prod(b.size) - shared)


def _true_room(folder: Path) -> wholeroom.Room:
    stored = np.load(folder / "voxels.npz")
    labels, pose = stored["labels"], stored["world_from_camera"]
    frame = read_frame(folder / "depth.png", camera="panorama", depth_unit="mm")
    grid = Grid(tuple(stored["origin"]), labels.shape)
    visibility = observe(frame.depth, frame.camera, pose, grid).visibility
    view = View(pose, np.asarray(Image.open(folder / "labels.png")), frame)
    return wholeroom.Room(Voxels(labels, np.ones(labels.shape, np.float32), visibility, grid), (view,))


def _transformed(box: Box, pose: np.ndarray) -> Box:
    yaw = box.yaw + np.arctan2(pose[1, 0], pose[0, 0])
    return replace(box, centre=tuple(transform(pose, np.array(box.centre))), yaw=yaw)
