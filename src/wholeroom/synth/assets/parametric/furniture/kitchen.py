"""Fitted kitchens and white goods."""

import numpy as np

from wholeroom.synth.assets.finishes import BLACK, CHROME, GAP, STEEL, WHITE, Fronts
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.joinery import doors, drawers, handle, shaded
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, middle, recipe
from wholeroom.synth.assets.parametric.walls import notes
from wholeroom.synth.assets.shapes import frustum, level_corners, quad


def tap(k: Kit, x: float, y: float, z: float, height: float) -> None:
    angles = np.linspace(0, 3.3, 6)
    arc = [(x, y - 0.07 * (1 - np.cos(a)), z + height * (0.7 + 0.3 * np.sin(a))) for a in angles]
    k.tube([(x, y, z), *arc], 0.012, CHROME)
    for side in (-0.09, 0.09):
        k.drum(around(x + side, 0.04), around(y, 0.04), (z, z + 0.055), CHROME)


def worktop(
    k: Kit,
    w: float,
    d: float,
    h: float,
    top: Material,
    sink: Span | None,
    bowl: Material,
    spout: float,
    upstand: float = 0,
) -> None:
    """A slab 3.5 cm thick, with a bowl 13 cm deep sunk in it over the span `sink`."""
    slab, y = (h - 0.035, h), (0.14 * d, 0.78 * d)
    with k.placed(piece="counter"):
        for x in ((0, sink[0]), (sink[1], w)) if sink else ((0, w),):
            k.box(x, (0, d), slab, top)
            k.support(inset(x, 0.025), (0.02, d - 0.04), h, 0.45)
        if sink:
            k.box(sink, (0, y[0]), slab, top)
            k.box(sink, (y[1], d), slab, top)
        if upstand:
            k.box((0, w), (d - 0.02, d), (h, h + upstand), top)
    if not sink:
        return
    with k.placed(piece="sink"):
        rim = level_corners(inset(sink, 0.003), inset(y, 0.003), h)
        floor = level_corners(inset(sink, 0.04), inset(y, 0.04), h - 0.13)
        k.parts += [*frustum(rim, floor, bowl), quad(floor, bowl)]
        for across, along in zip(ends(inset(sink, -0.015), 0.02), ends(inset(y, -0.015), 0.02), strict=True):
            k.box(across, y, (h, h + 0.004), bowl)
            k.box(inset(sink, -0.015), along, (h, h + 0.005), bowl)
        k.drum(around(middle(sink), 0.06), around(middle(y), 0.06), (h - 0.13, h - 0.127), GAP)
        tap(k, middle(sink), 0.87 * d, h, spout)


def base_units(k: Kit, w: float, d: float, h: float, fronts: Fronts, dishwasher: bool = False) -> None:
    """Cupboards under a worktop, hollow at the top to leave room for a bowl."""
    kick, under = 0.11 * h, h - 0.035
    k.box((0.002, w - 0.002), (0.1, d), (0, kick), shaded(fronts.material, 0.4))
    k.box((0, w), (0.047, d), (kick, h - 0.14), fronts.material)
    for x, y in zip(ends((0, w), 0.018), ends((0.047, d), 0.018), strict=True):
        k.box(x, (0.047, d), (h - 0.14, under), fronts.material)
        k.box((0.018, w - 0.018), y, (h - 0.14, under), fronts.material)
    units, reveal, split = divide((0, w), k.uniform(0.45, 0.8)), k.pick(0.001, 0.015), under - 0.18 * h
    machine = k.pick(*units) if dishwasher else None
    for unit in units:
        x = inset(unit, reveal)
        if unit == machine:
            with k.placed(piece="appliance"):
                k.box(x, (0.02, 0.046), (kick, split), k.finishes.white_goods)
                k.box(x, (0.015, 0.046), (split + 0.005, under), k.pick(BLACK, k.finishes.white_goods))
                handle(k, middle(x), 0.025, split - 0.05, Fronts(STEEL, "flat", "bar", STEEL), False, 0.4)
        elif k.chance(0.22):
            drawers(k, x, 0.027, (kick + 0.01, under - 0.01), fronts)
        else:
            drawers(k, x, 0.027, (split + reveal, under - 0.01), fronts)
            doors(k, x, 0.027, (kick + 0.01, split), fronts, 0.85)


