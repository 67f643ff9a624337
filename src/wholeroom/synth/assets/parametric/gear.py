"""Things that stand about and are no furniture, though many have legs, a seat or a chair's size."""

import numpy as np

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import BLACK, CHROME, STEEL, WHITE
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.clutter import TUB
from wholeroom.synth.assets.parametric.kit import Kit, around, divide, ends, inset, middle, recipe

_CIRCLE = np.stack([np.cos(np.linspace(0, 2 * np.pi, 19)), np.sin(np.linspace(0, 2 * np.pi, 19))], 1)


def _wheel(k: Kit, x: float, y: float, z: float, radius: float, tyre: float, material: Material) -> None:
    """A ring with spokes, facing the front."""
    rim = np.insert((x, z) + radius * _CIRCLE, 1, y, axis=1)
    k.tube(rim, tyre, material)
    for start, end in zip(rim[:9], rim[9:], strict=False):
        k.tube([start, end], 0.003, STEEL, 3)


@recipe
def ladder(k: Kit, w: float, d: float, h: float) -> None:
    frame = k.pick(STEEL, STEEL, k.finishes.wood(), k.finishes.plastic(0.8))
    for foot, head in ((0, 0.1 * w), (w, 0.9 * w)):
        for y in (0, d):
            k.tube([(foot, y, 0), (head, d / 2, h)], 0.025, frame, 4)
    for _, z in divide((0, h), 0.28):
        x = inset((0, w), 0.1 * w * z / h)
        k.box(x, around(d / 2 * z / h, 0.09), (z - 0.03, z), frame)
        k.box(x, around(d - d / 2 * z / h, 0.02), (z - 0.03, z), frame)


@recipe
def buggy(k: Kit, w: float, d: float, h: float) -> None:
    cloth, frame = k.finishes.cloth(0.1, 0.5), k.finishes.metal()
    for x in (0.04, w - 0.04):
        for y in (0.12, 0.75 * d):
            with k.placed((x, y, 0), yaw=90):
                _wheel(k, 0, 0, 0.115, 0.09, 0.025, BLACK)
        k.tube([(x, 0.12, 0.12), (x, d - 0.03, h - 0.02)], 0.013, frame)
        k.tube([(x, 0.75 * d, 0.12), (x, 0.5 * d, 0.5 * h)], 0.013, frame)
    k.tube([(0.04, d - 0.03, h - 0.02), (w - 0.04, d - 0.03, h - 0.02)], 0.02, BLACK)
    k.soft((0.07, w - 0.07), (0.12 * d, 0.75 * d), (0.38 * h, 0.58 * h), cloth, 0.08)
    k.soft((0.1, w - 0.1), (0.3 * d, 0.7 * d), (0.14 * h, 0.24 * h), BLACK, 0.03)
    fold, arch = np.meshgrid(np.linspace(0, 1.9, 6), np.linspace(0, np.pi, 9))
    hood = (
        w / 2 + 0.4 * w * np.cos(arch),
        d * (0.52 + 0.3 * np.sin(arch) * np.cos(fold)),
        h * (0.56 + 0.38 * np.sin(arch) * np.sin(fold)),
    )
    k.parts.append(shapes.sheet(np.dstack(hood), cloth))


@recipe
def fan(k: Kit, w: float, d: float, h: float) -> None:
    case, hub = k.pick(WHITE, WHITE, BLACK, CHROME), h - w / 2
    k.turned(
        (0.05 * w, 0.95 * w), (0, d), (0, hub), ((0, 0), (1, 0), (0.9, 0.03), (0.12, 0.07), (0.08, 1)), case
    )
    k.disc(w / 2, (0.2 * d, 0.75 * d), hub, 0.28 * w, case)
    for y in (0.12 * d, 0.36 * d):
        _wheel(k, w / 2, y, hub, w / 2, 0.007, case)
    blade = k.pick(case, k.finishes.plastic(0.4))
    for angle in np.arange(0, 360, k.pick(72, 120)) + k.uniform(0, 90):
        with k.placed((w / 2, 0.25 * d, hub), roll=angle):
            k.ball(around(0, 0.32 * w), around(0, 0.01), (0.05 * w, 0.45 * w), blade)


@recipe
def basket(k: Kit, w: float, d: float, h: float) -> None:
    weave = k.finishes.tinted(
        k.pick("wicker", "wicker", "keys"), k.pick(None, (0xB8935E, 0x5A4030, 0xE5E2DA))
    )
    full = k.chance(0.6)
    k.turned((0, w), (0, d), (0, h * (0.8 if full else 1)), TUB, weave, k.pick(2, 5), 20)
    if full:
        with k.placed((w / 2, d / 2, 0.6 * h), piece="clothes"):
            k.parts.append(shapes.heap(0.9 * w, 0.9 * d, 0.4 * h, k.finishes.cloth(0.3, 0.5), k.rng))


