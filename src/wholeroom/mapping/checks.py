"""Catch input that would give a wrong map: depth in the wrong unit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wholeroom.capture import Frame
from wholeroom.capture.units import METRES_PER_STEP
from wholeroom.completion.pixels.photo import judge_photo
from wholeroom.completion.pose.alignment import align_unaided
from wholeroom.completion.pose.checks import check_photo
from wholeroom.completion.pose.scale import check_range, check_scale
from wholeroom.completion.preprocessing import densified
from wholeroom.errors import InputError
from wholeroom.inference import Networks
from wholeroom.mapping.upright import QuarterTurns

_USUAL_HEIGHT = 1.4  # metres, of a camera that is carried
_SCALE_ERROR = 0.15  # the log of the factor by which a room may look too large or small in its true unit


def check_unit(frames: Sequence[Frame], networks: Networks, *, height_given: bool = False) -> None:
    """Refuse as `complete` does, if it would refuse most of these frames: one may be a close-up."""
    frames = [replace(frame, depth=densified(frame.depth)) for frame in frames]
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
            photo = judge_photo(networks, prediction.crops, prediction.features)
            check_photo(frame, photo)
            check_scale(networks, frame, prediction, pose[:3, :3], photo, height_given=height_given)
        except InputError as refusal:
            refusals.append(refusal)
    return refusals[len(refusals) // 2] if 2 * len(refusals) > len(frames) else None


def check_pose_scale(frames: Sequence[Frame], networks: Networks, scale: float) -> None:
    """Poses fit the depth once multiplied by `scale`. Refuse if it may be the depth's unit that is wrong.

    A stated unit is believed. An assumed one is, unless the room looks more lifelike at the poses' scale.
    """
    if scale == 1 or frames[0].unit_stated or (unit := frames[0].depth_unit) not in METRES_PER_STEP:
        return
    frames = [replace(frame, depth=densified(frame.depth)) for frame in frames]
    predictions = [align_unaided(networks, frame).prediction for frame in frames]
    # Two opinions on the log of how many times too large the depth is.
    opinions = np.median([(p.log_scale, np.log(p.camera_height / _USUAL_HEIGHT)) for p in predictions], 0)
    photos = (judge_photo(networks, prediction.crops, prediction.features) for prediction in predictions)
    if by_colour := [
        photo.log_scale for photo in photos if photo and photo.understood
    ]:  # which is the better judge
        opinions = np.median(by_colour, keepdims=True)
    if any(abs(opinion) > max(_SCALE_ERROR, abs(opinion - np.log(scale))) for opinion in opinions):
        raise InputError(
            f"The poses are at {1 / scale:.3g} times the depth's scale, and it may be the depth that is too "
            f"{'large' if scale > 1 else 'small'}. If the poses are in metres, give "
            f"`depth_unit={METRES_PER_STEP[unit] / scale:.2g}`. If the depth is right, say so with "
            f"`depth_unit={unit!r}`, and the poses will be scaled to it."
        )
