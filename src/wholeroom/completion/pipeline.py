"""From one capture to a Room."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike
from wholeroom.cameras import Panorama
from wholeroom.capture import CameraSource, Frame, ImageSource, read_frame
from wholeroom.completion.alignment import Alignment
from wholeroom.completion.card import on_card
from wholeroom.completion.eight_views import eight_views
from wholeroom.completion.hints import Hints, read_hints
from wholeroom.completion.job import Job, numbered, place_all
from wholeroom.completion.pixels import on_pixels
from wholeroom.completion.scale import check_range
from wholeroom.completion.voxel_cues import Labelled
from wholeroom.completion.voxels import Voxels, one_pass, predict
from wholeroom.errors import InputError
from wholeroom.models import choose_device, load_backbone, load_model
from wholeroom.volume.grid import Grid
from wholeroom.volume.room import Room

Method = Literal["one-pass", "eight-views"]
_METHODS = {"one-pass": one_pass, "eight-views": eight_views}
_ENCODED_ON_HOST = ("cpu", "mps")  # Numba is faster on a CPU, and Apple's GPUs have no float64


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
    captures = [(frame, hints or read_hints())]
    return complete_frames(captures, model=model, device=device, backbone=backbone, method=method)[0]


@torch.inference_mode()
def complete_frames(
    captures: Sequence[tuple[Frame, Hints]],
    *,
    model: PathLike | None = None,
    device: str | torch.device | None = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
) -> list[Room]:
    """`complete_frame` for each. On a card, captures that all have poses go through together."""
    check_method(method)
    chosen = choose_device(device)
    for index, (frame, _) in enumerate(captures):
        if method != "one-pass" and not isinstance(frame.camera, Panorama):
            raise InputError(
                f"The method '{method}' is for panoramas. Leave it out, or add --camera panorama."
            )
        with numbered(index, len(captures)):
            check_range(frame)
    networks = load_model(model, chosen)
    encoder = load_backbone(backbone, chosen) if any(f.rgb is not None for f, _ in captures) else None
    jobs = [Job(frame, hints, networks, encoder) for frame, hints in captures]
    if chosen.type not in _ENCODED_ON_HOST:
        return on_card(jobs, chosen, eight_views=method == "eight-views")
    return [
        job.room(aligned, grid, *_label_on_host(job, aligned, grid, method))
        for job, (aligned, grid) in zip(jobs, place_all(jobs), strict=True)
    ]


def check_method(method: str) -> None:
    if method not in _METHODS:
        raise InputError(f"There is no method '{method}'. Choose from {', '.join(_METHODS)}.")


def _label_on_host(job: Job, aligned: Alignment, grid: Grid, method: Method) -> tuple[Voxels, np.ndarray]:
    pose, reading, networks = aligned.world_from_frame, aligned.reading, job.networks
    capture = job.capture(pose, reading.depth, reading.probabilities)
    pixel_labels, cells = on_pixels(reading, capture.depth)
    if capture.full_depth is not None:
        pixel_labels = on_pixels(reading, capture.full_depth)[0]
    classes = reading.probabilities.reshape(reading.depth.size, -1)
    seen = Labelled(capture.depth, capture.camera, pose, classes, cells)
    guess_on = partial(_METHODS[method], networks, seen, capture.edges)
    return predict(guess_on, grid, ftsdf=networks.config.ftsdf), pixel_labels
