"""Objects and windows, as upright oriented boxes."""

from dataclasses import dataclass

import numpy as np

from wholeroom.classes import CLASSES, WINDOW


@dataclass(frozen=True)
class Box:
    """One object or window, in the world frame.

    Attributes:
        label: Its index in `CLASSES`.
        centre: x, y and z, in metres.
        size: Length, width (never more than the length) and height, in metres.
        yaw: The length's direction, in radians anticlockwise from x: -pi/2 to pi/2.
        confidence: The mean of its voxels', lowered by those that were given another class.
        seen: The fraction of its voxels that hold a measured point.
        category: A name in `CATEGORIES`, such as "desk", which lies within its class.
    """

    label: int
    centre: tuple[float, float, float]
    size: tuple[float, float, float]
    yaw: float
    confidence: float
    seen: float
    category: str

    @property
    def name(self) -> str:
        """Its class, such as "chair"."""
        return CLASSES[self.label]

    @property
    def footprint(self) -> np.ndarray:
        """Its corners from above (4, 2), anticlockwise."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self.size[:2] / 2
        return corners @ [[cos, sin], [-sin, cos]] + self.centre[:2]


@dataclass(frozen=True, eq=False)
class Instances:
    boxes: tuple[Box, ...]
    ids: np.ndarray  # uint16 (X, Y, Z): a voxel's index in `boxes` plus one, or 0

    @property
    def objects(self) -> list[Box]:
        return [box for box in self.boxes if box.label != WINDOW]

    @property
    def windows(self) -> list[Box]:
        return [box for box in self.boxes if box.label == WINDOW]
