"""room.npz: everything needed to have the room back."""

import io
import zipfile
from dataclasses import astuple
from typing import Any

import numpy as np

from wholeroom._runtime.atomic import recover
from wholeroom._runtime.ownership import MARK
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.cameras import Camera, Panorama, Pinhole
from wholeroom.capture.formats.arrays import read_npz
from wholeroom.capture.frame import Frame
from wholeroom.capture.pose import are_rigid
from wholeroom.classes import CLASSES
from wholeroom.errors import InputError
from wholeroom.volume.grid import OUT_OF_VIEW
from wholeroom.volume.room import Room

FORMAT_VERSION = 1
_FARTHEST = 1e7  # metres, which allows for map coordinates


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


def load(path: PathLike) -> Room:
    """Open a saved room, given its folder or its room.npz."""
    path = user_path(path)
    file = path / "room.npz" if path.is_dir() else path
    recover(file.parent)
    if not file.is_file():
        raise InputError(
            f"There is no {file}. Name a folder that `wholeroom complete` wrote, or its room.npz."
        )
    try:
        arrays = read_npz(file)
        if (version := _number(arrays, "format_version", "ui", 1, np.inf)) <= FORMAT_VERSION:
            return _room(arrays)
    except (OSError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{file} is damaged or is not a saved room ({cause}). Name a room.npz that wholeroom wrote, "
            "or complete the capture again."
        ) from error
    raise InputError(
        f"{file} has format version {version:g}, and this wholeroom reads up to {FORMAT_VERSION}. "
        "Upgrade wholeroom."
    )


def _room(arrays: dict[str, np.ndarray]) -> Room:
    labels, confidence, visibility = arrays["labels"], arrays["confidence"], arrays["visibility"]
    origin, pose, pixel_labels = arrays["origin"], arrays["world_from_camera"], arrays["pixel_labels"]
    _require(labels.ndim == 3 and _within(labels, "ui", len(CLASSES) - 1), "labels")
    _require(confidence.shape == labels.shape and _within(confidence, "f", 1.001), "confidence")
    _require(visibility.shape == labels.shape and _within(visibility, "ui", OUT_OF_VIEW), "visibility")
    _require(pixel_labels.ndim == 2 and _within(pixel_labels, "ui", len(CLASSES) - 1), "pixel_labels")
    _require(origin.shape == (3,) and _within(origin, "uif", _FARTHEST, -_FARTHEST), "origin")
    placed = pose.shape == (4, 4) and _within(pose, "uif", _FARTHEST, -_FARTHEST)
    _require(placed and are_rigid(pose[None].astype(float))[0], "world_from_camera")
    voxel_size = _number(arrays, "voxel_size", "uif", 0.005, 1)
    frame = _frame(arrays) if "frame_depth" in arrays else None
    floor_seen = bool(_number(arrays, "floor_seen", "bui", 0, 1))
    labels, visibility, pixel_labels = (
        np.asarray(one, np.uint8) for one in (labels, visibility, pixel_labels)
    )
    confidence, origin, pose = np.asarray(confidence, np.float32), origin.astype(float), pose.astype(float)
    return Room(labels, confidence, visibility, origin, pose, floor_seen, pixel_labels, voxel_size, frame)


def _frame(arrays: dict[str, np.ndarray]) -> Frame:
    depth, rgb = arrays["frame_depth"], arrays.get("frame_rgb")
    _require(depth.ndim == 2 and _within(depth, "f", 1e6), "frame_depth")
    _require(rgb is None or (rgb.dtype == np.uint8 and rgb.shape[2:] == (3,) and rgb.size > 0), "frame_rgb")
    height, width = depth.shape
    camera: Camera = Panorama(width, height)
    if "frame_pinhole" in arrays:
        _require(_within(arrays["frame_pinhole"], "uif", 1e6, -1e6), "frame_pinhole")
        fx, fy, cx, cy = map(float, arrays["frame_pinhole"])
        _require(min(fx, fy) > 0.01, "frame_pinhole")
        camera = Pinhole(fx, fy, cx, cy, width, height)
    return Frame(
        np.asarray(depth, np.float32),
        rgb,
        camera,
        _text(arrays["depth_unit"]),
        bool(_number(arrays, "unit_stated", "bui", 0, 1)),
        quarter_turns=int(_number(arrays, "quarter_turns", "ui", 0, 3)),
    )


def _text(array: np.ndarray) -> str:
    """NumPy's own conversion breaks on a number that is no character."""
    return array.astype("<U32").tobytes().decode("utf-32-le").rstrip("\0")


def _number(arrays: dict[str, np.ndarray], name: str, kinds: str, bottom: float, top: float) -> float:
    _require(arrays[name].ndim == 0 and _within(arrays[name], kinds, top, bottom), name)
    return float(arrays[name])


@np.errstate(invalid="ignore")
def _within(array: np.ndarray, kinds: str, top: float, bottom: float = 0) -> bool:
    return (
        array.size > 0
        and array.dtype.kind in kinds
        and bottom <= float(array.min()) <= float(array.max()) <= top
    )


def _require(sound: bool | np.bool_, name: str) -> None:
    if not sound:
        raise ValueError(f"`{name}` has the wrong shape or values")
