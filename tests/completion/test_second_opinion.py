"""Mistakes that only the networks can notice, made on the bundled capture, which no training run has seen."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import wholeroom
from wholeroom import InputError
from wholeroom.cameras import Pinhole
from wholeroom.capture import Frame
from wholeroom.completion.pixels.photo import PhotoEvidence
from wholeroom.completion.pixels.prediction import PixelPrediction
from wholeroom.completion.pose import orientation
from wholeroom.completion.pose.checks import check_photo
from wholeroom.sample import FOLDER

pytestmark = pytest.mark.usefixtures("dinov2")
DEPTH, RGB = (np.array(Image.open(FOLDER / name)) for name in ("depth.png", "rgb.jpg"))
(FX, _, CX), (_, FY, CY), _ = np.loadtxt(FOLDER / "camera.txt")
CAMERA = Pinhole(FX, FY, CX, CY, *DEPTH.shape[::-1])


@pytest.fixture(scope="module")
def room(dinov2):
    return wholeroom.complete(DEPTH, RGB, camera=CAMERA)


def test_the_clean_capture_needs_no_correction(room):
    assert room.corrections == () and room.floor_seen


@pytest.mark.fresh
def test_the_same_capture_in_colour_gives_the_same_room(room):
    again = wholeroom.complete(DEPTH, RGB, camera=CAMERA)
    np.testing.assert_array_equal(again.confidence, room.confidence)
    np.testing.assert_array_equal(again.pixel_categories, room.pixel_categories)


@pytest.mark.parametrize(("turns", "words"), [(1, "on its side"), (2, "upside down"), (3, "on its side")])
@pytest.mark.parametrize("colour", [True, False])
def test_a_turned_capture_is_stood_up_and_the_room_says_so(room, turns, words, colour):
    turned = Frame(DEPTH, RGB, CAMERA).turned(turns)
    try:
        found = wholeroom.complete(turned.depth, turned.rgb if colour else None, camera=turned.camera)
    except InputError as error:  # without colour, a bare ceiling passes for a floor
        assert (turns, colour) == (2, False) and "may be upside down" in str(error)
        return
    upright = room if colour else wholeroom.complete(DEPTH, camera=CAMERA)
    np.testing.assert_array_equal(found.labels, upright.labels)
    np.testing.assert_array_equal(found.pixel_categories, np.rot90(upright.pixel_categories, turns))
    assert len(found.corrections) == 1 and words in found.corrections[0]


def test_a_picture_that_is_likely_upright_is_not_turned_round_if_its_depth_agrees(monkeypatch):
    monkeypatch.setattr(orientation, "looks_upright", lambda photo: False)
    monkeypatch.setattr(orientation, "by_colour", lambda *_: pytest.fail("It was encoded four ways up."))
    assert wholeroom.complete(DEPTH, RGB, camera=CAMERA).corrections == ()


def test_an_unclear_picture_is_left_as_it_is_and_a_suspect_one_refused(room, monkeypatch):
    monkeypatch.setattr(orientation, "looks_upright", lambda photo: False)
    monkeypatch.setattr(orientation, "_LIKELY_UPRIGHT", 0)
    monkeypatch.setattr(orientation, "_MAX_DEPTH_SAY", 0)
    monkeypatch.setattr(orientation, "by_colour", lambda *_: np.array([-15.0, -10, -28, -22]))
    found = wholeroom.complete(DEPTH, RGB, camera=CAMERA)
    assert found.corrections == ()
    np.testing.assert_array_equal(found.labels, room.labels)
    monkeypatch.setattr(orientation, "by_colour", lambda *_: np.array([-20.0, -10, -28, -22]))
    with pytest.raises(InputError, match=r"may be on its side.*`gravity`"):
        wholeroom.complete(DEPTH, RGB, camera=CAMERA)
    assert not wholeroom.complete(DEPTH, RGB, camera=CAMERA, check=False).corrections


def test_without_colour_a_view_that_looks_up_is_refused_if_it_is_likelier_upside_down(monkeypatch):
    looking_up = Rotation.from_euler("x", 30 - 90, degrees=True).as_matrix()
    prediction = PixelPrediction(CAMERA, DEPTH / 1000, np.zeros((*DEPTH.shape, 11)), 1.4, -3.0, 0.0)
    monkeypatch.setattr(orientation, "depth_predictor", lambda *_: lambda rotation: prediction)

    def turns(upside_down, rotation=looking_up):
        logits = iter([-5.0, upside_down, -5.0])
        monkeypatch.setattr(orientation, "_best_level", lambda *_: next(logits))
        return orientation.turns_to_upright(None, None, prediction, rotation, None, check=True)

    assert turns(-1.0) == 0 and turns(9.0) == 2
    with pytest.raises(InputError, match=r"may be upside down.*`gravity`"):
        turns(3.5)
    with pytest.raises(InputError, match="may be upside down"):  # a view that looks down is never turned over
        turns(12.0, Rotation.from_euler("x", -30 - 90, degrees=True).as_matrix())


def test_a_true_gravity_is_taken_and_its_opposite_refused(room):
    down = -room.world_from_camera[2, :3]
    found = wholeroom.complete(DEPTH, RGB, camera=CAMERA, gravity=down)
    assert found.camera_height == pytest.approx(room.camera_height, abs=0.02)
    with pytest.raises(InputError, match="upside down"):
        wholeroom.complete(DEPTH, RGB, camera=CAMERA, gravity=-down)


@pytest.mark.parametrize("factor", [0.5, 0.55, 1.8, 2])
def test_a_unit_that_is_off_by_two_is_refused_unless_it_is_stated(factor):
    depth = (DEPTH * factor).astype(np.uint16)
    with pytest.raises(InputError, match="depth_unit"):
        wholeroom.complete(depth, RGB, camera=CAMERA)
    insisted = wholeroom.complete(depth, RGB, camera=CAMERA, depth_unit="mm", check=False)
    assert insisted.views[0].frame.depth.max() == pytest.approx(depth.max() / 1000, rel=0.05)


def test_only_a_whole_picture_has_a_say_on_the_focal_length():
    wider = PhotoEvidence(np.zeros(4), 0.0, 0.1, 1.0, 0.3, log_focal=0.7)
    with pytest.raises(InputError, match="focal length"):
        check_photo(Frame(DEPTH / 1000, RGB, CAMERA), wider)
    rows = 2 * len(DEPTH) // 3
    check_photo(Frame(DEPTH[:rows] / 1000, None, replace(CAMERA, height=rows)), wider)


def test_without_colour_a_camera_out_of_reach_needs_its_unit_stated(room):
    depth = (DEPTH * (2.6 / room.camera_height)).astype(np.uint16)
    with pytest.raises(InputError, match=r"2\.\d m above the floor.*If it really is 'mm', say so"):
        wholeroom.complete(depth, camera=CAMERA)
    for known in ({"depth_unit": "mm"}, {"camera_height": 2.6}):
        assert wholeroom.complete(depth, camera=CAMERA, **known).camera_height == pytest.approx(2.6, abs=0.1)


@pytest.mark.parametrize("factor", [0.5, 2, 3.28])
def test_a_height_that_the_seen_floor_contradicts_is_refused_unless_insisted_on(room, factor):
    height = factor * room.camera_height
    with pytest.raises(InputError, match=r"floor that is seen is 1\.3\d m below.*`camera_height`"):
        wholeroom.complete(DEPTH, RGB, camera=CAMERA, camera_height=height)
    insisted = wholeroom.complete(DEPTH, RGB, camera=CAMERA, camera_height=height, check=False)
    assert insisted.camera_height == pytest.approx(height)


def test_a_stated_unit_that_is_off_by_five_is_refused_with_the_likely_one():
    with pytest.raises(InputError, match="likely unit is `depth_unit='mm'`"):
        wholeroom.complete(DEPTH, RGB, camera=CAMERA, depth_unit="tum")


def test_a_patch_of_wrong_far_depth_leaves_the_floor_where_it_is(room):
    """Time of flight gives such patches on a dark carpet."""
    rows, columns = np.nonzero(room.pixel_labels == wholeroom.CLASSES.index("floor"))
    v, u = np.indices(DEPTH.shape)
    patch = np.hypot(v - rows[-len(rows) // 4], u - columns[-len(rows) // 4]) < 0.04 * DEPTH.shape[1]
    found = wholeroom.complete(np.where(patch, 3 * DEPTH, DEPTH), RGB, camera=CAMERA)
    assert found.floor_seen and found.camera_height == pytest.approx(room.camera_height, abs=0.03)


def test_categories_lie_within_their_classes(room, tmp_path):
    label_of = {category.name: category.label for category in wholeroom.CATEGORIES}
    np.testing.assert_array_equal(np.array([*label_of.values()])[room.pixel_categories], room.pixel_labels)
    assert all(label_of[box.category] == box.label for box in room.objects + room.windows)
    assert len(np.unique(room.pixel_categories)) > len(np.unique(room.pixel_labels))
    loaded = wholeroom.load(room.save(tmp_path))
    np.testing.assert_array_equal(loaded.pixel_categories, room.pixel_categories)
    assert [box["category"] for box in wholeroom.export.describe(loaded)["objects"]] == [
        box.category for box in room.objects
    ]
