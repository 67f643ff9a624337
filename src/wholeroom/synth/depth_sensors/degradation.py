"""What calibration, drivers and storage do to depth, whichever sensor measured it."""

import numpy as np

from wholeroom.synth.depth_sensors.filters import noise


def degraded(depth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Depth (H, W) in metres that is, each by chance, warped, cut off at a range, or stored in 8 bits."""
    if not depth.any():
        return depth
    if rng.random() < 0.35:  # an error in disparity that grows towards the rim bends floors and walls
        v, u = (np.linspace(-1, 1, size, dtype=np.float32) for size in depth.shape)
        error = rng.normal(0, 0.004) * (v[:, None] ** 2 + u**2 - 0.67) + 0.002 * noise(
            depth.shape, len(v) / 2, rng
        )
        depth = depth * np.exp(error * np.minimum(depth, 6))
    if rng.random() < 0.12:
        limit = max(rng.uniform(3, 5.5), float(np.median(depth[depth > 0])))
        depth = np.where(depth > limit, limit if rng.random() < 0.15 else 0, depth)  # some drivers clamp
    if rng.random() < 0.2:
        step = depth.max() / 255
        depth = np.rint(depth / step) * step
    return depth.astype(np.float32)
