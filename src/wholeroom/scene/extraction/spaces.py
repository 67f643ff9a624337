"""From columns to structure: spaces, their walls and holes, the room's size, and what lies outside."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from wholeroom.categories import CATEGORY_INDEX, NO_CATEGORY
from wholeroom.scene.extraction.columns import layer_heights, plain_columns, wall_columns
from wholeroom.scene.extraction.evidence import Evidence, centres, gather, is_tour, sample, under_own_ceiling
from wholeroom.scene.extraction.holes import as_toured, find_holes
from wholeroom.scene.extraction.lintels import closed_under_lintels
from wholeroom.scene.extraction.outline import filled, numbered_outlines, rotation, signed_area
from wholeroom.scene.extraction.parting import parted
from wholeroom.scene.extraction.room_types import room_type
from wholeroom.scene.extraction.walls import find_walls
from wholeroom.scene.extraction.windows import (
    by_x,
    cropped_evidence,
    cropped_voxels,
    numbered,
    opened,
    pieces,
)
from wholeroom.scene.parts import Columns, Size, Space, Structure, Voxels, Wall
from wholeroom.scene.parts.structure import Span
from wholeroom.volume.grid import HIDDEN, SEEN_FREE, Grid

MIN_SEEN = 0.4  # metres of a wall that must be seen before anything is measured from it
RECESS = 0.35  # metres that a door, a window or a niche may lie behind its wall
WIDEST_OPENING = 4.0  # metres
PASSAGE = 1.3  # metres; a narrower part of a room does not count towards its size
MAX_GLASS = 0.45  # of what is seen of another space, above the height of a table
MIN_AREA, MIN_SEEN_AREA = 1.0, 0.4  # square metres of another space, and of the part with seen air
AROUND_WALK = 2.0  # metres from where a camera went, within which nothing is outside unless a wall is between


def find_structure(
    voxels: Voxels, points: np.ndarray, eyes: np.ndarray | None, floor_seen: bool
) -> Structure:
    """`eyes` (..., 2) are where the camera stood, in order, or else the middle of the `points` (N, 3) is."""
    grid = voxels.grid
    if eyes is None:
        eyes = points[:, :2].mean(0) if len(points) else grid.middle[:2]
    eyes = eyes.reshape(-1, 2)
    camera = eyes[0]
    columns = voxels.columns or plain_columns(voxels, camera)
    air = (voxels.visibility == SEEN_FREE).sum(2)
    if is_toured := is_tour(eyes):
        columns = parted(columns, voxels, _indoor(voxels, columns), air, eyes)
    indoor, region = _regions(voxels, columns, air, eyes)
    evidence = gather(voxels, columns, air, points, eyes, region)
    outline, walls, yaw, is_rough = find_walls(region, evidence)
    if evidence.ceiling is not None:
        columns = closed_under_lintels(columns, region, walls, voxels, evidence.ceiling)
    if columns is not evidence.columns:
        indoor, region = _regions(voxels, columns, air, eyes)
        evidence = gather(voxels, columns, air, points, eyes, region)
        outline, walls, yaw, is_rough = find_walls(region, evidence)

    spans = _spans(outline, walls, yaw, grid)
    spaces = [_space(region, outline, walls, None not in spans, evidence, voxels)]
    taken = _grown(region | filled(outline, grid), 1)
    if not is_toured:  # the points of the camera's walls must not draw those walls' other faces on to them
        evidence = replace(
            evidence, on_walls=evidence.on_walls[~sample(taken, evidence.on_walls[:, :2], grid)]
        )
    reachable = indoor & _reachable(indoor, region, eyes, columns, voxels)
    spaces += _other_spaces(reachable & ~taken, yaw, voxels, evidence)
    size = Size(
        *_length_and_width(spans, outline @ rotation(yaw).T), evidence.ceiling if floor_seen else None
    )
    # A room whose door was missed is not listed, but what was measured in it stays.
    kept = reachable | opened(indoor & (columns.space[..., 2] > columns.space[..., 1]))
    holes, outside = find_holes(voxels, columns, spaces), _outside(spaces, kept, camera, grid)
    if is_toured:
        holes, outside = as_toured(holes, spaces, voxels), outside & ~_walked(eyes, voxels, air)
    return Structure(~outside, tuple(spaces), holes, yaw, spans, size, evidence.ceiling, is_rough)


def without_outside(
    voxels: Voxels, points: np.ndarray, eyes: np.ndarray, floor_seen: bool
) -> tuple[Voxels, Structure | None]:
    """The structure, and the voxels without what was seen through a window or in a mirror.

    That becomes hidden and unpredicted, so it is never free. Only a network's own columns can tell what is
    outside: voxels that have none come back as they are, with None.
    """
    if voxels.columns is None:
        return voxels, None
    structure = find_structure(voxels, points, eyes, floor_seen)
    kept = structure.region[..., None]
    visibility = np.maximum(voxels.visibility, np.uint8(HIDDEN) * ~kept)
    return replace(
        voxels, labels=voxels.labels * kept, confidence=voxels.confidence * kept, visibility=visibility
    ), structure


def _indoor(voxels: Voxels, columns: Columns) -> np.ndarray:
    return (columns.space[..., 0] < 0.5) & (columns.distance > 0) & voxels.confidence.any(2)


def _regions(
    voxels: Voxels, columns: Columns, air: np.ndarray, eyes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns (X, Y) of all the spaces, less those behind glass, and of the camera's."""
    indoor = _indoor(voxels, columns)
    region = _own_region(indoor, air, columns, eyes[0], voxels)
    beside, stood = _grown(region, 4), _under(eyes, voxels.grid)
    for window, piece in pieces(indoor & ~region):
        if stood[window][piece].any():
            continue
        with_walls = _grown(piece, 4)
        _, door, opening, glazed = (columns.hole[window][with_walls & beside[window]] > 0.5).sum(0)
        if (glazed and not door + opening) or _behind_glass(
            with_walls & ~beside[window], cropped_voxels(voxels, window)
        ):
            indoor[window] &= ~piece
    return indoor, region


