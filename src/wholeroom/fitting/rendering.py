"""How far a rendering of a model is from the depth that was measured round one object."""

from typing import NamedTuple

import numpy as np

from wholeroom.fitting.designs import Design
from wholeroom.scene.extraction.masks import crossing
from wholeroom.scene.parts import Box
from wholeroom.scene.reconstruction import Reconstruction

_RAYS = 900  # for an object, half of which are to its own points
_MARGIN = 0.3  # metres round its box, through which rays are taken
_TOLERANCE = 0.12  # metres, from which all errors count alike
_ABOVE_FLOOR, _STAND_OFF = 0.05, 0.3  # metres
X, Y, YAW, WIDTH, DEPTH, HEIGHT = range(6)  # the columns of placements, whose sides are logs


class Rays(NamedTuple):
    """From the cameras to measured points."""

    eyes: np.ndarray  # (N, 3)
    points: np.ndarray  # (N, 3)
    ids: np.ndarray  # (N,), of the points' voxels
    labels: np.ndarray  # likewise

    @classmethod
    def of(cls, room: Reconstruction) -> "Rays":
        """A fused or a scanned room keeps no depth images, so its surface is looked at from close by."""
        if (surface := room.surface) is not None:
            points = surface.vertices
            eyes = points + _STAND_OFF * surface.normals()
        else:
            clouds = [view.points() for view in room.views]
            places = np.reshape([view.world_from_camera[:3, 3] for view in room.views], (-1, 3))
            points = np.concatenate([np.zeros((0, 3), np.float32), *clouds])
            eyes = np.repeat(places, list(map(len, clouds)), 0).astype(np.float32)
        index, inside = room.grid.locate(points)
        where = tuple(index.T * inside)
        ids, labels = (own[where] * inside for own in (room.instances.ids, room.voxels.labels))
        return cls(eyes, points, ids * (points[:, 2] > _ABOVE_FLOOR), labels)


class Evidence:
    """The rays that pass near one object. Those that end on it should meet the model, and no other may."""

    def __init__(self, rays: Rays, box: Box) -> None:
        enter, leave = crossing(box, rays.eyes, rays.points - rays.eyes, _MARGIN)
        near = enter < 1
        own = near & ((rays.ids == box.id) | (rays.ids == 0) & (rays.labels == box.label) & (leave > 1))
        rng, parts = np.random.default_rng(0), [np.flatnonzero(own), np.flatnonzero(near & ~own)]
        chosen = [rng.choice(part, min(len(part), _RAYS // 2), replace=False) for part in parts]
        self.count, both = len(chosen[0]), np.concatenate(chosen)
        self._eyes, self._points, self._bottom = rays.eyes[both], rays.points[both], box.bottom
        self._lengths = np.linalg.norm(self._points - self._eyes, axis=1)
        # A pixel counts alike in both sets, as a fraction of the object's own.
        weights = [
            len(part) / max(len(some), 1) / max(len(parts[0]), 1)
            for part, some in zip(parts, chosen, strict=True)
        ]
        self._weights = np.repeat(weights, list(map(len, chosen)))

    def errors(self, design: Design, placements: np.ndarray) -> np.ndarray:
        """(P,) for placements (P, 6): 0 if the two agree, and 1 if the model were not there at all."""
        eyes, points = (self._in_unit_cube(own, placements) for own in (self._eyes, self._points))
        hits = design.tracer.cast(eyes.reshape(-1, 3), (points - eyes).reshape(-1, 3))
        fractions = np.where(hits.face < 0, np.inf, hits.distance).reshape(len(placements), -1)
        behind = (fractions - 1) * self._lengths / _TOLERANCE
        own, others = behind[:, : self.count], behind[:, self.count :]
        costs = np.hstack([np.minimum(np.abs(own), 1), np.clip(-others - 0.3, 0, 1)])
        return costs @ self._weights

    def _in_unit_cube(self, points: np.ndarray, placements: np.ndarray) -> np.ndarray:
        x, y, yaw = placements[:, :WIDTH, None].transpose(1, 0, 2)
        x, y, cos, sin = points[:, 0] - x, points[:, 1] - y, np.cos(yaw), np.sin(yaw)
        z = np.broadcast_to(points[:, 2] - self._bottom, x.shape)
        return np.stack([x * cos + y * sin, y * cos - x * sin, z], -1) / np.exp(placements[:, None, WIDTH:])
