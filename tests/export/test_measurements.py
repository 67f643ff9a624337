from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from built_rooms import (
    CHAIRS,
    EAST,
    HEIGHT,
    NORTH,
    PINHOLE,
    SOUTH,
    WEST,
    Box,
    between,
    build,
    chair,
    changed,
    furniture,
    placed,
    pose,
    roughened,
    shell,
    slabs,
    walls_of,
)  # fmt: skip
from pytest import approx

from wholeroom import InputError
from wholeroom import classes as c
from wholeroom.analysis.navigation import FREE, OCCUPIED, UNKNOWN
from wholeroom.cameras import Panorama, Pinhole
from wholeroom.volume.grid import OUT_OF_VIEW, SEEN_FREE

LENGTH, WIDTH = EAST - WEST, NORTH - SOUTH
SMALL = Panorama(256, 128)


@pytest.mark.parametrize("seed", [None, 0, 1, 2, 3])
def test_objects_and_size_survive_noise(panorama, seed):
    room = panorama if seed is None else roughened(panorama, seed)
    assert (room.size.length, room.size.width, room.size.height) == approx((LENGTH, WIDTH, HEIGHT), abs=0.02)
    assert room.floor_area == approx(LENGTH * WIDTH, rel=0.01)  # without the hall behind the door
    assert sorted(wall.length for wall in room.walls) == approx([WIDTH, WIDTH, LENGTH, LENGTH], abs=0.03)
    counts = Counter(box.name for box in room.objects)
    assert counts == {"chair": 4, "bed": 1, "sofa": 1, "table": 1, "tv": 1, "furniture": 1, "objects": 1}
    chairs = np.array([box.centre[:2] for box in room.objects if box.name == "chair"])
    assert all(np.linalg.norm(chairs - place[:2], axis=1).min() < 0.1 for place in CHAIRS)
    sofa = next(box for box in room.objects if box.name == "sofa")
    assert sofa.centre == approx((-0.9, -0.8, 0.41), abs=0.06)
    assert sofa.size == approx((1.8, 0.85, 0.82), abs=0.13)
    assert np.degrees(sofa.yaw) == approx(-25, abs=4)
    (window,) = room.windows
    assert (*window.centre, window.size[0], window.size[2]) == approx((1.15, NORTH, 1.5, 1.5, 1.2), abs=0.1)


def test_a_row_of_chairs_is_parted_and_an_armchair_is_not():
    row = [
        box for n in range(5) for box in chair(-1 + 0.47 * n * np.cos(0.3), 1 + 0.47 * n * np.sin(0.3), 0.3)
    ]
    armchair = [
        Box(c.CHAIR, (0, 0, 0.22), (0.95, 0.85, 0.44)),
        Box(c.CHAIR, (0, 0.33, 0.6), (0.95, 0.2, 0.5)),
    ]
    room = build(shell() + row + placed(armchair, 2, -0.8, 0.5), SMALL)
    assert [box.size[0] > 0.8 for box in room.objects] == [True] + [False] * 5


def test_two_sofas_in_a_corner_are_two_and_a_chaise_is_part_of_its_sofa():
    long = between(c.SOFA, (WEST, WEST + 2.6), (SOUTH, SOUTH + 0.9), (0, 0.8))

    def lengths(arm):
        other = between(c.SOFA, (WEST, WEST + 0.9), (SOUTH + 0.9, SOUTH + 0.9 + arm), (0, 0.8))
        return [box.size[0] for box in build([*shell(), long, other], SMALL).objects]

    assert sum(lengths(1.8)) == approx(2.6 + 1.8, abs=0.2) and len(lengths(1.8)) == 2
    assert lengths(0.7) == approx([2.6], abs=0.1)


