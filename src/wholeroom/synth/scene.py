"""A furnished room, in the room frame: metres, z up, floor at z = 0, x and y along the main walls."""

from dataclasses import dataclass, field

import numpy as np

from wholeroom.cameras import transform
from wholeroom.synth.assets.mesh import Asset, Part


@dataclass(frozen=True, eq=False)
class Instance:
    asset: Asset
    room_from_asset: np.ndarray  # (4, 4), rigid
    mount: str  # what holds it: building (it is part of it), floor, wall, ceiling or furniture

    def parts(self) -> list[Part]:
        """Its parts in the room frame, each with its class."""
        rotation = self.room_from_asset[:3, :3].astype(np.float32)
        return [
            Part(
                transform(self.room_from_asset, part.vertices),
                part.faces,
                part.uv,
                part.material,
                None if part.normals is None else part.normals @ rotation.T,
                self.asset.label if part.label is None else part.label,
            )
            for part in self.asset.parts
        ]


@dataclass(frozen=True, eq=False)
class Light:
    """A parallelogram that shines towards `cross(edge_u, edge_v)`, or every way. It has no geometry."""

    centre: np.ndarray  # (3,)
    edge_u: np.ndarray  # (3,)
    edge_v: np.ndarray  # (3,)
    intensity: np.ndarray  # linear RGB radiance of a white surface that faces it from 1 m
    every_way: bool = False


@dataclass(eq=False)
class Scene:
    room_type: str
    outline: np.ndarray  # (N, 2) floor plan, anticlockwise
    height: float
    instances: list[Instance]  # an instance's id is its index plus one
    lights: list[Light] = field(default_factory=list)
    doorways: list[np.ndarray] = field(default_factory=list)  # (4, 2) floor areas that must stay free
    beyond: list[np.ndarray] = field(default_factory=list)  # outlines of the rooms that open doors show
    outdoors: np.ndarray | None = None  # linear radiance seen through windows: a float32 panorama (H, W, 3)
