import numpy as np
import pytest
import shapely
from box_rooms import box, scene_of

from wholeroom.errors import InputError
from wholeroom.synth.trajectory import MARGIN, random_trajectory

OUTLINE = [(0, 0), (7, 0), (7, 3), (4, 3), (3.5, 6), (0, 6)]
BOXES = [((1.5, 1.5, 0), (2.5, 2.6, 2.2)), ((5, 0, 0), (6.8, 1.5, 0.7)), ((1.5, 4, 1.6), (2, 4.5, 2.6))]
SCENE = scene_of([box(*bounds) for bounds in BOXES], OUTLINE)


def poses(trajectory, times):
    return np.array([trajectory.room_from_camera(t) for t in times])


@pytest.mark.parametrize("seed", range(6))
def test_paths_keep_clear_and_move_like_a_hand(seed):
    path = poses(random_trajectory(SCENE, np.random.default_rng(seed), seconds=60), np.arange(0, 60, 0.1))
    positions, rotations = path[:, :3, 3], path[:, :3, :3]
    floor = shapely.Polygon(OUTLINE) - shapely.union_all([shapely.box(*a[:2], *b[:2]) for a, b in BOXES])
    assert floor.buffer(-MARGIN).contains(shapely.LineString(positions[:, :2]))
    assert 1.2 <= positions[:, 2].min() < positions[:, 2].max() <= 1.7
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1) / 0.1
    assert 0.1 < speeds.mean() < speeds.max() < 0.7
    assert np.degrees(np.linalg.norm(np.diff(rotations[..., 2], axis=0), axis=1)).max() / 0.1 < 45
    np.testing.assert_allclose(np.linalg.det(rotations), 1)
    assert rotations[:, 2, 1].max() < -0.75  # the picture's y points down


def test_acceleration_has_no_jumps_even_past_the_ends():
    trajectory = random_trajectory(SCENE, np.random.default_rng(0), seconds=2)
    acceleration = np.diff(poses(trajectory, np.arange(-2, 4, 0.004)), 2, axis=0) / 0.004**2
    assert np.abs(np.diff(acceleration, axis=0)).max() < 0.05 * np.abs(acceleration).max()


def test_the_camera_looks_at_the_furniture():
    scene = scene_of([box((0, 0, 0), (1, 1, 1))])
    path = poses(random_trajectory(scene, np.random.default_rng(0), seconds=60), range(60))
    towards = 0.5 - path[:, :3, 3]
    cosines = (towards * path[:, :3, 2]).sum(1) / np.linalg.norm(towards, axis=1)
    assert (cosines > np.cos(np.radians(30))).mean() > 0.5


def test_a_seed_fixes_the_path():
    a, b, c = (random_trajectory(SCENE, np.random.default_rng(seed), seconds=5) for seed in (1, 1, 2))
    np.testing.assert_array_equal(a.room_from_camera(1.234), b.room_from_camera(1.234))
    assert not np.allclose(a.room_from_camera(1.234), c.room_from_camera(1.234))


def test_a_cramped_room_is_filmed_from_above_its_furniture():
    scene = scene_of([box((0, 0, 0), (5, 4, 0.6))])
    assert random_trajectory(scene, np.random.default_rng(0), seconds=1).room_from_camera(0)[2, 3] >= 1.2
    with pytest.raises(InputError, match="no free space"):
        random_trajectory(scene, np.random.default_rng(0), seconds=1, heights=(0.3, 0.4))


@pytest.mark.parametrize(
    ("scene", "options", "message"),
    [
        (scene_of([box((0.1, 0.1, 0), (4.9, 3.9, 2.5))]), {"seconds": 5}, "no free space"),
        (scene_of([], [(0, 0), (3, 0), (3, 0.4), (0, 0.4)]), {"seconds": 5}, "no free space"),
        (SCENE, {"seconds": 5, "heights": (3, 4)}, "do not fit"),
        (SCENE, {"seconds": float("inf")}, "at most"),
    ],
)
def test_impossible_paths_are_refused(scene, options, message):
    with pytest.raises(InputError, match=message):
        random_trajectory(scene, np.random.default_rng(0), **options)
