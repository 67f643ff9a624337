"""Windows and what covers them, and doors."""

from dataclasses import replace

import numpy as np

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import BLACK, BRASS, GLASS, STEEL, WHITE, WHITES
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.joinery import bevel, shaded
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, middle, recipe


@recipe
def window(k: Kit, w: float, d: float, h: float) -> None:
    frame = k.pick(k.finishes.trim(), k.finishes.trim(), WHITE, WHITE, STEEL, BLACK)
    if h > 1.9:  # a glazed wall
        frame = k.pick(frame, STEEL, BLACK, k.finishes.metal(), k.finishes.wood())
    casing, sash = min(k.uniform(0.03, 0.07), 0.1 * min(w, h)), k.uniform(0.022, 0.042)
    k.frame((0, w), (0.2 * d, d), (0, h), casing, frame)
    k.box((0, w), (0, 0.2 * d), (0, 0.03), frame)
    x, z = inset((0, w), casing), inset((0, h), casing)
    split = z[0] + (z[1] - z[0]) * k.pick(0.5, 0.5, 0.5, 0.72, 0.3)
    rows = [(z[0], split), (split, z[1])] if h > 0.8 and k.chance(0.7) else [z]
    glazing_bars = k.chance(0.3)
    for column in divide(x, k.uniform(0.55, 1.1)):
        for index, row in enumerate(rows):
            y = (0.45 + 0.2 * index) * d, (0.7 + 0.2 * index) * d
            k.frame(column, y, row, sash, frame)
            k.face(column, middle(y), row, GLASS)
            if glazing_bars:
                for _, at in divide(column, 0.26)[:-1]:
                    k.box(around(at, 0.016), inset(y, 0.003), row, frame)
                for _, at in divide(row, 0.3)[:-1]:
                    k.box(column, inset(y, 0.004), around(at, 0.016), frame)


