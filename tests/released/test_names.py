"""Every Python name in the manual of 0.2.0 still imports, takes its arguments, and runs.

The lists are frozen: add nothing to them, and remove a name only with an upgrade step in the changelog.
"""

import inspect
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from learning.stanford_miniature import room_objects, write_cloud, write_panorama
from pytest import approx
from released.samples import CAPTURES, MODEL, V0_2
from stereo.boards import SQUARE, board_pairs

import wholeroom
from wholeroom.cameras import Panorama, Pinhole

NETWORKS = "model= device= backbone="
READING = "camera= depth_unit= baseline="
COMPLETING = f"{READING} gravity= camera_height= world_from_camera= origin= method= {NETWORKS}"
RUNNING = "cache= backbone= device= workers= progress="
ENCODING = "edges= depth_window= benchmark="
# Under each module, each name with its arguments: first those given by position, then `keywords=`.
NAMES = {
    "": {
        "complete": f"depth rgb {COMPLETING}",
        "complete_many": f"depth rgb output= cluster= {COMPLETING}",
        "complete_batch": f"depths rgbs {READING} world_from_camera= origin= check= method= {NETWORKS}",
        "demo": "colour=",
        "load": "folder",
        "track": "video camera= depth_unit= camera_height= progress=",
        "fuse": f"video camera= depth_unit= poses= track= gravity= camera_height= progress= {NETWORKS}",
        "Mapper": f"camera depth_unit= gravity= camera_height= {NETWORKS}",
        "Mapper.add": "self depth rgb world_from_camera=",
        "Room.free_space": "self radius= height=",
        "Room.occupancy": "self height=",
    },
    "capture": {
        "read_frame": f"depth rgb {READING}",
        "read_depth": "depth depth_unit= baseline=",
    },
    "export": {"write": "room path format= frame= y_up= robot_height="},
    "stereo": {
        "depth_from_pair": "first second camera= baseline= enhance=",
        "calibrate": "left second= board= square=",
        "enhance": "depth rgb= camera=",
    },
    "volume.ftsdf": {"encode": f"depth rgb camera pose grid {ENCODING}"},
    "volume.torch_ftsdf": {"encode": f"depth rgb camera pose grid {ENCODING}"},
    "synth": {
        "generate": "folder rooms settings workers= cluster=",
        "Settings": """seed= views= camera= size= baseline= fps= sensors= room_types= plan= height= assets=
            textures= without= samples= exports= library_share=""",
    },
    "learning.training": {
        "train": f"data output recipe devices= nodes= {RUNNING}",
        "Recipe": "model= start_from= pixel_steps= voxel_steps= crop= rate= held_out= seed=",
    },
    "learning.evaluation": {"evaluate": f"data masks= depth_only= method= {NETWORKS}"},
    "learning.stanford": {
        "evaluate_stanford": f"root room_types= colour= method= complete= progress= {NETWORKS}",
    },
    "learning.adaptation.adapting": {
        "adapt": f"data output settings {RUNNING}",
        "Adaptation": """model= method= label_share= steps= rate= most_unlabelled= class_map= ignore= rgb=
            camera= depth_unit= baseline= replay= seed=""",
    },
    "learning.segmentation.training": {
        "train_segmenter": f"data output recipe devices= nodes= {RUNNING}",
        "SegmenterRecipe": """model start_from= steps= size= input= dropout= loss= hsv= class_map= ignore=
            rate= held_out= seed=""",
    },
    "learning.segmentation.prediction": {
        "segment": "images model output overlays= backbone= device=",
        "Labeller": "model backbone= device=",
    },
    "learning.segmentation.scoring": {
        "evaluate_segmenter": "data model overlays= class_map= ignore= backbone= device=",
    },
}
DEPTH, RGB, CAMERA = (CAPTURES / "frame" / name for name in ("depth.png", "rgb.jpg", "camera.txt"))
PRESETS = """nyu kinect1 kinect1-depth kinect2 tum tum1 tum2 tum3 icl-nuim realsense realsense-d455
    azure-kinect iphone"""
