"""A room's walls, outline and size."""

from dataclasses import dataclass

import numpy as np

Span = tuple[float, float] | None  # the two outermost walls' positions along an axis, if both were seen


@dataclass(frozen=True)
class Wall:
    """A straight stretch of a wall's inner face. The room is on the left, going from `start` to `end`.

    Attributes:
        start: World x and y, in metres.
        end: Likewise.
        height: Metres to the top of its voxels, which is the ceiling only if the view reaches that far.
        seen: The fraction of its length that the camera saw. The rest is predicted.
    """

    start: tuple[float, float]
    end: tuple[float, float]
    height: float
    seen: float

    @property
    def length(self) -> float:
        """In metres."""
        return float(np.hypot(*np.subtract(self.end, self.start)))

    @property
    def outwards(self) -> np.ndarray:
        """The unit normal (2,) that points out of the room."""
        dx, dy = np.subtract(self.end, self.start) / self.length
        return np.array([dy, -dx])


@dataclass(frozen=True)
class Size:
    """Metres between inner faces, with `length` at least `width`. Each is None where the view cannot tell."""

    length: float | None
    width: float | None
    height: float | None


@dataclass(frozen=True, eq=False)
class Structure:
    region: np.ndarray  # bool (X, Y): the room's columns, without other rooms seen through doors
    outline: np.ndarray  # (N, 2) anticlockwise: along walls, and elsewhere along the end of what is known
    walls: tuple[Wall, ...]
    spans: tuple[Span, ...]  # along x, and along y
    size: Size
    ceiling: float | None  # its height, even above a floor that was only estimated
    mapped_area: float  # square metres inside the outline
    floor_area: float | None  # the same, if walls close the room
