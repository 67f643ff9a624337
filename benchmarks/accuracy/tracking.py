"""The tracker beside Open3D's tensor odometry."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.harness.command import quick
from benchmarks.harness.generated import generated_sequence
from benchmarks.harness.report import Targets, table
from benchmarks.harness.timing import compare
from wholeroom.capture import Frame
from wholeroom.capture.sources import list_sequence
from wholeroom.capture.sources.trajectories import find_poses, read_poses
from wholeroom.mapping import Tracker


@quick(frames=32, width=128, open3d=False)
def tracking(
    work: Path,
    tum: Path | None = None,
    camera: str | None = None,
    frames: int | None = None,
    width: int = 640,
    open3d: bool = True,
) -> Targets:
    """Drift and speed of the tracker beside Open3D's odometry. Needs `pip install open3d`.

    It runs on 45 generated frames, or on the first 120 of a `--tum` sequence with a groundtruth.txt and a
    `--camera`. Frames are in memory, and each side's time includes its own pyramids.
    `--no-open3d` gives our drift alone.
    """
    if tum:
        sequence = list_sequence(tum, camera)
        posed = zip(sequence.entries, read_poses(find_poses(sequence), sequence), strict=True)
        entries, true = zip(
            *[(entry, pose) for entry, pose in posed if entry.rgb][: frames or 120], strict=True
        )
        images, times = [entry.read() for entry in entries], np.array([entry.time for entry in entries])
    else:
        generated = generated_sequence(work, 0, frames or 45, 1 / 15, width)
        true = generated.room_from_camera
        images = [generated.frame(index) for index in range(len(true))]
        times = np.arange(len(true)) / 30  # twice as fast as it was walked

    def ours() -> list[np.ndarray | None]:
        tracker = Tracker()
        return [tracker.track(image, time) for image, time in zip(images, times, strict=True)]

    runs = {"wholeroom": ours} | (_open3d_runs(images) if open3d else {})
    paths = {name: run() for name, run in runs.items()}
    rows = [
        (name, drift(path, true, times), sum(pose is None for pose in path)) for name, path in paths.items()
    ]
    table([f"{len(images)} frames of {images[0].depth.shape[::-1]}", "Drift, cm/s", "Lost"], rows, 2)
    if not open3d:
        return {}
    return {"Twice as fast as Open3D": compare("A frame", runs, rounds=1, items=len(images)) >= 2}


def drift(poses: list, true: list, times: np.ndarray) -> float:
    """RMS error in cm, over one second, of a point 2 m ahead of the camera. Lost frames are left out."""
    errors = []
    for first, second in enumerate(np.searchsorted(times, times + 1 - 1e-6)):
        if second < len(times) and all(p[i] is not None for p in (poses, true) for i in (first, second)):
            found, wanted = (np.linalg.inv(p[first]) @ p[second] @ (0, 0, 2, 1) for p in (poses, true))
            errors.append(np.sum((found - wanted) ** 2))
    return float(100 * np.sqrt(np.mean(errors)))


def _open3d_runs(frames: list[Frame]) -> dict:
    import open3d

    geometry, odometry, tensor = open3d.t.geometry, open3d.t.pipelines.odometry, open3d.core.Tensor
    images = [
        geometry.RGBDImage(geometry.Image(tensor(f.rgb)), geometry.Image(tensor(f.depth))) for f in frames
    ]
    matrix = tensor(frames[0].camera.matrix)

    def track(method: str) -> list[np.ndarray]:
        poses, step = [np.eye(4)], tensor(np.eye(4))  # it too starts from the last motion
        for last, new in pairwise(images):
            step = odometry.rgbd_odometry_multi_scale(
                new,
                last,
                matrix,
                step,
                depth_scale=1.0,
                depth_max=8.0,
                method=getattr(odometry.Method, method),
            ).transformation
            poses.append(poses[-1] @ step.numpy())
        return poses

    methods = "Hybrid", "Intensity", "PointToPlane"
    return {f"Open3D {open3d.__version__} {method}": partial(track, method) for method in methods}
