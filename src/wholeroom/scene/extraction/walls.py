"""Walls and size. The voxels say where walls are; measured points say exactly where."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from wholeroom.classes import CEILING, EMPTY, FLOOR, OBJECTS, TV, WALL, WINDOW
from wholeroom.scene.extraction.columns import EIGHT_WAY, layer_heights, main_room, wall_columns
from wholeroom.scene.extraction.outline import Side, join, signed_area, trace
from wholeroom.scene.extraction.planes import all_round, outermost_plane
from wholeroom.scene.parts import Size, Structure, Voxels, Wall
from wholeroom.scene.parts.structure import Span
from wholeroom.volume.grid import SEEN_FREE, SEEN_SURFACE, Grid

MAX_POINTS = 70_000
MIN_POINTS = 12
MIN_SEEN = 0.4  # metres of a wall that must be seen before anything is measured from it
ALONG_AXIS = np.cos(np.radians(8))
RECESS = 0.35  # metres that a door, a window or a niche may lie behind its wall
DIRECTIONS = np.array([[-1.0, 0], [1, 0], [0, -1], [0, 1]])


def find_structure(
    voxels: Voxels, points: np.ndarray, camera: np.ndarray | None, floor_seen: bool
) -> Structure:
    """Seen voxels stand in for missing `points` (N, 3), and their middle for a missing `camera` (2,)."""
    labels, visibility, grid = voxels.labels, voxels.visibility, voxels.grid
    seen = visibility == SEEN_SURFACE
    if len(points) == 0:
        points = (np.argwhere(seen & (labels != EMPTY)) + 0.5) * grid.voxel_size + grid.origin
    points = points[:: len(points) // MAX_POINTS + 1].astype(np.float64)
    if camera is None:
        camera = points[:, :2].sum(0) / max(len(points), 1)
    index, inside = grid.locate(points)
    index = index.clip(0, np.subtract(grid.shape, 1))
    point_labels = labels[tuple(index.T)] * inside

    region = main_room(voxels, camera)
    within = region[index[:, 0], index[:, 1]] & inside
    floor, ceiling = (_level(points[within, 2], point_labels[within] == label) for label in (FLOOR, CEILING))
    height = None if ceiling is None else ceiling - (floor or 0)

    upright = (points[:, 2] > 0.2) & (points[:, 2] < (ceiling or 99) - 0.15)
    is_wall = ((labels == WALL) | (labels == WINDOW)) & wall_columns(voxels)[..., None]
    evidence = _Evidence(
        grid,
        tops=(is_wall * (layer_heights(grid) + grid.voxel_size / 2)).max(2),
        seen=seen_wall_columns(voxels),
        # Points just in front of a wall's voxels count too: without them the wall would seem further away.
        points=points[np.isin(point_labels, (WALL, EMPTY)) & upright & inside, :2],
        height=height,
    )
    walls, outline = _enclosure(region, evidence, [])

    centres = (np.argwhere(region) + 0.5) * grid.voxel_size + grid.origin[:2]
    air = (visibility == SEEN_FREE).sum(2)[region]
    # A point past the grid is the room's if the room runs up to the grid's edge there.
    near = ndimage.maximum_filter(region, 7)[index[:, 0], index[:, 1]]
    ours = np.where(inside, near, region[index[:, 0], index[:, 1]])
    flat = points[ours & upright & np.isin(point_labels, (EMPTY, WALL, WINDOW, OBJECTS, TV))]
    surrounded = all_round(points, camera)
    ends = []
    for direction, edge in zip(DIRECTIONS, (region[0], region[-1], region[:, 0], region[:, -1]), strict=True):
        least = _reach(centres @ direction, air, surrounded) - RECESS
        end = _last_wall(walls, direction, least)
        end = _last_corner(walls, direction, least) if end is None else end
        if surrounded and (end is None or edge.any()):
            plane = outermost_plane(flat[flat[:, :2] @ direction > least], direction)
            end = plane if plane is not None and (end is None or plane > end + RECESS) else end
        ends.append(end)

    limits = [(direction, end) for direction, end in zip(DIRECTIONS, ends, strict=True) if end is not None]
    for direction, end in limits:
        if (centres @ direction).max() > end + RECESS:
            region[tuple(np.argwhere(region)[centres @ direction > end - grid.voxel_size / 2].T)] = False
            centres = (np.argwhere(region) + 0.5) * grid.voxel_size + grid.origin[:2]
    walls, outline = _enclosure(region, evidence, limits)
    spans = tuple(None if low is None or high is None else (-low, high) for low, high in (ends[:2], ends[2:]))
    size = Size(*_length_and_width(spans, outline), height if floor_seen else None)
    area = signed_area(outline)
    return Structure(
        region, outline, walls, spans, size, height, area, area if _closed(outline, walls, spans) else None
    )


def _closed(outline: np.ndarray, walls: tuple[Wall, ...], spans: tuple[Span, ...]) -> bool:
    perimeter = np.linalg.norm(outline - np.roll(outline, 1, 0), axis=1).sum()
    seen = sum(wall.length * wall.seen for wall in walls)
    walled = sum(wall.length for wall in walls)
    return bool(walled > 0.9 * perimeter and (None not in spans or seen > 0.85 * perimeter))


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What is known of the walls."""

    grid: Grid
    tops: np.ndarray  # (X, Y): the height of each column's wall, or 0
    seen: np.ndarray  # bool (X, Y)
    points: np.ndarray  # (N, 2) measured on them
    height: float | None  # of the ceiling


