"""Passive stereo, above all a pair of 360° cameras, one over the other."""

import cv2
import numpy as np

from wholeroom.synth.depth_sensors.filters import blur, inverse, noise

BLIND_POLE = 0.12  # of a panorama's rows: along the baseline there is no parallax
_LIGHT = np.array([0.48, -0.64, -0.6], np.float32)  # any direction shades a corner's two sides differently


def appearance(reflectance: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Roughly the grey image that a matcher sees."""
    return np.sqrt(reflectance) * (0.8 + 0.2 * normals @ _LIGHT)


def passive_stereo(
    images: tuple[np.ndarray, ...], panorama: bool, rng: np.random.Generator, device: np.random.Generator
) -> np.ndarray:
    """Block matching is good where there is contrast along the baseline. Elsewhere it is blotchy or fails."""
    depth, grey, glass = images
    shape, scale = depth.shape, len(depth) / 512
    window = np.ones((2 * max(1, round(2 * scale)) + 1,) * 2, np.uint8)
    contrast = np.abs(cv2.Sobel(grey, cv2.CV_32F, int(not panorama), int(panorama)))
    weak = 1 / (1 + np.square(blur(contrast, 3 * scale + 0.3) / np.float32(device.uniform(0.02, 0.08))))
    near = inverse(depth)
    edges = cv2.morphologyEx(near, cv2.MORPH_GRADIENT, window) > 0.15 * near
    near = np.where(noise(shape, 8 * scale, rng) > -0.3, cv2.dilate(near, window), near)  # near things grow

    u, v = np.meshgrid(np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32))
    u += 3 * scale * noise(shape, 6 * scale, rng)
    v += 3 * scale * noise(shape, 6 * scale, rng)

    def blotches(width: float, height: float) -> np.ndarray:
        """Ragged patches, each of one normally distributed value."""
        values = rng.standard_normal(
            (int(shape[0] / scale / height) + 2, int(shape[1] / scale / width) + 2), "f4"
        )
        at = u / np.float32(width * scale), v / np.float32(height * scale)
        return cv2.remap(values, *at, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)

    latitude = (np.arange(shape[0], dtype=np.float32)[:, None] + 0.5) / shape[0]
    parallax = np.sin(np.pi * latitude) if panorama else np.float32(1)
    streaks = blotches(4, 40) if panorama else blotches(40, 4)
    error = 0.3 * noise(shape, 5 * scale, rng) + weak * (0.7 * blotches(16, 12) + 0.5 * streaks)
    error += 0.4 * noise(shape, 200 * scale, device)  # the cameras are not quite aligned
    near += device.uniform(0.004, 0.014) * error / parallax

    # False matches come in clusters, ringed by pixels that the left-right check rejects.
    risk = weak * (0.9 * noise(shape, 45 * scale, rng) + 0.6 * blotches(9, 7) + 1 / parallax - 1)
    risk += np.float32(1.2) * (edges * noise(shape, 6 * scale, rng) + glass)
    limit = device.uniform(0.6, 1.4)
    false = (risk > limit + 0.2) & (blotches(20, 16) > 0.2)
    near = np.where(false, near * np.exp(0.4 * blotches(26, 22)), near)
    valid = (depth > 0) & ((risk < limit) | false) & (near > 1 / 30)
    return inverse(near.astype(np.float32)) * (valid & (np.abs(latitude - 0.5) < 0.5 - BLIND_POLE * panorama))
