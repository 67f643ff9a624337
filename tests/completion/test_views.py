import numpy as np
import pytest

from wholeroom.completion.views import unframed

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
