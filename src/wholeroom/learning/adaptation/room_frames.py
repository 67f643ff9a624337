"""A user's frame or panorama as posed pinhole examples, such as training takes."""

from dataclasses import replace

import cv2
import numpy as np

from wholeroom.cameras import Pinhole, pixel_rays
from wholeroom.capture import Frame, warping
from wholeroom.capture.units import to_metres
from wholeroom.completion.pixels.crops import crops_of, pinhole_crop
from wholeroom.completion.pose.placement import place_camera
from wholeroom.completion.pose.priors import Priors
from wholeroom.inference import Networks
from wholeroom.learning.data.examples import Example
from wholeroom.volume.surface import resample_depth

_MIRROR = np.diag([-1.0, 1, 1, 1])
_MAX_WIDTH = 640  # pixels of depth


def pinhole_examples(captured: Frame, labels: np.ndarray | None, networks: Networks) -> list[Example]:
    """An example for each pinhole view, posed as `complete` would pose it.

    `labels` are class ids on the pixels of the user's depth image.
    """
    placed = place_camera(captured, Priors(), networks)
    frame = placed.frame
    if labels is None:
        labels = np.zeros(frame.depth.shape, np.uint8)
    else:
        labels = np.ascontiguousarray(np.rot90(labels, frame.quarter_turns))
        labels = warping.undistort_depth(labels, frame.lens) if frame.lens else labels
    if isinstance(frame.camera, Pinhole):
        size = np.rint(np.array(frame.depth.shape[::-1]) * min(_MAX_WIDTH / frame.camera.width, 1)).astype(
            int
        )
        small = Frame(
            resample_depth(frame.depth, *size), pinhole_crop(frame).rgb, frame.camera.resized(*size)
        )
        labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return [_example(small, placed.world_from_frame, labels)]
    examples, panorama = [], frame.camera.resized(*labels.shape[::-1])
    for view in crops_of(frame, placed.world_from_frame[:3, :3]):
        if (view.rgb is None) == (frame.rgb is None) and np.mean(view.depth > 0) > 0.3:
            pose = placed.world_from_frame.copy()
            pose[:3, :3] = pose[:3, :3] @ view.frame_from_crop
            u, v, _ = panorama.project(pixel_rays(view.camera) @ view.frame_from_crop.T.astype(np.float32))
            own = cv2.remap(labels, u, v, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
            examples.append(_example(Frame(view.depth, view.rgb, view.camera), pose, own))
    return examples


def mirrored(example: Example) -> Example:
    frame = example.frame
    assert isinstance(frame.camera, Pinhole)
    camera = replace(frame.camera, cx=frame.camera.width - 1 - frame.camera.cx)
    frame = Frame(cv2.flip(frame.depth, 1), None if frame.rgb is None else cv2.flip(frame.rgb, 1), camera)
    return Example(frame, _MIRROR @ example.world_from_camera @ _MIRROR, cv2.flip(example.pixel_labels, 1))


def _example(frame: Frame, pose: np.ndarray, labels: np.ndarray) -> Example:
    """Depth is rounded to millimetres, as it is in the frame folders that the model learned from."""
    millimetres = np.rint(1000 * frame.depth * (frame.depth < 65)).astype(np.uint16)
    return Example(replace(frame, depth=to_metres(millimetres, "mm")), pose, labels)
