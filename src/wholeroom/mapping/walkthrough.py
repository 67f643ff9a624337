"""Track or fuse a video that is saved as a folder of frames."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture import CameraSource, Frame
from wholeroom.capture.sources import Entry, list_sequence, read_ahead
from wholeroom.capture.sources.trajectories import Poses, PoseSource, find_poses, pose_files, read_poses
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
    """Estimate the camera's trajectory through an RGB-D video. Nothing is downloaded.

    Args:
        sequence: a folder of frames, laid out as TUM RGB-D, 7-Scenes or ScanNet, or with color/ and depth/.
        camera: as for `complete`. A bare file name may also be beside the first depth image or its folder.
        depth_unit: as for `complete`.
        camera_height: in metres. With a stated unit, it says that a place unlike a room is meant.
        progress: called with (what, done, total).

    Returns:
        Times (N,) and poses (N, 4, 4), whose world is the first frame's camera. Unreadable and lost frames
        have no pose, and are listed in `skipped`.

    Example:
        ```python
        wholeroom.track("video", camera="realsense").save("path")
        ```
    """
    video, tracker = list_sequence(sequence, camera, depth_unit), Tracker()
    video.report_unused()
    height_given = read_priors(camera_height=camera_height).camera_height is not None
    check_unit(_samples(video.entries), load_networks(device="cpu"), height_given=height_given)
    return _follow(video.entries, lambda entry, frame: tracker.track(frame, entry.time), progress)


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
    """Fuse an RGB-D video into one labelled room, and complete what no frame saw.

    Args:
        sequence: a folder of frames, as for `track`.
        poses: a file, a folder or matrices (N, 4, 4), in any world. By default, the sequence's own if it has
            any; otherwise the camera is tracked.
        track: track the camera even if the sequence has poses.
        gravity: the downward direction in the first fused frame's axes, if you have measured it.
        camera_height: that frame's metres above the floor, if you know them.
        progress: called with (what, done, total).

    The other arguments are those of `complete`.

    Example:
        ```python
        room = wholeroom.fuse("video", camera="realsense", poses="video/groundtruth.txt")
        room.save("room")
        ```
    """
    if track and poses is not None:
        raise InputError("Poses are either given or tracked. Leave out `poses` or `track=True`.")
    video = list_sequence(sequence, camera, depth_unit)
    source = None if track else find_poses(video) if poses is None else poses
    given = None if source is None else read_poses(source, video)
    video.report_unused(pose_files(source, video))
    samples = _samples(video.entries)
    mapper = Mapper(
        video.camera, gravity=gravity, camera_height=camera_height, model=model, device=device,
        backbone=backbone,
    )  # fmt: skip
    mapper.check_unit(samples)
    entries, known, origin, mirror = video.entries, None, "tracked", np.eye(4)
    if given is not None:
        entries, known, convention, mirror = _with_poses(entries, given)
        origin = f"{Path(source).name if isinstance(source, str | Path) else 'given'}: {convention}"
    mapper.survey(samples, known)

    def add(entry: Entry, frame: Frame) -> np.ndarray | None:
        if given is not None and entry.pose is None:
            raise InputError("It has no pose.")
        return mapper.add_frame(frame, None if given is None else np.asarray(entry.pose), entry.time)

    trajectory = _follow(entries, add, progress)
    progress("completing", 0, 1)
    room = mapper.room()
    assert room.world_from_poses is not None
    return replace(
        room,
        world_from_poses=room.world_from_poses @ mirror,
        trajectory=replace(trajectory.moved(room.world_from_poses), source=origin),
    )


def _samples(entries: Sequence[Entry]) -> list[Frame]:
    """A readable frame from each part of the video. With none, the fault is in the set-up and is raised."""
    frames, faults = [], []
    for part in np.array_split(np.arange(len(entries)), min(_SAMPLES, len(entries))):
        for index in np.roll(part, -(len(part) // 2))[:: len(part) // _PROBES + 1]:
            try:
                frames.append(entries[index].read())
            except InputError as error:
                faults.append(error)
            else:
                pinhole_of(frames[-1])
                break
    if not frames:
        raise faults[-1]
    return frames


def _follow(
    entries: Sequence[Entry], locate: Callable[[Entry, Frame], np.ndarray | None], progress: Progress
) -> Trajectory:
    """`locate` gives each frame's pose, or None if it is lost."""
    times, poses, skipped = [], [], []
    for done, (entry, reading) in enumerate(read_ahead(entries, lambda entry: entry.read())):
        progress("frames", done, len(entries))
        try:
            if (pose := locate(entry, reading.result())) is None:
                raise InputError("Tracking was lost.")
        except InputError as error:
            skipped.append(Skipped(entry.time, entry.path, str(error)))
        else:
            times.append(entry.time)
            poses.append(pose)
    if len(poses) < min(2, len(entries)):
        raise InputError(
            f"Only {len(poses)} of {len(entries)} frames could be placed. {skipped[-1].depth.name}: "
            f"{skipped[-1].reason} Give a video whose neighbouring frames overlap, and check `camera`."
        )
    return Trajectory(np.array(times), np.array(poses), tuple(skipped))


def _with_poses(entries: Sequence[Entry], given: Poses) -> tuple[list[Entry], np.ndarray, str, np.ndarray]:
    """The entries with their poses as world_from_camera, followed by the results of `interpret_poses`."""
    posed = [index for index, pose in enumerate(given) if pose is not None]
    if not posed:
        raise InputError(f"None of the {len(given)} poses is finite. Give others, or add `track=True`.")

    def read(index: int) -> Frame | None:
        with suppress(InputError):
            return entries[posed[index]].read()
        return None

    meant, convention, mirror = interpret_poses(np.array([given[index] for index in posed]), read)
    check_distance(meant[:, :3, 3] - meant[0, :3, 3])
    by_index = dict(zip(posed, meant, strict=True))
    return (
        [replace(entry, pose=by_index.get(n)) for n, entry in enumerate(entries)],
        meant,
        convention,
        mirror,
    )
