"""The product's result."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from wholeroom.cameras import back_project, transform
from wholeroom.capture.frame import Frame
from wholeroom.classes import EMPTY, WINDOW
from wholeroom.errors import InputError
from wholeroom.volume import columns
from wholeroom.volume.boxes import Box
from wholeroom.volume.grid import VOXEL_SIZE, Grid
from wholeroom.volume.layout import Layout, Size, Wall, find_layout
from wholeroom.volume.objects import Instances, find_instances
from wholeroom.volume.thumbnail import thumbnail


@dataclass(frozen=True, eq=False, repr=False)
class Room:
    """Labelled voxels in the world frame: metres, z up, floor at z = 0.

    Objects and measurements are worked out on first use and kept, so treat the arrays as read-only.
    """

    labels: np.ndarray  # uint8 (X, Y, Z), indices into CLASSES
    confidence: np.ndarray  # float32 (X, Y, Z), 0 to 1; exactly 0 where nothing was predicted
    visibility: np.ndarray  # uint8 (X, Y, Z): 0 seen free, 1 seen surface, 2 hidden, 3 out of view
    origin: np.ndarray  # (3,) world position of the corner of voxel (0, 0, 0), metres
    world_from_camera: np.ndarray  # (4, 4), from the axes of the user's depth image
    floor_seen: bool  # False where the floor's height is an estimate
    pixel_labels: np.ndarray  # uint8, the size of the depth image; 1 to 11
    voxel_size: float = VOXEL_SIZE
    frame: Frame | None = None  # the capture that it was made from, for pictures and overlays

    @property
    def grid(self) -> Grid:
        x, y, z = map(float, self.origin)
        nx, ny, nz = self.labels.shape
        return Grid((x, y, z), (nx, ny, nz), self.voxel_size)

    @property
    def camera_height(self) -> float:
        """Metres above the floor; an estimate unless `floor_seen`."""
        return float(self.world_from_camera[2, 3])

    @property
    def world_from_frame(self) -> np.ndarray:
        """`world_from_camera` for `frame`, which stands a phone's sideways image upright."""
        turn = np.eye(4) if self.frame is None else self.frame.camera_from_captured
        return self.world_from_camera @ turn.T

    @property
    def heading(self) -> float:
        """The way the camera faces, in radians anticlockwise from x."""
        # From its right-hand axis if it looks straight down, where the optical axis has no direction.
        right, forward = self.world_from_frame[:2, 0], self.world_from_frame[:2, 2]
        x, y = forward if np.hypot(*forward) > 0.05 else (-right[1], right[0])
        return float(np.arctan2(y, x))

    @cached_property
    def thumbnail(self) -> Frame | None:
        """The reduced frame that is saved with the room. Pictures and measurements use only this."""
        return None if self.frame is None else thumbnail(self.frame)

    @cached_property
    def points(self) -> np.ndarray:
        """The thumbnail's measured points in the world, float32 (N, 3), row by row."""
        if self.thumbnail is None:
            return np.zeros((0, 3), np.float32)
        depth = self.thumbnail.depth
        return transform(self.world_from_frame, back_project(depth, self.thumbnail.camera)[depth > 0])

    @cached_property
    def layout(self) -> Layout:
        """The outline, walls and size of the room that the camera is in."""
        return find_layout(
            self.labels, self.visibility, self.grid, self.world_from_camera[:2, 3], self.points
        )

    @cached_property
    def instances(self) -> Instances:
        """Objects and windows, and the voxels of each."""
        return find_instances(self.labels, self.confidence, self.visibility, self.grid, self.layout)

    @property
    def objects(self) -> list[Box]:
        """Chairs, beds, sofas, tables, TVs, other furniture and other objects: by class, largest first."""
        return [box for box in self.instances.boxes if box.label != WINDOW]

    @property
    def windows(self) -> list[Box]:
        """Windows, with their curtains and blinds."""
        return [box for box in self.instances.boxes if box.label == WINDOW]

    @property
    def walls(self) -> list[Wall]:
        """Anticlockwise round the room."""
        return list(self.layout.walls)

    @property
    def size(self) -> Size:
        """Length, width and height between inner faces; each is None where the view can't tell."""
        size = self.layout.size
        return size if self.floor_seen else replace(size, height=None)

    @property
    def floor_area(self) -> float | None:
        """Square metres, under the furniture too; None unless the room was seen all round."""
        return self.layout.area if self.layout.closed else None

    def label_at(self, points: ArrayLike) -> np.ndarray:
        """Class indices (...) at world points (..., 3). Outside the grid, and at NaN, it is 0: empty."""
        points = np.asarray(points, np.float64)
        if points.shape[-1:] != (3,):
            raise InputError(f"The points have shape {points.shape}. Give x, y and z: shape (..., 3).")
        index, inside = self.grid.locate(np.nan_to_num(points, nan=1e9).clip(-1e9, 1e9).reshape(-1, 3))
        labels = np.full(len(index), EMPTY, np.uint8)
        labels[inside] = self.labels[tuple(index[inside].T)]
        return labels.reshape(points.shape[:-1])

    def occupancy(self, height: float) -> np.ndarray:
        """The floor for something `height` metres tall, uint8 (X, Y): 0 free, 1 occupied, 2 unknown."""
        return columns.occupancy(
            self.labels, self.confidence, self.visibility, self.grid, self.points, height
        )

    def free_space(self, radius: float, height: float) -> np.ndarray:
        """The columns, bool (X, Y), at whose centre an upright cylinder stands on known floor untouched."""
        return columns.clear_of(self.occupancy(height) == columns.FREE, radius, self.voxel_size)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the output folder, whole or not at all."""
        return _export().save(self, folder)

    def _repr_html_(self) -> str:
        return _export().notebook_html(self)

    def __repr__(self) -> str:
        x, y, z = self.labels.shape
        return f"<Room of {x} x {y} x {z} voxels, {np.count_nonzero(self.labels)} occupied>"


def _export() -> ModuleType:
    from wholeroom import export  # late, because `export` lies above this layer

    return export
