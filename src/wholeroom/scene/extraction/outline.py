"""A ragged region's boundary as a few straight sides."""

from dataclasses import dataclass

import cv2
import numpy as np

from wholeroom.volume.grid import Grid

RAGGED = 2.2  # voxels by which a straight wall may wander
SNAP = np.radians(6)


@dataclass(frozen=True, eq=False)
class Side:
    """The line `normal @ p == offset`, with the room behind it."""

    normal: np.ndarray  # (2,) unit, outwards
    offset: float
    cells: np.ndarray  # (N, 2) centres of the region's columns along it, anticlockwise

    @property
    def along(self) -> np.ndarray:
        return np.array([-self.normal[1], self.normal[0]])

    def nearest(self, point: np.ndarray) -> np.ndarray:
        return point + (self.offset - point @ self.normal) * self.normal


def trace(region: np.ndarray, grid: Grid) -> list[Side]:
    """The sides of one connected region (X, Y), anticlockwise, through its outermost columns' centres."""
    contours, _ = cv2.findContours(region.T.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return []
    contour = max(contours, key=len)[:, 0]
    if signed_area(contour) < 0:
        contour = contour[::-1].copy()
    corners = cv2.approxPolyDP(contour, RAGGED, closed=True)[:, 0]
    breaks = np.unique((contour[:, None] == corners).all(-1).argmax(0))
    cells = np.tile((contour + 0.5) * grid.voxel_size + grid.origin[:2], (2, 1))
    slack = RAGGED * grid.voxel_size
    ends = np.append(breaks[1:], breaks[0] + len(contour))
    sides = [_fit(cells[start : end + 1], slack) for start, end in zip(breaks, ends, strict=True)]
    # A short slanting side is a corner that was rounded off.
    sides = [s for s in sides if np.abs(s.normal).max() == 1 or np.ptp(s.cells @ s.along) > 3 * slack]
    index = 0
    while index < len(sides) > 3:
        before, side = sides[index - 1], sides[index]
        if (
            before.normal @ side.normal > 0.99
            and abs(side.cells.mean(0) @ before.normal - before.offset) < slack
        ):
            sides[index - 1] = _fit(np.concatenate([before.cells, side.cells]), slack)
            del sides[index]
        else:
            index += 1
    return sides if len(sides) >= 3 else []


def join(sides: list[Side]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each side's start and end: where it meets its neighbours, if that is nearby."""
    joints = []
    for before, side in zip(sides[-1:] + sides[:-1], sides, strict=True):
        gap = (before.cells[-1] + side.cells[0]) / 2
        joint = before.nearest(before.cells[-1]), side.nearest(side.cells[0])
        if abs(before.along @ side.normal) > 0.15:
            corner = np.linalg.solve([before.normal, side.normal], [before.offset, side.offset])
            if np.linalg.norm(corner - gap) < 0.7:
                joint = corner, corner
        joints.append(joint)
    return [(start[1], end[0]) for start, end in zip(joints, joints[1:] + joints[:1], strict=True)]


def signed_area(polygon: np.ndarray) -> float:
    """Positive if the corners (N, 2) run anticlockwise."""
    x, y = polygon.astype(np.float64).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def _fit(cells: np.ndarray, slack: float) -> Side:
    dx, dy = chord = cells[-1] - cells[0]
    angle = np.arctan2(-dx, dy)
    square = np.round(angle / (np.pi / 2)) * (np.pi / 2)
    if abs(angle - square) < SNAP or np.abs(chord).min() <= slack:
        normal = np.round([np.cos(square), np.sin(square)])
    else:
        normal = np.array([np.cos(angle), np.sin(angle)])
    return Side(normal, float(np.median(cells @ normal)), cells)
