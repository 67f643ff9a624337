"""Spaces, walls and holes from the columns that a noisy 3D network would give."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from built_rooms import (
    EAST,
    HEIGHT,
    NORTH,
    PINHOLE,
    SOUTH,
    WEST,
    between,
    build,
    changed,
    pose,
    slabs,
    walls_of,
)
from pytest import approx
from scipy import ndimage
from scipy.special import softmax

import wholeroom
from wholeroom import classes as c
from wholeroom.analysis.navigation import OCCUPIED, UNKNOWN
from wholeroom.cameras import Panorama
from wholeroom.categories import CATEGORY_INDEX, HOLES, NO_CATEGORY, ROOM_TYPES
from wholeroom.export import describe
from wholeroom.export.plan import floor_plan
from wholeroom.scene.extraction.spaces import without_outside
from wholeroom.scene.parts import Columns
from wholeroom.scene.storage.archive import room_npz
from wholeroom.volume.grid import OUT_OF_VIEW, SEEN_SURFACE

ROOM = shapely.box(WEST, SOUTH, EAST, NORTH)
HALL = shapely.box(EAST + 0.18, SOUTH, EAST + 1.5, 0.6)
PARTITION = shapely.LineString([(-1, SOUTH), (-1, -0.4)])
HOLES_IN_WALLS = [  # kind, ends, bottom and top
    ("door", [(EAST, -1.2), (EAST, -0.3)], 0, 2.05),
    ("door", [(EAST + 0.18, -1.2), (EAST + 0.18, -0.3)], 0, 2.05),
    ("window", [(0.4, NORTH), (1.9, NORTH)], 0.9, 2.1),
    ("window", [(WEST, -1.65), (WEST, -1.15)], 0.9, 2.1),  # which the partition hides
]
BUSH, CRATE, STOOL = (1.6, 3.0), (4.3, -0.9), (0.5, 1.0)


def with_columns(room, spaces, holes=(), partition=None, seed=0):
    """`spaces` are polygons, the camera's first. It is a kitchen, and the others are corridors."""
    rng, centres = np.random.default_rng(seed), room.grid.centres()[:, :, 0, :2]
    points = shapely.points(centres)

    def noisy(array, spread):
        noise = ndimage.gaussian_filter(rng.normal(size=array.shape), 2, axes=(0, 1))
        return ndimage.gaussian_filter(array, 0.6, axes=(0, 1)) + spread * noise / noise.std()

    rings = [np.array(space.exterior.coords) for space in spaces]
    edges = np.array([ring[k : k + 2] for ring in rings for k in range(len(ring) - 1)])
    gaps = shapely.distance(points[..., None], shapely.linestrings(edges))
    if partition:
        edges, gaps = (
            np.vstack([edges, [partition.coords]]),
            np.dstack([gaps, partition.distance(points) - 0.04]),
        )
    numbers = sum((n + 1) * space.contains(points) for n, space in enumerate(spaces)) * (gaps.min(2) > 0)
    angles = 2 * np.arctan2(*(edges[:, 1] - edges[:, 0]).T[::-1])[gaps.argmin(2)]
    kinds, heights = np.zeros(numbers.shape, int), np.zeros((*numbers.shape, 2))
    for kind, ends, *levels in holes:
        band = shapely.LineString(ends).buffer(0.12, cap_style="flat").contains(points)
        kinds[band], heights[ndimage.binary_dilation(band, iterations=2)] = HOLES.index(kind), levels
    types = np.where(numbers == 1, ROOM_TYPES.index("kitchen"), ROOM_TYPES.index("corridor"))
    columns = Columns(
        softmax(noisy(6 * np.eye(3)[numbers.clip(0, 2)], 0.5), -1),
        noisy(np.where(numbers, 1, -1) * np.abs(gaps.min(2)).clip(0, 0.5), 0.02),
        noisy(np.dstack([np.cos(angles), np.sin(angles)]), 0.05),
        softmax(noisy(6 * np.eye(4)[kinds], 0.5), -1),
        noisy(heights, 0.02),
        noisy(6 * np.eye(len(ROOM_TYPES))[types], 0.5),
    )
    return changed(room, columns=columns)


