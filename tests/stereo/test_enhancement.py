import numpy as np
import pytest
from stereo.box_room import BED, CEILING, EYE, FLOOR, TABLE, cast, fraction_within, photograph, pose

from wholeroom.cameras import Panorama, Pinhole, back_project, pixel_rays
from wholeroom.capture import read_frame
from wholeroom.errors import InputError
from wholeroom.stereo import enhance
from wholeroom.stereo.holes import fill_holes

CAMERA = Panorama(512, 256)
POSE = pose(33, (6, -4))
TRUE_DEPTH, THING, _, POINTS = cast(CAMERA, POSE)
RGB = photograph(CAMERA, POSE, plain=True)


def spoilt(seed):
    """Noise, small false patches and holes, and empty poles."""
    random = np.random.default_rng(seed)
    depth = TRUE_DEPTH * random.normal(1, 0.005, TRUE_DEPTH.shape).astype(np.float32)
    for v, u in zip(random.integers(252, size=600), random.integers(508, size=600), strict=True):
        depth[v : v + 3, u : u + 4] *= random.choice([0, 0.4, 0.7, 1.6, 3])
    depth[:25] = depth[-25:] = 0
    return depth


@pytest.mark.parametrize("rgb", [RGB, RGB[::2, ::2], None], ids=["colour", "small colour", "no colour"])
@pytest.mark.parametrize("rotation", [POSE, None], ids=["axes given", "axes found"])
def test_outliers_go_and_the_poles_come_back(rgb, rotation):
    depth = spoilt(0)
    before = depth.copy()
    result = enhance(depth, rgb, CAMERA, rotation)
    assert fraction_within(depth, TRUE_DEPTH, 0.05) < 0.92 < 0.975 < fraction_within(result, TRUE_DEPTH, 0.05)
    for pole, level in ((np.s_[:25], CEILING), (np.s_[-25:], FLOOR)):
        assert np.quantile(np.abs(result - TRUE_DEPTH)[pole][THING[pole] == level], 0.95) < 0.03
    np.testing.assert_array_equal(depth, before)
    np.testing.assert_array_equal(result, enhance(depth, rgb, CAMERA, rotation))


@pytest.mark.parametrize("colour", ["own", "the floor's", "none"])
def test_furniture_is_not_flattened_into_the_floor(colour):
    rgb = None if colour == "none" else RGB.copy()
    if colour == "the floor's":
        rgb[(THING >= 0) | (THING == FLOOR)] = 90
    depth = spoilt(1)
    result = enhance(depth, rgb, CAMERA, POSE)
    for item in (BED, TABLE, 3):
        measured = (item == THING) & (depth > 0) & (POINTS[..., 2] > 0.15)
        assert np.mean(np.abs(result - TRUE_DEPTH)[measured] < 0.08) > 0.93
    in_pole = (THING == BED) & (np.arange(256) > 215)[:, None] & (depth > 0)
    assert np.median(np.abs(result - TRUE_DEPTH)[in_pole]) < 0.03


@pytest.mark.parametrize("colour", [True, False])
def test_the_bed_under_the_camera_is_not_taken_for_the_floor(colour):
    eye = np.array([1.4, -0.75, 1.3])
    expected, thing, _, _ = cast(CAMERA, POSE, eye)
    depth = expected.copy()
    depth[-25:] = 0
    error = np.abs(enhance(depth, photograph(CAMERA, POSE, eye) if colour else None, CAMERA, POSE) - expected)
    assert np.quantile(error[thing == FLOOR], 0.9) < 0.05
    assert np.quantile(error[thing == BED], 0.95) < 0.05


def test_a_tripod_gives_way_to_the_floor():
    depth = TRUE_DEPTH.copy()
    depth[-30:, :100] = 0.4
    assert np.abs(enhance(depth, None, CAMERA, POSE) - TRUE_DEPTH)[-30:, :100].max() < 0.05


def test_a_plain_slanting_board_is_not_turned_to_an_axis():
    rays = pixel_rays(CAMERA) @ POSE.T
    distance = 1.0 / np.maximum(rays @ np.array([-0.7, -0.5, 0.5]), 1e-6)
    board = np.linalg.norm(rays * distance[..., None] - [-0.7, -0.7, 0.3], axis=-1) < 0.45
    depth, rgb = np.where(board, distance, TRUE_DEPTH), np.where(board[..., None], np.uint8(250), RGB)
    assert np.quantile(np.abs(enhance(depth, rgb, CAMERA, POSE) - depth)[board], 0.95) < 0.02


def test_a_plain_wall_is_filled_in_a_pinhole_view():
    camera, rotation = Pinhole.from_fov(90, 320, 240), pose(10)
    expected, thing, _, points = cast(camera, rotation, EYE)
    bare = (thing == -4) & (np.abs(points[..., 2] - 1.3) < 1.1)
    result = enhance(np.where(bare, 0, expected), photograph(camera, rotation, plain=True), camera, rotation)
    assert np.quantile(np.abs(result - expected)[bare], 0.95) < 0.05


def test_empty_and_misshapen_depth():
    assert not enhance(np.full((256, 512), np.nan), RGB, CAMERA).any()
    with pytest.raises(InputError, match="camera"):
        enhance(TRUE_DEPTH[:100], None, CAMERA)


def test_a_gap_takes_the_depth_of_its_own_colour_and_is_never_blended():
    depth, rgb = np.full((20, 20), 1, np.float32), np.zeros((20, 20, 3), np.uint8)
    depth[:, 10:], rgb[:, 10:] = 3, 200
    holed = depth.copy()
    holed[8:12, 7:13] = 0
    np.testing.assert_array_equal(fill_holes(holed, rgb, 8, wrap=False), depth)


def test_the_meeting_room_has_its_height_and_keeps_its_furniture(real_data):
    folder = real_data / "panoramas" / "surrey_meeting"
    frame = read_frame(
        folder / "disparity.png", folder / "rgb.jpg", camera="panorama", depth_unit="surrey", baseline=0.264
    )
    depth = enhance(frame.depth, frame.rgb, frame.camera)
    assert depth[0].mean() + depth[-1].mean() == pytest.approx(2.33, abs=0.15)
    before, after = (
        depth[-1].mean() - back_project(x, frame.camera)[::4, ::4, 1] for x in (frame.depth, depth)
    )
    seats_and_tops = (frame.depth[::4, ::4] > 0) & (before > 0.35) & (before < 0.85)
    assert np.mean(np.abs(after - before)[seats_and_tops] < 0.1) > 0.8
