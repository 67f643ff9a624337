"""The patio, garden or balcony outside a glass door. Cameras see it, but it is no part of the room."""

import numpy as np
import shapely

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import STONES, WOODS
from wholeroom.synth.assets.mesh import Asset, Part
from wholeroom.synth.assets.sampler import AssetSampler
from wholeroom.synth.building.plans import Wall
from wholeroom.synth.building.surfaces import REVEAL, block
from wholeroom.synth.scene import Instance, Opening, Scene
from wholeroom.synth.spatial.boxes import box_of, corners

_GRASS, _BRICKS = (0x5C7A3A, 0x6F8345, 0x4A6632), (0xA8624A, 0xB58A6A, 0xC9C2B4)
_GROUND = -0.06  # below the floors' slabs


def add_exterior(scene: Scene, wall: Wall, hole: Opening, sampler: AssetSampler) -> None:
    rng, finishes, house = sampler.rng, sampler.finishes, scene.floor_plan()
    balcony = sampler.chance(0.3)
    left, right = hole.left - rng.uniform(0.5, 2.5), hole.right + rng.uniform(0.5, 2.5)
    far = rng.uniform(1.3, 2.2) if balcony else rng.uniform(2.5, 6)

    def add(asset: Asset, room_from_asset: np.ndarray) -> None:
        instance = Instance(asset, room_from_asset, "floor")
        if not house.intersects(shapely.Polygon(corners(box_of(instance)))):
            scene.exterior.append(instance)

    def built(parts: list[Part]) -> Asset:
        return Asset("wall", "wall", shapes.merged(parts))

    paving = finishes.tinted(*(("planks", WOODS) if sampler.chance(0.35) else ("floor_tiles", STONES)))
    ground = [block((left, REVEAL, -0.2), (right, far, _GROUND), paving)]
    if balcony:
        metal = finishes.metal()
        bars = [
            block((x, far - 0.02, _GROUND), (x + 0.02, far, 1), metal) for x in np.arange(left, right, 0.12)
        ]
        add(built([*bars, block((left, far - 0.04, 1), (right, far, 1.04), metal)]), wall.room_from_wall)
    else:
        ground.append(block((-30, -30, -0.3), (30, 30, _GROUND - 0.03), finishes.tinted("granite", _GRASS)))
        fence = finishes.tinted(*(("panelling", WOODS) if sampler.chance(0.5) else ("brick", _BRICKS)))
        end, top = far + rng.choice([0, rng.uniform(1, 5)]), rng.uniform(0.9, 2.4)
        add(built([block((left - 5, end, -0.1), (right + 5, end + 0.1, top), fence)]), wall.room_from_wall)
    scene.exterior.append(Instance(built(ground), wall.room_from_wall, "floor"))
    kinds = ["plant", "plant", "chair", "chair", "side_table" if balcony else "table"]
    kinds = [kind for kind in kinds if sampler.chance(0.65)]
    assets = {kind: sampler.draw(kind) for kind in dict.fromkeys(kinds)}
    for along, kind in zip(rng.permutation(np.linspace(left + 0.4, right - 0.4, 5)), kinds, strict=False):
        add(assets[kind], wall.at(along, -rng.uniform(0.7, far - 0.4), _GROUND, rng.uniform(0, 2 * np.pi)))
