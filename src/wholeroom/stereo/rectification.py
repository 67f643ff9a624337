"""Turn two ordinary views so that a point lies in the same row of both."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from wholeroom.cameras import Pinhole, pixel_rays
from wholeroom.capture import Lens
from wholeroom.errors import InputError

_FEWEST_MATCHES = 20
_WIDEST_TURN = np.radians(72)  # from the rectified axis; beyond it the picture stretches without bound
_NO_PARALLAX = (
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
    if (corners[:, 2] < np.cos(_WIDEST_TURN) * np.hypot(corners[:, 0], corners[:, 2])).any():
        raise InputError(
            "the second camera stands in front of or behind the first, so the pair cannot be rectified. "
            "Move the camera sideways between the shots"
        )
    spots = corners[:, :2] / corners[:, 2:]
    low, span = spots.min(0), np.ptp(spots, axis=0)
    # A slanting move stretches the view; give up resolution before using more than twice the pixels.
    focal = min(first.fx, float(np.sqrt(2 * first.width * first.height / span.prod())))
    width, height = (round(side * focal) + 1 for side in span.tolist())
    camera = Pinhole(focal, focal, float(-low[0] * focal), float(-low[1] * focal), width, height)
    return Rectification(camera, first_from_rectified, rotation @ first_from_rectified)


def view_through(
    rgb: np.ndarray, lens: Lens, camera: Pinhole, lens_from_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What an ideal `camera`, turned on the spot, sees of a picture, and the mask of where it sees any."""
    rays = pixel_rays(camera) @ lens_from_camera.T.astype(np.float32)
    z = np.maximum(rays[..., 2], 1e-3)
    u, v = (axis.astype(np.float32) for axis in lens.pixels_of(rays[..., 0] / z, rays[..., 1] / z))
    inside = (u > -0.5) & (u < rgb.shape[1] - 0.5) & (v > -0.5) & (v < rgb.shape[0] - 0.5)
    return cv2.remap(rgb, u, v, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), inside


def _rays(lens: Lens, pixels: np.ndarray) -> np.ndarray:
    return np.stack([*lens.rays_of(pixels[:, 0], pixels[:, 1]), np.ones(len(pixels))], 1)


def refuse_misfit(
    views: Rectification, lenses: tuple[Lens, Lens], first: np.ndarray, second: np.ndarray
) -> None:
    """Refuse matched pixels (N, 2) that a calibrated rig cannot have seen in this order."""
    if len(first) < _FEWEST_MATCHES:
        return
    if np.median(np.linalg.norm(first - second, axis=1)) < 0.4:
        raise InputError(_NO_PARALLAX)

    def agreeing(a: np.ndarray, b: np.ndarray) -> float:
        disparity, rows = views.offsets(_rays(lenses[0], a), _rays(lenses[1], b))
        return float(np.mean((disparity > 0) & (np.abs(rows) < 0.005 * views.camera.width)))

    given, swapped = agreeing(first, second), agreeing(second, first)
    if swapped > max(2 * given, 0.15):
        raise InputError(
            "the pictures are swapped: give the calibration's first camera, usually the left, first"
        )
    if given < 0.15:
        raise InputError(
            "the pictures do not fit the calibration: rectified, their rows do not line up. Give two "
            "shots that this rig took at one moment, or run `wholeroom calibrate` again"
        )


def _refuse_without_parallax(first: np.ndarray, second: np.ndarray, focal: float) -> None:
    """Refuse matched rays (N, 3) that a turn on the spot explains."""
    a, b = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (first, second))
    error = np.linalg.norm(a - b, axis=1)
    for _ in range(10):
        turn = Rotation.align_vectors(b, a, 1 / (error**2 + np.median(error) ** 2 + 1e-12))[0]
        error = np.linalg.norm(turn.apply(a) - b, axis=1)
    if np.median(error) * focal < 0.4:
        raise InputError(_NO_PARALLAX)


def find_motion(lens: Lens, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One camera's 4 x 4 `second_from_first`, with a move of length 1, from matched pixels (N, 2)."""
    first, second, focal = _rays(lens, first), _rays(lens, second), lens.fx
    unrelated = InputError(
        "the two pictures have too little in common to find how the camera moved. Give two overlapping "
        "shots of one still scene, or a stereo file from `wholeroom calibrate`"
    )
    if len(first) < _FEWEST_MATCHES:
        raise unrelated
    _refuse_without_parallax(first, second, focal)
    a, b = first[:, :2].copy(), second[:, :2].copy()
    essential, agree = cv2.findEssentialMat(a, b, np.eye(3), cv2.USAC_ACCURATE, 0.9999, 1 / focal)
    if essential is None or np.count_nonzero(agree) < max(_FEWEST_MATCHES, 0.25 * len(a)):
        raise unrelated
    first, second = first[agree.ravel() > 0], second[agree.ravel() > 0]
    _, rotation, move, *_ = cv2.recoverPose(
        essential[:3], first[:, :2].copy(), second[:, :2].copy(), np.eye(3), distanceThresh=1e4
    )

    def sampson(motion: np.ndarray) -> np.ndarray:
        matrix = np.cross(motion[3:], Rotation.from_rotvec(motion[:3]).as_matrix().T).T
        lines = np.hstack([(first @ matrix.T)[:, :2], (second @ matrix)[:, :2]])
        errors = focal * np.sum(second * (first @ matrix.T), 1) / np.linalg.norm(lines, axis=1)
        return np.append(errors, motion[3:] @ motion[3:] - 1)

    start = np.append(Rotation.from_matrix(rotation).as_rotvec(), move)
    motion = least_squares(sampson, start, loss="cauchy", f_scale=0.3).x
    # A slight turn looks like a change of depth, so a pair that is already rectified must be left as it is.
    shift = np.median(second - first, 0)
    axis = np.abs(shift).argmax()
    slide = np.eye(6)[3 + axis] * (1 if shift[axis] > 0 else -1)
    one_way = np.mean((second - first) @ slide[3:] * focal > -0.5) > 0.98
    if one_way and np.median(np.abs(sampson(slide))) < 1.2 * np.median(np.abs(sampson(motion))) + 0.03:
        motion = slide
    second_from_first = np.eye(4)
    second_from_first[:3, :3] = Rotation.from_rotvec(motion[:3]).as_matrix()
    second_from_first[:3, 3] = motion[3:] / np.linalg.norm(motion[3:])
    return second_from_first
