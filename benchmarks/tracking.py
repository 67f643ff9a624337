"""Drift and speed of the tracker beside Open3D's tensor odometry, on a generated walk-through at 640 x 480.

pip install open3d; python benchmarks/tracking.py [TUM_FOLDER CAMERA]

With a TUM sequence that has groundtruth.txt, its first 120 frames are used instead. Frames are in memory, and
each side's time includes its own pyramids.
"""

import sys
from itertools import pairwise

import numpy as np
import open3d
from timing import compare
from walks import walk

from wholeroom.capture import read_frame
from wholeroom.capture.sources.sequence import list_sequence
from wholeroom.capture.sources.trajectories import find_poses, read_poses
from wholeroom.mapping import Tracker

TARGET = 2
odometry, Tensor = open3d.t.pipelines.odometry, open3d.core.Tensor


def drift(poses: list, truth: list, times: np.ndarray) -> float:
    """RMS error in cm, over one second, of a point 2 m ahead of the camera. Lost frames are left out."""
    errors = []
    for first, second in enumerate(np.searchsorted(times, times + 1 - 1e-6)):
        if second < len(times) and all(p[i] is not None for p in (poses, truth) for i in (first, second)):
            ours, true = (np.linalg.inv(p[first]) @ p[second] @ (0, 0, 2, 1) for p in (poses, truth))
            errors.append(np.sum((ours - true) ** 2))
    return float(100 * np.sqrt(np.mean(errors)))


def load() -> tuple[list, np.ndarray, list]:
    if len(sys.argv) < 3:
        filmed = walk(0, 45, 1 / 15, 640)  # played at 30 Hz, so twice as fast as it was walked
        return [filmed.frame(i) for i in range(45)], np.arange(45) / 30, list(filmed.room_from_camera)
    sequence = list_sequence(sys.argv[1])
    shots = [
        (s, p)
        for s, p in zip(sequence.entries, read_poses(find_poses(sequence), sequence), strict=True)
        if s.rgb
    ]
    frames = [read_frame(shot.depth, shot.rgb, camera=sys.argv[2]) for shot, _ in shots[:120]]
    return frames, np.array([shot.time for shot, _ in shots[:120]]), [pose for _, pose in shots[:120]]


def main() -> int:
    frames, times, truth = load()
    image = open3d.t.geometry.Image
    images = [open3d.t.geometry.RGBDImage(image(Tensor(f.rgb)), image(Tensor(f.depth))) for f in frames]
    matrix, paths = Tensor(frames[0].camera.matrix), {}

    def ours() -> None:
        tracker = Tracker()
        paths["wholeroom"] = [tracker.track(frame, time) for frame, time in zip(frames, times, strict=True)]

    def theirs(method: str) -> None:
        poses, step = [np.eye(4)], Tensor(np.eye(4))  # it too starts from the last motion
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
        paths[f"Open3D {method}"] = poses

    ours()  # compiles
    runs = {"wholeroom": ours} | {
        f"Open3D {m}": lambda m=m: theirs(m) for m in ("Hybrid", "Intensity", "PointToPlane")
    }
    print(f"{len(frames)} frames of {frames[0].depth.shape[::-1]}; Open3D {open3d.__version__}")
    met = compare(runs, TARGET, rounds=1, items=len(frames))
    for name, poses in paths.items():
        lost = sum(pose is None for pose in poses)
        print(f"  {name:24} {drift(poses, truth, times):7.2f} cm/s of drift, {lost} lost")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
