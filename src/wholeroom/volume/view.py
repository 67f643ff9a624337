"""Where pixels fall in a grid, and where a grid's cells fall in the image: the encoders' shared kernels."""

from typing import NamedTuple

import numpy as np
from numba import njit

from wholeroom._runtime.threads import in_slabs
from wholeroom.cameras import Camera, Panorama, is_orthonormal, pixel_rays
from wholeroom.errors import InputError
from wholeroom.volume.grid import Grid

NEAREST = 1e-6  # metres; a point no further in front of a pinhole is out of view


class Lens(NamedTuple):
    """A camera as kernels take it. For a panorama the focal lengths are pixels per radian."""

    panorama: bool
    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    @classmethod
    def of(cls, camera: Camera) -> "Lens":
        width, height = int(camera.width), int(camera.height)
        if isinstance(camera, Panorama):
            return cls(
                True, width / (2 * np.pi), height / np.pi, (width - 1) / 2, (height - 1) / 2, width, height
            )
        return cls(
            False, float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy), width, height
        )


def check_view(depth_shape: tuple[int, ...], camera: Camera, world_from_camera: np.ndarray) -> np.ndarray:
    """Refuse a depth map that is not the camera's or a pose that is not rigid. Gives the pose as float64."""
    if tuple(depth_shape) != (camera.height, camera.width):
        raise InputError(
            f"The depth has shape {tuple(depth_shape)} but the camera's image is "
            f"({camera.height}, {camera.width}). Use camera.resized(width, height) for a rescaled image."
        )
    pose = np.array(world_from_camera, np.float64, order="C")
    if pose.shape != (4, 4) or not np.isfinite(pose).all():
        raise InputError(f"world_from_camera must be a finite 4 x 4 matrix; got shape {pose.shape}.")
    if not is_orthonormal(pose[:3, :3]):
        raise InputError("world_from_camera must be a rotation and a translation. Remove its scale or shear.")
    return pose


def measured(depth: np.ndarray) -> np.ndarray:
    """Depth as contiguous float32, with 0 for every value that is not a measurement."""
    depth = np.ascontiguousarray(depth, np.float32)
    return np.where((depth > 0) & (depth < np.inf), depth, np.float32(0))


def cell_positions(pose: np.ndarray, grid: Grid, within: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """Camera-frame positions of a grid's cells, as float32 `feet` (X, Y, 3) plus `rises` (3, Z).

    `within` is the place in the cell: 0.5 its centre, 0 its least corner. Each part is rounded from world
    coordinates, not from indices, so a cell gets the same position in every grid that holds it.
    """
    x, y, z = (
        np.round(start + (np.arange(count) + within) * grid.voxel_size, 9) - eye
        for start, count, eye in zip(grid.origin, grid.shape, pose[:3, 3], strict=True)
    )
    feet = x[:, None, None] * pose[0, :3] + y[None, :, None] * pose[1, :3]
    return feet.astype(np.float32), (pose[2, :3, None] * z).astype(np.float32)


def cells_from_camera(pose: np.ndarray, grid: Grid) -> np.ndarray:
    """The 4 x 4 matrix that takes camera-frame points to coordinates whose whole parts are cell indices."""
    matrix = pose / grid.voxel_size
    # The nudge sends a point exactly on a face between cells to the same side, whichever grid is asked.
    matrix[:3, 3] += 1e-9 - np.asarray(grid.origin, np.float64) / grid.voxel_size
    matrix[3] = 0, 0, 0, 1
    return matrix


def cell_of_pixel(depth: np.ndarray, camera: Camera, pose: np.ndarray, grid: Grid) -> np.ndarray:
    """Flat index (H, W) of the cell that holds each pixel's point; -1 outside the grid or with no depth."""
    cells = np.empty(depth.shape, np.int64)
    shape = tuple(int(n) for n in grid.shape)
    in_slabs(_locate, len(depth), depth, pixel_rays(camera), cells_from_camera(pose, grid), shape, cells)
    return cells


@njit(cache=True, nogil=True)
def _locate(
    start: int,
    stop: int,
    depth: np.ndarray,
    rays: np.ndarray,
    m: np.ndarray,
    shape: tuple[int, int, int],
    cells: np.ndarray,
) -> None:
    for v in range(start, stop):
        for u in range(depth.shape[1]):
            d = np.float64(depth[v, u])
            a, b, c = rays[v, u, 0] * d, rays[v, u, 1] * d, rays[v, u, 2] * d
            x = m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]
            y = m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]
            z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
            if d > 0 and 0 <= x < shape[0] and 0 <= y < shape[1] and 0 <= z < shape[2]:
                cells[v, u] = (int(x) * shape[1] + int(y)) * shape[2] + int(z)
            else:
                cells[v, u] = -1


@njit(cache=True, inline="always", error_model="numpy")
def _atan2(y: np.float32, x: np.float32) -> np.float32:
    """Good to float32's precision. The library's is a call that stops a loop from vectorising."""
    f = np.float32
    small, large = min(abs(x), abs(y)), max(abs(x), abs(y), f(1e-30))
    # Fold the angle into ±22.5°, where eight terms of the Taylor series are enough.
    folded = small > f(0.41421356) * large
    t = (small - large if folded else small) / (small + large if folded else large)
    s = t * t
    tail = f(1 / 9) - s * (f(1 / 11) - s * (f(1 / 13) - s * f(1 / 15)))
    angle = t * (f(1) - s * (f(1 / 3) - s * (f(1 / 5) - s * (f(1 / 7) - s * tail))))
    angle = angle + f(np.pi / 4) if folded else angle
    angle = f(np.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = f(np.pi) - angle if x < 0 else angle
    return -angle if y < 0 else angle


@njit(cache=True, nogil=True, error_model="numpy")
def project_column(
    foot: np.ndarray, rises: np.ndarray, lens: Lens, pixels: np.ndarray, depths: np.ndarray
) -> None:
    """Fill in each cell's flat pixel index (-1 out of view) and its depth, for one column of a grid."""
    f, i = np.float32, np.int32
    x0, y0, z0 = foot[0], foot[1], foot[2]
    xs, ys, zs = rises[0], rises[1], rises[2]
    # With the half added, truncation gives the nearest pixel.
    fx, fy, cx, cy = f(lens.fx), f(lens.fy), f(lens.cx + 0.5), f(lens.cy + 0.5)
    width, height = f(lens.width), f(lens.height)
    if lens.panorama:
        for k in range(len(pixels)):
            x, y, z = x0 + xs[k], y0 + ys[k], z0 + zs[k]
            level = x * x + z * z
            u = min(max(_atan2(x, z) * fx + cx, f(0)), width - f(1))
            v = min(max(_atan2(y, np.sqrt(level)) * fy + cy, f(0)), height - f(1))
            pixels[k] = i(v) * i(lens.width) + i(u)
            depths[k] = np.sqrt(level + y * y)
    else:
        for k in range(len(pixels)):
            x, y, z = x0 + xs[k], y0 + ys[k], z0 + zs[k]
            u, v = x / z * fx + cx, y / z * fy + cy
            seen = (z > f(NEAREST)) & (u >= f(0)) & (u < width) & (v >= f(0)) & (v < height)
            pixels[k] = i(i(v) * i(lens.width) + i(u)) if seen else i(-1)
            depths[k] = z
