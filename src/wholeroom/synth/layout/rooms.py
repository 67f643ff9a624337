"""From a seed to a furnished, settled, lit room."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from wholeroom.errors import InputError
from wholeroom.synth.assets.catalogue import Catalogue
from wholeroom.synth.assets.finishes import Finishes
from wholeroom.synth.assets.sampler import Stock
from wholeroom.synth.building import plans
from wholeroom.synth.building.shell import build_shell
from wholeroom.synth.layout.annealing import TERMS
from wholeroom.synth.layout.arrangement import arrange, check_terms
from wholeroom.synth.layout.clutter import scatter
from wholeroom.synth.layout.decor import decorate
from wholeroom.synth.layout.groups import Groups
from wholeroom.synth.layout.lighting import light
from wholeroom.synth.layout.selection import choose_units
from wholeroom.synth.room_types import ROOM_TYPES
from wholeroom.synth.scene import Scene
from wholeroom.synth.spatial.boxes import obstacles

_ATTEMPTS = 25


def generate_room(
    seed: int | Sequence[int],
    *,
    room_type: str | None = None,
    plan: ArrayLike | Scene | None = None,
    height: float | None = None,
    catalogue: Catalogue | None = None,
    pictures: Sequence[np.ndarray] = (),
    terms: Collection[str] = TERMS,
    clutter: bool = True,
) -> Scene:
    """Generate one room. The same arguments give the same room.

    `plan` is a polygon's corners (N, 2) in metres, or a labelled scene to furnish further. `pictures` are
    textures, uint8 (256, 256, 3), to mix in. `terms` are the layout terms in force.
    """
    rng = np.random.default_rng(seed)
    check_terms(terms)
    if isinstance(plan, Scene):
        if height is not None:
            raise InputError("a labelled OBJ has its own ceiling; leave out --height")
        room_type = room_type or plan.room_type
    any_type, room_type = room_type is None, room_type or plans.random_type(rng)
    if room_type not in ROOM_TYPES:
        raise InputError(f"there is no room type {room_type!r}; choose from {', '.join(ROOM_TYPES)}")
    if height is not None and not 2.2 <= height <= 6:
        raise InputError(f"a room's height must be 2.2 to 6 m, not {height:g}")
    stock = Stock(catalogue or Catalogue(), Finishes(rng, pictures), rng)
    for attempt in range(_ATTEMPTS):
        if any_type and plan is not None and attempt > 2:  # the plan may not suit the type that was drawn
            room_type = plans.random_type(rng)
        if isinstance(plan, Scene):
            scene = replace(plan, room_type=room_type, instances=list(plan.instances), lights=[])
        else:
            outline = plans.random_outline(room_type, rng) if plan is None else plans.own_outline(plan)
            scene = build_shell(room_type, outline, height or plans.random_height(room_type, rng), stock)
        if _furnish(scene, Groups(stock, terms)):
            break
    else:
        raise InputError(
            f"a plan of {shapely.Polygon(scene.outline).area:.1f} m² has no space for the furniture "
            f"of a {room_type}; check that it is in metres, or choose another room type"
        )
    if clutter:
        decorate(scene, stock)
        scatter(scene, stock)
    light(scene, rng)
    return scene


def _furnish(scene: Scene, groups: Groups) -> bool:
    """Add the furniture, unless what makes the room its type finds no place."""
    units = choose_units(scene, groups)
    placed = arrange(
        units, scene.outline, list(obstacles(scene)), scene.doorways, groups.terms, groups.stock.rng
    )
    if not placed or any(unit.essential and unit not in placed for unit in units):
        return False
    scene.instances += [member for members in placed.values() for member in members]
    return True
