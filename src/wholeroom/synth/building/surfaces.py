"""Floors, ceilings, and walls with holes in them."""

from collections.abc import Sequence

import numpy as np
import shapely

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import BUILDING_REPEAT
from wholeroom.synth.assets.mesh import Asset, Material, Part
from wholeroom.synth.building.decoration import Decoration
from wholeroom.synth.building.plans import Wall
from wholeroom.synth.scene import Opening, Scene
from wholeroom.synth.spatial.boxes import UNIT_CUBE, pose

SLAB = 0.035  # thickness of floor, walls and ceiling: one or two voxels of ground truth
REVEAL = 0.14  # depth of a window or door opening
_CEILING_REPEAT = 1.8  # which makes a suspended ceiling's tiles 60 cm
_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
_FACE_AXES = np.repeat([(1, 2), (0, 2), (0, 1)], 8, 0)


def block(
    low: tuple[float, ...], high: tuple[float, ...], material: Material, category: str | None = None
) -> Part:
    """A box whose texture continues from block to block."""
    vertices = np.where(UNIT_CUBE, high, low)[np.ravel(_BOX_FACES)].astype("f4")
    uv = np.take_along_axis(vertices, _FACE_AXES, 1) / np.float32(BUILDING_REPEAT)
    return Part(vertices, shapes.CUBE_FACES, uv, material, category=category)


def add_fabric(
    scene: Scene, kind: str, category: str, parts: list[Part], room_from_asset: np.ndarray
) -> None:
    """Add a piece of the building itself."""
    scene.add(Asset(kind, category, shapes.merged(parts)), room_from_asset, "building")


def add_floor_and_ceiling(scene: Scene, outline: np.ndarray, look: Decoration) -> None:
    # They run on under the walls, so that no light leaks in at the joints.
    plan = shapely.Polygon(outline).buffer(SLAB, join_style="mitre")
    flat = np.tile(shapes.triangulated(plan).reshape(-1, 2), (2, 1))
    faces = np.arange(len(flat), dtype="i4").reshape(-1, 3)
    laid = flat @ pose(0, 0, look.floor_yaw)[:2, :2] / look.floor_repeat
    for kind, levels, material, uv in (
        ("floor", (0.0, -SLAB), look.floor, laid),
        ("ceiling", (scene.height, scene.height + SLAB), look.ceiling, flat / _CEILING_REPEAT),
    ):
        vertices = np.column_stack([flat, np.repeat(levels, len(flat) // 2)]).astype("f4")
        add_fabric(scene, kind, kind, [Part(vertices, faces, uv.astype("f4"), material)], np.eye(4))


def add_wall(
    scene: Scene, wall: Wall, holes: Sequence[Opening], look: Decoration, *, reveals: bool = True
) -> None:
    """`holes` run from left to right. The far side of a wall leaves their `reveals` to the near side."""
    parts, start, height = [], 0.0, scene.height
    for hole in holes:
        parts += _panel(start, hole.left, 0, height, look)
        parts += _panel(hole.left, hole.right, hole.top, height, look)
        parts += _panel(hole.left, hole.right, 0, hole.bottom, look)
        parts += _reveals(hole, look) if reveals else []
        start = hole.right
    parts += _panel(start, wall.length, 0, height, look)
    if look.cornice:
        parts.append(block((0, -0.02, height - look.cornice), (wall.length, 0, height), look.trim))
        parts.append(block((0, -0.045, height - 0.4 * look.cornice), (wall.length, 0, height), look.trim))
    add_fabric(scene, "wall", "wall", parts, wall.room_from_wall)


def _panel(left: float, right: float, bottom: float, top: float, look: Decoration) -> list[Part]:
    """A rectangle of wall, with the wainscot, dado rail and skirting that cross it."""
    dado = min(max(look.dado, bottom), top)
    bands = (
        (bottom, dado, (0, SLAB), look.wainscot),
        (dado, top, (0, SLAB), look.paint),
        (max(look.dado - 0.05, bottom), dado, (-0.01, 0), look.trim),
        (bottom, min(look.skirting, top), (-0.01, 0), look.trim),
    )
    return [
        block((left, y[0], low), (right, y[1], high), material)
        for low, high, y, material in bands
        if high > low
    ]


def _reveals(hole: Opening, look: Decoration) -> list[Part]:
    left, right, bottom, top = hole.left, hole.right, hole.bottom, hole.top
    sill = block((left, SLAB, bottom - 0.01), (right, REVEAL, bottom), look.trim)
    threshold = block((left, SLAB, -SLAB), (right, REVEAL, 0), look.floor, "floor")
    return [
        block((left - 0.01, SLAB, bottom), (left, REVEAL, top), look.paint),
        block((right, SLAB, bottom), (right + 0.01, REVEAL, top), look.paint),
        block((left, SLAB, top), (right, REVEAL, top + 0.01), look.paint),
        sill if bottom else threshold,
    ]
