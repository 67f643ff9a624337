"""What fills the holes in walls: windows and their coverings, hinged doors and sliding glass doors."""

import numpy as np

from wholeroom.synth.assets.finishes import BLACK, GLASS, STEEL, WHITE
from wholeroom.synth.assets.mesh import Asset, Material
from wholeroom.synth.assets.parametric.kit import Kit, divide, inset
from wholeroom.synth.assets.sampler import AssetSampler
from wholeroom.synth.building.plans import Wall
from wholeroom.synth.building.surfaces import REVEAL, SLAB, add_fabric, block
from wholeroom.synth.scene import Instance, Opening, Scene
from wholeroom.synth.spatial.boxes import box_of, doorway_boxes, fits, pose

MAX_LEAF = 1.2  # metres; a wider door has two leaves
_SWINGS = {"ajar": (0.25, 0.7), "open": (1.0, 1.57)}  # radians
_SLIDES = {"closed": (0.0, 0.0), "ajar": (0.2, 0.45), "open": (0.7, 0.95)}  # of a leaf's width


def add_window(scene: Scene, wall: Wall, hole: Opening, covering: str, sampler: AssetSampler) -> None:
    height = hole.top - hole.bottom
    scene.add(
        sampler.draw("window", hole.width, 0.08, height), wall.at(hole.middle, -0.1, hole.bottom), "wall"
    )
    if covering == "blind":
        blind = sampler.draw("blind", hole.width - 0.01, 0.05, height)
        scene.add(blind, wall.at(hole.middle, -0.025, hole.top - blind.size[2]), "wall")
    elif covering == "curtain":
        top = min(hole.top + 0.15, scene.height - 0.02)
        drop = top - (0.03 if sampler.chance(0.65) else max(hole.bottom - 0.15, 0.03))
        curtain = sampler.draw("curtain", hole.width + 0.38, 0.11, drop)
        hung = Instance(curtain, wall.at(hole.middle, 0.06, top - curtain.size[2]), "wall")
        if _is_clear(scene, hung, doorway_boxes(scene.doorways)):
            scene.instances.append(hung)


def add_architrave(scene: Scene, wall: Wall, hole: Opening, trim: Material) -> None:
    boards = [
        block((hole.left - 0.07, -0.014, 0), (hole.left, 0, hole.top), trim),
        block((hole.right, -0.014, 0), (hole.right + 0.07, 0, hole.top), trim),
        block((hole.left - 0.07, -0.014, hole.top), (hole.right + 0.07, 0, hole.top + 0.07), trim),
    ]
    add_fabric(scene, "architrave", "wall", boards, wall.room_from_wall)


def add_hinged_door(scene: Scene, wall: Wall, hole: Opening, trim: Material, sampler: AssetSampler) -> None:
    """Its leaves swing into the room, or else into the space that the door leads to."""
    leaves = 1 + (hole.width > MAX_LEAF)
    width = hole.width / leaves
    leaf = sampler.draw("door", width, 0.07, hole.top)
    if hole.state == "closed":
        for index in range(leaves):
            scene.add(leaf, wall.at(hole.left + (index + 0.5) * width, -0.05), "wall")
        # Real doors sit against a stop; without it daylight would outline the leaf.
        stop = block((hole.left, 0.09, 0), (hole.right, 0.095, hole.top), trim)
        add_fabric(scene, "door_stop", "door", [stop], wall.room_from_wall)
        return
    angle, on_right = sampler.rng.uniform(*_SWINGS[str(hole.state)]), sampler.rng.permutation(2)[:leaves]

    def swung(out: float, turn: float) -> list[Instance]:
        hinges = wall.at(hole.left + 0.04, out, yaw=turn), wall.at(hole.right - 0.04, out, yaw=np.pi - turn)
        return [Instance(leaf, hinges[side] @ pose(width / 2, 0, 0), "wall") for side in on_right]

    inwards = swung(0.04, -angle)
    if sampler.chance(0.55) and all(_is_clear(scene, one, np.zeros((0, 7))) for one in inwards):
        scene.instances += inwards
    else:
        scene.instances += swung(-REVEAL - SLAB - 0.04, angle)


def add_sliding_door(scene: Scene, wall: Wall, hole: Opening, sampler: AssetSampler) -> None:
    """Two glass leaves on parallel tracks."""
    width = hole.width / 2
    leaf, slid = _glass_leaf(width, hole.top, sampler), width * sampler.rng.uniform(*_SLIDES[str(hole.state)])
    side = sampler.rng.choice([-1, 1])
    scene.add(leaf, wall.at(hole.middle + side * width / 2, -0.1), "wall")
    scene.add(leaf, wall.at(hole.middle - side * (width / 2 - slid), -0.04), "wall")


def _glass_leaf(width: float, height: float, sampler: AssetSampler) -> Asset:
    kit, x, y, z = Kit(sampler.rng, sampler.finishes), (0, width), (0, 0.04), (0, height)
    frame = kit.pick(WHITE, WHITE, STEEL, BLACK, sampler.finishes.trim(), sampler.finishes.wood())
    stile = kit.uniform(0.04, 0.12)
    kit.frame(x, y, z, stile, frame)
    kit.face(x, 0.02, z, GLASS)
    kit.box((0.02, 0.04), (-0.012, 0), (0.92, 1.12), sampler.finishes.metal())
    if kit.chance(0.35):  # glazing bars
        for _, at in divide(inset(x, stile), 0.27)[:-1]:
            kit.box((at - 0.01, at + 0.01), inset(y, 0.008), z, frame)
        for _, at in divide(inset(z, stile), 0.37)[:-1]:
            kit.box(x, inset(y, 0.009), (at - 0.01, at + 0.01), frame)
    return kit.finish("door", (width, 0.05, height))


def _is_clear(scene: Scene, instance: Instance, others: np.ndarray) -> bool:
    """Whether it is in the room, and clear of doors, curtains and the `others` (N, 7)."""
    taken = np.vstack([others, *map(box_of, scene.of_kind("door", "curtain"))])
    return fits(box_of(instance), scene.outline, taken, 0.001)
