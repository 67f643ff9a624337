"""From one capture to a Room."""

import os
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike

from wholeroom.cameras import Panorama
from wholeroom.capture import CameraSource, Frame, ImageSource, read_frame
from wholeroom.completion.alignment import (
    Alignment,
    align,
    check_given_up,
    check_upright,
    stood_upright,
    turns_to_upright,
)
from wholeroom.completion.eight_views import eight_views
from wholeroom.completion.extent import fit_grid
from wholeroom.completion.hints import Hints, read_hints
from wholeroom.completion.pixels import Reading, on_pixels, read_pixels
from wholeroom.completion.scale import check_range, check_scale
from wholeroom.completion.sparse import densified
from wholeroom.completion.views import features_of, views_of
from wholeroom.completion.voxel_cues import Labelled
from wholeroom.completion.voxels import one_pass, predict
from wholeroom.errors import InputError
from wholeroom.models import Backbone, Model, choose_device, load_backbone, load_model
from wholeroom.volume.edges import find_edges
from wholeroom.volume.grid import BENCHMARK_SHAPE, Grid
from wholeroom.volume.room import Room
from wholeroom.volume.surface import resample_depth

PathLike = str | os.PathLike[str]
Method = Literal["one-pass", "eight-views"]
_METHODS = {"one-pass": one_pass, "eight-views": eight_views}
_MOST_PIXELS = 2048 * 1024  # more tell nothing new about an 8 cm voxel


def complete(
    depth: ImageSource,
    rgb: ImageSource | None = None,
    *,
    camera: CameraSource,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
    gravity: ArrayLike | None = None,
    camera_height: float | None = None,
    world_from_camera: PathLike | ArrayLike | None = None,
    origin: ArrayLike | None = None,
    model: PathLike | None = None,
    device: str | torch.device | None = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
) -> Room:
    """The labelled room round one capture, including what the camera could not see.

    Args:
        depth: a path or an array (H, W). It is z for a pinhole and range for a panorama.
        rgb: a path or an array (h, w, 3) in RGB order. Without it nothing is downloaded.
        camera: a calibration file, a preset's name, "fx,fy,cx,cy", "fov:DEGREES" or "panorama".
        depth_unit: "mm", "m", "tum", "sun", "stanford", "matterport", "surrey", or metres per stored step.
        baseline: metres between the two cameras, for "surrey".
        gravity: the downward direction in the camera's axes, if you have measured it.
        camera_height: metres above the floor, if you know it.
        world_from_camera: the whole pose, 4 x 4, with z up and the floor at z = 0. It is used as it is.
        origin: fixes the grid to the benchmark's 60 x 60 x 36 voxels, with their corner here.
        model: a folder from `wholeroom train`, in place of the shipped weights.
        device: "cpu" or "cuda". By default, CUDA where there is a card.
        backbone: a folder with DINOv2-small, in place of the download.
        method: for a panorama, "one-pass" or the thesis's "eight-views".

    Raises:
        InputError: for input that cannot give a right room. The message names the cause and the fix.
    """
    hints = read_hints(gravity, camera_height, world_from_camera, origin)
    frame = read_frame(depth, rgb, camera=camera, depth_unit=depth_unit, baseline=baseline)
    return complete_frame(frame, hints, model=model, device=device, backbone=backbone, method=method)


