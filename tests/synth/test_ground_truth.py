"""Categories, instances, boxes and supports."""

import json
from dataclasses import replace

import numpy as np
import pytest
from box_rooms import box, pose, scene_of
from PIL import Image

from wholeroom.cameras import Pinhole
from wholeroom.categories import CATEGORIES, CATEGORY_INDEX
from wholeroom.synth import Catalogue, Renderer, Settings, generate_room
from wholeroom.synth.assets.finishes import Finishes
from wholeroom.synth.dataset import write_room
from wholeroom.synth.dataset.ground_truth import write_boxes
from wholeroom.synth.scene import Instance
from wholeroom.synth.spatial.boxes import box_of, overlap
from wholeroom.synth.spatial.voxels import voxelise_scene

CLASS_OF = np.zeros(256, np.uint8)
CLASS_OF[: len(CATEGORIES)] = [category.label for category in CATEGORIES]


@pytest.mark.parametrize("room_type", ["kitchen", "bedroom"])
def test_categories_instances_and_boxes_agree(tmp_path, room_type):
    write_room(tmp_path, Settings(views=1, size=(128, 96), sensors=("clean",), room_types=(room_type,)), 0)
    (folder,) = tmp_path.glob("*_view*")
    labels, categories, instances = (
        np.array(Image.open(folder / f"{name}.png")) for name in ("labels", "categories", "instances")
    )
    voxels = np.load(folder / "voxels.npz")
    np.testing.assert_array_equal(CLASS_OF[categories], labels)
    np.testing.assert_array_equal(CLASS_OF[voxels["room_categories"]], voxels["room_labels"])
    np.testing.assert_array_equal(voxels["room_instances"] > 0, voxels["room_labels"] > 0)
    objects = {one["id"]: one for one in json.loads((folder / "boxes.json").read_text())["objects"]}
    assert {"kitchen": "counter", "bedroom": "pillow"}[room_type] in {
        one["category"] for one in objects.values()
    }
    for number, one in objects.items():
        own = voxels["room_instances"] == number
        found = {*categories[instances == number], *voxels["room_categories"][own]}
        assert found <= {CATEGORY_INDEX[one["category"]]}
        assert one["support"] in {"floor", "wall", "ceiling", *objects} - {number}
        cos, sin = np.cos(one["yaw"]), np.sin(one["yaw"])
        offsets = voxels["room_origin"] + 0.08 * (np.argwhere(own) + 0.5) - one["centre"]
        assert (
            np.abs(offsets @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) < np.array(one["size"]) / 2 + 0.14
        ).all()
        assert own.any() or min(one["size"]) < 0.3


def test_each_thing_names_what_holds_it_and_where_it_faces(tmp_path):
    rng = np.random.default_rng(0)
    chair = Instance(Catalogue().draw("chair", rng, Finishes(rng)), pose((4, 3, 0), (0, 0, 90)), "floor")
    floor = box((0, 0, -0.03), (5, 4, 0), mount="building")
    scene = scene_of([
        replace(floor, asset=replace(floor.asset, category="floor")),
        replace(floor, asset=replace(floor.asset, category="ceiling"), room_from_asset=pose((2.5, 2, 2.6))),
        box((1, 1, 0), (2, 2, 0.8)),
        box((1.2, 1.2, 0.8), (1.6, 1.6, 1), mount="furniture"),
        box((1.3, 1.3, 1), (1.5, 1.5, 1.1), mount="furniture"),
        box((3, 0, 1), (4, 0.3, 2), mount="wall"),
        chair,
    ])  # fmt: skip
    view = Renderer(scene).view(Pinhole.from_fov(60, 8, 6), np.eye(4))
    write_boxes(tmp_path, scene, voxelise_scene(scene), view, np.eye(4))
    objects = json.loads((tmp_path / "boxes.json").read_text())["objects"]
    assert {one["id"]: one["support"] for one in objects} == {3: "floor", 4: 3, 5: 4, 6: "wall", 7: "floor"}
    points, yaw = chair.vertices(), objects[-1]["yaw"]
    from_backrest = (4, 3) - points[points[:, 2] > 0.65, :2].mean(0)
    assert from_backrest @ (np.sin(yaw), -np.cos(yaw)) > 0.1


def test_many_chairs_are_tucked_well_under_their_table():
    depths = []
    for seed in range(12):
        scene = generate_room(seed, room_type="dining_room", clutter=False)
        tables = [box_of(table) for table in scene.of_kind("table")]
        depths += [max(overlap(box_of(chair), table) for table in tables) for chair in scene.of_kind("chair")]
    assert np.mean(np.array(depths) > 0.25) > 0.2 and min(depths) < 0.05
