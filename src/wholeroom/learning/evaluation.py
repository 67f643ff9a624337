"""Score a model on frames with truth, through the same path as `complete`."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from wholeroom._runtime.paths import PathLike, Paths, as_paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.cameras import Panorama
from wholeroom.classes import CLASSES, UNKNOWN
from wholeroom.completion.pipeline import Method, reconstruct
from wholeroom.completion.pose.priors import read_priors
from wholeroom.errors import InputError
from wholeroom.inference import load_networks
from wholeroom.learning.data.examples import check_examples, find_examples, read_example
from wholeroom.learning.metrics import class_iou, confusion, mean_iou
from wholeroom.learning.protocols import PROTOCOLS, Masks, official_masks, rebuilt_masks
from wholeroom.volume.grid import VOXEL_SIZE

_BINS = 15


def evaluate(
    data: Paths,
    *,
    masks: PathLike | None = None,
    depth_only: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> dict[str, Any]:
    """Scores in percent, under every protocol, ready for JSON. `options` go to `complete`.

    A frame with voxel truth is completed with its true pose, as the benchmark does. `masks` is a folder with
    SSCNet's own mask files.
    """
    sources = find_examples(as_paths(data))
    check_examples(sources, progress)
    official = (
        {s: official_masks(user_path(masks) / f"{s.stem}_vol_d4.mat") for s in sources} if masks else {}
    )
    tallies, pixels = {name: _Tally(by_frame=name == "sscnet") for name in PROTOCOLS}, np.zeros((12, 12), int)
    for done, source in enumerate(sources, 1):
        found = compare(source, colour=not depth_only, **options)
        pixels += found.pixels
        if voxels := found.voxels:
            own = voxels.masks | ({"sscnet": official[source]} if masks else {})
            for name, tally in tallies.items():
                tally.add(voxels.truth, voxels.guess, voxels.confidence, own[name])
        progress("scoring", done, len(sources))
    protocols = {name: tally.scores() for name, tally in tallies.items() if tally.frames}
    if protocols:
        protocols["sscnet"]["masks"] = "official" if masks else "rebuilt"
    return {"frames": len(sources), "pixels": class_scores(pixels), "protocols": protocols}


@dataclass(frozen=True, eq=False)
class ComparedVoxels:
    """Arrays (X, Y, Z) on the truth's grid."""

    truth: np.ndarray
    guess: np.ndarray
    confidence: np.ndarray
    visibility: np.ndarray
    masks: dict[str, Masks]  # rebuilt, by protocol


@dataclass(frozen=True, eq=False)
class Compared:
    pixels: np.ndarray  # counts (12, 12), with a row for each true class
    voxels: ComparedVoxels | None  # where there is voxel truth


def compare(source: Path, *, colour: bool, method: Method = "one-pass", **options: Any) -> Compared:
    """One frame's room beside its truth. `options` go to `complete`."""
    example = read_example(source, colour=colour)
    frame, truth, pose = example.frame, example.scored_truth, example.world_from_camera
    origin = None if truth is None or isinstance(frame.camera, Panorama) else truth.origin
    try:
        priors = read_priors(world_from_camera=None if truth is None else pose, origin=origin)
        room = reconstruct(frame, replace(priors, trusted=True), load_networks(**options), method)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    labelled = example.pixel_labels > 0
    pixels = confusion(example.pixel_labels[labelled], room.views[0].pixel_labels[labelled])
    if truth is None or pose is None:
        return Compared(pixels, None)
    points = truth.grid.centres() + 1e-3 * VOXEL_SIZE
    index, inside = room.grid.locate(points)
    where = tuple(np.moveaxis(index * inside[..., None], -1, 0))
    voxels = ComparedVoxels(
        np.where(truth.labels == UNKNOWN, 0, truth.labels),
        room.voxels.labels[where] * inside,
        room.voxels.confidence[where],
        room.voxels.visibility[where],
        rebuilt_masks(truth.labels, frame, pose, truth.grid),
    )
    return Compared(pixels, voxels)


def class_scores(counts: np.ndarray) -> dict[str, Any]:
    """A class that the truth does not hold has no IoU, and is left out of the mean."""
    iou = {name: _rounded(value) for name, value in zip(CLASSES[1:], class_iou(counts), strict=True)}
    return {"miou": _rounded(mean_iou(counts)), "iou": iou}


def _rounded(value: float, digits: int = 1) -> float | None:
    return round(float(value), digits) if np.isfinite(value) else None


@dataclass
class _Tally:
    by_frame: bool  # SSCNet averages completion over frames; the others pool it
    counts: np.ndarray = field(default_factory=lambda: np.zeros((12, 12), int))
    bins: np.ndarray = field(default_factory=lambda: np.zeros((2, _BINS)))  # voxels; confidence less hits
    frames: list[list[int]] = field(default_factory=list)  # both, predicted, true, all

    def add(self, truth: np.ndarray, guess: np.ndarray, confidence: np.ndarray, masks: Masks) -> None:
        self.counts += confusion(truth[masks.semantic], guess[masks.semantic])
        true, said = truth[masks.completion] > 0, guess[masks.completion] > 0
        self.frames.append([np.sum(true & said), said.sum(), true.sum(), len(true)])
        claimed = masks.semantic & (guess > 0)
        own = np.minimum(confidence[claimed] * _BINS, _BINS - 1).astype(int)
        self.bins[0] += np.bincount(own, minlength=_BINS)
        self.bins[1] += np.bincount(own, confidence[claimed] - (guess == truth)[claimed], _BINS)

    def scores(self) -> dict[str, Any]:
        frames = np.array(self.frames, float)
        both, said, true, everything = (frames if self.by_frame else frames.sum(0, keepdims=True)).T
        ratios = {
            "precision": (both, said), "recall": (both, true), "iou": (both, said + true - both),
            "iou_if_all_occupied": (true, everything),
        }  # fmt: skip
        completion = {name: _rounded(100 * np.mean(a / np.maximum(b, 1))) for name, (a, b) in ratios.items()}
        error = _rounded(np.abs(self.bins[1]).sum() / max(self.bins[0].sum(), 1), 3)
        return {**class_scores(self.counts), "completion": completion, "calibration_error": error}
