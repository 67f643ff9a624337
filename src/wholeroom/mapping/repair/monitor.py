"""Hold each given pose against the frame before it, as the frames are fused."""

from collections import Counter, deque
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from wholeroom.capture import Frame
from wholeroom.mapping.repair.hand_eye import calibrate
from wholeroom.mapping.repair.motions import (
    Pair,
    Thumbnail,
    far_apart,
    measure_motion,
    measured_and_given,
    misfit,
    refusal,
)
from wholeroom.mapping.tracking.poses import rigid, separation

# In metres of `separation`.
_MIN_JUMP = 0.12  # from where the motion before leads
_TOLERANCE = 0.15  # from the tracked pose, with as much again for each metre moved
_MIN_EXCURSION = 1.0
_HISTORY, _MAX_PAIRS = 15, 200
_MAX_STRAY = 0.3  # the fraction of poses that may be wrong, and the others still believed


@dataclass(frozen=True, eq=False)
class Placement:
    thumbnail: Thumbnail
    given: np.ndarray
    origin: int  # the index of the world that the given pose is in
    pose: np.ndarray  # in the first frame's world


class PoseMonitor:
    """Finds poses that are from another origin, as after a SLAM system's reset, and ties them in by odometry.

    A frame whose pose is contradicted starts a new origin. Later frames may stay in it, or return to another.
    """

    def __init__(self) -> None:
        self._origins = [np.eye(4)]  # each takes its own world to the first frame's
        self._counts: Counter[int] = Counter()
        self._last: Placement | None = None
        self._key: Placement | None = None
        self._motion = np.eye(4)  # the last frame's, from the one before
        self._surprises: deque[float] = deque(maxlen=_HISTORY)  # how much each motion differed from the last
        self._pairs: deque[Pair] = deque(maxlen=_MAX_PAIRS)
        self._excursions = np.zeros((0, 3))
        self._calibrated, self._missed, self._left_out = False, 0, 0

    def survey(self, poses: np.ndarray) -> None:
        """Take in all poses (N, 4, 4) beforehand, which `interpret_poses` has calibrated."""
        self._calibrated = True
        if len(poses) > 2:
            motions, positions = np.linalg.inv(poses[:-1]) @ poses[1:], poses[:, :3, 3]
            self._surprises.extend([float(np.median(separation(motions[:-1], motions[1:])))] * _HISTORY)
            away = np.linalg.norm(positions - median_filter(positions, (9, 1), mode="mirror"), axis=1)
            step = np.median(separation(np.eye(4), motions))
            self._excursions = positions[away > max(_MIN_EXCURSION, 5 * step)]

    @property
    def main_origin(self) -> np.ndarray:
        """(4, 4), to the first frame's world from the one that most poses are in."""
        return self._origins[self._main]

    @property
    def _main(self) -> int:
        return max(self._counts, key=self._counts.__getitem__, default=0)

    def place(self, frame: Frame, given: np.ndarray) -> Placement | None:
        """Where the frame belongs, to be passed to `accept`. None leaves it out."""
        if (placed := self._placement(frame, given)) is None:
            self._missed, self._left_out = self._missed + 1, self._left_out + 1
        return placed

    def _placement(self, frame: Frame, given: np.ndarray) -> Placement | None:
        thumbnail, last = Thumbnail.of(frame), self._last
        on_excursion = bool((np.abs(self._excursions - given[:3, 3]).max(1) < 1e-6).any())
        if last is None:
            return None if on_excursion else Placement(thumbnail, given, 0, given)
        motions = np.linalg.inv(last.pose) @ np.array(self._origins) @ given
        surprises = separation(self._motion, motions)
        origin = int(surprises.argmin())
        if surprises[self._main] < surprises[origin] + _MIN_JUMP / 2:
            origin = self._main
        motion, found = motions[origin], last.thumbnail.agreement(thumbnail, motions[origin])
        usual = np.median(self._surprises) if self._surprises else np.inf
        jumped = surprises[origin] > max(_MIN_JUMP, 4 * usual) * (1 + self._missed)
        as_given = Placement(thumbnail, given, origin, self._origins[origin] @ given)
        if found.overlap > 0.3 and found.depth > 0.85 and not jumped:
            return as_given

        starts = [self._motion, np.eye(4), motion] if jumped else [motion, np.eye(4)]
        if (tracked := measure_motion(last.thumbnail, thumbnail, starts)) is None:
            contradicted = jumped and found.overlap > 0.15 and found.depth < 0.4
            return None if contradicted or on_excursion else as_given
        gaps, tolerance = separation(tracked, motions), _TOLERANCE * (1 + separation(np.eye(4), tracked))
        if gaps.min() < tolerance:
            origin = origin if gaps[origin] < tolerance else int(gaps.argmin())
            return Placement(thumbnail, given, origin, self._origins[origin] @ given)
        better = last.thumbnail.agreement(thumbnail, tracked)
        if found.overlap > 0.25:
            contradicted = (
                better.depth > found.depth + 0.1 or (better.colour or 0) > (found.colour or 1) + 0.2
            )
        else:  # one bare corner looks like another
            contradicted = jumped or better.colour is not None
        if not contradicted:
            return as_given
        return Placement(thumbnail, given, len(self._origins), rigid(last.pose @ tracked))

    def accept(self, placed: Placement) -> None:
        """Record that the frame was fused."""
        if placed.origin == len(self._origins):
            self._origins.append(placed.pose @ np.linalg.inv(placed.given))
        if self._last is not None:
            motion = np.linalg.inv(self._last.pose) @ placed.pose
            self._surprises.append(float(separation(self._motion, motion)))
            self._motion = motion
        self._counts[placed.origin] += 1
        self._last, self._missed, key = placed, 0, self._key
        if key is None:
            self._key = placed
        elif far_apart(key.pose, placed.pose):
            # An error that is too small to show between neighbours adds up between keyframes.
            self._pairs.append(
                Pair.of(key.thumbnail, placed.thumbnail, np.linalg.inv(key.pose) @ placed.pose)
            )
            self._key = placed

    def verify(self) -> None:
        """Refuse the poses so far, if they cannot give a right room."""
        pairs, total = list(self._pairs), self._counts.total() + self._left_out
        fault = misfit(pairs)
        if (stray := len(self._origins) - 1 + self._left_out) > max(2, _MAX_STRAY * total):
            fault = f"{stray} of {total} contradict the frame before"
        if self._calibrated:
            if fault:
                raise refusal(fault)
            return
        if not (hand_eye := calibrate(*measured_and_given(pairs))).is_identity:
            fault = f"they are {hand_eye.describe()}"
        if fault:
            raise refusal(fault, 'leave out "world_from_camera"')

    @property
    def corrections(self) -> tuple[str, ...]:
        fused = self._counts.total()
        outcomes = {
            "They were tied to the others by odometry.": fused - self._counts[self._main],
            "They were left out.": self._left_out,
        }
        return tuple(
            f"The poses of {count} of {fused + self._left_out} frames did not fit their neighbours. {outcome}"
            for outcome, count in outcomes.items()
            if count
        )
