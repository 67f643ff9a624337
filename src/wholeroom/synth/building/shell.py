"""The empty room: floor, ceiling, walls, doors, windows and skirting."""

from typing import NamedTuple

import numpy as np
import shapely

from wholeroom.synth.assets.finishes import BUILDING_REPEAT
from wholeroom.synth.assets.mesh import Asset, Material, Part
from wholeroom.synth.assets.sampler import AssetSampler
from wholeroom.synth.assets.shapes import triangulated
from wholeroom.synth.building.plans import Wall, random_type, walls_of
from wholeroom.synth.building.structure import SLAB, add_structure, block
from wholeroom.synth.room_types import PUBLIC
from wholeroom.synth.scene import Scene
from wholeroom.synth.spatial.boxes import pose

_REVEAL = 0.14  # depth of a window or door opening


class _Opening(NamedTuple):
    kind: str  # door, window or glazing, which is a glass wall
    left: float
    right: float
    bottom: float
    top: float


def build_shell(room_type: str, outline: np.ndarray, height: float, sampler: AssetSampler) -> Scene:
    scene = Scene(room_type, outline, height, [])
    finishes, walls = sampler.finishes, walls_of(outline)
    paint, trim = finishes.wall(room_type), finishes.trim()
    ceiling = paint if sampler.chance(0.15) else finishes.ceiling(room_type)
    _add_floor_and_ceiling(scene, outline, finishes.floor(room_type), ceiling)
    openings = _choose_openings(room_type, walls, height, sampler)
    skirting = sampler.rng.uniform(0.06, 0.15) if sampler.chance(0.85) else 0.0
    curtains = 0.4 if room_type in (*PUBLIC, "kitchen") else 4
    covering = sampler.pick({"none": 3, "blind": 4, "curtain": curtains})
    for wall, own in zip(walls, openings, strict=True):
        own_paint = finishes.wall(room_type) if sampler.chance(0.12) else paint
        _add_wall(scene, wall, own, own_paint, trim, skirting)
        for opening in own:
            if opening.kind == "window":
                _add_window(scene, wall, opening, covering, sampler)
            elif opening.kind == "glazing":
                _add_window(scene, wall, opening, "none", sampler)
                if len(own) == 1 and sampler.chance(0.7):
                    _add_adjacent_room(scene, wall, opening, trim, sampler)
            else:
                _add_door(scene, wall, opening, trim, sampler, may_open=len(own) == 1)
    add_structure(scene, walls, [not own for own in openings], paint, ceiling, sampler)
    return scene


def _add(scene: Scene, kind: str, category: str, parts: list[Part], room_from_asset: np.ndarray) -> None:
    scene.add(Asset(kind, category, tuple(parts)), room_from_asset, "building")


