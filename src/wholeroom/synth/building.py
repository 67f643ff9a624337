"""The empty room: floor, ceiling, walls, doors, windows, columns, beams and skirting."""

from dataclasses import dataclass

import numpy as np
import shapely

from wholeroom.cameras import transform
from wholeroom.classes import CEILING, FLOOR, OBJECTS, WALL
from wholeroom.synth.assets.finishes import BUILDING_REPEAT
from wholeroom.synth.assets.mesh import Asset, Material, Part
from wholeroom.synth.footprints import pose
from wholeroom.synth.plans import PUBLIC, Wall, random_type, walls_of
from wholeroom.synth.scene import Instance, Scene
from wholeroom.synth.stock import Stock

SLAB = 0.035  # thickness of floor, walls and ceiling: one or two voxels of truth
_REVEAL = 0.14  # depth of a window or door opening
_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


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
    _add_floor_and_ceiling(scene, outline, room_type, stock)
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
    _add_structure(scene, walls, openings, paint, stock)
    return scene


def _block(
    low: tuple[float, ...], high: tuple[float, ...], material: Material, label: int | None = None
) -> Part:
    """A box whose texture continues from block to block."""
    eight = np.array(
        [(x, y, z) for x in (low[0], high[0]) for y in (low[1], high[1]) for z in (low[2], high[2])]
    )
    vertices = eight[list(_BOX_FACES)]
    uv = (
        np.concatenate([np.delete(side, index // 2, 1) for index, side in enumerate(vertices)])
        / BUILDING_REPEAT
    )
    faces = (np.arange(6)[:, None, None] * 4 + [[0, 1, 2], [0, 2, 3]]).reshape(-1, 3)
    return Part(
        vertices.reshape(-1, 3).astype("f4"), faces.astype("i4"), uv.astype("f4"), material, label=label
    )


def _add(
    scene: Scene,
    kind: str,
    label: int,
    parts: list[Part],
    room_from_asset: np.ndarray,
    mount: str = "building",
) -> None:
    scene.instances.append(Instance(Asset(kind, label, tuple(parts)), room_from_asset, mount))


def _add_floor_and_ceiling(scene: Scene, outline: np.ndarray, room_type: str, stock: Stock) -> None:
    # They run on under the walls, so that no light leaks in at the joints.
    plan = shapely.Polygon(outline).buffer(SLAB, join_style="mitre")
    triangles = shapely.get_coordinates(shapely.constrained_delaunay_triangles(plan)).reshape(-1, 4, 2)[:, :3]
    flat = np.tile(triangles.reshape(-1, 2), (2, 1))
    for kind, label, levels, material in (
        ("floor", FLOOR, (0.0, -SLAB), stock.finishes.floor(room_type)),
        ("ceiling", CEILING, (scene.height, scene.height + SLAB), stock.finishes.ceiling(room_type)),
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
            _block((start, 0, 0), (hole.left, SLAB, height), paint),
            _block((hole.left, 0, hole.top), (hole.right, SLAB, height), paint),
            _block((hole.left - 0.01, SLAB, hole.bottom), (hole.left, _REVEAL, hole.top), paint),
            _block((hole.right, SLAB, hole.bottom), (hole.right + 0.01, _REVEAL, hole.top), paint),
            _block((hole.left, SLAB, hole.top), (hole.right, _REVEAL, hole.top + 0.01), paint),
        ]
        if hole.bottom:
            parts.append(_block((hole.left, 0, 0), (hole.right, SLAB, hole.bottom), paint))
            parts.append(
                _block((hole.left, SLAB, hole.bottom - 0.01), (hole.right, _REVEAL, hole.bottom), trim)
            )
        else:
            parts.append(_block((hole.left, SLAB, -SLAB), (hole.right, _REVEAL, 0), trim, FLOOR))
        start = hole.right
    parts.append(_block((start, 0, 0), (wall.length, SLAB, height), paint))
    if skirting:
        stops = [
            0,
            *(x for hole in openings if not hole.bottom for x in (hole.left, hole.right)),
            wall.length,
        ]
        parts += [
            _block((a, -0.01, 0), (b, 0, skirting), trim)
            for a, b in zip(stops[::2], stops[1::2], strict=True)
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
    width, middle = hole.right - hole.left, (hole.left + hole.right) / 2
    swing = [
        (hole.left - 0.05, -0.8, 0),
        (hole.right + 0.05, -0.8, 0),
        (hole.right + 0.05, 0, 0),
        (hole.left - 0.05, 0, 0),
    ]
    scene.doorways.append(transform(wall.room_from_wall, np.array(swing, float))[:, :2])
    architrave = [
        _block((hole.left - 0.07, -0.014, 0), (hole.left, 0, hole.top), trim),
        _block((hole.right, -0.014, 0), (hole.right + 0.07, 0, hole.top), trim),
        _block((hole.left - 0.07, -0.014, hole.top), (hole.right + 0.07, 0, hole.top + 0.07), trim),
    ]
    _add(scene, "architrave", WALL, architrave, wall.room_from_wall)
    leaf = stock.draw("door", width, 0.07, hole.top)
    if not (may_open and stock.chance(0.45) and _add_room_beyond(scene, wall, hole, trim, stock)):
        scene.instances.append(Instance(leaf, wall.at(middle, -0.05), "wall"))
        # Real doors sit against a stop; without it daylight would outline the leaf.
        stop = _block((hole.left, 0.09, 0), (hole.right, 0.095, hole.top), trim)
        _add(scene, "door_stop", OBJECTS, [stop], wall.room_from_wall)
    elif stock.chance(0.7):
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
    _add_floor_and_ceiling(scene, outline, room_type, stock)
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


def _add_structure(
    scene: Scene, walls: list[Wall], openings: list[list[_Opening]], paint: Material, stock: Stock
) -> None:
    """Pilasters and beams, which count as wall, and free columns, which the benchmark counts as objects."""
    rng, height, plan = stock.rng, scene.height, shapely.Polygon(scene.outline)

    def add(kind: str, label: int, size: tuple[float, float, float], room_from_asset: np.ndarray) -> None:
        block = _block((-size[0] / 2, -size[1] / 2, 0), (size[0] / 2, size[1] / 2, size[2]), paint)
        footprint = shapely.MultiPoint(transform(room_from_asset, block.vertices)[:, :2]).convex_hull
        in_the_way = kind != "beam" and any(
            footprint.intersects(shapely.Polygon(quad)) for quad in scene.doorways
        )
        if plan.buffer(0.01).contains(footprint) and not in_the_way:
            _add(scene, kind, label, [block], room_from_asset)

    for wall, own in zip(walls, openings, strict=True):
        if not own and wall.length > 2.5 and stock.chance(0.15):
            width, depth = rng.uniform(0.25, 0.7), rng.uniform(0.1, 0.3)
            along = rng.choice([width / 2, rng.uniform(width, wall.length - width)])
            add("column", WALL, (width, depth, height), wall.at(along, depth / 2))
        if height > 2.5 and all(hole.kind == "door" for hole in own) and stock.chance(0.12):
            width, drop = rng.uniform(0.2, 0.5), rng.uniform(0.15, 0.33)
            out = width / 2 + rng.choice([0, rng.uniform(1, 2.5)])
            add("beam", WALL, (wall.length, width, drop), wall.at(wall.length / 2, out, height - drop))
    if plan.area > 26 and stock.chance(0.4):
        x, y = np.array(plan.centroid.coords[0]) + rng.uniform(-1.2, 1.2, 2)
        side = rng.uniform(0.25, 0.5)
        add("column", OBJECTS, (side, side, height), pose(x, y, 0))
