"""Find up, the walls' direction and the floor in a map whose own frame is arbitrary."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from wholeroom.capture import Frame
from wholeroom.classes import FLOOR
from wholeroom.completion.alignment import align, stood_upright
from wholeroom.completion.hints import Hints, read_hints
from wholeroom.completion.pipeline import Reader
from wholeroom.completion.pixels import Reading
from wholeroom.mapping.mesh import LabelledMesh
from wholeroom.models import Backbone, Model
from wholeroom.volume.axes import _refine_up, _turned_to_walls, room_axes
from wholeroom.volume.grid import FINE_SIZE

_SURE = 2.0  # logit
_SETTLED, _MOST_VOTES = 3.5, 24
_AGREE = np.cos(np.radians(10))
_LEAST_FLOOR = 0.1 / FINE_SIZE**2  # vertices


@dataclass(frozen=True, eq=False)
class Classified:
    frame: Frame  # stood upright
    map_from_frame: np.ndarray
    reading: Reading


class Classifier:
    """Runs the 2D head, which must be told which way is up. The first frames vote on that."""

    def __init__(self, model: Model, up: np.ndarray | None = None) -> None:
        """`up` is a unit vector in the map, if it is known."""
        self._model, self._votes = model, np.zeros((0, 3))
        self.up, self._settled = up, up is not None

    def __call__(self, frame: Frame, map_from_camera: np.ndarray, backbone: Backbone | None) -> Classified:
        if not self._settled:
            self._vote(frame, map_from_camera, backbone)
        hints = Hints(self.up @ map_from_camera[:3, :3], None, None, None)
        frame = stood_upright(frame, hints)
        rotation = room_axes(frame.depth, frame.camera, hints.up_in(frame))[0]
        reading = Reader(self._model, backbone)(frame, rotation)
        return Classified(frame, map_from_camera @ frame.camera_from_captured.T, reading)

    def _vote(self, frame: Frame, map_from_camera: np.ndarray, backbone: Backbone | None) -> None:
        """Phones save frames as the sensor lies, so a frame that does not look upright is tried turned."""
        judged = []
        for turns in (0, 3, 1, 2):
            turned = frame.turned(turns)
            found = align(turned, read_hints(), partial(Reader(self._model, backbone), turned))
            up = (
                map_from_camera[:3, :3]
                @ turned.camera_from_captured[:3, :3].T
                @ found.world_from_frame[2, :3]
            )
            judged.append((found.reading.upright - _SURE * bool(turns), up))
            if judged[-1][0] > _SURE:
                break
        logit, up = max(judged, key=lambda vote: vote[0])
        self._votes = np.vstack([self._votes, up / (1 + np.exp(-np.clip(logit, -5, 5)))])
        ups = self._votes / np.linalg.norm(self._votes, axis=1, keepdims=True)
        camps = (ups @ ups.T > _AGREE) @ self._votes
        support = np.linalg.norm(camps, axis=1)
        self.up = camps[support.argmax()] / support.max()
        self._settled = support.max() > _SETTLED or len(ups) == _MOST_VOTES


def level(
    mesh: LabelledMesh, up: np.ndarray, eyes: np.ndarray, judged_heights: np.ndarray
) -> tuple[np.ndarray, bool]:
    """`world_from_map` (4, 4) with the map's origin above the world's, and whether the floor was seen.

    Where it was not, the 2D head's `judged_heights` (N,) of the cameras at `eyes` (N, 3) place it.
    """
    normals = mesh.normals()
    sample = normals[:: len(normals) // 40_000 + 1].astype(float)
    weights = np.full(len(sample), 1 / len(sample))
    pose = np.eye(4)
    pose[:3, :3] = _turned_to_walls(_refine_up(up, sample, weights), sample, weights)
    heights, eye_heights = mesh.vertices @ pose[2, :3], eyes @ pose[2, :3]
    on_floor = heights[
        (mesh.labels == FLOOR) & (normals @ pose[2, :3] > 0.85) & (heights < eye_heights.min())
    ]
    if len(on_floor) > _LEAST_FLOOR:
        counts, edges = np.histogram(on_floor, np.arange(on_floor.min() - 0.05, on_floor.max() + 0.06, 0.01))
        on_floor = on_floor[np.abs(on_floor - edges[gaussian_filter1d(counts * 1.0, 2).argmax()]) < 0.045]
        floor = float(np.median(on_floor))
        # Reflections in a shiny floor, and a stairwell, put a little under a true one.
        if len(on_floor) > _LEAST_FLOOR and np.count_nonzero(heights < floor - 0.15) < 0.5 * len(on_floor):
            pose[2, 3] = -floor
            return pose, True
    pose[2, 3] = -min(np.median(eye_heights - judged_heights), np.quantile(heights, 0.003))
    return pose, False
