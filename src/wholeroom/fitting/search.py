"""Choose each object's model, and refine its pose and size by a pattern search."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from wholeroom.classes import CHAIR
from wholeroom.errors import InputError
from wholeroom.fitting.designs import Design, designs_of
from wholeroom.fitting.rendering import HEIGHT, WIDTH, YAW, Evidence, Rays
from wholeroom.scene.extraction.confinement import confined
from wholeroom.scene.parts import Box
from wholeroom.scene.reconstruction import Reconstruction

MIN_RAYS = 30
_STEPS = 1, 1, 0.6, 0.6, 0.35, 0.35, 0.2, 0.1  # in spreads
_SPREADS = np.array([0.08, 0.08, 0.15, 0.12, 0.12, 0.08])  # of a placement, about the predicted box
_PRIOR = 0.02  # the cost of straying by one spread
_TURNED = 0.1  # and of facing another way than was predicted
_UNMATCHED = 0.3  # and of a chair that differs from the others


@dataclass(frozen=True, eq=False)
class Fit:
    """One of the generator's models, in the place of an object.

    Attributes:
        box: The object's, with its refined pose and size.
        design: The model's name, such as "office chair 3".
        vertices: (V, 3) in metres, from the middle of its underside, with its front towards -y.
        faces: (F, 3). They are two-sided, and need not be watertight.
        error: 0 if its rendering is the measured depth, and 1 if that is no better than nothing.
    """

    box: Box
    design: str
    vertices: np.ndarray
    faces: np.ndarray
    error: float


class _Found(NamedTuple):
    box: Box
    evidence: Evidence
    design: Design
    placement: np.ndarray


def fit_furniture(room: Reconstruction) -> list[Fit]:
    """For the furniture that was measured, less any that the user has moved or resized."""
    if room.scale is not None:
        raise InputError("A photograph has no measured depth to fit furniture to. Give a room with depth.")
    rays, found = Rays.of(room), []
    for box in room.instances.objects:
        if (
            not box.placed
            and designs_of(box.category)
            and (evidence := Evidence(rays, box)).count >= MIN_RAYS
        ):
            found.append(_Found(box, evidence, *_best(box, evidence)))
    holding, fits = {box.support for box in room.instances.objects}, []
    for box, evidence, design, placement in _matched(found):
        if box.id in holding:  # or what stands on it would float
            placement[HEIGHT] = np.log(box.size[2])
        fits.append(
            _fit(confined(_box_at(box, placement), room.structure) or box, design, placement, evidence)
        )
    return fits


def _matched(found: list[_Found]) -> list[_Found]:
    """Chairs come in sets. Each takes the design that suits all of its category best, if it nearly fits."""
    found = list(found)
    for category in {own.box.category for own in found if own.box.label == CHAIR}:
        places = [k for k, own in enumerate(found) if own.box.category == category]
        if len(places) < 2:
            continue
        designs = designs_of(category)
        errors = np.array(
            [[found[k].evidence.errors(own, found[k].placement[None])[0] for own in designs] for k in places]
        )
        common = int(errors.sum(0).argmin())
        for k, own in zip(places, errors, strict=True):
            if own[common] < own.min() + _UNMATCHED:
                found[k] = found[k]._replace(design=designs[common])
    return found


def _best(box: Box, evidence: Evidence) -> tuple[Design, np.ndarray]:
    """The nearest design is refined facing each way, and is then chosen again at the best place."""
    length, width, height = box.size
    yaws = box.yaw + np.pi / 2 * np.arange(4)
    sides = np.log([(length, width, height), (width, length, height)] * 2)
    starts = np.column_stack([np.tile(box.centre[:2], (4, 1)), yaws, sides])
    turned = np.zeros(4) if box.facing is None else _TURNED * (np.sin(yaws - box.facing) < 0.5)
    designs = designs_of(box.category)

    def nearest(placements: np.ndarray) -> list[Design]:
        return [designs[k] for k in np.argmin([evidence.errors(own, placements) for own in designs], 0)]

    costs, placements = zip(*map(partial(_refined, evidence), nearest(starts), starts), strict=True)
    way = int(np.argmin(costs + turned))
    (design,) = nearest(placements[way][None])
    return design, _refined(evidence, design, starts[way])[1]


def _refined(evidence: Evidence, design: Design, start: np.ndarray) -> tuple[float, np.ndarray]:
    """Each round tries a step both ways of each axis and each side, and then the better steps together."""

    def costs_of(steps: np.ndarray) -> np.ndarray:
        return evidence.errors(design, start + _SPREADS * steps) + _PRIOR * (steps**2).sum(1)

    best, axes = np.zeros(6), np.vstack([np.eye(6), _side_moves(start) / _SPREADS])
    axes = np.vstack([axes, -axes])
    cost = costs_of(best[None])[0]
    for length in _STEPS:
        costs = costs_of(best + length * axes)
        ranked = costs.argsort()[: np.count_nonzero(costs < cost)]
        if len(ranked):
            together = best + length * axes[ranked].cumsum(0)
            costs = costs_of(together)
            best, cost = together[costs.argmin()], costs.min()
    return float(cost), start + _SPREADS * best


def _side_moves(placement: np.ndarray) -> np.ndarray:
    """(4, 6): the changes that each move one upright side out by 12 cm, and leave the opposite one."""
    angles, moves = placement[YAW] + np.pi / 2 * np.arange(4), np.zeros((4, 6))
    moves[:, :YAW] = 0.06 * np.column_stack([np.cos(angles), np.sin(angles)])
    moves[:, WIDTH:HEIGHT] = np.tile(np.diag(0.12 / np.exp(placement[WIDTH:HEIGHT])), (2, 1))
    return moves


def _box_at(box: Box, placement: np.ndarray) -> Box:
    (x, y, yaw), (width, depth, height) = placement[:WIDTH].tolist(), np.exp(placement[WIDTH:]).tolist()
    return replace(
        box,
        centre=(x, y, box.bottom + height / 2),
        size=(max(width, depth), min(width, depth), height),
        yaw=math.remainder(yaw + np.pi / 2 * (depth > width), np.pi),
        facing=math.remainder(yaw - np.pi / 2, math.tau),
    )


def _fit(box: Box, design: Design, placement: np.ndarray, evidence: Evidence) -> Fit:
    """The model fills the `box`, which a wall may have changed, and faces the side nearest to its own way."""
    turns = round((placement[YAW] - box.yaw) / (np.pi / 2))
    yaw, (length, width, height) = box.yaw + turns * np.pi / 2, box.size
    size = (width, length, height) if turns % 2 else box.size
    error = evidence.errors(design, np.array([[*box.centre[:2], yaw, *np.log(size)]]))[0]
    box = replace(box, facing=math.remainder(yaw - np.pi / 2, math.tau))
    return Fit(box, design.name, design.vertices * size, design.faces, float(error))
