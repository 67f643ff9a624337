import json

import cv2
import numpy as np
import pytest

from wholeroom.cameras import Pinhole
from wholeroom.capture import Lens, read_calibration, read_pose
from wholeroom.capture.camera.presets import PRESETS
from wholeroom.errors import InputError

K = np.array([[500.5, 0, 321.25], [0, 502.0, 238.5], [0, 0, 1]])
D = (0.1, -0.05, 0.001, -0.002, 0.01)
ROWS = "500.5 0 321.25\n0 502 238.5\n0 0 1\n"
SCALARS = {"fx": 500.5, "fy": 502, "width": 640, "height": 480}

PLAIN = {
    "rows": ROWS,
    "one line": ROWS.replace("\n", " "),
    "commas": ROWS.replace(" ", ","),
    "tabs": ROWS.replace(" ", "\t"),
    "decimal commas": ROWS.replace(" ", ";").replace(".", ","),
    "comments": "# made in 2021\n\n" + ROWS.replace("\n", " # row 1\n\n", 1),
    "title": "Kinect 2 depth camera\n" + ROWS,
    "numpy": f"K = np.{K!r}",
    "matlab": "K = [500.5 0 0; 0 502 0; 321.25 238.5 1];",
    "4 x 4": "500.5 0 321.25 0\n0 502 238.5 0\n0 0 1 0\n0 0 0 1",
    "four": "500.5 502 321.25 238.5",
    "y up": "500.5 -502 321.25 238.5",
    "table": "cx,cy,fx,fy\n321.25,238.5,500.5,502\n",
    "names": "cx = 321.25\ncy = 238.5\nfx = 500.5\nfy = 502\n",
    "names on a line": "fx: 500.5, cx: 321.25, fy: 502, cy: 238.5",
    "yaml rows": "camera_matrix:\n- [500.5, 0, 321.25]\n- [0, 502, 238.5]\n- [0, 0, 1]\n",
    "json rows": json.dumps(K.tolist()),
    "open3d": json.dumps({"width": 640, "height": 480, "intrinsic_matrix": K.T.ravel().tolist()}, indent=1),
    "open3d trajectory": json.dumps({"parameters": [{"intrinsic": {"intrinsic_matrix": K.T.tolist()}}]}),
    "realsense": json.dumps(SCALARS | {"ppx": 321.25, "ppy": 238.5}),
    "offsets": json.dumps(SCALARS | {"x_offset": 321.25, "y_offset": 238.5}),
}
DISTORTED = {
    "ros yaml": "image_width: 640\nimage_height: 480\n"
    f"camera_matrix:\n  rows: 3\n  data: {K.ravel().tolist()}\n"
    f"distortion_model: plumb_bob\ndistortion_coefficients:\n  rows: 1\n\tdata: {list(D)}\n",
    "ros ini": f"[image]\n; size\nwidth\n640\n\nheight\n480\n[left]\ncamera matrix\n{ROWS}\ndistortion\n"
    f"{' '.join(map(str, D))}\n\nprojection\n400 0 300 0\n0 400 200 0\n0 0 1 0\n",
    "kalibr": f"cam0:\n  intrinsics: [500.5, 502, 321.25, 238.5]\n  distortion_coeffs: {list(D)}\n"
    "  resolution: [640, 480]\n",
    "orb-slam": "%YAML:1.0\nCamera.fx: 500.5\nCamera.fy: 502\nCamera.cx: 321.25\nCamera.cy: 238.5\n"
    "Camera.k1: 0.1\nCamera.k2: -0.05\nCamera.p1: 0.001\nCamera.p2: -0.002\nCamera.k3: 0.01\n"
    "Camera.width: 640\nCamera.height: 480\n",
}


def saved(folder, text):
    path = folder / "camera.txt"
    path.write_bytes(text.encode())
    return path


def saved_by_opencv(path, **nodes):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in nodes.items():
        storage.write(name, value)
    storage.release()
    return path


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("form", [*PLAIN, *DISTORTED])
def test_every_form_gives_the_same_camera(tmp_path, form, windows):
    text = (PLAIN | DISTORTED)[form]
    lens = read_calibration(saved(tmp_path, "\ufeff" + text.replace("\n", "\r\n") if windows else text)).first
    np.testing.assert_allclose(lens.matrix, K)
    if form in DISTORTED:
        assert (lens.distortion[:5], lens.size) == (D, (640, 480))
    else:
        assert not lens.distorted


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_stereo_files_written_by_opencv(tmp_path, suffix):
    rotation, shift = cv2.Rodrigues(np.array([0.01, 0.1, -0.02]))[0], np.array([[-3.3], [0.04], [0.05]])
    nodes = {"M1": K, "D1": np.array([D]), "M2": K * [[1.1], [1.1], [1]], "D2": -np.array([D])}
    path = saved_by_opencv(
        tmp_path / f"pair.{suffix}", **nodes, R=rotation, T=shift, image_width=640, image_height=480
    )
    pair = read_calibration(path)
    assert pair.first == Lens(500.5, 502, 321.25, 238.5, (640, 480), D)
    assert pair.second.fx == pytest.approx(550.55) and pair.second.distortion[0] == -0.1
    np.testing.assert_allclose(pair.second_from_first[:3], np.hstack([rotation, shift]))
    assert not pair.second_is_colour


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_depth_and_a_colour_camera_in_metres_or_millimetres(tmp_path, scale):
    nodes = {"RGB_intrinsic_params": K * [[1.1], [1.1], [1]], "IR_intrinsic_params": K}
    shift = np.array([[0.025], [0.0], [0.001]])
    both = read_calibration(saved_by_opencv(tmp_path / "c.xml", **nodes, R=np.eye(3), T=shift * scale))
    assert both.second_is_colour and both.first.fx == 500.5
    np.testing.assert_allclose(both.second_from_first[:3, 3:], shift)


