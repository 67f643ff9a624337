"""Bathroom fittings."""

from wholeroom.classes import OBJECTS
from wholeroom.synth.assets.finishes import CHINA, CHROME, WHITE
from wholeroom.synth.assets.parametric.kit import Kit, around, ends, recipe
from wholeroom.synth.assets.parametric.kitchen import base_units, tap, worktop


@recipe
def toilet(k: Kit, w: float, d: float, h: float) -> None:
    seat, x, y = 0.52 * h, (0.05 * w, 0.95 * w), (0, 0.72 * d)
    outside = (0.66, 0), (0.55, 0.15), (0.58, 0.45), (0.88, 0.72), (1, 0.92), (0.97, 1)
    inside = (0.75, 1), (0.55, 0.65), (0, 0.5)
    k.turned(x, y, (0, seat), outside + inside, CHINA, 2.2, 20)
    k.soft((0.26 * w, 0.74 * w), (0.45 * d, 0.93 * d), (0, seat), CHINA, 0.05)
    k.soft((0.02 * w, 0.98 * w), (0.72 * d, d - 0.005), (seat - 0.02, h - 0.03), CHINA, 0.035)
    k.soft((0, w), (0.7 * d, d), (h - 0.04, h), CHINA, 0.015)
    k.box((0.1 * w, 0.27 * w), (0.72 * d - 0.018, 0.72 * d), around(h - 0.09, 0.015), CHROME)
    if k.chance(0.65):
        lid = ((0.97, 0), (1, 0.5), (0.92, 0.9), (0, 1))
        k.turned(x, y, (seat + 0.005, seat + 0.04), lid, WHITE, 2.3, 20)
    else:
        ring = ((1, 0), (0.95, 1), (0.68, 1), (0.62, 0))
        k.turned(x, y, (seat + 0.003, seat + 0.025), ring, WHITE, 2.3, 20)
        with k.placed((0, 0.69 * d, seat), pitch=90):
            k.drum(x, (0, h - seat), (0, 0.018), WHITE, 2.4)
    k.support((0.08 * w, 0.92 * w), (0.74 * d, 0.97 * d), h)


@recipe
def bathtub(k: Kit, w: float, d: float, h: float) -> None:
    k.keep_height = True
    china = k.pick(CHINA, CHINA, k.finishes.tinted(None, (0xE6DECB,), 0.4))
    k.turned((0, w), (0, d), (0, h), ((0.98, 0), (0.98, 0.9), (1, 0.91), (1, 1), (0.86, 1)), china, 40, 32)
    hollow = (0.86, 1), (0.83, 0.93), (0.75, 0.35), (0.6, 0.2), (0, 0.18)
    k.turned((0, w), (0, d), (0, h), hollow, china, 5, 32)
    for x in ends((0.005, w - 0.005), 0.085 * w):
        k.box(x, (0.01, d - 0.01), (h - 0.03, h - 0.001), china)
    k.turned((0, w), (0, d), (0, h), ((1, 0.999), (0.86, 0.999)), china, 5, 32)
    with k.placed((0.04 * w, d / 2, h), yaw=90, label=OBJECTS):
        tap(k, 0, 0, 0, 0.1)


@recipe
def vanity(k: Kit, w: float, d: float, h: float) -> None:
    k.keep_height = True
    if w < 0.7 and k.chance(0.5):
        basin = (0.25, 0), (0.75, 0.3), (1, 0.85), (0.98, 1), (0.76, 1), (0.6, 0.5), (0, 0.35)
        with k.placed(label=OBJECTS):
            k.turned((0, w), (0, d), (0.76 * h, h), basin, CHINA, 3.5, 24)
            pedestal = ((1, 0), (0.7, 0.2), (0.8, 1))
            k.turned(around(w / 2, 0.4 * w), around(0.58 * d, 0.4 * d), (0, 0.8 * h), pedestal, CHINA)
            tap(k, w / 2, 0.92 * d, h, 0.12)
        return
    base_units(k, w, d, h, k.finishes.kitchen)
    top = k.pick(CHINA, k.finishes.worktop)
    worktop(k, w, d, h, top, around(w / 2, min(0.45, 0.65 * w)), CHINA, 0.13)
    k.box((0, w), (d - 0.018, d), (h, h + 0.09), top)
