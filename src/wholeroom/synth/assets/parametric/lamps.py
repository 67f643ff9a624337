"""Lamps. They glow when they are on, but light nothing: a scene's lights do that."""

from dataclasses import replace

from wholeroom.synth.assets.finishes import STEEL, WHITE, WHITES
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, inset, recipe

URN = ((0, 0), (0.7, 0), (0.45, 0.08), (0.9, 0.35), (1, 0.55), (0.5, 0.8), (0.15, 0.87), (0.12, 1))
STEM = ((0, 0), (1, 0), (1, 0.02), (0.12, 0.04), (0.09, 0.1), (0.09, 1))
DOME = ((0, 0), (0.45, 0.1), (0.8, 0.42), (1, 1))


def _shade(k: Kit, w: float, d: float, z: Span, profile: tuple[Span, ...] | None = None) -> None:
    cloth = k.finishes.tinted(None, (*WHITES, 0xE6D5B0, 0xD9C49C) if k.chance(0.88) else None)
    if k.chance(0.45):
        warm = 0.9, k.uniform(0.68, 0.82), k.uniform(0.4, 0.6)
        cloth = replace(cloth, colour=warm, emission=k.uniform(0.8, 2.2))
    profile = profile or k.pick(((1, 0), (0.55, 1)), ((1, 0), (0.9, 1)), ((1, 0), (0.68, 0.4), (0.5, 1)))
    k.turned((0, w), (0, d), z, profile, cloth, k.pick(2, 2, 2, 2, 8), 24)


@recipe
def table_lamp(k: Kit, w: float, d: float, h: float) -> None:
    if k.chance(0.2):
        metal = k.finishes.metal()
        k.drum((0.4 * w, w), (0.2 * d, 0.8 * d), (0, 0.025), metal)
        arm = [(0.7 * w, d / 2, 0.02), (0.95 * w, d / 2, 0.55 * h), (0.35 * w, d / 2, 0.97 * h)]
        k.tube(arm, 0.008, metal)
        head = ((1, 0), (0.8, 0.5), (0.35, 0.9), (0, 1))
        k.turned((0, 0.6 * w), (0.15 * d, 0.85 * d), (0.72 * h, h), head, metal)
        return
    bases = (URN, k.finishes.plastic(0.4)), (URN, k.finishes.metal()), (STEM, k.finishes.metal())
    profile, base = k.pick(*bases)
    k.turned(around(w / 2, 0.5 * w), around(d / 2, 0.5 * d), (0, 0.65 * h), profile, base)
    _shade(k, w, d, (h * k.uniform(0.52, 0.62), h))


@recipe
def floor_lamp(k: Kit, w: float, d: float, h: float) -> None:
    k.turned(around(w / 2, 0.68 * w), around(d / 2, 0.68 * d), (0, 0.93 * h), STEM, k.finishes.metal())
    if k.chance(0.35):
        _shade(k, w, d, (0.92 * h, h), DOME)
    else:
        _shade(k, w, d, (h * k.uniform(0.78, 0.85), h))


@recipe
def ceiling_lamp(k: Kit, w: float, d: float, h: float) -> None:
    glow = Material((0.9, 0.87, k.uniform(0.68, 0.9)), emission=k.uniform(2, 4) if k.chance(0.8) else 0)
    metal = k.finishes.metal()
    if h > 0.32 and w < 1.6 * d:
        k.drum(around(w / 2, 0.11), around(d / 2, 0.11), (h - 0.025, h), metal)
        k.tube([(w / 2, d / 2, 0.15 * h), (w / 2, d / 2, h)], 0.007, metal)
        if w > 0.45 and k.chance(0.45):
            for x, y in ((0.12 * w, d / 2), (0.88 * w, d / 2), (w / 2, 0.12 * d), (w / 2, 0.88 * d)):
                arm = [(w / 2, d / 2, 0.2 * h), ((x + w / 2) / 2, (y + d / 2) / 2, 0), (x, y, 0.15 * h)]
                k.tube(arm, 0.008, metal)
                k.turned(around(x, 0.24 * w), around(y, 0.24 * d), (0.15 * h, 0.4 * h), DOME, glow)
        else:
            pendant = ((1, 0), (0.8, 0.5), (0.4, 0.9), (0, 1))
            k.turned((0, w), (0, d), (0, min(0.5 * h, 0.25)), pendant, k.pick(glow, metal))
            k.ball(around(w / 2, 0.08), around(d / 2, 0.08), (0, 0.09), glow)
    elif max(w, d) > 1.3 * min(w, d) or (h < 0.12 and w > 0.5):
        k.box((0, w), (0, d), (0.1 * h, h), WHITE)
        k.box(inset((0, w), 0.025), inset((0, d), 0.025), (0.03 * h, 0.1 * h), glow)
        for _, at in divide((0, w), 0.15)[:-1] if k.chance(0.4) else ():
            k.box(around(at, 0.012), (0, d), (0, 0.1 * h), STEEL)
    else:
        k.drum((0, w), (0, d), (0.75 * h, h), k.pick(metal, WHITE))
        k.turned(inset((0, w), 0.02), inset((0, d), 0.02), (0, 0.75 * h), DOME, glow, 2, 24)
