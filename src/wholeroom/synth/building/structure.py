"""The blocks that a building is made of, and what breaks its box: columns, pipes and shaped ceilings."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from wholeroom.cameras import transform
from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import BUILDING_REPEAT
from wholeroom.synth.assets.mesh import Asset, Material, Part
from wholeroom.synth.assets.sampler import AssetSampler
from wholeroom.synth.building.plans import Wall
from wholeroom.synth.room_types import PUBLIC
from wholeroom.synth.scene import Instance, Scene
from wholeroom.synth.spatial.boxes import BOTTOM, UNIT_CUBE, box_of, deepest_overlap, obstacles, pose

SLAB = 0.035  # thickness of floor, walls and ceiling: one or two voxels of ground truth
_HEADROOM = 2.12  # above the doors
_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


def block(
    low: tuple[float, ...], high: tuple[float, ...], material: Material, category: str | None = None
) -> Part:
    """A box whose texture continues from block to block."""
    eight = np.where(UNIT_CUBE, high, low)
    vertices = eight[list(_BOX_FACES)]
    uv = np.concatenate([np.delete(side, index // 2, 1) for index, side in enumerate(vertices)])
    uv = (uv / BUILDING_REPEAT).astype("f4")
    return Part(vertices.reshape(-1, 3).astype("f4"), shapes.CUBE_FACES, uv, material, category=category)


def add_structure(
    scene: Scene,
    walls: list[Wall],
    blank: list[bool],
    paint: Material,
    ceiling: Material,
    sampler: AssetSampler,
) -> None:
    """`blank` tells the walls with no opening. As in the benchmark, free columns and pipes are objects."""
    rng, height, plan = sampler.rng, scene.height, shapely.Polygon(scene.outline)
    public = scene.room_type in PUBLIC
    for wall, is_blank in zip(walls, blank, strict=True):
        if is_blank and wall.length > 2.5 and sampler.chance(0.15):
            width, depth = rng.uniform(0.25, 0.7), rng.uniform(0.1, 0.3)
            along = rng.choice([width / 2, rng.uniform(width, wall.length - width)])
            _add(scene, "column", "wall", [_post(width, depth, height, paint)], wall.at(along, depth / 2))
        if wall.length > 1 and sampler.chance(0.12 if public else 0.03):
            radius = rng.uniform(0.02, 0.08)
            pipe = shapes.tube([(0, 0, 0), (0, 0, height)], radius, _pipe_paint(paint, sampler), 10)
            _add(scene, "pipe", "other", [pipe], wall.at(rng.uniform(0.2, wall.length - 0.2), radius + 0.03))
    if plan.area > 26 and sampler.chance(0.4):
        x, y = np.array(plan.centroid.coords[0]) + rng.uniform(-1.2, 1.2, 2)
        side = rng.uniform(0.25, 0.5)
        _add(scene, "column", "column", [_post(side, side, height, paint)], pose(x, y, 0))
    if (spare := height - _HEADROOM) < 0.15:
        return
    style = sampler.pick({"flat": 5, "bulkhead": 2.5, "joists": 0.7, "slope": 0.8, "ducts": 1.5 * public})
    for index in rng.permutation(len(walls))[: 1 if style == "joists" else 2]:
        wall = walls[index]
        if style == "bulkhead":
            _bulkhead(scene, wall, rng.uniform(0.12, min(spare, 0.6)), paint, ceiling, sampler)
        elif style == "joists":
            _joists(scene, wall, rng.uniform(0.1, min(spare, 0.3)), ceiling, sampler)
        elif style == "slope":
            _slope(scene, wall, rng.uniform(0.6, 1) * min(spare, 1.4), rng.uniform(0.8, 2.2), ceiling)
        elif style == "ducts":
            radius = rng.uniform(0.03, min(spare / 2 - 0.02, 0.2))
            duct = shapes.tube([(0, 0, 0), (wall.length, 0, 0)], radius, _pipe_paint(ceiling, sampler), 10)
            _add(scene, "duct", "other", [duct], wall.at(0, rng.uniform(0.3, 2.5), height - radius - 0.03))


def _post(width: float, depth: float, height: float, paint: Material) -> Part:
    return block((-width / 2, -depth / 2, 0), (width / 2, depth / 2, height), paint)


def _pipe_paint(background: Material, sampler: AssetSampler) -> Material:
    return background if sampler.chance(0.5) else sampler.finishes.metal()


def _bulkhead(
    scene: Scene, wall: Wall, drop: float, paint: Material, ceiling: Material, sampler: AssetSampler
) -> None:
    """A beam or a lowered part of the ceiling. Its underside is ceiling and its sides are wall."""
    width, out = sampler.rng.uniform(0.2, 0.6), sampler.rng.choice([0, 0, sampler.rng.uniform(1, 2.5)])
    if not out and sampler.chance(0.4):
        width = sampler.rng.uniform(0.6, 1.6)
    parts = [
        block((0, -width, 0.005), (wall.length, 0, drop), paint),
        block((0, 0.002 - width, 0), (wall.length, -0.002, SLAB), ceiling, "ceiling"),
    ]
    _add(scene, "beam", "wall", parts, wall.at(0, out, scene.height - drop))


def _joists(scene: Scene, wall: Wall, drop: float, ceiling: Material, sampler: AssetSampler) -> None:
    width, pitch = sampler.rng.uniform(0.06, 0.25), sampler.rng.uniform(0.6, 1.8)
    material = sampler.finishes.wood() if sampler.chance(0.4) else ceiling
    joist = block((0, -width, 0), (wall.length, 0, drop), material)
    for out in np.arange(pitch / 2, np.ptp(scene.outline, axis=0).max(), pitch):
        _add(scene, "beam", "ceiling", [joist], wall.at(0, out, scene.height - drop))


def _slope(scene: Scene, wall: Wall, rise: float, run: float, ceiling: Material) -> None:
    """The ceiling comes down towards a wall, as under a roof."""
    slab = block((0, -np.hypot(rise, run), -SLAB), (wall.length, 0, 0), ceiling)
    tilted = Rotation.from_rotvec([-np.arctan2(rise, run), 0, 0]).apply(slab.vertices).astype("f4")
    _add(
        scene, "slope", "ceiling", [replace(slab, vertices=tilted)], wall.at(0, 0, scene.height - rise + SLAB)
    )


def _add(scene: Scene, kind: str, category: str, parts: list[Part], room_from_asset: np.ndarray) -> None:
    """Only where it stays in the room, and clear of doors, windows and the rest of the structure."""
    instance = Instance(Asset(kind, category, tuple(parts)), room_from_asset, "building")
    box = box_of(instance)
    footprint = shapely.MultiPoint(transform(room_from_asset, parts[0].vertices)[:, :2]).convex_hull
    in_the_way = box[BOTTOM] < 2 and any(map(footprint.intersects, map(shapely.Polygon, scene.doorways)))
    inside = shapely.Polygon(scene.outline).buffer(0.03).contains(footprint)
    if inside and not in_the_way and not deepest_overlap(box, obstacles(scene)):
        scene.instances.append(instance)
