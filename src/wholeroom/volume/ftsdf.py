"""The flipped truncated signed distance (F-TSDF) of a frame's surfaces and colour edges."""

import numpy as np
from numba import njit

from wholeroom._runtime.threads import in_slabs
from wholeroom.cameras import Camera
from wholeroom.volume.distance import TRUNCATION, squared_distance
from wholeroom.volume.edges import check_edges, edge_depth, find_edges
from wholeroom.volume.grid import Grid
from wholeroom.volume.view import Lens, cell_of_pixel, cell_positions, check_view, measured, project_column

FAR = 0.001  # the magnitude at and beyond the truncation: enough to keep the sign
ON_SURFACE = 1e-4  # metres behind the measured depth that still count as in front
BENCHMARK_DEPTH_WINDOW = (0.5, 8.0)


def encode(
    depth: np.ndarray,
    rgb: np.ndarray | None,
    camera: Camera,
    world_from_camera: np.ndarray,
    grid: Grid,
    *,
    edges: np.ndarray | None = None,
    depth_window: tuple[float, float] | None = None,
    benchmark: bool = False,
) -> np.ndarray:
    """The F-TSDF of surfaces and of edges on `grid.fine()`: float32 (2, 4X, 4Y, 4Z).

    A cell is 1 where it holds a point, and falls to 0.001 at 12 cells from the nearest one. It is negative
    behind the measured surface, and +0.001 where it is out of view or its pixel has no depth.

    Args:
        depth: Metres (H, W), with 0 for missing.
        rgb: uint8 (h, w, 3) of the same field of view, or None for a channel without edges.
        camera: That of the depth.
        world_from_camera: Its pose (4, 4).
        grid: The voxels, at 8 cm.
        edges: A mask (H, W) to use instead of the Canny edges of `rgb`.
        depth_window: The least and greatest depth, in metres. A cell whose pixel is outside it is +0.001.
        benchmark: As SSCNet does, ignore points outside the grid, project each cell's least corner instead of
            its centre, and default to the window of 0.5 to 8 m. A tile then differs from the whole.

    Example:
        >>> volume = encode(depth, rgb, camera, world_from_camera, Grid((-2.4, 0.5, -0.05), (60, 60, 36)))
    """
    pose = check_view(depth.shape, camera, world_from_camera)
    depth = measured(depth)
    if edges is None and rgb is not None:
        edges = find_edges(rgb, camera)
    if edges is not None:
        check_edges(edges.shape, camera)

    fine = grid.fine()
    margin = 0 if benchmark else TRUNCATION - 1
    padded = with_margin(fine, margin)
    to_surface = _distance_to_points(depth, camera, pose, padded)
    if edges is None:
        to_edge = np.full_like(to_surface, TRUNCATION**2)
    else:
        to_edge = _distance_to_points(edge_depth(depth, edges.astype(bool), camera), camera, pose, padded)

    window = depth_window or (BENCHMARK_DEPTH_WINDOW if benchmark else None)
    if window is not None:
        depth = np.where((depth >= window[0]) & (depth <= window[1]), depth, np.float32(0))
    feet, rises = cell_positions(pose, fine, 0.0 if benchmark else 0.5)
    volume = np.empty((2, *fine.shape), np.float32)
    lens = Lens.of(camera)
    in_slabs(_sign_and_flip, len(feet), depth.ravel(), lens, feet, rises, to_surface, to_edge, margin, volume)
    return volume


def with_margin(grid: Grid, cells: int) -> Grid:
    """The grid grown by `cells` on all six sides."""
    x, y, z = (start - cells * grid.voxel_size for start in map(float, grid.origin))
    nx, ny, nz = (count + 2 * cells for count in grid.shape)
    return Grid((x, y, z), (nx, ny, nz), grid.voxel_size)


def _distance_to_points(depth: np.ndarray, camera: Camera, pose: np.ndarray, grid: Grid) -> np.ndarray:
    mask = np.zeros(np.prod(grid.shape) + 1, bool)  # the spare cell at the end takes the index -1
    mask[cell_of_pixel(depth, camera, pose, grid)] = True
    return squared_distance(mask[:-1].reshape(grid.shape))


@njit(cache=True, nogil=True, error_model="numpy")
def _sign_and_flip(
    start: int,
    stop: int,
    depth: np.ndarray,
    lens: Lens,
    feet: np.ndarray,
    rises: np.ndarray,
    to_surface: np.ndarray,
    to_edge: np.ndarray,
    margin: int,
    volume: np.ndarray,
) -> None:
    f = np.float32
    height = rises.shape[1]
    pixels, depths = np.empty(height, np.int32), np.empty(height, np.float32)
    seen, signs = np.empty(height, np.float32), np.empty(height, np.float32)
    for x in range(start, stop):
        for y in range(feet.shape[1]):
            project_column(feet[x, y], rises, lens, pixels, depths)
            for z in range(height):  # the look-up has a loop to itself, so that the others vectorise
                seen[z] = depth[np.uint32(pixels[z])] if pixels[z] >= 0 else f(0)
            for z in range(height):
                side = f(1) if depths[z] < seen[z] + f(ON_SURFACE) else f(-1)
                signs[z] = side if seen[z] > 0 else f(0)
            _flip(to_surface[x + margin, y + margin][margin:], signs, volume[0, x, y])
            _flip(to_edge[x + margin, y + margin][margin:], signs, volume[1, x, y])


@njit(cache=True, inline="always", error_model="numpy")
def _flip(squared: np.ndarray, signs: np.ndarray, column: np.ndarray) -> None:
    f = np.float32
    for z in range(len(column)):
        flipped = max(f(1) - np.sqrt(f(squared[z])) * f(1 / TRUNCATION), f(FAR))
        value = signs[z] * flipped if signs[z] != 0 else f(FAR)
        column[z] = value if squared[z] else f(1)