@pytest.mark.parametrize(
    ("scale", "unit"),
    [(0.0010000000475, "mm"), (1000, "mm"), (5000, "tum"), (0.000125, "0.000125"), (1, None)],
)
def test_depth_scale_either_way_up(tmp_path, scale, unit):
    text = json.dumps(SCALARS | {"cx": 320, "cy": 240, "depth_scale": scale})
    assert read_calibration(saved(tmp_path, text)).depth_unit == unit


@pytest.mark.parametrize(
    "camera",
    [K, K.tolist(), (500.5, 502, 321.25, 238.5), "500.5,502,321.25,238.5", "500.5, 502, 321.25, 238.5"],
)
def test_arguments(camera):
    assert read_calibration(camera).first_for((640, 480)).pinhole == Pinhole(
        500.5, 502, 321.25, 238.5, 640, 480
    )


def test_field_of_view_is_horizontal():
    assert read_calibration("fov:90").first_for((200, 100)).fx == pytest.approx(100)


@pytest.mark.parametrize(
    ("numbers", "size", "fx", "cy"),
    [
        ("517,517,318.6,255.3", (320, 240), 258.5, 127.4),  # half, though the centre is well off
        ("1440,1440,955,722", (256, 192), 192, 95.83),  # a phone's colour camera, for its depth
        ("1440,1440,965,745", (256, 192), 192, 98.9),  # 7.5 times, though one axis is nearer to 8
        ("970,970,1020,772", (256, 192), 121.25, 96.06),
        ("260,260,160,120", (1280, 960), 1040, 481.5),
        ("517,517,318.6,255.3", (640, 200), 517, 255.3),  # crops keep their numbers
        ("517,517,318.6,255.3", (600, 300), 517, 255.3),
        ("594,591,339.5,252.7", (640, 480), 594, 252.7),
    ],
)
def test_a_matrix_without_a_size_is_rescaled_only_by_one_factor(numbers, size, fx, cy):
    lens = read_calibration(numbers).first_for(size)
    assert (lens.fx, lens.cy) == pytest.approx((fx, cy), abs=0.01)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_have_a_real_cameras_view(name):
    preset = read_calibration(name.upper())
    for mode in (preset.first, *preset.first_modes):
        lens = preset.first_for(mode.size)
        assert lens == mode and 50 < np.degrees(2 * np.arctan(max(mode.size) / 2 / lens.fx)) < 95


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (None, "No camera"),
        ("kinetc", "no such file or preset"),
        ("500,500,320", "3 numbers"),
        ("500,320,500,240", "no real camera"),
        ("0.8,1.06,0.5,0.5", "in pixels"),
        ("fov:1.2", "degrees"),
        (np.full((3, 3), np.nan), "not finite"),
        (Pinhole(900, 900, 960, 540, 1920, 1080), "another shape"),
        ("500,500,240,320", "turned by 90"),
        ("1500,1500,960,540", "outside"),
    ],
)
def test_bad_cameras_are_named(camera, cause):
    with pytest.raises(InputError, match=cause):
        read_calibration(camera).first_for((640, 480))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (PLAIN["open3d"][:-20], "cut short"),
        (ROWS.replace("502", "5O2"), "'5O2' is not a number"),
        ('{"width": 640, "height": 480, "fx": 500, "fy": 500}', "neither"),
        (json.dumps({"K": K.tolist(), "D": [0.1, None, 0, 0, 0.3]}), "not finite"),
        ("a\0b", "UTF-8"),
        ("1 " * (3 << 20), "larger than"),
    ],
    ids=range(7),
)
def test_bad_files_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_calibration(saved(tmp_path, text))


def test_damaged_files_never_crash(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    for text in (PLAIN | DISTORTED).values():
        for start in rng.integers(len(text), size=20):
            try:
                read_calibration(saved(tmp_path, text[:start] + text[start + 5 :])).first_for((640, 480))
            except InputError:
                refused += 1
    assert refused > 250


def test_pose_files(tmp_path):
    pose = np.eye(4)
    pose[:3] = np.column_stack([cv2.Rodrigues(np.array([0.3, -1.0, 2.0]))[0], [1, -2, 0.5]])
    rows = [",\t".join(f"{value:.9e}" for value in row) for row in pose]
    for lines in (rows, rows[:3]):
        text = "\ufeff# frame 7\r\n\r\n" + "\r\n".join(lines)
        np.testing.assert_allclose(read_pose(saved(tmp_path, text)), pose, atol=1e-8)
    wrong = {"columns": pose.T, "mirror": pose * [1, -1, 1, 1], "scales": pose * [2, 2, 2, 1], "9 numbers": K}
    for cause, matrix in wrong.items():
        with pytest.raises(InputError, match=cause):
            read_pose(matrix)


def test_every_real_camera_file(real_data):
    paths = [path for path in (real_data / "devices" / "camera_files").rglob("*") if path.is_file()]
    assert len(paths) >= 10
    for path in paths:
        lens = read_calibration(path).first
        assert lens.fy == pytest.approx(lens.fx, rel=0.02)
        assert (lens.cx, lens.cy) == pytest.approx(np.divide(lens.size or (640, 480), 2), rel=0.25)
