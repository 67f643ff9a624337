"""Orthographic pictures of voxels, with no display or graphics driver."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np
from scipy import ndimage

from wholeroom.classes import COLOURS

BACKGROUND = (255, 255, 255)
SUPERSAMPLING = 2
LIGHT = (0.78, 0.89, 1.0)  # on faces across x, y and z


@dataclass(frozen=True)
class Projection:
    """From voxel coordinates to pixels."""

    matrix: np.ndarray  # (2, 3)
    offset: np.ndarray  # (2,)
    forward: np.ndarray  # (3,) the line of sight
    size: tuple[int, int]  # width, height

    @classmethod
    def framing(
        cls, points: np.ndarray, azimuth: float, elevation: float, size: tuple[int, int]
    ) -> "Projection":
        """Look towards `azimuth` and down by `elevation`, in radians, with all `points` (N, 3) in view."""
        right = np.array([np.sin(azimuth), -np.cos(azimuth), 0])
        forward = np.array([np.cos(azimuth), np.sin(azimuth), -np.tan(elevation)]) * np.cos(elevation)
        axes = np.stack([right, np.cross(forward, right)])
        flat = points @ axes.T
        low, high = flat.min(0) - 1.5, flat.max(0) + 1.5
        scale = 0.96 * (size / (high - low)).min()
        return cls(axes * scale, np.divide(size, 2) - (low + high) / 2 * scale, forward, size)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix.T + self.offset


def render(labels: np.ndarray, projection: Projection) -> np.ndarray:
    """A shaded picture, uint8 (H, W, 3), of the occupied voxels."""
    padded = np.pad(labels.astype(np.uint8), 1)
    solid = (padded > 0).astype(np.float32)
    # Ambient occlusion at two scales: touching voxels crease the corners, near ones soften them.
    shade = 0.42 * solid + 0.75 * np.maximum(ndimage.uniform_filter(solid, 7, mode="constant") - 0.15, 0)
    voxels = np.argwhere(padded)
    far_first = voxels[np.argsort(-(voxels @ projection.forward), kind="stable")]
    width, height = projection.size
    image = np.full((height * SUPERSAMPLING, width * SUPERSAMPLING, 3), BACKGROUND[0], np.uint8)
    matrix, offset = projection.matrix * SUPERSAMPLING, projection(-np.ones(3)) * SUPERSAMPLING
    towards = np.where(projection.forward < 0, 1, -1)
    colours = np.array(COLOURS, np.float64)[:, None] * np.array(LIGHT)[:, None]
    _paint(image, padded, shade, far_first, matrix, offset, towards, colours)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _paint(
    image: np.ndarray,
    labels: np.ndarray,
    shade: np.ndarray,
    voxels: np.ndarray,
    matrix: np.ndarray,
    offset: np.ndarray,
    towards: np.ndarray,
    colours: np.ndarray,
) -> None:
    """Paint the three faces of each voxel that look `towards` the viewer, over what is there."""
    cell = np.empty(3, np.int64)
    corners = np.empty((2, 2))
    for n in range(len(voxels)):
        label = labels[voxels[n, 0], voxels[n, 1], voxels[n, 2]]
        for axis in range(3):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            cell[axis], cell[u], cell[v] = voxels[n, axis] + towards[axis], voxels[n, u], voxels[n, v]
            if labels[cell[0], cell[1], cell[2]]:
                continue
            for i in range(2):
                for j in range(2):
                    dark = 0.0
                    for k in range(4):
                        cell[u], cell[v] = voxels[n, u] + i - k // 2, voxels[n, v] + j - k % 2
                        dark += shade[cell[0], cell[1], cell[2]]
                    corners[i, j] = 1 - dark / 4
            x, y = offset[0], offset[1]
            for k in range(3):
                along = voxels[n, k] + (k == axis and towards[k] > 0)
                x, y = x + matrix[0, k] * along, y + matrix[1, k] * along
            edges = matrix[0, u], matrix[1, u], matrix[0, v], matrix[1, v]
            _fill(image, x, y, edges, corners, colours[label, axis])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _fill(
    image: np.ndarray,
    x: float,
    y: float,
    edges: tuple[float, float, float, float],
    corners: np.ndarray,
    colour: np.ndarray,
) -> None:
    """Fill the parallelogram at (x, y), blending the light (2, 2) at its corners."""
    ux, uy, vx, vy = edges
    area = ux * vy - uy * vx
    if abs(area) < 1e-9:
        return
    left, right = int(x + min(ux, 0) + min(vx, 0)), int(x + max(ux, 0) + max(vx, 0))
    top, bottom = int(y + min(uy, 0) + min(vy, 0)), int(y + max(uy, 0) + max(vy, 0))
    for row in range(max(top, 0), min(bottom + 1, image.shape[0])):
        for column in range(max(left, 0), min(right + 1, image.shape[1])):
            dx, dy = column + 0.5 - x, row + 0.5 - y
            s, t = (dx * vy - dy * vx) / area, (dy * ux - dx * uy) / area
            if min(s, t) < -1e-6 or max(s, t) > 1 + 1e-6:
                continue
            light = (1 - s) * (corners[0, 0] + t * (corners[0, 1] - corners[0, 0]))
            light += s * (corners[1, 0] + t * (corners[1, 1] - corners[1, 0]))
            if min(s, t) < 0.07:
                light *= 0.955  # a faint lattice gives the scale
            for channel in range(3):
                image[row, column, channel] = np.uint8(colour[channel] * light)
