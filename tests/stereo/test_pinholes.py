import cv2
import numpy as np
import pytest
from stereo.box_room import EYE, cast, photograph, pose
from typer.testing import CliRunner

from wholeroom.cameras import Panorama, Pinhole
from wholeroom.capture import Calibration, Lens, read_frame
from wholeroom.cli import app
from wholeroom.errors import InputError
from wholeroom.stereo import StereoDepth, depth_from_pair

CAMERA = Pinhole.from_fov(65, 400, 300)
POSE = pose(0, (-15, 0))
TRUE_DEPTH = cast(CAMERA, POSE)[0]
FIRST = photograph(CAMERA, POSE)


def good_fraction(depth, tolerance=0.05):
    return np.mean(np.abs(depth - TRUE_DEPTH) < tolerance * TRUE_DEPTH)


def distorted(rgb, distortion):
    """OpenCV's lens model, as an independent statement of ours."""
    pixels = np.mgrid[:400, :300].T.reshape(-1, 1, 2).astype(np.float32)
    ideal = cv2.undistortPoints(pixels, CAMERA.matrix, np.array(distortion), P=CAMERA.matrix)
    return cv2.remap(rgb, ideal.reshape(300, 400, 2), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    ("move", "rotation"),
    [([0.15, 0, 0], POSE), ([0.15, 0.02, 0.02], pose(3, (-13, 2))), ([-0.15, 0, 0], pose(-2, (-15, 0))),
     ([0, 0, -0.15], pose(1, (-13, 0)))],
    ids=["rectified", "by hand", "leftwards", "downwards"],
)  # fmt: skip
def test_one_moved_camera_gives_the_first_views_depth(move, rotation):
    second = photograph(CAMERA, rotation, EYE + move, seed=1)
    result = depth_from_pair(FIRST, second, camera=CAMERA, baseline=np.linalg.norm(move))
    assert result.camera == CAMERA
    assert good_fraction(result.depth) > 0.85


def test_a_calibrated_rig_with_distortion():
    rotation, move = pose(2, (-14, 1)), np.array([0.15, 0, 0.01])
    second_from_first = np.eye(4)
    second_from_first[:3] = np.c_[rotation.T @ POSE, -rotation.T @ move]
    terms = (0.2, -0.05, 0.002, 0, 0), (0.1, 0, 0, -0.002, 0)
    lenses = [Lens(CAMERA.fx, CAMERA.fy, CAMERA.cx, CAMERA.cy, (400, 300), each) for each in terms]
    rig = Calibration(*lenses, second_from_first)
    first, second = map(distorted, (FIRST, photograph(CAMERA, rotation, EYE + move, seed=1)), terms)
    result = depth_from_pair(first, second, camera=rig)
    middle = np.s_[30:-30, 40:-30]
    assert np.mean((np.abs(result.depth - TRUE_DEPTH) < 0.03 * TRUE_DEPTH)[middle]) > 0.9
    assert np.abs(result.rgb - FIRST.astype(int))[middle].mean() < 2
    for cause, pictures in [
        ("swapped", (second, first)),
        ("no parallax", (first, first)),
        ("do not fit", (first, np.roll(second, 20, 0))),
    ]:
        with pytest.raises(InputError, match=cause):
            depth_from_pair(*pictures, camera=rig)
    in_millimetres = Calibration(*lenses, second_from_first * [1, 1, 1, 1000])
    with pytest.raises(InputError, match="in metres"):
        depth_from_pair(first, second, camera=in_millimetres)


def test_bad_moves_name_their_cause():
    for cause, second in [
        ("no parallax", FIRST),
        ("no parallax", photograph(CAMERA, pose(6, (-13, 1)), seed=1)),
        ("sideways", photograph(CAMERA, POSE, EYE + POSE[:, 2] * 0.3, seed=1)),
        ("too little in common", FIRST * 0),
    ]:
        with pytest.raises(InputError, match=cause):
            depth_from_pair(FIRST, second, camera=CAMERA, baseline=0.3)


