"""The camera, as lines to draw."""

import numpy as np

from wholeroom.cameras import Pinhole, transform
from wholeroom.scene.parts import View
from wholeroom.scene.reconstruction import Reconstruction

CAMERA_COLOUR = (213, 40, 30)


def camera_lines(room: Reconstruction) -> np.ndarray:
    """World segments (N, 2, 3) that mark each view's camera."""
    return np.concatenate([np.zeros((0, 2, 3)), *map(_marker, room.views)])


def _marker(view: View) -> np.ndarray:
    """A frustum, or a ring for a panorama, on a pole down to the floor."""
    camera = view.frame and view.frame.camera
    if isinstance(camera, Pinhole):
        u, v = np.array([0.0, 1, 1, 0]) * camera.width - 0.5, np.array([0.0, 0, 1, 1]) * camera.height - 0.5
        rays = camera.rays_at(u, v)
        rim = spokes = 0.42 * rays / np.linalg.norm(rays, axis=1).max()
    else:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        rim = 0.2 * np.stack([np.sin(angles), np.zeros_like(angles), np.cos(angles)], -1)
        spokes = rim[:1] * 1.6
    lines = np.concatenate([np.stack([rim, np.roll(rim, 1, 0)], 1), np.stack([spokes * 0, spokes], 1)])
    eye = view.world_from_camera[:3, 3]
    return np.concatenate([transform(view.world_from_frame, lines), [[eye, eye * (1, 1, 0)]]])