@recipe
def kitchen_run(k: Kit, w: float, d: float, h: float) -> None:
    k.keep_height = True
    base_units(k, w, d, h, k.finishes.kitchen, w > 1.5 and k.chance(0.35))
    sink = around(k.uniform(0.5, w - 0.5), k.uniform(0.5, 0.78)) if w > 1.2 and k.chance(0.55) else None
    bowl, upstand = k.pick(STEEL, STEEL, STEEL, WHITE), k.pick(0, 0, 0.05, 0.1, 0.1)
    worktop(k, w, d, h, k.finishes.worktop, sink, bowl, k.uniform(0.18, 0.34), upstand)


@recipe
def counter(k: Kit, w: float, d: float, h: float) -> None:
    """A panelled front under a ledge, with a lower desk behind it."""
    panel, ledge = k.finishes.casework(), d * k.uniform(0.45, 1)
    k.box((0.03, w - 0.03), (0.1, d), (0, 0.08), GAP)
    k.box((0.02, w - 0.02), (0.08, ledge), (0.08, h - 0.04), panel)
    k.box((0.02, w - 0.02), (ledge - 0.01, d), (0.08, 0.7 * h), panel)
    for x in divide((0.02, w - 0.02), k.pick(0.12, 0.6, w))[1:]:
        k.face(around(x[0], 0.008), 0.079, (0.08, h - 0.04), shaded(panel, 0.4))
    k.box((0, w), (0, ledge), (h - 0.04, h), k.pick(panel, k.finishes.worktop, k.finishes.worktop))
    k.support(inset((0, w), 0.03), inset((0, ledge), 0.02), h)


@recipe
def island(k: Kit, w: float, d: float, h: float) -> None:
    base_units(k, w, d * k.pick(0.72, 0.97), h, k.finishes.kitchen)
    worktop(k, w, d, h, k.finishes.worktop, None, STEEL, 0)


@recipe
def wall_cabinet(k: Kit, w: float, d: float, h: float) -> None:
    fronts, reveal = k.finishes.kitchen, k.pick(0.001, 0.015)
    k.box((0, w), (0.045, d), (0, h), fronts.material)
    for unit in divide((0, w), k.uniform(0.68, 0.9)):
        doors(k, inset(unit, reveal), 0.025, inset((0, h), reveal), fronts, 0.14, 0.4)
        if k.chance(0.15):  # glazed, with the dark inside showing
            for leaf in divide(inset(unit, reveal), 0.4):
                k.face(inset(leaf, 0.06), 0.024, inset((0, h), 0.07), k.finishes.printed("dark_screen", 0.5))
    if k.chance(0.15):
        notes(k, (0.05, w - 0.05), 0.023, (0.05, h - 0.05), k.pick(1, 2, 4), 0.22)
    if fronts.panel != "flat":
        k.box((0, w), (0.005, 0.045), (h - 0.035, h), fronts.material)


