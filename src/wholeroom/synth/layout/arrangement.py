"""Arrange furniture by simulated annealing: groups first, then the room."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wholeroom.errors import InputError
from wholeroom.synth.layout.annealing import (
    ACCESS,
    DOORWAY,
    SOLID,
    TERMS,
    Problem,
    anneal,
    violation,
    wall_fit,
)
from wholeroom.synth.scene import Instance
from wholeroom.synth.spatial.boxes import TOP, box_of, box_round, corners, pose

_FAR_AWAY = 1e3
_OPEN_FLOOR = np.array([[-8.0, -8], [8, -8], [8, 8], [-8, 8]])


@dataclass(eq=False)
class Unit:
    """Things that move as one, in a frame of their own whose front is -y."""

    members: list[Instance]
    to_wall: float = 0.0  # how strongly its back is drawn to a wall
    square: float = 1.0  # how strongly it lines up with the walls
    access: float = 0.0  # metres to keep clear in front
    essential: bool = False  # the room is not of its type without it
    ties: list["Tie"] = field(default_factory=list)


@dataclass(frozen=True)
class Tie:
    """Where a unit belongs, in the frame of another."""

    to: Unit
    spot: tuple[float, float]
    slack: float = 0.0  # metres from the spot that cost nothing
    yaw: float | None = None  # relative facing
    in_sight: bool = False  # nothing tall may stand between the two


def check_terms(terms: Collection[str]) -> None:
    if unknown := sorted(set(terms) - set(TERMS)):
        raise InputError(f"there is no layout term {unknown[0]!r}; choose from {', '.join(TERMS)}")


def group(
    anchor: Unit, satellites: Sequence[Unit], terms: Collection[str], rng: np.random.Generator
) -> list[Unit]:
    """Solve the satellites round their anchor, on an open floor, and weld them to it.

    Without the pairwise term nothing holds a group together, and its parts come back as separate units.
    """
    if "pairwise" not in terms or not satellites:
        return [anchor, *satellites]
    units = [
        replace(anchor, access=0.0),
        *(replace(s, to_wall=0.0, square=0.0, access=0.0) for s in satellites),
    ]
    problem = _problem(units, [anchor, *satellites], _OPEN_FLOOR, [], [], terms)
    poses = np.zeros((len(units) + 1, 3))
    poses[1:-1] = [(*s.ties[0].spot, s.ties[0].yaw or 0.0) for s in satellites]
    placed = anneal(problem, poses, np.arange(1, len(units)), 50, rng)
    kept = _prune(problem, poses, placed, units, range(len(units) - 1, 0, -1))
    anchor.members += [member for index in kept for member in _moved(units[index], poses[index])]
    return [anchor]


def arrange(
    units: Sequence[Unit],
    outline: np.ndarray,
    obstacles: Sequence[np.ndarray],
    doorways: Sequence[np.ndarray],
    terms: Collection[str],
    rng: np.random.Generator,
) -> dict[Unit, list[Instance]]:
    """Each unit's members in the room frame. Units that find no room are left out, the last listed first."""
    problem = _problem(units, units, outline, obstacles, doorways, terms)
    poses = np.zeros((len(units) + 1, 3))
    poses[:-1] = rng.uniform([*outline.min(0), 0], [*outline.max(0), 2 * np.pi], (len(units), 3))
    placed = anneal(problem, poses, np.arange(len(units)), 160, rng)
    kept = _prune(problem, poses, placed, units, range(len(units) - 1, -1, -1))
    return {units[index]: _moved(units[index], poses[index]) for index in kept}


def _moved(unit: Unit, x_y_yaw: np.ndarray) -> list[Instance]:
    return [replace(m, room_from_asset=pose(*x_y_yaw) @ m.room_from_asset) for m in unit.members]


def _prune(
    problem: Problem, poses: np.ndarray, placed: np.ndarray, units: Sequence[Unit], order: range
) -> list[int]:
    """Annealing only makes faults unlikely; removing the bodies that still have one makes them impossible."""
    kept = []
    for body in order:
        hangs = any(member.mount == "wall" for member in units[body].members)
        if violation(problem, placed, body, 0.0) > 0.005 or (
            hangs and wall_fit(problem, poses, body)[0] > 0.015
        ):
            placed[problem.first_box[body] : problem.first_box[body + 1], 0] = _FAR_AWAY
        else:
            kept.append(body)
    return sorted(kept)


def _problem(
    units: Sequence[Unit],
    tie_targets: Sequence[Unit],
    outline: np.ndarray,
    obstacles: Sequence[np.ndarray],
    doorways: Sequence[np.ndarray],
    terms: Collection[str],
) -> Problem:
    boxes, roles, first_box, backs, pairs = [], [], [0], [], []
    for body, unit in enumerate(units):
        own = [box_of(member) for member in unit.members]
        points = np.concatenate([corners(box) for box in own])
        (left, front), (right, back) = points.min(0), points.max(0)
        boxes += own
        roles += [SOLID] * len(own)
        if unit.access:
            half, top = unit.access / 2, max(box[TOP] for box in own)
            boxes.append(
                np.array([(left + right) / 2, front - half, 0, 0.4 * (right - left), half, 0, min(top, 1)])
            )
            roles.append(ACCESS)
        first_box.append(len(boxes))
        backs.append((left, right, back, unit.to_wall, unit.square))
        for tie in unit.ties:
            if tie.to in tie_targets:
                facing = (0.0, 0.0) if tie.yaw is None else (tie.yaw, 4.0)
                pairs.append((tie_targets.index(tie.to), body, *tie.spot, tie.slack, *facing, tie.in_sight))
    boxes += [*obstacles, *(box_round(quad, 0.0, 2.0) for quad in doorways)]
    roles += [SOLID] * len(obstacles) + [DOORWAY] * len(doorways)
    return Problem(
        np.array(boxes, float).reshape(-1, 7),
        np.array(roles, np.int64),
        np.array([*first_box, len(boxes)]),
        np.array(backs, float).reshape(-1, 5),
        np.array(pairs, float).reshape(-1, 8),
        np.ascontiguousarray(outline, float),
        np.array([float(term in terms) for term in TERMS]),
    )