@recipe
def bicycle(k: Kit, w: float, d: float, h: float) -> None:
    paint, radius, y = k.finishes.tinted(None, gloss=0.4), 0.19 * w, d / 2
    rear, front, crank = (radius, y, radius), (w - radius, y, radius), (0.44 * w, y, 0.85 * radius)
    seat, head = (0.35 * w, y, 0.78 * h), (0.72 * w, y, 0.82 * h)
    for x, _, z in (rear, front):
        _wheel(k, x, y, z, radius - 0.02, 0.022, BLACK)
    bars, saddle = (0.69 * w, y, h), (0.33 * w, y, 0.92 * h)
    for strut in ((rear, crank), (rear, seat), (crank, saddle), (crank, head), (seat, head), (front, bars)):
        k.tube(strut, 0.017, paint)
    k.tube([(0.69 * w, 0, h), (0.69 * w, d, h)], 0.014, BLACK)
    k.ball(around(0.33 * w, 0.26), around(y, 0.14), (0.9 * h, 0.96 * h), BLACK)
    k.disc(crank[0], around(y, 0.06), crank[2], 0.17, STEEL)


@recipe
def exercise_machine(k: Kit, w: float, d: float, h: float) -> None:
    frame = k.pick(BLACK, STEEL, WHITE)
    with k.placed((w / 2, 0.85 * d, 0.86 * h), pitch=-35):
        k.soft(around(0, w * k.uniform(0.35, 0.8)), (0, 0.06), (0, 0.2), BLACK, 0.02)
    for x in (0.04, w - 0.04):
        k.tube([(x, 0.62 * d, 0.78 * h), (x, 0.85 * d, 0.8 * h), (w / 2, 0.88 * d, 0.84 * h)], 0.018, BLACK)
    if k.chance(0.5):  # a treadmill
        k.box((0, w), (0, d), (0, 0.12), frame)
        k.box((0.08, w - 0.08), (0.02, 0.8 * d), (0.12, 0.13), k.finishes.tinted("weave", (0x262628,)))
        k.soft((0, w), (0.8 * d, d), (0.05, 0.24), BLACK, 0.05)
        for x in (0.04, w - 0.04):
            k.tube([(x, 0.92 * d, 0.1), (x, 0.85 * d, 0.82 * h)], 0.03, frame, 4)
        return
    for y in (0.03, d - 0.03):
        k.tube([(0, y, 0.03), (w, y, 0.03)], 0.03, frame)
    for strut in (((0.03, 0.04), (0.97, 0.04)), ((0.4, 0.05), (0.22, 0.68)), ((0.7, 0.05), (0.88, 0.85))):
        k.tube([(w / 2, y * d, z * h) for y, z in strut], 0.035, frame)
    k.ball(around(w / 2, 0.2), (0.3 * d, 0.9 * d), (0.05, 0.45 * h), k.finishes.plastic(0.2))
    k.ball(around(w / 2, 0.24), around(0.22 * d, 0.28), (0.66 * h, 0.73 * h), BLACK)


@recipe
def vacuum_cleaner(k: Kit, w: float, d: float, h: float) -> None:
    case = k.finishes.plastic(0.6)
    k.soft((0, w), (0, 0.85 * d), (0, 0.09), case, 0.03)
    k.soft(around(w / 2, 0.6 * w), (0.4 * d, 0.95 * d), (0.08, 0.65 * h), k.pick(case, STEEL), 0.07)
    k.tube([(w / 2, y * d, z * h) for y, z in ((0.8, 0.6), (0.8, 0.92), (1, 1))], 0.017, BLACK)
    k.tube(
        [(x * w, 0.8 * d, z * h) for x, z in ((0.8, 0.1), (0.92, 0.5), (0.8, 0.72), (0.55, 0.66))],
        0.018,
        BLACK,
    )


@recipe
def trolley(k: Kit, w: float, d: float, h: float) -> None:
    frame = k.pick(STEEL, CHROME, k.finishes.plastic(0.4))
    for x in ends((0, w), 0.06):
        for y in ends((0, d), 0.06):
            k.tube([(middle(x), middle(y), 0.06), (middle(x), middle(y), h)], 0.014, frame)
            k.ball(x, y, (0, 0.08), BLACK)
        k.tube([(middle(x), 0.03, h - 0.01), (middle(x), d - 0.03, h - 0.01)], 0.014, frame)
    for low, high in divide((0.12, 1.15 * h), k.pick(0.35, 0.55)):
        k.box((0.01, w - 0.01), (0.01, d - 0.01), (low, low + 0.04), frame)
        k.support((0.06, w - 0.06), (0.06, d - 0.06), low + 0.04, high - low - 0.05)


@recipe
def heap(k: Kit, w: float, d: float, h: float) -> None:
    for index in range(k.pick(3, 5, 7)):
        reach = 0.3 * bool(index)
        with k.placed((w * k.uniform(-reach, reach), d * k.uniform(-reach, reach), 0), yaw=k.uniform(0, 360)):
            k.parts.append(
                shapes.heap(0.7 * w, 0.55 * d, h * k.uniform(0.5, 1), k.finishes.cloth(0.25, 0.5), k.rng)
            )
