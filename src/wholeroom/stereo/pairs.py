"""From two pictures to metric depth."""

import os

import cv2
import numpy as np

from wholeroom._runtime.paths import user_path
from wholeroom.cameras import Panorama
from wholeroom.capture import Calibration, CameraSource, Frame, ImageSource, read_calibration, read_colour
from wholeroom.errors import InputError
from wholeroom.stereo import enhancement
from wholeroom.stereo.features import match_features
from wholeroom.stereo.holes import drop_speckles, enlarge, fill_holes
from wholeroom.stereo.meridians import match_meridians
from wholeroom.stereo.motion import find_motion
from wholeroom.stereo.rectification import check_calibration_fits, rectify, reproject
from wholeroom.stereo.result import StereoDepth
from wholeroom.stereo.rig import find_rig, rotate_panorama
from wholeroom.stereo.rows import match_rows

_MAX_PANORAMA_ROWS = 768  # the cost volume grows as the cube of this
_MAX_MATCH_SIDE = 1600
_MAX_OUTPUT_PIXELS = 4096 * 2048
_MIN_SIDE = 64
_BASELINES = 0.005, 5.0  # metres


def depth_from_pair(
    first: ImageSource,
    second: ImageSource,
    *,
    camera: CameraSource,
    baseline: float | None = None,
    enhance: bool = True,
) -> StereoDepth:
    """Compute the metric depth of the first of two pictures.

    Args:
        first: The left or top picture, as a path or as uint8 RGB (H, W, 3).
        second: The right or bottom picture, of the same size.
        camera: "panorama", a stereo calibration, or one camera that was moved between the pictures.
        baseline: The distance between the cameras in metres. A stereo calibration has its own.
        enhance: Whether to flatten plain surfaces. Otherwise only specks are dropped and small gaps closed.

    Example:
        ```python
        pair = stereo.depth_from_pair("top.jpg", "bottom.jpg", camera="panorama", baseline=0.2)
        room = wholeroom.complete(pair.depth, pair.rgb, camera=pair.camera)
        ```
    """
    calibration = read_calibration(camera)
    baseline = _baseline(calibration, baseline)
    rgb, other = read_colour(first), read_colour(second)
    _check_sizes(rgb, other, calibration.panorama)
    if calibration.panorama:
        frame = _spherical(rgb, other, baseline)
    else:
        frame = _planar(rgb, other, calibration, baseline)
    if np.mean(frame.depth > 0) < 0.05:
        raise InputError(
            "almost nothing in the two pictures could be matched. Give two sharp views of one still scene, "
            "with nothing closer than three baselines"
        )
    if enhance:
        depth = enhancement.enhance(frame.depth, frame.rgb, frame.camera)
    else:
        depth = drop_speckles(frame.depth, calibration.panorama)
        depth = fill_holes(depth, frame.rgb, len(depth) // 24, calibration.panorama)

    rgb = _shrunk(rgb, np.sqrt(_MAX_OUTPUT_PIXELS / (rgb.shape[0] * rgb.shape[1])))
    height, width = rgb.shape[:2]
    depth, view = enlarge(depth, width, height), frame.camera.resized(width, height)
    if not calibration.panorama and (lens := calibration.first_for(_size(other))).distorted:
        lens = lens.resized((width, height))
        rgb, inside = reproject(rgb, lens, lens.pinhole, np.eye(3))
        depth = depth * inside
    paths = (user_path(source) for source in (first, second, camera) if isinstance(source, str | os.PathLike))
    return StereoDepth(depth, rgb, view, tuple(paths))


def _rig_pose(calibration: Calibration) -> np.ndarray | None:
    """The `second_from_first` of a stereo pair. A depth camera and its colour camera are no such pair."""
    return None if calibration.second_is_colour else calibration.second_from_first


def _baseline(calibration: Calibration, given: float | None) -> float:
    baseline, origin = given, "the baseline"
    if given is None and (pose := _rig_pose(calibration)) is not None:
        baseline, origin = float(np.linalg.norm(pose[:3, 3])), "the calibration's baseline"
    if baseline is None:
        raise InputError("two pictures alone have no scale: give `baseline`, the metres between the cameras")
    # A file in chessboard squares or centimetres would otherwise pass for a rig that is metres wide.
    if not _BASELINES[0] <= baseline <= (_BASELINES[1] if given else 1):
        raise InputError(
            f"{origin} is {baseline:g}, which is no likely distance in metres. "
            f"Give `baseline` in metres, from {_BASELINES[0]:g} to {_BASELINES[1]:g}: 20 cm is 0.2"
        )
    return baseline


def _size(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def _check_sizes(first: np.ndarray, second: np.ndarray, panorama: bool) -> None:
    (width, height), (other_width, other_height) = _size(first), _size(second)
    if first.shape != second.shape:
        raise InputError(
            f"the pictures have different sizes, {width} x {height} and {other_width} x {other_height}: "
            "give both as the camera saved them"
        )
    if panorama and abs(width - 2 * height) > 2:
        raise InputError(
            f"the pictures are {width} x {height}, but a panorama is 2:1. "
            "Give whole 360° x 180° images, or a pinhole `camera`"
        )
    if min(width, height) < _MIN_SIDE:
        raise InputError(f"{width} x {height} is too small to match: give at least {_MIN_SIDE} pixels a side")


def _shrunk(image: np.ndarray, scale: float) -> np.ndarray:
    size = round(image.shape[1] * scale), round(image.shape[0] * scale)
    return image if scale >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _spherical(top: np.ndarray, bottom: np.ndarray, baseline: float) -> Frame:
    top, bottom = (_shrunk(image, _MAX_PANORAMA_ROWS / len(image)) for image in (top, bottom))
    rig = find_rig(top, bottom)
    aligned = rotate_panorama(top, rig.top_from_rig), rotate_panorama(bottom, rig.bottom_from_rig)
    inverse = rotate_panorama(match_meridians(*aligned), rig.top_from_rig.T, cv2.INTER_NEAREST)
    depth = np.divide(baseline, inverse, out=np.zeros_like(inverse), where=inverse > 0)
    return Frame(depth, top, Panorama(*_size(top)))


def _planar(first: np.ndarray, second: np.ndarray, calibration: Calibration, baseline: float) -> Frame:
    lens, pose = calibration.first_for(_size(first)), _rig_pose(calibration)
    other_lens = lens if pose is None else calibration.second_for(_size(second))
    first, second = (_shrunk(image, _MAX_MATCH_SIDE / max(image.shape)) for image in (first, second))
    lens, other_lens = lens.resized(_size(first)), other_lens.resized(_size(second))
    if pose is not None:
        views = rectify(lens.pinhole, pose)
        check_calibration_fits(views, (lens, other_lens), *match_features(first, second))
    else:
        views = rectify(lens.pinhole, find_motion(lens, first, second))

    left, in_left = reproject(first, lens, views.camera, views.first_from_rectified)
    right, in_right = reproject(second, other_lens, views.camera, views.second_from_rectified)
    disparity = match_rows(left, right)
    columns = np.rint(np.arange(views.camera.width) - disparity).astype(int).clip(0)
    found = (disparity > 0.5) & in_left & np.take_along_axis(in_right, columns, 1)
    depth = np.divide(views.camera.fx * baseline, disparity, out=np.zeros_like(disparity), where=found)
    undistorted, _ = reproject(first, lens, lens.pinhole, np.eye(3))
    return Frame(views.to_first(depth, lens.pinhole), undistorted, lens.pinhole)