SMALL = Pinhole.from_fov(60, 32, 24)
LEVEL = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 1.4], [0, 0, 0, 1]])


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_has(value, names):
    assert [name for name in names.split() if not hasattr(value, name)] == []


@pytest.mark.parametrize(("module", "name"), [(module, name) for module in NAMES for name in NAMES[module]])
def test_a_call_takes_its_documented_arguments(module, name):
    function = attrgetter(name)(import_module(f"wholeroom.{module}".rstrip(".")))
    words = NAMES[module][name].split()
    keywords = {word.removesuffix("="): None for word in words if word.endswith("=")}
    inspect.signature(function).bind(*words[: len(words) - len(keywords)], **keywords)


def test_a_bare_import_reaches_the_packages():
    names = "capture.read_frame export.write geometry.layers mapping.Tracker stereo.calibrate synth.generate"
    script = "import wholeroom\n" + "\n".join(f"wholeroom.{name}" for name in names.split())
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_classes_and_errors():
    assert " ".join(wholeroom.CLASSES) == (
        "empty ceiling floor wall window chair bed sofa table tv furniture objects"
    )
    with pytest.raises(wholeroom.InputError):
        wholeroom.load("absent")


def test_a_room():
    from wholeroom.sample import FOLDER

    assert {"depth.png", "rgb.jpg", "camera.txt"} <= {path.name for path in FOLDER.iterdir()}
    assert isinstance(wholeroom.demo(colour=False), wholeroom.Room)
    room = wholeroom.load(V0_2 / "rooms/panorama")
    assert_has(room, "labels confidence visibility origin voxel_size world_from_camera floor_seen floor_area")
    assert_has(room.size, "length width height")
    assert_has(room.walls[0], "start end length height seen")
    for box in (room.objects[0], room.windows[0]):
        assert_has(box, "name centre size yaw confidence seen footprint")
    assert room.label_at([[0.0, 0.0, -0.01], [99, 0, 0]]).tolist() == [2, 0]
    free, occupancy = room.free_space(radius=0.2, height=0.5), room.occupancy(height=0.5)
    assert free.shape == room.labels.shape[:2] and np.unique(occupancy[free]).tolist() == [0]
    assert "<iframe" in room._repr_html_()


def test_exports():
    from wholeroom.export import describe, viewer_page, write

    room = wholeroom.load(V0_2 / "rooms/frame")
    fields = """format_version camera_height floor_seen world_from_camera size wall_to_wall floor_area outline
        mapped_floor_area walls objects windows"""
    assert describe(room).keys() >= set(fields.split())
    room.save("out")
    assert viewer_page("out").samefile("out/room.html")
    write(room, "points.ply", format="points", frame="camera")
    write(room, "map.yaml", robot_height=0.5)
    write(room, "room.obj", y_up=True)
    for suffix in ("ply", "glb", "npz", "html"):
        write(room, f"a.{suffix}")
    names = "out points.ply map.yaml map.pgm room.obj room.mtl a.ply a.glb a.npz a.html"
    assert {path.name for path in Path().iterdir()} == set(names.split())
    arrays = """format_version classes labels confidence visibility origin voxel_size world_from_camera
        floor_seen pixel_labels"""
    assert set(np.load("out/room.npz")) >= set(arrays.split())


def test_many_frames():
    shutil.copytree(CAPTURES / "frame", "frames/a", ignore=shutil.ignore_patterns("rgb.*", "labels.*"))
    (outcome,) = wholeroom.complete_many("frames", output="rooms", camera="camera.txt", model=MODEL)
    assert (outcome.depth.name, outcome.status, outcome.reason) == ("depth.png", "written", None)
    (room,) = wholeroom.complete_batch(
        [DEPTH], camera=CAMERA, world_from_camera=[LEVEL], origin=[(-2.4, 0, -0.05)], check=False, model=MODEL
    )
    assert room.labels.shape == (60, 60, 36)


@pytest.mark.parametrize("camera", [*PRESETS.split(), "fov:70", "500,500,320,240", (500, 500, 320, 240)])
def test_cameras(camera):
    depth = np.full((424, 512) if camera == "kinect2" else (480, 640), 2.0)
    assert 300 < wholeroom.capture.read_frame(depth, camera=camera).camera.fx < 700


