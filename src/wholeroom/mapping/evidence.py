"""Complete a fused map: each voxel is described to the 3D network by the view that tells most about it.

The views are rendered from the map, so they hold every frame's depth and classes, and only poses are kept.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from wholeroom.cameras import Pinhole, back_project, transform
from wholeroom.classes import EMPTY, FLOOR, WALL, WINDOW
from wholeroom.completion.confidence import calibrated
from wholeroom.completion.extent import BACKLESS, MARGIN, PANORAMA_SIDE, grid_over
from wholeroom.completion.voxel_cues import COVER, HIDDEN_REACH, RANGE, WHOLLY_FREE, Labelled, voxel_cues
from wholeroom.completion.voxels import Guess, Voxels, predict, run_network
from wholeroom.mapping.fusion.mesh import LabelledMesh
from wholeroom.mapping.fusion.raycast import raycast
from wholeroom.mapping.fusion.tsdf import SemanticTsdf
from wholeroom.models import Model
from wholeroom.volume.ftsdf import encode
from wholeroom.volume.grid import FINE, HIDDEN, OUT_OF_VIEW, SEEN_FREE, Grid
from wholeroom.volume.sight import Observation

_VIEW_PIXELS = 160 * 120
_ARMS_LENGTH = 0.5


def rendered(
    tsdf: SemanticTsdf, camera: Pinhole, map_from_camera: np.ndarray, world_from_map: np.ndarray
) -> Labelled:
    scale = np.sqrt(_VIEW_PIXELS / (camera.width * camera.height))
    camera = camera.resized(round(camera.width * scale), round(camera.height * scale))
    depth = raycast(tsdf.blocks, camera, map_from_camera)
    shares = tsdf.probabilities(transform(map_from_camera, back_project(depth, camera)).reshape(-1, 3))[0]
    rows = np.arange(depth.size, dtype=np.int32).reshape(depth.shape)
    return Labelled(depth, camera, world_from_map @ map_from_camera, shares, rows)


def grid_round(surface: LabelledMesh, eyes: np.ndarray) -> Grid:
    """What was seen and the cameras (N, 3), in the world, with space for the backs of furniture."""
    stride = len(surface.vertices) // 20_000 + 1
    points, labels = surface.vertices[::stride], surface.labels[::stride]
    low, high = np.quantile(points, (0.002, 0.998), axis=0)
    low, high = np.minimum(low, eyes.min(0)), np.maximum(high, eyes.max(0))
    things, walls = points[~np.isin(labels, BACKLESS)], points[np.isin(labels, (WALL, WINDOW))]
    for axis in (0, 1):
        for side, end in ((-1, low), (1, high)):
            # Nothing of the room is behind a wall.
            walled = np.mean(np.abs(walls[:, axis] - end[axis]) < MARGIN) > 0.15 if len(walls) else False
            back = np.quantile(side * things[:, axis], 0.99) + HIDDEN_REACH if len(things) else -np.inf
            end[axis] = side * max(side * end[axis] + MARGIN, -np.inf if walled else back)
    middle, reach = (eyes.min(0) + eyes.max(0))[:2] / 2, PANORAMA_SIDE / 2
    corners = np.maximum(low[:2], middle - reach), np.minimum(high[:2], middle + reach)
    return grid_over(*corners, high[2] + 0.15, PANORAMA_SIDE)


def complete_views(model: Model, views: Callable[[], Iterator[Labelled]], grid: Grid) -> Voxels:
    """`views` renders them anew for each tile, so that only one is in memory."""
    voxels = predict(partial(_one_pass, model, views), grid, ftsdf=model.config.ftsdf)
    return calibrated(voxels, model.config.calibration)


def without_guesses_underfoot(voxels: Voxels, grid: Grid, eyes: np.ndarray) -> Voxels:
    """Someone stood by each camera (N, 3), so furniture that was only guessed to be there is not."""
    columns = Grid(grid.origin, (*grid.shape[:2], 1)).centres()[..., :2]
    trodden = KDTree(eyes[:, :2]).query(columns)[0] < _ARMS_LENGTH
    guessed = trodden & (voxels.visibility == OUT_OF_VIEW) & (voxels.labels > WINDOW)
    bare = np.where(np.arange(grid.shape[2]) == 0, FLOOR, EMPTY).astype(np.uint8)
    confidence = np.where(guessed, np.float32(0.5), voxels.confidence)
    return Voxels(np.where(guessed, bare, voxels.labels), confidence, voxels.visibility)


def _one_pass(model: Model, views: Callable[[], Iterator[Labelled]], grid: Grid) -> Guess:
    cues, sight, chosen = merged_cues(views(), grid)
    ftsdf = None
    if model.config.ftsdf:
        fine = chosen.repeat(FINE, 0).repeat(FINE, 1).repeat(FINE, 2)
        ftsdf = np.zeros((2, *fine.shape), np.float32)
        for index, view in enumerate(views()):
            np.copyto(
                ftsdf,
                encode(view.depth, None, view.camera, view.world_from_camera, grid),
                where=fine == index,
            )
    return Guess(run_network(model, cues, ftsdf), cues[sight.points > 0], sight)


def merged_cues(
    views: Iterable[Labelled], grid: Grid
) -> tuple[np.ndarray, Observation[np.ndarray], np.ndarray]:
    """`voxel_cues` of many views, and the index (X, Y, Z) of each voxel's view. `pixel` is not merged."""
    described = (voxel_cues(view, grid) for view in views)
    cues, sight = next(described)
    worth, chosen = np.full(grid.shape, -1, np.float32), np.zeros(grid.shape, np.int32)
    free, points = sight.wholly_free, sight.points
    for index, (own, seen) in enumerate(chain([(cues, sight)], described)):
        _keep_better(
            index, own.reshape(worth.size, -1), seen.visibility.ravel(), seen.behind.ravel(), worth.ravel(),
            chosen.ravel(), cues.reshape(worth.size, -1), sight.visibility.ravel(), sight.behind.ravel(),
        )  # fmt: skip
        free, points = free | seen.wholly_free, np.maximum(points, seen.points)
    free &= points == 0
    cues[..., WHOLLY_FREE] = free
    return cues, replace(sight, wholly_free=free, points=points), chosen


@njit(cache=True, nogil=True)
def _keep_better(
    index: int,
    own_cues: np.ndarray,
    own_visibility: np.ndarray,
    own_behind: np.ndarray,
    worth: np.ndarray,
    chosen: np.ndarray,
    cues: np.ndarray,
    visibility: np.ndarray,
    behind: np.ndarray,
) -> None:
    """A surface tells most, and more the more of it shows; then free space; then the nearest camera."""
    for i in range(len(worth)):
        state, gap = own_visibility[i], own_behind[i]
        if state == OUT_OF_VIEW:
            own = 0.0
        elif state == HIDDEN:
            own = 1.0 if np.isnan(gap) else 2 + 1 / (2 + own_cues[i, RANGE])
        elif state == SEEN_FREE:
            own = 4 - 1 / (1 - gap)
        else:
            own = 5.0 + own_cues[i, COVER]
        if own > worth[i]:
            worth[i], chosen[i], visibility[i], behind[i] = own, index, state, gap
            for k in range(cues.shape[1]):
                cues[i, k] = own_cues[i, k]
