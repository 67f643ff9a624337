"""Plants in pots."""

import numpy as np

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import plain
from wholeroom.synth.assets.mesh import Material, Part
from wholeroom.synth.assets.parametric.kit import RECIPES, Kit, around, recipe

GREENS = (0x3A5A2C, 0x2C4826, 0x547536, 0x486B3C)
BARK = plain(0x4A3A2A)
LEAF_FACES = np.array([[0, 1, 5], [1, 2, 4], [1, 4, 5], [2, 3, 4]])


def foliage(
    k: Kit, root: tuple[float, float, float], spread: float, height: float, flowers: bool = False
) -> None:
    greens = [k.finishes.tinted(None, GREENS, 0.25) for _ in range(2)]
    if not flowers and k.chance(0.4):
        t = np.linspace(0, 1, 7)[:, None, None]
        breadth = k.uniform(0.04, 0.14) * spread * np.sin(np.pi * (0.08 + 0.9 * t)) * np.array([[-1], [1]])
        for angle, reach in k.rng.uniform((0, 0.15), (2 * np.pi, 1), (26, 2)):
            out = np.array([np.cos(angle), np.sin(angle), 0])
            side = np.array([-np.sin(angle), np.cos(angle), 0])
            rise = height * (1.15 - 0.6 * reach) * np.sin(t * (1.3 + 1.1 * reach)) * np.array([0, 0, 1])
            blade = root + out * reach * spread * t**1.4 + rise + side * breadth
            k.parts.append(shapes.sheet(blade, k.pick(*greens)))
        return
    tips = root + k.rng.uniform((-0.75, -0.75, 0.45), (0.75, 0.75, 0.95), (9, 3)) * (spread, spread, height)
    for tip in tips:
        k.tube([root, (root + tip) / 2 + (0, 0, 0.15 * height), tip], 0.004, BARK, 3)
    length = k.uniform(0.25, 0.45) * spread
    for material in [*greens, k.finishes.tinted(None) if flowers else greens[0]]:
        count = 70
        base = root + (tips[k.rng.integers(9, size=count)] - root) * k.rng.uniform(0.5, 1.05, (count, 1))
        along = k.rng.normal(0, (0.6, 0.6, 0.4), (count, 3))
        along *= length / np.linalg.norm(along, axis=1, keepdims=True)
        _leaves(k, base, along, 0.56, material)


def _leaves(k: Kit, base: np.ndarray, along: np.ndarray, breadth: float, material: Material) -> None:
    """Leaves from each `base` (N, 3) to `base + along`, `breadth` times as wide as they are long."""
    count = len(base)
    across = breadth / 2 * np.cross(along, k.rng.normal((0, 0, 1), 0.45, (count, 3)))
    outline = (0, 0), (0.3, 1), (0.65, 0.85), (1, 0), (0.65, -0.85), (0.3, -1)
    vertices = np.stack([base + a * along + b * across for a, b in outline], 1).reshape(-1, 3)
    vertices[:, 2] = np.maximum(vertices[:, 2], 0.01)
    faces = (6 * np.arange(count)[:, None, None] + LEAF_FACES).reshape(-1, 3).astype(np.int32)
    k.parts.append(Part(vertices.astype(np.float32), faces, np.zeros((6 * count, 2), np.float32), material))


def _pot(k: Kit, w: float, d: float, width: float, rim: float) -> None:
    pot = k.finishes.tinted(
        k.pick(None, None, "wicker"), (0xA85F3C, 0xA85F3C, 0xE5E2DA, 0x2A2A2C, 0x7A6548, 0x45587A), 0.2
    )
    x, y, squareness = around(w / 2, width), around(d / 2, width), k.pick(2, 2, 2, 8)
    profile = ((0, 0), (k.uniform(0.6, 0.95), 0), (0.95, 0.85), (1, 0.86), (1, 1), (0.88, 1), (0.86, 0.88))
    k.turned(x, y, (0, rim), profile, pot, squareness)
    k.turned(x, y, (0, rim), ((0.88, 0.88), (0, 0.9)), BARK, squareness)


@recipe
def plant(k: Kit, w: float, d: float, h: float) -> None:
    rim = h * k.uniform(0.22, 0.34)
    _pot(k, w, d, w * k.uniform(0.42, 0.58), rim)
    foliage(k, (w / 2, d / 2, 0.88 * rim), w / 2, h - rim)


RECIPES["pot_plant"] = plant


@recipe
def large_plant(k: Kit, w: float, d: float, h: float) -> None:
    """A palm, or a crown of small or broad leaves that is dense enough to hide what is behind it."""
    rim, style = h * k.uniform(0.16, 0.26), k.pick("palm", "bush", "bush", "tree", "broad")
    _pot(k, w, d, w * k.uniform(0.32, 0.45), rim)
    root, greens = (
        np.array([w / 2, d / 2, 0.88 * rim]),
        [k.finishes.tinted(None, GREENS, 0.25) for _ in range(3)],
    )
    if style == "palm":
        t = np.linspace(0, 1, 26)[:, None]
        for angle, reach in k.rng.uniform((0, 0.2), (2 * np.pi, 1), (16, 2)):
            out, side = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0]])
            rise = (h - rim) * (1.1 - 0.55 * reach) * np.sin(t * (1.3 + 0.9 * reach)) * (0, 0, 1)
            stem, green = root + out * reach * 0.45 * w * t**2 + rise, k.pick(*greens)
            k.tube(stem[::5], 0.006, green, 3)
            for sign in (-1, 1):
                leaflets = 0.22 * w * (sign * side + 0.5 * out - (0, 0, 0.3)) * np.sin(2.7 * t[8:])
                _leaves(k, stem[8:], leaflets, 0.16, green)
        return
    low = rim + (h - rim) * (0.35 if style == "tree" else 0.03)
    count, length = (45, 0.27 * w) if style == "broad" else (330, k.uniform(0.09, 0.15) * w)
    centre, radii = np.array([w / 2, d / 2, (low + h) / 2]), np.array([w, d, h - low]) / 2
    boughs = k.rng.normal(size=(14, 3))
    boughs = centre + 0.6 * radii * boughs / np.linalg.norm(boughs, axis=1, keepdims=True)
    for bough in boughs:
        k.tube(np.array([root, (w / 2, d / 2, (rim + bough[2]) / 2), bough]), (0.018, 0.012, 0.004), BARK, 4)
    for green in greens:
        base = boughs[k.rng.integers(len(boughs), size=count)] + radii * k.rng.uniform(
            -0.33, 0.33, (count, 3)
        )
        along = k.rng.normal((0, 0, -0.3), 0.6, (count, 3)) + (base - centre) / radii
        _leaves(k, base, length * along / np.linalg.norm(along, axis=1, keepdims=True), 0.62, green)
