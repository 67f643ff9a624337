"""Files with several cameras, several modes or a depth scale."""

import json

import cv2
import numpy as np
import pytest
from text_samples import DEVICES, realsense_listing, zed_conf

from wholeroom import InputError
from wholeroom.capture import read_calibration, read_frame
from wholeroom.capture.sources import list_sequence


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "camera").write_text(DEVICES.get(text, text))
        return str(tmp_path / "camera")

    return save


def flat(width, height):
    return np.full((height, width), 2000, np.uint16)


def panels(focal, size=(640, 480), distortion=None, x=0.0):
    """Depth and colour of three panels before a slanted wall, from a camera at this x."""
    pixels = np.indices(size[::-1])[::-1].reshape(2, -1).T.astype(float)
    matrix = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    u, v = cv2.undistortPoints(pixels[:, None], matrix, distortion).reshape(*size[::-1], 2).transpose(2, 0, 1)
    depth, grey = (3 + 0.5 * x) / (1 - 0.5 * u), np.full(u.shape, 200, np.uint8)
    for left, top, z, shade in ((-0.7, -0.5, 2.0, 30), (0.1, 0.0, 1.5, 90), (0.3, -0.6, 2.2, 0)):
        inside = (np.abs(u * z + x - left - 0.2) < 0.2) & (np.abs(v * z - top - 0.2) < 0.2)
        depth[inside], grey[inside] = z, shade
    return np.rint(1000 * depth).astype(np.uint16), np.dstack([grey] * 3)


@pytest.mark.parametrize(
    ("form", "size", "focal", "cx", "metres"),
    [
        ("realsense viewer", (640, 480), 383, 324, 2),
        ("realsense viewer", (1280, 720), 638, 647.17, 2),
        ("rs-enumerate-devices", (1280, 720), 920, 639.5, 2),  # only aligned depth has this size
        ("oak", (1920, 1080), 1500, 959.5, 2),
        ("pincam", (256, 192), 211.9, 127.3, 2),
        ("500 500 320 240 640 480", (320, 240), 250, 159.75, 2),
        ("orb-slam2", (640, 480), 500, 320, 1),
        ("orb-slam3", (640, 480), 500, 320, 1),
        ("replica", (1200, 680), 600, 599.5, 2000 / 6553.5),
        ('{"fl_x": 500, "fl_y": 500, "cx": 320, "cy": 240, "scale": 0.33}', (640, 480), 500, 320, 2),
        ('{"K": [500, 500, 320, 240], "depth_unit": "cm"}', (640, 480), 500, 320, 20),
        ("sections", (1280, 720), 900, 640, 2),
        ("sections", (320, 240), 250, 159.75, 2),
    ],
)
def test_the_images_size_picks_the_camera_and_the_file_gives_the_unit(saved, form, size, focal, cx, metres):
    frame = read_frame(flat(*size), camera=saved(form))
    assert (frame.camera.fx, frame.camera.cx, frame.depth.max()) == pytest.approx((focal, cx, metres), 1e-4)
    assert not frame.corrections


def test_a_zed_mode_is_picked_by_size_or_by_name(saved):
    file = saved(zed_conf({"2K": (1400, 1110, 620), "FHD": (1400, 966, 539), "HD": (700, 643, 359)}))
    for size, focal, cx in (((2208, 1242), 1400, 1110), ((1920, 1080), 1400, 966), ((1280, 720), 700, 643)):
        camera = read_frame(flat(*size), camera=file).camera
        assert (camera.fx, camera.cx) == pytest.approx((focal, cx), abs=2)
    with pytest.raises(InputError, match="2208x1242, 1920x1080, 1280x720"):
        read_frame(flat(640, 360), camera=file)
    assert read_frame(flat(640, 360), camera=f"{file}:1280x720").camera.fx == pytest.approx(350, abs=1)


def test_zed_depth_is_rectified_already(saved):
    """Cropped to valid pixels, the middle of the rectified image's top edge is that of the raw image's."""
    frame = read_frame(flat(1280, 720), camera=saved("zed"))
    y = frame.camera.cy / frame.camera.fy
    assert frame.lens is None and 700 * y * (1 - 0.17 * y**2 + 0.026 * y**4) == pytest.approx(360, abs=2)


