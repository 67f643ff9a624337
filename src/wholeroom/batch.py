"""Complete many captures, reading the next and writing the last while the networks run."""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from wholeroom import export
from wholeroom.atomic import nearest_folder, staged
from wholeroom.capture import CameraSource, Frame, read_calibration, read_frame
from wholeroom.capture.listing import Listed, list_captures
from wholeroom.completion.hints import read_hints
from wholeroom.completion.pipeline import Method, PathLike, complete_frame
from wholeroom.errors import InputError
from wholeroom.models import choose_device, load_backbone, load_model
from wholeroom.volume.room import Room

_STAMP = ".source"  # a digest of what a room was made from, so that a changed input or option is not skipped


@dataclass(frozen=True)
class Outcome:
    depth: Path
    folder: Path
    status: Literal["written", "skipped", "failed"]
    total: int  # captures in the run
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
    if not any(_camera_of(capture, camera) != camera for capture in captures):
        read_calibration(camera)
    load_model(model, choose_device(device))
    if any(capture.rgb for capture in captures):
        load_backbone(backbone, choose_device(device))
    settings = depth_unit, baseline, hints, method, model and _state(Path(model, "model.safetensors"))

    def stamp(capture: Listed) -> str:
        sources = map(_state, (capture.depth, capture.rgb, _camera_of(capture, camera)))
        return hashlib.sha256(repr((settings, *sources)).encode()).hexdigest()

    def read(capture: Listed) -> Frame | None:
        folder = Path(output, capture.name)
        if all((folder / name).exists() for name in (*export.FILES, _STAMP)) and (
            folder / _STAMP
        ).read_text() == stamp(capture):
            return None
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
            room.save(outcome.folder)
            with staged(outcome.folder) as scratch:
                (scratch / _STAMP).write_text(stamp(capture))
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
                outcome = Outcome(capture.depth, Path(output, capture.name), "skipped", len(captures))
                try:
                    if frame := current.result():
                        room = complete_frame(
                            frame, hints, model=model, device=device, backbone=backbone, method=method
                        )
                except (InputError, OSError) as error:
                    outcome = replace(outcome, status="failed", reason=str(error))
                if writing:  # one at a time, so that memory stays flat and outcomes keep their order
                    yield writing.result()
                if room:
                    writing = writer.submit(write, room, capture, replace(outcome, status="written"))
                else:
                    writing = None
                    yield outcome
            if writing:
                yield writing.result()

    return run()


def _camera_of(capture: Listed, camera: CameraSource) -> CameraSource:
    beside = capture.depth.parent / camera if isinstance(camera, str | os.PathLike) else None
    return beside if beside and not Path(str(camera)).is_absolute() and os.path.isfile(beside) else camera  # noqa: PTH113


def _state(source: Any) -> Any:
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113
        status = Path(source).stat()
        return status.st_size, status.st_mtime_ns
    return source
