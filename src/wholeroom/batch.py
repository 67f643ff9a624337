"""Complete many frames, reading the next and writing the last while the networks run."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from wholeroom import export
from wholeroom._runtime.atomic import nearest_folder, recover
from wholeroom._runtime.cluster import connect
from wholeroom._runtime.memory import release_freed
from wholeroom._runtime.ownership import not_ours
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.cameras import Camera
from wholeroom.capture import Calibration, CameraSource, Frame, read_calibration
from wholeroom.capture.camera.argument import camera_files
from wholeroom.capture.photo import Photo, read_photo
from wholeroom.capture.photo.choice import refuse_depth_options
from wholeroom.capture.sources import FileEntry, list_captures, read_ahead, report_unused
from wholeroom.capture.sources.photographs import holds_only_photographs, list_photographs
from wholeroom.capture.units import unit_name
from wholeroom.completion.pipeline import Method, check_method, reconstruct
from wholeroom.completion.pose.priors import Priors, read_priors
from wholeroom.errors import InputError
from wholeroom.export.folder import STAMP, saved_room, stamp_in
from wholeroom.inference import Networks, load_networks
from wholeroom.scene.reconstruction import Reconstruction
from wholeroom.weights.dinov2 import FILE, FOLDER_VARIABLE
from wholeroom.weights.folder import CONFIG, WEIGHTS, model_folder

_Status = Literal["written", "skipped", "failed"]
_TASK_BYTES = 1_200_000_000  # of memory; a panorama takes 0.8 GB


@dataclass(frozen=True)
class Outcome:
    """What became of one frame of `complete_many`.

    Attributes:
        depth: its depth image, or its photograph.
        folder: where its room is, or would have been.
        status: "written", "failed", or "skipped" if an earlier run had written it.
        total: the number of frames in the run.
        colour: whether it has a colour image.
        reason: why it failed.
        corrections: a sentence for each mistake in the frame that was put right.
    """

    depth: Path
    folder: Path
    status: _Status
    total: int
    colour: bool
    reason: str | None = None
    corrections: tuple[str, ...] = ()


def complete_many(
    depth: PathLike | None = None,
    rgb: PathLike | None = None,
    *,
    output: PathLike,
    camera: CameraSource | None = None,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
    gravity: ArrayLike | None = None,
    camera_height: float | None = None,
    ceiling_height: float | None = None,
    known_length: Sequence[Any] | None = None,
    world_from_camera: PathLike | ArrayLike | None = None,
    origin: ArrayLike | None = None,
    check: bool = True,
    model: PathLike | None = None,
    device: str | None = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
    cluster: str | None = None,
    photo: bool = False,
) -> Iterator[Outcome]:
    """Complete each frame or photograph of a folder or pattern, and save its room, as it is iterated.

    A bad frame is reported and the rest carry on. A frame is skipped if its folder is whole and its files,
    the options and the model are unchanged. A room that was not made from that frame is never replaced. Files
    that belong to no frame are logged as warnings. The arguments not listed here are those of `complete`, and
    hold for every frame.

    Args:
        depth: a folder of frames, or a pattern such as "depth/*.png". If it holds no depth, each of its
            photographs is completed.
        rgb: the colour images' folder or pattern. By default, those in the folder `depth`. With no `depth`,
            each is a photograph to complete.
        output: the folder in which each frame gets a folder.
        camera: as for `complete`. A bare file name is looked up beside each depth image.
        cluster: a Ray cluster's address, or "auto". Each frame is then a task there.
        photo: keep each colour image in its room's files, as for `Room.save`.

    Returns:
        An `Outcome` for each frame, in order.

    Example:
        ```python
        for outcome in wholeroom.complete_many("recording", output="rooms", camera="realsense"):
            print(outcome.depth, outcome.status, outcome.reason)
        ```
    """
    entries = _entries(depth, rgb, camera, depth_unit, baseline)
    priors = read_priors(
        gravity, camera_height, world_from_camera, origin, check, ceiling_height, known_length
    )
    # Whatever would fail every frame is raised once, here.
    nearest_folder(output := user_path(output))
    check_method(method)
    if depth_unit is not None:
        unit_name(depth_unit)
    if has_depth := entries[0].depth is not None:
        priors.refuse_with_depth()
    is_shared = not isinstance(camera, str | os.PathLike) or len({entry.camera for entry in entries}) == 1
    if is_shared and (has_depth or camera is not None):
        read_calibration(entries[0].camera)
    cameras = {entry.camera for entry in entries} if isinstance(camera, str | os.PathLike) else set()
    used = [file for entry in entries for file in (entry.depth, entry.rgb) if file]
    report_unused([depth, rgb], [*used, *(file for own in cameras for file in camera_files(own))])
    weights = _state(model_folder(model) / WEIGHTS)
    batch = _Batch(
        output, len(entries), priors, method, model, weights, device, backbone, photo, depth is None
    )
    if cluster is None:
        batch.load(any(entry.rgb for entry in entries))
        return batch.run(entries)
    if device is not None and device not in ("cpu", "cuda"):
        raise InputError("On a cluster `device` is cpu or cuda. Ray chooses each task's GPU.")
    load_networks(model, "cpu")
    return _on_cluster(cluster, replace(batch, backbone=backbone or os.environ.get(FOLDER_VARIABLE)), entries)


def _entries(
    depth: PathLike | None,
    rgb: PathLike | None,
    camera: CameraSource | None,
    depth_unit: str | float | None,
    baseline: float | None,
) -> list[FileEntry]:
    is_disparity = depth_unit is not None and unit_name(depth_unit) == "surrey"  # which has 8 bits too
    if depth is not None and (rgb is not None or is_disparity or not holds_only_photographs(depth)):
        own = "" if camera is None else camera
        return list_captures(depth, rgb, camera=own, depth_unit=depth_unit, baseline=baseline)
    if (source := rgb if depth is None else depth) is None:
        raise InputError(
            "Nothing was given to complete. Give a folder or a pattern of photographs or of depth."
        )
    refuse_depth_options(f"'{source}'", depth_unit, baseline)
    if not (entries := list_photographs(source, camera)):
        raise InputError(f"There is no photograph in '{source}'. Give a folder or a quoted pattern.")
    return entries


@dataclass(frozen=True)
class _Batch:
    """All that holds for every frame."""

    output: Path
    total: int
    priors: Priors
    method: Method
    model: PathLike | None
    weights: Any  # the state of the model's file
    device: str | None
    backbone: PathLike | None
    photo: bool
    said_photographs: bool  # they were given as `rgb`

    def load(self, colour: bool) -> Networks:
        networks = load_networks(self.model, self.device, self.backbone)
        if colour:
            networks.load_backbone()
        return networks

    def outcome(self, entry: FileEntry, status: _Status, reason: str | None = None) -> Outcome:
        return Outcome(entry.path, self.output / entry.name, status, self.total, bool(entry.rgb), reason)

    def run(self, entries: Sequence[FileEntry]) -> Iterator[Outcome]:
        networks = self.load(colour=False)
        with ThreadPoolExecutor(1) as writer:
            writing: list[Future[Outcome]] = []
            for entry, reading in read_ahead(entries, self._read):
                finish = self._complete(entry, reading, networks)
                if writing:  # one at a time, so that memory stays flat and outcomes keep their order
                    yield writing.pop().result()
                release_freed()  # grids differ in size, so ever more would be left behind
                writing.append(writer.submit(finish))
            yield writing.pop().result()

    def run_one(self, entry: FileEntry) -> Outcome:
        """A cluster's task. A node that cannot load the networks is no fault of the frame, so it raises."""
        self.load(bool(entry.rgb))
        (outcome,) = self.run([entry])
        return outcome

    def _read(self, entry: FileEntry) -> Frame | Photo | None:
        folder = self.output / entry.name
        recover(folder)
        if not (before := stamp_in(folder)) and os.path.lexists(folder / STAMP):
            raise not_ours(folder / STAMP)
        if (folder / "room.npz").exists():
            now, saved = _stamp(entry, self), saved_room(folder)
            is_fused = saved is not None and saved.surface is not None
            if is_fused or not set(before) & set(now[:2]):
                raise InputError(f"{folder} holds the room of another capture. Choose another output folder.")
            files = [folder / name for name in export.FILES if name != "clean.glb"]  # 0.2.0 wrote none
            if (
                saved
                and before[1:] == now[1:]
                and all(file.is_file() and file.stat().st_size for file in files)
            ):
                return None
        export.check_folder(folder)
        if entry.depth is not None:
            return entry.read()
        camera = None if isinstance(entry.camera, str) and not entry.camera else entry.camera
        check, may_be_depth = not self.priors.trusted, not self.said_photographs
        return read_photo(entry.path, camera=camera, check=check, may_be_depth=may_be_depth)

    def _complete(
        self, entry: FileEntry, reading: Future[Frame | Photo | None], networks: Networks
    ) -> Callable[[], Outcome]:
        """Run the networks. What is left for the writing thread to do is returned."""
        try:
            if (frame := reading.result()) is None:
                return partial(self.outcome, entry, "skipped")
            room = reconstruct(frame, self.priors.for_capture(frame), networks, self.method)
        except (InputError, OSError) as error:
            return partial(self.outcome, entry, "failed", str(error))
        return partial(self._write, room, entry)

    def _write(self, room: Reconstruction, entry: FileEntry) -> Outcome:
        try:
            export.save(room, self.output / entry.name, _stamp(entry, self), photo=self.photo)
        except (InputError, OSError) as error:
            return self.outcome(entry, "failed", str(error))
        return replace(self.outcome(entry, "written"), corrections=room.corrections)