def flat(*view):
    """The room and the hall, with a bush outside the window. Its glass gives no depth."""
    north, east = (NORTH, NORTH + 0.04), (EAST, EAST + 0.18)
    south, _, _, west = walls_of([(WEST, SOUTH), (EAST + 1.5, SOUTH), (EAST, NORTH), (WEST, NORTH)])
    boxes = [
        *slabs((WEST, EAST + 1.5), (SOUTH, NORTH)),
        between(c.FLOOR, (-2, 4), (NORTH, 3.2), (-0.04, 0)),
        *(south, west),
        *(between(c.WALL, x, north, (0, HEIGHT)) for x in ((WEST, 0.4), (1.9, EAST))),
        *(between(c.WALL, (0.4, 1.9), north, z) for z in ((0, 0.9), (2.1, HEIGHT))),
        *(between(c.WALL, east, y, (0, HEIGHT)) for y in ((SOUTH, -1.2), (-0.3, NORTH))),
        between(c.WALL, east, (-1.2, -0.3), (2.05, HEIGHT)),
        between(c.WALL, (EAST + 1.5, EAST + 1.54), (SOUTH, 0.6), (0, HEIGHT)),
        between(c.WALL, (-1.04, -0.96), (SOUTH, -0.4), (0, HEIGHT)),
        *(
            between(c.OBJECTS, (x - 0.1, x + 0.1), (y - 0.1, y + 0.1), (0, 1.3))
            for x, y in (BUSH, CRATE, STOOL)
        ),
    ]
    return build(boxes, *view)


@pytest.fixture(scope="module")
def panorama():
    return flat()


@pytest.fixture(scope="module")
def room(panorama):
    return with_columns(panorama, [ROOM, HALL], HOLES_IN_WALLS, PARTITION)


@pytest.mark.parametrize("seed", range(3))
def test_spaces_walls_and_holes(panorama, seed):
    room = with_columns(panorama, [ROOM, HALL], HOLES_IN_WALLS, PARTITION, seed)
    kitchen, hall = room.spaces
    assert (kitchen.room_type, kitchen.closed, hall.room_type, hall.closed) == (
        "kitchen",
        True,
        "corridor",
        False,
    )
    assert len(kitchen.outline) == 4 and shapely.Polygon(kitchen.outline).hausdorff_distance(ROOM) < 0.01
    assert shapely.Polygon(hall.outline).hausdorff_distance(HALL) < 0.08
    *walls, partition = room.walls
    assert [wall.start for wall in walls] == [wall.end for wall in walls[-1:] + walls[:-1]]
    assert sorted(wall.length for wall in walls) == approx([room.size.width] * 2 + [room.size.length] * 2)
    assert [wall.partition for wall in room.walls] == [False] * 4 + [True]
    assert shapely.LineString([partition.start, partition.end]).hausdorff_distance(PARTITION) < 0.12

    (door,), (window,) = room.doors, room.windows
    assert (*door.centre, *door.size) == approx((EAST, -0.75, 1.025, 0.9, 0.1, 2.05), abs=0.08)
    assert (*window.centre, *window.size) == approx((1.15, NORTH, 1.5, 1.5, 0.1, 1.2), abs=0.08)
    assert (door.space, door.leads_to, window.space, window.leads_to, room.openings) == (0, 1, 0, None, [])
    assert [*walls[door.wall].outwards, *walls[window.wall].outwards] == approx([1, 0, 0, 1])
    assert (np.cos(door.facing), window.facing, window.yaw) == approx((-1, -np.pi / 2, 0))


def test_only_what_the_partition_hides_of_a_wall_is_unseen(room):
    south = next(wall for wall in room.walls if wall.outwards[1] < -0.9)
    ((first, last),) = south.seen_stretches
    assert (WEST + first, WEST + last) == approx((-1, EAST), abs=0.15)
    assert south.seen == approx((last - first) / south.length)


