from dataclasses import replace

import numpy as np
import pytest
import torch

from wholeroom.capture import read_frame
from wholeroom.completion.pixels import read_pixels
from wholeroom.completion.views import pinhole_view, unframed
from wholeroom.models import load_model
from wholeroom.sample import FOLDER
from wholeroom.volume.axes import room_axes

PICTURE = np.random.default_rng(0).integers(20, 230, (336, 448, 3), np.uint8)


@pytest.mark.parametrize("blank", [0, 255])
def test_a_thin_frame_is_filled_and_the_picture_stays_in_place(blank):
    framed = np.pad(PICTURE[5:-4, 6:-7], ((5, 4), (6, 7), (0, 0)), constant_values=blank)
    mended = unframed(framed)
    assert mended.shape == PICTURE.shape and not (mended == blank).any()
    np.testing.assert_array_equal(mended[8:-8, 8:-8], PICTURE[8:-8, 8:-8])


def test_a_burnt_out_ceiling_or_a_dark_room_is_no_frame():
    for rows, value in ((slice(0, 8), 255), (slice(0, 200), 255), (slice(None), 0)):
        picture = PICTURE.copy()
        picture[rows] = value
        np.testing.assert_array_equal(unframed(picture), picture)


def test_by_depth_alone_a_mirrored_frame_gets_mirrored_classes():
    frame = read_frame(FOLDER / "depth.png", camera=FOLDER / "camera.txt")
    view, cpu, flip = pinhole_view(frame), torch.device("cpu"), np.diag([-1.0, 1, 1])
    camera = replace(view.camera, cx=view.camera.width - 1 - view.camera.cx)
    mirrored = replace(view, camera=camera, depth=view.depth[:, ::-1].copy())
    head, rotation = load_model(None, cpu, torch.float32).pixels, room_axes(frame.depth, frame.camera)[0]
    own = read_pixels(head, frame, [view], [None], rotation).probabilities
    other = read_pixels(head, frame, [mirrored], [None], flip @ rotation @ flip).probabilities
    assert np.mean(own.argmax(-1) == other[:, ::-1].argmax(-1)) > 0.99
