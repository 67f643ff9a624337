"""What an asset is made of.

An asset's frame: metres, z up, origin on the ground under the centre of its bounding box, front towards -y.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wholeroom.categories import CATEGORIES, CATEGORY_INDEX
from wholeroom.synth.kinds import KINDS

TEXTURE_SIZE = 256


@dataclass(frozen=True, eq=False)
class Material:
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)  # linear reflectance; multiplies the texture
    texture: np.ndarray | None = None  # uint8 sRGB (TEXTURE_SIZE, TEXTURE_SIZE, 3), repeating; row 0 is v = 1
    gloss: float = 0.0  # 0 matt, 0.3 varnish, 0.6 polished metal, 1 mirror
    emission: float = 0.0  # glow, as a multiple of a well-lit surface's brightness
    glass: bool = False  # clear glass, which depth sensors miss


class Piece(NamedTuple):
    """An object that is modelled with an asset but counted apart: a bed's pillow, a kitchen run's sink."""

    kind: str
    number: int  # tells the pieces of one kind apart


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles of one material. They are two-sided and need not be watertight."""

    vertices: np.ndarray  # float32 (V, 3)
    faces: np.ndarray  # int32 (F, 3)
    uv: np.ndarray  # float32 (V, 2)
    material: Material
    normals: np.ndarray | None = None  # float32 (V, 3) for smooth shading; None is flat
    category: str | None = None  # one other than the asset's: the threshold in a wall is floor
    piece: Piece | None = None


@dataclass(frozen=True)
class Support:
    """A clear, level rectangle of an asset that things can stand on."""

    centre: tuple[float, float, float]
    width: float
    depth: float
    headroom: float = 1.0

    def scaled(self, scale: np.ndarray, offset: np.ndarray | float = 0.0) -> "Support":
        """Stretched along x, y and z, and then moved."""
        x, y, z = (scale * self.centre + offset).tolist()
        return Support((x, y, z), *(scale * (self.width, self.depth, self.headroom)).tolist())


@dataclass(frozen=True, eq=False)
class Asset:
    kind: str  # a key of `kinds.KINDS`, or a piece of the building: wall, floor, ceiling
    category: str  # a name in `CATEGORIES`
    parts: tuple[Part, ...]
    supports: tuple[Support, ...] = ()
    credit: str | None = None  # "name, by author, licence" for a model that is not ours

    @property
    def label(self) -> int:
        """Its class, as an index into `CLASSES`."""
        return CATEGORIES[CATEGORY_INDEX[self.category]].label

    @cached_property
    def separated(self) -> tuple["Asset", ...]:
        """Itself without its pieces, and then each of them. All keep its frame."""
        groups: dict[Piece | None, list[Part]] = {}
        for part in self.parts:
            groups.setdefault(part.piece, []).append(
                part if part.piece is None else replace(part, piece=None)
            )
        own = tuple(groups.pop(None))
        pieces = [
            Asset(one.kind, KINDS[one.kind].category, tuple(parts)) for one, parts in groups.items() if one
        ]
        return (replace(self, parts=own) if pieces else self, *pieces)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Lowest and highest corner, (2, 3)."""
        vertices = np.concatenate([part.vertices for part in self.parts])
        return np.array([vertices.min(0), vertices.max(0)], float)

    @property
    def size(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]
