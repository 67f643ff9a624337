import json
import shutil

import numpy as np
import pytest
from learning.stanford_miniature import CORNER, SIZE, room_objects, write_cloud, write_panorama
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from wholeroom import classes
from wholeroom.cameras import Panorama, back_project, transform
from wholeroom.capture import read_frame
from wholeroom.capture.stanford import list_shots, read_cloud
from wholeroom.errors import InputError
from wholeroom.learning.stanford import count_voxels, evaluate_stanford
from wholeroom.room import Room
from wholeroom.scene.parts import View, Voxels
from wholeroom.volume.grid import Grid

OBJECTS = room_objects()
EYE = np.array([1.3, 1.1, 1.4])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("stanford")
    hallway = {"stairs_1": np.ones((5, 3)), "door_1": np.ones((3, 3)), "clutter_1": np.empty((0, 3))}
    write_cloud(root / "area_1", {"hallway_1": hallway, "office_12": OBJECTS})
    write_panorama(root / "area_1", "office_12", EYE, 0.6)
    write_panorama(root / "area_1", "hallway_1", EYE, 0)
    write_cloud(root / "area_5b", {"copyRoom_1": OBJECTS})
    write_panorama(root / "area_5b", "copyRoom_1", np.array([2.9, 1.9, 1.55]), -2.2)
    return root


def room_of(labels, origin=(0, 0, 0), world_from_camera=None):
    pose = np.eye(4) if world_from_camera is None else world_from_camera
    return Room(
        Voxels(labels, labels * 0.0, labels * 0, Grid(tuple(origin), labels.shape)),
        (View(pose, np.ones((2, 4), np.uint8)),),
    )


def surfaces_only(depth, rgb, *, camera, depth_unit, gravity, camera_height):
    """A completer that marks what it sees, by height alone, in a world of its own choosing."""
    world_from_camera = np.eye(4)
    world_from_camera[:3, :3] = Rotation.align_vectors([[0, 0, -1]], [gravity])[0].as_matrix()
    world_from_camera[2, 3] = camera_height
    room = room_of(np.zeros((110, 110, 36), np.uint8), (-4.4, -4.4, -0.05), world_from_camera)
    points = transform(world_from_camera, back_project(depth, Panorama(*depth.shape[::-1])))[depth > 0]
    index, inside = room.grid.locate(points)
    assert inside.all()  # the hallway behind the door was cut off
    bands = np.array([classes.FLOOR, classes.WALL, classes.BED, classes.WALL, classes.CEILING])
    room.labels[tuple(index.T)] = bands[np.digitize(points[:, 2], [0.03, 0.73, 0.75, 2.59])]
    return room


def test_the_layout_and_the_class_map(root):
    shots = list_shots(root)
    assert [(shot.area, shot.room) for shot in shots] == [
        ("area_1", "hallway_1"), ("area_1", "office_12"), ("area_5b", "copyRoom_1"),
    ]  # fmt: skip
    assert list_shots(root / "area_5b") == shots[2:]
    points, labels = read_cloud(shots[1].cloud, "office_12")
    np.testing.assert_allclose(points, np.vstack(list(OBJECTS.values())), atol=1e-5)
    names = ["floor", "ceiling", *["wall"] * 4, "table", "furniture", "objects", "wall"]
    expected = np.repeat([classes.CLASSES.index(name) for name in names], list(map(len, OBJECTS.values())))
    np.testing.assert_array_equal(labels, expected)
    assert read_cloud(shots[0].cloud, "hallway_1")[1].tolist() == [classes.OBJECTS] * 5 + [classes.WALL] * 3