def _add_floor_and_ceiling(scene: Scene, outline: np.ndarray, floor: Material, ceiling: Material) -> None:
    # They run on under the walls, so that no light leaks in at the joints.
    plan = shapely.Polygon(outline).buffer(SLAB, join_style="mitre")
    flat = np.tile(triangulated(plan).reshape(-1, 2), (2, 1))
    faces, uv = np.arange(len(flat), dtype="i4").reshape(-1, 3), (flat / BUILDING_REPEAT).astype("f4")
    for kind, category, levels, material in (
        ("floor", "floor", (0.0, -SLAB), floor),
        ("ceiling", "ceiling", (scene.height, scene.height + SLAB), ceiling),
    ):
        vertices = np.column_stack([flat, np.repeat(levels, len(flat) // 2)]).astype("f4")
        _add(scene, kind, category, [Part(vertices, faces, uv, material)], np.eye(4))


def _choose_openings(
    room_type: str, walls: list[Wall], height: float, sampler: AssetSampler
) -> list[list[_Opening]]:
    rng = sampler.rng
    lengths = np.array([wall.length for wall in walls])
    doors = 1 + rng.poisson({"corridor": 3, "bathroom": 0}.get(room_type, 0.6))
    windows = rng.poisson(0.4) if room_type in ("bathroom", "corridor") else rng.poisson(lengths.sum() / 9)
    window_width, sill = rng.uniform(0.7, 2.1), rng.triangular(0.25, 0.85, 1.15)
    if room_type in ("kitchen", "bathroom"):
        window_width, sill = rng.uniform(0.6, 1.4), rng.uniform(1.0, 1.25)
    lintel = min(height - rng.uniform(0.12, 0.45), sill + 2.0)
    outer_wall = rng.choice(len(walls), p=lengths / lengths.sum())
    openings: list[list[_Opening]] = [[] for _ in walls]
    if lengths.max() > 3 and sampler.chance(0.4 if room_type in PUBLIC else 0.07 * (room_type != "bathroom")):
        index = rng.choice(np.flatnonzero(lengths > 3))
        width = rng.uniform(1.5, min(lengths[index] - 0.6, 5))
        left, bottom = rng.uniform(0.2, lengths[index] - width - 0.2), rng.choice([0.16, 0.16, 0.7])
        top = rng.uniform(2.08, min(height - 0.1, 3))
        openings[index].append(_Opening("glazing", left, left + width, bottom, top))
    for kind in ["door"] * doors + ["window"] * windows:
        for attempt in range(12):
            index = rng.choice(len(walls), p=lengths / lengths.sum())
            if kind == "window" and attempt < 3 and sampler.chance(0.7):
                index = outer_wall
            width = rng.uniform(0.72, 0.98) if kind == "door" else window_width
            if kind == "door" and lengths[index] > 3.2 and sampler.chance(0.18):
                width *= 2  # double doors, or an archway
            if lengths[index] < width + 0.4:
                continue
            left = rng.uniform(0.2, lengths[index] - width - 0.2)
            others = openings[index]
            if all(left > other.right + 0.45 or left + width < other.left - 0.45 for other in others):
                bottom, top = (0.0, 2.04) if kind == "door" else (sill, lintel)
                openings[index].append(_Opening(kind, left, left + width, bottom, top))
                break
    return [sorted(own, key=lambda opening: opening.left) for own in openings]


def _add_wall(
    scene: Scene, wall: Wall, openings: list[_Opening], paint: Material, trim: Material, skirting: float
) -> None:
    parts, start, height = [], 0.0, scene.height
    for _, left, right, bottom, top in openings:
        parts += [
            block((start, 0, 0), (left, SLAB, height), paint),
            block((left, 0, top), (right, SLAB, height), paint),
            block((left - 0.01, SLAB, bottom), (left, _REVEAL, top), paint),
            block((right, SLAB, bottom), (right + 0.01, _REVEAL, top), paint),
            block((left, SLAB, top), (right, _REVEAL, top + 0.01), paint),
        ]
        if bottom:
            parts.append(block((left, 0, 0), (right, SLAB, bottom), paint))
            parts.append(block((left, SLAB, bottom - 0.01), (right, _REVEAL, bottom), trim))
        else:
            parts.append(block((left, SLAB, -SLAB), (right, _REVEAL, 0), trim, "floor"))
        start = right
    parts.append(block((start, 0, 0), (wall.length, SLAB, height), paint))
    if skirting:
        jambs = [x for hole in openings if not hole.bottom for x in (hole.left, hole.right)]
        for left, right in np.reshape([0, *jambs, wall.length], (-1, 2)):
            parts.append(block((left, -0.01, 0), (right, 0, skirting), trim))
    _add(scene, "wall", "wall", parts, wall.room_from_wall)


def _add_window(scene: Scene, wall: Wall, hole: _Opening, covering: str, sampler: AssetSampler) -> None:
    width, height, middle = hole.right - hole.left, hole.top - hole.bottom, (hole.left + hole.right) / 2
    window = sampler.draw("window", width, 0.08, height)
    scene.add(window, wall.at(middle, -0.1, hole.bottom), "wall")
    if covering == "blind":
        blind = sampler.draw("blind", width - 0.01, 0.05, height)
        scene.add(blind, wall.at(middle, -0.025, hole.top - blind.size[2]), "wall")
    elif covering == "curtain":
        top = min(hole.top + 0.15, scene.height - 0.02)
        drop = top - (0.03 if sampler.chance(0.65) else max(hole.bottom - 0.15, 0.03))
        curtain = sampler.draw("curtain", width + 0.38, 0.11, drop)
        scene.add(curtain, wall.at(middle, 0.06, top - curtain.size[2]), "wall")


def _add_door(
    scene: Scene, wall: Wall, hole: _Opening, trim: Material, sampler: AssetSampler, *, may_open: bool
) -> None:
    width = hole.right - hole.left
    scene.doorways.append(wall.rectangle(hole.left - 0.05, hole.right + 0.05, -0.8, 0))
    architrave = [
        block((hole.left - 0.07, -0.014, 0), (hole.left, 0, hole.top), trim),
        block((hole.right, -0.014, 0), (hole.right + 0.07, 0, hole.top), trim),
        block((hole.left - 0.07, -0.014, hole.top), (hole.right + 0.07, 0, hole.top + 0.07), trim),
    ]
    _add(scene, "architrave", "wall", architrave, wall.room_from_wall)
    leaves = 1 + (width > 1.2)
    leaf = sampler.draw("door", width / leaves, 0.07, hole.top)
    if not (
        may_open and sampler.chance(0.4 * leaves) and _add_adjacent_room(scene, wall, hole, trim, sampler)
    ):
        for index in range(leaves):
            along = hole.left + (index + 0.5) * width / leaves
            scene.add(leaf, wall.at(along, -0.05), "wall")
        # Real doors sit against a stop; without it daylight would outline the leaf.
        stop = block((hole.left, 0.09, 0), (hole.right, 0.095, hole.top), trim)
        _add(scene, "door_stop", "door", [stop], wall.room_from_wall)
    elif leaves == 1 and sampler.chance(0.7):
        hinge = wall.at(hole.left + 0.04, -_REVEAL - 0.04, yaw=sampler.rng.uniform(0.9, 1.6))
        scene.add(leaf, hinge @ pose(width / 2, 0, 0), "wall")


def _add_adjacent_room(
    scene: Scene, wall: Wall, hole: _Opening, trim: Material, sampler: AssetSampler
) -> bool:
    """Build what an open door or a glass wall shows, if there is space for it."""
    rng = sampler.rng
    left, right = hole.left - rng.uniform(0.4, 1.4), hole.right + rng.uniform(0.4, 1.4)
    near, far = _REVEAL + SLAB, rng.uniform(1.3, 3.0)
    outline = wall.rectangle(left, right, near, far)
    if scene.floor_plan().intersects(shapely.Polygon(outline)):
        return False
    scene.adjacent.append(outline)
    room_type, finishes = random_type(rng), sampler.finishes
    paint, sides = finishes.wall(room_type), walls_of(outline)
    _add_floor_and_ceiling(scene, outline, finishes.floor(room_type), finishes.ceiling(room_type))
    way_in = _Opening("door", right - hole.right, right - hole.left, hole.bottom, hole.top)
    for side in sides:
        _add_wall(scene, side, [way_in] if side is sides[0] else [], paint, trim, 0.08)
    piece = sampler.draw(sampler.pick({"cabinet": 2, "bookshelf": 2, "dresser": 1, "chair": 1, "plant": 1}))
    if piece.size[0] < right - left and piece.size[1] < far - 1.3 and piece.size[2] < scene.height:
        along = rng.uniform(piece.size[0] / 2, right - left - piece.size[0] / 2)
        scene.add(piece, sides[2].at(along, piece.size[1] / 2 + 0.01), "floor")
    return True