def test_readers():
    from wholeroom import capture
    from wholeroom.capture import sscnet, units

    frame = capture.read_frame(DEPTH, RGB, camera=CAMERA)
    assert isinstance(frame, capture.Frame) and isinstance(frame.camera, Pinhole)
    assert np.array_equal(frame.as_captured(frame.depth), capture.read_depth(DEPTH))
    assert frame.rgb.shape == capture.read_colour(RGB).shape == (120, 160, 3)
    assert np.array_equal(frame.camera_from_captured, np.eye(4))
    assert len(list(units.other_readings(frame))) > 1
    steps = {"mm": 1000, "tum": 5000, "stanford": 512, "matterport": 4000, "1/8000": 8000, 0.000125: 8000}
    for unit, count in steps.items():
        assert capture.read_depth(np.full((8, 8), 2 * count, np.uint16), unit) == approx(2)
    assert isinstance(capture.read_frame(np.ones((16, 32)), camera="panorama").camera, Panorama)

    rig = capture.read_calibration(CAPTURES / "pair/rig.yml")
    assert rig.first == rig.second and rig.second_from_first[0, 3] == -0.12
    assert rig.first_for((256, 192)).fx == rig.first.fx
    assert capture.read_pose(LEVEL[:3]) == approx(LEVEL)

    labels = np.zeros((240, 240, 144), np.uint8)
    labels[1, 2, 3] = 5
    sscnet.write_bin("frame.bin", labels, np.array([1.0, 2, 3]), LEVEL)
    found, origin, pose = sscnet.read_bin("frame.bin")
    assert np.array_equal(found, labels) and origin == approx([1, 2, 3]) and pose == approx(LEVEL)
    sscnet.write_depth("frame.png", frame.depth)
    assert capture.read_depth("frame.png", "sun") == approx(frame.depth, abs=1e-3)


def test_encodings():
    from wholeroom.volume import distance, downsample, edges, ftsdf, sight, torch_ftsdf, torch_sight
    from wholeroom.volume.grid import Grid
    from wholeroom.volume.surface import resample_depth

    depth, grid = np.full((24, 32), 1.01, np.float32), Grid(origin=(-0.3, 0.7, 1.1), shape=(8, 7, 6))
    tensor, pose = torch.from_numpy(depth), torch.from_numpy(LEVEL)
    mask = edges.find_edges(np.zeros((24, 32, 3), np.uint8), SMALL)
    volume = ftsdf.encode(depth, None, SMALL, LEVEL, grid, edges=mask, depth_window=(0.5, 8), benchmark=False)
    assert volume.shape == (2, 32, 28, 24) and volume.max() == 1
    for twin in (
        torch_ftsdf.encode(tensor, None, SMALL, LEVEL, grid),
        torch_ftsdf.encode_placed(tensor, None, SMALL, pose, grid),
    ):
        assert np.isclose(twin, volume, atol=1e-5).mean() > 0.99

    assert (sight.SEEN_FREE, sight.SEEN_SURFACE, sight.HIDDEN, sight.OUT_OF_VIEW) == (0, 1, 2, 3)
    seen, twin = sight.observe(depth, SMALL, LEVEL, grid), torch_sight.observe(tensor, SMALL, LEVEL, grid)
    batch = torch_sight.observe_batch(tensor[None], SMALL, pose[None], [grid])
    for result in (seen, twin, batch):
        assert_has(result, "visibility points pixel behind wholly_free voxel_of_pixel")
        assert np.array_equal(result.visibility.reshape(8, 7, 6), seen.visibility)

    assert downsample.downsample_labels(np.full((4, 4, 8), 6, np.uint8)).tolist() == [[[6, 6]]]
    line = np.array([[[True, False, False]]])
    assert distance.squared_distance(line, truncation=12).tolist() == [[[0, 1, 4]]]
    assert resample_depth(depth, 16, 12).shape == (12, 16)


