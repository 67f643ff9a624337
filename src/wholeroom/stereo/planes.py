"""Seeded RANSAC for the planes of a room.

A plane is the vector p for which 1 / depth = p · ray. Stereo noise is even in inverse depth, so planes
are fitted there. Several planes make a hollow corner, in which each ray meets the nearest.
"""

from dataclasses import dataclass

import numpy as np

_HYPOTHESES = 32
_MAX_PLANES = 5
_NEAR_AXIS = np.cos(np.radians(12))
_MAX_LOSS = np.log1p(8.0**2)  # eight tolerances off is as wrong as a point can be
_MIN_SURE_DROP = 1.35  # metres; a level this far under the camera is no furniture
_FURNITURE_HEIGHTS = 0.3, 1.1


@dataclass(frozen=True)
class Samples:
    rays: np.ndarray  # (N, 3), along the room's axes
    inverse: np.ndarray  # (N,), 1 / depth
    tolerance: np.ndarray  # (N,), of `inverse`
    weight: np.ndarray  # (N,)

    def __getitem__(self, index: np.ndarray) -> "Samples":
        return Samples(self.rays[index], self.inverse[index], self.tolerance[index], self.weight[index])

    def residual(self, inverse: np.ndarray) -> np.ndarray:
        """In tolerances, how far each sample lies in front of a surface (..., N)."""
        return (self.inverse - inverse) / self.tolerance

    def loss(self, inverse: np.ndarray) -> np.ndarray:
        return np.minimum(np.log1p(self.residual(inverse) ** 2), _MAX_LOSS) @ self.weight