@pytest.mark.parametrize("degrees", [0, 3, 20, -41])
@pytest.mark.parametrize(
    "corners",
    [
        [(-1.4, -1), (1.9, -1), (1.9, 0.4), (0.7, 0.4), (0.7, 1.5), (-1.4, 1.5)],
        [(-1.4, -1), (1.9, -1), (1.9, 0.4), (0.5, 1.5), (-1.4, 1.5)],
    ],
    ids=["L-shaped", "chamfered"],
)
def test_walls_meet_at_any_angle_and_are_square_where_the_room_is(corners, degrees):
    true = shapely.affinity.rotate(shapely.Polygon(corners), degrees, (0, 0))
    room = build(slabs((-2.6, 2.6), (-2.3, 2.6)) + walls_of(true.exterior.coords[:-1]))
    room = with_columns(room, [true])
    assert (
        len(room.walls) == len(corners)
        and shapely.Polygon(room.spaces[0].outline).hausdorff_distance(true) < 0.03
    )
    cosines = np.abs([wall.along @ room.walls[n - 1].along for n, wall in enumerate(room.walls)])
    assert np.count_nonzero(cosines < 1e-9) == (6 if len(corners) == 6 else 3)
    assert (room.size.length, room.size.width) == approx((3.3, 2.5), abs=0.02)


def test_a_frame_keeps_seen_predicted_and_unknown_apart():
    room = with_columns(flat(PINHOLE, pose(0.9, -0.1)), [ROOM, HALL], HOLES_IN_WALLS, PARTITION)
    (space,) = room.spaces
    assert not space.closed and (room.floor_area, room.size.length, room.size.width) == (None,) * 3
    assert not shapely.Polygon(space.outline).contains(shapely.Point(-1.8, -1.4))
    seen = {tuple(wall.outwards.round()): wall.seen for wall in room.walls if wall.seen}
    assert seen.keys() == {(1, 0), (0, 1)} and 0.3 < min(seen.values()) <= max(seen.values()) < 0.9
    assert len(room.windows) == 1 and room.doors == []


def test_what_is_outside_goes_and_is_never_free(room):
    voxels, _ = without_outside(room.voxels, room.points, np.zeros(2), True)
    cleared, places = replace(room, voxels=voxels), [(*place, 0.5) for place in (BUSH, CRATE, STOOL)]
    assert room.label_at(places).tolist() == [c.OBJECTS] * 3
    assert cleared.label_at(places).tolist() == [c.EMPTY, c.OBJECTS, c.OBJECTS]
    indoors = (ROOM | HALL).buffer(0.2).contains(shapely.points(room.grid.centres()[:, :, 0, :2]))
    for name in ("labels", "confidence", "visibility"):
        assert np.array_equal(getattr(cleared, name)[indoors], getattr(room, name)[indoors])
    bush = tuple(room.grid.locate(np.array(places[0]))[0][:2])
    for predicted in (False, True):
        before, after = (own.occupancy(0.5, predicted=predicted) for own in (room, cleared))
        assert (before[bush], after[bush]) == (OCCUPIED, UNKNOWN) and (
            after[after != before] == UNKNOWN
        ).all()


def with_categories(room, name, where):
    """The measured voxels in the polygon `where` have this category, and no others have any."""
    inside = where.contains(shapely.points(room.grid.centres()[:, :, 0, :2]))[..., None]
    own = inside & (room.visibility == SEEN_SURFACE)
    return changed(room, categories=np.where(own, CATEGORY_INDEX[name], NO_CATEGORY).astype(np.uint8))


@pytest.mark.parametrize(
    ("pixels", "eyes", "count", "label"),
    [
        ("wall", [(0, 0)], 2, c.OBJECTS),
        ("window", [(0, 0)], 1, c.EMPTY),
        ("mirror", [(0, 0)], 1, c.EMPTY),
        ("window", [(0, 0), (4, -1)], 2, c.OBJECTS),
    ],
)
def test_a_space_behind_glass_goes_unless_the_camera_was_there(room, pixels, eyes, count, label):
    room = with_categories(room, pixels, HALL.buffer(0.1))
    voxels, structure = without_outside(room.voxels, room.points, np.array(eyes), True)
    assert len(structure.spaces) == count
    assert replace(room, voxels=voxels).label_at([(*CRATE, 0.5)]) == [label]


def test_a_space_with_no_way_in_is_not_listed_but_keeps_its_voxels(panorama):
    room = with_columns(panorama, [ROOM, HALL])
    voxels, structure = without_outside(room.voxels, room.points, np.zeros(2), True)
    assert len(structure.spaces) == 1
    assert replace(room, voxels=voxels).label_at([(*CRATE, 0.5)]) == [c.OBJECTS]


