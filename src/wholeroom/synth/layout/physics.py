"""Let dropped things come to rest, with MuJoCo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from wholeroom.synth.assets.mesh import Asset
from wholeroom.synth.building.plans import walls_of
from wholeroom.synth.scene import Instance
from wholeroom.synth.spatial.boxes import BOTTOM, HALF_DEPTH, HALF_WIDTH, TOP, YAW, X, Y, box_of, pose

# Things on furniture start inside its box, so they and the floor's things collide in separate worlds.
_ON_FLOOR, _ON_FURNITURE = 1, 2
_STEP, _BURST, _MAX_BURSTS = 0.005, 30, 8
_AT_REST = 0.1  # metres or radians a second
_BOX, _MESH, _PLANE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_MESH, mujoco.mjtGeom.mjGEOM_PLANE
_DIRECTIONS = np.array([d for d in np.ndindex(3, 3, 3) if d != (1, 1, 1)]) - 1.0


@dataclass(frozen=True)
class Drop:
    instance: Instance  # where it is let go
    room_from_support: np.ndarray | None = None  # the middle of what it falls on; None is the floor
    support_size: tuple[float, float] = (0.0, 0.0)


def settle(drops: Sequence[Drop], outline: np.ndarray, obstacles: np.ndarray) -> list[Instance]:
    """The things at rest. One that fell off its support, or is still rolling, is left out."""
    if not drops:
        return []
    model = _world(drops, outline, obstacles).compile()
    data = mujoco.MjData(model)
    for _ in range(_MAX_BURSTS):
        mujoco.mj_step(model, data, _BURST)
        speeds = np.abs(data.qvel.reshape(-1, 6)).max(1)
        if np.quantile(speeds, 0.95) < _AT_REST:
            break
    rested = []
    for drop, state, speed in zip(drops, data.qpos.reshape(-1, 7), speeds, strict=True):
        room_from_asset = pose(state[0], state[1], 0, state[2])
        room_from_asset[:3, :3] = Rotation.from_quat(state[3:], scalar_first=True).as_matrix()
        instance = replace(drop.instance, room_from_asset=room_from_asset)
        if drop.room_from_support is None:  # the coarse hull lets a toppled thing sink into the floor
            room_from_asset[2, 3] -= min(instance.vertices()[:, 2].min(), 0)
        level = 0.0 if drop.room_from_support is None else drop.room_from_support[2, 3]
        # Past a small slide it could meet the parts of its host that the simulation does not hold.
        slide = np.abs(room_from_asset - drop.instance.room_from_asset).max()
        stayed = drop.room_from_support is None or slide < 0.15
        if speed < _AT_REST and stayed and box_of(instance)[TOP] > level:
            rested.append(instance)
    return rested


def _world(drops: Sequence[Drop], outline: np.ndarray, obstacles: np.ndarray) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.option.timestep = _STEP
    spec.option.iterations = 20
    spec.default.geom.solref = (2 * _STEP, 1.0)  # as stiff as the step allows, so nothing sinks

    def add_block(room_from_block: np.ndarray, halves: Sequence[float], world: int) -> None:
        placed = _placed(room_from_block)
        spec.worldbody.add_geom(type=_BOX, size=halves, contype=world, conaffinity=world, **placed)

    spec.worldbody.add_geom(type=_PLANE, size=(0, 0, 1), contype=3, conaffinity=3)
    for wall in walls_of(outline):
        add_block(wall.at(wall.length / 2, -0.05, 2), (wall.length / 2, 0.05, 2), _ON_FLOOR)
    for box in obstacles:
        halves = np.maximum([box[HALF_WIDTH], box[HALF_DEPTH], (box[TOP] - box[BOTTOM]) / 2], 1e-3)
        add_block(pose(box[X], box[Y], box[YAW], box[BOTTOM] + halves[2]), halves.tolist(), _ON_FLOOR)
    for drop in {id(drop.room_from_support): drop for drop in drops}.values():
        if drop.room_from_support is not None:
            width, depth = drop.support_size
            add_block(
                drop.room_from_support @ pose(0, 0, 0, -0.01), (width / 2, depth / 2, 0.01), _ON_FURNITURE
            )
    for index, drop in enumerate(drops):
        asset = drop.instance.asset
        body = spec.worldbody.add_body(**_placed(drop.instance.room_from_asset))
        body.add_freejoint()
        hull = _hull(asset)
        # A lamp or a monitor has its weight in its foot, which a hull of even density would not know.
        foot = hull[hull[:, 2] < hull[:, 2].min() + 0.01].mean(0)
        low_centre = foot + np.array([0, 0, 0.2 * asset.size[2]])
        body.ipos = asset.bounds.mean(0) if asset.kind == "chair" else low_centre
        body.mass, body.inertia, body.explicitinertial = 1.0, np.full(3, (asset.size**2).sum() / 18), True
        spec.add_mesh(name=f"hull{index}", uservert=hull.ravel())
        world = _ON_FLOOR if drop.room_from_support is None else _ON_FURNITURE
        body.add_geom(type=_MESH, meshname=f"hull{index}", contype=world, conaffinity=world)
    return spec


def _placed(room_from_body: np.ndarray) -> dict[str, np.ndarray]:
    rotation = Rotation.from_matrix(room_from_body[:3, :3])
    return {"pos": room_from_body[:3, 3], "quat": rotation.as_quat(scalar_first=True)}


def _hull(asset: Asset) -> np.ndarray:
    """A few dozen extreme vertices, which stand for the asset in collisions."""
    vertices = np.concatenate([part.vertices for part in asset.parts]).astype(float)
    foot = vertices[vertices[:, 2] < vertices[:, 2].min() + 0.004]
    size = np.maximum(asset.size, 1e-3)
    extremes = [points[(points / size @ _DIRECTIONS.T).argmax(0)] for points in (vertices, foot)]
    extremes[1][:, 2] = vertices[:, 2].min()
    # The raised copy gives a sheet of paper the volume that a convex hull needs.
    return np.unique(np.concatenate([*extremes, extremes[1] + [0, 0, 0.004]]).round(4), axis=0)
