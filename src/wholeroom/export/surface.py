"""Voxels to triangles: coplanar faces merged, with no cracks or T-junctions between them."""

from dataclasses import dataclass
from itertools import product

import numba
import numpy as np

from wholeroom.volume.grid import Grid


@dataclass(frozen=True)
class Surface:
    vertices: np.ndarray  # float64 (V, 3), world
    faces: np.ndarray  # (F, 3), anticlockwise seen from outside
    labels: np.ndarray  # (F,)


def surface(labels: np.ndarray, grid: Grid) -> Surface:
    """The closed boundary between occupied and empty voxels."""
    padded = np.pad(labels.astype(np.uint8), 1)
    rectangles = []
    for axis in range(3):
        turned = np.ascontiguousarray(padded.transpose(axis, (axis + 1) % 3, (axis + 2) % 3))
        below, above = turned[:-1, 1:-1, 1:-1], turned[1:, 1:-1, 1:-1]
        for outwards, exposed in ((1, below * (above == 0)), (-1, above * (below == 0))):
            plane, u0, v0, u1, v1, label = _merge(exposed, int(np.count_nonzero(exposed))).T
            ring = [(u0, v0), (u1, v0), (u1, v1), (u0, v1)][::outwards]
            corners = np.stack([np.stack([plane, u, v], -1) for u, v in ring], 1)
            rectangles.append((np.roll(corners, axis, -1), label))
    corners, rectangle_labels = (np.concatenate(column) for column in zip(*rectangles, strict=True))
    is_corner = np.zeros(np.add(labels.shape, 1), bool)
    is_corner[tuple(corners.reshape(-1, 3).T)] = True
    doubled, owner = _triangulate(np.ascontiguousarray(corners), is_corner)
    lattice = tuple(2 * n + 1 for n in labels.shape)
    keys, faces = np.unique(
        np.ravel_multi_index(tuple(doubled.reshape(-1, 3).T), lattice), return_inverse=True
    )
    vertices = np.stack(np.unravel_index(keys, lattice), -1) * (grid.voxel_size / 2) + grid.origin
    return Surface(vertices, faces.reshape(-1, 3), rectangle_labels[owner])


def well_composed(labels: np.ndarray) -> np.ndarray:
    """Fill in where solids, or gaps, meet only along an edge or at a point, so the surface is a manifold."""
    labels = labels.astype(np.uint8)
    offsets = np.array(list(product((0, 1), repeat=3)))
    while min(labels.shape) > 1:
        nx, ny, nz = np.subtract(labels.shape, 1)
        solid = (labels > 0).astype(np.uint8)
        pattern = sum(
            solid[x : x + nx, y : y + ny, z : z + nz] << bit for bit, (x, y, z) in enumerate(offsets)
        )
        blocks = np.argwhere(_REPAIR[pattern] >= 0)
        if len(blocks) == 0:
            break
        fill = blocks + offsets[_REPAIR[np.asarray(pattern)[tuple(blocks.T)]]]
        labels[tuple(fill.T)] = labels[tuple((blocks[:, None] + offsets).T)].max(0)
    return labels


def _repair(pattern: int) -> int:
    """Which voxel of a 2 x 2 x 2 block to fill, or -1. Bit 4x + 2y + z says that (x, y, z) is solid."""
    solid = [bool(pattern >> bit & 1) for bit in range(8)]
    for corner, (a, b) in product(range(8), ((1, 2), (1, 4), (2, 4))):
        if solid[corner ^ a] and solid[corner ^ b] and not solid[corner] and not solid[corner ^ a ^ b]:
            return corner
    for corner in range(4):
        opposite = 1 << corner | 1 << (corner ^ 7)
        if pattern == opposite:
            return corner ^ 1
        if pattern == 255 - opposite:
            return corner
    return -1


_REPAIR = np.array([_repair(pattern) for pattern in range(256)], np.int8)


@numba.njit(cache=True, nogil=True)
def _merge(faces: np.ndarray, most: int) -> np.ndarray:
    """Cover labelled faces (plane, u, v), erasing them, with rectangles: plane, u0, v0, u1, v1, label."""
    planes, nu, nv = faces.shape
    rectangles = np.empty((most, 6), np.int64)
    count = 0
    for plane in range(planes):
        for u0 in range(nu):
            for v0 in range(nv):
                label = faces[plane, u0, v0]
                if label == 0:
                    continue
                v1 = v0 + 1
                while v1 < nv and faces[plane, u0, v1] == label:
                    v1 += 1
                u1 = u0
                while u1 < nu:
                    v = v0
                    while v < v1 and faces[plane, u1, v] == label:
                        v += 1
                    if v < v1:
                        break
                    for v in range(v0, v1):
                        faces[plane, u1, v] = 0
                    u1 += 1
                # One by one: assigning a whole row takes Numba two seconds to compile.
                row = rectangles[count]
                row[0], row[1], row[2], row[3], row[4], row[5] = plane, u0, v0, u1, v1, label
                count += 1
    return rectangles[:count]


@numba.njit(cache=True, nogil=True)
def _triangulate(corners: np.ndarray, is_corner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Triangles (F, 3, 3) in half voxels, and the rectangle of each.

    A rectangle with other rectangles' corners on its sides becomes a fan round its centre through them.
    """
    capacity = 0
    for r in range(len(corners)):
        for k in range(3):
            capacity += 2 * abs(corners[r, 2, k] - corners[r, 0, k])
    triangles, owner = np.empty((capacity, 3, 3), np.int32), np.empty(capacity, np.int64)
    ring = np.empty((2 * sum(is_corner.shape), 3), np.int64)
    count = 0
    for r in range(len(corners)):
        n = 0
        for side in range(4):
            x, y, z = corners[r, side, 0], corners[r, side, 1], corners[r, side, 2]
            end = corners[r, (side + 1) % 4]
            while x != end[0] or y != end[1] or z != end[2]:
                if is_corner[x, y, z]:
                    ring[n, 0], ring[n, 1], ring[n, 2] = 2 * x, 2 * y, 2 * z
                    n += 1
                x, y, z = x + np.sign(end[0] - x), y + np.sign(end[1] - y), z + np.sign(end[2] - z)
        plain = n == 4
        for i in range(1 if plain else 0, 3 if plain else n):
            for k in range(3):
                triangles[count, 0, k] = ring[0, k] if plain else corners[r, 0, k] + corners[r, 2, k]
                triangles[count, 1, k] = ring[i, k]
                triangles[count, 2, k] = ring[(i + 1) % n, k]
            owner[count] = r
            count += 1
    return triangles[:count], owner[:count]
