"""The empty room: floor, ceiling, walls, doors, windows and skirting."""

from dataclasses import dataclass

import numpy as np
import shapely

from wholeroom.cameras import transform
from wholeroom.classes import CEILING, FLOOR, OBJECTS, WALL
from wholeroom.synth.assets.finishes import BUILDING_REPEAT
from wholeroom.synth.assets.mesh import Asset, Material, Part
from wholeroom.synth.assets.sampler import Stock
from wholeroom.synth.building.plans import Wall, random_type, walls_of
from wholeroom.synth.building.structure import SLAB, add_structure, block
from wholeroom.synth.room_types import PUBLIC
from wholeroom.synth.scene import Instance, Scene
from wholeroom.synth.spatial.boxes import pose

_REVEAL = 0.14  # depth of a window or door opening


@dataclass(frozen=True)
class _Opening:
    kind: str  # door, window or glazing, which is a glass wall
    left: float
    right: float
    bottom: float
    top: float


def build_shell(room_type: str, outline: np.ndarray, height: float, stock: Stock) -> Scene:
    scene = Scene(room_type, outline, height, [])
    finishes, walls = stock.finishes, walls_of(outline)
    paint, trim = finishes.wall(room_type), finishes.trim()
    ceiling = paint if stock.chance(0.15) else finishes.ceiling(room_type)
    _add_floor_and_ceiling(scene, outline, finishes.floor(room_type), ceiling)
    openings = _choose_openings(room_type, walls, height, stock)
    skirting = stock.rng.uniform(0.06, 0.15) if stock.chance(0.85) else 0.0
    covering = stock.pick({"none": 3, "blind": 4, "curtain": 0.4 if room_type in (*PUBLIC, "kitchen") else 4})
    for wall, own in zip(walls, openings, strict=True):
        _add_wall(scene, wall, own, finishes.wall(room_type) if stock.chance(0.12) else paint, trim, skirting)
        for opening in own:
            if opening.kind == "window":
                _add_window(scene, wall, opening, covering, stock)
            elif opening.kind == "glazing":
                _add_window(scene, wall, opening, "none", stock)
                if len(own) == 1 and stock.chance(0.7):
                    _add_room_beyond(scene, wall, opening, trim, stock)
            else:
                _add_door(scene, wall, opening, trim, stock, may_open=len(own) == 1)
    add_structure(scene, walls, [not own for own in openings], paint, ceiling, stock)
    return scene


def _add(
    scene: Scene,
    kind: str,
    label: int,
    parts: list[Part],
    room_from_asset: np.ndarray,
    mount: str = "building",
) -> None:
    scene.instances.append(Instance(Asset(kind, label, tuple(parts)), room_from_asset, mount))


