"""A stored room reports what the files that were saved with it say."""

import json

import numpy as np
import pytest
import trimesh
from pytest import approx
from released.samples import V0_1, V0_2
from scipy.spatial.transform import Rotation

import wholeroom

ROOMS = {
    "0.1.0 frame": V0_1 / "rooms/frame",
    "frame": V0_2 / "rooms/frame",
    "panorama": V0_2 / "rooms/panorama",
    "fused": V0_2 / "rooms/fused",
}
ROUNDING = 5.1e-4  # room.json has three decimals
each_room = pytest.mark.parametrize("name", ROOMS)


@pytest.fixture(params=["loaded", "saved again"])
def load(request, tmp_path):
    if request.param == "loaded":
        return wholeroom.load
    return lambda folder: wholeroom.load(wholeroom.load(folder).save(tmp_path))


def report(name):
    return json.loads((ROOMS[name] / "room.json").read_text())


def assert_fields(value, stored):
    for field, expected in stored.items():
        if field == "class":
            assert value.name == expected
        else:
            # A wall's length follows from its two rounded ends.
            assert getattr(value, field) == approx(
                expected, abs=ROUNDING * (4 if "start" in stored and field == "length" else 1)
            ), field


@each_room
def test_arrays(name, load):
    room, stored = load(ROOMS[name]), np.load(ROOMS[name] / "room.npz")
    for array in ("labels", "confidence", "visibility", "origin", "world_from_camera", "pixel_labels"):
        assert np.array_equal(getattr(room, array), stored[array]), array
    assert (room.voxel_size, room.floor_seen) == (0.08, stored["floor_seen"])


@each_room
def test_size(name, load):
    room, stored = load(ROOMS[name]), report(name)
    assert_fields(room.size, stored["size"])
    assert_fields(room, {field: stored[field] for field in ("floor_area", "camera_height")})


@each_room
def test_walls(name, load):
    room, stored = load(ROOMS[name]), report(name)
    assert len(stored["walls"]) >= 2
    for wall, entry in zip(room.walls, stored["walls"], strict=True):
        assert_fields(wall, entry)
    described = wholeroom.export.describe(room)
    for field in ("outline", "mapped_floor_area", "wall_to_wall"):
        assert described[field] == stored[field], field


@each_room
def test_objects_and_windows(name, load):
    room, stored = load(ROOMS[name]), report(name)
    assert len(stored["objects"]) >= 2 and stored["windows"]
    for kind in ("objects", "windows"):
        for box, entry in zip(getattr(room, kind), stored[kind], strict=True):
            assert_fields(box, entry)


def test_a_fused_rooms_surface(load):
    surface, stored = (
        load(ROOMS["fused"]).surface,
        trimesh.load(ROOMS["fused"] / "surface.ply", process=False),
    )
    vertices = stored.metadata["_ply_raw"]["vertex"]["data"]
    assert np.array_equal(surface.vertices, stored.vertices) and np.array_equal(surface.faces, stored.faces)
    assert np.array_equal(surface.labels, vertices["label"])
    assert np.array_equal(surface.confidence, vertices["confidence"])


def test_a_fused_rooms_trajectory(load):
    trajectory, rows = load(ROOMS["fused"]).trajectory, np.loadtxt(ROOMS["fused"] / "cameras.txt")
    assert trajectory.times.tolist() == [0, 1, 2, 4, 5]
    assert trajectory.world_from_camera[:, :3, 3] == approx(rows[:, 1:4], abs=1e-6)
    rotations = Rotation.from_quat(rows[:, 4:]).as_matrix()
    assert trajectory.world_from_camera[:, :3, :3] == approx(rotations, abs=1e-5)
    (skipped,) = trajectory.skipped
    assert (skipped.time, skipped.depth.name, skipped.reason) == (3, "3.png", "It has no pose.")


def test_a_fused_rooms_world_from_poses(load):
    stored = json.loads((ROOMS["fused"] / "fusion.json").read_text())
    assert np.array_equal(load(ROOMS["fused"]).world_from_poses, stored["world_from_poses"])
