"""Track or fuse a video that is saved as a folder of frames."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture import CameraSource, Frame, read_calibration, read_frame, units
from wholeroom.capture.sources.listing import file_near
from wholeroom.capture.sources.sequence import Sequence, Shot, list_sequence
from wholeroom.capture.sources.trajectories import Poses, PoseSource, find_poses, read_poses
from wholeroom.completion.pose.priors import read_priors
from wholeroom.errors import InputError
from wholeroom.inference import Device, load_networks
from wholeroom.mapping.checks import check_unit, interpret_poses
from wholeroom.mapping.mapper import Mapper, check_distance
from wholeroom.mapping.tracking.tracker import Tracker, pinhole_of
from wholeroom.room import Room
from wholeroom.scene.parts import Skipped, Trajectory

_SAMPLES = 7  # frames that are looked over first
_PROBES = 6  # tries to find each


def track(
    sequence: PathLike,
    *,
    camera: CameraSource,
    depth_unit: str | float | None = None,
    camera_height: float | None = None,
    progress: Progress = silent,
) -> Trajectory:
    """The camera's path through a video, from the first frame's camera. Nothing is downloaded.

    Unreadable and lost frames have no pose, and are listed in the result's `skipped`. As in `complete`,
    a `camera_height` with a stated unit says that a place unlike a room is meant; it has no other use here.
    """
    video, tracker = _Video(list_sequence(sequence), camera, depth_unit), Tracker()
    height_given = read_priors(camera_height=camera_height).camera_height is not None
    check_unit(video.samples(), load_networks(device="cpu"), height_given=height_given)
    return video.follow(lambda index, frame, time: tracker.track(frame, time), progress)


def fuse(
    sequence: PathLike,
    *,
    camera: CameraSource,
    depth_unit: str | float | None = None,
    poses: PoseSource | None = None,
    track: bool = False,
    gravity: ArrayLike | None = None,
    camera_height: float | None = None,
    model: PathLike | None = None,
    device: Device = None,
    backbone: PathLike | None = None,
    progress: Progress = silent,
) -> Room:
    """One labelled room from a video, including what no frame saw.

    Args:
        sequence: a folder of frames.
        poses: a file, a folder or matrices (N, 4, 4), in any world. By default, the sequence's own if it has
            any; otherwise the camera is tracked.
        track: track the camera even if the sequence has poses.
        gravity: the downward direction in the first fused frame's axes, if you have measured it.
        camera_height: that frame's metres above the floor, if you know them.

    The other arguments are those of `complete`.
    """
    if track and poses is not None:
        raise InputError("Poses are either given or tracked. Leave out --poses or --track.")
    listed = list_sequence(sequence)
    source = None if track else find_poses(listed) if poses is None else poses
    given = None if source is None else read_poses(source, listed)
    video = _Video(listed, camera, depth_unit)
    samples = video.samples()
    mapper = Mapper(
        video.camera, gravity=gravity, camera_height=camera_height, model=model, device=device,
        backbone=backbone,
    )  # fmt: skip
    mapper.check_unit(samples)
    origin, mirror = "tracked", np.eye(4)
    if given is not None:
        given, convention, mirror = _interpreted(given, video)
        origin = f"{Path(source).name if isinstance(source, str | Path) else 'given'}: {convention}"
    mapper.survey(samples, None if given is None else np.array([pose for pose in given if pose is not None]))

    def add(index: int, frame: Frame, time: float) -> np.ndarray | None:
        if given is not None and given[index] is None:
            raise InputError("It has no pose.")
        return mapper.add_frame(frame, None if given is None else given[index], time)

    trajectory = video.follow(add, progress)
    progress("completing", 0, 1)
    room = mapper.room()
    assert room.world_from_poses is not None
    return replace(
        room,
        world_from_poses=room.world_from_poses @ mirror,
        trajectory=replace(trajectory.moved(room.world_from_poses), source=origin),
    )


class _Video:
    def __init__(self, sequence: Sequence, camera: CameraSource, depth_unit: str | float | None) -> None:
        unit = None if depth_unit is None else units.unit_name(depth_unit)
        if isinstance(camera, str | os.PathLike) and not os.path.isfile(camera):  # noqa: PTH113
            camera = file_near(sequence.shots[0].depth, camera) or camera
        self.shots, self.camera = sequence.shots, read_calibration(camera)
        self._read_frame = partial(read_frame, camera=self.camera, depth_unit=unit)

    def read(self, shot: Shot) -> Frame | InputError:
        try:
            return self._read_frame(shot.depth, shot.rgb)
        except InputError as error:
            return error

    def samples(self) -> list[Frame]:
        """A readable frame from each part. With none, the fault is in the set-up and is raised."""
        frames, outcome = [], None
        for part in np.array_split(np.arange(len(self.shots)), min(_SAMPLES, len(self.shots))):
            for index in np.roll(part, -(len(part) // 2))[:: len(part) // _PROBES + 1]:
                if isinstance(outcome := self.read(self.shots[index]), Frame):
                    pinhole_of(outcome)
                    frames.append(outcome)
                    break
        if not frames and isinstance(outcome, InputError):
            raise outcome
        return frames

    def follow(
        self, place: Callable[[int, Frame, float], np.ndarray | None], progress: Progress
    ) -> Trajectory:
        """`place` gives each frame's pose, or None if it is lost."""
        times, poses, skipped = [], [], []
        for index, (shot, frame) in enumerate(zip(self.shots, self._frames(), strict=True)):
            progress("frames", index, len(self.shots))
            try:
                if isinstance(frame, InputError):
                    raise frame
                if (pose := place(index, frame, shot.time)) is None:
                    raise InputError("Tracking was lost.")
            except InputError as error:
                skipped.append(Skipped(shot.time, shot.depth, str(error)))
            else:
                times.append(shot.time)
                poses.append(pose)
        if len(poses) < min(2, len(self.shots)):
            raise InputError(
                f"Only {len(poses)} of {len(self.shots)} frames could be placed. {skipped[-1].depth.name}: "
                f"{skipped[-1].reason} Give a video whose neighbouring frames overlap, and check --camera."
            )
        return Trajectory(np.array(times), np.array(poses), tuple(skipped))

    def _frames(self) -> Iterator[Frame | InputError]:
        """Each is read while the one before it is in use."""
        with ThreadPoolExecutor(1) as reader:
            ahead = reader.submit(self.read, self.shots[0])
            for shot in self.shots[1:]:
                current, ahead = ahead, reader.submit(self.read, shot)
                yield current.result()
            yield ahead.result()


def _interpreted(given: Poses, video: _Video) -> tuple[Poses, str, np.ndarray]:
    posed = [index for index, pose in enumerate(given) if pose is not None]
    if not posed:
        raise InputError(f"None of the {len(given)} poses is finite. Give others, or add --track.")

    def read(place: int) -> Frame | None:
        frame = video.read(video.shots[posed[place]])
        return frame if isinstance(frame, Frame) else None

    meant, convention, mirror = interpret_poses(np.array([given[index] for index in posed]), read)
    check_distance(meant[:, :3, 3] - meant[0, :3, 3])
    by_index = dict(zip(posed, meant, strict=True))
    return [by_index.get(index) for index in range(len(given))], convention, mirror
