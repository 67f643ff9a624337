"""Labelled captures: frame folders, generated or the user's, and the NYU benchmark's files."""

import os
import re
import warnings
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from wholeroom._runtime.progress import Progress
from wholeroom.cameras import back_project, transform
from wholeroom.capture import Frame, read_frame, read_pose, sscnet
from wholeroom.capture.formats.arrays import read_npz
from wholeroom.classes import CLASSES, EMPTY, UNKNOWN
from wholeroom.errors import InputError
from wholeroom.learning.faults import try_each
from wholeroom.volume.downsample import downsample_labels
from wholeroom.volume.grid import Grid, window

_VOXEL_ARRAYS = ("labels", "origin", "world_from_camera", "scored", "room_labels", "room_origin")
_LABEL_FORMATS = ("PNG", "TIFF", "BMP", "PPM")  # whatever its name says
_BENCHMARK_CAMERA = "518.8579,518.8579,320,240"


@dataclass(frozen=True, eq=False)
class Truth:
    labels: np.ndarray  # uint8 (X, Y, Z), UNKNOWN where nobody said
    origin: np.ndarray  # (3,)
    whole: bool  # it holds the entire room, in view or not, and beyond it is nothing

    @property
    def grid(self) -> Grid:
        return Grid(tuple(self.origin.tolist()), self.labels.shape)

    def indoors(self) -> "Truth":
        """Labelled 1 over the floor and under the top of the room, or wherever the benchmark says so."""
        filled = self.labels > 0
        under = np.logical_or.accumulate(filled[..., ::-1], 2)[..., ::-1] & filled[..., :1]
        return Truth(
            (under if self.whole else self.labels != UNKNOWN).astype(np.uint8), self.origin, whole=True
        )

    def on(self, grid: Grid) -> np.ndarray:
        """The labels on another grid of the same lattice."""
        start = np.rint((np.array(grid.origin) - self.origin) / grid.voxel_size).astype(int)
        return window(self.labels, start, grid.shape, EMPTY if self.whole else UNKNOWN)


@dataclass(frozen=True, eq=False)
class Example:
    frame: Frame
    world_from_camera: np.ndarray | None
    pixel_labels: np.ndarray  # uint8 (H, W), 0 where unlabelled
    truth: Truth | None
    scored_truth: Truth | None  # as the benchmark has it: its box, with UNKNOWN outside the room


def find_examples(folders: Iterable[Path]) -> list[Path]:
    """Every frame folder and benchmark `.bin` under the folders, in a fixed order."""
    found: list[Path] = []
    for folder in folders:
        parts = ("depth.png", "labels.png", "voxels.npz")
        frames = {path.parent for name in parts for path in folder.rglob(name)}
        frames |= {path for path in folder.rglob("*.bin") if path.parent not in frames}
        frames = {
            path for path in frames if not any(p.startswith(".") for p in path.relative_to(folder).parts)
        }
        if not frames:
            raise InputError(
                f"{folder} holds no frames. Give a folder from `wholeroom synth`, one of frame folders with "
                "depth.png, camera.txt and labels.png or voxels.npz, or the benchmark's .bin and .png files."
            )
        found += sorted(frames)
    return found


def is_held_out(path: Path, share: float) -> bool:
    """Whether a frame is for validation. `NAME_view0` and `NAME_view1` are one room, and stay together."""
    return (
        zlib.crc32(os.fsencode(re.sub(r"_view\d+$", "", path.stem if path.is_file() else path.name)))
        < share * 2**32
    )


def check_example(path: Path) -> None:
    """Reading is quick, so every bad file can be named before the long work starts."""
    read_example(path)


def check_examples(sources: Sequence[Path], progress: Progress) -> None:
    try_each(check_example, sources, "checking", progress)


def camera_in(folder: Path) -> str | Path:
    """A frame folder's camera. A generated panorama has no file for it."""
    file = folder / "camera.txt"
    return "panorama" if (folder / "boxes.json").exists() and not file.exists() else file


