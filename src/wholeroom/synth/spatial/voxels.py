"""Solid voxel ground truth, from meshes that need not be watertight."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numba import njit

from wholeroom.cameras import transform
from wholeroom.classes import BED, SOFA, WALL
from wholeroom.synth.assets.mesh import Asset
from wholeroom.synth.scene import Instance, Scene
from wholeroom.synth.spatial.boxes import UNIT_CUBE
from wholeroom.volume.downsample import downsample_labels
from wholeroom.volume.grid import FINE_SIZE, GRID_BOTTOM, VOXEL_SIZE, Grid, window

_FLAT = 0.08  # a thing on a wall that is thinner than this takes the wall's place, as in the benchmark
_solids: WeakKeyDictionary[Asset, "FineVoxels"] = WeakKeyDictionary()


@dataclass(frozen=True)
class FineVoxels:
    """Classes on a 2 cm lattice."""

    labels: np.ndarray  # uint8 (X, Y, Z)
    origin: np.ndarray  # (3,) corner of cell (0, 0, 0), metres

    def at(self, points: np.ndarray) -> np.ndarray:
        """The class at each point (N, 3); empty outside."""
        index = np.floor((points - self.origin) / FINE_SIZE).astype(int)
        inside = ((index >= 0) & (index < self.labels.shape)).all(1)
        return np.where(inside, self.labels[tuple((index * inside[:, None]).T)], 0)

    def centres(self) -> np.ndarray:
        """The centres (N, 3) of the occupied cells."""
        return (np.argwhere(self.labels) + 0.5) * FINE_SIZE + self.origin

    def window(self, origin: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The cells of another box on the same lattice."""
        start = np.rint((origin - self.origin) / FINE_SIZE).astype(int)
        return window(self.labels, start, shape)

    def voxels(self, through: np.ndarray) -> tuple[np.ndarray, Grid]:
        """All of it at 8 cm, by the benchmark's rule, with a corner at the lattice point `through` (x, y)."""
        corner = self.origin.copy()
        corner[:2] = through - np.ceil((through - self.origin[:2]) / VOXEL_SIZE - 1e-6) * VOXEL_SIZE
        top = self.origin + np.array(self.labels.shape) * FINE_SIZE
        x, y, z = np.ceil((top - corner) / VOXEL_SIZE - 1e-6).astype(int).tolist()
        grid = Grid((corner[0], corner[1], corner[2]), (x, y, z))
        return downsample_labels(self.window(corner, grid.fine().shape)), grid


def voxelise(asset: Asset) -> FineVoxels:
    """An asset in its own frame: its surface, and every cell that it encloses along two of the three axes.

    That needs no closed mesh. It fills an open-fronted bookcase and leaves the space under a table empty.
    """
    if asset not in _solids:
        shape = np.floor(asset.size / FINE_SIZE + 1.01).astype(int)
        origin = asset.bounds.mean(0) - shape * FINE_SIZE / 2
        labels = np.zeros(shape, np.uint8)
        # The whole asset is filled first, then its parts of other classes within that.
        others = {part.label for part in asset.parts if part.label is not None} - {asset.label}
        for label in (asset.label, *sorted(others)):
            marks = np.zeros(shape, np.uint8)
            for part in asset.parts:
                if label in (asset.label, part.label):
                    _mark_surface((part.vertices - origin) / FINE_SIZE, part.faces, 1, marks)
            filled = _filled(marks)
            if label in (BED, SOFA):  # the benchmark's beds and sofas reach the floor
                filled[..., :15] |= filled[..., :20].any(-1, keepdims=True)
            labels[filled] = label
        _solids[asset] = FineVoxels(labels, origin)
    return _solids[asset]


def voxelise_scene(scene: Scene) -> FineVoxels:
    """The whole scene in the room frame."""
    building = [part for one in scene.instances if one.mount == "building" for part in one.parts()]
    points = np.concatenate([part.vertices for part in building])
    origin = np.array([*np.floor(points.min(0)[:2] / FINE_SIZE - 5) * FINE_SIZE, GRID_BOTTOM])
    labels = np.zeros(np.ceil((points.max(0) + 0.1 - origin) / FINE_SIZE).astype(int), np.uint8)
    for part in building:
        _mark_surface((part.vertices - origin) / FINE_SIZE, part.faces, part.label or 0, labels)
    for instance in scene.instances:
        if instance.mount != "building":
            _stamp_instance(instance, labels, origin)
    return FineVoxels(labels, origin)


