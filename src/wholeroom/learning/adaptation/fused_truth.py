"""A fused room as the ground truth of its own frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from wholeroom.cameras import back_project, transform
from wholeroom.capture.sources import Entry
from wholeroom.classes import UNKNOWN
from wholeroom.completion.pipeline import reconstruct
from wholeroom.completion.pose.alignment import stood_upright
from wholeroom.completion.pose.priors import read_priors
from wholeroom.completion.preprocessing import preprocessed
from wholeroom.completion.voxels.features import within_reach
from wholeroom.inference import Networks
from wholeroom.learning.data.examples import Example, GroundTruth
from wholeroom.room import Room
from wholeroom.volume.grid import HIDDEN, SEEN_FREE, SEEN_SURFACE
from wholeroom.volume.sight import observe

_MIN_ON_SURFACE = 0.7  # of a frame's points. With fewer, its pose is wrong, or it shows what has moved.
_NEAR_SOLID, _ABOVE_FLOOR = 3, 2  # voxels


def posed_entries(entries: Sequence[Entry], room: Room) -> list[tuple[Entry, np.ndarray]]:
    """Those that were fused, each with its `world_from_camera`."""
    assert room.trajectory is not None
    poses = dict(zip(room.trajectory.times.tolist(), room.trajectory.world_from_camera, strict=True))
    return [(entry, poses[entry.time]) for entry in entries if entry.time in poses]


def taught(entry: Entry, world_from_camera: np.ndarray, room: Room) -> Example | None:
    """The frame, with all that the walk saw as its voxels. None if its depth is not on the room's surface.

    Each pixel takes the class that all views gave its point, so views that overlap are taught to agree.
    What no view saw is unknown, because the room holds only the network's own prediction there.
    """
    frame = preprocessed(stood_upright(entry.read(), world_from_camera[2, :3]))
    pose, measured = world_from_camera @ frame.camera_from_captured.T, frame.depth > 0
    labels = room.label_at(transform(pose, back_project(frame.depth, frame.camera))) * measured
    if np.count_nonzero(labels) <= _MIN_ON_SURFACE * measured.sum():
        return None
    voxels = np.where(room.visibility < HIDDEN, room.labels, UNKNOWN).astype(np.uint8)
    return Example(
        replace(frame, quarter_turns=0), pose, labels, GroundTruth(voxels, room.origin, whole=True)
    )


def scores_of(example: Example, room: Room, networks: Networks) -> dict[str, float]:
    """Percentages for one frame completed alone, against what the other frames measured and labelled.

    Hidden space is scored by balanced accuracy, on surfaces and on the air near them, without the floor.
    """
    frame, pose, grid = example.frame, example.world_from_camera, room.grid
    assert pose is not None
    priors = read_priors(world_from_camera=pose, check=False)
    alone = Room.of(reconstruct(frame, priors, networks))
    observed = observe(frame.depth, frame.camera, pose, grid)
    unseen = (observed.visibility >= HIDDEN) & within_reach(observed.visibility, observed.behind)
    surface = (room.visibility == SEEN_SURFACE) & (room.labels > 0)
    surface[..., :_ABOVE_FLOOR] = False
    air = (room.visibility == SEEN_FREE) & ndimage.binary_dilation(surface, iterations=_NEAR_SOLID)
    found, kept = (alone.label_at(grid.centres_of(np.argwhere(own & unseen))) > 0 for own in (surface, air))
    labelled = example.pixel_labels > 0
    agreement = np.mean(alone.views[0].pixel_labels[labelled] == example.pixel_labels[labelled])
    return {
        "accuracy on hidden space": 50
        * float((found.sum() + 1) / (len(found) + 2) + 1 - (kept.sum() + 1) / (len(kept) + 2)),
        "agreement with the other views": 100 * float(agreement),
    }