def test_specks_and_doubtful_things_are_not_listed():
    specks = [between(c.OBJECTS, (x, x + 0.1), (1, 1.1), (1, 1.1)) for x in (-1, 0.5, 2)]
    room = build(shell() + specks + chair(1, -1, 0), SMALL)
    assert [box.name for box in room.objects] == ["chair"]
    assert changed(room, confidence=room.confidence * 0.4).objects == []


def test_a_wall_is_measured_whatever_it_is_labelled(panorama):
    labels = panorama.labels.copy()
    south = (panorama.grid.centres()[..., 1] < SOUTH + 0.1) & (labels == c.WALL)
    labels[south] = c.OBJECTS
    room = changed(panorama, labels=labels)
    assert (room.size.length, room.size.width) == approx((LENGTH, WIDTH), abs=0.02)
    assert room.floor_area == approx(LENGTH * WIDTH, rel=0.02)


def test_a_wall_past_the_grid_is_measured():
    room = build(slabs((-2, 7), (-1.5, 2.9)) + walls_of([(-2, -1.5), (7, -1.5), (7, 2.9), (-2, 2.9)]))
    assert (room.size.length, room.size.width) == approx((9, 4.4), abs=0.02)
    assert room.floor_area == approx(9 * 4.4, rel=0.01)


def test_one_corner_gives_no_size(corner):
    assert (corner.size.length, corner.size.width, corner.size.height, corner.floor_area) == (None,) * 4
    north = next(wall for wall in corner.walls if wall.outwards[1] > 0.9)
    assert (north.start[1], north.end[1]) == approx((NORTH, NORTH), abs=0.02)


def test_a_view_down_the_room_gives_its_width_and_height_only():
    narrow = [(-2.5, -1.2), (4.5, -1.2), (4.5, 1.45), (-2.5, 1.45)]
    room = build(slabs((-2.5, 4.5), (-1.2, 1.45)) + walls_of(narrow), PINHOLE, pose(0.05))
    assert (room.size.length, room.floor_area) == (None, None)
    assert (room.size.width, room.size.height) == approx((2.65, HEIGHT), abs=0.02)
    assert changed(room, floor_seen=False).size.height is None


def test_a_predicted_wall_is_not_a_measurement():
    room = build(shell(), Pinhole.from_fov(120, 320, 240), pose(0))
    seen_all_round = build(shell(), SMALL)
    guessed = changed(room, labels=seen_all_round.labels, confidence=seen_all_round.confidence)
    assert len(guessed.walls) == 4
    assert (guessed.size.length, guessed.floor_area) == (None, None)


@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(-2, -1.5), (4, -1.5), (4, 0.8), (1, 0.8), (1, 2.9), (-2, 2.9)], 6 * 2.3 + 3 * 2.1),
        ([(-2, -1.5), (4, -1.5), (4, 1.4), (2.5, 2.9), (-2, 2.9)], 6 * 4.4 - 1.5**2 / 2),
    ],
    ids=["L-shaped", "slanting wall"],
)
def test_other_shapes(outline, area):
    room = roughened(build(slabs((-2, 4), (-1.5, 2.9)) + walls_of(outline)), 0)
    assert len(room.walls) == len(outline)
    assert room.floor_area == approx(area, rel=0.01)
    assert (room.size.length, room.size.width) == approx((6, 4.4), abs=0.02)


def test_a_beam_does_not_end_the_room():
    beam = between(c.WALL, (0.9, 1.2), (SOUTH, NORTH), (2.15, HEIGHT))
    assert build([*shell(), beam], SMALL).size.length == approx(LENGTH, abs=0.02)


def test_without_its_frame_a_room_is_measured_to_a_voxel(panorama):
    size = changed(panorama, frame=None).size
    assert (size.length, size.width, size.height) == approx((LENGTH, WIDTH, HEIGHT), abs=0.08)


