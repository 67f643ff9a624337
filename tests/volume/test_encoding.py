"""Both encoding paths against a reference that follows the definitions one cell at a time."""

import itertools
from dataclasses import fields
from types import SimpleNamespace

import cv2
import numba
import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from wholeroom.cameras import Panorama, Pinhole, back_project, pixel_rays, transform
from wholeroom.errors import InputError
from wholeroom.volume import ftsdf, sight, torch_ftsdf, torch_sight
from wholeroom.volume.edges import find_edges
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, SEEN_FREE, SEEN_SURFACE, Grid

CAMERAS = [Pinhole(61.0, 58.0, 46.3, 33.1, 96, 72), Panorama(160, 80)]
GRID = Grid((-0.453, -0.297, -0.05), (13, 17, 11))  # holds the camera; some surfaces are just outside it
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
each_camera = pytest.mark.parametrize("camera", CAMERAS, ids=["pinhole", "panorama"])


@pytest.fixture(params=["numba", "cpu", pytest.param("cuda", marks=NO_GPU)])
def path(request):
    if request.param == "numba":
        return SimpleNamespace(encode=ftsdf.encode, observe=sight.observe)

    def encode(depth, *arguments, **options):
        return (
            torch_ftsdf.encode(torch.tensor(depth, device=request.param), *arguments, **options).cpu().numpy()
        )

    def observe(depth, *arguments):
        seen = torch_sight.observe(torch.tensor(depth, device=request.param), *arguments)
        return sight.Observation(*(getattr(seen, field.name).cpu().numpy() for field in fields(seen)))

    return SimpleNamespace(encode=encode, observe=observe)


def capture(camera, seed=0):
    """A wavy surface with a near patch, a one-pixel spike and a hole, from a tilted camera."""
    rng = np.random.default_rng(seed)
    rays = pixel_rays(camera)
    depth = 0.85 + 0.2 * np.sin(4 * rays[..., 0] + seed) * np.cos(3 * rays[..., 1])
    depth[20:34, 25:44] = 0.42
    depth[45, 60] = 0.2
    depth[50:56, 10:19] = 0
    depth[38:41, 0] = 0.3
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", rng.uniform(-20, 20, 3) - [90, 0, 0], degrees=True).as_matrix()
    pose[:3, 3] = 0.013, 0.021, 0.407
    return depth.astype(np.float32), rng.random(depth.shape) < 0.02, pose


def look_up(world, depth, camera, pose):
    """Flat pixel (-1 out of view), own depth and measured depth (0 with none) of world points."""
    u, v, own = camera.project(transform(np.linalg.inv(pose), world))
    u, v = np.floor(u + 0.5).astype(int), np.floor(v + 0.5).astype(int)
    in_view = (own > 0) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
    pixel = np.where(in_view, v * camera.width + u, -1)
    return pixel, own, np.where(in_view, depth.ravel()[pixel], 0)


def world_points(depth, camera, pose):
    return transform(pose, back_project(depth.astype(float), camera))


def indices(grid):
    return np.moveaxis(np.indices(grid.shape), 0, -1)


def reference_ftsdf(depth, edges, camera, pose, grid, benchmark=False, window=(1e-9, np.inf)):
    fine = grid.fine()
    edge_depth = np.zeros_like(depth)
    for v, u in np.argwhere(edges):
        columns = np.arange(u - 1, u + 2)
        columns = (
            columns % camera.width if isinstance(camera, Panorama) else columns.clip(0, camera.width - 1)
        )
        around = depth[max(v - 1, 0) : v + 2, columns]
        edge_depth[v, u] = min(around[around > 0], default=0)
    world = fine.origin + (indices(fine) + (0 if benchmark else 0.5)) * fine.voxel_size
    _, own, seen = look_up(world, depth, camera, pose)
    channels = []
    for source in depth, edge_depth:
        cells, inside = fine.locate(world_points(source, camera, pose)[source > 0])
        tree = KDTree(np.unique(cells[inside] if benchmark else cells, axis=0))
        distance = tree.query(indices(fine), distance_upper_bound=12)[0]
        value = np.where(own < seen + 1e-4, 1, -1) * np.maximum(0.001, 1 - distance / 12)
        value[(seen < window[0]) | (seen > window[1])] = 0.001
        value[distance == 0] = 1
        channels.append(value)
    return np.stack(channels)