def read_example(path: Path, *, colour: bool = True) -> Example:
    if path.suffix == ".bin" and path.is_file():
        return _benchmark_frame(path, colour)
    rgb = next((path / name for name in ("rgb.jpg", "rgb.png") if colour and (path / name).exists()), None)
    try:
        frame = read_frame(path / "depth.png", rgb, camera=camera_in(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if frame.lens is not None or frame.quarter_turns:
        raise InputError(
            f"{path} is distorted or sideways. Save its images and labels upright and undistorted."
        )
    pose, truth, scored = (
        _read_voxels(path / "voxels.npz") if (path / "voxels.npz").exists() else (None, None, None)
    )
    if pose is None and (path / "pose.txt").exists():
        pose = read_pose(path / "pose.txt")
        heights = transform(pose, back_project(frame.depth, frame.camera)[frame.depth > 0])[:, 2]
        if not 0 < pose[2, 3] < 6 or pose[2, 1] > 0.1 or np.mean(heights < -0.3) > 0.1:
            raise InputError(
                f"{path / 'pose.txt'} must have z up and the floor at z = 0. Mend it or delete it."
            )
    if (path / "labels.png").exists():
        return Example(frame, pose, _read_labels(path / "labels.png", frame.depth.shape), truth, scored)
    if pose is None or truth is None:
        raise InputError(f"{path} has no labels. Add labels.png or voxels.npz, or move it away.")
    return Example(frame, pose, _labels_of_points(frame, pose, truth), truth, scored)


def _benchmark_frame(path: Path, colour: bool) -> Example:
    pictures = (path.with_name(path.stem + end) for end in ("_color.jpg", "_rgb.png", "_rgb.jpg", ".jpg"))
    rgb = next((picture for picture in pictures if colour and picture.exists()), None)
    frame = read_frame(path.with_suffix(".png"), rgb, camera=_BENCHMARK_CAMERA, depth_unit="sun")
    labels, origin, pose = sscnet.read_bin(path)
    truth = Truth(downsample_labels(labels), origin, whole=False)
    return Example(frame, pose, _labels_of_points(frame, pose, truth), truth, truth)


def _read_labels(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_LABEL_FORMATS) as image:
            found = (*image.size[::-1], len(image.getbands()))[: 2 + (len(image.getbands()) > 1)]
            labels = np.array(image) if found == shape else None  # so nothing larger is ever decoded
    except Image.DecompressionBombError:
        raise InputError(f"{path} is far larger than its depth. Save one class id a pixel.") from None
    except (OSError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged or is not an image. Save it again as a PNG of class ids."
        ) from error
    if labels is None:
        raise InputError(f"{path} has shape {found} but its depth has {shape}. Save one class id a pixel.")
    return np.where(_checked(labels, path) == UNKNOWN, 0, labels).astype(np.uint8)


def _read_voxels(path: Path) -> tuple[np.ndarray, Truth, Truth]:
    """The pose, the truth to learn from, and the truth to be scored on."""
    try:
        stored = read_npz(path)
        if odd := next(
            (name for name in _VOXEL_ARRAYS if name in stored and stored[name].dtype.kind not in "buif"), None
        ):
            raise ValueError(f"`{odd}` does not hold real numbers")
        pose, box = read_pose(stored["world_from_camera"]), _truth(stored, "", path)
        scored = np.broadcast_to(stored.get("scored", True), box.labels.shape).astype(bool)
        room = _truth(stored, "room_", path) if "room_labels" in stored else None
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"Cannot read {path}: {cause}. It must hold labels (X, Y, Z), origin (3,) and world_from_camera."
        ) from error
    counted = scored
    if room:  # as in the benchmark, what is indoors but out of view counts as empty
        counted = scored | (room.indoors().on(box.grid) > 0)
    return pose, room or box, replace(box, labels=np.where(counted, box.labels * scored, np.uint8(UNKNOWN)))


def _truth(stored: Mapping[str, np.ndarray], prefix: str, path: Path) -> Truth:
    labels, origin = stored[f"{prefix}labels"], stored[f"{prefix}origin"].astype(float).reshape(3)
    if labels.ndim != 3 or not labels.size:
        raise ValueError(f"its labels have shape {labels.shape}")
    if not (np.abs(origin) < 1e7).all():
        raise ValueError(f"its origin is {origin}")
    return Truth(_checked(labels, path), origin, whole=bool(prefix))


def _checked(labels: np.ndarray, path: Path) -> np.ndarray:
    if (odd := labels[~np.isin(labels, [*range(len(CLASSES)), UNKNOWN])]).size:
        raise InputError(f"{path} holds the class id {odd[0]}. Use 0 to 11, as in wholeroom.CLASSES, or 255.")
    return labels.astype(np.uint8)


def _labels_of_points(frame: Frame, world_from_camera: np.ndarray, truth: Truth) -> np.ndarray:
    index, inside = truth.grid.locate(transform(world_from_camera, back_project(frame.depth, frame.camera)))
    inside &= frame.depth > 0
    labels = np.zeros(frame.depth.shape, np.uint8)
    labels[inside] = truth.labels[tuple(index[inside].T)]
    return np.where(labels == UNKNOWN, np.uint8(0), labels)
