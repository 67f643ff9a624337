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
RECOMPUTED = pytest.mark.xfail(strict=True, reason="`load` computes it again, from the voxels")
NOT_LOADED = pytest.mark.xfail(strict=True, reason="`load` reads only room.npz")


def rooms(*, failing=None):
    marked = [pytest.param(name, marks=RECOMPUTED) if name == failing else name for name in ROOMS]
    return pytest.mark.parametrize("name", marked)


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
            assert getattr(value, field) == approx(expected, abs=ROUNDING), field


@rooms()
def test_arrays(name, load):
    room, stored = load(ROOMS[name]), np.load(ROOMS[name] / "room.npz")
    for array in ("labels", "confidence", "visibility", "origin", "world_from_camera", "pixel_labels"):
        assert np.array_equal(getattr(room, array), stored[array]), array
    assert (room.voxel_size, room.floor_seen) == (0.08, stored["floor_seen"])


@rooms()
def test_size(name, load):
    room, stored = load(ROOMS[name]), report(name)
    assert_fields(room.size, stored["size"])
    assert_fields(room, {field: stored[field] for field in ("floor_area", "camera_height")})


@rooms(failing="fused")
def test_walls(name, load):
    room, stored = load(ROOMS[name]), report(name)
    assert len(stored["walls"]) >= 2
    for wall, entry in zip(room.walls, stored["walls"], strict=True):
        assert_fields(wall, entry)
    described = wholeroom.export.describe(room)
    for field in ("outline", "mapped_floor_area", "wall_to_wall"):
        assert described[field] == stored[field], field


@rooms(failing="0.1.0 frame")
def test_objects_and_windows(name, load):
    room, stored = load(ROOMS[name]), report(name)
    assert len(stored["objects"]) >= 2 and stored["windows"]
    for kind in ("objects", "windows"):
        for box, entry in zip(getattr(room, kind), stored[kind], strict=True):
            assert_fields(box, entry)


@NOT_LOADED
def test_a_fused_rooms_surface(load):
    surface, stored = (
        load(ROOMS["fused"]).surface,
        trimesh.load(ROOMS["fused"] / "surface.ply", process=False),
    )
    vertices = stored.metadata["_ply_raw"]["vertex"]["data"]
    assert np.array_equal(surface.vertices, stored.vertices) and np.array_equal(surface.faces, stored.faces)
    assert np.array_equal(surface.labels, vertices["label"])
    assert np.array_equal(surface.confidence, vertices["confidence"])


@NOT_LOADED
def test_a_fused_rooms_trajectory(load):
    trajectory, rows = load(ROOMS["fused"]).trajectory, np.loadtxt(ROOMS["fused"] / "cameras.txt")
    assert trajectory.times.tolist() == [0, 1, 2, 4, 5]
    assert trajectory.world_from_camera[:, :3, 3] == approx(rows[:, 1:4], abs=1e-6)
    rotations = Rotation.from_quat(rows[:, 4:]).as_matrix()
    assert trajectory.world_from_camera[:, :3, :3] == approx(rotations, abs=1e-5)
    (skipped,) = trajectory.skipped
    assert (skipped.time, skipped.depth.name, skipped.reason) == (3, "3.png", "It has no pose.")


@NOT_LOADED
def test_a_fused_rooms_world_from_poses(load):
    stored = json.loads((ROOMS["fused"] / "fusion.json").read_text())
    assert np.array_equal(load(ROOMS["fused"]).world_from_poses, stored["world_from_poses"])
