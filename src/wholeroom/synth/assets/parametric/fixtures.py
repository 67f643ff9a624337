"""Large things that a room has one of at the most: stairs, fireplaces and pianos."""

import numpy as np

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import BLACK, BRASS, CARPETS, STONES, WHITE, WHITES, plain
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.joinery import legs
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, middle, recipe

LACQUER = plain(0x141416, 0.45)


@recipe
def stairs(k: Kit, w: float, d: float, h: float) -> None:
    f = k.finishes
    tread = k.pick(f.wood(), f.wood(), f.tinted("carpet", CARPETS), f.tinted("plaster", STONES, 0.2))
    riser, rail = k.pick(tread, f.trim(), f.tinted(None, WHITES)), k.pick(f.wood(), f.metal())
    style, baluster = k.pick("boxed", "boxed", "closed", "open"), k.pick(rail, f.trim())
    rises = divide((0, h), k.uniform(0.17, 0.2))
    for y, (low, high) in zip(divide((0, d), d / len(rises)), rises, strict=True):
        k.box((0, w), (y[0] - 0.02, y[1]), (high - 0.035, high), tread)
        if style != "open":
            k.box((0.01, w - 0.01), y, (0 if style == "boxed" else max(low - 0.15, 0), high - 0.035), riser)
        for x in (0.04, w - 0.04):
            for at in divide(y, 0.12):
                top = min(0.95 + h * middle(at) / d, h)
                k.box(around(x, 0.022), around(middle(at), 0.022), (high - 0.01, top), baluster)
    for x in (0.04, w - 0.04):
        k.box(around(x, 0.075), (0, 0.075), (0, min(1.1, h)), baluster)
        if h > 1.1:
            k.tube([(x, 0.04, 0.96), (x, d * (h - 0.98) / h, h - 0.03)], 0.03, rail)
        if style == "open":
            k.tube([(x, 0.1, 0.06), (x, d - 0.06, h - 0.15)], 0.06, rail, 4)


@recipe
def fireplace(k: Kit, w: float, d: float, h: float) -> None:
    f = k.finishes
    masonry = k.pick(
        f.tinted("brick", (0xA8624A, 0x8F5040, 0xB58A6A, 0xE5E2DA)),
        f.tinted("marble", STONES, 0.3),
        f.tinted("blocks", STONES),
    )
    mantel, face = k.pick(f.trim(), f.trim(), f.wood(), masonry), k.uniform(0.25, 0.45) * d
    hearth, lintel = h * k.pick(0.025, 0.04, 0.2), h * k.uniform(0.6, 0.72)
    x = inset((0, w), w * k.uniform(0.2, 0.28))
    k.box((0, w), (0, d), (0, hearth), masonry)
    for jamb in ((0.04, x[0]), (x[1], w - 0.04)):
        k.box(jamb, (face, d), (hearth, lintel), masonry)
    k.box((0.04, w - 0.04), (face, d), (lintel, h - 0.05), masonry)
    soot = f.tinted("brick", (0x2A2624, 0x1C1A19))
    mouth = shapes.upright_corners(inset(x, 0.002), face + 0.01, (hearth + 0.002, lintel - 0.002))
    back = shapes.upright_corners(inset(x, 0.08), d - 0.01, (hearth + 0.002, lintel - 0.08))
    k.parts += [*shapes.frustum(mouth, back, soot), shapes.quad(back, soot)]
    k.frame(x, (face - 0.01, face + 0.01), (hearth, lintel), 0.035, k.pick(BLACK, BLACK, BRASS))
    if k.chance(0.7):
        for pilaster in ends((0.03, w - 0.03), 0.1 * w):
            k.box(pilaster, (face - 0.03, face), (hearth, h - 0.05), mantel)
        k.box((0.025, w - 0.025), (face - 0.04, face), (0.82 * h, h - 0.05), mantel)
    k.box((0, w), (face - 0.08, d), (h - 0.05, h), mantel)
    y, lit = (face + d) / 2, k.chance(0.25)
    for level in (0.06, 0.1, 0.16):
        log = [
            (end, y + k.uniform(-0.05, 0.05), hearth + level + k.uniform(0, 0.04)) for end in inset(x, 0.15)
        ]
        k.tube(log, 0.04, f.tinted("wood", (0x4A3A2A, 0x7A6548)))
    for flame in divide(inset(x, 0.2), 0.07) if lit else ():
        glow = Material((0.9, k.uniform(0.25, 0.5), 0.04), emission=3)
        k.turned(
            flame,
            around(y, 0.06),
            (hearth + 0.15, hearth + k.uniform(0.25, 0.42)),
            ((0.6, 0), (1, 0.3), (0, 1)),
            glow,
            segments=6,
        )
    k.support((0.03, w - 0.03), (face - 0.06, d - 0.01), h)


