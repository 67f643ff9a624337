"""Turn two ordinary views so that a point lies in the same row of both."""

from dataclasses import dataclass

import cv2
import numpy as np

from wholeroom.cameras import Pinhole, pixel_rays
from wholeroom.capture import Lens
from wholeroom.errors import InputError

MIN_MATCHES = 20
_MAX_ANGLE = np.radians(72)  # from the rectified axis; beyond it the picture stretches without bound
NO_PARALLAX = (
    "the two pictures show no parallax: they were taken from the same spot, or everything is too far "
    "away. Move the camera sideways by about a twentieth of the distance to the scene"
)


@dataclass(frozen=True)
class Rectification:
    """Two parallel views with one `camera`; the second stands along +x of the first."""

    camera: Pinhole
    first_from_rectified: np.ndarray  # (3, 3)
    second_from_rectified: np.ndarray  # (3, 3)

    def offsets(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The disparity and the difference in row, in pixels, of matched rays (N, 3)."""
        u1, v1, _ = self.camera.project(first @ self.first_from_rectified)
        u2, v2, _ = self.camera.project(second @ self.second_from_rectified)
        return u1 - u2, v1 - v2

    def to_first(self, depth: np.ndarray, camera: Pinhole) -> np.ndarray:
        """Rectified depth, moved to the pixels and the z axis of the first view's `camera`."""
        u, v, z = self.camera.project(pixel_rays(camera) @ self.first_from_rectified.astype(np.float32))
        return cv2.remap(depth, u, v, cv2.INTER_NEAREST) / z


def rectify(first: Pinhole, second_from_first: np.ndarray) -> Rectification:
    """The rectified views that hold all of the first view, for a 4 x 4 pose whose scale does not matter."""
    rotation = second_from_first[:3, :3]
    x = -rotation.T @ second_from_first[:3, 3]
    if not x.any():
        raise InputError("the calibration puts both cameras in one spot: run `wholeroom calibrate` again")
    x /= np.linalg.norm(x)
    y = np.cross([0, 0, 1.0], x)
    y /= max(float(np.linalg.norm(y)), 1e-9)
    first_from_rectified = np.stack([x, y, np.cross(x, y)], 1)
    u, v = np.meshgrid([0.0, first.width - 1], [0.0, first.height - 1])
    corners = first.rays_at(u.ravel(), v.ravel()) @ first_from_rectified
    if (corners[:, 2] < np.cos(_MAX_ANGLE) * np.hypot(corners[:, 0], corners[:, 2])).any():
        raise InputError(
            "the second camera stands in front of or behind the first, so the pair cannot be rectified. "
            "Move the camera sideways between the pictures"
        )
    spots = corners[:, :2] / corners[:, 2:]
    low, span = spots.min(0), np.ptp(spots, axis=0)
    # A slanting move stretches the view; give up resolution before using more than twice the pixels.
    focal = min(first.fx, float(np.sqrt(2 * first.width * first.height / span.prod())))
    width, height = (round(side * focal) + 1 for side in span.tolist())
    camera = Pinhole(focal, focal, float(-low[0] * focal), float(-low[1] * focal), width, height)
    return Rectification(camera, first_from_rectified, rotation @ first_from_rectified)


def reproject(
    rgb: np.ndarray, lens: Lens, camera: Pinhole, lens_from_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What an ideal `camera`, turned on the spot, sees of a picture, and the mask of where it sees any."""
    rays = pixel_rays(camera) @ lens_from_camera.T.astype(np.float32)
    z = np.maximum(rays[..., 2], 1e-3)
    u, v = (axis.astype(np.float32) for axis in lens.pixels_of(rays[..., 0] / z, rays[..., 1] / z))
    inside = (u > -0.5) & (u < rgb.shape[1] - 0.5) & (v > -0.5) & (v < rgb.shape[0] - 0.5)
    return cv2.remap(rgb, u, v, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), inside


def rays_of(lens: Lens, pixels: np.ndarray) -> np.ndarray:
    """The points (N, 3) at depth 1 behind pixels (N, 2)."""
    return np.stack([*lens.rays_of(pixels[:, 0], pixels[:, 1]), np.ones(len(pixels))], 1)


def check_calibration_fits(
    views: Rectification, lenses: tuple[Lens, Lens], first: np.ndarray, second: np.ndarray
) -> None:
    """Refuse matched pixels (N, 2) that a calibrated rig cannot have seen in this order."""
    if len(first) < MIN_MATCHES:
        return
    if np.quantile(np.linalg.norm(first - second, axis=1), 0.9) < 0.4:
        raise InputError(NO_PARALLAX)

    def inlier_fraction(a: np.ndarray, b: np.ndarray) -> float:
        disparity, rows = views.offsets(rays_of(lenses[0], a), rays_of(lenses[1], b))
        return float(np.mean((disparity > 0) & (np.abs(rows) < 0.005 * views.camera.width)))

    given, swapped = inlier_fraction(first, second), inlier_fraction(second, first)
    if swapped > max(2 * given, 0.15):
        raise InputError(
            "the pictures are swapped: give the calibration's first camera, usually the left, first"
        )
    if given < 0.15:
        raise InputError(
            "the pictures do not fit the calibration: rectified, their rows do not line up. Give two "
            "pictures that this rig took at one moment, or run `wholeroom calibrate` again"
        )
