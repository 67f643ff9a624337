"""A saved room reports the same when it is loaded, whatever it was made from."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from built_rooms import PINHOLE, build, furniture, pose, shell
from released.samples import V0_2

import wholeroom
from wholeroom.export import describe, write
from wholeroom.scene import reconstruction
from wholeroom.scene.parts import LabelledMesh, Skipped, Trajectory


@pytest.fixture(scope="module")
def rooms():
    one = build(shell() + furniture()[:5], PINHOLE, pose(0.7, -0.3))
    other = build(shell() + furniture()[:5], PINHOLE, pose(3.5, -0.3), colour=False)
    count = len(one.points)
    mesh = LabelledMesh(
        one.points, np.int32([[0, 1, count - 1]]), np.full(count, 3, np.uint8), np.ones(count, "f4")
    )
    path = Trajectory(
        np.array([1.5, 2.5]), np.stack([pose(0.7), pose(1)]), (Skipped(2.0, Path("é.png"), "Lost."),), "given"
    )
    return {
        "no view": replace(one, views=()),
        "two views": replace(one, views=one.views + other.views),
        "fused": replace(one, surface=mesh, trajectory=path, world_from_poses=pose(2)),
    }


@pytest.mark.parametrize("kind", ["no view", "two views", "fused"])
def test_a_lone_npz_gives_every_file_back(rooms, kind, tmp_path, monkeypatch):
    first = rooms[kind].save(tmp_path / "a" / "room")
    for name in ("find_structure", "find_instances"):
        monkeypatch.setattr(reconstruction, name, None)  # a later release may have other rules
    loaded = wholeroom.load(shutil.copy(first / "room.npz", tmp_path / "sent.npz"))
    second = loaded.save(tmp_path / "b" / "room")
    assert loaded.objects == rooms[kind].objects != [] and len(loaded.views) == len(rooms[kind].views)
    assert {p.name: p.read_bytes() for p in second.iterdir()} == {
        p.name: p.read_bytes() for p in first.iterdir()
    }


def test_a_room_with_no_view_has_no_camera(rooms, tmp_path):
    room = rooms["no view"]
    assert room.world_from_camera is room.pixel_labels is describe(room)["camera_height"] is None
    assert room.free_space(0.1, 0.5).any() and write(room, tmp_path / "room.obj")[0].exists()
    with pytest.raises(wholeroom.InputError, match="no camera"):
        write(room, tmp_path / "room.obj", frame="camera")


@pytest.mark.parametrize("name", ["room.json", "surface.ply", "cameras.txt", "fusion.json"])
def test_format_1_opens_beside_a_damaged_file(name, tmp_path):
    folder = shutil.copytree(V0_2 / "rooms" / "fused", tmp_path / "room")
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[: len(content) // 2] + b"\xff")
    assert np.array_equal(wholeroom.load(folder).labels, np.load(folder / "room.npz")["labels"])


def test_format_1_takes_nothing_from_another_rooms_files(tmp_path):
    folder = shutil.copytree(V0_2 / "rooms" / "fused", tmp_path / "room")
    alone = wholeroom.load(shutil.copy(V0_2 / "rooms" / "frame" / "room.npz", tmp_path))
    mixed = wholeroom.load(shutil.copy(tmp_path / "room.npz", folder))
    assert mixed.surface is None
    assert describe(mixed) == describe(alone) != json.loads((folder / "room.json").read_text())