def test_stereo():
    from wholeroom import stereo

    left, right = (wholeroom.capture.read_colour(CAPTURES / f"pair/{side}.jpg") for side in ("left", "right"))
    pair = stereo.depth_from_pair(left, right, camera=CAPTURES / "pair/rig.yml", enhance=False)
    assert stereo.match_rows(left, right).shape == pair.depth.shape
    for rgb in (pair.rgb, None):
        assert stereo.enhance(pair.depth, rgb, pair.camera).shape == pair.depth.shape
    pair.save("out")
    assert np.array_equal(np.load("out/depth.npy"), pair.depth)

    fit = stereo.calibrate(*board_pairs(5), board=(9, 6), square=SQUARE)
    assert (fit.used, len(fit.skipped)) == (5, 0) and fit.error_px < 0.5
    fit.save("rig.yml")
    saved = wholeroom.capture.read_calibration("rig.yml")
    assert saved.second_from_first == approx(fit.calibration.second_from_first)


def test_tracking_and_fusion():
    from wholeroom.mapping import Tracker

    shutil.copytree(CAPTURES / "video", "video", ignore=shutil.ignore_patterns("color", "[3-7].png"))
    path = wholeroom.track("video", camera="camera.txt")
    assert (len(path.times), path.world_from_camera.shape, len(path.skipped)) == (3, (3, 4, 4), 0)
    path.save("path")
    assert np.loadtxt("path/trajectory.txt").shape == (3, 8)

    tracker, mapper = Tracker(), wholeroom.Mapper("video/camera.txt", model=MODEL)
    for index, pose in enumerate(path.world_from_camera):
        depth = f"video/depth/{index}.png"
        frame = wholeroom.capture.read_frame(depth, camera="video/camera.txt")
        assert tracker.track(frame) == approx(pose, abs=1e-3)
        assert mapper.add(depth, None, world_from_camera=pose) == approx(pose)
    room = mapper.room()
    assert isinstance(room, wholeroom.Room)
    points = trimesh.transform_points(room.surface.vertices[::50], np.linalg.inv(room.world_from_poses))
    assert np.mean(mapper.labels_at(points) == room.surface.labels[::50]) > 0.5