def assert_same(found, expected, ties=4):
    """Equal but for a few cells that project within float32's rounding of a pixel's border."""
    assert found.shape == expected.shape
    assert (~np.isclose(found, expected, rtol=0, atol=1e-5, equal_nan=True)).sum() <= ties


@each_camera
@pytest.mark.parametrize(
    ("options", "window"),
    [({}, (1e-9, np.inf)), ({"benchmark": True}, (0.5, 8)), ({"depth_window": (0.3, 0.9)}, (0.3, 0.9))],
)
def test_ftsdf_equals_the_reference(path, camera, options, window):
    depth, edges, pose = capture(camera)
    volume = path.encode(depth, None, camera, pose, GRID, edges=edges, **options)
    expected = reference_ftsdf(depth, edges, camera, pose, GRID, "benchmark" in options, window)
    assert volume.dtype == np.float32
    assert (expected < -0.5).any((1, 2, 3)).all()
    assert_same(volume, expected)


@each_camera
@pytest.mark.parametrize("seed", range(3))
def test_sight_equals_the_reference(path, camera, seed):
    depth, _, pose = capture(camera, seed)
    found = path.observe(depth, camera, pose, GRID)
    cells, inside = GRID.locate(world_points(depth, camera, pose))
    inside &= depth > 0
    points = np.zeros(GRID.shape, int)
    np.add.at(points, tuple(cells[inside].T), 1)
    centres = GRID.centres().astype(float)
    pixel, own, seen = look_up(centres, depth, camera, pose)
    length = np.linalg.norm(centres - pose[:3, 3], axis=-1)
    cases = [points > 0, pixel < 0, (seen == 0) | (own > seen)]

    assert np.array_equal(found.points, points)
    assert np.array_equal(found.voxel_of_pixel >= 0, inside)
    assert np.array_equal(found.voxel_of_pixel[inside], np.ravel_multi_index(cells[inside].T, GRID.shape))
    assert_same(found.pixel, pixel, ties=1)
    assert_same(found.behind, np.where(seen > 0, length * (1 - seen / own), np.nan), ties=1)
    assert_same(found.visibility, np.select(cases, [SEEN_SURFACE, OUT_OF_VIEW, HIDDEN], SEEN_FREE), ties=1)
    kinds = [getattr(found, field.name).dtype for field in fields(found)]
    assert kinds == [np.uint8, np.int32, np.int32, np.float32, bool, np.int32]


@each_camera
@pytest.mark.parametrize("seed", range(3))
def test_wholly_free_is_safe_and_not_timid(path, camera, seed):
    depth, _, pose = capture(camera, seed)
    found = path.observe(depth, camera, pose, GRID)
    candidates = found.visibility == SEEN_FREE
    lattice = np.array(list(itertools.product(np.linspace(-0.04, 0.04, 9), repeat=3)))
    _, own, seen = look_up(GRID.centres()[candidates][:, None] + lattice, depth, camera, pose)
    free = np.zeros(GRID.shape, bool)
    free[candidates] = ((own < seen) & (seen > 0)).all(1)
    assert not (found.wholly_free & ~free).any()
    assert found.wholly_free.sum() > 0.7 * free.sum() > 20
    assert_same(found.wholly_free, sight.observe(depth, camera, pose, GRID).wholly_free, ties=1)