def _keyboard(k: Kit, w: float, y: Span, z: float, case: Material) -> None:
    k.box((0, w), y, (z - 0.09, z - 0.015), case)
    for cheek in ends((0, w), 0.07):
        k.box(cheek, y, (z - 0.015, z + 0.05), case)
    k.box((0.07, w - 0.07), (y[0] + 0.015, y[1]), (z - 0.015, z), WHITE)
    for index, (_, gap) in enumerate(divide((0.07, w - 0.07), (w - 0.14) / 52)[:-1]):
        if index % 7 not in (1, 4):
            k.box(around(gap, 0.014), (y[0] + 0.07, y[1]), (z, z + 0.012), BLACK)
    for x in (-0.08, 0, 0.08):
        k.box(around(w / 2 + x, 0.03), (y[1] - 0.02, y[1] + 0.1), (0.03, 0.045), BRASS)
    for page in k.pick((), (-0.11, 0.11)):
        k.face(around(w / 2 + page, 0.21), y[1] + 0.02, (z + 0.06, z + 0.27), k.finishes.printed("paper"))


@recipe
def piano(k: Kit, w: float, d: float, h: float) -> None:
    case, keys = k.pick(LACQUER, k.finishes.wood()), 0.6 * h
    k.box((0.01, w - 0.01), (0.42 * d, d), (0, h - 0.025), case)
    k.box((0, w), (0.39 * d, d), (h - 0.025, h), case)
    k.frame((0.05, w - 0.05), (0.41 * d, 0.42 * d), (keys + 0.12, h - 0.06), 0.04, case)
    k.soft((0.01, w - 0.01), (0.33 * d, 0.5 * d), (keys - 0.08, keys + 0.09), case, 0.03)
    _keyboard(k, w, (0, 0.33 * d), keys, case)
    legs(k, (0.01, w - 0.01), (0.02, 0.6 * d), keys - 0.08, 0.06, case)
    k.support((0.03, w - 0.03), (0.42 * d, d - 0.01), h)


@recipe
def grand_piano(k: Kit, w: float, d: float, h: float) -> None:
    case, keys = k.pick(LACQUER, LACQUER, k.finishes.wood()), 0.72 * h
    plan = np.array(
        [
            (0, 0.13),
            (1, 0.13),
            (1, 0.36),
            (0.9, 0.45),
            (0.7, 0.55),
            (0.62, 0.7),
            (0.58, 0.88),
            (0.45, 0.98),
            (0.25, 1),
            (0.07, 0.95),
            (0, 0.85),
            (0, 0.13),
        ]
    ) * (w, d)
    rim = [np.insert(plan, 2, z, axis=1) for z in (0.62 * h, h)]
    hubs = [np.tile((0.3 * w, 0.4 * d, z), (len(plan), 1)) for z in (0.62 * h, h)]
    for strip in ((hubs[0], rim[0]), rim, (rim[1], hubs[1])):
        k.parts.append(shapes.sheet(np.stack(strip), case))
    _keyboard(k, w, (0, 0.11 * d), keys, case)
    k.box(around(w / 2, 0.22), (0.14 * d, 0.16 * d), (0.04, 0.62 * h), case)
    for x, y in ((0.07, 0.17), (0.93, 0.17), (0.3, 0.88)):
        k.tube([(x * w, y * d, 0), (x * w, y * d, 0.63 * h)], (0.03, 0.065), case, 4)
