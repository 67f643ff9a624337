import cv2
import numpy as np
import pytest
from stereo.boards import DISTORTION, MATRIX, SQUARE, board_pairs
from typer.testing import CliRunner

from wholeroom.capture import read_calibration
from wholeroom.cli import app
from wholeroom.errors import InputError
from wholeroom.stereo import calibrate
from wholeroom.stereo.chessboards import _in_order_of


@pytest.fixture(scope="module")
def boards():
    return board_pairs(8)


def test_one_camera_is_recovered_and_its_file_reads_back(boards, tmp_path):
    fit = calibrate([*boards[0], np.zeros((360, 480), np.uint8)])
    assert (fit.used, fit.skipped) == (8, ("picture 9",))
    assert fit.error_px < 0.2
    lens = read_calibration(fit.save(tmp_path)).first
    np.testing.assert_allclose(lens.matrix, MATRIX, atol=3)
    assert lens.distortion[0] == pytest.approx(DISTORTION[0], abs=0.03)
    assert lens.size == (480, 360)
    path = fit.save(tmp_path)  # its own file is replaced
    assert cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ).getNode("image_width").real() == 480
    path.write_text("mine")
    with pytest.raises(InputError, match="not written by wholeroom"):
        fit.save(path)
    assert path.read_text() == "mine"


def test_the_command_recovers_a_pair(boards, tmp_path):
    for side, pictures in zip(("left", "right"), boards, strict=True):
        for number, picture in enumerate(pictures, 6 if side == "left" else 1):  # left10 follows left9
            cv2.imwrite(str(tmp_path / f"{side}{number}.png"), picture)
    words = ["calibrate", tmp_path / "left*", "--second", tmp_path / "right*", "--square", SQUARE]
    result = CliRunner().invoke(app, [*map(str, words), "-o", str(tmp_path / "rig.yml")])
    assert result.exit_code == 0, result.exception
    rig = read_calibration(tmp_path / "rig.yml")
    np.testing.assert_allclose(rig.second_from_first[:3, 3], [-0.06, 0, 0], atol=0.002)
    np.testing.assert_allclose(rig.second.matrix, MATRIX, atol=3)


def test_corners_listed_from_the_far_end_are_turned_back():
    corners = np.mgrid[:9, :6].T.reshape(-1, 2).astype(np.float32) * 20
    np.testing.assert_array_equal(_in_order_of(corners, corners[::-1] + 90, board=(9, 6)), corners + 90)


def test_bad_sets_name_their_cause(boards, tmp_path):
    left, right = boards
    for cause, sets, options in [
        ("too few chessboards", [left[:3]], {}),
        ("found in 0 of 2", [left[:2]], {"board": (10, 7)}),
        ("faces the same way", [[left[0]] * 4], {}),
        ("different sizes", [[left[0], left[1][:300]]], {}),
        ("no pictures", [tmp_path], {}),
        ("`square`", [left, right], {}),
        ("in metres", [left, right], {"square": 30}),
        ("8 pictures from one camera and 7", [left, right[:7]], {"square": SQUARE}),
        ("are the same", [left, left], {"square": SQUARE}),
        ("same moments", [left, right[::-1]], {"square": SQUARE}),
    ]:
        with pytest.raises(InputError, match=cause):
            calibrate(*sets, **options)


def test_real_chessboards_calibrate_to_half_a_pixel(real_data):
    fit = calibrate(real_data / "stereo" / "left*", real_data / "stereo" / "right*", square=0.025)
    assert fit.used == 13
    assert fit.error_px <= 0.5
