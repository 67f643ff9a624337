"""The shipped models by name, and work that is not done twice."""

import math

import numpy as np
import pytest
from released.samples import V0_2

import wholeroom
from wholeroom.classes import FLOOR, WALL
from wholeroom.completion import pipeline
from wholeroom.completion.pose.placement import place_camera
from wholeroom.inference import load_networks, onnx_networks
from wholeroom.inference.graphs.parts import Parts
from wholeroom.sample import FOLDER
from wholeroom.volume.grid import OUT_OF_VIEW
from wholeroom.weights.folder import NAMED_MODELS, SHIPPED, model_config, model_folder
from wholeroom.weights.packing import packed, unpacked


@pytest.fixture
def pictures_seen(monkeypatch, dinov2):
    shapes, encode = [], onnx_networks._encode
    monkeypatch.setattr(onnx_networks, "_encode", lambda *given: shapes.append(given[2]) or encode(*given))
    return shapes


@pytest.mark.parametrize("name", NAMED_MODELS)
def test_a_name_gives_a_shipped_folder(name):
    assert model_folder(name).parent == SHIPPED.parent and model_config(name).name


def test_a_users_own_folder_comes_before_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fast").mkdir()  # it holds no model
    assert model_folder("fast") == SHIPPED.with_name("fast")
    (tmp_path / "fast" / "config.json").write_bytes((V0_2 / "room_model" / "config.json").read_bytes())
    assert model_folder("fast") == tmp_path / "fast" and model_config("fast").detail == 1


@pytest.mark.fresh
def test_the_fast_model_encodes_a_smaller_picture_and_gives_much_the_same_room(pictures_seen):
    images, camera = (FOLDER / "depth.png", FOLDER / "rgb.jpg"), FOLDER / "camera.txt"
    default, fast = (wholeroom.complete(*images, camera=camera, model=name) for name in ("default", "fast"))
    large, small = map(np.prod, pictures_seen)
    assert small < large / 3 and np.mean(default.pixel_labels == fast.pixel_labels) > 0.9


def test_the_fast_model_refuses_only_what_the_default_refuses(dinov2, monkeypatch):
    def doubting_small_pictures(frame, priors, networks):
        if networks.detail < 1:
            raise wholeroom.InputError("The picture was misjudged.")
        return place_camera(frame, priors, networks)

    monkeypatch.setattr(pipeline, "place_camera", doubting_small_pictures)
    images, camera = (FOLDER / "depth.png", FOLDER / "rgb.jpg"), FOLDER / "camera.txt"
    default, fast = (wholeroom.complete(*images, camera=camera, model=name) for name in ("default", "fast"))
    assert np.array_equal(default.views[0].world_from_camera, fast.views[0].world_from_camera)
    with pytest.raises(wholeroom.InputError, match="depth_unit"):
        wholeroom.complete(*images, camera=camera, model="fast", depth_unit=0.006)


@pytest.mark.fresh
def test_one_run_encodes_a_picture_once(pictures_seen):
    pictures = np.random.default_rng(0).integers(256, size=(2, 28, 56, 3), dtype=np.uint8)
    networks = load_networks(device="cpu")
    first = networks.image_features(pictures)
    expected, first[:] = first.copy(), 0  # a caller may work in place
    np.testing.assert_array_equal(networks.image_features(pictures[::-1]), expected[::-1])
    assert len(pictures_seen) == 2 and not np.array_equal(*expected)
    load_networks(device="cpu").image_features(pictures)
    assert len(pictures_seen) == 4


def test_packing_keeps_each_weight_to_half_a_step():
    rng = np.random.default_rng(0)
    weight = rng.normal(size=(4, 3, 3, 3, 3)) * np.reshape([1, 0.01, 30, 0], (4, 1, 1, 1, 1))
    weights = {"a.weight": weight.astype(np.float16), "a.bias": np.float16([1, 2, 3, 4])}
    stored = packed(weights)
    again = unpacked(stored)
    assert stored["a.weight"].dtype == np.int8 and again.keys() == weights.keys()
    errors, sizes = (np.abs(own).max((1, 2, 3, 4)) for own in (again["a.weight"] - weight, weight))
    assert (errors <= sizes / 200).all() and np.array_equal(again["a.bias"], weights["a.bias"])


@pytest.mark.parametrize("name", ["edgenet-mf", "edgenet-d"])
def test_a_shipped_edgenet_finds_the_floor_and_the_walls_that_the_default_does(name):
    images, camera = (FOLDER / "depth.png", None), FOLDER / "camera.txt"
    default, edgenet = (wholeroom.complete(*images, camera=camera, model=own) for own in (None, name))
    assert model_config(name).name == name
    for label in (FLOOR, WALL):
        seen = default.grid.centres_of(np.argwhere((default.labels == label) & (default.visibility == 1)))
        assert np.mean(edgenet.label_at(seen) == label) > 0.6


def test_the_fast_model_runs_in_int8():
    parts = Parts(model_folder("fast"), None, for_scans=True)
    assert all(parts.graph(part, int8=True)[0].endswith("int8") for part in ("backbone", "voxels", "things"))


def test_the_fast_model_finds_the_voxels_and_the_furniture_that_the_default_does():
    images, camera = (FOLDER / "depth.png", None), FOLDER / "camera.txt"
    default, fast = (wholeroom.complete(*images, camera=camera, model=name) for name in (None, "fast"))
    in_view = (default.labels > 0) & (default.visibility != OUT_OF_VIEW)
    assert np.mean(fast.labels[in_view] == default.labels[in_view]) > 0.75
    largest = max(default.objects, key=lambda box: np.prod(box.size))
    assert any(
        box.label == largest.label and math.dist(box.centre, largest.centre) < 0.25 for box in fast.objects
    )