@recipe
def fridge(k: Kit, w: float, d: float, h: float) -> None:
    skin = k.finishes.white_goods
    k.box((0, w), (0.115, d), (0.02, h), skin)
    k.box((0.01, w - 0.01), (0.09, d - 0.01), (0, h - 0.01), GAP)
    split, grip = h * k.pick(0.68, 0.7, 0.36), k.pick(0.06, w - 0.06)
    if w > 0.78 and k.chance(0.6):
        leaves = [((0, 0.43 * w), (0.07, h), 0.43 * w - 0.04), ((0.44 * w, w), (0.07, h), 0.44 * w + 0.04)]
        k.box((0.08 * w, 0.33 * w), (0.04, 0.05), (0.55 * h, 0.75 * h), BLACK)
    elif h < 1.2:
        leaves = [((0, w), (0.05, h), grip)]
    else:
        leaves = [((0, w), (0.07, split - 0.006), grip), ((0, w), (split + 0.006, h), grip)]
    for x, z, at in leaves:
        k.soft(x, (0.045, 0.108), z, skin, 0.018)
        low, high = inset(z, 0.22 * (z[1] - z[0]))
        pull = [(at, 0.05, low), (at, 0.01, low + 0.03), (at, 0.01, high - 0.03), (at, 0.05, high)]
        k.tube(pull, 0.013, skin)
    if k.chance(0.7):
        notes(k, (0.1 * w, 0.9 * w), 0.044, (0.45 * h, 0.97 * h), k.pick(3, 6, 12, 20), 0.16)
    k.support((0.02, w - 0.02), (0.12, d - 0.02), h, 0.4)


@recipe
def stove(k: Kit, w: float, d: float, h: float) -> None:
    k.keep_height = True
    skin = k.finishes.white_goods
    k.box((0, w), (0.06, d), (0, h - 0.02), skin)
    k.box((0, w), (0.04, d), (h - 0.02, h - 0.01), k.pick(skin, BLACK))
    k.face((0.005, w - 0.005), 0.058, (0.02, 0.86 * h), GAP)
    for z in ((0.04 * h, 0.22 * h), (0.235 * h, 0.84 * h)):
        k.box((0.005, w - 0.005), (0.035, 0.057), z, skin)
    k.face((0.16 * w, 0.84 * w), 0.033, (0.38 * h, 0.68 * h), k.finishes.printed("dark_screen", 0.5))
    rail = [(x * w, y, 0.78 * h) for x, y in ((0.08, 0.04), (0.1, 0.01), (0.9, 0.01), (0.92, 0.04))]
    k.tube(rail, 0.012, k.pick(skin, BLACK))
    for knob in divide((0.08 * w, 0.92 * w), 0.17 * w):
        k.disc(middle(knob), (0.035, 0.06), 0.92 * h, 0.04, BLACK)
    for x in (0.27 * w, 0.73 * w):
        for y in (0.3 * d, 0.68 * d):
            k.drum(around(x, 0.28 * w), around(y, 0.28 * d), (h - 0.01, h - 0.005), shaded(STEEL, 0.3))
            k.drum(around(x, 0.17 * w), around(y, 0.17 * d), (h - 0.01, h), GAP)
            k.box(around(x, 0.36 * w), around(y, 0.012), (h - 0.01, h + 0.004), GAP)
            k.box(around(x, 0.012), around(y, 0.35 * d), (h - 0.01, h + 0.004), GAP)
    if k.chance(0.75):
        k.soft((0, w), (d - 0.07, d), (h - 0.02, h + 0.19), skin, 0.015)
        k.face(around(w / 2, 0.35 * w), d - 0.072, (h + 0.08, h + 0.15), BLACK)
    k.support((0.1 * w, 0.9 * w), (0.15 * d, d - 0.09), h + 0.004, 0.5)


@recipe
def hood(k: Kit, w: float, d: float, h: float) -> None:
    skin = k.finishes.white_goods
    if k.chance(0.5):
        k.soft((0, w), (0, d), (0, 0.3 * h), skin, 0.015)
        k.face((0.6 * w, 0.9 * w), -0.001, (0.1 * h, 0.18 * h), BLACK)
        with k.placed(piece="wall_cabinet"):
            k.box((0, w), (0.35 * d + 0.02, d), (0.3 * h, h), k.finishes.kitchen.material)
            doors(k, (0, w), 0.35 * d, (0.3 * h, h), k.finishes.kitchen, 0.25, 0.35)
    else:
        canopy = ((0, 0), (1, 0), (1, 0.1), (0.4, 0.45), (0.38, 0.47), (0.38, 1))
        k.turned((0, w), (0, d), (0, h), canopy, STEEL, 14)


