"""Fewer triangles, by vertex clustering, which asks nothing of a mesh's topology."""

from dataclasses import replace

import numpy as np

from wholeroom.synth.assets.mesh import Part
from wholeroom.synth.assets.shapes import submesh


def reduce(parts: list[Part], budget: int) -> list[Part]:
    """Merge the vertices in ever larger cells until at most `budget` triangles are left."""
    cell = float(np.ptp(np.concatenate([part.vertices for part in parts]), axis=0).max()) / 300
    light = budget // (2 * len(parts))  # panels and panes keep their exact shape
    reduced = parts
    while (count := sum(len(part.faces) for part in reduced)) > budget:
        reduced = [part if len(part.faces) <= light else _clustered(part, cell) for part in parts]
        cell *= np.clip((count / budget) ** 0.3, 1.15, 1.6)
    return [part for part in reduced if len(part.faces)]


def _clustered(part: Part, cell: float) -> Part:
    cells = ((part.vertices - part.vertices.min(0)) / cell).astype(np.int64)
    _, cluster = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(0) + 1), return_inverse=True)
    sums = np.stack([np.bincount(cluster, axis) for axis in part.vertices.T], 1)
    centres = sums / np.bincount(cluster)[:, None]
    a, b, c = np.sort(cluster[part.faces], axis=1).T
    alive = np.flatnonzero((a < b) & (b < c))
    _, first = np.unique(np.ravel_multi_index((a[alive], b[alive], c[alive]), [len(centres)] * 3), True)
    # Corners move to their cluster's centre but keep their own normal and uv, so creases and seams survive.
    return submesh(replace(part, vertices=centres[cluster].astype(np.float32)), alive[first])
