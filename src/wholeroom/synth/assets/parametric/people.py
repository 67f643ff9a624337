"""People: standing, walking, bending or seated, in varied builds and clothes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wholeroom.synth.assets import shapes
from wholeroom.synth.assets.finishes import BLACK, WHITE, plain
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.assets.parametric.joinery import shaded
from wholeroom.synth.assets.parametric.kit import Kit, around, recipe
from wholeroom.synth.kinds import KINDS

SKINS = (0xEBC3A8, 0xE0B090, 0xD9A47E, 0xC58C63, 0xA56F48, 0x7D5034, 0x573723)
HAIRS = (0x1C1815, 0x1C1815, 0x2E2018, 0x4D3421, 0x7A5530, 0xB8955A, 0x8A3F20, 0xA9A6A0)
TROUSERS = (0x2F3F5E, 0x42587C, 0x222226, 0x222226, 0x4A4B50, 0xB3A284, 0x4D4335)
STATURE = 1.7  # metres. A body is modelled at this height, and scaled.
_HIP_HEIGHT, _THIGH, _SHIN, _UPPER_ARM, _FOREARM = 0.92, 0.42, 0.42, 0.29, 0.25
# Cross-sections from the hips up: height, half width, half depth.
_TRUNK = np.array([
    (-0.1, 0.03, 0.03), (-0.06, 0.155, 0.1), (0.03, 0.175, 0.118), (0.16, 0.152, 0.105), (0.3, 0.165, 0.118),
    (0.38, 0.175, 0.118), (0.46, 0.188, 0.088), (0.505, 0.13, 0.065), (0.535, 0.052, 0.05),
])  # fmt: skip


class _Look(NamedTuple):
    skin: Material
    top: Material
    trousers: Material
    girth: float  # 1 is average


def _look(k: Kit, width: float) -> _Look:
    f = k.finishes
    trousers = f.tinted("creased", TROUSERS) if k.chance(0.85) else f.cloth(0.3, 0.6)
    top = f.tinted("creased", TROUSERS) if k.chance(0.25) else f.cloth(0.22, 0.6)
    return _Look(f.tinted(None, SKINS, 0.1), top, trousers, float(np.clip(width / 0.53, 0.85, 1.3)))


def _bone(start: ArrayLike, length: float, forward: float, outward: float) -> np.ndarray:
    """The far end of a bone that hangs from `start`, swung by degrees to the front and towards +x."""
    swing, spread = np.radians([forward, outward])
    down = np.array([np.sin(spread), -np.sin(swing) * np.cos(spread), -np.cos(swing) * np.cos(spread)])
    return np.asarray(start) + length * down


def _limb(
    k: Kit, joints: list[np.ndarray], radii: np.ndarray, cloth: Material, skin: Material, covered: int
) -> None:
    """Two bones as seven rings, of which the first `covered` are clothed."""
    path = np.stack(
        [np.interp((0, 0.15, 0.6, 0.92, 1.08, 1.4, 2), (0, 1, 2), axis) for axis in np.transpose(joints)], 1
    )
    if covered < len(path):
        k.tube(path[covered - 1 :], 0.85 * radii[covered - 1 :], skin, 8)
    k.tube(path[:covered], radii[:covered], cloth, 8)
    k.parts[-1] = shapes.dented(k.parts[-1], 0.004, k.rng)


def _head(k: Kit, skin: Material) -> None:
    """On a neck that starts at the origin."""
    k.tube([(0, 0.005, -0.03), (0, -0.005, 0.1)], 0.048, skin, 8)
    up, turn = np.meshgrid(np.linspace(-1.56, 1.56, 11), np.linspace(0, 2 * np.pi, 17), indexing="ij")

    def skull(latitude: np.ndarray, scale: float) -> np.ndarray:
        ring, jaw = scale * np.cos(latitude) ** 0.75, np.minimum(np.sin(latitude), 0)
        x, y = (
            0.076 * ring * (1 + 0.15 * jaw) * np.sin(turn),
            -0.095 * ring * np.cos(turn) + 0.03 * jaw - 0.008,
        )
        return np.dstack([x, y, 0.135 + 0.112 * scale * np.sin(latitude)])

    k.parts.append(shapes.sheet(skull(up, 1), skin, closed=True))
    hair, length = k.finishes.tinted("wood", HAIRS, 0.12), k.pick(0, 0, 0, 0.08, 0.16, 0.26)
    behind = np.clip((0.75 - np.cos(turn)) / (0.45 if length else 1.3), 0, 1)
    hairline = k.uniform(0.4, 0.7) * (1 - behind) - (0.2 if length else 0.55) * behind
    cap = skull(hairline + (1.56 - hairline) * np.maximum(up + 1.25, 0) / 2.81, k.uniform(1.06, 1.17))
    cap[0, :, 2] -= length * (behind[0] > 0.9) + 0.003
    k.parts.append(shapes.sheet(cap, hair, closed=True))
    k.tube([(0, -0.096, 0.145), (0, -0.113, 0.108), (0, -0.105, 0.098)], (0.005, 0.015, 0.008), skin)
    k.box(
        around(0, 0.042),
        (-0.106, -0.09),
        around(0.073, 0.009),
        shaded(plain(0xB06A60), 0.5 + skin.colour[0] / 2),
    )
    glasses = k.chance(0.2)
    for side in (-1, 1):
        k.box(around(0.031 * side, 0.025), (-0.098, -0.08), around(0.141, 0.009), shaded(WHITE))
        k.box(around(0.031 * side, 0.012), (-0.1, -0.08), around(0.141, 0.011), BLACK)
        k.box(around(0.032 * side, 0.034), (-0.099, -0.08), around(0.16, 0.006), hair)
        k.box(around(0.076 * side, 0.012), (-0.015, 0.012), around(0.128, 0.045), skin)
        if glasses:
            k.frame(around(0.033 * side, 0.058), (-0.11, -0.105), around(0.14, 0.036), 0.004, BLACK)


def _upper_body(k: Kit, look: _Look, lean: float, seated: bool) -> None:
    """From the hips at the origin, upright. Idle arms allow for the `lean`, in degrees, to come."""
    z, half_width, half_depth = _TRUNK.T[..., None]
    turn, belly = np.linspace(0, 2 * np.pi, 17), np.exp(-(((z - k.pick(0.15, 0.33)) / 0.1) ** 2))
    x = half_width * np.sqrt(look.girth) * np.cos(turn)
    y = half_depth * look.girth * np.sin(turn) + k.uniform(0, 0.03) * belly * np.minimum(np.sin(turn), 0)
    trunk = np.dstack([x, y, z + 0 * turn])
    k.parts.append(shapes.sheet(trunk[:3], look.trousers, closed=True))
    k.parts.append(
        shapes.dented(shapes.sheet(trunk[2:] * (1.04, 1.06, 1), look.top, closed=True), 0.004, k.rng)
    )
    if k.chance(0.25):  # an open jacket shows the shirt under it
        k.parts.append(shapes.sheet(trunk[2:, 11:14] * (0.8, 1.13, 1), k.finishes.cloth(0.15, 0.4)))
    sleeve, radii = (
        k.pick(3, 3, 5, 7, 7),
        np.array([0.03, 0.054, 0.05, 0.044, 0.043, 0.042, 0.031]) * np.sqrt(look.girth),
    )
    for side in (-1, 1):
        idle = (10, 65, -15) if seated else (lean + k.uniform(-15, 15), lean + k.uniform(5, 30), 3)
        raised, bent, across = k.pick(idle, idle, idle, (12, 95, -55), (25, 100, -10), (20, 140, -20))
        shoulder = np.array([0.178 * side * np.sqrt(look.girth), 0, 0.475])
        elbow = _bone(shoulder, _UPPER_ARM, raised, side * k.uniform(6, 15))
        wrist = _bone(elbow, _FOREARM, bent, side * across)
        _limb(k, [shoulder, elbow, wrist], radii, look.top, look.skin, sleeve)
        hand = [_bone(wrist, reach, bent + 10, side * across) for reach in (-0.01, 0.05, 0.1, 0.16, 0.17)]
        k.tube(hand, (0.024, 0.034, 0.032, 0.018, 0), look.skin)
    with k.placed((0, 0, 0.53), k.uniform(-5, 18) - 0.3 * lean, 0, k.uniform(-35, 35)):
        _head(k, look.skin)


def _body(k: Kit, look: _Look, swings: list[tuple[float, float]], lean: float, scale: float) -> None:
    """`swings` are the forward angles, in degrees, of each leg's thigh and shin."""
    k.keep_proportions = True
    seated = swings[0][0] > 60
    skirt, shoe = not seated and k.chance(0.15), k.finishes.plastic(0.15)
    covered = 3 if skirt else k.pick(4, *[7] * 6)
    radii = np.array([0.08, 0.092, 0.08, 0.063, 0.06, 0.061, 0.045]) * np.sqrt(look.girth)
    drops = [_THIGH * np.cos(np.radians(thigh)) + _SHIN * np.cos(np.radians(shin)) for thigh, shin in swings]
    hips = max(drops) + _HIP_HEIGHT - _THIGH - _SHIN
    for side, (thigh, shin) in zip((-1, 1), swings, strict=True):
        hip, apart = np.array([0.085 * side, 0, hips]), side * k.uniform(0, 12 if seated else 5)
        knee = _bone(hip, _THIGH, thigh, apart)
        x, y, z = ankle = _bone(knee, _SHIN, shin, 0)
        _limb(k, [hip, knee, ankle], radii, look.trousers, look.skin, covered)
        with k.placed((x, y, z - 0.08), yaw=side * k.uniform(0, 18)):
            k.turned(
                around(0, 0.1),
                (-0.19, 0.07),
                (0, 0.075),
                ((0, 0), (1, 0), (0.95, 0.5), (0.6, 0.9), (0, 1)),
                shoe,
                2.6,
                10,
            )
            k.tube([(0, 0, 0.03), (0, 0, 0.1)], (0.05, 0.04), shoe, 8)
    if skirt:
        flare = (k.uniform(1.1, 1.4), 0), (1, 0.75), (0.85, 1)
        x_span, y_span = around(0, 0.4 * look.girth), around(0, 0.31 * look.girth)
        k.turned(x_span, y_span, (k.uniform(0.25, 0.55), hips + 0.08), flare, k.pick(look.top, look.trousers))
    with k.placed((0, 0, hips), lean, k.uniform(-4, 4), k.uniform(-10, 10)):
        _upper_body(k, look, lean, seated)
    k.parts = [shapes.transformed(part, scale * np.eye(3)) for part in shapes.merged(k.parts)]


@recipe
def person(k: Kit, w: float, d: float, h: float) -> None:
    stride, stance = k.uniform(12, 24), k.pick("standing", "standing", "standing", "walking", "bending")
    swings, lean = {
        "standing": ([(k.uniform(-3, 8), k.uniform(-6, 2)) for _ in range(2)], k.uniform(-3, 8)),
        "walking": ([(stride, 0.6 * stride), (-0.5 * stride, -1.3 * stride)][:: k.pick(1, -1)], 5.0),
        "bending": ([(stride + 8, -8.0), (stride, -12.0)], k.uniform(30, 70)),
    }[stance]
    _body(k, _look(k, w), swings, lean, h / STATURE * (k.uniform(0.6, 0.85) if k.chance(0.1) else 1))


@recipe
def seated_person(k: Kit, w: float, d: float, h: float) -> None:
    swings = [(k.uniform(80, 84), k.uniform(-3, 12)) for _ in range(2)]
    _body(k, _look(k, w), swings, k.uniform(-8, 18), h / KINDS["seated_person"].size[2])
