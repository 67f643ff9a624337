"""What the 3D network is told of each voxel: the 2D classes lifted along the rays, and what was seen."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from wholeroom.cameras import Camera, Panorama, pixel_rays
from wholeroom.models import VOXEL_CUES
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, SEEN_SURFACE, Grid
from wholeroom.volume.sight import Sight, observe
from wholeroom.volume.threads import in_slabs
from wholeroom.volume.view import Lens, cells_from_camera

# The channels. The first eleven are the classes: a surface's own, or those in front, fading with distance.
OFFSET, COVER, VISIBILITY, UNMEASURED, WHOLLY_FREE = 11, 14, 15, 19, 20
NEAR, BEHIND, FAR_BEHIND, HEIGHT, LOW, ON_FLOOR, RAY, RANGE = 21, 22, 23, 24, 25, 26, 27, 30
IN_GRID = 31  # tells a voxel from the zeros that pad a convolution

HIDDEN_REACH = 1.5  # metres behind a surface, within which its object's back and the floor are sought
_BESIDE_VIEW = 6  # voxels


@dataclass(frozen=True, eq=False)
class Labelled:
    """A depth image with the classes of its pixels, in the world."""

    depth: np.ndarray  # float32 (H, W)
    camera: Camera
    world_from_camera: np.ndarray  # (4, 4)
    probabilities: np.ndarray  # float32 (N, 11)
    row_of_pixel: np.ndarray  # int32 (H, W): its row of `probabilities`


def voxel_cues(seen: Labelled, grid: Grid) -> tuple[np.ndarray, Sight[np.ndarray]]:
    """Float32 (X, Y, Z, 32), which does not depend on the image's resolution, and the sight behind it."""
    sight = observe(seen.depth, seen.camera, seen.world_from_camera, grid)
    cues = np.zeros((*grid.shape, VOXEL_CUES), np.float32)
    lens = Lens.of(seen.camera)
    row_areas = np.full(lens.height, 1 / abs(lens.fx * lens.fy * grid.voxel_size**2))
    if isinstance(seen.camera, Panorama):
        row_areas *= np.sin((np.arange(lens.height) + 0.5) / lens.fy)
    _add_points(
        seen.depth, pixel_rays(seen.camera), cells_from_camera(seen.world_from_camera, grid), row_areas,
        sight.voxel_of_pixel, seen.row_of_pixel, seen.probabilities, cues.reshape(-1, VOXEL_CUES),
    )  # fmt: skip
    eye = seen.world_from_camera[:3, 3].copy()
    in_slabs(
        _describe, len(cues), np.array(grid.origin, float), grid.voxel_size, eye,
        sight.visibility, sight.wholly_free, sight.pixel, sight.behind, seen.row_of_pixel.ravel(),
        seen.probabilities, cues,
    )  # fmt: skip
    return cues, sight


def within_reach(visibility: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """The voxels to predict: those in view, and whole columns within half a metre of anything known."""
    known = (visibility <= SEEN_SURFACE) | (behind < HIDDEN_REACH)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _BESIDE_VIEW + 1,) * 2)
    return (visibility != OUT_OF_VIEW) | (cv2.dilate(np.asarray(known.any(2), np.uint8), disc) > 0)[..., None]


@njit(cache=True, nogil=True, fastmath=True)
def _add_points(
    depth: np.ndarray,
    rays: np.ndarray,
    m: np.ndarray,
    row_areas: np.ndarray,
    voxel_of_pixel: np.ndarray,
    row_of_pixel: np.ndarray,
    probabilities: np.ndarray,
    cues: np.ndarray,
) -> None:
    """Sum classes and places within the voxel, weighting each point by the area of its pixel."""
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            voxel, row, d = voxel_of_pixel[v, u], row_of_pixel[v, u], np.float64(depth[v, u])
            if voxel < 0:
                continue
            area = np.float32(d * d * row_areas[v])
            cues[voxel, COVER] += area
            for k in range(OFFSET):
                cues[voxel, k] += area * probabilities[row, k]
            for a in range(3):
                place = (
                    d * (m[a, 0] * rays[v, u, 0] + m[a, 1] * rays[v, u, 1] + m[a, 2] * rays[v, u, 2])
                    + m[a, 3]
                )
                cues[voxel, OFFSET + a] += area * (place - int(place) - 0.5)


@njit(cache=True, nogil=True, error_model="numpy")
def _describe(
    start: int,
    stop: int,
    origin: np.ndarray,
    size: float,
    eye: np.ndarray,
    visibility: np.ndarray,
    wholly_free: np.ndarray,
    pixel: np.ndarray,
    behind: np.ndarray,
    row_of_pixel: np.ndarray,
    probabilities: np.ndarray,
    cues: np.ndarray,
) -> None:
    for x in range(start, stop):
        for y in range(cues.shape[1]):
            for z in range(cues.shape[2]):
                own, state, gap = cues[x, y, z], visibility[x, y, z], behind[x, y, z]
                height = origin[2] + (z + 0.5) * size
                own[IN_GRID] = own[VISIBILITY + state] = 1
                own[HEIGHT], own[ON_FLOOR] = min(height, 4.0) / 2 - 0.5, abs(height) <= size / 2
                own[LOW] = 1 / (1 + (height / 0.5) ** 2)
                if state == OUT_OF_VIEW:
                    continue
                dx, dy = origin[0] + (x + 0.5) * size - eye[0], origin[1] + (y + 0.5) * size - eye[1]
                distance = np.sqrt(dx * dx + dy * dy + (height - eye[2]) ** 2) + 1e-6
                own[RAY], own[RAY + 1], own[RAY + 2] = (
                    dx / distance,
                    dy / distance,
                    (height - eye[2]) / distance,
                )
                own[RANGE], own[WHOLLY_FREE] = min(distance, 8.0) / 4 - 0.7, wholly_free[x, y, z]
                fade = 0.3
                if np.isnan(gap):
                    own[UNMEASURED] = 1
                else:
                    own[NEAR] = np.sign(gap) / (1 + (gap / 0.12) ** 2)
                    if gap > 0:
                        own[BEHIND], own[FAR_BEHIND] = 1 / (1 + (gap / 0.4) ** 2), min(gap, 3.0) / 2
                        fade = 1 / (1 + (gap / 0.6) ** 2)
                if state == SEEN_SURFACE:
                    for k in range(COVER):
                        own[k] *= 3 / max(own[COVER], 1e-12)
                    own[COVER] = 2 * np.sqrt(min(own[COVER], 1.0))
                elif state == HIDDEN:
                    row = row_of_pixel[pixel[x, y, z]]
                    for k in range(OFFSET):
                        own[k] = 1.5 * fade * probabilities[row, k]
