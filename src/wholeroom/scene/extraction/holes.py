"""The doors, openings and windows in a space's walls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wholeroom.categories import CATEGORIES, CATEGORY_INDEX, HOLES, NO_CATEGORY
from wholeroom.classes import EMPTY, OBJECTS, WINDOW
from wholeroom.scene.extraction.evidence import sample
from wholeroom.scene.extraction.leaves import door_columns, open_leaves
from wholeroom.scene.extraction.outline import numbered_outlines
from wholeroom.scene.parts import Box, Columns, Hole, Space, Voxels, Wall
from wholeroom.volume.grid import OUT_OF_VIEW, SEEN_FREE, SEEN_SURFACE, Grid

THICKNESS = 0.1  # metres; a wall's own cannot be seen from inside
LABELS = {"door": OBJECTS, "opening": EMPTY, "window": WINDOW}
MIN_WIDTH = {"door": 0.45, "opening": 0.45, "window": 0.35}  # metres
MIN_WHOLE_DOOR = 0.6  # metres, where none of it is out of view
MIN_CONFIDENCE = 0.7
MIN_SEEN = {"door": 1 / 3, "opening": 0.2, "window": 0.2}  # less of a door looks like any panel
MAX_COVERED = 0.3  # of a hole's area, by what only looks like one
_SPACING = 0.02  # metres between the places along a wall at which the columns are read
_DEPTHS = np.array([-0.16, -0.08, 0, 0.08, 0.16])  # and across it, since the points may have moved it
_EDGE_COST = 0.05  # of a hole's edge, in metres of wall that are put in the wrong kind
_BEYOND = (0.24, 0.4, 0.56)  # metres behind a hole, where the next space is sought
_FILLINGS = [CATEGORY_INDEX[name] for name in ("door", "window", "curtain", "blind")]
_GLAZED = [CATEGORY_INDEX[name] for name in ("window", "blind")]
_LOOKALIKES = [
    CATEGORY_INDEX[name]
    for name in ("picture", "whiteboard", "mirror", "tv", "cabinet", "wardrobe", "fridge")
]
_NOT_DOORS = [index for index, own in enumerate(CATEGORIES) if own.label >= WINDOW and own.name != "door"]
_AREA = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 8)] * 2), -1).reshape(-1, 2)


def find_holes(voxels: Voxels, columns: Columns, spaces: Sequence[Space]) -> tuple[Hole, ...]:
    """Those of which something was seen, space by space and wall by wall.

    One between two spaces is listed for the first of them in whose wall it is found.
    """
    grid, holes = voxels.grid, list[list[Hole]]()
    spaces_at = numbered_outlines([space.outline for space in spaces], grid).astype(int) - 1
    for own, space in enumerate(spaces):
        holes.append([])
        for index, wall in enumerate(space.walls):
            for box in _in_wall(wall, voxels, columns):
                beyond = sample(spaces_at, box.centre[:2] + np.outer(_BEYOND, wall.outwards), grid).tolist()
                behind = next((other for other in beyond if other not in (-1, own)), None)
                is_listed = (
                    behind is not None and behind < own and any(_is_same(box, hole) for hole in holes[behind])
                )
                if box.seen >= MIN_SEEN[box.category] and not is_listed and (kept := _borne_out(box, voxels)):
                    holes[own].append(Hole(**vars(kept), space=own, wall=index, leads_to=behind))
    return tuple(hole for own in holes for hole in own)


def _borne_out(box: Box, voxels: Voxels) -> Box | None:
    """A false door that was seen through is an opening, or a wall would stand in free space."""
    if not is_lookalike(box, voxels):
        return box
    if box.category != "door":
        return None
    visibility = _in_face(box, voxels.visibility, voxels.grid, OUT_OF_VIEW)
    is_open = (visibility == SEEN_FREE).all(0).mean() > MIN_SEEN["opening"]
    return replace(box, category="opening", label=LABELS["opening"]) if is_open else None


def _is_same(box: Box, other: Box) -> bool:
    """Whether two holes overlap, in the two faces of one wall."""
    along, across, _ = np.abs(np.subtract(other.centre, box.centre) @ box.axes)
    return bool(along < (box.size[0] + other.size[0]) / 2 and across < _BEYOND[-1])


def as_toured(holes: Sequence[Hole], spaces: Sequence[Space], voxels: Voxels) -> tuple[Hole, ...]:
    """A walk or a scan sees a doorway whole, and from both sides.

    So an opening is a door if a leaf stands open at its jamb, and a door that nobody fits through is none.
    """
    columns = door_columns(voxels)

    def has_leaf(hole: Hole) -> bool:
        along = spaces[hole.space].walls[hole.wall or 0].along
        return bool(open_leaves(hole, along, THICKNESS, columns, voxels.grid))

    return tuple(
        replace(hole, category="door", label=LABELS["door"])
        if hole.category == "opening" and has_leaf(hole)
        else hole
        for hole in holes
        if hole.category != "door" or hole.size[0] >= MIN_WHOLE_DOOR or hole.seen < 0.8
    )


def _in_wall(wall: Wall, voxels: Voxels, columns: Columns) -> Iterator[Box]:
    places = np.arange(_SPACING / 2, wall.length, _SPACING)
    probes = wall.start + places[:, None, None] * wall.along + _DEPTHS[:, None] * wall.outwards
    probabilities = sample(columns.hole, probes, voxels.grid)
    likeliest = np.arange(len(places)), probabilities[..., 0].argmin(1)
    probabilities = probabilities[likeliest]
    if wall.partition or not len(places) or probabilities[:, 0].min() > 0.5:
        return
    heights = sample(columns.heights, probes[likeliest], voxels.grid)
    facing = float(np.arctan2(*-wall.outwards[::-1]))
    for kind, run in _runs(probabilities):
        category, confidence = HOLES[kind], float(1 - probabilities[run, 0].mean())
        bottom, top = np.median(heights[run], 0).tolist()
        bottom, top = max(bottom, 0) * (category == "window"), min(top, wall.height)
        first, last = places[run[0]] - _SPACING / 2, min(places[run[-1]] + _SPACING / 2, wall.length)
        if last - first >= MIN_WIDTH[category] and top - bottom > 0.2 and confidence >= MIN_CONFIDENCE:
            centre = np.append(wall.start + (first + last) / 2 * wall.along, (bottom + top) / 2)
            size = float(last - first), THICKNESS, top - bottom
            box = tuple(centre.tolist()), size, facing % np.pi - np.pi / 2
            yield Box(
                LABELS[category],
                *box,
                confidence,
                _seen(centre, size, wall, voxels),
                category,
                facing,
                "wall",
            )


def is_lookalike(box: Box, voxels: Voxels) -> bool:
    """Whether the pixels show a poster or a cupboard over much of it, and less of a door or a window.

    A door, with its frame, must also show more than all other things in it do. By depth alone a shut door is
    as flat as a poster, so only colour can tell.
    """
    if voxels.categories is None or not voxels.coloured:
        return False
    found = _in_face(box, voxels.categories, voxels.grid, NO_CATEGORY)

    def covered(categories: list[int]) -> float:
        return float(np.isin(found, categories).any(0).mean())

    if box.category == "door" and covered(_NOT_DOORS) > covered([CATEGORY_INDEX["door"]]):
        return True
    is_sliver = box.seen < MIN_SEEN["door"] or box.size[0] < MIN_WHOLE_DOOR
    if (
        box.category == "window"
        and is_sliver
        and covered(_GLAZED) < 0.1 * covered([CATEGORY_INDEX["curtain"]])
    ):
        return True  # a striped wall passes for the edge of a curtain
    return covered(_LOOKALIKES) > max(covered(_FILLINGS), MAX_COVERED)


def _in_face(box: Box, array: np.ndarray, grid: Grid, outside: int) -> np.ndarray:
    """The values of an array (X, Y, Z) all over a hole, at each of the `_DEPTHS`: (depths, across, up)."""
    step = grid.voxel_size
    across, up = (np.arange((step - side) / 2, side / 2, step) for side in box.size[::2])
    index, inside = grid.locate(np.stack(np.meshgrid(across, _DEPTHS, up), -1) @ box.axes.T + box.centre)
    return np.where(inside, array[tuple(np.moveaxis(index * inside[..., None], -1, 0))], outside)


def _runs(probabilities: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each hole's index in HOLES, and its places, by the Viterbi path through `probabilities` (N, 4)."""
    # A column counts as a hole's if it is likelier to be in any hole than in none. A door and an opening do
    # not adjoin each other, so they are one kind until the run is known.
    kinds = np.column_stack([probabilities[:, 1:3].sum(1), probabilities[:, 3]])
    any_kind = kinds / (kinds.max(1, keepdims=True) + 1e-9)
    gains = np.column_stack([probabilities[:, 0], (1 - probabilities[:, :1]) * any_kind]) * _SPACING
    changes = _EDGE_COST * np.array([[0, 1, 1], [1, 0, 3], [1, 3, 0]])
    best, previous = -changes[0], np.empty(gains.shape, int)
    for place, gain in enumerate(gains):
        options = best - changes
        previous[place], best = options.argmax(1), options.max(1) + gain
    path = [int((best - changes[0]).argmax())]
    for row in previous[:0:-1]:
        path.append(row[path[-1]])
    kinds = np.array(path[::-1])
    runs = np.split(np.arange(len(kinds)), np.flatnonzero(np.diff(kinds)) + 1)
    for run in (run for run in runs if kinds[run[0]]):
        yield 3 if kinds[run[0]] == 2 else 1 + int(probabilities[run, 1:3].sum(0).argmax()), run


def _seen(centre: np.ndarray, size: tuple[float, ...], wall: Wall, voxels: Voxels) -> float:
    """The fraction of a hole and its frame before which air or a surface was seen. Glass may give neither."""
    across, up = (_AREA * np.add(size[::2], 0.2)).T
    flat = (
        centre[:2] + across[:, None] * wall.along - np.array([0.04, 0.12, 0.2])[:, None, None] * wall.outwards
    )
    index, inside = voxels.grid.locate(np.dstack([flat, np.tile(centre[2] + up, (3, 1))]))
    visibility = voxels.visibility[tuple(np.moveaxis(index * inside[..., None], -1, 0))]
    # At the edge of a frame, the air before a wall is in view though the wall is not.
    in_view = (visibility[0] != OUT_OF_VIEW) | (visibility == SEEN_SURFACE).any(0)
    return float((((visibility <= SEEN_SURFACE) & inside).any(0) & in_view).mean())
