"""Things from votes, against rooms whose every box is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from built_rooms import PINHOLE, between, build, cast, changed, furniture, pose, shell
from pytest import approx
from voted_rooms import FURNITURE, Thing, voted

import wholeroom
from wholeroom import classes as c
from wholeroom.analysis.navigation import FREE, OCCUPIED, occupancy
from wholeroom.cameras import Panorama
from wholeroom.categories import CATEGORY_INDEX, NO_CATEGORY
from wholeroom.completion.pixels.instances import label_instances
from wholeroom.completion.pixels.prediction import PixelPrediction
from wholeroom.export import describe
from wholeroom.scene.extraction.refitting import refitted
from wholeroom.scene.extraction.things import find_things
from wholeroom.scene.parts import Box, LabelledMesh
from wholeroom.scene.parts.predictions import Surfaces, encode_shapes
from wholeroom.volume.grid import OUT_OF_VIEW, SEEN_SURFACE


@pytest.fixture(scope="module")
def built():
    return build(shell() + furniture(), Panorama(256, 128))


def decoded(room):
    voxels, instances = find_things(room.voxels)
    return replace(room, voxels=voxels, stored_instances=instances)


def only(room, category):
    (box,) = (box for box in room.instances.boxes if box.category == category)
    return box


@pytest.mark.parametrize("seed", range(3))
def test_each_thing_is_listed_once_with_its_whole_box_front_and_support(built, seed):
    room = decoded(voted(built, FURNITURE, seed))
    boxes = room.instances.boxes
    assert [box.id for box in boxes] == list(range(1, len(FURNITURE) + 1)) and boxes[-1].name == "window"
    for thing in FURNITURE:
        box = min(boxes, key=lambda box: np.linalg.norm(np.subtract(box.centre, thing.centre)))
        assert box.category == thing.category and box.centre == approx(thing.centre, abs=0.03)
        assert box.size == approx((*sorted(thing.size[:2])[::-1], thing.size[2]), abs=0.05)
        assert abs(box.yaw) <= np.pi / 2
        if thing.size[0] != thing.size[1]:
            assert abs(np.cos(box.yaw - thing.yaw)) == approx(int(thing.size[0] > thing.size[1]), abs=0.03)
        if thing.category == "lamp":
            assert (box.facing, box.support) == (None, only(room, "desk").id)
        else:
            assert np.sin(box.facing - thing.yaw) == approx(1, abs=0.01) and box.support == thing.support
        assert box.contains(room.grid.centres()[room.voxel_instances == box.id], 0.1).all()
    assert np.array_equal(room.voxel_instances > 0, built.labels >= c.WINDOW)
    assert np.array_equal(room.labels, built.labels)


def test_a_front_that_the_votes_disagree_on_is_unknown(built):
    votes = voted(built, FURNITURE).voxels.votes
    torn = replace(votes, facing=votes.facing * np.resize([1, -1], len(votes.facing))[:, None])
    assert only(decoded(changed(built, votes=torn)), "sofa").facing is None


def test_two_guesses_at_one_thing_list_only_the_surer(built):
    votes = voted(built, FURNITURE, outliers=0).voxels.votes
    bed = built.labels[tuple(votes.voxel.T)] == c.BED
    foot = bed & (votes.voxel[:, 0] > np.median(votes.voxel[bed, 0]))
    centre, quality = votes.centre + np.outer(foot, (1.1, 0, 0)), votes.quality - 0.1 * foot
    room = decoded(changed(built, votes=replace(votes, centre=centre, quality=quality)))
    (true,) = (thing for thing in FURNITURE if thing.category == "bed")
    assert only(room, "bed").centre == approx(true.centre, abs=0.03)


def test_a_patch_of_another_class_takes_its_things_class(built):
    room, labels = voted(built, FURNITURE, outliers=0), built.labels.copy()
    labels[(labels == c.SOFA) & (built.grid.centres()[..., 0] > -0.5)] = c.CHAIR
    assert np.array_equal(decoded(changed(room, labels=labels)).labels, built.labels)


def test_pixels_outvote_doubtful_votes_on_the_category(built):
    votes = voted(built, FURNITURE).voxels.votes
    seen = (built.labels == c.FURNITURE) & (built.visibility == SEEN_SURFACE)
    categories = np.where(seen, CATEGORY_INDEX["fridge"], NO_CATEGORY).astype(np.uint8)
    labels = np.where(seen, c.OBJECTS, built.labels).astype(np.uint8)
    room = changed(built, votes=replace(votes, categories=votes.categories / 2))
    room = decoded(changed(room, labels=labels, categories=categories))
    assert only(room, "fridge").name == "objects" and not (room.labels == c.FURNITURE).any()


def test_what_is_doubtful_unseen_or_long_and_nameless_is_not_listed_and_nothing_measured_goes(built):
    changes = {"sofa": {"quality": 0.1}}
    room = voted(built, [replace(thing, **changes.get(thing.category, {})) for thing in FURNITURE])
    heap = between(c.OBJECTS, (-1, 2), (-1, -0.7), (0, 0.4))
    cluttered = voted(build([*shell(), heap], Panorama(256, 128)), [Thing("other", heap.centre, heap.size)])
    assert decoded(cluttered).objects == []
    assert np.array_equal(decoded(cluttered).labels, cluttered.labels)

    bed = built.labels == c.BED
    bed &= built.grid.centres()[..., 1] < 2.3  # the rest lies in the wall's columns
    bed &= built.grid.centres()[..., 0] > -2
    unseen = np.where(built.labels == c.BED, OUT_OF_VIEW, built.visibility).astype(np.uint8)
    room = decoded(changed(room, visibility=unseen))
    assert not {"sofa", "bed"} & {box.name for box in room.objects}
    assert np.array_equal(room.labels == c.SOFA, built.labels == c.SOFA)
    assert (room.labels[bed] == np.where(np.nonzero(bed)[2] == 0, c.FLOOR, c.EMPTY)).all()
    assert (room.confidence[bed] > 0).all()


def test_floating_specks_go_but_a_measured_one_still_stops_a_robot(built):
    labels, visibility = built.labels.copy(), built.visibility.copy()
    places = [[0.0, 0.5, 1.9], [0.5, 0.0, 1.9], [0.5, -1.0, 0.5], [0.5, 0.5, 1.9]]
    where = tuple(built.grid.locate(np.array(places))[0].T)
    labels[where] = c.OBJECTS, c.WALL, c.OBJECTS, c.OBJECTS
    visibility[where] = OUT_OF_VIEW, OUT_OF_VIEW, SEEN_SURFACE, SEEN_SURFACE
    lamp = tuple(slice(axis[3] - 1, axis[3] + 2) for axis in where)  # too large for a speck
    labels[lamp], visibility[lamp] = c.OBJECTS, SEEN_SURFACE
    room = decoded(voted(changed(built, labels=labels, visibility=visibility), FURNITURE))
    assert room.label_at(places).tolist() == [c.EMPTY, c.EMPTY, c.EMPTY, c.OBJECTS]
    assert len(room.instances.boxes) == len(FURNITURE)
    cell = where[0][2], where[1][2]
    for predicted in False, True:
        assert occupancy(built, 0.8, predicted)[cell] == FREE
        assert occupancy(room, 0.8, predicted)[cell] == OCCUPIED


def test_a_faint_trail_behind_a_thing_goes_with_what_is_left_of_it(built):
    labels, visibility = built.labels.copy(), built.visibility.copy()
    x, y, z = built.grid.locate(np.array([0.0, 0.0, 1.6]))[0]
    trail = np.s_[x : x + 9, y : y + 3, z : z + 3]
    labels[trail], visibility[trail] = c.SOFA, SEEN_SURFACE
    room = voted(changed(built, labels=labels, visibility=visibility), FURNITURE)
    seen = np.argwhere(visibility == SEEN_SURFACE)
    firm = (seen[:, 0] >= x + 4) & (seen[:, 0] < x + 7) & (labels[*seen.T] == c.SOFA) & (seen[:, 2] >= z)
    unfaint, faint = (
        decoded(changed(room, surfaces=Surfaces(seen, None, own))) for own in (firm & False, ~firm)
    )
    assert unfaint.labels[trail].all()
    assert not faint.labels[trail].any() and not faint.confidence[trail].any()
    assert np.array_equal(faint.labels, built.labels)  # floors, walls and listed things are faint here too


@pytest.mark.parametrize(
    ("quality", "probability", "listed"),
    [(0.3, 0.9, ["lamp"]), (0.28, 0.5, []), (0.33, 0.5, ["other"]), (0.8, 0.5, ["lamp"])],
)
def test_an_unsure_object_loses_its_name_and_then_its_place(built, quality, probability, listed):
    room = voted(built, FURNITURE, outliers=0)
    votes, lamp = room.voxels.votes, CATEGORY_INDEX["lamp"]
    own = votes.categories.argmax(1) == lamp
    odds = np.full(votes.categories.shape[1], 1e-9)
    odds[[lamp, CATEGORY_INDEX["plant"], CATEGORY_INDEX["bag"]]] = probability, *[(1 - probability) / 2] * 2
    seen = np.count_nonzero(room.visibility[*votes.voxel[own].T] == SEEN_SURFACE)
    votes = replace(
        votes,
        categories=np.where(own[:, None], np.log(odds), votes.categories),
        quality=np.where(own, quality * (seen + 20) / seen, votes.quality),
    )
    boxes = decoded(changed(room, votes=votes, categories=None)).objects
    assert [box.category for box in boxes if box.label == c.OBJECTS] == listed


def test_a_small_listed_thing_keeps_its_body_and_loses_its_crumbs(built):
    labels, visibility = built.labels.copy(), built.visibility.copy()
    x, y, z = built.grid.locate(np.array([0.5, 0.0, 1.9]))[0]
    body, crumb = np.s_[x : x + 2, y : y + 2, z : z + 3], (x + 3, y, z)
    for part in body, crumb:
        labels[part], visibility[part] = c.OBJECTS, SEEN_SURFACE
    centre = tuple(built.grid.centres_of(np.array([x + 1.5, y + 0.5, z + 1])))
    light = Thing("ceiling light", centre, (0.32, 0.16, 0.24), support="ceiling", quality=0.9)
    room = changed(built, labels=labels, visibility=visibility)
    room = decoded(voted(room, [*FURNITURE, light], outliers=0))
    assert (room.voxel_instances[body] == only(room, "ceiling light").id).all()
    assert room.labels[crumb] == c.EMPTY and room.voxel_instances[crumb] == 0


@pytest.mark.parametrize("category", ["sofa", "desk", "wardrobe"])
def test_a_box_that_is_voted_too_short_grows_to_what_was_measured(built, category):
    (true,) = (thing for thing in FURNITURE if thing.category == category)
    votes = voted(built, FURNITURE, outliers=0).voxels.votes
    own = votes.categories.argmax(1) == CATEGORY_INDEX[category]
    short = encode_shapes(np.subtract(true.size, (0.45, 0, 0)), np.array(true.yaw))
    votes = replace(votes, shape=np.where(own[:, None], short, votes.shape))
    box = only(decoded(changed(built, votes=votes)), category)
    assert box.size == approx(true.size, abs=0.15) and box.centre == approx(true.centre, abs=0.08)


def test_a_misplaced_box_follows_its_points_and_ignores_stray_ones():
    box, rng = Box(c.CHAIR, (1, 2, 0.45), (0.5, 0.4, 0.9), np.pi / 2, 1, 1, "chair"), np.random.default_rng(0)
    back = rng.uniform((1.4, 1.8, 0.4), (1.4, 2.2, 0.85), (200, 3))  # 20 cm beyond its side at x = 1.2
    fitted = refitted(box, np.vstack([back, [[1, 2.6, 0.5]] * 3, [[3, 2, 0.5]] * 50]))
    assert fitted.footprint.min(0) == approx((0.9, 1.75)) and fitted.footprint.max(0) == approx((1.4, 2.25))
    assert (fitted.bottom, fitted.size[2]) == approx((0, 0.9))
    assert refitted(box, rng.uniform(-0.2, 0.2, (99, 3)) + box.centre).size == approx(box.size)


def test_two_halves_that_grow_into_each_other_are_one_thing(built):
    (true,) = (thing for thing in FURNITURE if thing.category == "sofa")
    votes = voted(built, FURNITURE, outliers=0).voxels.votes
    own = (votes.categories.argmax(1) == CATEGORY_INDEX["sofa"])[:, None]
    end = np.resize([0.45, -0.45], (len(own), 1)) * (np.cos(true.yaw), np.sin(true.yaw), 0)
    half = encode_shapes(np.divide(true.size, (2, 1, 1)), np.array(true.yaw))
    votes = replace(votes, centre=votes.centre + own * end, shape=np.where(own, half, votes.shape))
    room = decoded(changed(built, votes=votes))
    assert only(room, "sofa").size[0] > 1.3
    assert (room.voxel_instances[built.labels == c.SOFA] > 0).mean() > 0.9


def test_an_object_whose_category_is_doubtful_is_nameless(built):
    votes = voted(built, FURNITURE).voxels.votes
    logits = votes.categories.copy()
    lamp = logits.argmax(1) == CATEGORY_INDEX["lamp"]
    logits[np.ix_(lamp, [CATEGORY_INDEX["person"], CATEGORY_INDEX["plant"]])] = 8
    room = decoded(changed(built, votes=replace(votes, categories=logits)))
    assert only(room, "other").support == only(room, "desk").id
    rough, voxels = (
        replace(built.structure, is_rough=True),
        replace(built.voxels, votes=replace(votes, categories=logits)),
    )
    for coloured in False, True:  # without colour, it cannot be told from a blotch of rough depth
        boxes = find_things(replace(voxels, coloured=coloured), rough)[1].boxes
        assert [box.category for box in boxes].count("other") == coloured


def test_a_glimpse_of_a_flat_thing_on_a_wall_is_enough(built):
    tv = np.argwhere((built.labels == c.TV) & (built.visibility == SEEN_SURFACE))
    visibility = built.visibility.copy()
    visibility[tuple(tv[20:].T)] = OUT_OF_VIEW
    for support, count in ("wall", 1), ("object", 0):
        things = [replace(t, quality=0.42, support=support) if t.category == "tv" else t for t in FURNITURE]
        room = decoded(voted(changed(built, visibility=visibility), things, outliers=0))
        assert [box.name for box in room.objects].count("tv") == count


@pytest.mark.parametrize(
    ("doorway", "pixels", "listed"),
    [
        ((0.45, -1.2, np.pi / 2), "door", 0),  # shut
        ((0.0, -1.7, 0), "door", 0),  # open, at a right angle
        ((-1.0, -1.7, 0), "door", 1),  # another door's, so this is the only mention of it
        ((-1.0, -1.7, 0), "picture", 0),
    ],
)
def test_a_door_is_listed_once_and_a_poster_is_no_door(doorway, pixels, listed):
    part = between(c.OBJECTS, (0.41, 0.49), (-1.65, -0.8), (0, 2))
    room = build([*shell(), part], Panorama(256, 128))
    seen = (room.labels == c.OBJECTS) & (room.visibility == SEEN_SURFACE)
    room = voted(room, [Thing("door", part.centre, part.size, support="wall")])
    categories = np.where(seen, CATEGORY_INDEX[pixels], NO_CATEGORY).astype(np.uint8)
    hole = Box(c.OBJECTS, (*doorway[:2], 1), (0.85, 0.1, 2), doorway[2], 1, 1, "door")
    voxels, instances = find_things(
        replace(room.voxels, categories=categories, coloured=True),
        SimpleNamespace(holes=[hole], spaces=(), ceiling=None, is_rough=False),
    )
    assert [box.category for box in instances.boxes].count("door") == listed
    assert instances.ids.max() == len(instances.boxes) and np.array_equal(voxels.labels, room.labels)


def test_a_room_with_no_thing_lists_nothing(built):
    bare = changed(voted(built, FURNITURE), labels=built.labels * (built.labels < c.WINDOW))
    assert decoded(bare).objects == [] and not decoded(bare).voxel_instances.any()


def test_pixels_and_vertices_have_their_things_ids_even_without_depth(built):
    room, world_from_camera = decoded(voted(built, FURNITURE)), pose(0.65, -0.3)
    depth, labels = cast(shell() + furniture(), PINHOLE, world_from_camera)
    numbered = [
        replace(part, label=next((b.id for b in room.instances.boxes if owns(b, part)), 0))
        for part in shell() + furniture()
    ]
    truth = cast(numbered, PINHOLE, world_from_camera)[1]
    depth[labels == c.WINDOW] = 0
    prediction = PixelPrediction(PINHOLE, depth, np.eye(12)[labels][..., 1:], 1.4, 0, 0)
    cells = np.arange(depth.size).reshape(depth.shape)
    ids = label_instances(room.instances, room.grid, prediction, world_from_camera, (labels, cells))
    assert len(np.unique(truth)) == 9 and not ids[truth == 0].any()
    assert all(np.mean(ids[truth == number] == number) > 0.93 for number in np.unique(truth))

    vertices = np.float32([[1.1, 1.06, 0.75], [1.1, 1.06, 0], [99, 0, 0]])
    mesh = LabelledMesh(
        vertices, np.int32([[0, 1, 2]]), np.uint8([c.TABLE, c.FLOOR, c.BED]), np.ones(3, "f4")
    )
    assert replace(room, surface=mesh).surface_instances.tolist() == [only(room, "desk").id, 0, 0]


def owns(box, part):
    return box.label == part.label and box.contains(np.array(part.centre), 0.02)


def test_fronts_supports_and_ids_are_saved(built, tmp_path):
    room = decoded(voted(built, FURNITURE))
    room = changed(room, pixel_instances=(room.pixel_labels % 3).astype(np.uint16))
    loaded = wholeroom.load(room.save(tmp_path))
    assert loaded.objects == room.objects and np.array_equal(loaded.pixel_instances, room.pixel_instances)
    entries = {entry["category"]: entry for entry in describe(loaded)["objects"]}
    assert (entries["lamp"]["support"], entries["lamp"]["facing"]) == (entries["desk"]["id"], None)
    assert entries["sofa"]["facing"] == approx(np.radians(65), abs=0.02)
