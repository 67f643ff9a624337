"""Learning from a walk round a room of boxes."""

import json

import numpy as np
import pytest
from filmed_rooms import CAMERA_TEXT, CUPBOARD, distance_to_boxes, save_video, stroll

import wholeroom
from wholeroom import InputError
from wholeroom.cameras import back_project, transform
from wholeroom.classes import EMPTY, FLOOR, UNKNOWN
from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.adaptation.fused_truth import posed_entries, taught
from wholeroom.mapping.video import listed_video
from wholeroom.weights.folder import SHIPPED, read_weights

POSES = [stroll(step) for step in range(0, 40, 2)]


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return save_video(tmp_path_factory.mktemp("walk"), POSES)


def test_a_frame_is_taught_what_only_later_frames_saw(walk):
    room = wholeroom.fuse(walk, camera=CAMERA_TEXT, poses=np.array(POSES))
    entry, pose = posed_entries(listed_video(walk, CAMERA_TEXT, None).entries, room)[0]
    example, true_from_room = taught(entry, pose, room), np.linalg.inv(room.world_from_poses)
    frame, truth = example.frame, example.ground_truth
    points = transform(true_from_room @ example.world_from_camera, back_project(frame.depth, frame.camera))
    assert distance_to_boxes(points.reshape(-1, 3)).max() < 0.01
    assert np.mean(example.pixel_labels[points[..., 2] < 0.01] == FLOOR) > 0.9

    def label(point):
        return truth.labels[*truth.grid.locate(transform(room.world_from_poses, np.array([point])))[0][0]]

    # The wardrobe's front, and the air before it, are out of the first frame's view.
    assert label((1.0, 1.42, 0.8)) not in (EMPTY, UNKNOWN) and label((1.0, 1.1, 0.8)) == EMPTY
    assert label(np.mean(CUPBOARD, 0)) == UNKNOWN  # no frame saw inside it

    pose = pose.copy()
    pose[:2, 3] += 0.5
    assert taught(entry, pose, room) is None


@pytest.mark.fresh
def test_a_result_that_is_worse_is_not_handed_back(walk, tmp_path):
    outcome = adapt(
        walk, tmp_path, Adaptation(method="video", camera=CAMERA_TEXT, replay="none", steps=1, rate=0.05)
    )
    assert not outcome.adapted and "looks worse" in outcome.reason and outcome.unlabelled == len(POSES)
    assert json.loads((tmp_path / "adaptation.json").read_text())["reason"] == outcome.reason
    kept, source = read_weights(tmp_path), read_weights(SHIPPED)
    assert all(np.array_equal(kept[name], own) for name, own in source.items())


def test_what_does_not_suit_a_video_is_refused(walk, tmp_path):
    short = save_video(tmp_path / "short", POSES[:3])
    for data, settings, message in (
        (short, {}, "at least 20"),
        ([walk, short], {}, "one walk at a time"),
        (walk, {"class_map": "nyu13"}, "not for a video"),
    ):
        with pytest.raises(InputError, match=message):
            adapt(data, tmp_path / "out", Adaptation(method="video", camera=CAMERA_TEXT, **settings))
    assert not (tmp_path / "out").exists()
