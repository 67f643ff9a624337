import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from stereo.box_room import EYE, cast, fraction_within, photograph, pose

from wholeroom.cameras import Panorama, back_project
from wholeroom.errors import InputError
from wholeroom.stereo import depth_from_pair
from wholeroom.stereo.meridians import row_shift
from wholeroom.stereo.rig import find_rig
from wholeroom.stereo.semiglobal import best_labels

CAMERA = Panorama(512, 256)
BELOW = EYE - [0, 0, 0.25]


@pytest.fixture(scope="module")
def pair():
    return photograph(CAMERA, pose(20)), photograph(CAMERA, pose(20), BELOW, seed=1)


def measure(top, bottom, **options):
    return depth_from_pair(top, bottom, **{"camera": "panorama", "baseline": 0.25, **options})


def test_row_shift_is_where_the_other_camera_sees_the_point():
    depth = np.random.default_rng(0).uniform(0.6, 9, (256, 512)).astype(np.float32)
    for baseline in (0.25, -0.25):
        _, rows, _ = CAMERA.project(back_project(depth, CAMERA) - [0, baseline, 0])
        np.testing.assert_allclose(
            row_shift(baseline / depth, 256), rows - np.arange(256)[:, None], atol=1e-3
        )


def test_labels_are_carried_across_a_blank_and_the_seam_to_a_fraction():
    cost = np.full((1, 64, 12), 100, np.uint8)
    cost[0, 60] = 20 * np.abs(np.arange(12) - 6.25)
    labels = best_labels(cost, np.zeros((1, 64), np.uint8), 40, 400)
    assert (np.rint(labels) == 6).all()
    assert labels[0, 60] == pytest.approx(6.25, abs=0.1)


def test_matching_alone_is_sub_pixel(pair):
    expected, depth = cast(CAMERA, pose(20))[0], measure(*pair, enhance=False).depth
    rows = np.abs(row_shift(0.25 / np.maximum(depth, 0.1), 256) - row_shift(0.25 / expected, 256))
    assert np.median(rows[40:-40]) < 0.15  # whole pixels would give 0.25
    assert fraction_within(depth, expected) > 0.96


def test_misaligned_cameras_of_different_exposure_are_corrected():
    top_pose, bottom_pose = pose(20, (2, -1.5)), pose(147, (-1.5, 2.5))
    top = photograph(CAMERA, top_pose)
    bottom = (0.75 * photograph(CAMERA, bottom_pose, BELOW, seed=1)).astype(np.uint8)
    rig = find_rig(top, bottom)
    error = Rotation.from_matrix((top_pose @ rig.top_from_rig).T @ bottom_pose @ rig.bottom_from_rig)
    assert np.degrees(error.magnitude()) < 0.15
    assert fraction_within(measure(top, bottom).depth, cast(CAMERA, top_pose)[0]) > 0.95


def test_enhancement_lowers_the_error_on_plain_walls():
    pair = photograph(CAMERA, pose(20), plain=True), photograph(CAMERA, pose(20), BELOW, plain=True, seed=1)
    expected = cast(CAMERA, pose(20))[0]
    raw, enhanced = (measure(*pair, enhance=on).depth for on in (False, True))
    assert np.abs(enhanced - expected).mean() < 0.3 * np.abs(raw - expected).mean()
    assert fraction_within(enhanced, expected) > 0.95


def test_bad_pairs_name_their_cause(pair):
    top, bottom = pair
    noise = np.random.default_rng(0).integers(256, size=top.shape, dtype=np.uint8)
    for cause, pictures, options in [
        ("swapped", (bottom, top), {}),
        ("no parallax", (top, top), {}),
        ("no parallax", (top, photograph(CAMERA, pose(50, (1, 1)), seed=1)), {}),
        ("different sizes", (top, bottom[::2, ::2]), {}),
        ("2:1", (top[:200], bottom[:200]), {}),
        ("too small", (top[::8, ::8], bottom[::8, ::8]), {}),
        ("too little in common", (top, noise), {}),
        ("too little in common", (top * 0, top * 0), {}),
        ("`baseline`", pair, {"baseline": None}),
        *(("in metres", pair, {"baseline": baseline}) for baseline in (20, 0, -0.2, float("nan"))),
    ]:
        with pytest.raises(InputError, match=cause):
            measure(*pictures, **options)
