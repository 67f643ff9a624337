"""Match a top and a bottom panorama along their meridians, and triangulate on the sphere.

Inverse depth is here the baseline divided by the range. It fixes a point's row in the other panorama, so
finding it is both matching and triangulating. The candidates are nested closed cylinders about the baseline:
floors, ceilings and the columns of a wall then keep one label, and the smoothness that carries a match across
a plain surface does not bend it.
"""

import cv2
import numpy as np

from wholeroom.stereo.semiglobal import best_labels
from wholeroom.stereo.sphere import blur, polar_angles, seamless

MAX_INVERSE_DEPTH = 0.45  # nothing much closer than two baselines is matched
_LABELS_PER_ROW = 72 / 512  # half a pixel apart far away, where a pixel is much depth, and two close by
_EVEN_BELOW = 0.15  # labels are evenly spaced below this inverse depth, and in ratio above it
_CYLINDER_RIM = np.radians(38)  # the elevation at which a cylinder's side meets its lid
_STEP, _JUMP = 80, 1500  # penalties between neighbours, where the worst match costs 255
_WINDOW = 5
_SUBROWS = 9
_SENSOR_NOISE = 4.0  # grey levels, after dark tones are lifted


def match_meridians(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The inverse depth, float32 (H, W), of each pixel of `top`; 0 where the left-right check fails.

    Both are RGB panoramas (H, W, 3) in the rig frame.
    """
    upper, lower = (
        cv2.cvtColor(255 * (x / np.float32(255)) ** 0.7, cv2.COLOR_RGB2GRAY) for x in (top, bottom)
    )
    lower *= _exposure_ratio(upper, lower)
    forward, backward = _match_one_way(upper, lower, 1), _match_one_way(lower, upper, -1)

    height, width = forward.shape
    polar = polar_angles(height)
    u, v = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    shift = row_shift(forward, height)
    found = cv2.remap(backward, u, v + shift, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    expected = forward / np.sqrt(1 + 2 * forward * np.cos(polar) + forward**2)  # the law of cosines
    one_pixel = np.pi / height / np.sin(polar)
    agree = np.abs(found - expected) < 0.05 * expected + 0.5 * one_pixel
    # A tripod that moves with the camera shows no parallax, and would land infinitely far away.
    return np.where(agree & (np.abs(shift) > 0.5), forward, np.float32(0))


def row_shift(inverse: np.ndarray, height: int) -> np.ndarray:
    """The rows to add to find a point from the camera below, or, with negative inverse depth, from above."""
    polar = polar_angles(height)
    return np.arctan2(-inverse * np.sin(polar), 1 + inverse * np.cos(polar)) * np.float32(height / np.pi)


def _exposure_ratio(upper: np.ndarray, lower: np.ndarray) -> float:
    """Compared pixel for pixel, because parallax changes little in the plain parts that decide a median."""
    return float(np.median((upper[::3, ::3] + 1) / (lower[::3, ::3] + 1)))


def _match_one_way(own: np.ndarray, other: np.ndarray, sign: int) -> np.ndarray:
    height = len(own)
    count = max(round(_LABELS_PER_ROW * height), 24)
    sizes = _EVEN_BELOW * np.expm1(np.linspace(0, np.log1p(MAX_INVERSE_DEPTH / _EVEN_BELOW), count))
    polar = polar_angles(height)
    cylinder = np.maximum(np.sin(polar), np.abs(np.cos(polar)) / np.float32(np.tan(_CYLINDER_RIM)))
    cost = _costs(own, other, [row_shift(sign * size * cylinder, height)[:, 0] for size in sizes])
    labels = best_labels(cost, np.clip(own, 0, 255).astype(np.uint8), _STEP, _JUMP)
    size = np.interp(labels, np.arange(count), sizes).astype(np.float32)
    return seamless(lambda padded: cv2.medianBlur(padded, 5), size, 2) * cylinder


def _edge_preserving_blur(grey: np.ndarray, sigma: float) -> np.ndarray:
    """A blur that keeps strong edges, whose halos would lend an object's depth to its background."""
    mean = blur(grey, sigma)
    variance = blur(grey**2, sigma) - mean**2
    kept = variance / (variance + 100)
    return blur(kept, sigma) * grey + blur((1 - kept) * mean, sigma)


def _features(grey: np.ndarray) -> list[np.ndarray]:
    """What is compared, each scaled so that a difference of 1 is a plain mismatch."""
    detail = grey - _edge_preserving_blur(grey, 2)
    texture = detail / np.sqrt(blur(detail**2, 3) + _SENSOR_NOISE**2)  # the same at any exposure
    slope = cv2.Sobel(grey, -1, 0, 1, scale=1 / 16)
    # Shading is faint, but it is all that a bare wall offers.
    shading = (blur(grey, 0.6) - _edge_preserving_blur(grey, 5.5)) / 2
    features = texture, slope, shading
    return [cv2.copyMakeBorder(feature, 0, 0, _WINDOW, _WINDOW, cv2.BORDER_WRAP) for feature in features]


def _costs(own: np.ndarray, other: np.ndarray, shifts: list[np.ndarray]) -> np.ndarray:
    """The mismatch, uint8 (H, W, labels), for each label's row shifts (H,)."""
    height, width = own.shape
    # Linear interpolation would average noise away between rows, and so favour half-pixel shifts.
    fine_size = width + 2 * _WINDOW, height * _SUBROWS
    fine = [cv2.resize(feature, fine_size, interpolation=cv2.INTER_LANCZOS4) for feature in _features(other)]
    features = list(zip(_features(own), fine, (96, 96, 63), strict=True))

    def box(image: np.ndarray) -> np.ndarray:
        return cv2.blur(image, (_WINDOW, _WINDOW))

    guide = cv2.copyMakeBorder(own, 0, 0, _WINDOW, _WINDOW, cv2.BORDER_WRAP)
    guide_mean = box(guide)
    guide_variance = box(guide**2) - guide_mean**2 + 30
    cost = np.empty((height, len(shifts), width), np.uint8)
    for label, shift in enumerate(shifts):
        rows = np.clip((np.arange(height) + shift + 0.5) * _SUBROWS, 0, fine_size[1] - 1).astype(int)
        raw = np.zeros_like(guide)
        for mine, theirs, weight in features:
            raw += weight * np.minimum(cv2.absdiff(mine, theirs[rows]), 1)
        # A guided filter averages over the window without crossing the picture's edges.
        mean = box(raw)
        slope = (box(raw * guide) - mean * guide_mean) / guide_variance
        pooled = box(slope) * guide + box(mean - slope * guide_mean)
        cost[:, label] = np.clip(pooled[:, _WINDOW:-_WINDOW], 0, 255)
    return np.ascontiguousarray(cost.transpose(0, 2, 1))
