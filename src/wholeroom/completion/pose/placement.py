"""From a frame as it was read to a checked pose."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from wholeroom.cameras import Panorama
from wholeroom.capture import Frame
from wholeroom.completion.pixels.photo import PhotoEvidence, judge_photo
from wholeroom.completion.pixels.prediction import PixelPrediction, pixel_predictor
from wholeroom.completion.pose.alignment import align, stood_upright
from wholeroom.completion.pose.checks import check_given_up, check_photo, check_upright, pose_fault
from wholeroom.completion.pose.orientation import looks_upright, stood_up, turns_to_upright
from wholeroom.completion.pose.priors import Priors, pose_error
from wholeroom.completion.pose.scale import check_range, check_scale
from wholeroom.completion.preprocessing import preprocessed
from wholeroom.completion.repair.reflections import without_reflections
from wholeroom.inference import Networks


@dataclass(frozen=True, eq=False)
class Placement:
    captured: Frame  # stood upright
    frame: Frame  # the same, preprocessed for the networks
    world_from_frame: np.ndarray  # (4, 4)
    floor_seen: bool
    prediction: PixelPrediction  # the 2D head's, under that pose
    photo: PhotoEvidence | None  # what its colour says alone


def place_camera(frame: Frame, priors: Priors, networks: Networks) -> Placement:
    """Find what `priors` leave open of the pose. Refuse a frame whose depth or pose cannot be a room's."""
    if not (priors.trusted and frame.unit_stated):
        check_range(frame)
    placed = _aligned(stood_upright(frame, priors.up), priors, networks)
    may_be_rotated = priors.up is None and not isinstance(frame.camera, Panorama)
    if may_be_rotated and (
        turns := turns_to_upright(
            networks, placed.frame, placed.prediction, placed.world_from_frame, placed.photo
        )
    ):
        placed = _aligned(stood_up(placed.captured, turns), priors, networks)
    if priors.trusted:
        return placed

    pose = placed.world_from_frame
    cleared = without_reflections(
        placed.captured,
        placed.prediction,
        pose[2, :3],
        lambda other: pixel_predictor(networks, preprocessed(other))(pose[:3, :3]),
    )
    if cleared is not placed.captured:
        placed = _aligned(cleared, priors, networks)

    prediction, pose = placed.prediction, placed.world_from_frame
    check_photo(placed.frame, placed.photo)
    scale_check = partial(check_scale, networks, placed.captured, prediction, pose[:3, :3], placed.photo)
    if priors.world_from_camera is not None and (fault := pose_fault(prediction, pose)):
        if prediction.upright > 0:  # a right pose also contradicts depth in the wrong unit
            scale_check(height_given=False)
        raise pose_error(fault)
    scale_check(height_given=priors.camera_height is not None)
    if may_be_rotated:
        check_upright(prediction, pose)
    elif priors.up is not None and not (looks_upright(placed.photo) and prediction.upright > 0):
        check_given_up(networks, frame, priors, placed.frame, pose, placed.photo)
    return placed


def _aligned(captured: Frame, priors: Priors, networks: Networks) -> Placement:
    frame = preprocessed(captured)
    pose, floor_seen, prediction = align(frame, priors, pixel_predictor(networks, frame))
    photo = judge_photo(networks, prediction.crops, prediction.features)
    return Placement(captured, frame, pose, floor_seen, prediction, photo)
