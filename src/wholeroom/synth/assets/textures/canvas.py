"""Noise, colours and drawing for textures. Float images run from 0 to 1; drawn ones are uint8."""

import colorsys
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from wholeroom.synth.assets.mesh import TEXTURE_SIZE as N

T = TypeVar("T")
Ink = tuple[int, ...]
ROW, COLUMN = np.mgrid[:N, :N]
U, V = (COLUMN / N).astype(np.float32), (ROW / N).astype(np.float32)
BLACK, WHITE = (25, 25, 28), (240, 238, 232)


def pick(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def noise(rng: Generator, rows: int, columns: int | None = None) -> np.ndarray:
    """Smooth repeating noise of about unit deviation, with that many cells down and across."""
    cells = rng.standard_normal((rows, columns or rows), dtype=np.float32)
    across = U * cells.shape[1]
    return cv2.remap(cells, across, V * rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP) * 1.4


def clouds(rng: Generator, cells: int = 4) -> np.ndarray:
    return 0.75 * noise(rng, cells) + 0.45 * noise(rng, cells * 3) + 0.3 * noise(rng, cells * 8)


def ink(rng: Generator, vivid: float = 0.6) -> Ink:
    """A dye or printing colour: reds, ochres and blues far more often than greens and purples."""
    hue = pick(rng, (0.0, 0.0, 0.03, 0.07, 0.1, 0.13, 0.25, 0.4, 0.55, 0.6, 0.62, 0.93))
    saturation = min(1.0, vivid * rng.uniform(0.2, 1.6))
    rgb = colorsys.hsv_to_rgb((hue + rng.normal(0, 0.015)) % 1, saturation, rng.uniform(0.25, 0.9))
    return tuple(int(255 * c) for c in rgb)


def blank(colour: Ink, height: int = N, width: int = N) -> np.ndarray:
    return np.tile(np.array(colour, np.uint8), (height, width, 1))


def contrasting(colour: Ink) -> Ink:
    return BLACK if sum(colour) > 400 else WHITE


def write(
    image: np.ndarray, rng: Generator, x: int, y: int, scale: float, colour: Ink, words: int = 1
) -> None:
    """Pronounceable nonsense, its baseline starting at (x, y)."""
    syllables = ["ba", "ro", "ne", "ti", "sa", "lum", "ker", "do", "vi", "an", "es", "mor", "pla", "th"]
    text = " ".join("".join(pick(rng, syllables) for _ in range(rng.integers(2, 4))) for _ in range(words))
    text = text.upper() if rng.random() < 0.5 else text.title()
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1 + (scale > 0.7), cv2.LINE_AA)


def small_print(image: np.ndarray, rng: Generator, colour: Ink = (110, 110, 115), pitch: int = 7) -> None:
    """Lines of text too small to read, over the whole of `image`."""
    width = image.shape[1]
    for y in range(0, image.shape[0] - 2, pitch):
        if rng.random() < 0.85:
            end = width if rng.random() < 0.7 else int(width * rng.random())
            image[y : y + max(1, pitch // 3), :end][:, rng.random(end) < 0.8] = colour


def flower(image: np.ndarray, x: int, y: int, radius: int, petals: int, colour: Ink, heart: Ink) -> None:
    for angle in np.arange(petals) * 2 * np.pi / petals + x:
        centre = int(x + 0.55 * radius * np.cos(angle)), int(y + 0.55 * radius * np.sin(angle))
        cv2.ellipse(image, centre, (radius // 2, radius // 4), np.degrees(angle), 0, 360, colour, -1)
    cv2.circle(image, (x, y), radius // 4, heart, -1)