def test_a_patio_behind_a_window_goes_though_the_network_takes_it_for_a_room(panorama):
    room = with_columns(panorama, [ROOM, HALL, shapely.box(0, NORTH + 0.18, 3, 3.2)], HOLES_IN_WALLS)
    voxels, _ = without_outside(room.voxels, room.points, np.zeros(2), True)
    places = [(*place, 0.5) for place in (BUSH, CRATE)]
    assert replace(room, voxels=voxels).label_at(places).tolist() == [c.EMPTY, c.OBJECTS]


def test_a_room_is_one_space_though_the_network_parts_it_where_nothing_stands():
    room = build(
        slabs((WEST, EAST), (SOUTH, NORTH)) + walls_of(shapely.orient_polygons(ROOM).exterior.coords[:-1])
    )
    halves = [shapely.box(WEST, SOUTH, EAST, 0.8), shapely.box(WEST, 0.98, EAST, NORTH)]
    (space,) = with_columns(room, halves, [("opening", [(WEST, 0.8), (EAST, 0.8)], 0, 2.3)]).spaces
    assert space.area == approx(ROOM.area, abs=0.05) and len(space.walls) == 4


def test_a_space_that_leaks_under_a_lintel_ends_there_and_an_alcove_stays(panorama):
    leaking = ROOM | shapely.box(0.4, NORTH, 1.9, 3.2)
    assert with_columns(panorama, [leaking]).floor_area == approx(ROOM.area, abs=0.05)
    alcove = build(
        slabs((WEST, EAST), (SOUTH, 3.2)) + walls_of(shapely.orient_polygons(leaking).exterior.coords[:-1])
    )
    assert with_columns(alcove, [leaking]).floor_area == approx(leaking.area, abs=0.15)


def test_a_door_beside_a_window_is_a_hole_of_its_own(panorama):
    holes = [
        ("window", [(1.2, NORTH), (1.9, NORTH)], 0.9, 2.1),
        ("door", [(0.4, NORTH), (1.2, NORTH)], 0, 2),
    ]
    room = with_columns(panorama, [ROOM], holes)
    assert [hole.size[0] for hole in room.doors + room.windows] == approx([0.8, 0.7], abs=0.08)


@pytest.mark.parametrize(
    ("pixels", "count"),
    [("picture", 0), ("cabinet", 0), ("curtain", 0), ("clothes", 0), ("door", 1), ("wall", 1)],
)
def test_a_poster_a_cupboard_or_a_curtain_is_no_door(panorama, pixels, count):
    room = with_columns(panorama, [ROOM], [("door", [(1, SOUTH), (1.9, SOUTH)], 0, 2)])
    room = with_categories(room, pixels, shapely.box(1, SOUTH - 0.2, 1.9, SOUTH + 0.2))
    assert len(changed(room, coloured=True).doors) == count
    assert len(room.doors) == 1  # depth alone cannot tell


def test_a_strip_of_wall_that_is_taken_for_ceiling_gives_no_height(panorama):
    room = with_columns(panorama, [ROOM])
    labels = np.where(room.labels == c.CEILING, c.EMPTY, room.labels).astype(np.uint8)
    labels[..., 22:25][labels[..., 22:25] == c.WALL] = c.CEILING
    assert room.size.height == approx(HEIGHT, abs=0.02)
    assert changed(room, labels=labels).size.height is None


def test_a_false_door_that_was_seen_through_is_an_opening(panorama):
    room = with_columns(panorama, [ROOM], [("door", [(EAST, -1.2), (EAST, -0.3)], 0, 2)])
    room = changed(
        with_categories(room, "clothes", shapely.box(EAST - 0.2, -2, EAST + 0.2, 0)), coloured=True
    )
    assert [hole.category for hole in room.structure.holes] == ["opening"]


@pytest.mark.parametrize(
    ("pixels", "width", "count"), [("curtain", 0.45, 0), ("blind", 0.45, 1), ("curtain", 1, 1)]
)
def test_a_sliver_of_curtain_is_no_window(panorama, pixels, width, count):
    room = with_columns(panorama, [ROOM], [("window", [(1, SOUTH), (1 + width, SOUTH)], 0.9, 2)])
    room = with_categories(room, pixels, shapely.box(1, SOUTH - 0.2, 2, SOUTH + 0.2))
    assert len(changed(room, coloured=True).windows) == count


