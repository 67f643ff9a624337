"""Upright oriented boxes."""

from dataclasses import dataclass

import numpy as np

from wholeroom.classes import CLASSES

_YAWS = np.radians(np.arange(0, 90, 2.0))
_ALONG = np.stack([np.cos(_YAWS), np.sin(_YAWS)])
_ACROSS = np.stack([-np.sin(_YAWS), np.cos(_YAWS)])


@dataclass(frozen=True)
class Box:
    """One object or window, in the world frame."""

    label: int
    centre: tuple[float, float, float]
    size: tuple[float, float, float]  # length, width (never more than length), height
    yaw: float  # of the length, in radians anticlockwise from x: -pi/2 to pi/2
    confidence: float  # its voxels' mean, lowered by those that were given another class
    seen: float  # the share of its voxels that hold a measured point

    @property
    def name(self) -> str:
        return CLASSES[self.label]

    @property
    def footprint(self) -> np.ndarray:
        """Its corners from above (4, 2), anticlockwise."""
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self.size[:2] / 2
        return corners @ [[cos, sin], [-sin, cos]] + self.centre[:2]


def enclosing_rectangle(cells: np.ndarray, square: float = 0.93) -> tuple[np.ndarray, float, float, float]:
    """Centre (2,), length, width and yaw of a tight rectangle round the centres of unit cells (N, 2).

    It is turned from the axes only if that brings its area under `square` times the unturned one's.
    """
    along, across = cells @ _ALONG, cells @ _ACROSS
    area = (np.ptp(along, axis=0) + 1) * (np.ptp(across, axis=0) + 1)
    # Most furniture stands along the walls, and a round or ragged outline says little against that.
    area[0] *= square
    best = int(area.argmin())
    a, b, yaw = along[:, best], across[:, best], float(_YAWS[best])
    centre = (a.min() + a.max()) / 2 * _ALONG[:, best] + (b.min() + b.max()) / 2 * _ACROSS[:, best]
    length, width = float(np.ptp(a)), float(np.ptp(b))
    return (centre, length, width, yaw) if length >= width else (centre, width, length, yaw - np.pi / 2)