def test_realsense_edges_tell_aligned_depth_from_raw(saved):
    file, (aligned, rgb), (raw, _) = saved("rs-enumerate-devices"), panels(615, x=-0.015), panels(385)
    assert read_frame(aligned, rgb, camera=file).camera.fx == 615
    assert read_frame(raw, rgb, camera=file).camera.fx == 385
    for plain in (None, np.zeros_like(rgb)):
        with pytest.raises(InputError, match=r"FILE:colour.*FILE:raw"):
            read_frame(raw, plain, camera=file)
    assert [read_frame(raw, camera=f"{file}:{word}").camera.fx for word in ("raw", "colour")] == [385, 615]


def test_extrinsics_take_depth_points_to_the_colour_camera_in_metres(saved):
    text = realsense_listing(
        {("Depth", 640, 480): 385, ("Color", 640, 480): 615}, 0.015, "0 -1 0\n1 0 0\n0 0 1"
    )
    assert read_calibration(saved(text)).second_from_first[0].tolist() == [0, -1, 0, 0.015]
    assert read_calibration(saved("oak")).second_from_first[0, 3] == pytest.approx(-0.0375)


def test_oak_outputs_are_central_crops(saved):
    file = saved("oak")
    assert read_frame(flat(1280, 720), camera=f"{file}:depth").camera.fx == 800
    assert read_frame(flat(640, 400), camera=f"{file}:colour").camera.fx == pytest.approx(1500 * 400 / 1080)
    with pytest.raises(InputError, match="FILE:colour"):
        read_frame(flat(640, 400), camera=file)


def test_ros_depth_is_rectified_unless_it_shows_the_lens(saved):
    file, (rectified, _) = saved("ros projection"), panels(450)
    frame = read_frame(rectified, camera=file)
    assert (frame.camera.fx, frame.lens) == (450, None)
    np.testing.assert_allclose(frame.depth, rectified / 1000, rtol=1e-6)
    raw, _ = panels(500, distortion=np.array([-0.25, 0.06, 0, 0]))
    assert read_frame(raw, camera=file).lens.distortion[0] == -0.25
    assert read_frame(rectified, camera=f"{file}:raw").lens.fx == 500
    assert read_frame(raw, camera=f"{file}:rectified").camera.fx == 450


def test_a_videos_camera_is_settled_once(saved, tmp_path):
    aligned, rgb = panels(615, x=-0.015)
    for name, image in {"0_depth": aligned, "1_depth": aligned, "1_rgb": rgb}.items():
        np.save(tmp_path / name, image)
    entries = list_sequence(tmp_path, saved("rs-enumerate-devices")).entries
    assert [entry.read().camera.fx for entry in entries] == [615, 615]


def test_different_cameras_of_one_size_are_refused_until_one_is_named(saved):
    def rig(*focals):
        cameras = {f"cam{n}": {"intrinsics": [f, f, 320, 240]} for n, f in enumerate(focals)}
        return saved(json.dumps(cameras | {"resolution": [640, 480], "depth_scale": 2000}))

    assert read_frame(flat(640, 480), camera=rig(500, 503)).camera.fx == 500  # a stereo pair
    with pytest.raises(InputError, match="500 and 380"):
        read_frame(flat(640, 480), camera=rig(500, 380))
    frame = read_frame(flat(320, 240), camera=f"{rig(500, 380)}:cam1")
    assert (frame.camera.fx, frame.depth.max()) == (190, 1)
    with pytest.raises(InputError, match="no camera called 'cam2'"):
        read_calibration(f"{rig(500, 380)}:cam2")


def test_sections_lend_each_other_nothing(saved):
    assert not read_calibration(saved(DEVICES["sections"] + "k1 = 0.2\n")).first_for((640, 480)).distorted
    with pytest.raises(InputError, match="lacks one"):
        read_calibration(saved(DEVICES["sections"].replace("cy = 240", "")))


def test_two_depth_scales_are_refused(saved):
    with pytest.raises(InputError, match="two depth units"):
        read_calibration(saved(DEVICES["orb-slam3"] + "depth_scale: 0.001\n"))
