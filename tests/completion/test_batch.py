import numpy as np
import pytest
from furnished_box import CAMERA, depth_from, pose

import wholeroom
from wholeroom import InputError
from wholeroom.completion import preprocessing

POSES = [pose(yaw=-8, pitch=14), pose((2.6, 0.9, 1.3), yaw=20, pitch=20)]
SMALL = CAMERA.resized(160, 120)
DEPTHS = [depth_from(own, SMALL) for own in POSES]
ORIGINS = [(0.213, 0.137, -0.043), (-0.307, 0.023, -0.043)]


def test_a_batch_is_its_frames_one_by_one():
    rooms = wholeroom.complete_batch(
        np.stack(DEPTHS), camera=SMALL, world_from_camera=np.stack(POSES), origin=ORIGINS
    )
    alone = wholeroom.complete(DEPTHS[1], camera=SMALL, world_from_camera=POSES[1], origin=ORIGINS[1])
    np.testing.assert_array_equal(rooms[1].confidence, alone.confidence)
    assert wholeroom.complete_batch([], camera=SMALL, world_from_camera=[]) == []


def test_a_sideways_frame_that_is_reduced_keeps_its_own_pixels(monkeypatch):
    monkeypatch.setattr(preprocessing, "_MAX_PIXELS", 12_000)
    sideways = pose(yaw=-8, pitch=14, roll=90)
    (room,) = wholeroom.complete_batch(
        [depth_from(sideways, SMALL)], camera=SMALL, world_from_camera=[sideways]
    )
    frame = room.views[0].frame
    assert frame.quarter_turns and frame.depth.size < 12_200 and room.pixel_labels.shape == (120, 160)
    np.testing.assert_allclose(room.world_from_camera, sideways)


def test_a_wrong_pose_is_refused_with_its_index_unless_it_is_trusted():
    options = {"camera": SMALL, "world_from_camera": [POSES[0], pose((2.6, 0.9, 2.2), yaw=20, pitch=20)]}
    with pytest.raises(InputError, match=r"Frame 1: .*gravity"):
        wholeroom.complete_batch(DEPTHS, **options)
    assert wholeroom.complete_batch(DEPTHS, check=False, **options)[1].camera_height == 2.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"world_from_camera": POSES[0]}, "2 depths but 4"),
        ({"world_from_camera": "poses.txt"}, "must be a list"),
        ({"world_from_camera": [None, POSES[1]]}, "Frame 0: It has no pose"),
        ({"origin": ORIGINS[0]}, "3 of `origin`"),
        ({"rgbs": [None]}, "1 of `rgbs`"),
    ],
)
def test_a_batch_needs_one_entry_for_each_frame(options, message):
    with pytest.raises(InputError, match=message):
        wholeroom.complete_batch(DEPTHS, camera=SMALL, **{"world_from_camera": POSES, **options})