def test_the_commands_output_reads_back_and_spares_its_input(tmp_path):
    second = photograph(CAMERA, POSE, EYE + POSE[:, 0] * 0.15, seed=1)
    for name, rgb in (("rgb.png", FIRST), ("right.png", second)):
        cv2.imwrite(str(tmp_path / name), rgb[..., ::-1])
    words = ["stereo", str(tmp_path / "rgb.png"), str(tmp_path / "right.png"), "--camera", "fov:65"]
    out = tmp_path / "my room"
    result = CliRunner().invoke(app, [*words, "--baseline", "0.15", "-o", str(out)])
    assert f"wholeroom complete '{out / 'depth.npy'}' --rgb" in result.output
    frame = read_frame(out / "depth.npy", out / "rgb.png", camera=out / "camera.txt")
    np.testing.assert_allclose(frame.camera.matrix, CAMERA.matrix, atol=1e-4)
    np.testing.assert_array_equal(frame.rgb, FIRST)
    assert good_fraction(frame.depth) > 0.85

    result = CliRunner().invoke(app, [*words, "--baseline", "0.15", "-o", str(tmp_path)])
    assert "replace the input" in str(result.exception)
    assert not (tmp_path / "depth.npy").exists()


@pytest.mark.parametrize("name", ["depth.npy", "rgb.png", "camera.txt"])
def test_only_its_own_files_are_replaced(tmp_path, name):
    result = StereoDepth(TRUE_DEPTH, FIRST, CAMERA)
    StereoDepth(2 * TRUE_DEPTH, FIRST, Panorama(400, 300)).save(tmp_path)
    result.save(tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "depth.npy"), TRUE_DEPTH)
    with (tmp_path / name).open("wb") as file:
        np.save(file, TRUE_DEPTH + 1)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=f"{name} exists and was not written by wholeroom"):
        result.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_detailed_view_from_a_window_is_no_lack_of_parallax():
    view = cv2.resize(np.random.default_rng(0).integers(256, size=(50, 100, 3), dtype=np.uint8), (400, 200))
    first, second = FIRST.copy(), photograph(CAMERA, POSE, EYE + POSE[:, 0] * 0.15, seed=1)
    first[:200] = second[:200] = view
    depth = depth_from_pair(first, second, camera=CAMERA, baseline=0.15, enhance=False).depth
    assert np.median(np.abs(depth / TRUE_DEPTH - 1)[210:, 40:]) < 0.03


def test_a_turn_that_the_pictures_leave_open_is_refused():
    camera = Pinhole.from_fov(22, 400, 300)  # a narrow view of one wall: a turn and a move look alike
    first, second = (
        photograph(camera, pose(0, (-8, 0))),
        photograph(camera, pose(1, (-7, 0)), EYE + np.array([0.15, 0, 0]), seed=1),
    )
    with pytest.raises(InputError, match="how far the camera turned"):
        depth_from_pair(first, second, camera=camera, baseline=0.15)


def test_aloe_has_no_more_bad_pixels_than_plain_sgbm(real_data):
    paths = [real_data / "stereo" / name for name in ("aloeL.jpg", "aloeR.jpg")]
    expected = cv2.imread(str(real_data / "stereo" / "aloeGT.png"), cv2.IMREAD_GRAYSCALE)
    plain = cv2.StereoSGBM.create(0, 224, 5, 600, 2400, 1, 0, 10, 100, 2)
    theirs = plain.compute(*(cv2.imread(str(path)) for path in paths)) / 16
    depth = depth_from_pair(*paths, camera="3740,3740,641,555", baseline=0.16).depth
    ours = 3740 * 0.16 / np.maximum(depth, 1e-3)
    assert np.mean(np.abs(ours - expected)[expected > 0] > 2) <= np.mean(
        np.abs(theirs - expected)[expected > 0] > 2
    )
