"""The camera models. Axes: x right, y down, z forward. Pixel centres lie at whole coordinates."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

Y_UP_FROM_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])  # for glTF's world


@dataclass(frozen=True)
class Pinhole:
    """An ideal pinhole camera. Its depth images hold z, the distance along the optical axis.

    Attributes:
        fx: the horizontal focal length, in pixels; `fy` is the vertical one.
        cx: the principal point's column; `cy` is its row.
        width: of the image, in pixels, as is `height`.

    Example:
        >>> Pinhole(525, 525, 319.5, 239.5, 640, 480).resized(320, 240).fx
        262.5
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def from_fov(cls, horizontal_degrees: float, width: int, height: int) -> "Pinhole":
        """The camera with square pixels, a central principal point and this horizontal field of view."""
        focal = float(width / 2 / np.tan(np.radians(horizontal_degrees) / 2))
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    @property
    def matrix(self) -> np.ndarray:
        """The intrinsic matrix K, (3, 3)."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    def resized(self, width: int, height: int) -> "Pinhole":
        """The same field of view on another pixel grid."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Pinhole(self.fx * sx, self.fy * sy, cx, cy, width, height)

    def rays_at(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The points (..., 3) at depth 1 behind columns `u` and rows `v`."""
        return np.stack([(u - self.cx) / self.fx, (v - self.cy) / self.fy, np.ones_like(u)], -1)

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Column, row and depth of points (..., 3). Behind the camera, depth is not positive."""
        z = points[..., 2]
        z_safe = np.maximum(z, 1e-6)
        return points[..., 0] / z_safe * self.fx + self.cx, points[..., 1] / z_safe * self.fy + self.cy, z


@dataclass(frozen=True)
class Panorama:
    """An equirectangular 360° camera. Its depth images hold range, the distance along each ray.

    The centre column looks along +z, and columns advance towards +x. `width` is twice `height`, in pixels.
    """

    width: int
    height: int

    def resized(self, width: int, height: int) -> "Panorama":
        """The same sphere on another pixel grid."""
        return Panorama(width, height)

    def rays_at(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """The unit vectors (..., 3) of columns `u` and rows `v`."""
        azimuth = ((u + 0.5) / self.width - 0.5) * (2 * np.pi)
        dip = ((v + 0.5) / self.height - 0.5) * np.pi
        return np.stack([np.cos(dip) * np.sin(azimuth), np.sin(dip), np.cos(dip) * np.cos(azimuth)], -1)

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Column, row and range of points (..., 3)."""
        x, y, z = points[..., 0], points[..., 1], points[..., 2]
        level = np.hypot(x, z)
        u = (np.arctan2(x, z) / (2 * np.pi) + 0.5) * self.width - 0.5
        v = (np.arctan2(y, level) / np.pi + 0.5) * self.height - 0.5
        return u, v, np.hypot(level, y)


Camera = Pinhole | Panorama


@lru_cache(maxsize=8)
def pixel_rays(camera: Camera) -> np.ndarray:
    """Each pixel's point at depth 1: read-only float32 (H, W, 3)."""
    u, v = np.meshgrid(np.arange(camera.width, dtype=np.float32), np.arange(camera.height, dtype=np.float32))
    rays = camera.rays_at(u, v).astype(np.float32)
    rays.flags.writeable = False
    return rays


def back_project(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """Camera-frame points (H, W, 3) of depth (H, W), in metres. Missing pixels land on the camera."""
    return pixel_rays(camera) * depth[..., None]


def is_orthonormal(matrices: np.ndarray) -> np.ndarray:
    """Whether each finite matrix (..., 3, 3) neither scales nor shears. Every check of a pose uses this.

    Trackers drift a little, and people round. Rounding to two decimals moves R Rᵀ by up to 0.0174.
    """
    return (np.abs(matrices @ matrices.mT - np.eye(3)) <= 0.02).all((-2, -1))


def transform(b_from_a: np.ndarray, points_a: np.ndarray) -> np.ndarray:
    """Move float points (..., 3) by a 4 x 4 matrix, keeping their precision."""
    matrix = b_from_a.astype(points_a.dtype)
    return (points_a.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(points_a.shape)