def test_a_level_camera_at_heading_zero_looks_along_y_with_x_to_its_right(tmp_path):
    write_panorama(tmp_path, "office_1", EYE, 0, width=64)
    (shot,) = list_shots(tmp_path)
    fields = {"camera_location": [1, 2, 3], "final_camera_rotation": [np.pi / 2, 0, 0]}
    shot.pose.write_bytes(json.dumps(fields, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    expected = [[1, 0, 0, 1], [0, 0, 1, 2], [0, -1, 0, 3], [0, 0, 0, 1]]
    np.testing.assert_allclose(shot.cloud_from_camera(), expected, atol=1e-9)


def test_depth_lands_on_the_cloud_and_would_not_if_turned_or_mirrored(root):
    tree = KDTree(np.vstack(list(OBJECTS.values())), balanced_tree=False)
    rivals = [np.diag([-1, 1, 1]), np.diag([1, 1, -1]), np.diag([1, -1, 1])]
    rivals += list(Rotation.from_rotvec(np.outer([5, 90, 180, 270], [0, 1, 0]), degrees=True).as_matrix())
    for shot in list_shots(root)[1:]:
        frame = read_frame(shot.depth, camera="panorama")
        seen = back_project(frame.depth, frame.camera)[frame.depth > 0][::37]
        shares = []
        for change in (np.eye(3), *rivals):
            points = transform(shot.cloud_from_camera(), seen @ change)
            shares.append(np.isfinite(tree.query(points, distance_upper_bound=0.012)[0]).mean())
        assert shares[0] > 0.96
        assert max(shares[1:]) < 0.7


def test_voxels_are_counted_by_the_thesiss_rules():
    guesses = [classes.BED, classes.TV, classes.CHAIR, classes.WALL, classes.WALL]
    groups = [
        (0, classes.TABLE, 33),  # a bed is scored as a table
        (1, classes.OBJECTS, 40),  # and a TV as objects
        (2, classes.CHAIR, 16), (2, classes.SOFA, 17),  # the majority wins
        (3, classes.FLOOR, 32),  # too few; and voxel 4, which is empty, is not scored either
        (-1, classes.WALL, 50), (5, classes.WALL, 50),  # beyond the grid
    ]  # fmt: skip
    cells, labels, sizes = np.array(groups).T
    points = np.repeat(np.outer(cells, [0.08, 0, 0]) + 0.04, sizes, axis=0)
    counts = count_voxels(room_of(np.uint8(guesses).reshape(5, 1, 1)), points, np.repeat(labels, sizes))
    expected = np.zeros((12, 12), int)
    expected[classes.TABLE, classes.TABLE] = expected[classes.OBJECTS, classes.OBJECTS] = 1
    expected[classes.SOFA, classes.CHAIR], expected[classes.WALL, classes.EMPTY] = 1, 2
    np.testing.assert_array_equal(counts, expected)


def test_scores_are_pooled_over_the_thesiss_room_types(root):
    steps = []
    scores = evaluate_stanford(root, complete=surfaces_only, progress=lambda *step: steps.append(step))
    assert (scores.scored, scores.skipped, steps[-1]) == (2, {}, ("panoramas", 2, 2))
    assert set(scores.iou) == {"ceiling", "floor", "wall", "table", "furniture", "objects"}
    assert min(scores.iou[name] for name in ("ceiling", "floor", "wall", "table")) > 55
    assert scores.iou["furniture"] == 0
    assert scores.baseline_mean_iou < 10 < 40 < scores.mean_iou
    assert scores.counts[classes.FLOOR].sum() == pytest.approx(2 * SIZE[0] * SIZE[1] / 0.08**2, rel=0.12)
    parts = [evaluate_stanford(area, complete=surfaces_only).counts for area in root.iterdir()]
    np.testing.assert_array_equal(sum(parts), scores.counts)


def test_a_room_without_truth_is_named_and_left_out(root):
    scores = evaluate_stanford(root, room_types=None, complete=surfaces_only)
    ((path, reason),) = scores.skipped.items()
    assert (scores.scored, "hallway_1" in path, "no floor" in reason) == (2, True, True)


@pytest.mark.parametrize("spoil", [np.fliplr, lambda image: np.roll(image, 128, 1)], ids=["mirror", "turn"])
def test_panoramas_in_another_convention_are_refused(root, tmp_path, spoil):
    shutil.copytree(root / "area_1" / "3d", tmp_path / "3d")
    write_panorama(tmp_path, "office_12", EYE, 0.6, spoil=spoil)
    with pytest.raises(InputError, match="lies on its room's points"):
        evaluate_stanford(tmp_path, complete=surfaces_only)


def test_damaged_sets_name_their_cause(tmp_path):
    def refused(cause, **options):
        with pytest.raises(InputError, match=cause):
            evaluate_stanford(tmp_path, complete=surfaces_only, **options)

    refused("no Stanford panoramas")
    write_panorama(tmp_path / "area_2", "office_1", EYE, 0, width=64)
    (shot,) = list_shots(tmp_path)
    refused("Choose from office", room_types=["WC"])
    refused("pointcloud.mat' is missing")
    write_cloud(tmp_path / "area_2", {"office_10": {"floor_1": CORNER[None]}})
    refused("lacks its room")
    shot.cloud.write_bytes(shot.cloud.read_bytes()[:900])
    refused("MATLAB 7.3")
    for text, cause in [("{}", "has no 'final_camera_rotation'"), ("[1", "Cannot read the pose")]:
        shot.pose.write_text(text)
        refused(cause)
    shot.rgb.unlink()
    refused("rgb.png' is missing")


def test_the_shipped_model_finds_the_miniatures_shell(root):
    scores = evaluate_stanford(root / "area_1", colour=False, device="cpu")
    assert scores.iou["floor"] > 70
    assert scores.iou["wall"] > 40
    assert scores.mean_iou > 3 * scores.baseline_mean_iou
