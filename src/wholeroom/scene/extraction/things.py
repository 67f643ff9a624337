"""From the 3D network's votes to listed things, and to voxels that agree with that list."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from wholeroom.categories import CATEGORIES, CATEGORY_INDEX, NO_CATEGORY, SUPPORTS
from wholeroom.classes import BED, CHAIR, CLASSES, FURNITURE, OBJECTS, SOFA, TABLE, WINDOW
from wholeroom.scene.extraction.confinement import confined
from wholeroom.scene.extraction.grouping import averaging, group_votes, selected
from wholeroom.scene.extraction.holes import is_lookalike
from wholeroom.scene.extraction.refitting import refitted
from wholeroom.scene.extraction.separation import neighbours, separated
from wholeroom.scene.extraction.specks import faint_voxels, without_specks
from wholeroom.scene.parts import Box, Instances, Structure, Votes, Voxels
from wholeroom.scene.parts.instances import LISTING_ORDER
from wholeroom.scene.parts.predictions import decode_shapes
from wholeroom.volume.grid import SEEN_SURFACE

MIN_CONFIDENCE = 0.5
MIN_TABLE_CONFIDENCE = 0.45  # a plain table's box is unsure, as it may be several that were pushed together
MIN_SEEN_VOXELS = 6
MAX_NAMELESS_SIDE = 1.5  # metres: a longer "other" is clutter, or a misread part of the building
MIN_NAMELESS_CONFIDENCE = 0.55  # only its shape speaks for it
# A category's probability within the class, and that times its confidence. Most names below are wrong.
MIN_NAMED, MIN_SURELY_NAMED = 0.45, 0.3
MIN_FACING = 0.5  # the length of the expected direction, along the side that it points to
# Seen voxels with which a thing's quality counts half. A flat thing on a wall hides less, so fewer show it.
GLIMPSE, FLAT_GLIMPSE, FLAT = 20, 8, 0.15
# The less sure of two boxes goes if they share this much: of the smaller if they are alike, else of both.
MAX_SHARED_ALIKE, MAX_SHARED = 0.15, 0.4
FLOOR_REACH = 0.25  # metres by which a standing thing's box is stretched to the floor
LEAF_REACH = 0.3  # metres from a doorway, within which a door's leaf is hinged or shut
REFITTED = (CHAIR, BED, SOFA, TABLE, FURNITURE)  # smaller things are too few voxels across
FRONTLESS = frozenset({
    "table", "side table", "coffee table", "ottoman", "stool", "column", "lamp", "ceiling light", "plant",
    "bin", "paper", "box", "bag", "pillow", "clothes", "other",
})  # fmt: skip
_LABELS = np.array([category.label for category in CATEGORIES])
_IN_CLASS = np.eye(len(CLASSES), dtype=np.float32)[_LABELS]


def find_things(voxels: Voxels, structure: Structure | None = None) -> tuple[Voxels, Instances | None]:
    """The things that the votes agree on, and the voxels with those things' classes and with no specks.

    The leaf of a door that the `structure` lists is not listed again. Voxels that have no votes come
    back as they are, with None.
    """
    if voxels.votes is None:
        return voxels, None
    votes = selected(voxels.votes, voxels.labels[tuple(voxels.votes.voxel.T)] >= WINDOW)
    groups = group_votes(votes)
    candidates = _candidates(voxels, votes, groups)
    if structure and structure.is_rough and not voxels.coloured:  # its blotches look like nameless things
        candidates = {group: box for group, box in candidates.items() if box.category != "other"}
    listed = _refitted(voxels, _listed(voxels, votes, groups, candidates))
    leaves = {box for box, _ in listed if structure and _is_leaf(box, structure.holes)}
    listed = _in_place(voxels, listed, leaves, structure)
    listed.sort(
        key=lambda pair: (pair[0] in leaves, LISTING_ORDER.index(pair[0].label), -math.prod(pair[0].size))
    )
    boxes = [replace(box, id=number) for number, (box, _) in enumerate(listed, 1)]
    grid, faint = voxels.grid, faint_voxels(voxels)
    ids = np.zeros(grid.shape, np.uint16)
    for number, (box, own) in enumerate(listed, 1):
        is_trail = faint[*own.T] & ~box.contains(grid.centres_of(own), grid.voxel_size)
        ids[*own[~is_trail | is_trail.all()].T] = number
    _add_strays(voxels, boxes, ids)
    voxels = without_specks(_relabelled(voxels, boxes, ids), ids, faint)
    boxes = boxes[: len(boxes) - len(leaves)]  # those were sorted last
    ids[(ids > len(boxes)) | (voxels.labels < WINDOW)] = 0

    index = np.argwhere(ids)
    numbers, seen = ids[tuple(index.T)], voxels.visibility[tuple(index.T)] == SEEN_SURFACE
    boxes = [
        replace(box, seen=float(seen[own].mean()), support=_support(box, boxes, ids, index[own]))
        for box, own in zip(boxes, _members(numbers, len(boxes) + 1)[1:], strict=True)
    ]
    return voxels, Instances(tuple(boxes), ids)


def _members(numbers: np.ndarray, count: int) -> list[np.ndarray]:
    """For each number under `count`, the places in `numbers` (N,) that hold it."""
    order = numbers.argsort(kind="stable")
    return np.split(order, np.searchsorted(numbers[order], range(count)))[1:]


def _listed(
    voxels: Voxels, votes: Votes, groups: np.ndarray, candidates: dict[int, Box]
) -> list[tuple[Box, np.ndarray]]:
    """The boxes to list, each with its voxels (N, 3). Outside it, only measured ones of its class count."""
    listed: dict[int, tuple[Box, np.ndarray]] = {}
    ranked, members = (
        sorted(candidates.items(), key=lambda pair: -pair[1].confidence),
        _members(groups, groups.max(initial=-1) + 1),
    )
    for rank, ((group, box), close) in enumerate(
        zip(ranked, neighbours([box for _, box in ranked]), strict=True)
    ):
        if _is_doubtful(box) or (box.category == "door" and is_lookalike(box, voxels)):
            continue
        own, margin = votes.voxel[members[group]], voxels.grid.voxel_size
        points, seen = voxels.grid.centres_of(own), voxels.visibility[tuple(own.T)] == SEEN_SURFACE
        inside = box.contains(points, margin)
        is_repeat = any(clash(box, listed[other][0]) for other in close if other in listed)
        if np.count_nonzero(inside & seen) >= MIN_SEEN_VOXELS and not is_repeat:
            listed[rank] = box, own[inside | seen & (voxels.labels[tuple(own.T)] == box.label)]
    return list(listed.values())


def _is_doubtful(box: Box) -> bool:
    if box.category == "other":
        return box.confidence < MIN_NAMELESS_CONFIDENCE or max(box.size) > MAX_NAMELESS_SIDE
    return box.confidence < (MIN_TABLE_CONFIDENCE if box.label == TABLE else MIN_CONFIDENCE)


def _refitted(voxels: Voxels, listed: list[tuple[Box, np.ndarray]]) -> list[tuple[Box, np.ndarray]]:
    """Fit furniture to its measured voxels. A bed or a sofa also takes its class's that no box holds.

    Boxes of one category that grow into each other were parts of one thing, which keeps the earlier box.
    """
    seen, grid = voxels.labels * (voxels.visibility == SEEN_SURFACE), voxels.grid
    strays = {label: grid.centres_of(np.argwhere(seen == label)) for label in (BED, SOFA)}
    for box, _ in listed:
        if box.label in strays:
            strays[box.label] = strays[box.label][~box.contains(strays[box.label], grid.voxel_size)]

    def fitted(box: Box, own: np.ndarray) -> Box:
        points = grid.centres_of(own[seen[tuple(own.T)] == box.label])
        if box.label in strays:
            points = np.unique(np.concatenate([points, strays[box.label]]), axis=0)
        return refitted(box, points)

    things: list[tuple[Box, np.ndarray]] = []
    for box, own in listed:
        if box.label not in REFITTED:
            things.append((box, own))
            continue
        grown = fitted(box, own)
        for place, (other, others) in enumerate(things):
            if box.category == other.category and clash(grown, other):
                both = np.concatenate([others, own])
                things[place] = fitted(other, both), both
                break
        else:
            things.append((grown, own))
    return things


def _in_place(
    voxels: Voxels, listed: list[tuple[Box, np.ndarray]], leaves: set[Box], structure: Structure | None
) -> list[tuple[Box, np.ndarray]]:
    """Out of the walls and out of each other. Windows and the `leaves` of doors belong in the walls."""
    fixed = [(box, own) for box, own in listed if box.label == WINDOW or box in leaves]
    others = [(box, own) for box, own in listed if box.label != WINDOW and box not in leaves]
    if structure:
        others = [(inside, own) for box, own in others if (inside := confined(box, structure))]
    points = [
        voxels.grid.centres_of(own[voxels.visibility[tuple(own.T)] == SEEN_SURFACE]) for _, own in others
    ]
    boxes = separated([box for box, _ in others], points)
    return fixed + [(box, own) for box, (_, own) in zip(boxes, others, strict=True) if box]


def _is_leaf(box: Box, holes: Sequence[Box]) -> bool:
    """Whether it is a door that fills one of the holes, or stands open with an end at one."""
    if box.category != "door":
        return False
    places = box.centre + np.outer((-0.5, 0, 0.5), box.size[0] * box.axes[:, 0])
    return any(
        hole.contains(places[1], LEAF_REACH)
        or (hole.label != WINDOW and hole.contains(places, LEAF_REACH).any())
        for hole in holes
        if math.dist(hole.centre, box.centre) < math.hypot(*hole.size) + box.size[0]
    )


def clash(a: Box, b: Box) -> bool:
    """Whether they are two guesses at one thing. Flat boxes are thickened, or they would never overlap."""
    if math.dist(a.centre, b.centre) > (math.hypot(*a.size) + math.hypot(*b.size)) / 2:
        return False
    a, b = (replace(box, size=tuple(np.maximum(box.size, 0.15))) for box in (a, b))
    area = cv2.intersectConvexConvex(a.footprint.astype(np.float32), b.footprint.astype(np.float32))[0]
    shared = area * max(min(a.bottom + a.size[2], b.bottom + b.size[2]) - max(a.bottom, b.bottom), 0)
    volumes = math.prod(a.size), math.prod(b.size)
    # A curtain hangs before a window, and a towel over a radiator, so those classes go by category.
    if a.category == b.category or a.label == b.label not in (WINDOW, OBJECTS):
        return shared > MAX_SHARED_ALIKE * min(volumes)
    return shared > MAX_SHARED * (sum(volumes) - shared)


def _add_strays(voxels: Voxels, boxes: list[Box], ids: np.ndarray) -> None:
    """A voxel that voted for nothing listed goes to a box that holds it: a measured one only in its class."""
    index = np.argwhere((voxels.labels >= WINDOW) & (ids == 0))
    points, labels = voxels.grid.centres_of(index), voxels.labels[tuple(index.T)]
    unseen, found = voxels.visibility[tuple(index.T)] != SEEN_SURFACE, np.zeros(len(index), np.uint16)
    tree, step = KDTree(points, 64, False, balanced_tree=False), voxels.grid.voxel_size
    for box in boxes:  # the smallest of a class comes last, and wins
        close = np.array(tree.query_ball_point(box.centre, math.hypot(*box.size) / 2 + 2 * step), int)
        free = close[(labels[close] == box.label) | unseen[close] & (found[close] == 0)]
        near, within = (box.contains(points[free], step * reach) for reach in (1, 0.5))
        found[free[within | near & (labels[free] == box.label)]] = box.id
    ids[tuple(index.T)] = found


def _candidates(voxels: Voxels, votes: Votes, groups: np.ndarray) -> dict[int, Box]:
    """The box of each group of which enough was seen."""
    where, mean = tuple(votes.voxel.T), averaging(groups, votes.quality)
    count, seen = mean.shape[0], voxels.visibility[where] == SEEN_SURFACE

    def histogram(values: np.ndarray, bins: int, counted: np.ndarray) -> np.ndarray:
        counted = counted & (groups >= 0)
        return np.bincount(groups[counted] * bins + values[counted], minlength=count * bins).reshape(-1, bins)

    # Three opinions: the votes' from shape and context, the seen voxels' classes, and their pixels'.
    from_votes = softmax(mean @ votes.categories, 1)
    seen_classes = histogram(voxels.labels[where], len(CLASSES), seen)
    from_pixels = from_votes
    if voxels.categories is not None:
        own = voxels.categories[where]
        from_pixels = _normalised(histogram(own, len(CATEGORIES), own != NO_CATEGORY) + from_votes)
    categories = (from_votes + from_pixels) / 2
    classes = (2 * categories @ _IN_CLASS + _normalised(seen_classes)) / 3
    classes[:, :WINDOW] = 0

    centre, (size, yaw) = mean @ votes.centre, decode_shapes(mean @ votes.shape)
    quality, facing, support = mean @ votes.quality, mean @ votes.facing, (mean @ votes.support).argmax(1)
    boxes, seen_counts = {}, seen_classes.sum(1)
    glimpse = np.where((support == SUPPORTS.index("wall")) & (size.min(1) < FLAT), FLAT_GLIMPSE, GLIMPSE)
    quality = quality * seen_counts / (seen_counts + glimpse)
    for k in np.flatnonzero(seen_counts >= MIN_SEEN_VOXELS).tolist():
        label = int(classes[k].argmax())
        confidence = float(np.sqrt(quality[k] * classes[k, label]))
        category = _category(categories[k], label, confidence)
        box = Box(label, *_placed(centre[k], size[k], yaw[k], SUPPORTS[support[k]]), confidence, 0, category)
        front = None if category in FRONTLESS else _front(facing[k], box.yaw)
        boxes[k] = replace(box, facing=front, support=SUPPORTS[support[k]])
    return boxes


def _category(probabilities: np.ndarray, label: int, confidence: float) -> str:
    """The likeliest of a class. Those of "objects" have little in common, so a doubtful one is "other"."""
    own = np.where(label == _LABELS, probabilities, -1)
    least = max(MIN_NAMED, MIN_SURELY_NAMED / max(confidence, 1e-6))
    doubtful = label == OBJECTS and own.max() < least * own[label == _LABELS].sum()
    return "other" if doubtful else CATEGORIES[own.argmax()].name


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(1, keepdims=True), 1e-9)


def _placed(
    centre: np.ndarray, size: np.ndarray, yaw: float, support: str
) -> tuple[tuple[float, float, float], tuple[float, float, float], float]:
    """Centre, size and yaw as a `Box` has them: the longer side first, and a standing thing on the floor."""
    (x, y, z), (length, width, height) = centre.tolist(), size.tolist()
    if support == "floor" and abs(z - height / 2) < min(FLOOR_REACH, z + height / 2):
        height = z + height / 2
        z = height / 2
    if length < width:
        length, width, yaw = width, length, yaw - np.copysign(np.pi / 2, yaw)
    return (x, y, z), (length, width, height), float(yaw)


def _front(direction: np.ndarray, yaw: float) -> float | None:
    """The outward direction of the box's side that the expected direction (2,) clearly points to."""
    sides = (yaw + np.arange(4) * np.pi / 2 + np.pi) % (2 * np.pi) - np.pi
    along = direction @ [np.cos(sides), np.sin(sides)]
    return float(sides[along.argmax()]) if along.max() >= MIN_FACING else None


