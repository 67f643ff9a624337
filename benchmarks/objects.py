"""Objects and room size, against the truth of generated panoramas.

wholeroom synth --rooms 50 --views 1 --camera panorama --seed 9001 -o panoramas
python benchmarks/objects.py panoramas           # the whole product
python benchmarks/objects.py panoramas --truth   # object finding alone, on the true voxels
python benchmarks/objects.py panoramas --keep rooms   # completes only what `rooms` does not hold yet

Boxes are matched one to one within a class, at an IoU of 0.25 in 3D. A true object that shows in no pixel
is neither required nor held against a box that finds it. A size left null counts as an infinite error.
"""

import argparse
import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from scipy.optimize import linear_sum_assignment
from wholeroom.scene.instances import Box

import wholeroom
from wholeroom._runtime.ownership import write_files
from wholeroom.cameras import Panorama, transform
from wholeroom.capture.frame import Frame
from wholeroom.room import Room
from wholeroom.scene.storage.archive import room_npz
from wholeroom.volume.grid import Grid
from wholeroom.volume.sight import observe

SCORED = ("chair", "bed", "sofa", "table")
IOU, TARGET_F1, TARGET_ERROR = 0.25, 0.6, 0.10


def true_room(case: Path) -> Room:
    truth = np.load(case / "voxels.npz")
    labels, origin, pose = truth["labels"], truth["origin"], truth["world_from_camera"]
    depth = np.asarray(Image.open(case / "depth.png"), np.float32) / 1000
    frame = Frame(depth, np.asarray(Image.open(case / "rgb.jpg")), Panorama(*depth.shape[::-1]))
    visibility = observe(depth, frame.camera, pose, Grid(tuple(origin), labels.shape)).visibility
    pixel_labels = np.asarray(Image.open(case / "labels.png"))
    confidence = np.ones(labels.shape, np.float32)
    return Room(labels, confidence, visibility, origin, pose, True, pixel_labels, frame=frame)


def completed_room(case: Path, model: str | None, keep: Path | None) -> Room:
    kept = keep and keep / f"{case.name}.npz"
    if kept and kept.exists():
        return wholeroom.load(kept)
    room = wholeroom.complete(case / "depth.png", case / "rgb.jpg", camera="panorama", model=model)
    if kept:
        write_files(kept.parent, {kept.name: room_npz(room)})
    return room


def carried(box: Box, true_from_found: np.ndarray) -> Box:
    turn = np.arctan2(true_from_found[1, 0], true_from_found[0, 0])
    return replace(box, centre=tuple(transform(true_from_found, np.array(box.centre))), yaw=box.yaw + turn)


def iou(a: Box, b: Box) -> float:
    top = min(box.centre[2] + box.size[2] / 2 for box in (a, b))
    bottom = max(box.centre[2] - box.size[2] / 2 for box in (a, b))
    shared = (shapely.Polygon(a.footprint) & shapely.Polygon(b.footprint)).area * max(top - bottom, 0)
    return shared / (np.prod(a.size) + np.prod(b.size) - shared)


def tally(found: list[Box], true: list[Box]) -> Counter:
    overlaps = np.reshape([iou(a, b) for a in found for b in true], (len(found), len(true)))
    pairs = zip(*linear_sum_assignment((overlaps >= IOU) * (100 + overlaps), maximize=True), strict=True)
    matched = [true[j] for i, j in pairs if overlaps[i, j] >= IOU]
    hits = sum(box.seen > 0 for box in matched)
    return Counter(hits=hits, false=len(found) - len(matched), missed=sum(b.seen > 0 for b in true) - hits)


def score(room: Room, case: Path) -> tuple[dict[str, Counter], dict[str, float]]:
    truth = json.loads((case / "boxes.json").read_text())
    true_from_found = np.load(case / "voxels.npz")["world_from_camera"] @ np.linalg.inv(
        room.world_from_camera
    )
    found = [carried(box, true_from_found) for box in room.objects]
    true = [
        Box(
            wholeroom.CLASSES.index(o["class"]),
            tuple(o["centre"]),
            tuple(o["size"]),
            o["yaw"],
            1,
            o["pixels"] > 0,
        )
        for o in truth["objects"]
    ]
    counts = {
        name: tally(*([box for box in boxes if box.name == name] for boxes in (found, true)))
        for name in SCORED
    }
    errors = {
        name: abs((getattr(room.size, name) or np.inf) - metres) for name, metres in truth["size"].items()
    }
    return counts, errors


def f1(counts: Counter) -> float:
    return 2 * counts["hits"] / max(2 * counts["hits"] + counts["false"] + counts["missed"], 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--truth", action="store_true", help="find objects in the true voxels")
    parser.add_argument("--model", help="weights other than the shipped ones")
    parser.add_argument(
        "--keep", type=Path, help="a folder of completed rooms; use a new one for new weights"
    )
    parser.add_argument("--limit", type=int, default=50)
    arguments = parser.parse_args()

    cases = [path.parent for path in sorted(arguments.folder.rglob("boxes.json"))]
    cases = [case for case in cases if np.divide(*Image.open(case / "depth.png").size) == 2][
        : arguments.limit
    ]
    if not cases:
        parser.error(f"there are no generated panoramas under {arguments.folder}")
    totals, errors = {name: Counter() for name in SCORED}, []
    for case in cases:
        room = true_room(case) if arguments.truth else completed_room(case, arguments.model, arguments.keep)
        counts, error = score(room, case)
        errors.append(error)
        for name in SCORED:
            totals[name] += counts[name]

    print(f"{len(cases)} panoramas, {'true' if arguments.truth else 'predicted'} voxels")
    for name, counts in (totals | {"all four": sum(totals.values(), Counter())}).items():
        print(f"{name:9} F1 {f1(counts):.2f} ", *(f"{counts[k]} {k}" for k in ("hits", "missed", "false")))
    medians = {}
    for name in ("length", "width", "height"):
        values = np.array([error[name] for error in errors])
        medians[name] = np.median(values)
        print(
            f"{name:9} median error {100 * medians[name]:.1f} cm  "
            f"({(values <= TARGET_ERROR).sum()} within 10 cm, {np.isinf(values).sum()} null)"
        )
    met = (
        min(map(f1, totals.values())) >= TARGET_F1
        and max(medians["length"], medians["width"]) <= TARGET_ERROR
    )
    print(f"F1 >= {TARGET_F1} in each class, length and width within 10 cm: {'met' if met else 'NOT met'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
