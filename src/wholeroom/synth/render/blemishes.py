"""What real pictures have besides the room: camera shake, blank borders, and patches over a tripod."""

import cv2
import numpy as np

from wholeroom.synth.assets.textures import texture


def blemished_photograph(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uint8 picture (H, W, 3) that is, each by chance, shaken, or framed as registration leaves it."""
    height, width = rgb.shape[:2]
    if rng.random() < 0.1:
        reach = max(1, round(width * rng.uniform(0.002, 0.009)))
        angle, kernel = rng.uniform(0, np.pi), np.zeros((2 * reach + 1,) * 2, np.float32)
        dx, dy = round(reach * np.cos(angle)), round(reach * np.sin(angle))
        cv2.line(kernel, (reach - dx, reach - dy), (reach + dx, reach + dy), (1.0,))
        rgb = cv2.filter2D(rgb, -1, kernel / kernel.sum())
    if rng.random() < 0.12:
        rim = round(width * rng.uniform(0.008, 0.014))
        inner = rgb[rim : height - rim, rim : width - rim]
        rgb = np.pad(inner, ((rim, rim), (rim, rim), (0, 0)), constant_values=255 * (rng.random() < 0.8))
    return rgb


def blemished_panorama(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An equirectangular uint8 picture whose nadir and zenith may be blurred, blank, or under a logo."""
    rgb = rgb.copy()
    for from_pole, probability in ((rgb[::-1], 0.6), (rgb, 0.3)):
        if rng.random() < probability:
            cap = from_pole[: max(1, round(len(rgb) * rng.uniform(0.05, 0.17)))]
            cap[:] = _patch(np.ascontiguousarray(cap), rng)
    return rgb


def _patch(cap: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What replaces the rows round a pole, which is at the first of them."""
    rows, columns = cap.shape[:2]
    radius, style = (np.arange(rows, dtype=np.float32)[:, None] + 0.5) / rows, rng.random()
    if style < 0.45:  # the rim's colours, smeared inwards
        rim = cv2.resize(cv2.resize(cap[-1:], (24, 1), interpolation=cv2.INTER_AREA), (columns, 1))
        smeared = rim.mean(1) + radius[..., None] * (rim - rim.mean(1))
        return smeared + (cap - smeared) * np.clip(5 * radius[..., None] - 4, 0, 1)
    if style < 0.75:
        return np.full_like(cap, rng.integers(256) * (rng.random() < 0.35))
    logo, turn = (
        texture("packaging", int(rng.integers(200))),
        np.linspace(0, 2 * np.pi, columns, dtype=np.float32),
    )
    u, v = ((len(logo) - 1) / 2 * (1 + radius * wave(turn)) for wave in (np.cos, np.sin))
    return cv2.remap(logo, u, v, cv2.INTER_LINEAR)