def _support(box: Box, boxes: list[Box], ids: np.ndarray, own: np.ndarray) -> str | int | None:
    """Of objects, the one that starts lower and has most voxels just under its own (N, 3)."""
    if box.support != "object":
        return box.support
    x, y, z = own.T
    under = ids[x[:, None], y[:, None], (z[:, None] - (1, 2)).clip(0)]
    contact = np.bincount(under.ravel(), minlength=len(boxes) + 1)[1:]
    for other in np.flatnonzero(contact):
        contact[other] *= boxes[other].bottom < box.bottom and boxes[other].label != WINDOW
    return int(contact.argmax()) + 1 if contact.any() else None


def _relabelled(voxels: Voxels, boxes: list[Box], ids: np.ndarray) -> Voxels:
    """The voxels that have `ids` take their boxes' classes, and the measured ones their categories."""
    labels, confidence, where = voxels.labels.copy(), voxels.confidence.copy(), np.nonzero(ids)
    label, category, sure = np.reshape(
        [(box.label, CATEGORY_INDEX[box.category], box.confidence) for box in boxes], (-1, 3)
    )[ids[where] - 1].T
    confidence[where] = np.minimum(confidence[where], np.where(labels[where] == label, 1, sure))
    labels[where] = label
    if (categories := voxels.categories) is not None:
        categories = categories.copy()
        categories[where] = np.where(categories[where] == NO_CATEGORY, NO_CATEGORY, category)
    return replace(voxels, labels=labels, confidence=confidence, categories=categories)