@pytest.mark.parametrize(("probability", "name"), [(0.55, "bathroom"), (0.45, None), (0.1, None)])
def test_part_of_a_room_has_a_type_only_if_it_is_likelier_than_not(room, probability, name):
    odds = np.where(np.array(ROOM_TYPES) == "bathroom", 13 * probability / (1 - probability), 1)
    columns = replace(room.voxels.columns, room_type=np.tile(np.log(odds), (*room.grid.shape[:2], 1)))
    whole, glimpsed = changed(room, columns=columns).spaces
    assert (whole.room_type, glimpsed.room_type) == ("bathroom", name)


@pytest.mark.parametrize(("pixels", "name"), [("toilet", "bathroom"), ("printer", None)])
def test_part_of_a_room_is_a_bathroom_only_if_a_fitting_shows(room, pixels, name):
    logits = 6.0 * (np.array(ROOM_TYPES) == "bathroom")
    columns = replace(room.voxels.columns, room_type=np.tile(logits, (*room.grid.shape[:2], 1)))
    fitted = with_categories(changed(room, columns=columns), pixels, shapely.box(-9, -9, 9, 9))
    assert [space.room_type for space in fitted.spaces] == ["bathroom", name]


@pytest.mark.parametrize(("edge", "count"), [(0.8, 0), (1.2, 0), (1.5, 1)])
def test_a_door_that_is_mostly_out_of_view_is_not_listed(panorama, edge, count):
    room = with_columns(panorama, [ROOM], [("door", [(1, SOUTH), (1.9, SOUTH)], 0, 2)])
    x, y, _ = np.moveaxis(room.grid.centres(), -1, 0)
    cropped = np.where((y < SOUTH + 0.1) & (x > edge), OUT_OF_VIEW, room.visibility).astype(np.uint8)
    assert len(room.doors) == 1 and len(changed(room, visibility=cropped).doors) == count


def test_nothing_goes_when_the_network_finds_no_room(room):
    columns = replace(room.voxels.columns, space=np.eye(3)[np.zeros(room.grid.shape[:2], int)])
    columns = replace(columns, distance=np.full_like(columns.distance, -0.5))
    voxels, structure = without_outside(replace(room.voxels, columns=columns), room.points, np.zeros(2), True)
    assert np.array_equal(voxels.labels, room.labels) and structure.spaces[0].area > 0.8 * ROOM.area


def test_any_columns_give_simple_outlines_with_their_walls_on_them(room):
    rng, counts = np.random.default_rng(0), []
    for _ in range(15):
        fields = {
            name: ndimage.gaussian_filter(rng.normal(size=array.shape), rng.uniform(1, 5), axes=(0, 1))
            for name, array in vars(room.voxels.columns).items()
        }
        fields = {name: array / array.std() for name, array in fields.items()}
        fields |= {name: softmax(3 * fields[name], -1) for name in ("space", "hole")}
        odd = changed(room, columns=Columns(**fields | {"distance": 0.1 * fields["distance"] + 0.1}))
        for space in filter(lambda space: len(space.outline), odd.spaces):
            ring = shapely.LinearRing(space.outline)
            assert ring.is_simple and ring.is_ccw and space.area == approx(shapely.Polygon(ring).area)
            assert all(ring.distance(shapely.Point(w.start)) < 1e-6 for w in space.walls if not w.partition)
            counts.append(len(space.outline))
    assert len(counts) > 30 and max(counts) > 12


def test_it_is_stored_reported_and_drawn(room, tmp_path):
    (tmp_path / "room.npz").write_bytes(room_npz(room))
    loaded = wholeroom.load(tmp_path)
    assert loaded.structure.holes == room.structure.holes and loaded.walls == room.walls
    report = describe(loaded)
    assert report == describe(room) and report["spaces"][0]["walls"] == report["walls"]
    assert [space["room_type"] for space in report["spaces"]] == ["kitchen", "corridor"]
    assert (report["doors"][0]["leads_to"], len(report["windows"]), report["openings"]) == (1, 1, [])
    titles = [title.text for title in ElementTree.fromstring(floor_plan(loaded)).findall(".//{*}title")]
    assert f"door, {room.doors[0].size[0]:.2f} × {room.doors[0].size[2]:.2f} m" in titles


