"""Labelled frames: frame folders, the NYU benchmark's files, and depth images beside label images."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from wholeroom._runtime.paths import Paths, as_paths
from wholeroom.capture.camera.argument import file_near
from wholeroom.capture.sources.entry import FileEntry, refuse
from wholeroom.capture.sources.listing import list_captures
from wholeroom.errors import InputError

_BENCHMARK_CAMERA = "518.8579,518.8579,320,240"


def list_examples(data: Paths) -> list[FileEntry]:
    """Every frame folder and benchmark .bin file under one or more folders, each folder's sorted by path."""
    return [example_at(path, folder) for folder in as_paths(data) for path in _example_paths(folder)]


def example_at(path: Path, root: Path | None = None) -> FileEntry:
    """The entry of one frame folder or .bin file. It is named by its path from `root`, or by its own name."""
    name = path.absolute().name if root is None or root == path else path.relative_to(root).as_posix()
    if path.suffix == ".bin" and path.is_file():
        ends = "_color.jpg", "_rgb.png", "_rgb.jpg", ".jpg"
        rgb = _first(path.with_name(path.stem + end) for end in ends)
        return FileEntry(
            name.removesuffix(".bin"), path, depth=path.with_suffix(".png"), rgb=rgb,
            camera=_BENCHMARK_CAMERA, depth_unit="sun", voxels=path,
        )  # fmt: skip
    pose, labels, voxels = (_first([path / file]) for file in ("pose.txt", "labels.png", "voxels.npz"))
    return FileEntry(
        name, path, depth=path / "depth.png", rgb=_first([path / "rgb.jpg", path / "rgb.png"]),
        camera=_camera_in(path), pose=pose, labels=labels, voxels=voxels,
    )  # fmt: skip


def list_labelled_captures(
    data: Paths,
    rgb: str | None = None,
    camera: str | None = None,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
) -> list[FileEntry]:
    """The entries of `list_captures` for one or more folders or patterns, with their label images.

    Without `camera`, each frame has the camera.txt beside it. Unpaired depth images are refused.
    """
    listing = partial(list_captures, camera=camera or "", depth_unit=depth_unit, baseline=baseline)
    entries = [entry for path in as_paths(data) for entry in listing(path, rgb)]
    refuse(f"{entry.path}: {entry.fault}" for entry in entries if entry.fault)
    return [
        replace(
            entry, labels=_labels_of(entry.path), camera=entry.camera if camera else _own_camera(entry.path)
        )
        for entry in entries
    ]


def _example_paths(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if {"depth.png", "labels.png", "voxels.npz"} & set(names):
            found.append(Path(parent))
        else:
            found += [Path(parent, name) for name in names if name.endswith(".bin") and name[0] != "."]
    if not found:
        raise InputError(
            f"{folder} holds no frames. Give a folder from `wholeroom synth`, one of frame folders with "
            "depth.png, camera.txt and labels.png or voxels.npz, or the benchmark's .bin and .png files."
        )
    return sorted(found)


def _first(paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if path.exists()), None)


def _camera_in(folder: Path) -> str | Path:
    """A generated panorama has no camera file."""
    file = folder.absolute() / "camera.txt"
    return "panorama" if not file.exists() and (folder / "boxes.json").exists() else file


def _own_camera(depth: Path) -> str | Path:
    if near := file_near(depth, "camera.txt"):
        return near
    if _camera_in(depth.parent) != "panorama":
        raise InputError(f"{depth} has no camera.txt beside it. Give `camera`, as for `wholeroom complete`.")
    return "panorama"


def _labels_of(depth: Path) -> Path | None:
    """The PNG whose path says "labels" or "masks" where the depth's says "depth"."""
    for word in ("labels", "label", "masks", "mask"):
        folder, name = (
            re.sub(r"(?i)depth(s|maps?)?", word, part) for part in (depth.parent.name, depth.stem)
        )
        for parent, stem in ((depth.parent.name, name), (folder, name), (folder, depth.stem)):
            path = depth.parent.parent / parent / f"{stem}.png"
            if path != depth.with_suffix(".png") and path.is_file():
                return path
    return None
