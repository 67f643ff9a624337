"""Upright oriented boxes, as rows of (x, y, yaw, half width, half depth, bottom, top)."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numba import njit

from wholeroom.cameras import transform
from wholeroom.synth.scene import Instance, Scene

X, Y, YAW, HALF_WIDTH, HALF_DEPTH, BOTTOM, TOP = range(7)
UNIT_CUBE = np.array(list(np.ndindex(2, 2, 2)), float)
_OPEN_SURFACES = ("floor", "ceiling", "wall", "architrave", "door_stop", "rug")
_boxes: WeakKeyDictionary[Instance, np.ndarray] = WeakKeyDictionary()


def pose(x: float, y: float, yaw: float, z: float = 0.0) -> np.ndarray:
    """The 4 x 4 `room_from_asset` of something upright."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1.0]])


def box_of(instance: Instance) -> np.ndarray:
    """The upright box round an instance, turned with it."""
    if instance not in _boxes:
        _boxes[instance] = _measured(instance)
    return _boxes[instance].copy()


def _measured(instance: Instance) -> np.ndarray:
    matrix = instance.room_from_asset
    yaw = np.arctan2(matrix[1, 0], matrix[0, 0])
    eight = instance.asset.bounds[0] + UNIT_CUBE * instance.asset.size
    turned = transform(pose(0, 0, -yaw) @ matrix, eight)
    low, high = turned.min(0), turned.max(0)
    x, y, _ = transform(pose(0, 0, yaw), (low + high) / 2)
    return np.array([x, y, yaw, *(high - low)[:2] / 2, low[2], high[2]])


def doorway_boxes(doorways: Sequence[np.ndarray], height: float = 2.0) -> np.ndarray:
    """The boxes (N, 7) that stand on floor rectangles (4, 2)."""
    boxes = []
    for quad in doorways:
        along, across = quad[1] - quad[0], quad[2] - quad[1]
        halves = np.linalg.norm([along, across], axis=1) / 2
        boxes.append([*quad.mean(0), np.arctan2(along[1], along[0]), *halves, 0.0, height])
    return np.reshape(boxes, (-1, 7))


def obstacles(scene: Scene, doorway_height: float = 0.0) -> np.ndarray:
    """Boxes (N, 7) round all that takes up space. Windows grow into the room, so nothing covers them.

    With a `doorway_height`, the space in front of each door counts too.
    """
    boxes = []
    for instance in scene.instances:
        if instance.asset.kind not in _OPEN_SURFACES:
            boxes.append(box_of(instance))
        if instance.asset.kind == "window":
            width, depth, _ = instance.asset.size
            boxes[-1][HALF_WIDTH if width < depth else HALF_DEPTH] += 0.2
    doorways = doorway_boxes(scene.doorways if doorway_height else [], doorway_height)
    return np.reshape([*boxes, *doorways], (-1, 7))


def corners(box: np.ndarray) -> np.ndarray:
    """The footprint, anticlockwise (4, 2)."""
    local = (2 * UNIT_CUBE[[0, 4, 6, 2]] - 1) * [box[HALF_WIDTH], box[HALF_DEPTH], 0]
    return transform(pose(box[X], box[Y], box[YAW]), local)[:, :2]


@njit(cache=True)
def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """How far one box must slide, in metres, to clear the other; 0 if they are apart."""
    if a[BOTTOM] >= b[TOP] - 1e-3 or b[BOTTOM] >= a[TOP] - 1e-3:
        return 0.0
    dx, dy = b[X] - a[X], b[Y] - a[Y]
    if dx * dx + dy * dy > (a[HALF_WIDTH] + a[HALF_DEPTH] + b[HALF_WIDTH] + b[HALF_DEPTH]) ** 2:
        return 0.0
    cos, sin = abs(np.cos(a[YAW] - b[YAW])), abs(np.sin(a[YAW] - b[YAW]))
    return max(min(_overlap_along(a, b, cos, sin), _overlap_along(b, a, cos, sin)), 0.0)


@njit(cache=True)
def _overlap_along(a: np.ndarray, b: np.ndarray, cos: float, sin: float) -> float:
    """The lesser overlap of the boxes' shadows on the two axes of `a`."""
    dx, dy, ux, uy = b[X] - a[X], b[Y] - a[Y], np.cos(a[YAW]), np.sin(a[YAW])
    return min(
        a[HALF_WIDTH] + cos * b[HALF_WIDTH] + sin * b[HALF_DEPTH] - abs(dx * ux + dy * uy),
        a[HALF_DEPTH] + sin * b[HALF_WIDTH] + cos * b[HALF_DEPTH] - abs(dy * ux - dx * uy),
    )


@njit(cache=True)
def deepest_overlap(box: np.ndarray, others: np.ndarray) -> float:
    deepest = 0.0
    for other in others:
        deepest = max(deepest, overlap(box, other))
    return deepest


@njit(cache=True)
def distance_to_edge(x: float, y: float, outline: np.ndarray, edge: int) -> float:
    ax, ay = outline[edge, 0], outline[edge, 1]
    ex, ey = outline[(edge + 1) % len(outline), 0] - ax, outline[(edge + 1) % len(outline), 1] - ay
    fraction = min(max(((x - ax) * ex + (y - ay) * ey) / (ex * ex + ey * ey), 0.0), 1.0)
    return np.sqrt((x - ax - fraction * ex) ** 2 + (y - ay - fraction * ey) ** 2)


@njit(cache=True)
def distance_outside(x: float, y: float, outline: np.ndarray) -> float:
    """A point's distance from the outline, or 0 inside it."""
    inside = False
    for edge in range(len(outline)):
        ax, ay, bx, by = outline[edge - 1, 0], outline[edge - 1, 1], outline[edge, 0], outline[edge, 1]
        if (ay > y) != (by > y) and x < ax + (y - ay) * (bx - ax) / (by - ay):
            inside = not inside
    if inside:
        return 0.0
    nearest = np.inf
    for edge in range(len(outline)):
        nearest = min(nearest, distance_to_edge(x, y, outline, edge))
    return nearest


@njit(cache=True)
def protrusion(box: np.ndarray, outline: np.ndarray) -> float:
    """How far a box leaves the outline: by its corners, or by the outline's corners that enter it."""
    cos, sin = np.cos(box[YAW]), np.sin(box[YAW])
    total = 0.0
    for u in (-box[HALF_WIDTH], 0.0, box[HALF_WIDTH]):
        for v in (-box[HALF_DEPTH], box[HALF_DEPTH]):
            total += distance_outside(box[X] + u * cos - v * sin, box[Y] + u * sin + v * cos, outline)
    for corner in outline:
        dx, dy = corner[0] - box[X], corner[1] - box[Y]
        total += max(
            0.0, min(box[HALF_WIDTH] - abs(dx * cos + dy * sin), box[HALF_DEPTH] - abs(dy * cos - dx * sin))
        )
    return total


def fits(box: np.ndarray, outline: np.ndarray, others: np.ndarray, tolerance: float = 0.0) -> bool:
    """Whether a box is inside the outline, to `tolerance` metres, and clear of the `others` (N, 7)."""
    return protrusion(box, outline) <= tolerance and not deepest_overlap(box, others)