def nearest_surface(planes: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The inverse depth (N,) at which rays (N, 3) meet planes (K, 3); 0 where they meet none."""
    return (planes.astype(rays.dtype) @ rays.T).max(0, initial=0)


def near_axes(planes: np.ndarray) -> bool:
    return bool((np.abs(planes).max(1) > _NEAR_AXIS * np.linalg.norm(planes, axis=1)).all())


def refine_plane(plane: np.ndarray, samples: Samples) -> np.ndarray:
    """Robust least squares, held near the plane's direction where the samples leave that open."""
    normal = plane / np.linalg.norm(plane)
    sideways = np.eye(3) - np.outer(normal, normal)
    for _ in range(3):
        residual = samples.residual(samples.rays @ plane)
        weight = samples.weight / (1 + residual**2) ** 2 / samples.tolerance**2
        stiffness = weight.sum() * (0.01 * sideways + 1e-6 * np.eye(3)) + 1e-9 * np.eye(3)
        weighted = samples.rays.T * weight
        pull = weighted @ samples.inverse + stiffness @ normal * np.linalg.norm(plane)
        plane = np.linalg.solve(weighted @ samples.rays + stiffness, pull)
    return plane


def fit_level(samples: Samples, sign: int) -> np.ndarray | None:
    """The floor (`sign` -1) or the ceiling (+1): a level with much on it and little beyond it."""
    samples = samples[sign * samples.rays[:, 2] > 0.2]
    if len(samples.inverse) < 50:
        return None
    levels = np.quantile(samples.inverse / samples.rays[:, 2], np.linspace(0.005, 0.995, 120))
    residual = samples.residual(levels[:, None] * samples.rays[:, 2])
    score = (np.exp(-(residual**2)) - 0.3 * (residual < -2)) @ samples.weight
    plane = refine_plane(np.array([0, 0, levels[score.argmax()]]), samples)
    support = np.average(np.abs(samples.residual(samples.rays @ plane)) < 1.5, weights=samples.weight)
    return plane if support > 0.15 else None


def fit_floor(samples: Samples) -> np.ndarray | None:
    """The floor. From above a table or a bed, the level with most on it is the furniture's top."""
    level = fit_level(samples, -1)
    if level is None or (drop := 1 / np.linalg.norm(level)) > _MIN_SURE_DROP:
        return level
    below = samples.rays @ level * drop / samples.inverse  # metres under the camera
    lower = samples[(below > drop + _FURNITURE_HEIGHTS[0]) & (below < drop + _FURNITURE_HEIGHTS[1])]
    if lower.weight.sum() < 0.05 * samples.weight.sum():
        return level
    floor = fit_level(lower, -1)
    return level if floor is None else floor


@dataclass(frozen=True)
class Region:
    """The evidence on one patch of even colour."""

    samples: Samples
    anchors: Samples  # the samples that may propose planes
    extent: np.ndarray  # rays (M, 3) spread over the whole patch, measured or not
    farthest: float  # the least inverse depth that its anchors make believable

    @property
    def rays(self) -> np.ndarray:
        return np.vstack([self.samples.rays, self.extent])

    def loss(self, inverse: np.ndarray) -> np.ndarray:
        """The mean loss of surfaces (..., N + M), given along `rays`.

        The edges of a bare pillar lie on the floor and on the ceiling, so those two planes fit them
        perfectly. Only the endless room that they would leave between them gives the pillar away.
        """
        count = len(self.samples.weight)
        too_far = (inverse[..., count:] < self.farthest).mean(-1)
        return self.samples.loss(inverse[..., :count]) / self.samples.weight.sum() + _MAX_LOSS * too_far


def fit_region(region: Region, shell: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """The planes (K, 3) of a region, the `shell` of floor and ceiling first, or None if none fit."""
    planes = _axis_aligned_planes(region, shell, rng)
    rays, samples = region.rays, region.samples
    loss = region.loss(nearest_surface(planes, rays))
    if loss > 0.3:
        # Three points fix any plane. If one explains the region much better, the region is askew.
        threes = region.anchors[rng.integers(len(region.anchors.weight), size=(_HYPOTHESES, 3))]
        solvable = np.abs(np.linalg.det(threes.rays)) > 1e-7
        free = np.linalg.solve(threes.rays[solvable], threes.inverse[solvable, :, None])[..., 0]
        if len(free):
            plane = refine_plane(free[region.loss(free @ rays.T).argmin()], samples)
            if region.loss(rays @ plane) < 0.6 * loss - 0.05:
                planes = np.vstack([shell, plane])

    agree = np.abs(samples.residual(nearest_surface(planes, samples.rays))) < 1.5
    too_far = np.mean(nearest_surface(planes, region.extent) < region.farthest)
    fits = np.average(agree, weights=samples.weight) > 0.45 and too_far < 0.02
    return planes if fits else None


def _axis_aligned_planes(region: Region, shell: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add planes to the shell while they pay: walls of one colour often meet with no edge between them."""
    rays, samples = region.rays, region.samples
    count = len(samples.weight)
    ones = region.anchors[rng.integers(len(region.anchors.weight), size=_HYPOTHESES)]
    along, axis = np.nonzero(np.abs(ones.rays) > 0.05)  # one point fixes a plane that faces along an axis
    square = np.eye(3, dtype=np.float32)[axis] * (ones.inverse[along] / ones.rays[along, axis])[:, None]
    candidates = square @ rays.T

    planes, surface = shell, nearest_surface(shell, rays)
    for _ in range(_MAX_PLANES):
        loss = region.loss(surface)
        if loss < 0.2:
            break
        best = region.loss(np.maximum(candidates, surface)).argmin()
        plane = refine_plane(square[best], samples[(candidates[best] - surface)[:count] > -samples.tolerance])
        widened = np.maximum(rays @ plane, surface)
        # A plane has no ends. It must not run on from a bed's side across floor that was measured well.
        moved = (widened - surface)[:count] > 4 * samples.tolerance
        spoilt = moved & (np.abs(samples.residual(surface[:count])) < 1.5)
        overruns = moved.mean() < 0.5 and spoilt.sum() > 0.2 * moved.sum()
        if overruns or region.loss(widened) > 0.9 * loss - 0.03:
            break
        planes, surface = np.vstack([planes, plane]), widened
    return planes
