"""What changed between two captures of one room."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.analysis.changes.alignment import align
from wholeroom.analysis.changes.detection import Change, paired, vanished
from wholeroom.analysis.changes.observed import MIN_POINTS, Observed
from wholeroom.api import complete
from wholeroom.capture.pose import read_pose
from wholeroom.errors import InputError
from wholeroom.export.changes import changes_html, save_changes
from wholeroom.export.page import in_frame
from wholeroom.room import Room, load


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two rooms, and what changed between them. In a notebook it shows as the viewer.

    Attributes:
        before: The earlier room, in its own world.
        after: The later room, in whose world the changes are.
        after_from_before: The pose (4, 4) between those two worlds.
        changes: What was added, then what was removed, and then what was moved.
        compared: The fractions of the earlier and the later room's measured things whose places the other
            capture saw. Nothing is known of the rest.
    """

    before: Room
    after: Room
    after_from_before: np.ndarray
    changes: list[Change]
    compared: tuple[float, float]

    def save(self, folder: PathLike) -> list[Path]:
        """Write changes.json, and the viewer as changes.html, which holds no photograph.

        Example:
            >>> files = wholeroom.diff(room, room).save("changes")
        """
        return save_changes(
            user_path(folder), self.after, self.changes, self.after_from_before, self.compared
        )

    def _repr_html_(self) -> str:
        return in_frame(changes_html(self.after, self.changes, self.compared))

    def __repr__(self) -> str:
        listed = ", ".join(f"{own.kind} {own.box.caption}" for own in self.changes)
        return f"<Comparison: {listed or 'no change'}>"


def diff(
    before: Room | PathLike, after: Room | PathLike, *, after_from_before: PathLike | ArrayLike | None = None
) -> Comparison:
    """Align two captures of one room, and list what was added, removed and moved.

    A thing has changed only if one capture measured it where the other saw empty space.

    Args:
        before: A room, or a saved one. Or a scan or a recording, which is completed first.
        after: Likewise. It may have been taken from another place, under other light, with another sensor.
        after_from_before: The pose (4, 4) between the two rooms' worlds, or its file. By default it is found.

    Raises:
        InputError: If the two have too little in common, or fit together in more than one way.

    Example:
        >>> for change in wholeroom.diff(room, room).changes:
        ...     print(change.kind, change.box.category, change.box.centre)
    """
    given = None if after_from_before is None else read_pose(after_from_before)
    rooms = _room(before), _room(after)
    old, new = _observed(rooms[0], "earlier"), _observed(rooms[1], "later")
    pose = align(old, new) if given is None else given
    back = np.linalg.inv(pose)
    compared = old.compared_with(new, pose), new.compared_with(old, back)
    if not any(compared):
        raise InputError(
            "Under `after_from_before`, the two captures saw nothing in common. Check that pose."
        )
    removed = [box.moved(pose) for box in vanished(old, rooms[0].objects, new, pose)]
    changes = paired(removed, vanished(new, rooms[1].objects, old, back))
    return Comparison(*rooms, pose, changes, compared)


def _room(source: Room | PathLike) -> Room:
    if isinstance(source, Room):
        return source
    path = user_path(source)
    if path.suffix == ".npz" or (path / "room.npz").exists() or not path.exists():
        return load(path)
    try:
        return complete(path)
    except InputError as error:
        cause = "" if path.is_dir() else f" {error}"
        raise InputError(
            f"{path} is not a saved room. Make one with `wholeroom complete` or `wholeroom fuse`.{cause}"
        ) from error


def _observed(room: Room, name: str) -> Observed:
    if room.scale is not None:
        raise InputError(
            f"The {name} room is from a photograph, which measures nothing. Give one with depth."
        )
    if len((observed := Observed.of(room)).points) < MIN_POINTS:
        raise InputError(f"The {name} room has too little measured surface to compare. Capture more of it.")
    return observed