def _under(eyes: np.ndarray, grid: Grid) -> np.ndarray:
    """The columns (X, Y) that are nearest to the `eyes` (N, 2)."""
    numbers = np.arange(grid.shape[0] * grid.shape[1]).reshape(grid.shape[:2])
    return np.isin(numbers, sample(numbers, eyes, grid))


def _own_region(
    indoor: np.ndarray, air: np.ndarray, columns: Columns, camera: np.ndarray, voxels: Voxels
) -> np.ndarray:
    """The camera may stand in a doorway, so its space is the one in which it sees most air nearby."""
    grid = voxels.grid
    x, y = (grid.origin[k] + (np.arange(grid.shape[k]) + 0.5) * grid.voxel_size - camera[k] for k in (0, 1))
    nearby = (0.01 + air) / (1 + x[:, None] ** 2 + y**2)
    own = indoor & (columns.space[..., 1] >= columns.space[..., 2])
    region = _best_piece(next((mask for mask in (own, indoor, air > 0) if opened(mask).any()), own), nearby)
    # A far part of a large room may be taken for another space, but no wall or doorway then parts the two.
    walled, beside = (columns.distance < 0.12) | _grown(columns.hole[..., 0] < 0.7, 2), _grown(region, 2)
    clear = _clear(voxels)
    for window, piece in pieces(indoor & ~region):
        border, gap = piece & beside[window], _grown(piece, 3) & _grown(region[window], 3) & clear[window]
        # Where the gap is wide, only a beam parts them.
        if (border.any() and walled[window][border].mean() < 0.3) or _widest_gap(gap, grid) > WIDEST_OPENING:
            region[window] |= piece
    return _without_spurs(_smoothed(region))