def test_geometry():
    from wholeroom import geometry as g
    from wholeroom.geometry import layers
    from wholeroom.volume.grid import Grid

    image, depth = (
        torch.rand(3, 24, 32, generator=torch.Generator().manual_seed(0)),
        torch.full((24, 32), 2.0),
    )
    zeros, eye, known = torch.zeros, torch.eye(4), depth > 0
    points, pixels = g.back_project(depth, SMALL), g.pixel_grid(24, 32, depth)
    volume, grid, identity = image[None, :, :4, :5], Grid((0, 0, 0), (3, 4, 5)), torch.eye(3)
    # With no motion, no distortion or nothing to fill, each gives back what it was given.
    unchanged = [
        (identity, [g.so3_exp(zeros(3)), g.se2_exp(zeros(3)), layers.SO3()(zeros(3))]),
        (eye, [g.se3_exp(zeros(6)), g.sim3_exp(zeros(7)), g.invert(eye)]),
        (eye, [layers.SE3()(zeros(6)), layers.Sim3()(zeros(7))]),
        (zeros(16), [torch.cat([g.so3_log(identity), g.se3_log(eye), g.sim3_log(eye)])]),
        (points, [g.transform_points(eye, points), g.so3_act(zeros(3), points), g.se3_act(zeros(6), points)]),
        (points, [g.sim3_act(zeros(7), points), g.pivot_act(zeros(10), points)]),
        (points, [layers.MotionField("se3")(zeros(6), points), layers.BackProjection(SMALL)(depth)]),
        (points, [2 * g.rays_at(pixels, SMALL)]),
        (pixels, [g.project(points, SMALL)[0], layers.Projection(SMALL)(points)[0]]),
        (pixels, [g.se2_act(zeros(3), pixels), g.affine_grid(identity[:2], 24, 32)]),
        (pixels, [g.distort(pixels, zeros(5)), g.undistort(pixels, zeros(5))]),
        (pixels, [layers.Distortion(zeros(5))(pixels)]),
        (0 * pixels, [g.rigid_flow(depth, eye, SMALL)[0], g.se2_flow(zeros(24, 32, 3))]),
        (0 * pixels, [g.affine_flow(zeros(24, 32, 6)), layers.AffineFlow()(zeros(24, 32, 6))]),
        (image, [g.sample_image(image, pixels)[0], layers.AffineWarp()(image, identity[:2])[0]]),
        (
            image,
            [g.warp_by_depth(image, depth, eye, SMALL)[0], layers.DepthWarp(SMALL)(image, depth, eye)[0]],
        ),
        (image, [g.warp_by_flow(image, 0 * pixels)[0], layers.FlowWarp()(image, 0 * pixels)[0]]),
        (image, [g.warp_by_disparity(image, 0 * depth)[0], layers.DisparityWarp()(image, 0 * depth)[0]]),
        (0 * depth, [g.slanted_plane_disparity(0 * points), layers.SlantedPlaneDisparity()(0 * points)]),
        (depth, [g.depth_from_disparity(depth, 40, 0.1)]),
        (volume, [g.transform_volume(volume, eye, grid)[0], layers.VolumeTransformer(grid)(volume, eye)[0]]),
        (zeros(2), [loss(zeros(2)) for loss in (g.huber, g.cauchy, g.geman_mcclure, g.tukey)]),
        (zeros(()), [layers.RobustLoss("huber", scale=0.1)(0 * image, known)]),
        (depth[None], [g.tv_denoise(depth[None], 0.03, known), layers.TVDenoise(0.03)(depth[None])]),
        (image, [g.tv_inpaint(image, known), layers.TVInpaint()(image, known)]),
    ]
    for expected, results in unchanged:
        for result in results:
            torch.testing.assert_close(result, expected, atol=1e-4, rtol=0)
    assert layers.IterativeAligner()(image, image, depth, SMALL, 2).shape == (2, 6)


@pytest.fixture(scope="module")
def scene():
    return wholeroom.synth.generate_room([7, 0], room_type="bedroom")


def test_sensors_and_paths(scene):
    from wholeroom.synth import Renderer, Scene, gltf, random_viewpoint, tum
    from wholeroom.synth.colour_camera import ColourCamera
    from wholeroom.synth.depth_sensors import SENSORS, measure
    from wholeroom.synth.flow import optical_flow
    from wholeroom.synth.trajectory import random_trajectory

    assert isinstance(scene, Scene)
    renderer, rng = Renderer(scene), np.random.default_rng(0)
    view = renderer.view(SMALL, pose := random_viewpoint(scene, renderer, SMALL, rng), rng)
    assert_has(view, "depth normals labels instances irradiance albedo glass")
    for sensor in ("clean", "kinect", "inpainted", "lidar"):
        reflectance = view.albedo.mean(-1).clip(0, 1)
        depth = measure(sensor, view.depth, view.normals, reflectance, view.glass, SMALL, rng, serial=3)
        assert sensor in SENSORS and depth.shape == (24, 32)

    lens = replace(ColourCamera.random(rng), shutter=0.02, light_level=1, shot_noise=0, read_noise=0)
    lens = replace(lens, gain=None, key=0.18, white_balance=(1, 1, 1), auto_white=0)
    lens = replace(lens, gamma=2.2, contrast=0, saturation=1, vignetting=0, blur=0)
    rgb = lens.metered(view.irradiance).expose([view.irradiance], rng)
    assert (rgb.shape, rgb.dtype) == ((24, 32, 3), np.uint8)

    assert random_trajectory(scene, rng, seconds=1, heights=(1.2, 1.7)).room_from_camera(0.5).shape == (4, 4)
    flow, valid = optical_flow(view.depth, SMALL, np.eye(4), view.depth)
    assert valid.any() and np.abs(flow[valid]).max() < 1e-3
    tum.write_tum("video", [(0.0, rgb, view.depth, pose)], SMALL)
    assert Path("video/groundtruth.txt").is_file()
    gltf.write_scene(scene, "room.glb")
    assert Path("room.glb").read_bytes().startswith(b"glTF")


