"""Complete many captures, reading the next and writing the last while the networks run."""

import ctypes
import hashlib
import os
import platform
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from wholeroom import export
from wholeroom.atomic import nearest_folder
from wholeroom.capture import CameraSource, Frame, read_calibration, read_frame
from wholeroom.capture.listing import Listed, list_captures
from wholeroom.capture.units import unit_name
from wholeroom.completion.hints import read_hints
from wholeroom.completion.pipeline import Method, PathLike, check_method, complete_frame
from wholeroom.errors import InputError
from wholeroom.models import SHIPPED, choose_device, load_backbone, load_model
from wholeroom.volume.room import Room

_STAMP = ".source"  # what a room was made from, so that a changed input or option is not skipped


@dataclass(frozen=True)
class Outcome:
    depth: Path
    folder: Path
    status: Literal["written", "skipped", "failed"]
    total: int  # captures in the run
    colour: bool  # whether it has a colour image
    reason: str | None = None  # why it failed


def complete_many(
    depth: PathLike,
    rgb: PathLike | None = None,
    *,
    output: PathLike,
    camera: CameraSource,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
    gravity: ArrayLike | None = None,
    camera_height: float | None = None,
    world_from_camera: PathLike | ArrayLike | None = None,
    origin: ArrayLike | None = None,
    model: PathLike | None = None,
    device: str | None = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
) -> Iterator[Outcome]:
    """Write a room's folder under `output` for each capture in a folder or pattern, as it is iterated.

    A bad capture is reported and the rest carry on. `camera` may be the name of a file beside each depth
    image. The other arguments are those of `complete`, and hold for every capture.
    """
    captures, hints = list_captures(depth, rgb), read_hints(gravity, camera_height, world_from_camera, origin)
    # Whatever would fail every capture is raised once, here.
    nearest_folder(Path(output))
    check_method(method)
    if depth_unit is not None:
        unit_name(depth_unit)
    if all(_camera_of(capture, camera) is camera for capture in captures):
        read_calibration(camera)
    load_model(model, choose_device(device))
    if any(capture.rgb for capture in captures):
        load_backbone(backbone, choose_device(device))
    settings = depth_unit, baseline, hints, method, _state(Path(model or SHIPPED, "model.safetensors"))

    def stamp(capture: Listed) -> list[str]:
        """Digests of the depth's path, of its content, and of all else that the room rests on."""
        others = settings, _state(capture.rgb), _state(_camera_of(capture, camera))
        parts = os.fsencode(capture.depth.resolve()), capture.depth.read_bytes(), repr(others).encode()
        return [hashlib.sha256(part).hexdigest() for part in parts]

    def read(capture: Listed) -> Frame | None:
        folder = Path(output, capture.name)
        if (folder / _STAMP).exists() and (folder / "room.npz").exists():
            before, now = (folder / _STAMP).read_text().split(), stamp(capture)
            if before[1:] == now[1:] and all((folder / name).exists() for name in export.FILES):
                return None
            if not set(before) & set(now[:2]):
                raise InputError(f"{folder} holds the room of another capture. Choose another output folder.")
        if capture.fault:
            raise InputError(capture.fault)
        export.check_folder(folder)
        return read_frame(
            capture.depth,
            capture.rgb,
            camera=_camera_of(capture, camera),
            depth_unit=depth_unit,
            baseline=baseline,
        )

    def write(room: Room, capture: Listed, outcome: Outcome) -> Outcome:
        try:
            export.save(room, outcome.folder, {_STAMP: "\n".join(stamp(capture)).encode()})
        except (InputError, OSError) as error:
            return replace(outcome, status="failed", reason=str(error))
        return outcome

    def run() -> Iterator[Outcome]:
        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
            reading = reader.submit(read, captures[0])
            writing: Future[Outcome] | None = None
            for index, capture in enumerate(captures):
                current, room = reading, None
                if index + 1 < len(captures):
                    reading = reader.submit(read, captures[index + 1])
                outcome = Outcome(
                    capture.depth, Path(output, capture.name), "skipped", len(captures), bool(capture.rgb)
                )
                try:
                    if frame := current.result():
                        room = complete_frame(
                            frame, hints, model=model, device=device, backbone=backbone, method=method
                        )
                except (InputError, OSError) as error:
                    outcome = replace(outcome, status="failed", reason=str(error))
                if writing:  # one at a time, so that memory stays flat and outcomes keep their order
                    yield writing.result()
                _release_memory()
                if room:
                    writing = writer.submit(write, room, capture, replace(outcome, status="written"))
                else:
                    writing = None
                    yield outcome
            if writing:
                yield writing.result()

    return run()


def _camera_of(capture: Listed, camera: CameraSource) -> CameraSource:
    """The file of that name beside the depth image or beside its folder, if there is one."""
    if not isinstance(camera, str | os.PathLike) or Path(camera).is_absolute():
        return camera
    near = (folder / camera for folder in capture.depth.parents[:2])
    return next((path for path in near if os.path.isfile(path)), camera)  # noqa: PTH113


def _release_memory() -> None:
    """Grids differ in size, so glibc would keep ever more of what they leave behind."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _state(source: Any) -> Any:
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113
        status = Path(source).stat()
        return status.st_size, status.st_mtime_ns
    return source
