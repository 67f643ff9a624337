"""How the two cameras of a 360° pair stand to each other.

The rig frame is the top camera's, tipped so that y points exactly at the bottom camera. Once both
panoramas are turned into it, a point lies in the same column of both.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from wholeroom.cameras import Panorama, pixel_rays
from wholeroom.errors import InputError
from wholeroom.stereo.features import match_features

_MIN_MATCHES = 12
_MIN_PARALLAX = np.radians(0.15)  # a 20 cm baseline would put the room 75 m away
_USUAL_TILT = np.radians(2.0)  # the prior that steadies the fit when features are few


class Rig(NamedTuple):
    top_from_rig: np.ndarray  # (3, 3)
    bottom_from_rig: np.ndarray  # (3, 3)


def rotate_panorama(
    image: np.ndarray, old_from_new: np.ndarray, interpolation: int = cv2.INTER_CUBIC
) -> np.ndarray:
    """The panorama (H, W, ...) that a camera turned on the spot would have taken."""
    camera = Panorama(image.shape[1], image.shape[0])
    if Rotation.from_matrix(old_from_new).magnitude() < 0.1 * np.pi / camera.height:
        return image  # resampling would blur more than a tenth of a pixel misleads
    u, v, _ = camera.project(pixel_rays(camera) @ old_from_new.T.astype(np.float32))
    margin = 3
    padded = cv2.copyMakeBorder(image, 0, 0, margin, margin, cv2.BORDER_WRAP)
    return cv2.remap(padded, u + margin, v, interpolation, borderMode=cv2.BORDER_REPLICATE)


def _rig(angles: np.ndarray) -> Rig:
    """From the top camera's two tilts, and the bottom camera's two tilts and heading."""
    top = Rotation.from_rotvec([angles[0], 0, angles[1]])
    bottom = Rotation.from_rotvec([angles[2], 0, angles[3]]) * Rotation.from_rotvec([0, angles[4], 0])
    return Rig(top.as_matrix(), bottom.as_matrix())


def _offsets(angles: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per pair of rays (N, 3), in radians: how far off one meridian they are, and their parallax along it."""
    rig = _rig(angles)
    a, b = top @ rig.top_from_rig, bottom @ rig.bottom_from_rig
    level_a, level_b = np.hypot(a[:, 0], a[:, 2]), np.hypot(b[:, 0], b[:, 2])
    azimuth = np.arctan2(a[:, 0] * b[:, 2] - a[:, 2] * b[:, 0], a[:, 0] * b[:, 0] + a[:, 2] * b[:, 2])
    return azimuth * (level_a + level_b) / 2, np.arctan2(a[:, 1], level_a) - np.arctan2(b[:, 1], level_b)


def _commonest_heading(top: np.ndarray, bottom: np.ndarray) -> float:
    headings = np.arctan2(bottom[:, 0], bottom[:, 2]) - np.arctan2(top[:, 0], top[:, 2])
    agreement = np.cos(headings[:, None] - headings) > np.cos(np.radians(2))
    return float(headings[agreement.sum(1).argmax()])


def find_rig(top: np.ndarray, bottom: np.ndarray) -> Rig:
    """Fit the rig to two RGB panoramas (H, W, 3). Headings may differ freely, tilts by a few degrees."""
    camera = Panorama(top.shape[1], top.shape[0])
    rays_top, rays_bottom = (camera.rays_at(*pixels.T) for pixels in match_features(top, bottom))
    clear_of_poles = np.abs(rays_top[:, 1]) < np.sin(np.radians(65))
    rays_top, rays_bottom = rays_top[clear_of_poles], rays_bottom[clear_of_poles]
    unrelated = InputError(
        "the two panoramas have too little in common to be matched. Give two views of one still, lit room, "
        "taken one straight above the other"
    )
    if len(rays_top) < _MIN_MATCHES:
        raise unrelated

    def residuals(angles: np.ndarray, noise: float) -> np.ndarray:
        return np.append(_offsets(angles, rays_top, rays_bottom)[0] / noise, angles[:4] / _USUAL_TILT)

    pixel = np.pi / min(camera.height, 800)
    angles = np.array([0, 0, 0, 0, _commonest_heading(rays_top, rays_bottom)])
    for noise in pixel * np.array([6, 1.5, 0.4]):  # tighten, so that wrong matches lose their pull
        angles = least_squares(residuals, angles, loss="cauchy", x_scale=pixel, args=(noise,)).x
    across, parallax = _offsets(angles, rays_top, rays_bottom)
    inliers = np.abs(across) < 2 * pixel
    if inliers.sum() < max(_MIN_MATCHES, 0.25 * len(inliers)):
        raise unrelated
    # Noise shifts matches both ways, and the view from a window shifts neither: only the balance tells.
    shifted = inliers & (np.abs(parallax) > max(_MIN_PARALLAX, 0.5 * pixel))
    balance = np.sign(parallax[shifted]).sum()
    if abs(balance) < max(_MIN_MATCHES / 2, 0.1 * inliers.sum()):
        raise InputError(
            "the two panoramas show no parallax: they were taken from the same spot. "
            "Raise or lower the camera by 10 to 30 cm between the two"
        )
    if balance < 0:
        raise InputError("top and bottom are swapped: give the upper camera's panorama first")
    return _rig(angles)
