import numpy as np
import pytest
from furnished_box import BOX, SIZE, agreement, depth_from, labels_at, pose
from scipy.spatial.transform import Rotation

import wholeroom
from wholeroom.cameras import Panorama, back_project, pixel_rays, transform
from wholeroom.capture import Frame
from wholeroom.classes import CEILING, EMPTY, FLOOR, WALL
from wholeroom.completion.pixels.crops import crops_of
from wholeroom.completion.voxels.eight_views import frustums
from wholeroom.volume.grid import Grid

CAMERA = Panorama(512, 256)
POSE = pose((2.9, 1.2, 1.45), yaw=33, pitch=0)
DEPTH = depth_from(POSE, CAMERA)


def complete(depth, **options):
    return wholeroom.complete(depth, camera="panorama", **options)


def assert_is_the_room(room, true=POSE):
    assert [room.size.length, room.size.width, room.size.height] == pytest.approx(SIZE, abs=0.06)
    points = [(1.0, 3.65, 1.5), (3.7, 0.35, 1.0), (2.9, 1.2, 0.0)]
    assert labels_at(room, true, points).tolist() == [EMPTY, EMPTY, FLOOR]
    assert labels_at(room, true, (3.7, 3.65, 1.0)) in BOX
    assert CEILING in labels_at(room, true, [(2.9, 1.2, z) for z in (2.58, 2.62, 2.66)])


@pytest.fixture(scope="module")
def room():
    return complete(DEPTH)


def test_one_pass(room):
    assert_is_the_room(room)
    assert room.pixel_labels.shape == DEPTH.shape
    assert (room.pixel_labels[0] == CEILING).all() and (room.pixel_labels[-1] == FLOOR).all()


def test_eight_views(room):
    by_views = complete(DEPTH, method="eight-views")
    assert_is_the_room(by_views)
    assert agreement(room, by_views) > 0.9 and (by_views.confidence != room.confidence).any()


def test_the_eight_frustums_stand_behind_the_centre_and_cover_the_room():
    grid = Grid((-4, -4, -0.04), (100, 100, 36))
    masks = frustums(grid, np.array([0, 0, 1.4]))
    assert np.any([wedge for _, wedge in masks], 0).all()
    # At x = 2.04 the first view is 3.74 m away, and sees 320 / 518.86 of that to each side.
    assert masks[0][0][75, :, 18].sum() * 0.08 == pytest.approx(2 * 3.74 * 320 / 518.86, abs=0.08)
    assert not masks[0][0][:48].any()


@pytest.mark.parametrize("columns", [37, 128, 301])
def test_rolling_gives_the_same_room_turned(room, columns):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec([0, 2 * np.pi * columns / 512, 0]).as_matrix()
    rolled = complete(np.roll(DEPTH, columns, 1))
    assert agreement(room, rolled, turn) > 0.98
    assert np.mean(rolled.pixel_labels == np.roll(room.pixel_labels, columns, 1)) > 0.98


def test_tilted_with_empty_poles():
    true = pose((2.9, 1.2, 1.45), yaw=-100, pitch=11, roll=10)
    depth = depth_from(true, CAMERA)
    depth[:30] = depth[-30:] = 0
    assert_is_the_room(complete(depth), true)


def test_sparse_depth():
    assert_is_the_room(complete(DEPTH * (np.random.default_rng(0).random(DEPTH.shape) < 0.15)))


def test_a_view_through_a_window_does_not_grow_the_grid(room):
    x, y, z = np.moveaxis(transform(POSE, back_project(DEPTH, CAMERA)), -1, 0)
    window = (y < 0.01) & (np.abs(x - 2.9) < 1) & (np.abs(z - 1.45) < 0.55)
    assert window.mean() > 0.04
    seen_through = complete(np.where(window, 9 * DEPTH, DEPTH))
    assert np.abs(np.subtract(seen_through.labels.shape, room.labels.shape)).max() <= 6


def test_a_hall_keeps_its_ceiling_and_far_walls():
    size, true = (20, 20, 5), pose((9, 11, 1.6), yaw=20, pitch=0)
    hall = complete(depth_from(true, Panorama(1024, 512), size))
    assert [hall.size.length, hall.size.width, hall.size.height] == pytest.approx(size, abs=0.1)
    assert WALL in labels_at(hall, true, [(x, 11, 2) for x in (19.96, 20.02, 20.08)])


def test_views_cover_the_sphere_and_show_what_is_there():
    directions = pixel_rays(CAMERA)
    colour = (127.5 + 127 * directions).astype(np.uint8)
    covered = np.zeros(DEPTH.shape, bool)
    for view in crops_of(Frame(DEPTH, colour, CAMERA), POSE[:3, :3]):
        if view.frame_from_crop[1, 2] < 0.99:  # the view straight down has no colour
            rays = pixel_rays(view.camera.resized(*view.rgb.shape[1::-1])) @ view.frame_from_crop.T
            rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
            assert np.abs((view.rgb - 127.0) / 127 - rays).max() < 0.02
        u, v, z = view.camera.project(directions @ view.frame_from_crop)
        covered |= (z > 0) & (np.abs(u / view.camera.cx - 1) < 0.97) & (np.abs(v / view.camera.cy - 1) < 0.97)
    assert covered.all()