def _stamp_instance(instance: Instance, labels: np.ndarray, origin: np.ndarray) -> None:
    cells = voxelise(instance.asset)
    source, depth = cells.labels, cells.labels.shape[1]
    if instance.mount == "wall" and instance.asset.size[1] < _FLAT:
        source = np.concatenate([source, np.repeat(source.max(1, keepdims=True), 3, 1)], 1)
    room_from_source = instance.room_from_asset.copy()
    room_from_source[:3, 3] = (transform(instance.room_from_asset, cells.origin) - origin) / FINE_SIZE
    eight = transform(room_from_source, UNIT_CUBE * source.shape)
    low = np.clip(np.floor(eight.min(0)), 0, labels.shape).astype(int)
    high = np.clip(np.ceil(eight.max(0)), 0, labels.shape).astype(int)
    _stamp(source, depth, np.linalg.inv(room_from_source), low, high, labels)


@njit(cache=True)
def _stamp(
    source: np.ndarray, depth: int, m: np.ndarray, low: np.ndarray, high: np.ndarray, labels: np.ndarray
) -> None:
    """Copy `source` into `labels`; `m` is source_from_room. Cells past `depth` along y only replace wall."""
    for x in range(low[0], high[0]):
        for y in range(low[1], high[1]):
            for z in range(low[2], high[2]):
                i = m[0, 0] * (x + 0.5) + m[0, 1] * (y + 0.5) + m[0, 2] * (z + 0.5) + m[0, 3]
                j = m[1, 0] * (x + 0.5) + m[1, 1] * (y + 0.5) + m[1, 2] * (z + 0.5) + m[1, 3]
                k = m[2, 0] * (x + 0.5) + m[2, 1] * (y + 0.5) + m[2, 2] * (z + 0.5) + m[2, 3]
                if 0 <= i < source.shape[0] and 0 <= j < source.shape[1] and 0 <= k < source.shape[2]:
                    label = source[int(i), int(j), int(k)]
                    if label and (j < depth or labels[x, y, z] == WALL):
                        labels[x, y, z] = label


@njit(cache=True)
def _mark_surface(vertices: np.ndarray, faces: np.ndarray, label: int, labels: np.ndarray) -> None:
    """Set the cells that triangles pass through; `vertices` are in cells."""
    for face in faces:
        a, b, c = vertices[face[0]], vertices[face[1]], vertices[face[2]]
        # Sweep from the corner opposite the longest side, so that slivers take few samples.
        for _ in range(2):
            if _length(b, c) < max(_length(a, b), _length(a, c)):
                a, b, c = b, c, a
        steps_b, steps_c = int(_length(a, b) / 0.7) + 1, int(_length(a, c) / 0.7) + 1
        for i in range(steps_b + 1):
            s = i / steps_b
            for j in range(int((1 - s) * steps_c) + 2):
                t = min(j / steps_c, 1 - s)
                x = a[0] + s * (b[0] - a[0]) + t * (c[0] - a[0])
                y = a[1] + s * (b[1] - a[1]) + t * (c[1] - a[1])
                z = a[2] + s * (b[2] - a[2]) + t * (c[2] - a[2])
                if 0 <= x < labels.shape[0] and 0 <= y < labels.shape[1] and 0 <= z < labels.shape[2]:
                    labels[int(x), int(y), int(z)] = label


@njit(cache=True, inline="always")
def _length(a: np.ndarray, b: np.ndarray) -> float:
    return np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


def _filled(marks: np.ndarray) -> np.ndarray:
    enclosed = np.zeros(marks.shape, np.uint8)
    for axis in range(3):
        backwards = np.flip(np.maximum.accumulate(np.flip(marks, axis), axis), axis)
        enclosed += np.maximum.accumulate(marks, axis) & backwards
    return enclosed >= 2