@pytest.mark.parametrize(("name", "column"), [("holes", 0), ("holes", 1), ("holes", 3), ("walls", 0)])
def test_a_stored_index_that_points_nowhere_is_refused(room, tmp_path, name, column):
    arrays = dict(np.load(io.BytesIO(room_npz(room))))
    arrays[name][-1, column] = 17
    np.savez(tmp_path / "room.npz", **arrays)
    with pytest.raises(wholeroom.InputError, match=f"'{name}' has the wrong"):
        wholeroom.load(tmp_path)


def room_of(corners, plan=None):
    """A panorama of bare walls at `corners`, whose columns show the polygon `plan`."""
    room = build(slabs((-2.7, 3.4), (-2.3, 3.1)) + walls_of(corners), Panorama(384, 192))
    return with_columns(room, [shapely.Polygon(plan or corners)])


def off_by(room, corners):
    """The most that a corner is off, in metres, if the room has as many."""
    assert len(room.walls) == len(corners)
    return shapely.MultiPoint(room.spaces[0].outline).hausdorff_distance(shapely.MultiPoint(corners))


@pytest.mark.parametrize("left", [-0.9, 1.2], ids=["seen", "with one side hidden"])
def test_a_bay_slants_though_the_columns_make_it_square(left):
    def with_bay(*places):
        bay = [(left + x, y) for x, y in zip(places, (1, 1.5, 1.5, 1), strict=True)]
        return [(-2, -1.2), (3.2, -1.2), (3.2, 1), *bay, (-2, 1)]

    true = with_bay(1.6, 1.2, 0.4, 0)
    assert off_by(room_of(true, with_bay(1.4, 1.4, 0.2, 0.2)), true) < 0.045


def test_a_hidden_wall_starts_where_the_wall_that_hides_it_ends():
    def with_step(y):
        return [(3, -1.5), (3, 2.8), (-2.5, 2.8), (-2.5, y), (-1, y), (-1, -1.5)]

    assert off_by(room_of(with_step(1.0), with_step(0.84)), with_step(1.0)) < 0.05


def test_a_corner_that_was_not_measured_is_square():
    plain = [(-2, -1.5), (3, -1.5), (3, 2.8), (-2, 2.8)]
    chamfered = [*plain[:2], (3, 1.5), (1.5, 2.8), plain[3]]
    room = room_of(chamfered)
    assert off_by(room, chamfered) < 0.03
    near = room.points[np.linalg.norm(room.points[:, :2] - (3, 2.8), axis=1) > 1.6]
    outline = without_outside(room.voxels, near, np.zeros(2), True)[1].spaces[0].outline
    assert shapely.MultiPoint(outline).hausdorff_distance(shapely.MultiPoint(plain)) < 0.02


def test_a_step_stays_only_if_the_points_show_it():
    plain = [(-2, -1.5), (3, -1.5), (3, 2), (-2, 2)]
    stepped = [*plain[:3], (-1.4, 2), (-1.4, 1.5), (-2, 1.5)]
    assert off_by(room_of(plain, stepped), plain) < 0.02
    assert off_by(room_of(stepped), stepped) < 0.02


def test_a_wall_is_nearly_square_only_in_a_crooked_room():
    crooked = [(-2, -1.8), (2.5, -1.8), (2.6, 2.8), (-2, 2)]
    assert off_by(room_of(crooked), crooked) < 0.02
    walls = room_of([(-2, -1.8), (2.5, -1.8), (2.56, 2), (-2, 2)]).walls
    assert [wall.along @ walls[n - 1].along for n, wall in enumerate(walls)] == approx([0] * 4, abs=1e-9)


def test_rough_depth_that_bends_a_far_wall_leaves_the_room_square():
    bent = [(-2, -1.2), (3.2, -1.2), (3.2, 1.7), (-2, 1.2)]
    room, rng = room_of(bent), np.random.default_rng(0)
    assert off_by(room, bent) < 0.02
    rough = room.points + rng.normal(0, (0.06, 0.06, 0), room.points.shape)
    structure = without_outside(room.voxels, rough, np.zeros(2), True)[1]
    walls = structure.spaces[0].walls
    assert structure.is_rough and not room.structure.is_rough
    assert [wall.along @ walls[n - 1].along for n, wall in enumerate(walls)] == approx([0] * 4, abs=1e-9)
