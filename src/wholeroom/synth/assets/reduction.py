"""Fewer triangles, by vertex clustering, which asks nothing of a mesh's topology."""

from dataclasses import replace

import numpy as np

from wholeroom.synth.assets.mesh import Part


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
    kept, faces = np.unique(part.faces[alive[first]], return_inverse=True)
    return replace(
        part,
        vertices=centres[cluster[kept]].astype(np.float32),
        faces=faces.reshape(-1, 3).astype(np.int32),
        uv=part.uv[kept],
        normals=None if part.normals is None else part.normals[kept],
    )
