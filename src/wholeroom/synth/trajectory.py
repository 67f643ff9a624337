"""Smooth, collision-free camera paths, like those of someone who walks about filming a room."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage, sparse
from scipy.interpolate import BSpline
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from wholeroom.cameras import transform
from wholeroom.errors import InputError
from wholeroom.synth.scene import Scene

MARGIN = 0.2  # metres that the camera keeps from everything
MAX_SECONDS = 3600.0

_CELL = 0.04  # metres
_STEP = 0.25  # seconds between control points
_LEAD = 1.0  # seconds of motion before 0 and after the end, so that a shutter may straddle either
_CLEARANCE = MARGIN + 0.1  # for control points: the spline cuts corners between them, and cells are coarse
_KNEE = 0.35  # a walker steps over lower things
_MAX_TURN = np.radians(30)  # a second, at the most


@dataclass(frozen=True, eq=False)
class Trajectory:
    seconds: float
    spline: BSpline  # time to x, y, z, yaw, pitch, roll; cubic, so acceleration is continuous

    def room_from_camera(self, t: float) -> np.ndarray:
        """The pose (4, 4) at any time, in seconds. Soon outside 0 to `seconds`, the camera is at rest."""
        *position, yaw, pitch, roll = self.spline(np.clip(t, self.spline.t[3], self.spline.t[-4]))
        forward = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
        level = np.array([np.sin(yaw), -np.cos(yaw), 0])
        right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
        pose = np.eye(4)
        pose[:3] = np.column_stack([right, np.cross(forward, right), forward, position])
        return pose


def random_trajectory(
    scene: Scene, rng: np.random.Generator, *, seconds: float, heights: tuple[float, float] = (1.2, 1.7)
) -> Trajectory:
    """Draw the smooth path of a hand-held camera that moves through a room and looks at its furniture.

    Args:
        scene: The room.
        rng: The source of randomness.
        seconds: How long the path lasts, up to an hour.
        heights: The camera's lowest and highest position above the floor, in metres.

    Example:
        >>> synth.random_trajectory(scene, rng, seconds=10).room_from_camera(1 / 30).shape
        (4, 4)
    """
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"`seconds` must be above 0 and at most {MAX_SECONDS:g}, not {seconds}.")
    low, high = heights[0], min(heights[1], scene.height - MARGIN)
    if not 0 < low <= high:
        raise InputError(
            f"`heights` of {heights} do not fit a room {scene.height:.2f} m high. "
            f"Give (lowest, highest), above 0 and under {scene.height - MARGIN:.2f} m."
        )
    count = int(np.ceil((seconds + 2 * _LEAD) / _STEP)) + 1
    plan = _free_space(scene, low, high)
    xy = _positions(plan, count, rng)
    level = np.tanh(rng.normal(0, 0.5) + 0.5 * _smooth_noise(count, 3.0, rng))
    z = (low + high) / 2 + (high - low) / 2 * level
    positions = np.column_stack([xy, z])
    points = np.column_stack([positions, _orientations(scene, plan, positions, rng)])
    # Three equal control points at each end bring the camera to rest without a jolt.
    points = np.pad(points, ((2, 2), (0, 0)), mode="edge")
    return Trajectory(seconds, BSpline((np.arange(len(points) + 4) - 4) * _STEP - _LEAD, points, 3))


@dataclass(frozen=True, eq=False)
class _OccupancyMap:
    """The floor in square cells, indexed by x and then y."""

    corner: np.ndarray  # the centre of cell (0, 0)
    indoors: np.ndarray
    clearance: np.ndarray  # metres to the nearest obstacle
    free: np.ndarray  # the largest connected area with enough clearance

    def cells(self, xy: np.ndarray) -> tuple[np.ndarray, ...]:
        index = np.rint((xy - self.corner) / _CELL).astype(int)
        return tuple(np.clip(index, 0, np.array(self.free.shape) - 1).T)


def _free_space(scene: Scene, low: float, high: float) -> _OccupancyMap:
    """Where a person can walk; in a cramped room, wherever the camera alone fits."""
    plan = _occupancy_map(scene, max(0.05, min(_KNEE, low - MARGIN)), high + MARGIN)
    if plan.free.sum() * _CELL**2 < 0.5:
        plan = _occupancy_map(scene, max(0.05, low - MARGIN), high + MARGIN)
    if not plan.free.any():
        raise InputError(
            f"The room has no free space {2 * _CLEARANCE:.1f} m across, {low:g} to {high:g} m high. "
            "Use a larger plan, less furniture or other `heights`."
        )
    return plan


def _occupancy_map(scene: Scene, bottom: float, top: float) -> _OccupancyMap:
    """The plan of everything that reaches between two heights."""
    corner = scene.outline.min(0) - 2 * _CELL
    shape = np.ceil((scene.outline.max(0) - corner) / _CELL).astype(int) + 3

    def pixels(points: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.rint((points[..., :2] - corner) / _CELL)[..., ::-1], np.int32)

    indoors = np.zeros(shape, np.uint8)
    cv2.fillPoly(indoors, [pixels(scene.outline)], 1)
    open_floor = indoors.copy()
    cv2.polylines(open_floor, [pixels(scene.outline)], True, 0)
    for instance in scene.instances:
        triangles = instance.triangles()
        under, over = triangles[..., 2].max(1) <= bottom, triangles[..., 2].min(1) >= top
        if over.all():
            continue
        # Furniture's top counts however high it is, or a wardrobe would be a place to film from.
        triangles = triangles[~(under | over) if instance.mount == "building" else ~under]
        outlines = pixels(triangles)
        cv2.polylines(open_floor, list(outlines), True, 0)
        for outline in outlines[np.ptp(outlines, axis=1).min(1) > 2]:
            cv2.fillConvexPoly(open_floor, outline, 0)

    clearance = ndimage.distance_transform_edt(open_floor) * _CELL
    areas, _ = ndimage.label(clearance >= _CLEARANCE)
    largest = 1 + np.bincount(areas.ravel(), minlength=2)[1:].argmax()
    return _OccupancyMap(corner, indoors > 0, clearance, areas == largest)


def _positions(plan: _OccupancyMap, count: int, rng: np.random.Generator) -> np.ndarray:
    """Control points (count, 2) along shortest routes between random places, which shun obstacles."""
    places = plan.corner + np.argwhere(plan.free) * _CELL
    if len(places) == 1:
        return np.repeat(places, count, 0)
    clearance = np.minimum(plan.clearance[plan.free], 0.8)
    a, b = KDTree(places).query_pairs(1.5 * _CELL, output_type="ndarray").T
    costs = np.linalg.norm(places[a] - places[b], axis=1) / (clearance[a] + clearance[b])
    graph = sparse.csr_matrix((costs, (a, b)), shape=(len(places),) * 2)

    # Small rooms are filmed slowly, rather than paced up and down.
    pace = min(rng.uniform(0.2, 0.35), np.ptp(places, axis=0).max() / 5)
    travelled = np.cumsum(pace * (1 + 0.4 * np.tanh(_smooth_noise(count, 2.0, rng))) * _STEP)
    route = [int(rng.choice(len(places), p=clearance / clearance.sum()))]
    while (len(route) - 1) * _CELL < travelled[-1]:
        distances, previous = dijkstra(graph, directed=False, indices=route[-1], return_predecessors=True)
        weights = distances * clearance**2
        leg = [int(rng.choice(len(places), p=weights / weights.sum()))]
        while previous[leg[-1]] != route[-1]:
            leg.append(previous[leg[-1]])
        route += leg[::-1]
    corners = places[route]
    along = np.cumsum(np.linalg.norm(np.diff(corners, axis=0, prepend=corners[:1]), axis=1))
    xy = np.column_stack([np.interp(travelled, along, axis) for axis in corners.T])

    for _ in range(12):  # round the corners, as far as there is room
        rounded = ndimage.convolve1d(xy, [0.25, 0.5, 0.25], axis=0, mode="nearest")
        xy = np.where(plan.free[plan.cells(rounded)][:, None], rounded, xy)
    swayed = xy + 0.006 * np.column_stack([_smooth_noise(count, 0.25, rng), _smooth_noise(count, 0.25, rng)])
    return np.where(plan.free[plan.cells(swayed)][:, None], swayed, xy)


def _orientations(
    scene: Scene, plan: _OccupancyMap, positions: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Yaw, pitch and roll (N, 3) that turn from one thing to the next at a hand's pace."""
    targets, sizes = _look_at_targets(scene)
    angles = np.zeros((len(positions), 2))
    target, dwell = 0, 0.0
    for index, position in enumerate(positions):
        offsets = targets - position
        distances = np.hypot(offsets[:, 0], offsets[:, 1])
        bearings = np.arctan2(offsets[:, 1], offsets[:, 0])
        yaw = angles[index - 1, 0] if index else rng.uniform(-np.pi, np.pi)
        turns = (bearings - yaw + np.pi) % (2 * np.pi) - np.pi
        if dwell <= 0 or distances[target] < 1.0:
            lines = position[:2] + np.linspace(0, 0.9, 16)[:, None, None] * offsets[:, :2]
            in_sight = plan.indoors[plan.cells(lines.reshape(-1, 2))].reshape(16, -1).all(0)
            weights = sizes * np.minimum(distances, 2.5) ** 4 * np.exp(-np.abs(turns) / 2) * in_sight + 1e-9
            target, dwell = int(rng.choice(len(targets), p=weights / weights.sum())), rng.uniform(2.5, 5)
        dwell -= _STEP
        pitch = np.clip(np.arctan2(offsets[target, 2], distances[target]), -0.6, 0.25)
        limit = _MAX_TURN * _STEP if index else np.pi
        angles[index] = yaw + np.clip(turns[target], -limit, limit), pitch
    angles = ndimage.gaussian_filter1d(angles, 0.7 / _STEP, axis=0, mode="nearest")
    roll = np.radians(1.5) * _smooth_noise(len(angles), 2.0, rng)
    tremor = np.radians(0.3) * rng.standard_normal((len(angles), 3))
    return np.column_stack([angles, roll]) + tremor


def _look_at_targets(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Points worth looking at (N, 3), and how much (N,). A bare room still has its corners."""
    points = [np.append(corner, 1.0) for corner in scene.outline]
    sizes = [0.1] * len(points)
    for instance in scene.instances:
        if instance.mount not in ("building", "ceiling"):
            points.append(transform(instance.room_from_asset, instance.asset.bounds.mean(0)))
            sizes.append(float(instance.asset.size @ instance.asset.size))
    return np.array(points), np.array(sizes)


def _smooth_noise(count: int, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of unit variance that changes over about `seconds`."""
    sigma = seconds / _STEP
    pad = int(4 * sigma) + 1
    smooth = ndimage.gaussian_filter1d(rng.standard_normal(count + 2 * pad), sigma)[pad:-pad]
    return smooth * np.sqrt(2 * np.sqrt(np.pi) * sigma)
