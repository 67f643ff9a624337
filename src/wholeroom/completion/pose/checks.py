"""Refuse a pose that the frame contradicts."""

import numpy as np

from wholeroom.cameras import back_project
from wholeroom.capture import Frame
from wholeroom.completion.pixels.prediction import PixelPrediction, depth_predictor
from wholeroom.completion.pose.alignment import CLEAR_LEAD, CONFIDENT, most_upright
from wholeroom.completion.pose.floor import find_floor
from wholeroom.completion.pose.priors import Priors, pose_error
from wholeroom.errors import InputError
from wholeroom.inference import Networks
from wholeroom.volume.axes import clear_tilt, room_axes

_STEEP = np.radians(30)


def check_upright(prediction: PixelPrediction, world_from_frame: np.ndarray) -> None:
    # Training has hardly any view that looks steeply up, so a low score for one is no evidence.
    if prediction.upright < -2 * CONFIDENT and world_from_frame[2, 2] < np.sin(_STEEP):
        raise InputError(
            "No way of standing this frame up looks like a room. Give `gravity`, the downward direction in "
            "the camera's axes (0,1,0 if it is level), and check that `camera` is this image's."
        )


def check_given_up(
    networks: Networks, as_read: Frame, priors: Priors, frame: Frame, world_from_frame: np.ndarray
) -> None:
    """Refuse a gravity or pose if the frame `as_read`, before they turned it, clearly stands another way."""
    given, up = depth_predictor(networks, frame)(world_from_frame[:3, :3]).upright, priors.up_in(as_read)
    if given > CONFIDENT or up is None:
        return
    candidates = room_axes(as_read.depth, as_read.camera)
    own, better = most_upright(candidates, depth_predictor(networks, as_read))
    if own[2] @ up < 0.5 and better.upright > max(given + 0.8 * CLEAR_LEAD, CONFIDENT):
        lies = "upside down" if own[2] @ up < -0.5 else "on its side"
        if priors.world_from_camera is not None:
            raise pose_error(f"it puts the room {lies}")
        raise InputError(
            f"With that gravity the room is {lies}. It must point down in the camera's axes (x right, "
            "y down, z forward): 0,1,0 for a level camera. An accelerometer at rest gives the opposite."
        )


def pose_fault(prediction: PixelPrediction, world_from_frame: np.ndarray) -> str | None:
    """How a given pose contradicts the depth, if it does."""
    depth, rotation, height = prediction.depth, world_from_frame[:3, :3], world_from_frame[2, 3]
    if (tilt := clear_tilt(depth, prediction.camera, rotation[2])) > 8:
        return f"it tilts the room by {tilt:.0f}°"
    heights = back_project(depth, prediction.camera)[(depth > 0) & (depth < 6)] @ rotation[2] + height
    if len(heights) and (sunken := np.mean(heights < -0.3)) > 0.1:
        return f"it puts {sunken:.0%} of what is seen under the floor"
    floor = find_floor(prediction, rotation, relevel=False)
    level = height - floor.camera_height
    # A surface at a table's height may well be a table, unless the head is certain.
    if floor.seen and abs(level) > 0.25 and (floor.probability > 0.95 or not 0 < level < 1.2):
        return f"it puts the floor that is seen at z = {level:.2f} m"
    return None
