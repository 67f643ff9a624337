"""What one capture measured: a point for each voxel of surface, and the space that it saw to be empty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from wholeroom.cameras import transform
from wholeroom.categories import NO_CATEGORY, USUAL_CATEGORY
from wholeroom.classes import WINDOW
from wholeroom.scene.reconstruction import Reconstruction
from wholeroom.volume.grid import SEEN_FREE, SEEN_SURFACE, Grid

NEAR = 0.12  # metres within which two captures' surfaces are one
MIN_POINTS = 50
MIN_COSINE = 0.2
MIN_KNOWN = 0.65  # of the voxels round a free one, for it to be trusted
_NEIGHBOURS, _EYES = 12, 32
_STEPS = -0.3, -0.2, -0.1, 0.1, 0.2, 0.3  # metres along a normal


@dataclass(frozen=True, eq=False)
class Observed:
    points: np.ndarray  # (N, 3): the mean of a voxel's measured points
    labels: np.ndarray  # (N,), and likewise the next two
    categories: np.ndarray
    ids: np.ndarray
    clear: np.ndarray  # bool (X, Y, Z): seen to be free, and not at the edge of what was seen
    grid: Grid
    eyes: np.ndarray  # (views, 3), or places along a walk

    @classmethod
    def of(cls, room: Reconstruction) -> "Observed":
        """A room that was saved without its points has the middles of its measured voxels instead."""
        voxels, grid = room.voxels, room.grid
        surface = (voxels.visibility == SEEN_SURFACE) & (voxels.labels > 0)
        measured = room.points if len(room.points) else grid.centres_of(np.argwhere(surface))
        index, inside = grid.locate(measured)
        flat, measured = np.ravel_multi_index(tuple(index[inside].T), grid.shape), measured[inside]
        kept = surface.ravel()[flat]
        flat, place, counts = np.unique(flat[kept], return_inverse=True, return_counts=True)
        points = np.column_stack([np.bincount(place, own, len(flat)) / counts for own in measured[kept].T])
        labels = voxels.labels.ravel()[flat]
        categories = np.array(USUAL_CATEGORY)[labels]
        if voxels.categories is not None:
            own = voxels.categories.ravel()[flat]
            categories = np.where(own == NO_CATEGORY, categories, own)
        known = ndimage.uniform_filter(
            (voxels.visibility <= SEEN_SURFACE).astype(np.float32), mode="constant"
        )
        clear = (voxels.visibility == SEEN_FREE) & (known > MIN_KNOWN)
        poses = (
            room.trajectory.world_from_camera
            if room.trajectory
            else [own.world_from_camera for own in room.views]
        )
        eyes = np.reshape(poses, (-1, 4, 4))[:: len(poses) // _EYES + 1, :3, 3]
        return cls(points, labels, categories, room.instances.ids.ravel()[flat], clear, grid, eyes)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def normals(self) -> np.ndarray:
        """(N, 3), towards the side on which more free space was seen."""
        near = self.points[self.tree.query(self.points, _NEIGHBOURS)[1]]
        near -= near.mean(1, keepdims=True)
        normals = np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][..., 0]
        votes = sum(np.sign(step) * self._is_clear(self.points + step * normals) for step in _STEPS)
        return normals * np.where(votes < 0, -1, 1)[:, None]

    @cached_property
    def edge_on(self) -> np.ndarray:
        """Bool (N,): what no view faced. A sensor that smooths its depth hangs such veils behind edges."""
        faced = np.full(len(self.points), not len(self.eyes))
        for eye in self.eyes:
            rays = self.points - eye
            faced |= np.abs((rays * self.normals).sum(1)) > MIN_COSINE * np.linalg.norm(rays, axis=1)
        return ~faced

    def judge(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For another capture's points (N, 3): the index of the same surface here, or -1; and which are gone.

        A point is gone if this capture saw through it. One that is neither was not seen.
        """
        distances, nearest = self.tree.query(points, distance_upper_bound=NEAR)
        alone = np.isinf(distances)
        return np.where(alone, -1, nearest), alone & self._is_clear(points)

    def compared_with(self, other: "Observed", other_from_own: np.ndarray) -> float:
        """The fraction of its things' points whose places the other capture saw."""
        same, gone = other.judge(transform(other_from_own, self.points[self.labels > WINDOW]))
        return float(np.mean((same >= 0) | gone)) if len(gone) else 1.0

    def _is_clear(self, points: np.ndarray) -> np.ndarray:
        index, inside = self.grid.locate(points)
        return inside & self.clear[tuple(index.T * inside)]