@torch.inference_mode()
def complete_frame(
    frame: Frame,
    hints: Hints | None = None,
    *,
    model: PathLike | None = None,
    device: str | torch.device | None = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
) -> Room:
    """`complete`, for a capture that has been read."""
    check_method(method)
    if method != "one-pass" and not isinstance(frame.camera, Panorama):
        raise InputError(f"The method '{method}' is for panoramas. Leave it out, or add --camera panorama.")
    hints, chosen = hints or read_hints(), choose_device(device)
    check_range(frame)
    networks = load_model(model, chosen)
    encoder = None if frame.rgb is None else load_backbone(backbone, chosen)
    as_read, captured, by_depth = frame, stood_upright(frame, hints), Reader(networks, None)
    frame, aligned, read = _placed(captured, hints, Reader(networks, encoder))
    may_lie = hints.up is None and not isinstance(frame.camera, Panorama)
    if may_lie and (turns := turns_to_upright(aligned, by_depth)):
        captured = captured.turned(turns)
        frame, aligned, read = _placed(captured, hints, Reader(networks, encoder))
    pose, reading = aligned.world_from_frame, aligned.reading
    in_other_unit = partial(read, world_from_frame=pose[:3, :3])
    if not hints.is_truth:
        check_scale(captured, reading, pose, in_other_unit, height_given=hints.camera_height is not None)
        if may_lie:
            check_upright(reading)
        elif hints.up is not None:
            check_given_up(as_read, hints, aligned, by_depth)

    pixel_labels, cells = on_pixels(reading, frame.depth)
    seen = Labelled(
        frame.depth, frame.camera, pose, reading.probabilities.reshape(reading.depth.size, -1), cells
    )
    edges = find_edges(frame.rgb, frame.camera) if networks.config.ftsdf and frame.rgb is not None else None
    grid = (
        fit_grid(reading, pose)
        if hints.origin is None
        else Grid(tuple(hints.origin.tolist()), BENCHMARK_SHAPE)
    )
    voxels = predict(partial(_METHODS[method], networks, seen, edges), grid, ftsdf=networks.config.ftsdf)
    if frame.depth.shape != captured.depth.shape:
        pixel_labels = on_pixels(reading, captured.depth)[0]
    return Room(
        voxels.labels,
        voxels.confidence,
        voxels.visibility,
        np.array(grid.origin),
        pose @ frame.camera_from_captured,
        aligned.floor_seen,
        captured.as_captured(pixel_labels),
        frame=replace(frame, stored=None),
    )


def check_method(method: str) -> None:
    if method not in _METHODS:
        raise InputError(f"There is no method '{method}'. Choose from {', '.join(_METHODS)}.")


class Reader:
    """Runs the 2D head on one capture, under any rotation or unit. A pinhole's colour is encoded once."""

    def __init__(self, model: Model, backbone: Backbone | None) -> None:
        self._model, self._backbone = model, backbone
        self._features: list[torch.Tensor | None] = []

    def __call__(self, frame: Frame, world_from_frame: np.ndarray) -> Reading:
        views = views_of(frame, world_from_frame)
        if len(self._features) != len(views) or isinstance(frame.camera, Panorama):
            self._features = [
                features_of(view, self._backbone) if self._backbone and view.rgb is not None else None
                for view in views
            ]
        return read_pixels(self._model.pixels, frame, views, self._features, world_from_frame)


def _placed(captured: Frame, hints: Hints, read: Reader) -> tuple[Frame, Alignment, Reader]:
    frame = _tidied(captured)
    try:
        return frame, align(frame, hints, partial(read, frame)), read
    except InputError:
        if hints.world_from_camera is not None:  # a right pose contradicts depth in the wrong unit too
            rotation = (hints.world_from_camera @ frame.camera_from_captured.T)[:3, :3]
            if (reading := read(frame, rotation)).upright > 0:
                check_scale(captured, reading, rotation, partial(read, world_from_frame=rotation))
        raise


def _tidied(frame: Frame) -> Frame:
    """The depth that the networks get: dense, of a useful size, and enhanced if it is raw disparity."""
    depth, camera = densified(frame.depth), frame.camera
    if (scale := np.sqrt(_MOST_PIXELS / depth.size)) < 1:
        camera = camera.resized(round(camera.width * scale), round(camera.height * scale))
        depth = resample_depth(depth, camera.width, camera.height)
    if frame.depth_unit == "surrey":
        from wholeroom.stereo import enhance  # slow to import

        depth = enhance(depth, frame.rgb, camera)
    return replace(frame, depth=depth, camera=camera)
