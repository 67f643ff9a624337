"""Which listed thing a measured point, or a pixel without depth, belongs to."""

import numpy as np

from wholeroom.classes import EMPTY, OBJECTS, WINDOW
from wholeroom.scene.parts import Box, Instances
from wholeroom.volume.grid import Grid


def instances_at(instances: Instances, grid: Grid, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The ids, uint16 (N,), of world points (N, 3) that were given the classes `labels` (N,).

    A point takes its voxel's id. Where their classes differ, a box of the point's own class comes first: a
    voxel is coarser than a point, and may hold both a table and a chair.
    """
    ids, things = np.zeros(len(points), np.uint16), np.flatnonzero(labels >= WINDOW)
    index, inside = grid.locate(points[things])
    ids[things[inside]] = instances.ids[tuple(index[inside].T)]
    classes = np.full(max((box.id for box in instances.boxes), default=0) + 1, EMPTY)
    classes[[box.id for box in instances.boxes]] = [box.label for box in instances.boxes]
    strays = things[classes[ids[things]] != labels[things]]
    ids[strays[labels[strays] == OBJECTS]] = 0  # clutter is no part of the furniture that it lies on
    for box in instances.boxes:  # the smallest of a class comes last, and wins
        alike = strays[labels[strays] == box.label]
        ids[alike[box.contains(points[alike], grid.voxel_size)]] = box.id
    return ids


def instances_along(
    instances: Instances, eye: np.ndarray, rays: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """For each of the rays (N, 3) from `eye`, the id of the first box of its class that it meets."""
    ids, nearest = np.zeros(len(rays), np.uint16), np.full(len(rays), np.inf)
    for box in instances.boxes:
        alike = np.flatnonzero(labels == box.label)
        enter, _ = crossing(box, eye, rays[alike])
        hit = enter < nearest[alike]
        ids[alike[hit]], nearest[alike[hit]] = box.id, enter[hit]
    return ids


def crossing(
    box: Box, eyes: np.ndarray, rays: np.ndarray, margin: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Where rays (N, 3) from `eyes` (3,) or (N, 3) enter and leave a box, in lengths of each ray.

    One that misses it enters at infinity.
    """
    start, half = np.atleast_2d(eyes - box.centre) @ box.axes, np.divide(box.size, 2) + margin
    ends = np.stack([-half - start, half - start]) / (rays @ box.axes + 1e-12)
    enter, leave = ends.min(0).max(1), ends.max(0).min(1)
    return np.where((enter <= leave) & (leave > 0), enter, np.inf), leave
