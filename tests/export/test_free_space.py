"""By default, free means seen to be free, whatever the network predicts."""

from dataclasses import replace

import built_rooms
import numpy as np
import pytest
from built_rooms import PANORAMA, PINHOLE, between, build, changed, furniture, pose, shell
from released.samples import V0_1, V0_2

from wholeroom import classes as c
from wholeroom import load
from wholeroom.analysis.navigation import FREE, OCCUPIED
from wholeroom.volume.grid import SEEN_FREE, SEEN_SURFACE

VIEWS = pytest.mark.parametrize(
    ("camera", "world_from_camera"),
    [(PINHOLE, pose(0.4, -0.35)), (PANORAMA, pose(1.2))],
    ids=["frame", "360"],
)


def cells_in(room, x, y):
    cx, cy, _ = np.moveaxis(room.grid.centres()[:, :, 0], -1, 0)
    return (x[0] < cx) & (cx < x[1]) & (y[0] < cy) & (cy < y[1])


def bare(room):
    """As if the network had predicted floor everywhere, and nothing on it."""
    labels = np.zeros_like(room.labels)
    labels[..., 0] = c.FLOOR
    return changed(room, labels=labels, confidence=np.ones_like(room.confidence))


@VIEWS
def test_an_obstacle_that_the_network_misses_is_not_free(camera, world_from_camera):
    cupboard = between(c.FURNITURE, (1.9, 2.2), (0.3, 1.2), (0, 0.7))
    hidden = between(c.OBJECTS, (2.4, 2.8), (0.7, 1.1), (0, 0.3))
    room = bare(build([*shell(), cupboard, hidden], camera, world_from_camera))
    obstacles = cells_in(room, (1.9, 2.2), (0.3, 1.2)) | cells_in(room, (2.4, 2.8), (0.7, 1.1))
    assert (room.occupancy(0.5, predicted=True)[obstacles] == FREE).all()
    assert not (room.occupancy(0.5)[obstacles] == FREE).any()
    assert room.free_space(0.1, 0.5)[cells_in(room, (2.0, 2.8), (-0.1, 0.05))].all()


@VIEWS
def test_floor_without_depth_is_not_free(camera, world_from_camera, monkeypatch):
    mat, cast = between(c.OBJECTS, (1.8, 2.2), (0.3, 0.7), (0, 0.001)), built_rooms.cast
    under_mat = cells_in(whole := build([*shell(), mat], camera, world_from_camera), (1.8, 2.2), (0.3, 0.7))

    def blind_to_the_mat(*arguments):
        depth, labels = cast(*arguments)
        return depth * (labels != c.OBJECTS), labels

    monkeypatch.setattr(built_rooms, "cast", blind_to_the_mat)
    before, after = (
        bare(room).occupancy(0.5) == FREE
        for room in (whole, build([*shell(), mat], camera, world_from_camera))
    )
    assert before[under_mat].all() and not after[under_mat].any()
    assert (after <= before).all() and after.sum() > 0.8 * before.sum()


@pytest.mark.parametrize("drop", [0.08, 0.2, 1.0])
def test_a_drop_is_not_free(drop):
    upper = between(c.FLOOR, (-3, 2), (-3, 3), (-drop, 0))
    lower = between(c.FLOOR, (2, 9), (-9, 9), (-drop - 0.04, -drop))
    room = bare(build([upper, lower], PINHOLE, pose(0, -0.5)))
    free = room.occupancy(0.3) == FREE
    assert free[cells_in(room, (1.4, 1.9), (-0.3, 0.3))].all()
    assert not free[cells_in(room, (2.0, 9), (-9, 9))].any()


def test_a_prediction_adds_obstacles_only():
    room = build(shell() + furniture())
    spot = cells_in(room, (0.8, 1.2), (-0.6, -0.2))
    labels = room.labels.copy()
    labels[spot, 4] = c.CHAIR
    assert (room.occupancy(0.5)[spot] == FREE).all()
    assert (changed(room, labels=labels).occupancy(0.5)[spot] == OCCUPIED).all()
    assert ((room.occupancy(0.5) == FREE) <= (bare(room).occupancy(0.5) == FREE)).all()


@pytest.mark.parametrize("folder", [V0_1 / "rooms/frame", *sorted((V0_2 / "rooms").iterdir())])
def test_stored_rooms_are_free_only_where_they_were_seen(folder, tmp_path):
    room = load(folder)
    voxels_alone = changed(replace(room, surface=None), frame=None)
    for own in (room, voxels_alone):
        free = own.occupancy(0.5) == FREE
        assert 0 < free.sum() < (own.occupancy(0.5, predicted=True) == FREE).sum()
        assert (own.visibility[free, 2:7] == SEEN_FREE).all()
        assert (own.visibility[free, 1] <= SEEN_SURFACE).all()
    assert np.array_equal(load(room.save(tmp_path)).occupancy(0.5), room.occupancy(0.5))