def _best_piece(mask: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The piece of a mask (X, Y) with the most weight, or all of it if it has none."""
    numbers = numbered(mask)
    sums = np.bincount(numbers.ravel(), weights.ravel())[1:]
    return numbers == 1 + sums.argmax() if len(sums) else mask.copy()


def _widest_gap(border: np.ndarray, grid: Grid) -> float:
    """The length in metres of the longest connected part of a mask (X, Y)."""
    boxes = cv2.connectedComponentsWithStats(border.view(np.uint8))[2][1:, 2:4]
    return float(np.hypot(*boxes.T).max(initial=0)) * grid.voxel_size


def _clear(voxels: Voxels) -> np.ndarray:
    """The columns (X, Y) that were seen to be mostly air at a person's height."""
    z = layer_heights(voxels.grid)
    free = (voxels.visibility == SEEN_FREE)[..., (z > 0.3) & (z < 1.8)]
    return 2 * free.sum(2) > free.shape[2]


def _reachable(
    indoor: np.ndarray, region: np.ndarray, eyes: np.ndarray, columns: Columns, voxels: Voxels
) -> np.ndarray:
    """Where one could walk from the `region` or the `eyes` (N, 2): through open doors, but not windows."""
    doorways = opened(_grown(columns.hole[..., 1:3].sum(2) > 0.5, 3) & _clear(voxels))
    _, numbers = cv2.connectedComponents((opened(indoor) | doorways).view(np.uint8), connectivity=4)
    return np.isin(numbers, np.append(numbers[region], sample(numbers, eyes, voxels.grid))) & (numbers > 0)


def _behind_glass(piece: np.ndarray, voxels: Voxels) -> bool:
    """A sensor may see through a glass door or a mirror as through a doorway, but the pixels tell."""
    if voxels.categories is None:
        return False
    seen = voxels.categories[piece][:, layer_heights(voxels.grid) > 1]
    glass = np.count_nonzero(np.isin(seen, [CATEGORY_INDEX["window"], CATEGORY_INDEX["mirror"]]))
    return bool(glass > MAX_GLASS * np.count_nonzero(seen != NO_CATEGORY))


def _other_spaces(indoor: np.ndarray, yaw: float, voxels: Voxels, evidence: Evidence) -> list[Space]:
    """Those that were seen into, largest first. One that the camera was in is fitted as the first is."""
    spaces, evidence, stood = [], by_x(evidence), _under(evidence.eyes, voxels.grid) & evidence.is_toured
    for window, piece in pieces(indoor):
        near = cropped_voxels(voxels, window)
        if np.count_nonzero(evidence.air[window][piece]) * near.grid.voxel_size**2 < MIN_SEEN_AREA:
            continue
        own = under_own_ceiling(cropped_evidence(evidence, window, near.grid), piece)
        outline, walls, *_ = find_walls(_smoothed(piece), own, yaw)
        if (visited := stood[window][piece].any()) and own.ceiling is not None:
            columns = closed_under_lintels(own.columns, piece, walls, near, own.ceiling)
            if columns is not own.columns:
                piece = _best_piece(piece & (columns.distance > 0), own.air)
                walled = own.walled | (columns.distance != own.columns.distance) & (
                    np.abs(columns.distance) < 0.2
                )
                own = replace(own, columns=columns, walled=walled)
                outline, walls, *_ = find_walls(_smoothed(piece), own, yaw)
        measured = visited and None not in _spans(outline, walls, yaw, near.grid)
        spaces.append(_space(piece, outline, walls, measured, own, near))
    return sorted((space for space in spaces if space.area >= MIN_AREA), key=lambda space: -space.area)


def _smoothed(mask: np.ndarray) -> np.ndarray:
    """Without notches of up to four columns: a partition's would break a wall in two."""
    padded = np.pad(mask, 3).view(np.uint8)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))[3:-3, 3:-3] > 0


def _without_spurs(mask: np.ndarray) -> np.ndarray:
    """Less what is too narrow to walk into, as where the camera sees through a chink."""
    wide = _grown(cv2.erode(mask.view(np.uint8), np.ones((7, 7), np.uint8)), 4) & mask
    return _best_piece(wide, wide) if opened(wide).any() else mask


def _grown(mask: np.ndarray, columns: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * columns + 1,) * 2, np.uint8)) > 0


def _space(
    region: np.ndarray,
    outline: np.ndarray,
    walls: tuple[Wall, ...],
    measured: bool,
    evidence: Evidence,
    voxels: Voxels,
) -> Space:
    """It is `measured` if seen walls bound it on all four sides."""
    perimeter = np.linalg.norm(outline - np.roll(outline, 1, 0), axis=1).sum()
    walled = sum(wall.length for wall in walls if not wall.partition)
    seen = sum(wall.length * wall.seen for wall in walls if not wall.partition)
    closed = bool(walled > 0.9 * perimeter and (measured or seen > 0.85 * perimeter))
    return Space(outline, walls, signed_area(outline), closed, room_type(region, evidence, voxels, closed))