def _enclosure(
    region: np.ndarray, evidence: _Evidence, limits: list[tuple[np.ndarray, float]]
) -> tuple[tuple[Wall, ...], np.ndarray]:
    """A region's walls and outline. A side on one of the room's `limits` is a wall, whatever covers it."""
    grid, sides, findings = evidence.grid, [], []
    # A notch of two or three voxels is a stub or stray wall voxels, and would break a wall in two.
    smoothed = ndimage.minimum_filter(ndimage.maximum_filter(np.pad(region, 4), 5), 5)[4:-4, 4:-4]
    for side in trace(smoothed, grid):
        top = _beyond(side, evidence.tops, grid)
        fraction = float(_beyond(side, evidence.seen, grid).mean())
        limit = [end for way, end in limits if side.normal @ way == 1 and abs(end - side.offset) < RECESS]
        walled = (top > 0).mean() >= 0.5
        # A wall's face lies inside the first voxel past the region, on average at its centre.
        side = replace(side, offset=side.offset + grid.voxel_size * (1 if walled else 0.5))
        if walled:
            sides.append(_refined(side, evidence.points) if fraction > 0 else side)
            findings.append((min(float(np.median(top[top > 0])), evidence.height or np.inf), fraction))
        elif limit and evidence.height:
            sides.append(replace(side, offset=limit[0]))
            findings.append((evidence.height, fraction))
        else:
            sides.append(side)
            findings.append((0, 0))

    ends = join(sides)
    walls = tuple(
        Wall((float(start[0]), float(start[1])), (float(end[0]), float(end[1])), height, fraction)
        for side, (start, end), (height, fraction) in zip(sides, ends, findings, strict=True)
        if height and (end - start) @ side.along > grid.voxel_size
    )
    outline = np.reshape(ends, (-1, 2))
    return walls, outline[(outline != np.roll(outline, 1, 0)).any(1)]


def seen_wall_columns(voxels: Voxels) -> np.ndarray:
    """Columns (X, Y) in or beside which the camera saw wall or window."""
    seen = ((voxels.labels == WALL) | (voxels.labels == WINDOW)) & (voxels.visibility == SEEN_SURFACE)
    return ndimage.binary_dilation(seen.any(2), EIGHT_WAY)


def _beyond(side: Side, columns: np.ndarray, grid: Grid) -> np.ndarray:
    """For each of a side's cells, the greatest value in the three columns outside it."""
    probes = side.cells[:, None] + np.arange(1, 4)[:, None] * side.normal * grid.voxel_size
    index = np.floor((probes - grid.origin[:2]) / grid.voxel_size).astype(int)
    return np.pad(columns, 4)[index[..., 0] + 4, index[..., 1] + 4].max(1)


