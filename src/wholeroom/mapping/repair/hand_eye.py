"""Hand-eye calibration with a scale: the errors that all of a sequence's poses share.

Monocular SLAM gives poses at any scale, and a robot gives those of its base. For the camera's motion A and
the given motion B with its translation scaled, the mount X satisfies A = X⁻¹ B X.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from wholeroom.mapping.repair.motions import residuals
from wholeroom.mapping.tracking.poses import pose_of, separation

MIN_MOTIONS = 4
_OFFSET, _TURN, _SCALE = slice(0, 3), slice(3, 6), slice(6, 7)  # metres, a rotation vector, and a log
# Real poses are a little off in each of these, and are left alone.
_NEGLIGIBLE = (_OFFSET, 0.08), (_TURN, np.radians(3)), (_SCALE, 0.05)
_NOISE = 0.01  # metres; odometry is no better than this
_MIN_GAIN = np.log(1.6)  # by which a calibration must lower the error
_PRIOR = _NOISE * np.array([0.5, 0.5, 0.5, 0.1, 0.1, 0.1, 0.05])  # holds what the motion leaves open
_MAX_OFFSET = 3.0  # metres
_MAX_SPREAD = 0.15  # of the log of the scale, between parts of a sequence


@dataclass(frozen=True, eq=False)
class HandEye:
    """A correction of poses. `cost` is the log of the error that is left, plus a penalty for each unknown."""

    parameters: np.ndarray = field(default_factory=lambda: np.zeros(7))
    cost: float = 0.0
    spread: np.ndarray = field(default_factory=lambda: np.zeros((0, 7)))  # one deviation along each axis

    @property
    def scale(self) -> float:
        return float(np.exp(self.parameters[6]))

    @property
    def angle(self) -> float:
        """By which the mount is turned, in radians."""
        return float(np.linalg.norm(self.parameters[_TURN]))

    @property
    def is_identity(self) -> bool:
        return not self.parameters.any()

    def apply(self, poses: np.ndarray) -> np.ndarray:
        """The camera's poses (..., 4, 4), in the given world scaled to metres."""
        scaled = poses.copy()
        scaled[..., :3, 3] *= self.scale
        return scaled @ pose_of(self.parameters)

    def uncertainty(self, poses: np.ndarray) -> float:
        """The deviation in metres that it leaves in the path (N, 4, 4), at nine poses in ten.

        An offset along the only axis that the camera turns about is unknown, but moves all poses alike.
        """

        def path(parameters: np.ndarray) -> np.ndarray:
            moved = HandEye(parameters).apply(poses)
            return np.linalg.inv(moved[len(moved) // 2]) @ moved

        errors = [residuals(path(self.parameters), path(self.parameters + step)) for step in self.spread]
        return float(np.quantile(np.sqrt(np.square(errors).sum((0, 2))), 0.9)) if errors else 0.0

    def describe(self) -> str:
        """What the poses were, as the rest of a sentence that starts "The poses were"."""
        offset = np.linalg.norm(self.parameters[_OFFSET])
        mount = [f"{'at least ' * self.offset_is_open}{offset:.2f} m from it"] * bool(offset)
        mount += [f"turned by {np.degrees(self.angle):.0f}°"] * bool(self.angle)
        faults = [f"at {float(f'{1 / self.scale:.3g}'):g} times the depth's scale"] * (self.scale != 1)
        if mount:
            faults.append(f"not the camera's, but those of a body {' and '.join(mount)}")
        return ", and ".join(faults)

    @property
    def offset_is_open(self) -> bool:
        return bool(np.linalg.norm(self.spread[:, _OFFSET]) > 0.25)


def calibrate(measured: np.ndarray, given: np.ndarray) -> HandEye:
    """The simplest correction that clearly brings `given` motions (N, 4, 4) to the `measured` ones."""
    if len(measured):
        # A leap to another origin is so long that it would outweigh all other motions, under any convex loss.
        ratios = np.linalg.norm(given[:, :3, 3], axis=1) / (separation(np.eye(4), measured) + _NOISE)
        measured, given = (motions[ratios <= 6 * np.median(ratios)] for motions in (measured, given))
    best = unchanged = HandEye(cost=_log_error(residuals(measured, given)))
    if len(measured) < MIN_MOTIONS or unchanged.cost - _MIN_GAIN < np.log(_NOISE):
        return unchanged
    for chosen in list(product((False, True), repeat=3))[1:]:
        parts = [entry for entry, used in zip(_NEGLIGIBLE, chosen, strict=True) if used]
        found = _fit(measured, given, np.r_[tuple(part for part, _ in parts)])
        matters = all(np.linalg.norm(found.parameters[part]) > least for part, least in parts)
        plausible = np.linalg.norm(found.parameters[_OFFSET]) < _MAX_OFFSET
        if matters and plausible and found.cost < min(best.cost, unchanged.cost - _MIN_GAIN):
            best = found
    return best


def scale_drifts(measured: np.ndarray, given: np.ndarray, found: HandEye) -> bool:
    """Whether a scale for each third of the motions explains them better. A mount can mimic such drift."""
    if found.is_identity or len(measured) < 3 * MIN_MOTIONS:
        return False
    thirds = np.array_split(np.arange(len(measured)), 3)
    fits = [_fit(measured[third], given[third], np.r_[_SCALE]) for third in thirds]
    spread = np.ptp([np.log(fit.scale) for fit in fits])
    return bool(spread > _MAX_SPREAD and np.mean([fit.cost for fit in fits]) < found.cost)


def _log_error(errors: np.ndarray) -> float:
    """A mean of logs, in which a stray pose counts for little."""
    return float(np.log(np.square(errors).sum(1) + _NOISE**2).mean() / 2) if len(errors) else 0.0


def _fit(measured: np.ndarray, given: np.ndarray, free: np.ndarray) -> HandEye:
    """Robust least squares over the parameters with the indices `free`."""
    embed = np.eye(7)[free]

    def errors(values: np.ndarray) -> np.ndarray:
        parameters = values @ embed
        moved = np.linalg.inv(pose_of(parameters)) @ HandEye(parameters).apply(given)
        return np.concatenate([residuals(measured, moved).ravel(), _PRIOR[free] * values])

    solution = least_squares(
        errors, _initial(measured, given)[free], loss="soft_l1", f_scale=_NOISE, ftol=1e-4, max_nfev=30
    )
    log_error = _log_error(solution.fun[: -len(free)].reshape(-1, 6))
    precisions, axes = np.linalg.eigh(solution.jac.T @ solution.jac)
    deviations = np.minimum(np.exp(log_error) / 2 / np.sqrt(precisions.clip(1e-12)), 1)
    penalty = len(free) * (0.01 + 0.3 / len(measured))
    return HandEye(solution.x @ embed, log_error + penalty, (axes * deviations).T @ embed)


def _initial(measured: np.ndarray, given: np.ndarray) -> np.ndarray:
    """With no offset, the mount turns both the rotation vectors and the scaled translations."""
    ours, theirs = (np.median(np.linalg.norm(m[:, :3, 3], axis=1)) + 1e-9 for m in (measured, given))
    scale = np.clip(ours / theirs, 1e-4, 1e4)
    target, source = (
        np.vstack([Rotation.from_matrix(m[:, :3, :3]).as_rotvec(), 0.3 * (factor * m[:, :3, 3]).clip(-1, 1)])
        for m, factor in ((given, scale), (measured, 1))
    )
    # Two faint vectors hold the rotation still where the motion is along one line.
    anchors = 1e-2 * np.eye(3)[:2]
    turn = Rotation.align_vectors(np.vstack([target, anchors]), np.vstack([source, anchors]))[0]
    return np.concatenate([np.zeros(3), turn.as_rotvec(), [np.log(scale)]])
