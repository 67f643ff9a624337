"""Follow a camera through a video, one frame at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.capture import Frame
from wholeroom.errors import InputError
from wholeroom.mapping.tracking import relocalisation as relocation
from wholeroom.mapping.tracking.odometry import Agreement, agreement, align, firmness, flaw_equations
from wholeroom.mapping.tracking.poses import most_redundant, pose_of, rigid, separation, step_of
from wholeroom.mapping.tracking.pyramid import Level, finest_level, pyramid
from wholeroom.mapping.tracking.residuals import FLAW_COUNT, Sensor

MAX_KEYFRAMES = 200
_KEY_SEPARATION = 0.22  # metres of `separation` from its keyframe, at which a frame wants another
_KEY_OVERLAP, _KEY_DEPTH = 0.6, 0.8  # or when their `Agreement` falls below these
_MIN_MEASURED = 0.03  # of the image
_JUDGED_PIXELS = 8_000
_MAX_STRAYED = 0.6
_FIRM = (
    0.006  # `firmness`; below it the images leave a direction open, and the pose rests on the motion before
)
_MAX_COASTING = 15  # such frames in a row, after which the camera is lost
_MAX_ZOOM = 0.05
_CANDIDATES = 3  # keyframes that a lost frame is tried against, besides the last ones


@dataclass(eq=False)
class _Keyframe:
    stored: Level
    world_from_frame: np.ndarray
    velocity: np.ndarray | None = None  # (6,), in its own axes; None until a neighbour is tracked

    @property
    def level(self) -> Level:
        return self.stored.astype(np.float32)

    @cached_property
    def glance(self) -> np.ndarray:
        return relocation.glance(self.level)

    @cached_property
    def corners(self) -> relocation.Corners | None:
        return relocation.corners(self.level)


class _SteadyClock:
    """A camera ticks evenly, but frames are stamped when they arrive. That jitter would spoil velocities."""

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._tick = 0.0

    def advance(self, stamp: float | None) -> float:
        """The time since the frame before."""
        last, self._stamp = self._stamp, stamp
        if stamp is None or last is None:
            return self._tick or 1.0
        if not (elapsed := stamp - last) > 0:
            return 0.0
        ticks = round(elapsed / self._tick) if self._tick else 0
        if ticks and abs(elapsed / self._tick - ticks) < 0.3:
            self._tick += 0.1 * (elapsed / ticks - self._tick)
            return ticks * self._tick
        self._tick = elapsed
        return elapsed


class Tracker:
    """Dense RGB-D odometry against keyframes. The world is the first frame's camera.

    Keyframes are kept and used again, so a camera that returns to a place sheds the drift since it left.
    """

    def __init__(self) -> None:
        self._keyframes: list[_Keyframe] = []
        self._key: _Keyframe | None = None
        self._key_levels: list[Level] = []
        self._last: _Keyframe | None = None  # the last frame that was tracked
        self._clock, self._last_time, self._now = _SteadyClock(), 0.0, 0.0
        self._interval = 0.0
        self._coasting_left = np.inf  # a video that starts on a blank wall has nothing yet to be lost from
        self.flaws = np.zeros(FLAW_COUNT)  # as learned so far; `residuals` names them
        self._flaw_precision: np.ndarray | None = None
        self._exposure: np.ndarray | None = None

    def track(self, frame: Frame, time: float | None = None) -> np.ndarray | None:
        """`world_from_camera` (4, 4), or None if the frame is lost. Later frames may be found again.

        `time` is in any unit. Without it, frames are taken to be evenly spaced.
        """
        levels = pyramid(finest_level(frame.depth, frame.rgb, pinhole_of(frame)))
        if self._last is not None and levels[0].nearness.shape != self._last.stored.nearness.shape:
            raise InputError("The frame's size is not that of the first one. Give frames of one camera.")
        self._now += self._clock.advance(time)
        if np.count_nonzero(levels[0].nearness) < _MIN_MEASURED * levels[0].nearness.size:
            return None
        if self._last is None:
            self._last = _Keyframe(levels[0].astype(np.float32), frame.camera_from_captured.T)
            self._adopt(self._last, levels)
        elif not self._follow(levels, self._last):
            return None
        self._last_time = self._now
        return self._last.world_from_frame @ frame.camera_from_captured

    def _follow(self, levels: list[Level], last: _Keyframe) -> bool:
        judged = next(i for i, level in enumerate(levels) if level.nearness.size <= _JUDGED_PIXELS)
        for attempt, (key, guess) in enumerate(self._guesses(levels[0], last)):
            key_levels = self._key_levels if key is self._key else pyramid(key.level)
            smooth = (attempt == 0 or key is last) and self._now > self._last_time
            sensor_at = partial(self._sensor, key, last if smooth else None)
            fit = align(key_levels, levels, guess, None if attempt else self._exposure, sensor_at=sensor_at)
            found = agreement(key_levels[judged], levels[judged], fit.frame_from_key)
            if not _convincing(found, float(separation(fit.frame_from_key, guess)), after_loss=attempt > 0):
                continue
            sensor = sensor_at(fit.frame_from_key)
            if firm := firmness(key_levels[judged], levels[judged], fit, sensor) > _FIRM:
                self._coasting_left = _MAX_COASTING
            elif smooth and self._coasting_left > 0:
                self._coasting_left -= 1
            else:
                continue
            self._adopt(key, key_levels)
            pose = rigid(key.world_from_frame @ np.linalg.inv(fit.frame_from_key))
            self._last, self._exposure = _Keyframe(levels[0].astype(np.float32), pose), fit.exposure
            if smooth:
                self._learn_motion(last, self._last)
            if smooth and firm:
                second = min(1, len(levels) - 1)
                self._learn_flaws(*flaw_equations(key_levels[second], levels[second], fit, sensor))
            self._review_key(key, self._last, levels, found)
            return True
        return False

    def _velocity(self, last: _Keyframe, world_from_frame: np.ndarray) -> np.ndarray:
        last_from_frame = np.linalg.inv(last.world_from_frame) @ world_from_frame
        return step_of(last_from_frame) / (self._now - self._last_time)

    def _sensor(self, key: _Keyframe, last: _Keyframe | None, frame_from_key: np.ndarray) -> Sensor:
        if last is None:
            return Sensor(self.flaws)
        velocity = self._velocity(last, key.world_from_frame @ np.linalg.inv(frame_from_key))
        return Sensor(self.flaws, np.array([velocity if key.velocity is None else key.velocity, velocity]))

    def _learn_motion(self, last: _Keyframe, new: _Keyframe) -> None:
        new.velocity = self._velocity(last, new.world_from_frame)
        last.velocity = new.velocity if last.velocity is None else (last.velocity + new.velocity) / 2
        self._interval = self._now - self._last_time

    def _learn_flaws(self, precision: np.ndarray, pull: np.ndarray) -> None:
        """Recursive least squares, starting from a flawless sensor."""
        limits = np.array([self._interval, _MAX_ZOOM])
        if self._flaw_precision is None:
            self._flaw_precision = np.diag((limits / 10) ** -2)
        self._flaw_precision += precision
        self.flaws = (self.flaws + np.linalg.solve(self._flaw_precision, pull)).clip(-limits, limits)

    def _guesses(self, level: Level, last: _Keyframe) -> Iterator[tuple[_Keyframe, np.ndarray]]:
        """Keyframes with a `frame_from_key` to start from, the likeliest and cheapest first."""
        assert self._key is not None
        # Speed says little about where a camera is after a long gap.
        elapsed = np.clip(self._now - self._last_time, 0, 3 * self._interval)
        velocity = np.zeros(6) if last.velocity is None else last.velocity
        predicted = last.world_from_frame @ pose_of(velocity * elapsed)
        yield self._key, np.linalg.inv(predicted) @ self._key.world_from_frame
        yield last, np.eye(4)
        glance, corners = relocation.glance(level), relocation.corners(level)
        alike = sorted(self._keyframes, key=lambda key: -float(key.glance @ glance))[:_CANDIDATES]
        for key in dict.fromkeys([last, self._key, *alike]):
            if corners and key.corners:
                pose = relocation.pose_from_corners(key.level, key.corners, level, corners)
                if pose is not None:
                    yield key, pose
        if alike[0] is not last:
            yield alike[0], np.eye(4)

    def _review_key(self, key: _Keyframe, new: _Keyframe, levels: list[Level], found: Agreement) -> None:
        gaps = separation(new.world_from_frame, np.array([kept.world_from_frame for kept in self._keyframes]))
        nearest = self._keyframes[gaps.argmin()]
        apart = separation(new.world_from_frame, key.world_from_frame)
        faded = found.overlap < _KEY_OVERLAP or found.depth < _KEY_DEPTH
        if not faded and apart < _KEY_SEPARATION:
            return
        if gaps.min() >= 0.7 * _KEY_SEPARATION:
            self._adopt(new, levels)
        elif nearest is not key:
            self._adopt(nearest, pyramid(nearest.level))
        else:  # the place is the same, so what is in it has changed
            self._keyframes.remove(key)
            self._adopt(new, levels)

    def _adopt(self, key: _Keyframe, levels: list[Level]) -> None:
        if key is not self._key:
            self._key, self._key_levels, self._exposure = key, levels, None
        if key not in self._keyframes:
            key.stored = key.stored.astype(np.float16)
            self._keyframes.append(key)
        if len(self._keyframes) > MAX_KEYFRAMES:
            del self._keyframes[most_redundant(np.array([kept.world_from_frame for kept in self._keyframes]))]


def pinhole_of(frame: Frame) -> Pinhole:
    if not isinstance(frame.camera, Pinhole):
        raise InputError("Panoramas are not tracked or fused. Give a pinhole --camera, or complete each one.")
    return frame.camera


def _convincing(found: Agreement, strayed: float, after_loss: bool) -> bool:
    """`strayed` is the `separation` from the guess. Bare corners look alike, so depth alone proves less."""
    overlap, depth, colour = (0.25, 0.75, 0.8) if after_loss else (0.15, 0.6, 0.7)
    if found.colour is not None:
        return found.overlap > overlap and found.depth > depth and found.colour > colour
    return found.overlap > 2 * overlap and found.depth > depth + 0.15 and strayed < _MAX_STRAYED
