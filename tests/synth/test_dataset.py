import json
import shutil

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image

from wholeroom import InputError
from wholeroom.cameras import back_project, transform
from wholeroom.capture import read_frame
from wholeroom.capture.sources import example_at
from wholeroom.learning.data.examples import read_example
from wholeroom.synth import Settings, generate
from wholeroom.synth.dataset import frames, write_room
from wholeroom.synth.dataset.inputs import read_inputs

SMALL = {"size": (128, 96), "room_types": ("bedroom",)}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def room(folder, **settings):
    write_room(folder, Settings(**(SMALL | settings)), 0)
    return sorted(folder.glob("*_view*"))


def test_the_same_bytes_whatever_the_workers_and_after_a_kill(tmp_path):
    settings, whole, broken = Settings(views=2, **SMALL), tmp_path / "whole", tmp_path / "broken"
    generate(whole, 3, settings, workers=2)
    shutil.copytree(whole, broken)
    for name in ("room00001.json", "room00001_view001/rgb.jpg", "room00002.json", "README.md"):
        (broken / name).unlink()
    (broken / ".partial-left").mkdir()
    kept = (broken / "room00000_view000" / "rgb.jpg").stat().st_mtime_ns
    reports = []
    generate(broken, 3, settings, workers=1, progress=lambda *report: reports.append(report))
    assert reports == [("rooms", 1, 3), ("rooms", 2, 3), ("rooms", 3, 3)]
    assert contents(broken) == contents(whole)
    assert (broken / "room00000_view000" / "rgb.jpg").stat().st_mtime_ns == kept
    with pytest.raises(InputError, match="other settings"):
        generate(whole, 3, Settings(seed=1, views=2, **SMALL))


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        generate(tmp_path, 1)
    assert (tmp_path / "README.md").read_text() == "mine"


def test_a_frames_files_agree_with_each_other(tmp_path):
    (folder,) = room(
        tmp_path,
        views=1,
        sensors=("clean",),
        exports=("sscnet", "gltf"),
        camera="518.8579,518.8579,320,240",
        size=(640, 480),
    )
    example, benchmark = read_example(example_at(folder)), read_example(example_at(folder / "sscnet.bin"))
    np.testing.assert_allclose(benchmark.frame.depth, example.frame.depth, atol=0.0011)
    stored = np.load(folder / "voxels.npz")
    np.testing.assert_array_equal(benchmark.ground_truth.labels % 255, stored["labels"])
    np.testing.assert_array_equal(example.ground_truth.on(benchmark.ground_truth.grid), stored["labels"])
    points = back_project(example.frame.depth, example.frame.camera)
    world, instances = (
        transform(example.world_from_camera, points),
        np.array(Image.open(folder / "instances.png")),
    )
    seen = [box for box in json.loads((folder / "boxes.json").read_text())["objects"] if box["pixels"]]
    assert len(seen) > 2
    for box in seen:
        cos, sin = np.cos(box["yaw"]), np.sin(box["yaw"])
        local = (world[instances == box["id"]] - box["centre"]) @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
        assert (np.abs(local) < np.array(box["size"]) / 2 + 0.01).all()
    x, y, z = transform(np.loadtxt(folder / "pose.txt"), points.reshape(-1, 3)).T
    low, high = trimesh.load(tmp_path / "room00000.glb").bounds
    y_up = np.stack([x, z, -y], 1)
    assert (y_up > low - 0.01).all() and (y_up < high + 0.01).all()


def test_flow_warps_one_frame_onto_the_next_and_the_sequence_is_tums(tmp_path):
    first, second = room(tmp_path, views=2, fps=5, sensors=("clean",), exports=("tum",))
    flow = np.load(first / "flow.npz")
    now, then = (np.array(Image.open(folder / "instances.png")) for folder in (first, second))
    u, v = np.meshgrid(np.arange(128, dtype="f4"), np.arange(96, dtype="f4"))
    warped = cv2.remap(then, u + flow["flow"][..., 0], v + flow["flow"][..., 1], cv2.INTER_NEAREST)
    assert np.mean((warped == now)[flow["valid"]]) > max(0.97, np.mean(then == now))
    depth = sorted((tmp_path / "room00000_tum" / "depth").iterdir())[1]
    exported, own = (
        read_frame(path, camera=second / "camera.txt").depth for path in (depth, second / "depth.png")
    )
    np.testing.assert_allclose(exported, own, atol=1e-3)


def test_a_stereo_partner_is_shifted_by_the_disparity(tmp_path):
    (folder,) = room(tmp_path, views=1, baseline=0.12, camera="fov:60", without=("camera",))
    left, right = (np.array(Image.open(folder / f"{side}.png"), "f4") for side in ("left", "right"))
    disparity = np.loadtxt(folder / "camera.txt")[0, 0] * 0.12 / np.load(folder / "z.npy").clip(0.1)
    u, v = np.meshgrid(np.arange(128, dtype="f4"), np.arange(96, dtype="f4"))
    errors = [
        np.abs(cv2.remap(right, (u - k * disparity).astype("f4"), v, cv2.INTER_LINEAR) - left)[
            :, 20:-20
        ].mean()
        for k in (1, 0, -1)
    ]
    assert errors[0] < 0.5 * min(errors[1:])


def test_mixed_aspects_keep_the_pixel_count_and_square_pixels(tmp_path):
    folders = room(tmp_path, views=12, mixed_aspects=True, size=(64, 48), sensors=("tof", "stereo"))
    shapes = {np.array(Image.open(folder / "depth.png")).shape for folder in folders}
    assert {height > width for height, width in shapes} == {True, False}
    assert [height * width for height, width in shapes] == pytest.approx([64 * 48] * len(shapes), rel=0.05)
    for folder in folders:
        (fx, _, cx), (_, fy, cy), _ = np.loadtxt(folder / "camera.txt")
        assert fx == fy and 45 <= np.degrees(2 * np.arctan((max(cx, cy) + 0.5) / fx)) <= 110
    with pytest.raises(InputError, match="`mixed_aspects`"):
        Settings(camera="panorama", mixed_aspects=True)


def test_a_plan_file_reads_the_same_however_it_was_saved(tmp_path):
    plan = tmp_path / "plan.csv"
    plan.write_bytes(b"\xef\xbb\xbfx,y\r\n# metres\r\n0,0\r\n4.5\t0\r\n\r\n4.5, 3\r\n0 3\r\n")
    assert np.ptp(read_inputs(Settings(plan=str(plan))).plan, axis=0) == pytest.approx([4.5, 3])
    for odd in ("4 0 1", "5m 4m"):
        plan.write_text(f"0 0\n{odd}\n4 3\n0 3\n")
        with pytest.raises(InputError, match="not two numbers"):
            read_inputs(Settings(plan=str(plan)))


def test_a_still_that_its_sensor_cannot_measure_still_has_depth(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "degraded", lambda depth, rng: 0 * depth)
    write_room(tmp_path, Settings(views=1, size=(64, 48), room_types=("bedroom",), sensors=("kinect",)), 0)
    assert np.mean(np.array(Image.open(tmp_path / "room00000_view000" / "depth.png")) > 0) > 0.5
