"""The tools that built-in assets are modelled with.

A recipe builds in the box from (0, 0, 0) to (w, d, h), front at y = 0. It need not fill the box exactly:
`Kit.finish` centres the result and stretches it to fit.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import Finishes
from wholeroom.synth.assets.mesh import Asset, Material, Part, Piece, Support
from wholeroom.synth.kinds import KINDS, Size

T = TypeVar("T")
Span = shapes.Span
Recipe = Callable[["Kit", float, float, float], None]

RECIPES: dict[str, Recipe] = {}


def recipe(function: Recipe) -> Recipe:
    """Register a function as the builder of the kind that it is named after."""
    RECIPES[function.__name__.removesuffix("_")] = function
    return function


def divide(span: Span, pitch: float) -> list[Span]:
    """Equal pieces of a span, each about `pitch` long."""
    steps = max(1, round((span[1] - span[0]) / pitch))
    step = (span[1] - span[0]) / steps
    return [(span[0] + i * step, span[0] + (i + 1) * step) for i in range(steps)]


def inset(span: Span, margin: float) -> Span:
    margin = min(margin, 0.45 * (span[1] - span[0]))
    return span[0] + margin, span[1] - margin


def around(centre: float, length: float) -> Span:
    return centre - length / 2, centre + length / 2


def ends(span: Span, thickness: float) -> tuple[Span, Span]:
    return (span[0], span[0] + thickness), (span[1] - thickness, span[1])


def middle(span: Span) -> float:
    return (span[0] + span[1]) / 2


class Kit:
    """Collects the parts of one asset. Methods take spans (low, high) along x, y and z, in metres."""

    def __init__(self, rng: np.random.Generator, finishes: Finishes) -> None:
        self.rng = rng
        self.finishes = finishes
        self.parts: list[Part] = []
        self.supports: list[Support] = []
        self.keep_height = False  # set where a tap or pillow may rise above the asked height
        self.keep_proportions = False  # set by a person, whose pose decides the footprint
        self._numbers = count()

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *options: T) -> T:
        return options[int(self.rng.integers(len(options)))]

    def box(self, x: Span, y: Span, z: Span, material: Material, patch: shapes.Patch | None = None) -> None:
        self.parts.append(shapes.box((x[0], y[0], z[0]), (x[1], y[1], z[1]), material, patch))

    def soft(self, x: Span, y: Span, z: Span, material: Material, radius: float, puff: float = 0.0) -> None:
        self.parts.append(shapes.rounded((x[0], y[0], z[0]), (x[1], y[1], z[1]), material, radius, puff))

    def face(
        self, x: Span, y: float, z: Span, material: Material, patch: shapes.Patch = shapes.WHOLE
    ) -> None:
        """An upright rectangle that faces the front."""
        self.parts.append(shapes.quad(shapes.upright_corners(x, y, z), material, patch))

    def top(self, x: Span, y: Span, z: float, material: Material) -> None:
        """A level rectangle that shows the whole of its texture."""
        self.parts.append(shapes.quad(shapes.level_corners(x, y, z), material))

    def frame(self, x: Span, y: Span, z: Span, width: float, material: Material) -> None:
        """Four bars round an upright opening."""
        for stile, rail in zip(ends(x, width), ends(z, width), strict=True):
            self.box(stile, y, z, material)
            self.box(inset(x, width), y, rail, material)

    def tube(self, path: ArrayLike, radius: ArrayLike, material: Material, sides: int = 6) -> None:
        self.parts.append(shapes.tube(path, radius, material, sides))

    def turned(
        self, x: Span, y: Span, z: Span, profile: Sequence[Span], material: Material,
        squareness: float = 2.0, segments: int = 16,
    ) -> None:  # fmt: skip
        """A lathed shape in a box; the profile's (radius, height) pairs run from 0 to 1."""
        rx, ry = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
        part = shapes.lathe(np.multiply(profile, (rx, z[1] - z[0])), material, segments, squareness)
        self.parts.append(shapes.transformed(part, np.diag([1, ry / rx, 1]), (middle(x), middle(y), z[0])))

    def drum(self, x: Span, y: Span, z: Span, material: Material, squareness: float = 2.0) -> None:
        segments = 32 if x[1] - x[0] > 0.2 else 12
        self.turned(x, y, z, ((0, 0), (1, 0), (1, 1), (0, 1)), material, squareness, segments)

    def disc(self, x: float, y: Span, z: float, diameter: float, material: Material) -> None:
        """A cylinder that faces the front: a knob, a dial or a porthole."""
        with self.placed((x, y[1], z), pitch=90):
            self.drum(around(0, diameter), around(0, diameter), (0, y[1] - y[0]), material)

    def ball(self, x: Span, y: Span, z: Span, material: Material) -> None:
        profile = [(np.sin(a), 0.5 - 0.5 * np.cos(a)) for a in np.linspace(0, np.pi, 7)]
        self.turned(x, y, z, profile, material, segments=12)

    def support(self, x: Span, y: Span, z: float, headroom: float = 1.0) -> None:
        if min(x[1] - x[0], y[1] - y[0], headroom) > 0.05:
            self.supports.append(Support((middle(x), middle(y), z), x[1] - x[0], y[1] - y[0], headroom))

    @contextmanager
    def placed(
        self,
        at: ArrayLike = (0, 0, 0),
        pitch: float = 0,
        roll: float = 0,
        yaw: float = 0,
        piece: str | None = None,
    ) -> Iterator[None]:
        """Turn what is built inside about x, y and z in that order (degrees), and move it.

        With `piece`, a kind, it is an object of its own.
        """
        first = len(self.parts)
        yield
        parts = shapes.merged(self.parts[first:])
        if pitch or roll or yaw or np.any(at):
            rotation = Rotation.from_euler("xyz", (pitch, roll, yaw), degrees=True).as_matrix()
            parts = tuple(shapes.transformed(part, rotation, at) for part in parts)
        own = Piece(piece, next(self._numbers)) if piece else None
        self.parts[first:] = [replace(part, piece=own) for part in parts] if own else parts

    def include(self, kind: str, x: Span, y: Span, z: Span) -> None:
        """Another kind of asset, in a box, as an object of its own."""
        size = x[1] - x[0], y[1] - y[0], z[1] - z[0]
        asset = build(kind, size, self.rng, self.finishes)
        offset = np.array([middle(x), middle(y), z[0]], np.float32)
        piece = Piece(kind, next(self._numbers))
        self.parts += [replace(part, vertices=part.vertices + offset, piece=piece) for part in asset.parts]

    def finish(self, kind: str, size: Size) -> Asset:
        parts = shapes.merged(self.parts)
        vertices = np.concatenate([part.vertices for part in parts])
        low, high = vertices.min(0).astype(float), vertices.max(0).astype(float)
        scale = np.array(size) / (high - low)
        if self.keep_height:
            scale[2] = max(scale[2], 1)
        if self.keep_proportions:
            scale[:] = 1
        offset = -scale * np.r_[(low[:2] + high[:2]) / 2, low[2]]
        supports = tuple(support.scaled(scale, offset) for support in self.supports)
        fitted = tuple(shapes.transformed(part, np.diag(scale), offset) for part in parts)
        return Asset(kind, KINDS[kind].category, fitted, supports)


def build(kind: str, size: Size, rng: np.random.Generator, finishes: Finishes) -> Asset:
    """A new asset of a kind in `KINDS`, filling `size` (width, depth, height in metres).

    Taps, back panels and pillows may rise above the height, so that worktops stay where they were asked for.
    People take their build from the size, and then fill whatever box their pose needs.
    """
    kit = Kit(rng, finishes)
    RECIPES[kind](kit, *map(float, size))
    return kit.finish(kind, size)
