"""room.npz: everything needed to have the room back."""

import io
import math
import os
import zipfile
import zlib
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from wholeroom.cameras import Camera, Panorama, Pinhole
from wholeroom.capture.frame import Frame
from wholeroom.classes import CLASSES
from wholeroom.errors import InputError
from wholeroom.ownership import MARK
from wholeroom.volume.grid import OUT_OF_VIEW
from wholeroom.volume.room import Room

FORMAT_VERSION = 1
MAX_BYTES = 2**31  # unpacked


def room_npz(room: Room) -> bytes:
    arrays: dict[str, Any] = {
        MARK: True,
        "format_version": FORMAT_VERSION,
        "classes": CLASSES,
        "labels": room.labels,
        "confidence": room.confidence,
        "visibility": room.visibility,
        "origin": room.origin,
        "voxel_size": room.voxel_size,
        "world_from_camera": room.world_from_camera,
        "floor_seen": room.floor_seen,
        "pixel_labels": room.pixel_labels,
    }
    if (frame := room.thumbnail) is not None:
        arrays |= {
            "frame_depth": frame.depth,
            "quarter_turns": frame.quarter_turns,
            "depth_unit": frame.depth_unit,
            "unit_stated": frame.unit_stated,
        }
        if frame.rgb is not None:
            arrays["frame_rgb"] = frame.rgb
        if isinstance(frame.camera, Pinhole):
            arrays["frame_pinhole"] = astuple(frame.camera)[:4]
    # Not `savez_compressed`, whose fixed level takes several times as long.
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    return buffer.getvalue()


def load(path: str | os.PathLike[str]) -> Room:
    """Open a saved room, given its folder or its room.npz."""
    file = Path(path) / "room.npz" if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(
            f"There is no {file}. Name a folder that `wholeroom complete` wrote, or its room.npz."
        )
    try:
        return _room(_read(file))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} is damaged or is not a saved room ({cause}). Name a room.npz that wholeroom wrote, "
            "or complete the capture again."
        ) from error


def _read(file: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
    with np.load(file, allow_pickle=False) as arrays:
        if "format_version" not in arrays:
            raise KeyError("format_version")
        version = int(arrays["format_version"])
        if version > FORMAT_VERSION:
            raise InputError(
                f"{file} has format version {version}, and this wholeroom reads up to {FORMAT_VERSION}. "
                "Upgrade wholeroom."
            )
        _require(version >= 1, "format_version")
        return dict(arrays)


def _room(arrays: dict[str, np.ndarray]) -> Room:
    labels, confidence, visibility = arrays["labels"], arrays["confidence"], arrays["visibility"]
    origin, pose, pixel_labels = arrays["origin"], arrays["world_from_camera"], arrays["pixel_labels"]
    voxel_size = float(arrays["voxel_size"])
    _require(labels.ndim == 3 and _within(labels, "ui", len(CLASSES) - 1), "labels")
    _require(confidence.shape == labels.shape and _within(confidence, "f", 1.001), "confidence")
    _require(visibility.shape == labels.shape and _within(visibility, "ui", OUT_OF_VIEW), "visibility")
    _require(pixel_labels.ndim == 2 and _within(pixel_labels, "ui", len(CLASSES) - 1), "pixel_labels")
    _require(origin.shape == (3,) and np.isfinite(origin).all(), "origin")
    _require(pose.shape == (4, 4) and np.isfinite(pose).all(), "world_from_camera")
    _require(0 < voxel_size < math.inf, "voxel_size")
    frame = _frame(arrays) if "frame_depth" in arrays else None
    floor_seen = bool(arrays["floor_seen"])
    return Room(labels, confidence, visibility, origin, pose, floor_seen, pixel_labels, voxel_size, frame)


def _frame(arrays: dict[str, np.ndarray]) -> Frame:
    depth, rgb = arrays["frame_depth"], arrays.get("frame_rgb")
    _require(depth.ndim == 2 and _within(depth, "f", 1e6), "frame_depth")
    _require(rgb is None or (rgb.dtype == np.uint8 and rgb.shape[2:] == (3,) and rgb.size > 0), "frame_rgb")
    height, width = depth.shape
    camera: Camera = Panorama(width, height)
    if "frame_pinhole" in arrays:
        fx, fy, cx, cy = map(float, arrays["frame_pinhole"])
        camera = Pinhole(fx, fy, cx, cy, width, height)
    return Frame(
        depth,
        rgb,
        camera,
        str(arrays["depth_unit"]),
        bool(arrays["unit_stated"]),
        quarter_turns=int(arrays["quarter_turns"]),
    )


def _within(array: np.ndarray, kinds: str, top: float) -> bool:
    return bool(array.size and array.dtype.kind in kinds and array.min() >= 0 and array.max() <= top)


def _require(sound: bool | np.bool_, name: str) -> None:
    if not sound:
        raise ValueError(f"`{name}` has the wrong shape or values")
