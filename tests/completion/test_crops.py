from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from wholeroom.capture import read_frame
from wholeroom.completion.pixels.crops import pinhole_crop, without_border
from wholeroom.completion.pixels.prediction import predict_crops
from wholeroom.inference.torch_networks import run_pixel_net
from wholeroom.models import load_model
from wholeroom.sample import FOLDER
from wholeroom.volume.axes import room_axes

PICTURE = np.random.default_rng(0).integers(20, 230, (336, 448, 3), np.uint8)


@pytest.mark.parametrize("blank", [0, 255])
def test_a_thin_border_is_filled_and_the_picture_stays_in_place(blank):
    framed = np.pad(PICTURE[5:-4, 6:-7], ((5, 4), (6, 7), (0, 0)), constant_values=blank)
    mended = without_border(framed)
    assert mended.shape == PICTURE.shape and not (mended == blank).any()
    np.testing.assert_array_equal(mended[8:-8, 8:-8], PICTURE[8:-8, 8:-8])


def test_a_burnt_out_ceiling_or_a_dark_room_is_no_border():
    for rows, value in ((slice(0, 8), 255), (slice(0, 200), 255), (slice(None), 0)):
        picture = PICTURE.copy()
        picture[rows] = value
        np.testing.assert_array_equal(without_border(picture), picture)


def test_by_depth_alone_a_mirrored_frame_gets_mirrored_classes():
    frame = read_frame(FOLDER / "depth.png", camera=FOLDER / "camera.txt")
    crop, cpu, flip = pinhole_crop(frame), torch.device("cpu"), np.diag([-1.0, 1, 1])
    camera = replace(crop.camera, cx=crop.camera.width - 1 - crop.camera.cx)
    mirrored = replace(crop, camera=camera, depth=crop.depth[:, ::-1].copy())
    head, rotation = (
        partial(run_pixel_net, load_model(None, cpu, torch.float32).pixels),
        room_axes(frame.depth, frame.camera)[0],
    )
    own = predict_crops(head, frame, [crop], [None], rotation).probabilities
    other = predict_crops(head, frame, [mirrored], [None], flip @ rotation @ flip).probabilities
    assert np.mean(own.argmax(-1) == other[:, ::-1].argmax(-1)) > 0.99