def _on_cluster(address: str, batch: _Batch, entries: Sequence[FileEntry]) -> Iterator[Outcome]:
    ends = entries[0], entries[-1]  # they stand for the storage that the others are on
    inputs = [path for end in ends for path in (end.depth, end.rgb, end.camera)]
    inputs += [model_folder(batch.model) / name for name in (CONFIG, WEIGHTS) if batch.model]
    inputs += [Path(batch.backbone, FILE)] if batch.backbone else []
    with connect(address) as nodes:
        gpu = batch.device == "cuda" or (batch.device is None and nodes.has_gpus)
        yield from nodes.map(
            replace(batch, device=batch.device if gpu else "cpu").run_one,
            entries,
            output=batch.output,
            inputs=[path for path in inputs if isinstance(path, str | os.PathLike) and path],
            memory=_TASK_BYTES * (2 if gpu else 1),
            lost=lambda entry, reason: batch.outcome(entry, "failed", f"It was not completed: {reason}."),
            gpu=gpu,
        )


def _stamp(entry: FileEntry, batch: _Batch) -> list[str]:
    """Digests of the depth's path, of its content, and of all else that the room rests on.

    Either of the first two marks a folder as this frame's own, and the last decides whether it is up to date.
    Users' folders hold them, so the text below is a stored format, and follows no name in the code.
    """
    known = batch.priors
    priors = (
        f"Hints(up={known.up!r}, camera_height={known.camera_height!r}, "
        f"world_from_camera={known.world_from_camera!r}, origin={known.origin!r}, is_truth={known.trusted!r})"
    )
    settings = f"({entry.depth_unit!r}, {entry.baseline!r}, {priors}, {batch.method!r}, {batch.weights!r})"
    rest = f"({settings}, {_state(entry.rgb)!r}, {_state(entry.camera)!r})"
    rest += " with the photograph" * (batch.photo and entry.rgb is not None)
    if known.ceiling_height is not None:
        rest += f" under a ceiling at {known.ceiling_height!r}"
    if known.known_length is not None:
        rest += f" with a length of {tuple(known.known_length)!r}"
    parts = os.fsencode(entry.path.resolve()), entry.path.read_bytes(), rest.encode()
    return [hashlib.sha256(part).hexdigest() for part in parts]


def _state(source: Any) -> Any:
    """A file's size and time, or a camera's numbers without the name of its class."""
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113
        status = Path(source).stat()
        return status.st_size, status.st_mtime_ns
    return astuple(source) if isinstance(source, Camera | Calibration) else source
