"""Refuse depth that was read in the wrong unit, and name the likely one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wholeroom.cameras import back_project
from wholeroom.capture import Frame, units
from wholeroom.classes import CEILING, FLOOR
from wholeroom.completion.pixels import Reading
from wholeroom.errors import InputError

_MEDIAN_RANGE = (0.15, 30.0)  # metres
# The camera's height above the lowest things seen, and their height from lowest to highest. A stated unit is
# believed up to the size of a hall; one that was only assumed, up to that of a large room.
_MOST_DROP, _MOST_SPAN = {True: 6.5, False: 3.2}, {True: 12.0, False: 6.5}
_LEAST_ROOM_HEIGHT = 1.75
_LOOKS_TOO_LARGE, _LOOKS_TOO_SMALL = np.log(2.2), -np.log(2.2)


def check_range(frame: Frame) -> None:
    """The check that needs no network, for depth that is wrong by orders of magnitude."""
    sample = frame.depth[frame.depth > 0]
    median = float(np.median(sample[:: max(len(sample) // 4096, 1)]))
    if not _MEDIAN_RANGE[0] <= median <= _MEDIAN_RANGE[1]:
        readings = units.other_readings(frame)
        likely = (unit for unit, depth in readings.items() if 0.4 < np.median(depth[depth > 0]) < 5)
        raise _refusal(
            frame,
            f"half of what is seen is {'over' if median > 1 else 'under'} {median:.3g} m away",
            next(likely, None),
        )


def check_scale(
    frame: Frame, reading: Reading, world_from_frame: np.ndarray, read: Callable[[Frame], Reading]
) -> None:
    """`read` runs the 2D head on the frame in another unit, which happens only on the way to a refusal."""
    if not (fault := _fault(reading, world_from_frame[2, :3], frame.unit_stated)):
        return
    ranked = []
    for rank, (unit, depth) in enumerate(units.other_readings(frame).items()):
        other = read(replace(frame, depth=depth))
        if not _fault(other, world_from_frame[2, :3], False):
            # Neighbouring units look alike, so the commoner one wins unless the other looks clearly better.
            ranked.append((abs(other.log_scale) + 0.08 * rank, unit))
    raise _refusal(frame, fault, min(ranked)[1] if ranked else None)


def _fault(reading: Reading, up: np.ndarray, stated: bool) -> str | None:
    measured = reading.depth > 0
    if not measured.any():
        return None
    ranges = reading.depth[measured]
    median = np.median(ranges)
    near = ranges < 2.5 * median  # not what is seen through a window
    heights = (back_project(reading.depth, reading.camera)[measured] @ up)[near]
    low, high = np.quantile(heights, (0.03, 0.97))
    if -low > _MOST_DROP[stated]:
        return f"the camera is at least {-low:.1f} m above the floor"
    if high - low > _MOST_SPAN[stated]:
        return f"the room is at least {high - low:.1f} m high"
    if stated:
        return None
    floor, ceiling = (
        reading.probabilities[..., label - 1][measured][near] > 0.7 for label in (FLOOR, CEILING)
    )
    if min(floor.mean(), ceiling.mean()) > 0.02 and high - low < _LEAST_ROOM_HEIGHT:
        return f"the room is only {high - low:.1f} m high"
    if (reading.log_scale > _LOOKS_TOO_LARGE and median > 3.2) or (
        reading.log_scale < _LOOKS_TOO_SMALL and median < 1.2
    ):
        size = "large" if reading.log_scale > 0 else "small"
        return (
            f"what is seen is {median:.1f} m away and several times too {size} for a room and its furniture"
        )
    return None


def _refusal(frame: Frame, fault: str, likely: str | None) -> InputError:
    fix = (
        f"The likely unit is --depth-unit {likely}."
        if likely
        else "Give --depth-unit, in metres per stored step."
    )
    confirm = (
        "" if frame.unit_stated else f" If it really is '{frame.depth_unit}', say so with the same option."
    )
    if frame.depth_unit == "surrey":
        fix = "Check --baseline, which is in metres."
    return InputError(f"With the depth read as '{frame.depth_unit}', {fault}. {fix}{confirm}")