def test_label_at(panorama):
    points = [
        [(-1.5, 2, 0.3), (1.6, 1.06, 0.73)],
        [(1.6, 1.06, 0.3), (0, 0, 0)],
        [(99, 0, 0), (np.nan, 0, 0)],
    ]
    assert panorama.label_at(points).tolist() == [[c.BED, c.TABLE], [c.EMPTY, c.FLOOR], [c.EMPTY, c.EMPTY]]
    assert panorama.label_at((-1.5, 2, 0.3)) == c.BED
    with pytest.raises(InputError, match=r"\(4, 2\)"):
        panorama.label_at(np.zeros((4, 2)))


def at(room, plan, x, y):
    return plan[tuple(room.grid.locate(np.array([x, y, 0]))[0][:2])]


def test_predicted_free_space(panorama, corner):
    under_table, doorway, behind_wall = (1.0, 1.06), (EAST, -0.75), (0, NORTH + 0.4)
    assert at(panorama, panorama.free_space(0.1, 0.3, predicted=True), *under_table)
    assert not at(panorama, panorama.free_space(0.1, 1.0, predicted=True), *under_table)
    assert at(panorama, panorama.free_space(0.3, 1.8, predicted=True), *doorway)
    assert not at(panorama, panorama.free_space(0.5, 1.8, predicted=True), *doorway)
    assert not at(panorama, panorama.free_space(0.3, 2.2, predicted=True), *doorway)
    assert not at(panorama, panorama.free_space(0, 0.3, predicted=True), *behind_wall)
    assert not at(corner, corner.free_space(0, 0.3, predicted=True), -1.8, 0.3)  # never predicted
    for radius, height in ((-1, 1), (np.nan, 1), (0.2, 0), (0.2, np.inf)):
        with pytest.raises(InputError, match="metres"):
            panorama.free_space(radius, height)


def test_a_noisy_or_missing_floor_is_free_and_a_low_thing_or_a_drop_is_not():
    book = between(c.OBJECTS, (0.9, 1.2), (-1.1, -0.8), (0, 0.07))
    room = build([*shell(), book])
    labels, visibility, depth = room.labels.copy(), room.visibility.copy(), room.views[0].frame.depth.copy()
    x, y, _ = np.moveaxis(room.grid.centres()[:, :, 0], -1, 0)
    noisy, lost, nadir, drop = (np.hypot(x - a, y - b) < 0.3 for a, b in ((1, 1), (-1, 0), (0, 0), (-1, 1.2)))
    labels[noisy, 1] = c.OBJECTS
    labels[lost | nadir | drop, 0] = c.EMPTY
    visibility[nadir, 0], visibility[drop, 0] = OUT_OF_VIEW, SEEN_FREE
    index, _ = room.grid.locate(room.points)
    columns = tuple(index[:, :2].clip(0, np.subtract(x.shape, 1)).T)
    depth[depth > 0] *= ~(nadir | drop)[columns]
    room = changed(
        room, labels=labels, visibility=visibility, frame=replace(room.views[0].frame, depth=depth)
    )
    cells = room.occupancy(0.5, predicted=True)
    assert (cells[noisy | lost | nadir] == FREE).all()
    assert (cells[drop] == UNKNOWN).all()
    assert at(room, cells, 1.05, -0.95) == OCCUPIED
    seen = room.occupancy(0.5)
    assert (seen[noisy | lost] == FREE).all() and (seen[nadir | drop] == UNKNOWN).all()


@pytest.mark.parametrize("radius", [0.03, 0.17, 0.31])
def test_free_space_agrees_with_brute_force(radius):
    room = build(shell() + furniture(), SMALL)
    blocked = np.argwhere(np.pad(room.occupancy(1.0) != 0, 1, constant_values=True)) - 1
    free = room.free_space(radius, 1.0)
    for cell in np.argwhere(np.ones_like(free))[::7]:
        gap = np.linalg.norm(np.maximum(np.abs(blocked - cell) - 0.5, 0), axis=1).min() * room.voxel_size
        assert free[tuple(cell)] == (gap >= radius)
