"""The first Kinect, and sensors like it."""

import cv2
import numpy as np

from wholeroom.synth.depth_sensors.filters import blur, inverse, noise

KINECT_FOCAL = 580.0  # pixels; every length on the image below is in these, and scaled to the camera's
KINECT_BASELINE = 0.075  # metres from the camera to the projector, along +x
KINECT_STEPS = 8 * KINECT_FOCAL * KINECT_BASELINE  # disparity at 1 m, in the sensor's eighths of a pixel
KINECT_RANGE = (0.45, 9.0)


def kinect(
    images: tuple[np.ndarray, ...], focal: float, rng: np.random.Generator, device: np.random.Generator
) -> np.ndarray:
    """Structured light: it matches a window of projected dots, and measures disparity in whole steps."""
    depth, facing, reflectance, glass = images
    shape, scale = depth.shape, pixel_scale(focal)
    window = np.ones((2 * max(1, round(1.5 * scale)) + 1,) * 2, np.uint8)
    steps = KINECT_STEPS * inverse(depth)
    edges = cv2.morphologyEx(steps, cv2.MORPH_GRADIENT, window) > 0.06 * steps + 2
    thin = steps - cv2.morphologyEx(steps, cv2.MORPH_OPEN, window) > 0.04 * steps + 2
    shadow = _projector_shadow(depth, focal)

    # How hard the dots are to match: above about 1, the match fails.
    signal = (0.02 + reflectance) * facing * np.square(steps / KINECT_STEPS)
    weakness = np.minimum(device.uniform(0.0007, 0.002) / (signal + 1e-6), 3)
    difficulty = weakness + np.clip((0.24 - facing) * 8, 0, 2)
    difficulty += np.float32(device.uniform(0.4, 0.85)) * edges + np.float32(0.6) * thin
    difficulty += np.float32(2) * glass + np.float32(3) * shadow
    difficulty = blur(difficulty, 1.2 * scale)
    difficulty *= 1 + 0.25 * noise(shape, 5 * scale, rng) + 0.15 * noise(shape, 30 * scale, rng)

    # The nearer surface wins a window that straddles an edge, so things come out a little fat.
    fattened = np.where(edges, cv2.dilate(steps, np.ones((3, 3), np.uint8)), steps)
    steps = np.where(noise(shape, 8 * scale, rng) < 2 * scale - 1.2, fattened, steps)
    u, v = np.meshgrid(np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32))
    jitter = np.where(edges, np.float32(0.9 * scale), np.float32(0.3 * scale))
    u += jitter * noise(shape, 4 * scale, rng)
    v += jitter * noise(shape, 4 * scale, rng)
    nearest = cv2.remap(steps, u, v, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    blended = cv2.remap(steps, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steps = np.where(np.abs(blended - nearest) < 0.5, blended, nearest)  # no points between two surfaces

    steps += device.uniform(0.15, 0.35) * (1 + np.minimum(weakness, 1)) * noise(shape, 3.5 * scale, rng)
    steps += 0.3 * noise(shape, 250 * scale, device)  # what calibration leaves of the lens's distortion
    band = (np.arange(shape[1]) * (12 / shape[1]) + device.random()).astype(int)
    steps += device.normal(0, 0.2, 14).astype(np.float32)[band]  # the chip matches in vertical bands
    measured = KINECT_STEPS / np.maximum(np.rint(steps), 1)
    in_range = (measured >= KINECT_RANGE[0]) & (measured <= KINECT_RANGE[1])
    return measured * (in_range & (difficulty < 1) & (depth > 0))


def _projector_shadow(depth: np.ndarray, focal: float) -> np.ndarray:
    """Pixels that something nearer, to their right, hides from the projector."""
    shift = focal * KINECT_BASELINE * inverse(depth)
    projector_column = np.arange(depth.shape[1], dtype=np.float32) - shift
    leftmost = np.minimum.accumulate(projector_column[:, ::-1], axis=1)[:, ::-1]
    return projector_column > leftmost + 0.25


def pixel_scale(focal: float) -> float:
    """The camera's pixels to one of the sensor's."""
    return focal / KINECT_FOCAL
