"""The furnished rooms and corridors that open doors, wide openings and glass walls show."""

from collections.abc import Sequence

import numpy as np
import shapely

from wholeroom.synth.assets.mesh import Asset
from wholeroom.synth.assets.sampler import AssetSampler
from wholeroom.synth.building.decoration import Decoration, random_decoration
from wholeroom.synth.building.fittings import MAX_LEAF, add_architrave, add_hinged_door, add_window
from wholeroom.synth.building.plans import Wall, walls_of
from wholeroom.synth.building.surfaces import REVEAL, SLAB, add_floor_and_ceiling, add_wall
from wholeroom.synth.room_types import PUBLIC
from wholeroom.synth.scene import Instance, Opening, Scene, Space
from wholeroom.synth.spatial.boxes import TOP, box_of, doorway_boxes, fits, pose

_NEAR = REVEAL + SLAB  # from the face of a wall to its other face
# What stands against a neighbour's walls. The first kind tells its type, and the others are optional.
_FURNITURE = {
    "corridor": ("plant", "cabinet", "chair"),
    "living_room": ("sofa", "armchair", "bookshelf", "floor_lamp", "plant"),
    "bedroom": ("bed", "wardrobe", "dresser", "chair"),
    "kitchen": ("kitchen_run", "fridge", "stove", "bin"),
    "dining_room": ("cabinet", "plant", "bookshelf"),
    "office": ("desk", "bookshelf", "filing_cabinet", "office_chair", "plant"),
}


def add_neighbour(
    scene: Scene, hole: Opening, others: Sequence[Opening], look: Decoration, sampler: AssetSampler
) -> int | None:
    """Build the space behind a hole, and return its index in `scene.spaces`; None if it does not fit.

    It stays clear of the `others`, which are the holes in the same wall.
    """
    rng, wall = sampler.rng, walls_of(scene.outline)[hole.wall]
    open_plan = hole.kind == "opening" and hole.width > MAX_LEAF
    room_type = _random_type(scene.room_type, open_plan, sampler)
    corridor = room_type == "corridor"
    reach = rng.uniform(0.2, 2.2 if corridor else 1.5 if hole.width < 2.5 else 0.7, 2)
    seen_through = [other for other in others if other.state != "closed" or other.style == "sliding"]
    left = max([hole.left - reach[0], *(o.right + 0.15 for o in seen_through if o.left < hole.left)])
    right = min([hole.right + reach[1], *(o.left - 0.15 for o in seen_through if o.left > hole.left)])
    if right - left < 2.2:
        room_type, corridor = "corridor", True
    end_on = corridor and right - left < 1.8  # the corridor leads away from the door
    depth = rng.uniform(1.15, 1.9) if corridor and not end_on else rng.uniform(2.4, 4.0)
    outline = wall.rectangle(left, right, _NEAR, _NEAR + depth)
    if scene.floor_plan().distance(shapely.Polygon(outline)) < REVEAL:
        return None
    scene.neighbours.append(Space(room_type, outline))
    space = len(scene.neighbours)
    own = random_decoration(room_type, sampler)
    if sampler.chance(0.75 if open_plan else 0.3):
        own = look if sampler.chance(0.6) else look._replace(paint=own.paint)
    way_in = hole._replace(space=space, wall=0, left=right - hole.right, right=right - hole.left, leads_to=0)
    _build(scene, way_in, own, sampler)
    return space


def _random_type(beside: str, open_plan: bool, sampler: AssetSampler) -> str:
    if beside in PUBLIC:
        return sampler.pick({"office": 2, "corridor": 0.3 if open_plan or beside == "corridor" else 3})
    weights = {"living_room": 2.0, "dining_room": 1.5, "kitchen": 1.5}
    weights |= {} if open_plan else {"corridor": 7, "bedroom": 1.5}
    return sampler.pick({name: weight for name, weight in weights.items() if name != beside})


def _build(scene: Scene, way_in: Opening, look: Decoration, sampler: AssetSampler) -> None:
    space = scene.spaces[way_in.space]
    sides = walls_of(space.outline)
    far, holes = sides[2], [way_in]
    if sampler.chance(0.65):
        door = space.room_type == "corridor"
        width = min(sampler.rng.uniform(0.75, 0.95 if door else 1.8), far.length - 0.3)
        left = sampler.rng.uniform(0.12, far.length - width - 0.12)
        kind, bottom, state = ("door", 0.0, "closed") if door else ("window", 1.0, None)
        holes.append(Opening(kind, way_in.space, 2, left, left + width, bottom, 2.04, state, "hinged" * door))
    add_floor_and_ceiling(scene, space.outline, look)
    for index, side in enumerate(sides):
        add_wall(scene, side, [hole for hole in holes if hole.wall == index], look, reveals=index > 0)
    scene.openings += holes
    taken = []
    for hole in holes:
        side = sides[hole.wall]
        if hole.kind == "door":
            add_architrave(scene, side, hole, look.trim)
        if hole is not way_in and hole.kind == "door":
            add_hinged_door(scene, side, hole, look.trim, sampler)
        elif hole is not way_in:
            add_window(scene, side, hole, sampler.pick({"none": 1, "blind": 1}), sampler)
        clear = side.rectangle(hole.left - 0.1, hole.right + 0.1, -0.2 if hole.bottom else -1.05, 0)
        taken.append([*doorway_boxes([clear])[0, :5], hole.bottom, scene.height])
    _furnish(scene, space, sides, np.array(taken), sampler)


def _furnish(scene: Scene, space: Space, sides: list[Wall], taken: np.ndarray, sampler: AssetSampler) -> None:
    """Far quicker than annealing, which a room that is only glimpsed does not repay."""
    rng = sampler.rng

    def place(asset: Asset, room_from_asset: np.ndarray, mount: str = "floor") -> bool:
        nonlocal taken
        box = box_of(instance := Instance(asset, room_from_asset, mount))
        if box[TOP] > scene.height + 1e-3 or not fits(box, space.outline, taken):
            return False
        scene.instances.append(instance)
        taken = np.vstack([taken, box])
        return True

    def against_a_wall(asset: Asset, z: float = 0.0) -> None:
        width, depth, _ = asset.size
        for side in (sides[index] for index in rng.choice([1, 2, 2, 3], 8)):
            along = width / 2 + rng.random() * (side.length - width)
            if place(asset, side.at(along, depth / 2 + 0.003, z), "wall" if z else "floor"):
                return

    middle = sides[2].at(sides[2].length / 2, sides[1].length / 2)
    lamp = sampler.draw("ceiling_lamp", 0.36, 0.36, 0.08)
    place(lamp, middle @ pose(0, 0, 0, scene.height - lamp.size[2]), "ceiling")
    if space.room_type == "dining_room":
        table, chair, spot = sampler.draw("table"), sampler.draw("chair"), middle @ pose(0, 0.3, 0)
        if place(table, spot):
            for turn, along in np.ndindex(2, 2):
                beside = pose(
                    (along - 0.5) * table.size[0] / 2, (table.size[1] + chair.size[1]) / 2 + 0.01, 0
                )
                place(chair, spot @ pose(0, 0, turn * np.pi) @ beside)
    for index, kind in enumerate(_FURNITURE[space.room_type]):
        if sampler.chance(0.4 if space.room_type == "corridor" else 0.8 if index else 1):
            against_a_wall(sampler.draw(kind))
    for _ in range(rng.integers(4)):
        hung = sampler.draw("wall_cabinet" if space.room_type == "kitchen" else "picture")
        against_a_wall(hung, max(rng.uniform(1.5, 1.8) - hung.size[2] / 2, 0.2))
