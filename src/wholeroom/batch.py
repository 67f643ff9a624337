"""Complete many captures, reading the next and writing the last while the networks run."""

import ctypes
import hashlib
import os
import platform
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from wholeroom import export
from wholeroom._runtime.atomic import nearest_folder
from wholeroom._runtime.cluster import connect
from wholeroom._runtime.ownership import not_ours
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.capture import CameraSource, Frame, read_calibration, read_frame
from wholeroom.capture.sources.listing import Listed, file_near, list_captures
from wholeroom.capture.units import unit_name
from wholeroom.completion.pipeline import Method, check_method, reconstruct
from wholeroom.completion.pose.priors import Priors, read_priors
from wholeroom.errors import InputError
from wholeroom.export.folder import STAMP, stamp_in
from wholeroom.inference import Networks, load_networks
from wholeroom.models import SHIPPED
from wholeroom.models.backbone import FILE, FOLDER_VARIABLE
from wholeroom.models.model import CONFIG, WEIGHTS
from wholeroom.scene.reconstruction import Reconstruction

_Status = Literal["written", "skipped", "failed"]
_TASK_BYTES = 1_200_000_000  # of memory; a panorama takes 0.8 GB


@dataclass(frozen=True)
class Outcome:
    depth: Path
    folder: Path
    status: _Status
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
    cluster: str | None = None,
) -> Iterator[Outcome]:
    """Write a room's folder under `output` for each capture in a folder or pattern, as it is iterated.

    A bad capture is reported and the rest carry on. `camera` may be the name of a file beside each depth
    image. With `cluster`, a Ray cluster's address, each capture is a task there. The other arguments are
    those of `complete`, and hold for every capture.
    """
    captures, priors = (
        list_captures(depth, rgb),
        read_priors(gravity, camera_height, world_from_camera, origin),
    )
    # Whatever would fail every capture is raised once, here.
    nearest_folder(output := user_path(output))
    check_method(method)
    if depth_unit is not None:
        unit_name(depth_unit)
    if all(_camera_of(capture, camera) is camera for capture in captures):
        read_calibration(camera)
    weights = _state(user_path(model or SHIPPED) / WEIGHTS)
    batch = _Batch(
        output,
        len(captures),
        camera,
        depth_unit,
        baseline,
        priors,
        method,
        model,
        weights,
        device,
        backbone,
    )
    if cluster is None:
        batch.load(any(capture.rgb for capture in captures))
        return batch.run(captures)
    if device is not None and device not in ("cpu", "cuda"):
        raise InputError("On a cluster --device is cpu or cuda. Ray chooses each task's card.")
    load_networks(model, "cpu")
    return _on_cluster(
        cluster, replace(batch, backbone=backbone or os.environ.get(FOLDER_VARIABLE)), captures
    )


@dataclass(frozen=True)
class _Batch:
    """All that holds for every capture."""

    output: Path
    total: int
    camera: CameraSource
    depth_unit: str | float | None
    baseline: float | None
    priors: Priors
    method: Method
    model: PathLike | None
    weights: Any  # the state of the model's file
    device: str | None
    backbone: PathLike | None

    def load(self, colour: bool) -> Networks:
        networks = load_networks(self.model, self.device, self.backbone)
        if colour:
            networks.load_backbone()
        return networks

    def outcome(self, capture: Listed, status: _Status, reason: str | None = None) -> Outcome:
        return Outcome(
            capture.depth, self.output / capture.name, status, self.total, bool(capture.rgb), reason
        )

    def run(self, captures: Sequence[Listed]) -> Iterator[Outcome]:
        networks = self.load(colour=False)
        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
            reading = reader.submit(self._read, captures[0])
            writing: Future[Outcome] | None = None
            for index, capture in enumerate(captures):
                current, room, outcome = reading, None, self.outcome(capture, "skipped")
                if index + 1 < len(captures):
                    reading = reader.submit(self._read, captures[index + 1])
                try:
                    if frame := current.result():
                        room = reconstruct(frame, self.priors, networks, self.method)
                except (InputError, OSError) as error:
                    outcome = self.outcome(capture, "failed", str(error))
                if writing:  # one at a time, so that memory stays flat and outcomes keep their order
                    yield writing.result()
                _release_memory()
                if room:
                    writing = writer.submit(self._write, room, capture)
                else:
                    writing = None
                    yield outcome
            if writing:
                yield writing.result()

    def run_one(self, capture: Listed) -> Outcome:
        """A cluster's task. A node that cannot load the networks is no fault of the capture, so it raises."""
        self.load(bool(capture.rgb))
        (outcome,) = self.run([capture])
        return outcome

    def _stamp(self, capture: Listed) -> list[str]:
        """Digests of the depth's path, of its content, and of all else that the room rests on."""
        settings = self.depth_unit, self.baseline, self.priors, self.method, self.weights
        others = settings, _state(capture.rgb), _state(_camera_of(capture, self.camera))
        parts = (
            os.fsencode(capture.depth.resolve()),
            capture.depth.read_bytes(),
            repr(others).replace("Priors(", "Hints(").replace("trusted=", "is_truth=").encode(),
        )
        return [hashlib.sha256(part).hexdigest() for part in parts]

    def _read(self, capture: Listed) -> Frame | None:
        folder = self.output / capture.name
        if not (before := stamp_in(folder)) and os.path.lexists(folder / STAMP):
            raise not_ours(folder / STAMP)
        if before and (folder / "room.npz").exists():
            now = self._stamp(capture)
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
            camera=_camera_of(capture, self.camera),
            depth_unit=self.depth_unit,
            baseline=self.baseline,
        )

    def _write(self, room: Reconstruction, capture: Listed) -> Outcome:
        try:
            export.save(room, self.output / capture.name, self._stamp(capture))
        except (InputError, OSError) as error:
            return self.outcome(capture, "failed", str(error))
        return self.outcome(capture, "written")


def _on_cluster(address: str, batch: _Batch, captures: Sequence[Listed]) -> Iterator[Outcome]:
    ends = captures[0], captures[-1]  # they stand for the storage that the others are on
    inputs = [path for end in ends for path in (end.depth, end.rgb, _camera_of(end, batch.camera))]
    inputs += [Path(batch.model, name) for name in (CONFIG, WEIGHTS) if batch.model]
    inputs += [Path(batch.backbone, FILE)] if batch.backbone else []
    with connect(address) as nodes:
        card = batch.device == "cuda" or (batch.device is None and nodes.has_cards)
        yield from nodes.map(
            replace(batch, device=batch.device if card else "cpu").run_one,
            captures,
            output=batch.output,
            inputs=[path for path in inputs if isinstance(path, str | os.PathLike)],
            memory=_TASK_BYTES * (2 if card else 1),
            lost=lambda capture, reason: batch.outcome(capture, "failed", f"It was not completed: {reason}."),
            card=card,
        )


def _camera_of(capture: Listed, camera: CameraSource) -> CameraSource:
    if not isinstance(camera, str | os.PathLike) or Path(camera).is_absolute():
        return camera
    return file_near(capture.depth, camera) or camera


def _release_memory() -> None:
    """Grids differ in size, so glibc would keep ever more of what they leave behind."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _state(source: Any) -> Any:
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113
        status = Path(source).stat()
        return status.st_size, status.st_mtime_ns
    return source