@each_camera
def test_one_near_pixel_anywhere_in_the_footprint_spoils_a_free_voxel(path, camera):
    depth, pose = np.full((camera.height, camera.width), 5, np.float32), np.eye(4)
    # For a panorama this voxel lies across the seam.
    grid = Grid((-0.03, -0.05, -0.4 if isinstance(camera, Panorama) else 0.22), (1, 1, 1))
    assert path.observe(depth, camera, pose, grid).wholly_free.all()
    inside = grid.origin + np.random.default_rng(0).random((5000, 3)) * 0.08
    for pixel in np.unique(look_up(inside, depth, camera, pose)[0])[::3]:
        spiked = depth.copy()
        spiked.flat[pixel] = 0.1
        assert not path.observe(spiked, camera, pose, grid).wholly_free.any()


@each_camera
def test_a_tile_equals_its_part_of_the_whole(path, camera):
    depth, edges, pose = capture(camera)
    start, shape = np.array([3, 9, 2]), (5, 3, 7)
    tile = Grid(tuple(GRID.origin + start * 0.08), shape)
    whole, part = (path.encode(depth, None, camera, pose, grid, edges=edges) for grid in (GRID, tile))
    assert np.array_equal(part, whole[:, 12:32, 36:48, 8:36])
    whole, part = (path.observe(depth, camera, pose, grid) for grid in (GRID, tile))
    for name in "visibility", "points", "pixel", "behind", "wholly_free":
        np.testing.assert_allclose(getattr(part, name), getattr(whole, name)[3:8, 9:12, 2:9], atol=1e-6)


def test_colour_of_any_resolution_gives_edges_where_it_changes(path):
    camera = CAMERAS[0]
    depth, _, pose = capture(camera)
    rgb = np.zeros((72, 96, 3), np.uint8)
    rgb[:, 50:, 1] = 200
    edges = find_edges(rgb, camera)
    assert edges[:, 49:51].sum() == edges.sum() == 72
    large = cv2.resize(rgb, None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST)
    volume = path.encode(depth, large, camera, pose, GRID)
    assert np.array_equal(volume, path.encode(depth, None, camera, pose, GRID, edges=edges))
    plain = path.encode(depth, None, camera, pose, GRID)
    assert np.array_equal(plain[0], volume[0])
    assert np.array_equal(plain, path.encode(depth, np.zeros_like(rgb), camera, pose, GRID))
    assert np.unique(plain[1]) == pytest.approx([-0.001, 0.001])


@each_camera
def test_values_that_are_not_measurements_count_as_missing(path, camera):
    depth, edges, pose = capture(camera)
    depth[:] = np.resize([np.nan, np.inf, -1, 0], depth.shape)
    assert np.all(path.encode(depth, None, camera, pose, GRID, edges=edges) == np.float32(0.001))
    found = path.observe(depth, camera, pose, GRID)
    assert np.isin(found.visibility, [HIDDEN, OUT_OF_VIEW]).all()
    assert not found.wholly_free.any()


def test_bad_input_is_refused(path):
    camera = CAMERAS[0]
    depth, edges, pose = capture(camera)
    with pytest.raises(InputError, match="resized"):
        path.observe(depth[1:], camera, pose, GRID)
    with pytest.raises(InputError, match="finite"):
        path.observe(depth, camera, pose * np.nan, GRID)
    with pytest.raises(InputError, match="scale"):
        path.encode(depth, None, camera, pose * 2, GRID)
    with pytest.raises(InputError, match="edge mask"):
        path.encode(depth, None, camera, pose, GRID, edges=edges.T)
    with pytest.raises(InputError, match="uint8"):
        path.encode(depth, np.zeros((72, 96, 3)), camera, pose, GRID)


def test_the_number_of_threads_changes_nothing(monkeypatch):
    depth, edges, pose = capture(CAMERAS[0])
    volumes = []
    for threads in 1, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        volumes.append(ftsdf.encode(depth, None, CAMERAS[0], pose, GRID, edges=edges))
    assert np.array_equal(*volumes)
