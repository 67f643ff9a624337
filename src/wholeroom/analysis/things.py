"""All that one can search for or point at, and the pixels, voxels and points of each."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from wholeroom.analysis.patches import is_part, unlisted_patches
from wholeroom.cameras import pixel_rays
from wholeroom.categories import CATEGORIES, CATEGORY_INDEX
from wholeroom.classes import OBJECTS, WINDOW
from wholeroom.scene.extraction.masks import crossing, instances_at
from wholeroom.scene.parts import Box, Hole, View
from wholeroom.scene.reconstruction import Reconstruction

_THINGS = [own.name for own in CATEGORIES if own.name not in ("ceiling", "floor", "wall")]
MAX_NAMELESS_SIDE = 1.0  # metres: a longer patch of "other" is not one thing
_HOLE_MARGIN, _PATCH_MARGIN = 0.12, 0.02  # metres round a thin box in which its voxels and points lie


def things_in(room: Reconstruction) -> tuple[list[Box], list[Box]]:
    """The listed things, which are objects, curtains, doors, openings and windows; and the other patches."""
    holes = room.structure.holes
    # A window is both a hole and an instance.
    listed = [box for box in room.instances.boxes if box.category != "window" or not is_part(box, holes)]
    listed += holes
    patches = [
        patch
        for patch in unlisted_patches(room, _THINGS)
        if not is_part(patch, listed) and (patch.category != "other" or max(patch.size) <= MAX_NAMELESS_SIDE)
    ]
    return listed, patches


class Numbering:
    """Gives each voxel or point one more than the index of its thing among `boxes`, or 0."""

    def __init__(self, room: Reconstruction, boxes: Sequence[Box]) -> None:
        self._room, self._boxes, self._by_id = room, boxes, _by_id(boxes)
        self._loose = np.zeros(256, bool)  # the classes of the things that have no id
        self._loose[[WINDOW, OBJECTS, *(box.label for box in boxes if not box.id)]] = True

    def in_voxels(self) -> np.ndarray:
        """uint16 (X, Y, Z)."""
        voxels, numbers = self._room.voxels, self._by_id[self._room.instances.ids]
        loose = np.nonzero((numbers == 0) & self._loose[voxels.labels])
        numbers[loose] = self._in_boxes(voxels.grid.centres_of(np.column_stack(loose)), voxels.labels[loose])
        return numbers

    def at(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """uint16 (N,), for world points (N, 3) of the classes `labels`."""
        numbers = self._by_id[instances_at(self._room.instances, self._room.grid, points, labels)]
        loose = np.flatnonzero((numbers == 0) & self._loose[labels])
        numbers[loose] = self._in_boxes(points[loose], labels[loose])
        return numbers

    def _in_boxes(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """A hole comes before a patch, and a small patch before a large one."""
        numbers = np.zeros(len(points), np.uint16)
        loose = [(number, box) for number, box in enumerate(self._boxes, 1) if not box.id]
        for number, box in sorted(
            loose, key=lambda pair: (isinstance(pair[1], Hole), -math.prod(pair[1].size))
        ):
            alike = np.flatnonzero(labels == box.label)
            margin = _HOLE_MARGIN if isinstance(box, Hole) else _PATCH_MARGIN
            numbers[alike[box.contains(points[alike], margin)]] = number
        return numbers


def _by_id(boxes: Sequence[Box]) -> np.ndarray:
    numbers = np.zeros(1 << 16, np.uint16)
    numbers[[box.id for box in boxes]] = np.arange(len(boxes)) + 1
    numbers[0] = 0
    return numbers


def rays_of(view: View) -> np.ndarray:
    """(H, W, 3), as `pixel_labels`: each pixel's direction in the world, for a depth of 1."""
    assert view.frame is not None
    rays = np.ascontiguousarray(np.rot90(pixel_rays(view.frame.camera), -view.frame.quarter_turns))
    return cv2.resize(rays, view.pixel_labels.shape[::-1]) @ view.world_from_frame[:3, :3].T


def pixels_of(things: Sequence[Box], view: View) -> np.ndarray:
    """uint16, as `pixel_labels`: one more than the index of the thing that each pixel shows, or 0."""
    ids = view.pixel_instances
    if ids is None:
        ids = np.zeros(view.pixel_labels.shape, np.uint16)
    shown = np.ascontiguousarray(_by_id(things)[ids])
    if view.frame is None:
        return shown
    # The rest take the nearest box of their category that their ray meets.
    rays, free, nearest = rays_of(view).reshape(-1, 3), shown.ravel() == 0, np.full(shown.size, np.inf)
    for number, box in enumerate(things, 1):
        if box.id and view.pixel_instances is not None:
            continue
        if view.pixel_categories is None:
            alike = view.pixel_labels == box.label
        else:
            alike = view.pixel_categories == CATEGORY_INDEX.get(box.category, -1)
        own = np.flatnonzero(alike.ravel() & free)
        distance, _ = crossing(box, view.world_from_camera[:3, 3], rays[own])
        closer = distance < nearest[own]
        shown.ravel()[own[closer]], nearest[own[closer]] = number, distance[closer]
    return shown