def _body(outline: np.ndarray, grid: Grid) -> np.ndarray:
    """Points (N, 2) that span an outline, less any narrow passage."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(PASSAGE / grid.voxel_size) | 1,) * 2)
    wide = cv2.morphologyEx(filled(outline, grid).view(np.uint8), cv2.MORPH_OPEN, disc, borderValue=(0,))
    return centres(wide, grid) if wide.any() else outline


def _spans(outline: np.ndarray, walls: Sequence[Wall], yaw: float, grid: Grid) -> tuple[Span, ...]:
    body = _body(outline, grid)
    return tuple(_span(body, walls, axis) for axis in rotation(yaw))


def _span(body: np.ndarray, walls: Sequence[Wall], axis: np.ndarray) -> Span:
    seen = [wall for wall in walls if wall.length * wall.seen >= MIN_SEEN and not wall.partition]
    low, high = (_end(body, seen, way) for way in (-axis, axis))
    return None if low is None or high is None else (-low, high)


def _end(body: np.ndarray, walls: Sequence[Wall], way: np.ndarray) -> float | None:
    """How far the room goes along `way` (2,), if one of these walls, or a corner of two, ends it there."""
    least = (body @ way).max(initial=-np.inf) - RECESS
    square = [wall for wall in walls if wall.outwards @ way > 1 - 1e-9 and wall.start @ way > least]
    if square:  # the longest, so that a recess is not the room's end
        return float(max(square, key=lambda wall: wall.length).start @ way)
    corners = {wall.start for wall in walls} & {wall.end for wall in walls}
    return max((float(corner @ way) for corner in corners if corner @ way > least), default=None)


def _length_and_width(spans: tuple[Span, ...], outline: np.ndarray) -> tuple[float | None, float | None]:
    known = [span[1] - span[0] for span in spans if span]
    if len(known) == 2:
        return max(known), min(known)
    # One span is surely the width only if more than that is already in view the other way.
    if known and np.ptp(outline[:, spans.index(None)]) >= known[0]:
        return None, known[0]
    return None, None


def _outside(spaces: Sequence[Space], indoor: np.ndarray, camera: np.ndarray, grid: Grid) -> np.ndarray:
    """The columns (X, Y) that are in no space, and behind a seen wall: outdoors, or in a mirror."""
    inside = numbered_outlines([space.outline for space in spaces], grid)
    areas, agreed = (np.bincount(inside.ravel(), weights)[1:] for weights in (None, indoor.ravel()))
    if (2 * agreed < areas).any():
        return np.zeros_like(indoor)  # the network makes no room of it, so it cannot tell what is outside
    shadows = []
    for wall in (wall for space in spaces for wall in space.walls):
        rays = np.array([wall.end, wall.start]) - camera
        if wall.length * wall.seen >= MIN_SEEN and not wall.partition and rays[0] @ wall.outwards > 0:
            far = camera + 100 * rays / np.linalg.norm(rays, axis=1, keepdims=True)
            shadows.append(
                np.array([wall.start, wall.end, far[0], far.mean(0) + 100 * wall.outwards, far[1]])
            )
    return (numbered_outlines(shadows, grid) > 0) & ~_grown(
        indoor | (inside > 0), round(RECESS / grid.voxel_size)
    )


def _walked(eyes: np.ndarray, voxels: Voxels, air: np.ndarray) -> np.ndarray:
    """The columns (X, Y) round the `eyes` (N, 2), as far as the walls, whether or not they are in a space."""
    reach, open_floor = round(AROUND_WALK / voxels.grid.voxel_size), (air > 0) & ~wall_columns(voxels)
    walked = ndimage.binary_dilation(_under(eyes, voxels.grid), iterations=reach, mask=opened(open_floor))
    return _grown(walked, round(RECESS / voxels.grid.voxel_size))
