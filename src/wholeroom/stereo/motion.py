"""How one camera was moved between two pictures. A motion is a rotation vector, then a unit move."""

from functools import partial

import cv2
import numpy as np
from scipy.optimize import OptimizeResult, least_squares
from scipy.spatial.transform import Rotation

from wholeroom.capture import Lens
from wholeroom.errors import InputError
from wholeroom.stereo.features import match_features, track_corners
from wholeroom.stereo.rectification import MIN_MATCHES, NO_PARALLAX, rays_of

_NOISE = 0.3  # pixels, of a good match
_MAX_UNCERTAINTY = 0.05  # the standard error of the depth's scale; true errors run to a few times this
_UNRELATED = (
    "the two pictures have too little in common to find how the camera moved. Give two overlapping "
    "views of one still scene, or a stereo file from `wholeroom calibrate`"
)


def find_motion(lens: Lens, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The 4 x 4 `second_from_first`, with a move of length 1, of two RGB pictures through one lens."""
    pixels = match_features(first, second)
    if len(pixels[0]) < MIN_MATCHES:
        raise InputError(_UNRELATED)
    a, b = (rays_of(lens, each) for each in pixels)
    motion, inliers = _ransac_motion(a, b, lens.fx)
    tracked = track_corners(first, second, pixels[0][inliers], pixels[1][inliers])
    a, b = (np.vstack([known, rays_of(lens, more)]) for known, more in zip((a, b), tracked, strict=True))

    errors = partial(_sampson, a=a, b=b, focal=lens.fx)
    shift = np.mean((b - a)[np.abs(errors(motion)[:-1]) < 1], 0)
    axis = np.abs(shift).argmax()
    slide = np.eye(6)[3 + axis] * (1 if shift[axis] > 0 else -1)
    fits = (least_squares(errors, start, loss="arctan", f_scale=2 * _NOISE) for start in (motion, slide))
    fit = min(fits, key=lambda fit: fit.cost)
    inliers = np.abs(fit.fun[:-1]) < 1
    motion = _facing_the_scene(fit.x, a[inliers], b[inliers])

    # A slight turn looks like a change of depth, so a pair that is already rectified must be left as it is.
    consistent = np.mean((b - a)[inliers] @ slide[3:] * lens.fx > -0.5) > 0.95
    sliding, free = (np.mean(np.minimum(np.abs(errors(each)), 1)) for each in (slide, motion))
    if consistent and sliding < free + 0.02:
        motion = slide
    else:
        _check_uncertainty(fit, motion, a[inliers], b[inliers])
    second_from_first = np.eye(4)
    second_from_first[:3, :3] = Rotation.from_rotvec(motion[:3]).as_matrix()
    second_from_first[:3, 3] = motion[3:] / np.linalg.norm(motion[3:])
    return second_from_first


def _sampson(motion: np.ndarray, a: np.ndarray, b: np.ndarray, focal: float) -> np.ndarray:
    """How many pixels matched rays (N, 3) are off their epipolar lines; then the move's excess length."""
    essential = np.cross(motion[3:], Rotation.from_rotvec(motion[:3]).as_matrix().T).T
    lines = np.hstack([(a @ essential.T)[:, :2], (b @ essential)[:, :2]])
    errors = focal * np.sum(b * (a @ essential.T), 1) / np.maximum(np.linalg.norm(lines, axis=1), 1e-12)
    return np.append(errors, motion[3:] @ motion[3:] - 1)


def _unit(rays: np.ndarray) -> np.ndarray:
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _ransac_motion(a: np.ndarray, b: np.ndarray, focal: float) -> tuple[np.ndarray, np.ndarray]:
    """A motion by RANSAC, and which of the matched rays (N, 3) agree with it."""
    error = np.linalg.norm(_unit(a) - _unit(b), axis=1)
    for _ in range(10):
        turn = Rotation.align_vectors(_unit(b), _unit(a), 1 / (error**2 + np.median(error) ** 2 + 1e-12))[0]
        error = np.linalg.norm(turn.apply(_unit(a)) - _unit(b), axis=1)
    points = a[:, :2].copy(), b[:, :2].copy()
    essential, mask = cv2.findEssentialMat(*points, np.eye(3), cv2.USAC_ACCURATE, 0.9999, 1 / focal)
    inliers = np.zeros(len(a), bool) if essential is None else mask.ravel() > 0
    # Most matches may lie in the view from a window, which does not shift, so look at the others too.
    shifted = np.count_nonzero(inliers & (error * focal > 2))
    if np.median(error) * focal < 0.4 and shifted < max(MIN_MATCHES, 0.1 * inliers.sum()):
        raise InputError(NO_PARALLAX)
    if inliers.sum() < max(MIN_MATCHES, 0.25 * len(a)):
        raise InputError(_UNRELATED)
    *turns, move = cv2.decomposeEssentialMat(essential[:3])
    # The other solution is a half turn about the move.
    rotation = min((Rotation.from_matrix(each).as_rotvec() for each in turns), key=np.linalg.norm)
    return np.append(rotation, move), inliers


def _parallax(motion: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In radians, how far each match moves along the move, once the turn is taken out."""
    return (_unit(b) - Rotation.from_rotvec(motion[:3]).apply(_unit(a))) @ _unit(motion[None, 3:])[0]


def _facing_the_scene(motion: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of a move and its opposite, the one that puts the scene in front of the camera."""
    return motion if _parallax(motion, a, b).mean() > 0 else motion * [1, 1, 1, -1, -1, -1]


def _check_uncertainty(fit: OptimizeResult, motion: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """Refuse a turn so uncertain that it would change every depth."""
    covariance = _NOISE**2 * np.linalg.inv(fit.jac.T @ fit.jac + 1e-9 * np.eye(6))
    axis = np.cross([0, 0, 1], motion[3:])  # a turn about this shifts the picture as the move does
    parallax = np.quantile(np.abs(_parallax(motion, a, b)), 0.75)
    uncertainty = np.sqrt(axis @ covariance[:3, :3] @ axis) / parallax
    if not uncertainty < _MAX_UNCERTAINTY:
        raise InputError(
            "the pictures have too little detail to tell how far the camera turned, which changes every "
            "depth. Get patterned things near and far into view, or use a rig and `wholeroom calibrate`"
        )
