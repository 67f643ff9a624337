"""Legs, doors, drawers and handles, which many kinds of furniture share."""

from dataclasses import replace

import numpy as np

from wholeroom.synth.assets.finishes import GAP, Fronts
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, middle
from wholeroom.synth.assets.shapes import frustum, upright_corners

_BEADS = ((0.6, 0.68), (1, 0.73), (0.6, 0.77), (1, 0.82))
TURNED = ((0.4, 0), (0.6, 0.08), (0.5, 0.12), (1, 0.6), *_BEADS, (1, 1))
TAPERED = ((0.55, 0), (1, 1), (0, 1))


def legs(
    k: Kit, x: Span, y: Span, height: float, thickness: float, material: Material, style: str = ""
) -> None:
    style = style or k.pick("square", "square", "tapered", "turned")
    for across in ends(x, thickness):
        for along in ends(y, thickness):
            if style == "square":
                k.box(across, along, (0, height), material)
            else:
                profile = TURNED if style == "turned" else TAPERED
                k.turned(across, along, (0, height), profile, material, segments=8)


def handle(k: Kit, x: float, y: float, z: float, fronts: Fronts, upright: bool, length: float = 0.11) -> None:
    """A handle standing 2.5 cm proud of a front at `y`."""
    if fronts.handle == "knob":
        path = [(x, y - out, z) for out in (0, 0.012, 0.02, 0.025)]
        k.tube(path, np.array([0.007, 0.017, 0.015, 0]), fronts.metal)
    elif fronts.handle == "bar":
        bar = around(z if upright else x, length)
        posts = [(end, (y - 0.015, y)) for end in ends(bar, 0.01)]
        for span, depth in [(bar, (y - 0.025, y - 0.015)), *posts]:
            across, up = (around(x, 0.013), span) if upright else (span, around(z, 0.013))
            k.box(across, depth, up, fronts.metal)


def bevel(k: Kit, x: Span, z: Span, outer: float, inner: float, width: float, material: Material) -> None:
    """A moulding that slopes from a rectangle at y = `outer` to a smaller one at y = `inner`."""
    rim, core = upright_corners(x, outer, z), upright_corners(inset(x, width), inner, inset(z, width))
    k.parts += frustum(rim, core, material, (0, 0, 0.5, 0.02))


def front(k: Kit, x: Span, y: float, z: Span, fronts: Fronts) -> None:
    """A door or drawer front, 2 cm thick from `y` back, with a dark gap round it."""
    k.face(x, y + 0.018, z, GAP)
    x, z = inset(x, 0.003), inset(z, 0.003)
    if fronts.panel == "flat" or min(x[1] - x[0], z[1] - z[0]) < 0.19:
        k.box(x, (y, y + 0.017), z, fronts.material)
        return
    k.frame(x, (y, y + 0.017), z, 0.052, fronts.material)
    x, z = inset(x, 0.052), inset(z, 0.052)
    k.box(x, (y + 0.012, y + 0.017), z, fronts.material)
    bevel(k, x, z, y + 0.002, y + 0.012, 0.01, shaded(fronts.material))
    if fronts.panel == "raised":
        k.box(inset(x, 0.032), (y + 0.002, y + 0.012), inset(z, 0.032), fronts.material)


def shaded(material: Material, factor: float = 0.7) -> Material:
    """A darker material for grooves, whose shadows are too fine for the fast renderer."""
    red, green, blue = material.colour
    return replace(material, colour=(factor * red, factor * green, factor * blue))


def drawers(k: Kit, x: Span, y: float, z: Span, fronts: Fronts, pitch: float = 0.2) -> None:
    width = x[1] - x[0]
    for row in divide(z, pitch):
        front(k, x, y, row, fronts)
        for along in (0.22, 0.78) if width > 0.65 else (0.5,):
            handle(k, x[0] + along * width, y, middle(row), fronts, upright=False)


def doors(k: Kit, x: Span, y: float, z: Span, fronts: Fronts, grip: float = 0.8, pitch: float = 0.43) -> None:
    """A row of doors in pairs, with handles `grip` of the way up."""
    for index, leaf in enumerate(divide(x, pitch)):
        front(k, leaf, y, z, fronts)
        edge = leaf[0] + 0.035 if index % 2 else leaf[1] - 0.035
        handle(k, edge, y, z[0] + grip * (z[1] - z[0]), fronts, True)


def carcass(k: Kit, w: float, d: float, h: float, material: Material) -> tuple[Span, float, Span]:
    """A closed case on feet or a plinth. Returns where its fronts go: x, y and z."""
    lip, base = k.pick(0, 0.012, 0.02), min(k.uniform(0.05, 0.14), 0.2 * h)
    x = inset((0, w), lip)
    if k.chance(0.4):
        legs(k, inset(x, 0.01), (0.05, d - 0.01), base, 0.05, material)
    else:
        k.box(x, (k.pick(0.025, 0.06), d), (0, base), material)
    k.box(x, (0.045, d), (base, h - 0.025), material)
    k.box((0, w), (0.025 - lip, d), (h - 0.025, h), material)
    k.support(inset((0, w), 0.02), (0.04, d - 0.01), h)
    return inset(x, k.pick(0.002, 0.025)), 0.025, (base + 0.01, h - 0.03)