def _pleats(k: Kit, x: Span, y: Span, z: Span, cloth: Material, pitch: float, tie: int = 0) -> None:
    """Hanging folds, tied back to the left (-1) or the right (1) if asked."""
    width = x[1] - x[0]
    folds = int(np.clip(width / pitch, 2, 36))
    t, up = np.meshgrid(np.linspace(0, 1, 6 * folds + 1), np.linspace(0, 1, 10 if tie else 6))
    a, b, c = k.rng.uniform(0, 7, 3)
    phase = 2 * np.pi * folds * t
    phase += 1.3 * np.sin(0.31 * phase + a) + (1 - up) * 1.4 * np.sin(0.17 * phase + b + up)
    swing = (1 - 0.55 * up**3) * (0.75 + 0.25 * np.sin(0.23 * phase + c))
    squeeze = np.interp(up, (0, 0.35, 0.55, 0.8, 1), (0.5, 0.35, 0.7, 0.93, 1)) if tie else 1
    across = x[1] - width * (1 - t) * squeeze if tie > 0 else x[0] + width * t * squeeze
    out = middle(y) + (y[1] - y[0]) / 2 * swing * np.sin(phase)
    points = np.dstack([across, out, z[0] + up * (z[1] - z[0])])
    part = shapes.sheet(points, cloth, np.dstack([1.5 * width * t, points[..., 2]]))
    if not cloth.emission:
        k.parts.append(part)
        return
    # Light from behind crosses more cloth where a fold is seen edge on, so those strips glow less.
    steep = np.abs(np.cos(phase[len(phase) // 2]))
    steep = np.tile(np.repeat((steep[1:] + steep[:-1]) / 2, 2), len(phase) - 1)
    for low, high, glow in ((0, 0.5, 1.0), (0.5, 0.72, 0.75), (0.72, 2, 0.5)):
        strips = part.faces[(steep >= low) & (steep < high)]
        if len(strips):
            dimmed = replace(cloth, emission=glow * cloth.emission)
            k.parts.append(replace(part, faces=strips, material=dimmed))


@recipe
def curtain(k: Kit, w: float, d: float, h: float) -> None:
    cloth = k.finishes.cloth(0.28, 0.2)
    if k.chance(0.4):
        cloth = replace(cloth, emission=k.uniform(0.15, 0.7))
    k.tube([(0, d / 2, h - 0.03), (w, d / 2, h - 0.03)], 0.012, k.finishes.metal())
    if k.chance(0.2):  # one wide panel
        _pleats(
            k,
            k.pick(*ends((0.01, w - 0.01), k.uniform(0.5, 0.98) * w)),
            (0, d),
            (0, h),
            cloth,
            k.uniform(0.12, 0.25),
        )
        return
    cover = k.pick(0.17, 0.22, 0.3, 0.4, 0.49, 0.49)
    tied, pitch = 0.2 < cover < 0.45 and k.chance(0.35), k.uniform(0.09, 0.14) * (0.6 + 1.4 * cover)
    for side, x in zip((-1, 1), ends((0.01, w - 0.01), cover * w), strict=True):
        _pleats(k, x, (0, 0.8 * d), (0, h), cloth, pitch, side * tied)
    if cover < 0.45 and k.chance(0.35):
        sheer = replace(k.finishes.tinted("weave", WHITES), emission=k.uniform(0.6, 1.4))
        _pleats(k, (0.1 * w, 0.9 * w), (0.75 * d, d), (0.01, h - 0.04), sheer, 0.12)
    if k.chance(0.2):
        _pleats(k, (0, w), (-0.2 * d, 0.1 * d), (h - min(0.3, 0.2 * h), h), replace(cloth, emission=0), 0.12)


@recipe
def shower_curtain(k: Kit, w: float, d: float, h: float) -> None:
    cloth = replace(k.pick(k.finishes.cloth(0.6, 0.4), k.finishes.tinted("creased", WHITES)), gloss=0.12)
    k.tube([(0, d / 2, h - 0.012), (w, d / 2, h - 0.012)], 0.012, k.pick(STEEL, WHITE))
    cover = k.pick(0.3, 0.5, 0.75, 0.98, 0.98)
    x = k.pick(*ends((0.01, w - 0.01), cover * w))
    _pleats(k, x, (0, d), (0, h - 0.05), cloth, k.uniform(0.12, 0.22) * cover)
    for ring in divide(x, cover * w / 12):
        k.box(around(middle(ring), 0.006), around(d / 2, 0.035), (h - 0.06, h), STEEL)


@recipe
def blind(k: Kit, w: float, d: float, h: float) -> None:
    style = k.pick("venetian", "venetian", "venetian", "vertical", "roller", "roman", "pleated")
    wooden = style == "venetian" and k.chance(0.15)
    slat = (
        k.finishes.wood()
        if wooden
        else k.finishes.tinted(None, (*WHITES, *WHITES, 0xD9CDB0, 0xB9AB94, 0x8A8884, 0x3A3A3C))
    )
    if style == "roman":
        slat = k.finishes.cloth()
    k.box((0, w), (0, d), (h - 0.045, h), slat)
    lit = replace(slat, emission=k.pick(0, 1, 1) * k.uniform(0.25, 1.0))
    edge = shaded(lit, 0.6)
    if style == "vertical":
        turn = k.uniform(0.8, 1.05)
        for left, right in divide((0, w), 0.085):
            width = right - left
            stops = (left, 0.1 * d), (left + 0.7 * turn * width, 0.6 * d), (left + turn * width, 0.9 * d)
            for (a, near), (b, far), tone in zip(stops, stops[1:], (lit, edge), strict=False):
                strip = (a, near, 0), (b, far, 0), (b, far, h - 0.04), (a, near, h - 0.04)
                k.parts.append(shapes.quad(strip, tone))
        return
    bottom = h * k.pick(0, 0, 0, 0.15, 0.35, 0.55)
    k.tube([(0.04, 0.2 * d, 0), (0.04, 0.2 * d, h - 0.04)], 0.002, slat, 4)  # the cord
    pitch = {"venetian": k.uniform(0.035, 0.06), "roman": 0.22, "pleated": 0.045, "roller": h}[style]
    closed = k.pick(0.55, 0.8, 1, 1)
    for x in divide((0, w), k.uniform(1.0, 1.8)):
        left, right = inset(x, 0.006)
        k.box((left, right), (0.25 * d, 0.75 * d), (bottom, bottom + 0.022), slat)
        for low, high in divide((bottom + 0.02, h - 0.04), pitch):
            rise = (high - low) * (closed if style == "venetian" else 1)
            hem = 0.3 * rise if style in ("venetian", "pleated") else 0.02
            stops = (low, 0.2 * d), (low + hem, 0.35 * d), (low + rise, 0.8 * d)
            for (a, near), (b, far), tone in zip(stops, stops[1:], (edge, lit), strict=False):
                corners = (left, near, a), (right, near, a), (right, far, b), (left, far, b)
                k.parts.append(shapes.quad(corners, tone, (left, a, right, b)))
        for tape in ends(inset(x, 0.15), 0.006) if style == "venetian" else ():
            k.face(tape, 0.15 * d, (bottom, h - 0.04), shaded(slat))


@recipe
def door(k: Kit, w: float, d: float, h: float) -> None:
    leaf = k.pick(*[k.finishes.trim()] * 3, k.finishes.wood(), k.finishes.wood(), k.finishes.plastic(0.4))
    style = k.pick("flush", "flush", "flush", "panelled", "panelled", "panelled", "glazed", "louvred")
    y = 0.22 * d, 0.78 * d
    if style == "louvred":
        for x in divide((0, w), w / k.pick(1, 2)):
            for z in ((0, 0.45 * h), (0.45 * h, h)):
                k.frame(inset(x, 0.002), y, z, 0.07, leaf)
                k.face(x, d / 2, z, shaded(leaf, 0.35))
                for slat in divide(inset(z, 0.07), 0.045):
                    k.box(inset(x, 0.07), inset(y, 0.006), inset(slat, 0.007), leaf)
    elif style == "flush":
        k.box((0, w), y, (0, h), leaf)
        if k.chance(0.3):  # a workplace's: a kick plate, a closer and a narrow pane
            proud, pane = inset(y, -0.002), ((0.62 * w, 0.82 * w), (0.52 * h, 0.88 * h))
            k.box((0.02, w - 0.02), proud, (0.01, 0.12 * h), STEEL)
            k.box((0.1 * w, 0.4 * w), (0, d), (0.94 * h, 0.97 * h), STEEL)
            k.box(pane[0], proud, pane[1], k.finishes.printed("dark_screen", 0.5), shapes.WHOLE)
            k.frame(pane[0], inset(y, -0.006), pane[1], 0.015, STEEL)
        if k.chance(0.3):
            k.face(around(w / 2, 0.25 * w), y[0] - 0.001, (0.68 * h, 0.82 * h), k.finishes.printed("paper"))
    else:
        stile = 0.13 * w
        one, two = [(stile, w - stile)], [(stile, (w - stile) / 2), ((w + stile) / 2, w - stile)]
        columns = k.pick(one, two, two)
        rows = k.pick(((0.11, 0.4), (0.48, 0.94)), ((0.11, 0.39), (0.47, 0.77), (0.82, 0.94)))
        for x in zip([0, *(c[1] for c in columns)], [*(c[0] for c in columns), w], strict=True):
            k.box(x, y, (0, h), leaf)
        for x in columns:
            for low, high in zip([0, *(r[1] for r in rows)], [*(r[0] for r in rows), 1], strict=True):
                k.box(x, y, (low * h, high * h), leaf)
            for low, high in rows:
                z = low * h, high * h
                if style == "glazed" and low > 0.4:
                    k.face(x, d / 2, z, GLASS)
                    for _, bar in divide(z, 0.3)[:-1]:
                        k.box(x, inset(y, 0.008), around(bar, 0.02), leaf)
                    continue
                k.box(x, around(d / 2, 0.16 * d), z, leaf)
                k.box(inset(x, 0.04), around(d / 2, 0.42 * d), inset(z, 0.04), leaf)
                for outer, inner in ((y[0], 0.42 * d), (y[1], 0.58 * d)):
                    bevel(k, x, z, outer, inner, 0.016, shaded(leaf))
    metal, lever, grip = k.pick(STEEL, STEEL, BRASS, BRASS, BLACK), k.chance(0.5), 0.48 * h
    k.disc(w - 0.07, (0.15 * d, 0.85 * d), grip, 0.065, metal)
    reach, thickness = (0.18, 0.02) if lever else (0.097, 0.054)
    for out in ends((0, d), 0.2 * d):
        k.soft((w - reach, w - 0.043), out, around(grip, thickness), metal, 0.027)
    for hinge in (0.12 * h, 0.5 * h, 0.88 * h):
        k.box((0, 0.012), (0.18 * d, 0.82 * d), around(hinge, 0.09), metal)
