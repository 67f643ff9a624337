"""Every command finds the same camera file, and takes the same poses."""

import sys
from pathlib import Path

import numpy as np
import pytest
from filmed_rooms import CAMERA, CAMERA_TEXT, film, looking, pose_gap, save_video, stroll
from scipy.spatial.transform import Rotation

import wholeroom
from wholeroom import InputError, cli
from wholeroom.capture import read_pose
from wholeroom.volume.grid import Grid
from wholeroom.volume.sight import observe

COMMANDS = {
    "complete one": ["complete", "video/depth/0.png"],
    "complete many": ["complete", "video/depth/0*.png"],
    "track": ["track", "video"],
    "fuse": ["fuse", "video"],
    "adapt": ["adapt", "video", "--replay", "none"],
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_video(tmp_path / "video", [stroll(0), stroll(1)])

    def run(command, camera):
        monkeypatch.setattr(sys, "argv", ["wholeroom", *COMMANDS[command], "--camera", camera, "-o", "out"])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, capsys.readouterr().err

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_reads_the_camera_file_that_is_meant(command, run):
    """Each file is damaged in its own way, so the message tells which one was read."""
    Path("video/k.txt").write_text("1 2 3")
    status, message = run(command, "k.txt")
    assert status == 2 and "it holds 3 numbers" in message
    status, message = run(command, "./k.txt")
    assert status == 2 and "no such file" in message
    Path("k.txt").write_text("1 2 3 4 5")
    status, message = run(command, "./k.txt")
    assert status == 2 and "it holds 5 numbers" in message
    status, message = run(command, "k.txt")
    assert status == 2 and "they differ" in message and "--camera ./k.txt" in message


def test_a_batch_uses_an_explicit_path_and_not_its_namesake_beside_the_depth(run):
    Path("k.txt").write_text(CAMERA_TEXT)
    Path("video/depth/k.txt").write_text("150 150 63.5 47.5")
    assert run("complete many", "./k.txt")[0] == 0
    assert wholeroom.load("out/0").camera_height == pytest.approx(1.4, abs=0.05)


def error_of(pose):
    return np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max()


def test_any_pose_rounded_to_two_decimals_is_read_and_observed():
    depth, grid = np.ones((8, 8), np.float32), Grid((-1.6, -1.6, -1.6), (40, 40, 40))
    poses = np.tile(np.eye(4), (300, 1, 1))
    poses[:, :3, :3] = Rotation.from_quat(np.random.default_rng(0).normal(size=(300, 4))).as_matrix().round(2)
    assert max(map(error_of, poses)) > 0.014
    for pose in poses:
        assert observe(depth, CAMERA.resized(8, 8), read_pose(pose), grid).points.sum() == depth.size
    scaled = np.diag([1.011, 1, 1, 1])
    for check in (read_pose, lambda pose: observe(depth, CAMERA.resized(8, 8), pose, grid)):
        with pytest.raises(InputError, match="shear"):
            check(scaled)


def test_complete_and_fuse_take_the_worst_of_many_rounded_poses(tmp_path):
    angles = np.random.default_rng(0).uniform((10, -30), (50, -15), (500, 2))
    exact = sorted(
        (looking((0, -0.4, 1.4), *own) for own in angles), key=lambda pose: -error_of(pose.round(2))
    )[:3]
    rounded = np.round(exact, 2)
    assert min(map(error_of, rounded)) > 0.012
    room = wholeroom.complete(film(exact[0]).depth, camera=CAMERA, world_from_camera=rounded[0])
    assert pose_gap(room.world_from_camera, exact[0])[1] < 1
    fused = wholeroom.fuse(save_video(tmp_path, exact), camera=CAMERA, poses=rounded)
    assert len(fused.trajectory.times) == 3 and not fused.trajectory.skipped