def _add_floor_and_ceiling(scene: Scene, outline: np.ndarray, floor: Material, ceiling: Material) -> None:
    # They run on under the walls, so that no light leaks in at the joints.
    plan = shapely.Polygon(outline).buffer(SLAB, join_style="mitre")
    triangles = shapely.get_coordinates(shapely.constrained_delaunay_triangles(plan)).reshape(-1, 4, 2)[:, :3]
    flat = np.tile(triangles.reshape(-1, 2), (2, 1))
    for kind, label, levels, material in (
        ("floor", FLOOR, (0.0, -SLAB), floor),
        ("ceiling", CEILING, (scene.height, scene.height + SLAB), ceiling),
    ):
        vertices = np.column_stack([flat, np.repeat(levels, len(flat) // 2)]).astype("f4")
        faces = np.arange(len(flat), dtype="i4").reshape(-1, 3)
        _add(
            scene,
            kind,
            label,
            [Part(vertices, faces, (flat / BUILDING_REPEAT).astype("f4"), material)],
            np.eye(4),
        )


def _choose_openings(room_type: str, walls: list[Wall], height: float, stock: Stock) -> list[list[_Opening]]:
    rng = stock.rng
    lengths = np.array([wall.length for wall in walls])
    doors = 1 + rng.poisson({"corridor": 3, "bathroom": 0}.get(room_type, 0.6))
    windows = rng.poisson(0.4) if room_type in ("bathroom", "corridor") else rng.poisson(lengths.sum() / 9)
    window_width, sill = rng.uniform(0.7, 2.1), rng.triangular(0.25, 0.85, 1.15)
    if room_type in ("kitchen", "bathroom"):
        window_width, sill = rng.uniform(0.6, 1.4), rng.uniform(1.0, 1.25)
    lintel = min(height - rng.uniform(0.12, 0.45), sill + 2.0)
    outer_wall = rng.choice(len(walls), p=lengths / lengths.sum())
    openings: list[list[_Opening]] = [[] for _ in walls]
    if lengths.max() > 3 and stock.chance(0.4 if room_type in PUBLIC else 0.07 * (room_type != "bathroom")):
        index = rng.choice(np.flatnonzero(lengths > 3))
        width = rng.uniform(1.5, min(lengths[index] - 0.6, 5))
        left, bottom = rng.uniform(0.2, lengths[index] - width - 0.2), rng.choice([0.16, 0.16, 0.7])
        openings[index].append(
            _Opening("glazing", left, left + width, bottom, rng.uniform(2.08, min(height - 0.1, 3)))
        )
    for kind in ["door"] * doors + ["window"] * windows:
        for attempt in range(12):
            index = rng.choice(len(walls), p=lengths / lengths.sum())
            if kind == "window" and attempt < 3 and stock.chance(0.7):
                index = outer_wall
            width = rng.uniform(0.72, 0.98) if kind == "door" else window_width
            if kind == "door" and lengths[index] > 3.2 and stock.chance(0.18):
                width *= 2  # double doors, or an archway
            if lengths[index] < width + 0.4:
                continue
            left = rng.uniform(0.2, lengths[index] - width - 0.2)
            if all(
                left > other.right + 0.45 or left + width < other.left - 0.45 for other in openings[index]
            ):
                bottom, top = (0.0, 2.04) if kind == "door" else (sill, lintel)
                openings[index].append(_Opening(kind, left, left + width, bottom, top))
                break
    return [sorted(own, key=lambda opening: opening.left) for own in openings]


def _add_wall(
    scene: Scene, wall: Wall, openings: list[_Opening], paint: Material, trim: Material, skirting: float
) -> None:
    parts, start, height = [], 0.0, scene.height
    for hole in openings:
        parts += [
            block((start, 0, 0), (hole.left, SLAB, height), paint),
            block((hole.left, 0, hole.top), (hole.right, SLAB, height), paint),
            block((hole.left - 0.01, SLAB, hole.bottom), (hole.left, _REVEAL, hole.top), paint),
            block((hole.right, SLAB, hole.bottom), (hole.right + 0.01, _REVEAL, hole.top), paint),
            block((hole.left, SLAB, hole.top), (hole.right, _REVEAL, hole.top + 0.01), paint),
        ]
        if hole.bottom:
            parts.append(block((hole.left, 0, 0), (hole.right, SLAB, hole.bottom), paint))
            parts.append(
                block((hole.left, SLAB, hole.bottom - 0.01), (hole.right, _REVEAL, hole.bottom), trim)
            )
        else:
            parts.append(block((hole.left, SLAB, -SLAB), (hole.right, _REVEAL, 0), trim, FLOOR))
        start = hole.right
    parts.append(block((start, 0, 0), (wall.length, SLAB, height), paint))
    if skirting:
        stops = [
            0,
            *(x for hole in openings if not hole.bottom for x in (hole.left, hole.right)),
            wall.length,
        ]
        parts += [
            block((a, -0.01, 0), (b, 0, skirting), trim) for a, b in zip(stops[::2], stops[1::2], strict=True)
        ]
    _add(scene, "wall", WALL, parts, wall.room_from_wall)


def _add_window(scene: Scene, wall: Wall, hole: _Opening, covering: str, stock: Stock) -> None:
    width, height, middle = hole.right - hole.left, hole.top - hole.bottom, (hole.left + hole.right) / 2
    window = stock.draw("window", width, 0.08, height)
    scene.instances.append(Instance(window, wall.at(middle, -0.1, hole.bottom), "wall"))
    if covering == "blind":
        blind = stock.draw("blind", width - 0.01, 0.05, height)
        scene.instances.append(Instance(blind, wall.at(middle, -0.025, hole.top - blind.size[2]), "wall"))
    elif covering == "curtain":
        top = min(hole.top + 0.15, scene.height - 0.02)
        drop = top - (0.03 if stock.chance(0.65) else max(hole.bottom - 0.15, 0.03))
        curtain = stock.draw("curtain", width + 0.38, 0.11, drop)
        scene.instances.append(Instance(curtain, wall.at(middle, 0.06, top - curtain.size[2]), "wall"))


def _add_door(
    scene: Scene, wall: Wall, hole: _Opening, trim: Material, stock: Stock, *, may_open: bool
) -> None:
    width = hole.right - hole.left
    swing = [
        (hole.left - 0.05, -0.8, 0),
        (hole.right + 0.05, -0.8, 0),
        (hole.right + 0.05, 0, 0),
        (hole.left - 0.05, 0, 0),
    ]
    scene.doorways.append(transform(wall.room_from_wall, np.array(swing, float))[:, :2])
    architrave = [
        block((hole.left - 0.07, -0.014, 0), (hole.left, 0, hole.top), trim),
        block((hole.right, -0.014, 0), (hole.right + 0.07, 0, hole.top), trim),
        block((hole.left - 0.07, -0.014, hole.top), (hole.right + 0.07, 0, hole.top + 0.07), trim),
    ]
    _add(scene, "architrave", WALL, architrave, wall.room_from_wall)
    leaves = 1 + (width > 1.2)
    leaf = stock.draw("door", width / leaves, 0.07, hole.top)
    if not (may_open and stock.chance(0.4 * leaves) and _add_room_beyond(scene, wall, hole, trim, stock)):
        for index in range(leaves):
            along = hole.left + (index + 0.5) * width / leaves
            scene.instances.append(Instance(leaf, wall.at(along, -0.05), "wall"))
        # Real doors sit against a stop; without it daylight would outline the leaf.
        stop = block((hole.left, 0.09, 0), (hole.right, 0.095, hole.top), trim)
        _add(scene, "door_stop", OBJECTS, [stop], wall.room_from_wall)
    elif leaves == 1 and stock.chance(0.7):
        hinge = wall.at(hole.left + 0.04, -_REVEAL - 0.04, yaw=stock.rng.uniform(0.9, 1.6))
        scene.instances.append(Instance(leaf, hinge @ pose(width / 2, 0, 0), "wall"))


def _add_room_beyond(scene: Scene, wall: Wall, hole: _Opening, trim: Material, stock: Stock) -> bool:
    """Build what an open door or a glass wall shows, if there is space for it."""
    rng = stock.rng
    left, right = hole.left - rng.uniform(0.4, 1.4), hole.right + rng.uniform(0.4, 1.4)
    near, far = _REVEAL + SLAB, rng.uniform(1.3, 3.0)
    local = np.array([(left, near, 0), (right, near, 0), (right, far, 0), (left, far, 0)])
    outline = transform(wall.room_from_wall, local)[:, :2]
    if any(
        shapely.Polygon(outline).intersects(shapely.Polygon(other))
        for other in (scene.outline, *scene.beyond)
    ):
        return False
    scene.beyond.append(outline)
    room_type = random_type(rng)
    paint, sides = stock.finishes.wall(room_type), walls_of(outline)
    _add_floor_and_ceiling(scene, outline, stock.finishes.floor(room_type), stock.finishes.ceiling(room_type))
    for index, side in enumerate(sides):
        way_in = (
            [_Opening("door", right - hole.right, right - hole.left, hole.bottom, hole.top)]
            if index == 0
            else []
        )
        _add_wall(scene, side, way_in, paint, trim, 0.08)
    piece = stock.draw(stock.pick({"cabinet": 2, "bookshelf": 2, "dresser": 1, "chair": 1, "plant": 1}))
    if piece.size[0] < right - left and piece.size[1] < far - 1.3 and piece.size[2] < scene.height:
        along = rng.uniform(piece.size[0] / 2, right - left - piece.size[0] / 2)
        scene.instances.append(Instance(piece, sides[2].at(along, piece.size[1] / 2 + 0.01), "floor"))
    return True
