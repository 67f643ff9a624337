"""Bathroom fittings."""

from wholeroom.synth.assets.finishes import BLACK, CHINA, CHROME, GLASS, WHITE
from wholeroom.synth.assets.parametric.furniture.kitchen import base_units, tap, worktop
from wholeroom.synth.assets.parametric.joinery import legs
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, recipe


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
    with k.placed((0.04 * w, d / 2, h), yaw=90):
        tap(k, 0, 0, 0, 0.1)


def _basin(k: Kit, w: float, d: float, z: Span, spout: float) -> None:
    outside = k.pick(((0.25, 0), (0.75, 0.3), (1, 0.85)), ((0, 0), (0.9, 0), (1, 0.3)))
    profile = *outside, (0.98, 1), (0.76, 1), (0.6, 0.5), (0, 0.35)
    k.turned((0, w), (0, d), z, profile, CHINA, k.pick(2.3, 3.5, 9), 24)
    k.drum(around(w / 2, 0.05), around(d / 2, 0.05), around(0.62 * z[0] + 0.38 * z[1], 0.004), CHROME)
    tap(k, w / 2, 0.9 * d, z[1], spout)


@recipe
def sink(k: Kit, w: float, d: float, h: float) -> None:
    k.keep_height = True
    _basin(k, w, d, (0.78 * h, h), 0.12)
    if k.chance(0.75):
        pedestal = ((1, 0), (0.7, 0.2), (0.8, 1))
        k.turned(around(w / 2, 0.4 * w), around(0.58 * d, 0.4 * d), (0, 0.82 * h), pedestal, CHINA)
    else:
        legs(k, inset((0, w), 0.15 * w), inset((0, d), 0.15 * d), 0.9 * h, 0.025, CHROME, "tapered")


@recipe
def wall_sink(k: Kit, w: float, d: float, h: float) -> None:
    _basin(k, w, d, (0.45 * h, 0.8 * h), 0.2 * h)
    k.box((0.1 * w, 0.9 * w), (0.85 * d, d), (0.55 * h, 0.8 * h), CHINA)
    trap = (0.5, 0.5), (0.5, 0.1), (0.6, 0.03), (0.7, 0.1), (0.73, 0.25), (0.97, 0.25)
    k.tube([(w / 2, y * d, z * h) for y, z in trap], 0.018, k.pick(CHROME, WHITE))


@recipe
def vanity(k: Kit, w: float, d: float, h: float) -> None:
    k.keep_height = True
    base_units(k, w, d, h, k.finishes.kitchen)
    top, bowl = k.pick(CHINA, k.finishes.worktop), min(k.uniform(0.42, 0.55), 0.65 * w)
    if k.chance(0.7):
        worktop(k, w, d, h, top, around(w / 2, bowl), CHINA, 0.13, k.pick(0, 0.09, 0.09))
        return
    with k.placed(piece="counter"):
        k.box((0, w), (0, d), (h - 0.035, h), top)
    with k.placed(((w - bowl) / 2, 0.1 * d, h), piece="sink"):
        _basin(k, bowl, 0.8 * d, (0, 0.12), 0.12)
    for x in ends((0.02, w - 0.02), (w - bowl) / 2 - 0.04):
        k.support(x, (0.02, d - 0.02), h)


@recipe
def shower(k: Kit, w: float, d: float, h: float) -> None:
    """A tray with a glass screen across its front and along one side."""
    tray = (0, 0), (1, 0), (1, 1), (0.9, 1), (0.85, 0.5), (0, 0.4)
    k.turned((0, w), (0, d), (0, 0.1), tray, CHINA, 30, 32)
    metal, side = k.pick(CHROME, CHROME, BLACK, WHITE), k.pick(0.04, w - 0.02)
    for at, yaw, length in (((0, 0.02, 0), 0, w), ((side, 0, 0), 90, d)):
        with k.placed(at, yaw=yaw):
            for pane in divide((0, length), 0.6):
                k.frame(pane, (0, 0.02), (0.1, 0.95 * h), 0.02, metal)
                k.face(pane, 0.01, (0.1, 0.95 * h), GLASS)
    riser = (d - 0.04, 0.5 * h), (d - 0.04, 0.97 * h), (d - 0.1, h), (0.65 * d, h)
    k.tube([(w / 2, y, z) for y, z in riser], 0.012, metal)
    k.drum(around(w / 2, 0.2), around(0.65 * d, 0.2), (h - 0.04, h - 0.015), metal)
    k.box(around(w / 2, 0.25), (d - 0.07, d), around(0.5 * h, 0.05), metal)
