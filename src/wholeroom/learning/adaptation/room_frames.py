"""A user's captures, in any layout that `complete` reads, as the posed frame folders that training reads."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from PIL import Image

from wholeroom._runtime.atomic import staged
from wholeroom._runtime.paths import Paths, as_paths
from wholeroom.cameras import Pinhole, pixel_rays
from wholeroom.capture import Frame, read_frame, warping
from wholeroom.capture.camera.argument import file_near, find_camera
from wholeroom.capture.sources import list_captures
from wholeroom.completion.pixels.crops import crops_of, pinhole_crop
from wholeroom.completion.pose.placement import place_camera
from wholeroom.completion.pose.priors import Priors
from wholeroom.errors import InputError
from wholeroom.inference import load_networks
from wholeroom.learning.data.examples import camera_in
from wholeroom.learning.faults import refuse
from wholeroom.volume.surface import resample_depth

_MIRROR = np.diag([-1.0, 1, 1, 1])
_MAX_WIDTH = 640  # of stored depth


@dataclass(frozen=True)
class Capture:
    source: Path  # its depth
    rgb: Path | None
    mask: Path | None
    camera: str | Path
    depth_unit: str | float | None
    baseline: float | None

    def files(self) -> list[Path]:
        return [path for path in (self.source, self.rgb, self.camera) if isinstance(path, Path)]

    def read(self) -> Frame:
        try:
            return read_frame(
                self.source, self.rgb, camera=self.camera, depth_unit=self.depth_unit, baseline=self.baseline
            )
        except InputError as error:
            raise InputError(f"{self.source}: {error}") from error


def find_captures(
    data: Paths, rgb: str | None, camera: str | None, depth_unit: str | float | None, baseline: float | None
) -> list[Capture]:
    listed = [own for path in as_paths(data) for own in list_captures(path, rgb)]
    refuse([f"{own.path}: {own.fault}" for own in listed if own.fault])
    return [
        Capture(
            own.path,
            own.rgb,
            _labels_of(own.path),
            cast("str | Path", find_camera(camera, own.path)) if camera else _camera_of(own.path, None),
            depth_unit,
            baseline,
        )
        for own in listed
    ]


def write_views(capture: Capture, labels: np.ndarray | None, folder: Path, **options: Any) -> list[Path]:
    """A frame folder for each pinhole view, posed by `complete`, with its mirror image beside it.

    `labels` are class ids on the pixels of the user's depth image. `options` go to `complete`.
    """
    if not folder.exists():
        captured = capture.read()
        placed = place_camera(captured, Priors(), load_networks(**options))
        frame = placed.frame
        if labels is not None:
            labels = np.ascontiguousarray(np.rot90(labels, frame.quarter_turns))
            labels = warping.undistort_depth(labels, frame.lens) if frame.lens else labels
        with staged(folder) as scratch:
            for index, view in enumerate(_pinholes(frame, placed.world_from_frame, labels)):
                _write(scratch / f"{index}", *view)
                _write(mirror_of(scratch / f"{index}"), *_mirrored(*view))
    return sorted(path for path in folder.iterdir() if path.name.isdigit())


def mirror_of(view: Path) -> Path:
    return view.with_name(f"{view.name}_mirrored")


def _labels_of(depth: Path) -> Path | None:
    """The PNG whose path says `labels` or `masks` where the depth's says `depth`."""
    for word in ("labels", "label", "masks", "mask"):
        folder, name = (
            re.sub(r"(?i)depth(s|maps?)?", word, part) for part in (depth.parent.name, depth.stem)
        )
        for parent, stem in ((depth.parent.name, name), (folder, name), (folder, depth.stem)):
            path = depth.parent.parent / parent / f"{stem}.png"
            if path != depth.with_suffix(".png") and path.is_file():
                return path
    return None


def _camera_of(depth: Path, camera: str | None) -> str | Path:
    if near := file_near(depth, camera or "camera.txt"):
        return near
    if camera and os.path.isfile(camera):  # noqa: PTH113
        return Path(camera)
    if camera is None and camera_in(depth.parent) != "panorama":
        raise InputError(f"{depth} has no camera.txt beside it. Give --camera, as for `wholeroom complete`.")
    return camera or "panorama"


_View = tuple[Frame, np.ndarray, np.ndarray]  # with its pose and its class ids


def _pinholes(frame: Frame, world_from_frame: np.ndarray, labels: np.ndarray | None) -> list[_View]:
    labels = np.zeros(frame.depth.shape, np.uint8) if labels is None else labels
    if isinstance(frame.camera, Pinhole):
        size = np.rint(np.array(frame.depth.shape[::-1]) * min(_MAX_WIDTH / frame.camera.width, 1)).astype(
            int
        )
        small = Frame(
            resample_depth(frame.depth, *size), pinhole_crop(frame).rgb, frame.camera.resized(*size)
        )
        return [(small, world_from_frame, cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))]
    pinholes, panorama = [], frame.camera.resized(*labels.shape[::-1])
    for view in crops_of(frame, world_from_frame[:3, :3]):
        if (view.rgb is None) == (frame.rgb is None) and np.mean(view.depth > 0) > 0.3:
            pose = world_from_frame.copy()
            pose[:3, :3] = pose[:3, :3] @ view.frame_from_crop
            u, v, _ = panorama.project(pixel_rays(view.camera) @ view.frame_from_crop.T.astype(np.float32))
            own = cv2.remap(labels, u, v, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
            pinholes.append((Frame(view.depth, view.rgb, view.camera), pose, own))
    return pinholes


def _mirrored(frame: Frame, pose: np.ndarray, labels: np.ndarray) -> _View:
    assert isinstance(frame.camera, Pinhole)
    camera = replace(frame.camera, cx=frame.camera.width - 1 - frame.camera.cx)
    rgb = None if frame.rgb is None else frame.rgb[:, ::-1]
    return Frame(frame.depth[:, ::-1], rgb, camera), _MIRROR @ pose @ _MIRROR, labels[:, ::-1]


def _write(folder: Path, frame: Frame, pose: np.ndarray, labels: np.ndarray) -> None:
    assert isinstance(frame.camera, Pinhole)
    folder.mkdir()
    millimetres = np.rint(1000 * frame.depth * (frame.depth < 65)).astype(np.uint16)
    for name, image in (("depth", millimetres), ("rgb", frame.rgb), ("labels", labels)):
        if image is not None:
            Image.fromarray(np.ascontiguousarray(image)).save(folder / f"{name}.png", compress_level=1)
    np.savetxt(folder / "camera.txt", frame.camera.matrix)
    np.savetxt(folder / "pose.txt", pose)
