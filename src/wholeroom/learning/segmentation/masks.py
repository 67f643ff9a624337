"""One mask file, as labelling tools save it, to a value at each pixel."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from wholeroom.errors import InputError

WHITE = 255
JPEG_ERROR = 20  # levels by which compression may move the colour of a flat region
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_GREY = 0x010101
_MAX_VALUES = 256
_FIX = "Save it as an 8-bit PNG of class ids."


@dataclass(frozen=True, eq=False)
class Mask:
    path: Path
    places: np.ndarray  # uint8 (H, W), indices into `ids` and `colours`
    ids: np.ndarray | None  # grey levels or palette indices; None if it is painted in colours
    colours: np.ndarray  # 0xRRGGBB
    lossy: bool = False  # so its colours are only near the true ones

    @property
    def is_dim(self) -> bool:
        """Whether it holds class ids that, taken for colours, would all pass for black."""
        return (
            self.ids is not None
            and 0 < self.colours.max() <= JPEG_ERROR * _GREY
            and not (self.colours % _GREY).any()
        )


def read_mask(path: Path) -> Mask:
    """As a viewer shows it, with the fringes of JPEG or of smoothing removed."""
    image, lossy = _opened(path)
    if image.mode == "P":
        palette = np.resize(np.array(image.getpalette(), np.uint8), (256, 3))
        if np.ptp(palette, axis=1).any():  # a grey palette only packs a grey image
            ids, places = _tabled(np.asarray(image))
            return Mask(path, places, ids, _packed(palette[ids]))
    pixels = _plain(image, path)
    if pixels.ndim == 3 and np.ptp(pixels, axis=2).max() <= JPEG_ERROR * lossy:
        pixels = np.ascontiguousarray(pixels[..., 1])
    if pixels.ndim == 2 and _is_fringed(pixels, lossy):
        pixels = np.where(pixels > WHITE // 2, np.uint8(WHITE), np.uint8(0))
    elif lossy and pixels.any():
        return _snapped(np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels, path)
    if pixels.ndim == 2:
        ids, places = _tabled(pixels)
        return Mask(path, places, ids, ids * _GREY)
    colours, places = _tabled(_packed(pixels))
    filling = np.unique(_packed(pixels[_flat(pixels, 3, 0)]))
    if len(colours) > min(2 * len(filling) + 2, _MAX_VALUES):  # the rest are blends along the outlines
        return _snapped(pixels, path)
    return Mask(path, places, None, colours)


def unpacked(colours: np.ndarray) -> np.ndarray:
    """Levels (..., 3) of colours 0xRRGGBB."""
    return np.asarray(colours)[..., None] >> np.array([16, 8, 0]) & 0xFF


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _opened(path: Path) -> tuple[Image.Image, bool]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            return ImageOps.exif_transpose(image), image.format in ("JPEG", "MPO")
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is damaged, too large or not an image. {_FIX}") from error


def _plain(image: Image.Image, path: Path) -> np.ndarray:
    """Uint8 (H, W) or (H, W, 3)."""
    if image.mode == "L":
        return np.asarray(image)
    if image.mode.startswith(("I", "F")):
        wide = np.asarray(image)
        narrow = np.where(wide == 0xFFFF, WHITE, wide)
        if (odd := narrow[~np.isin(narrow, np.arange(256))]).size:
            raise InputError(f"{path} holds {odd[0]}, but class ids are whole numbers up to 255. {_FIX}")
        return narrow.astype(np.uint8)
    rgba = np.asarray(image.convert("RGBA"))
    rgb, painted = rgba[..., :3], rgba[..., 3] > rgba[..., 3].max() // 2
    if not painted.all() and not rgb[painted].any():  # black on a clear layer
        return painted * np.uint8(WHITE)
    return rgb * painted[..., None]


def _flat(pixels: np.ndarray, side: int, tolerance: int) -> np.ndarray:
    """Bool (H, W): whether a pixel's neighbourhood is all one colour."""
    spread = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    return np.atleast_3d(spread).max(2) <= tolerance


def _is_fringed(grey: np.ndarray, lossy: bool) -> bool:
    """Whether it is black and white with greys only along outlines. Class ids would fill regions."""
    bright = np.count_nonzero(np.bincount(grey.ravel(), minlength=256)[128:WHITE])
    if not bright and not (lossy and grey.max() == WHITE):
        return False
    margin = 2 * JPEG_ERROR if lossy or bright > 2 else 0
    between = (grey > margin) & (grey < WHITE - margin)
    return not between.any() or _flat(grey, 3, 4 if lossy else 0)[between].mean() < 0.25


def _tabled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each pixel's place among them."""
    table = np.flatnonzero(np.bincount(values.ravel())) if values.dtype == np.uint8 else np.unique(values)
    return table, np.searchsorted(table, values).astype(np.uint8)


def _snapped(rgb: np.ndarray, path: Path) -> Mask:
    """Each pixel takes the nearest of the colours that fill flat regions."""
    left = rgb[_flat(rgb, 5, JPEG_ERROR // 2)].astype(np.int16)
    found: list[np.ndarray] = []
    mostly_flat, min_pixels = len(left) > 0.3 * rgb[..., 0].size, max(len(left) // 2000, 8)
    while len(left) >= min_pixels and len(found) <= 32:
        values, counts = np.unique(_packed(left), return_counts=True)
        colour = unpacked(values[counts.argmax()])
        near = np.abs(left - colour).max(1) <= JPEG_ERROR
        found += [colour] * bool(near.sum() >= min_pixels)
        left = left[~near]
    table = np.array(found).reshape(-1, 3)
    gaps = np.abs(table[:, None] - table).max(2, initial=0) + WHITE * np.eye(len(table))
    if not mostly_flat or not len(table) or gaps.min() < 2 * JPEG_ERROR or rgb.max() < 3 * JPEG_ERROR:
        raise InputError(
            f"{path} is not a mask, or JPEG or smoothing has mixed classes that are close in value. {_FIX}"
        )
    distances = [cv2.absdiff(rgb, np.full_like(rgb, colour)).sum(2, np.uint16) for colour in table]
    return Mask(path, np.argmin(distances, 0).astype(np.uint8), None, _packed(table), lossy=True)