def test_relighting(scene):
    """As examples/train_aligner.py does."""
    lights = [replace(light, centre=light.centre, intensity=2 * light.intensity) for light in scene.lights]
    rng, renderer = np.random.default_rng(0), wholeroom.synth.Renderer(scene)
    pose = wholeroom.synth.random_viewpoint(scene, renderer, SMALL, rng)
    before = renderer.view(SMALL, pose, rng).irradiance
    after = wholeroom.synth.Renderer(replace(scene, lights=lights)).view(SMALL, pose, rng).irradiance
    assert np.median(after) > 1.5 * np.median(before)


def test_a_lights_every_way(scene):
    """examples/train_aligner.py reads it, to move only the lamps."""
    assert {light.every_way for light in scene.lights} <= {False, True}


def test_path_tracing(scene, mitsuba):
    from wholeroom.synth.path_tracer import PathTracer

    tracer = PathTracer(scene, samples=1, denoise=False)
    assert tracer.irradiance(SMALL, LEVEL, np.random.default_rng(0)).shape == (24, 32, 3)


def test_assets_and_statistics():
    from wholeroom.synth import labelled_obj, statistics
    from wholeroom.synth.assets import KINDS, Asset, Catalogue
    from wholeroom.synth.assets.finishes import Finishes

    rng, catalogue = np.random.default_rng(0), Catalogue([], library_share=0.5)
    sofa = catalogue.draw("sofa", rng, Finishes(rng, ()))
    assert isinstance(sofa, Asset) and len(sofa.size) == 3 and not sofa.credit and not catalogue.skipped
    assert "night_stand" in KINDS and len(statistics.sample_size("sofa", rng)) == 3
    assert len(statistics.sample_counts("bedroom", 12, rng)) > 0

    corners = "".join(f"v {x} {y} {z}\n" for x, z in ((0, 0), (4, 0), (4, 3), (0, 3)) for y in (0, 2.5))
    Path("bedroom9.obj").write_text(f"o wall\n{corners}f 1 3 4 2\nf 3 5 6 4\nf 5 7 8 6\nf 7 1 2 8\n")
    assert labelled_obj.load("bedroom9.obj").height == approx(2.5)


def test_models_and_scores():
    from wholeroom.learning.evaluation import evaluate
    from wholeroom.learning.segmentation.prediction import Labeller, segment
    from wholeroom.learning.segmentation.scoring import evaluate_segmenter
    from wholeroom.models import read_model, save_model

    save_model(read_model(MODEL), Path("model"))
    scores = evaluate([CAPTURES / "frame"], model="model", depth_only=True, method="one-pass", device="cpu")
    assert scores["pixels"]["miou"] > 40

    segmenter = V0_2 / "segmenter"
    segment(RGB, segmenter, "masks", overlays=True)
    assert Path("masks/rgb.png").is_file() and Labeller(segmenter)(RGB).shape == (120, 160)
    assert evaluate_segmenter(CAPTURES / "frame", segmenter, overlays="overlays")["f1"] > 20


def test_stanford():
    from wholeroom.capture.stanford import list_shots, read_cloud
    from wholeroom.learning.stanford import evaluate_stanford

    eye = np.array([1.3, 1.1, 1.4])
    write_cloud(Path("area_1"), {"office_1": room_objects()})
    write_panorama(Path("area_1"), "office_1", eye, 0.6, width=256)
    (shot,) = list_shots(".")
    assert shot.cloud_from_camera().shape == (4, 4) and len(read_cloud(shot.cloud, shot.room)[0]) > 1000
    options = {"model": MODEL, "device": "cpu", "backbone": None, "method": "one-pass"}
    scores = evaluate_stanford(".", room_types=None, colour=False, complete=wholeroom.complete, **options)
    assert (scores.scored, scores.skipped, scores.counts.shape) == (1, {}, (12, 12))
    assert scores.iou["floor"] > 50 and scores.mean_iou > scores.baseline_mean_iou