def _level(heights: np.ndarray, labelled: np.ndarray) -> float | None:
    if labelled.sum() < MIN_POINTS:
        return None
    return float(np.median(heights[np.abs(heights - _mode(heights[labelled])) < 0.08]))


def _mode(values: np.ndarray) -> float:
    """The middle of the fullest 6 cm."""
    ordered = np.sort(values)
    last = np.searchsorted(ordered, ordered + 0.06)
    first = int((last - np.arange(len(ordered))).argmax())
    return float(ordered[(first + last[first]) // 2])


def _refined(side: Side, points: np.ndarray) -> Side:
    """Move a side onto the wall's measured points (N, 2), turning it if they clearly disagree."""
    reach = side.cells @ side.along
    position, distance = points @ side.along, points @ side.normal - side.offset
    near = (np.abs(distance) < 0.22) & (position > reach.min()) & (position < reach.max())
    if near.sum() < MIN_POINTS:
        return side
    middle = (reach.min() + reach.max()) / 2
    position, distance = position[near] - middle, distance[near]
    slope, shift = 0.0, _mode(distance)
    for _ in range(4):
        close = np.abs(distance - slope * position - shift) < 0.07
        # Only a long stretch fixes a direction; a short one would swing the wall's far end about.
        if np.std(position[close]) > 0.12 * np.ptp(reach) > 0.12:
            slope = float(np.polyfit(position[close], distance[close], 1)[0])
        shift = float(np.median((distance - slope * position)[close]))
    normal = side.normal - (slope if abs(slope) > 0.007 else 0) * side.along
    normal /= np.linalg.norm(normal)
    return Side(
        normal, float(normal @ (middle * side.along + (side.offset + shift) * side.normal)), side.cells
    )


def _reach(offsets: np.ndarray, air: np.ndarray, surrounded: bool) -> float:
    """How far the room goes at the least, from its columns' `offsets` and the `air` seen in each.

    In a view all round, a small spur with hardly any seen air is wrong depth, a mirror or a glimpse outside.
    """
    if len(offsets) == 0:
        return np.inf
    if not surrounded:
        return float(offsets.max())
    by_air = np.quantile(offsets, 0.98, weights=air + 1e-6, method="inverted_cdf")
    return float(max(by_air, np.quantile(offsets, 0.85)))


def _last_wall(walls: tuple[Wall, ...], direction: np.ndarray, least: float) -> float | None:
    """The longest of the outermost seen walls, so that a door or window recess is not the room's end."""
    ends = {
        wall: float(np.add(wall.start, wall.end) @ direction) / 2
        for wall in walls
        if wall.outwards @ direction > ALONG_AXIS
        and wall.length * wall.seen >= MIN_SEEN
        and max(wall.start @ direction, wall.end @ direction) > least
    }
    outermost = [wall for wall, end in ends.items() if end > max(ends.values()) - RECESS]
    square = [wall for wall in outermost if wall.outwards @ direction > 0.999]  # not a curtain that bellies
    return ends[max(square or outermost, key=lambda wall: wall.length)] if outermost else None


def _last_corner(walls: tuple[Wall, ...], direction: np.ndarray, least: float) -> float | None:
    """Where a slanting wall, and no square one, ends the room."""
    corners = [
        float(before.end @ direction)
        for before, wall in zip(walls[-1:] + walls[:-1], walls, strict=True)
        if before.end == wall.start
        and min(before.seen, wall.seen) > 0.7
        and min(before.length, wall.length) > 1
    ]
    return max((corner for corner in corners if corner > least + RECESS), default=None)


def _length_and_width(spans: tuple[Span, ...], outline: np.ndarray) -> tuple[float | None, float | None]:
    known = [span[1] - span[0] for span in spans if span]
    if len(known) == 2:
        return max(known), min(known)
    # One span is surely the width only if more than that is already in view the other way.
    if known and np.ptp(outline[:, spans.index(None)]) >= known[0]:
        return None, known[0]
    return None, None
