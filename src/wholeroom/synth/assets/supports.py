"""Find the clear, level rectangles of a mesh: tops, seats, mattresses and open shelves."""

from collections.abc import Sequence

import numpy as np
from embreex import mesh_construction, rtcore_scene

from wholeroom.synth.assets.mesh import Part, Support

BEARING = frozenset({
    "bed", "sofa", "armchair", "chair", "office_chair", "stool", "table", "desk", "side_table",
    "coffee_table", "ottoman", "night_stand", "dresser", "wardrobe", "cabinet", "filing_cabinet", "bookshelf",
    "shelving", "tv_stand", "kitchen_run", "island", "fridge", "stove", "washing_machine", "vanity",
    "wall_shelf", "wall_cabinet", "microwave", "corner_sofa", "bench", "piano", "fireplace", "counter",
})  # fmt: skip
SPACING = 0.02  # of the probing rays, metres
TOLERANCE = 0.01  # of the surface's height
MIN_SIDE = 0.12
MIN_HEADROOM = 0.14
OPEN_HEADROOM = 1.0
_LIFT = 0.03  # the rays start this far above the level


def find_supports(kind: str, parts: Sequence[Part]) -> tuple[Support, ...]:
    """Supports, largest first."""
    if kind not in BEARING:
        return ()
    triangles = np.concatenate([part.vertices[part.faces] for part in parts]).astype(np.float32)
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, triangles)
    low, high = triangles.min((0, 1)), triangles.max((0, 1))
    x, y = (np.arange(low[axis] + SPACING / 4, high[axis], SPACING) for axis in (0, 1))
    if min(len(x), len(y)) < 2:
        return ()
    grid = np.stack(np.meshgrid(x, y, [0.0], indexing="ij"), -1)[:, :, 0]

    def distances(height: float, direction: tuple[int, int, int]) -> np.ndarray:
        origins = (grid + np.array([0, 0, height])).reshape(-1, 3).astype(np.float32)
        hits = scene.run(origins, np.tile(np.array(direction, np.float32), (len(origins), 1)), output=1)
        return np.where(hits["primID"] >= 0, hits["tfar"], np.inf).reshape(len(x), len(y))

    supports = []
    for level in _levels(triangles):
        if level < 0.2 and kind.endswith(("chair", "stool", "table", "desk", "sofa", "bed", "bench")):
            continue  # a foot or a frame
        start = level + _LIFT
        surface, headroom = start - distances(start, (0, 0, -1)), _LIFT + distances(start, (0, 0, 1))
        # What is covered must be open to the front, or it is the inside of something.
        reachable = np.isinf(headroom) | np.isinf(distances(start + 0.02, (0, -1, 0)))
        clear = (np.abs(surface - level) <= TOLERANCE) & (headroom >= MIN_HEADROOM) & reachable
        while found := _largest_rectangle(clear, round(MIN_SIDE / SPACING) + 1):
            xs, ys = x[found[0]], y[found[1]]
            heights = surface[found]
            centre = (float(xs.mean()), float(ys.mean()), float(heights.min() + heights.max()) / 2)
            room = min(float(headroom[found].min()), OPEN_HEADROOM)
            supports.append(Support(centre, float(np.ptp(xs)), float(np.ptp(ys)), room))
            clear[found] = False
    return tuple(sorted(supports, key=lambda support: -support.width * support.depth)[:24])


def _levels(triangles: np.ndarray) -> list[float]:
    """Heights at which much of the surface is level, more than two tolerances apart."""
    crossed = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    heights = triangles[:, :, 2].mean(1)
    level = (np.abs(crossed[:, 2]) > 0.97 * np.linalg.norm(crossed, axis=1)) & (heights > 0.015)
    heights, areas = heights[level], np.abs(crossed[level, 2]) / 2
    levels: list[float] = []
    while len(levels) < 24 and areas.sum() > MIN_SIDE**2:
        bins = (heights / TOLERANCE).astype(int)
        fullest = bins == np.bincount(bins, areas).argmax()
        peak = np.average(heights[fullest], weights=areas[fullest])
        # Of a thin board's two faces, the upper one bears.
        above = (heights > peak + TOLERANCE / 2) & (heights <= peak + 2.5 * TOLERANCE)
        flat = above.any() and np.ptp(heights[above]) < TOLERANCE
        if flat and areas[above].sum() > areas[fullest].sum() / 2:
            peak = np.average(heights[above], weights=areas[above])
        levels.append(float(peak))
        areas = np.where(fullest | (np.abs(heights - peak) <= 2 * TOLERANCE), 0, areas)
    return levels


def _largest_rectangle(mask: np.ndarray, min_side: int) -> tuple[slice, slice] | None:
    """The largest block of True with both sides at least `min_side` long."""
    rows = np.arange(len(mask))[:, None]
    runs = rows - np.maximum.accumulate(np.where(mask, -1, rows), axis=0)  # of True, ending at each row
    best, best_area = None, 0
    for columns in range(1, mask.shape[1] + 1):
        row, column = np.unravel_index(runs.argmax(), runs.shape)
        run = runs[row, column]
        if run < min_side:
            break
        if columns >= min_side and run * columns > best_area:
            best, best_area = (slice(row - run + 1, row + 1), slice(column, column + columns)), run * columns
        runs = np.minimum(runs[:, :-1], runs[:, 1:])
    return best
