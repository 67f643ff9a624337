"""`diff`, on rooms of boxes whose changes and relative pose are known exactly."""

import json
from dataclasses import replace

import browsed_pages
import numpy as np
import pytest
from built_rooms import (
    CHAIRS,
    PINHOLE,
    between,
    build,
    chair,
    furniture,
    photographed,
    pose,
    roughened,
    shell,
    slabs,
    walls_of,
)
from pytest import approx
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import wholeroom
from wholeroom import InputError
from wholeroom import classes as c
from wholeroom.analysis.changes.observed import Observed
from wholeroom.cameras import transform
from wholeroom.cli import app
from wholeroom.scene.parts import Trajectory

CRATE = between(c.OBJECTS, (2.2, 2.7), (-1.4, -0.9), (0, 0.6))
FROM, TO = (0.9, -0.7), (-1.3, 0.5)
BEFORE = [*shell(), *furniture(), *chair(*FROM, 0)]
AFTER = [*shell(), *(box for box in furniture() if box.label != c.SOFA), *chair(*TO, 1), CRATE]


def world(degrees, x, y):
    """It turns about the room's middle, so that the room stays on the grid."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = (0.6 + x, 0.4 + y, 0) - matrix[:3, :3] @ (0.6, 0.4, 0)
    return matrix


def seen_in(boxes, world_from_room, eye=(0.4, 0.2)):
    turn, camera = np.arctan2(world_from_room[1, 0], world_from_room[0, 0]), pose(0.3)
    camera[:2, 3] = eye
    moved = [
        replace(b, centre=transform(world_from_room, np.array(b.centre)), yaw=b.yaw + turn) for b in boxes
    ]
    return build(moved, world_from_camera=world_from_room @ camera)


@pytest.fixture(scope="module")
def before():
    return build(BEFORE)


@pytest.fixture(scope="module")
def after():
    return seen_in(AFTER, np.eye(4))


@pytest.mark.parametrize("degrees", [0, 192])
def test_it_finds_the_pose_and_each_kind_of_change(before, degrees):
    true = world(degrees, 0.37, -0.11)
    found = wholeroom.diff(before, seen_in(AFTER, true))
    assert found.after_from_before == approx(true, abs=0.02)
    added, removed, moved = found.changes
    assert [(own.kind, own.box.name) for own in found.changes] == [
        ("added", "objects"),
        ("removed", "sofa"),
        ("moved", "chair"),
    ]
    places = added.after, removed.before, moved.before, moved.after
    in_room = transform(np.linalg.inv(true), np.array([box.centre for box in places]))[:, :2]
    assert in_room == approx(np.array([CRATE.centre[:2], (-0.9, -0.8), FROM, TO]), abs=0.1)
    assert moved.distance == approx(np.hypot(*np.subtract(TO, FROM)), abs=0.1)
    assert (added.before, removed.after, removed.distance) == (None, None, 0)
    assert before.object(removed.before.id).name == "sofa"


def test_swapping_the_captures_swaps_added_and_removed(before, after):
    kinds = {own.box.name: own.kind for own in wholeroom.diff(after, before).changes}
    assert kinds == {"sofa": "added", "objects": "removed", "chair": "moved"}


@pytest.mark.parametrize("seed", range(2))
def test_another_place_and_a_ragged_prediction_are_no_change(before, seed):
    found = wholeroom.diff(before, roughened(seen_in(BEFORE, world(180, 0.2, 0), (2.4, -0.4)), seed))
    assert found.changes == [] and min(found.compared) > 0.3


def test_what_one_capture_did_not_see_is_no_change(before):
    """The frame faces the table and the wardrobe, and has its back to all that changed."""
    found = wholeroom.diff(before, build(AFTER, PINHOLE, pose(0.6, -0.3)))
    assert found.changes == [] and found.compared[0] < 0.5 < 0.9 < found.compared[1]


def test_a_thing_behind_a_new_screen_is_not_removed():
    screen = between(c.FURNITURE, (1.2, 1.3), (-1.5, -0.1), (0, 1.9))
    rooms = (build([*shell(), *furniture(), thing]) for thing in (CRATE, screen))
    assert [(own.kind, own.box.name) for own in wholeroom.diff(*rooms).changes] == [("added", "furniture")]


def test_another_room_is_refused(before):
    outline = [(-1.5, -1.2), (1.9, -1.2), (1.9, 1.6), (-1.5, 1.6)]
    other = build([*slabs((-1.5, 1.9), (-1.2, 1.6)), *walls_of(outline), *chair(*CHAIRS[0])])
    with pytest.raises(InputError, match="too little in common"):
        wholeroom.diff(before, other)


def test_a_symmetrical_room_is_refused_until_its_pose_is_given():
    outline = [(-2, -1.5), (2, -1.5), (2, 1.5), (-2, 1.5)]
    beds = [between(c.BED, x, (-1.5, 1.5), (0, 0.5)) for x in ((-2, -1), (1, 2))]
    room = build([*slabs((-2, 2), (-1.5, 1.5)), *walls_of(outline), *beds])
    with pytest.raises(InputError, match="more than one way"):
        wholeroom.diff(room, room)
    assert wholeroom.diff(room, room, after_from_before=np.eye(4)).changes == []


def test_bad_input_names_its_cause(before, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    for other, message in (
        (photographed(before), "later room is from a photograph"),
        (tmp_path / "nowhere", "There is no"),
        (tmp_path / "notes.txt", "not a saved room"),
    ):
        with pytest.raises(InputError, match=message):
            wholeroom.diff(before, other)
    with pytest.raises(InputError, match="nothing in common"):
        wholeroom.diff(before, before, after_from_before=world(0, 50, 0))
    with pytest.raises(InputError, match="scales"):
        wholeroom.diff(before, before, after_from_before=np.diag([2, 2, 2, 1]))


def test_the_command_writes_its_files_and_leaves_a_users_alone(before, after, tmp_path):
    words = ["diff", str(before.save(tmp_path / "a")), str(after.save(tmp_path / "b")), "-o", str(tmp_path)]
    lines = CliRunner().invoke(app, words).output.splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["added", "removed", "moved"]
    saved = json.loads((tmp_path / "changes.json").read_text())
    assert saved["changes"] == json.loads(CliRunner().invoke(app, [*words, "--json"]).output)["changes"]
    assert saved["changes"][1]["before"]["class"] == "sofa" and saved["changes"][1]["after"] is None
    (tmp_path / "changes.json").write_text("mine")
    assert isinstance(CliRunner().invoke(app, words).exception, InputError)
    assert (tmp_path / "changes.json").read_text() == "mine"


def test_the_viewer_draws_each_change_in_its_colour_and_keeps_a_title_as_text(
    before, after, chromium, tmp_path
):
    title = "</script><b>sofa"
    sofa = next(box for box in before.objects if box.name == "sofa")
    page_file, _ = wholeroom.diff(before.renamed(sofa, title), after).save(tmp_path)
    with browsed_pages.launched(chromium) as browser, browsed_pages.visiting(browser) as visit:
        page = visit(page_file)
        picture = browsed_pages.picture(page)
        for colour in (0, 140, 70), (240, 110, 0), (170, 60, 220):
            assert (np.abs(picture[..., :3].astype(int) - colour).max(-1) < 12).sum() > 50
        assert page.locator("#things .row b").all_text_contents()[1] == f"{title}, removed"
        assert "Input depth" in page.locator("#input").text_content()


def test_a_walk_faces_what_its_first_frame_saw_edge_on():
    room = seen_in(BEFORE, np.eye(4), eye=(0.4, 2.1))
    poses = np.stack([room.views[0].world_from_camera, pose(0.3)])
    alone, walked = Observed.of(room), Observed.of(replace(room, trajectory=Trajectory(np.arange(2), poses)))
    on_the_near_wall = (alone.labels == c.WALL) & (alone.points[:, 1] > 2.1) & (alone.points[:, 0] > 2.2)
    assert alone.edge_on[on_the_near_wall].mean() > 0.3 > 0.05 > walked.edge_on[on_the_near_wall].mean()
