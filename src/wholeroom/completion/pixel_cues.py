"""What the 2D head is told of a view's geometry. None of it needs the floor's height."""

import cv2
import numpy as np

from wholeroom.cameras import Pinhole, pixel_rays
from wholeroom.volume.surface import surface_normals


def pixel_cues(depth: np.ndarray, camera: Pinhole, world_from_camera: np.ndarray) -> np.ndarray:
    """Float32 (H, W, 16) from depth (H, W) and a rotation (3, 3). The first is metres above the camera."""
    rotation = world_from_camera.T.astype(np.float32)
    valid = (depth > 0).astype(np.float32)
    rays = pixel_rays(camera) @ rotation
    points, normals = rays * depth[..., None], surface_normals(depth, camera, 1) @ rotation
    sample = points[::2, ::2][depth[::2, ::2] > 0]
    low, high = np.quantile(sample, (0.005, 0.995), axis=0) if len(sample) else np.zeros((2, 3))
    z, above_lowest = points[..., 2], np.maximum(points[..., 2] - low[2], 0)
    # The outermost points along x and y are mostly walls, unless they are only the near edge of the view.
    gaps = [
        side * (end[a] - points[..., a])
        for side, end in ((-1, low), (1, high))
        for a in (0, 1)
        if side * end[a] > 0.5
    ]
    inside = np.maximum(np.min(gaps, 0), 0) if gaps else np.full_like(depth, 9)
    log_depth = np.log(np.where(depth > 0, depth, np.float32(2.5)) / 2.5)
    level_range = np.hypot(rays[..., 0], rays[..., 1]) + 1e-6
    cues = [
        z.clip(-4, 4),
        log_depth.clip(-3, 3) * 1.5,
        valid,
        normals[..., 2] * 1.5,
        (normals[..., 0] * rays[..., 0] + normals[..., 1] * rays[..., 1]) / level_range,
        np.maximum(np.abs(normals[..., 0]), np.abs(normals[..., 1])) ** 8,
        np.minimum(above_lowest, 4),
        np.exp(-above_lowest / 0.1),
        np.exp(-np.maximum(high[2] - z, 0) / 0.2),
        np.exp(-inside / 0.1),
        np.exp(-inside / 0.6),
        *(
            np.tanh(gain * (log_depth - _blurred(log_depth, valid, side)))
            for gain, side in ((60, 3), (30, 7), (10, 21))
        ),
        normals[..., 2] ** 8,
    ]
    elevation = rays[..., 2] / np.hypot(level_range, rays[..., 2])
    return np.stack([*(cue * valid for cue in cues), 2 * elevation], -1, dtype=np.float32)


def _blurred(image: np.ndarray, valid: np.ndarray, side: int) -> np.ndarray:
    return cv2.blur(image * valid, (side, side)) / np.maximum(cv2.blur(valid, (side, side)), 1e-3)