@recipe
def washing_machine(k: Kit, w: float, d: float, h: float) -> None:
    k.soft((0, w), (0.03, d), (0, h), WHITE, 0.018)
    k.face((0.02, w - 0.02), 0.029, (0.84 * h, 0.845 * h), GAP)
    k.disc(0.6 * w, (0.005, 0.03), 0.92 * h, 0.06, STEEL)
    k.face((0.72 * w, 0.92 * w), 0.029, (0.89 * h, 0.95 * h), BLACK)
    if k.chance(0.7):
        k.disc(w / 2, (0.005, 0.03), 0.48 * h, 0.72 * min(w, 0.8 * h), k.pick(STEEL, WHITE))
        k.disc(w / 2, (0, 0.03), 0.48 * h, 0.54 * min(w, 0.8 * h), BLACK)
    k.support((0.03, w - 0.03), (0.06, d - 0.03), h)


@recipe
def microwave(k: Kit, w: float, d: float, h: float) -> None:
    skin = k.pick(WHITE, BLACK, STEEL)
    k.box((0.02, w - 0.02), (0.04, d - 0.02), (0, 0.012), GAP)
    k.soft((0, w), (0.015, d), (0.01, h), skin, 0.01)
    k.face((0.07 * w, 0.68 * w), 0.013, (0.2 * h, 0.85 * h), k.finishes.printed("dark_screen", 0.5))
    k.box((0.71 * w, 0.74 * w), (0, 0.015), (0.15 * h, 0.9 * h), skin)
    k.face((0.79 * w, 0.95 * w), 0.013, (0.76 * h, 0.88 * h), GAP)
    buttons = k.finishes.tinted("keys", (0x55555A, 0xCCCCCC))
    k.face((0.79 * w, 0.95 * w), 0.013, (0.2 * h, 0.7 * h), buttons, (0, 0, 0.17, 1))
    k.support((0.02, w - 0.02), (0.03, d - 0.02), h, 0.2)


@recipe
def appliance(k: Kit, w: float, d: float, h: float) -> None:
    skin = k.pick(WHITE, BLACK, STEEL, k.finishes.plastic(0.5))
    style = k.pick("kettle", "toaster", "coffee", "blender")
    if style == "kettle":
        kettle = ((0, 0), (1, 0), (0.98, 0.3), (0.72, 0.85), (0.15, 0.93), (0.12, 1), (0, 1))
        k.turned((0, 0.8 * w), (0, d), (0, h), kettle, skin)
        grip = [(x * w, d / 2, z * h) for x, z in ((0.65, 0.8), (0.95, 0.8), (1, 0.5), (0.78, 0.2))]
        k.tube(grip, 0.012, BLACK)
    elif style == "toaster":
        k.soft((0, w), (0, d), (0, h), skin, 0.035)
        k.box((0.05 * w, 0.95 * w), (0.05 * d, 0.95 * d), (0, 0.08 * h), BLACK)
        for y in (0.35 * d, 0.65 * d):
            k.top((0.2 * w, 0.8 * w), around(y, 0.13 * d), h + 0.001, GAP)
    elif style == "coffee":
        for along, z in (((0, d), (0, 0.1 * h)), ((0.62 * d, d), (0, h)), ((0.05 * d, d), (0.68 * h, h))):
            k.soft((0, w), along, z, skin, 0.02)
        jug = ((0.8, 0), (1, 0.35), (0.65, 1), (0, 1))
        k.turned((0.12 * w, 0.88 * w), (0, 0.62 * d), (0.1 * h, 0.6 * h), jug, BLACK)
    else:
        k.turned((0, w), (0, d), (0, 0.38 * h), ((0, 0), (1, 0), (0.65, 1), (0, 1)), skin, 4)
        k.turned((0, w), (0, d), (0.38 * h, h), ((0.5, 0), (0.8, 0.92), (0.8, 1), (0, 1)), STEEL, 3)
