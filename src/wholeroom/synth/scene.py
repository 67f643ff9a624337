"""A furnished room, in the room frame: metres, z up, floor at z = 0, x and y along the main walls."""

from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from wholeroom.cameras import transform
from wholeroom.synth.assets.mesh import Asset, Part


@dataclass(frozen=True, eq=False)
class Instance:
    asset: Asset
    room_from_asset: np.ndarray  # (4, 4), rigid
    mount: str  # what holds it: building (it is part of it), floor, wall, ceiling or furniture
    host: int = 0  # for a piece that was separated from another instance, that one's id

    def vertices(self) -> np.ndarray:
        """All its vertices (V, 3), in the room frame."""
        return np.concatenate([part.vertices for part in self.parts()])

    def triangles(self) -> np.ndarray:
        """All its triangles (F, 3, 3), in the room frame."""
        return np.concatenate([part.vertices[part.faces] for part in self.parts()])

    def parts(self) -> list[Part]:
        """Its parts in the room frame, each with its category."""
        rotation = self.room_from_asset[:3, :3].astype(np.float32)
        moved = []
        for part in self.asset.parts:
            vertices = transform(self.room_from_asset, part.vertices)
            normals = None if part.normals is None else part.normals @ rotation.T
            category = part.category or self.asset.category
            moved.append(Part(vertices, part.faces, part.uv, part.material, normals, category))
        return moved


@dataclass(frozen=True, eq=False)
class Light:
    """A parallelogram that shines towards `cross(edge_u, edge_v)`, or every way. It has no geometry."""

    centre: np.ndarray  # (3,)
    edge_u: np.ndarray  # (3,)
    edge_v: np.ndarray  # (3,)
    intensity: np.ndarray  # linear RGB radiance of a white surface that faces it from 1 m
    every_way: bool = False  # omnidirectional


@dataclass(eq=False)
class Scene:
    """A room and all in it, in the room frame: metres, z up, the floor at z = 0."""

    room_type: str
    outline: np.ndarray  # (N, 2) floor plan, anticlockwise
    height: float
    instances: list[Instance]  # an instance's id is its index plus one
    lights: list[Light] = field(default_factory=list)
    doorways: list[np.ndarray] = field(default_factory=list)  # (4, 2) floor areas that must stay free
    adjacent: list[np.ndarray] = field(default_factory=list)  # outlines of the rooms that open doors show
    outdoors: np.ndarray | None = None  # linear radiance seen through windows: a float32 panorama (H, W, 3)

    def add(self, asset: Asset, room_from_asset: np.ndarray, mount: str) -> None:
        self.instances.append(Instance(asset, room_from_asset, mount))

    def separate_pieces(self) -> None:
        """Make an instance of every sink, pillow or ornament that was modelled as a piece of another."""
        for index, instance in enumerate(list(self.instances)):
            rest, *pieces = instance.asset.separated
            if pieces:
                self.instances[index] = replace(instance, asset=rest)
                self.instances += [
                    Instance(one, instance.room_from_asset, "furniture", index + 1) for one in pieces
                ]

    def of_kind(self, *kinds: str) -> list[Instance]:
        return [instance for instance in self.instances if instance.asset.kind in kinds]

    def floor_plan(self) -> shapely.Geometry:
        """The floor of this room and of the adjacent ones."""
        return shapely.union_all([shapely.Polygon(outline) for outline in (self.outline, *self.adjacent)])
