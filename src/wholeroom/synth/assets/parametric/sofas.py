"""Upholstered seating."""

from wholeroom.classes import OBJECTS
from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.parametric.joinery import legs
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, middle, recipe


def _throw(k: Kit, x: Span, y: Span, h: float) -> None:
    """A blanket over the back."""
    width = min(k.uniform(0.5, 1.0), x[1] - x[0])
    left = k.uniform(x[0], x[1] - width)
    cloth = k.finishes.cloth(0.4, 0.4)
    k.parts.append(
        shapes.drape((left, y[0]), (left + width, y[1]), h, (0, 0, 0.38 * h, 0.05), cloth, k.rng, 0.015)
    )


def _upholstered(k: Kit, w: float, d: float, h: float, single: bool) -> None:
    cloth, wood = k.finishes.upholstery(), k.finishes.wood()
    style = k.pick(
        "rolled", "rolled", "square", "square", "fat", "fat", "wooden", "wooden" if single else "none"
    )
    seat, foot = min(k.uniform(0.42, 0.48), 0.58 * h), k.pick(0.03, 0.05, 0.08, 0.14) * min(1, h)
    arm = min({"rolled": 0.22, "square": 0.15, "fat": 0.27, "wooden": 0.055, "none": 0.01}[style], 0.19 * w)
    radius = {"square": 0.035, "fat": 0.12}.get(style, 0.06)
    elbow, back, pad = seat + (h - seat) * k.uniform(0.35, 0.55), 0.17 * d, 0.35 * seat
    inner = arm, w - arm
    if style == "wooden":
        foot = 0.5 * seat
    legs(k, (0.03, w - 0.03), (0.06, d - 0.04), foot + 0.02, 0.055, wood)
    k.soft((0.02, w - 0.02), (0.04, d - 0.02), (foot, seat - 0.8 * pad), cloth, 0.025)
    loose = k.chance(0.5 if single else 0.8)
    k.soft(inset((0, w), arm / 3), (d - back, d), (foot, h - k.uniform(0.03, 0.12) * loose), cloth, radius)

    for side in ends((0, w), arm) if style != "none" else ():
        if style == "wooden":
            k.box(side, (0, d - 0.05), (elbow - 0.03, elbow), wood)
            for post in divide((0.03, d - 0.08), k.pick(0.12, 0.4)):
                k.box(inset(side, 0.01), (post[0], post[0] + 0.04), (foot, elbow - 0.03), wood)
        elif style == "rolled":
            k.soft(inset(side, 0.14 * arm), (0.03, d - 0.04), (foot, elbow - 0.4 * arm), cloth, 0.03)
            with k.placed((middle(side), d - 0.06, elbow - arm / 2), pitch=90):
                roll = (0.85, 0), (0.9, 0.5), (1, 0.94), (0.9, 0.99), (0.6, 1), (0, 1)
                k.turned(around(0, arm), around(0, arm), (0, d - 0.07), roll, cloth)
        else:
            k.soft(side, (0.01, d - 0.03), (foot, elbow), cloth, radius, 0.15 * (style == "fat"))
        if single and style == "rolled" and not loose:
            k.soft(inset(side, 0.25 * arm), (0.5 * d, d - 0.02), (elbow - 0.05, h - 0.03), cloth, 0.1)

    slots = divide(inner, w if single else k.uniform(0.58, 0.9))
    plump, lean, thickness = k.uniform(0.15, 0.45), k.uniform(9, 18), d * k.uniform(0.19, 0.26)
    tiers = 2 if style == "fat" and k.chance(0.6) else 1
    for slot in slots:
        k.soft(slot, (k.uniform(0, 0.02), d - back), (seat - pad, seat), cloth, 0.045, 0.7 * plump)
    for slot in slots if loose else [inner]:
        rise = h - seat + 0.02
        with k.placed(
            (middle(slot), d - back - 0.5 * thickness, seat - 0.03), -lean, k.uniform(-1.5, 1.5) * loose
        ):
            for tier in divide((0, rise), rise / tiers):
                x = around(0, slot[1] - slot[0] + 0.01)
                k.soft(x, around(0, thickness), inset(tier, -0.015), cloth, max(radius, 0.065), plump)

    front, clear = d - back - thickness, inner
    if k.chance(0.3 if single else 0.75):
        cover, side = (
            k.pick(cloth, k.finishes.cloth(0.45, 0.5), k.finishes.cloth()),
            min(0.45, h - seat + 0.04, 0.5 * w),
        )
        spots = [(w / 2, 0.0)] if single else [(arm + 0.5 * side, 25.0), (w - arm - 0.5 * side, -25.0)]
        spots += [(arm + 1.2 * side, 8.0)] * (w > 1.8 and k.chance(0.35))
        for x_pillow, yaw in spots:
            with k.placed(
                (x_pillow, front - 0.05, seat + 0.42 * side),
                k.uniform(55, 72),
                k.uniform(-8, 8),
                yaw,
                OBJECTS,
            ):
                k.parts += shapes.pillow(
                    side, side, 0.17, cover if k.chance(0.75) else k.finishes.cloth(), k.rng
                )
        front -= 0.24
    if k.chance(0.2):
        _throw(k, inner, (d - back - 0.62 * thickness, d - 0.06), h + 0.02)
    k.support(inset(clear, 0.04), (0.06, front), seat - 0.008)


@recipe
def sofa(k: Kit, w: float, d: float, h: float) -> None:
    _upholstered(k, w, d, h, single=False)


@recipe
def armchair(k: Kit, w: float, d: float, h: float) -> None:
    _upholstered(k, w, d, h, single=True)


@recipe
def ottoman(k: Kit, w: float, d: float, h: float) -> None:
    cloth, foot = k.finishes.upholstery(), h * k.pick(0.08, 0.15, 0.45)
    if k.chance(0.2):
        k.turned(
            (0, w),
            (0, d),
            (0, h),
            ((0.9, 0), (1, 0.15), (1, 0.8), (0.93, 0.95), (0.75, 1), (0, 1)),
            cloth,
            2,
            24,
        )
    else:
        legs(k, (0.03, w - 0.03), (0.03, d - 0.03), foot + 0.01, 0.05, k.finishes.wood())
        k.soft((0.01, w - 0.01), (0.01, d - 0.01), (foot, 0.73 * h), cloth, 0.025)
        k.soft((0, w), (0, d), (0.68 * h, h), cloth, 0.045, 0.15)
    k.support(around(w / 2, 0.55 * w), around(d / 2, 0.55 * d), h)
