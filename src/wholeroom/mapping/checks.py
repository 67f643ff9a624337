"""Catch input that would give a wrong map: depth in the wrong unit, and poses that do not fit the depth."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.capture import Frame
from wholeroom.completion.pose.alignment import align_unaided
from wholeroom.completion.pose.scale import check_range, check_scale
from wholeroom.completion.preprocessing import densified
from wholeroom.errors import InputError
from wholeroom.inference import Networks
from wholeroom.mapping.tracking.odometry import agreement
from wholeroom.mapping.tracking.poses import separation
from wholeroom.mapping.tracking.pyramid import Level, finest_level
from wholeroom.mapping.upright import QuarterTurns

_FLIP_Y, _FLIP_YZ = np.diag([1.0, -1, 1, 1]), np.diag([1.0, -1, -1, 1])
_BODY_FROM_CAMERA = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
# What goes before and after a pose to make it `world_from_camera`.
_AXES = {
    "OpenCV camera axes": (np.eye(4), np.eye(4)),
    "OpenGL camera axes (ARKit, Blender)": (np.eye(4), _FLIP_YZ),
    "left-handed axes with y up (Unity, ICL-NUIM)": (_FLIP_Y, _FLIP_Y),
    "ROS body axes": (np.eye(4), _BODY_FROM_CAMERA),
}
_PAIRS = 8
_PAIR_SEPARATION = 0.45


def check_unit(frames: Sequence[Frame], networks: Networks, *, height_given: bool = False) -> None:
    """Refuse as `complete` does, if it would refuse most of these frames: one may be a close-up."""
    frames = [replace(frame, depth=densified(frame.depth), rgb=None) for frame in frames]
    if (refusal := _refusal(frames, networks, height_given)) is None:
        return
    turns = QuarterTurns(networks)  # in a sideways frame, a room's length passes for its height
    for frame in frames:
        turns.consider(frame)
    if not turns.best or _refusal([frame.turned(turns.best) for frame in frames], networks, height_given):
        raise refusal


def _refusal(frames: Sequence[Frame], networks: Networks, height_given: bool) -> InputError | None:
    refusals = []
    for frame in frames:
        try:
            check_range(frame)
            pose, _, prediction = align_unaided(networks, frame)
            check_scale(networks, frame, prediction, pose[:3, :3], height_given=height_given)
        except InputError as refusal:
            refusals.append(refusal)
    return refusals[len(refusals) // 2] if 2 * len(refusals) > len(frames) else None


def interpret_poses(
    poses: np.ndarray, read: Callable[[int], Frame | None]
) -> tuple[np.ndarray, str, np.ndarray]:
    """Work out the convention of poses (N, 4, 4), by which one lays the depth of pairs of frames together.

    Gives them as `world_from_camera`, the convention's name, and the mirror or identity put on their world.
    """
    pairs = [(a, b, _small(read(a)), _small(read(b))) for a, b in _pairs(poses)]
    scored: list[tuple[float, float, float, np.ndarray, str, np.ndarray]] = []
    for inverse in (False, True):
        for axes, (before, after) in _AXES.items():
            meant = before @ (np.linalg.inv(poses) if inverse else poses) @ after
            found = [
                agreement(first[0], second[0], second[1] @ np.linalg.inv(meant[b]) @ meant[a] @ first[1].T)
                for a, b, first, second in pairs
                if first and second
            ]
            landed, alike = sum(f.overlap for f in found), sum(f.overlap * f.depth for f in found)
            name = f"{'camera to world' if not inverse else 'world to camera'}, {axes}"
            # The usual convention keeps its place against another that only ties with it.
            score = (alike - 0.5 * (landed - alike)) * (1 if scored else 1.1) + 0.1 * (not scored)
            scored.append((score, alike, landed, meant, name, before))
    _, alike, landed, meant, name, before = max(scored, key=lambda entry: entry[0])
    usual_alike, usual_landed = scored[0][1:3]
    if alike < 0.6 * landed or (landed < 0.2 and usual_alike < 0.6 * usual_landed):
        raise InputError(
            f"The poses do not fit the depth: only {usual_alike / max(usual_landed, 1e-9):.0%} of what two "
            "frames both see lies together, and no other axis convention fits. Check that they are this "
            "video's and in metres, check `depth_unit` and `camera`, or add `track=True`."
        )
    return meant, name, before


def _pairs(poses: np.ndarray) -> list[tuple[int, int]]:
    """Frames far enough apart to tell the conventions apart, and near enough to overlap."""
    pairs = []
    for first in np.unique(np.linspace(0, len(poses) - 1, _PAIRS + 1).astype(int))[:-1]:
        gaps = separation(poses[first], poses[first + 1 :])
        apart = gaps > _PAIR_SEPARATION
        pairs.append((int(first), int(first + 1 + (apart.argmax() if apart.any() else gaps.argmax()))))
    return pairs


def _small(frame: Frame | None) -> tuple[Level, np.ndarray] | None:
    if frame is None or not isinstance(frame.camera, Pinhole):
        return None
    return finest_level(frame.depth, None, frame.camera, 8_000), frame.camera_from_captured
