"""Score completed panoramas on Stanford 2D-3D-S, by the thesis's protocol (5.5.1 and 5.5.2)."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from wholeroom import api
from wholeroom._runtime.paths import PathLike
from wholeroom._runtime.progress import Progress, silent
from wholeroom.cameras import Panorama, back_project, transform
from wholeroom.capture import read_frame
from wholeroom.capture.stanford import Shot, list_shots, read_cloud
from wholeroom.classes import BED, CLASSES, EMPTY, FLOOR, OBJECTS, TABLE, TV
from wholeroom.errors import InputError
from wholeroom.learning.metrics import all_predicted_as, class_iou, confusion, mean_iou
from wholeroom.room import Room
from wholeroom.volume.surface import resample_depth

PROTOCOL = "edgenet360 (truly occupied voxels only)"
ROOM_TYPES = ("office", "conferenceRoom", "pantry", "copyRoom", "storage")

_MIN_POINTS = 33  # in a voxel of the ground truth
_MAX_COLUMNS = 2048  # `complete` uses no more
_MARGIN = 0.1  # metres between a depth point and the cloud
_MIN_AGREEMENT = 0.5  # the rest may be seen through doors and windows
_SCORED_AS = np.arange(len(CLASSES))
_SCORED_AS[[BED, TV]] = TABLE, OBJECTS  # the data set has neither


@dataclass(frozen=True, eq=False)
class StanfordScores:
    """Pooled over panoramas. Empty space is never scored, so these do not compare with NYU's figures."""

    counts: np.ndarray  # (12, 12) voxels, a row for each true class
    scored: int  # panoramas
    skipped: dict[str, str]  # depth files with no usable ground truth, and why
    protocol: str = PROTOCOL

    @property
    def iou(self) -> dict[str, float]:
        """Percent, for each class that the ground truth holds."""
        pairs = zip(CLASSES[1:], class_iou(self.counts).tolist(), strict=True)
        return {name: iou for name, iou in pairs if np.isfinite(iou)}

    @property
    def mean_iou(self) -> float:
        return mean_iou(self.counts)

    @property
    def baseline_mean_iou(self) -> float:
        """What filling every voxel with the commonest class would score."""
        return mean_iou(all_predicted_as(self.counts.sum(1).argmax(), self.counts))


def evaluate_stanford(
    root: PathLike,
    *,
    room_types: Collection[str] | None = ROOM_TYPES,
    colour: bool = True,
    complete: Callable[..., Room] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> StanfordScores:
    """Complete every panorama under `root`, and score it against its room's point cloud.

    Args:
        root: the folder that holds area_1, area_2 and so on, or one of those.
        room_types: the thesis's five by default; None for every room.
        colour: False completes from depth alone.
        complete: stands in for `wholeroom.complete`, and is called as that is.
        progress: called with "panoramas", the number that are finished, and the total.
        **options: passed on to `complete`: `model`, `device`, `backbone`, `method`.

    Returns:
        The IoU of each class in percent, pooled over the panoramas, and those that were skipped.

    Example:
        ```python
        evaluate_stanford("2D-3D-S", room_types=["office"]).mean_iou
        ```
    """
    panoramas = _chosen(list_shots(root), room_types, colour)
    poses = [
        panorama.cloud_from_camera() for panorama in panoramas
    ]  # a damaged file should not end the run hours in
    complete, cloud_of = complete or api.complete, lru_cache(maxsize=1)(read_cloud)
    counts, skipped = np.zeros((len(CLASSES), len(CLASSES)), np.int64), {}
    for done, (panorama, cloud_from_camera) in enumerate(zip(panoramas, poses, strict=True)):
        progress("panoramas", done, len(panoramas))
        points, labels = cloud_of(panorama.cloud, panorama.room)
        depth = read_frame(panorama.depth, camera="panorama", depth_unit="stanford").depth
        if depth.shape[1] > _MAX_COLUMNS:
            depth = resample_depth(depth, _MAX_COLUMNS, _MAX_COLUMNS // 2)
        if reason := _mismatch(depth, cloud_from_camera, points, labels):
            skipped[str(panorama.depth)] = reason
            continue
        seen = transform(cloud_from_camera, back_project(depth, Panorama(*depth.shape[::-1])))
        indoors = ((seen > points.min(0) - _MARGIN) & (seen < points.max(0) + _MARGIN)).all(-1)
        try:
            # The heading is left to `complete`, because not every room is square to its area's axes.
            room = complete(
                depth * indoors,
                panorama.rgb if colour else None,
                camera="panorama",
                depth_unit="m",
                gravity=-cloud_from_camera[2, :3],
                camera_height=float(cloud_from_camera[2, 3] - np.median(points[labels == FLOOR, 2])),
                **options,
            )
        except InputError as error:  # skipping what the product refuses would flatter it
            raise InputError(f"Cannot complete '{panorama.depth}'. {error}") from error
        world_from_cloud = room.world_from_camera @ np.linalg.inv(cloud_from_camera)
        counts += count_voxels(room, transform(world_from_cloud, points), labels)
    progress("panoramas", len(panoramas), len(panoramas))
    if 2 * len(skipped) > len(panoramas):
        path, reason = next(iter(skipped.items()))
        raise InputError(
            f"{len(skipped)} of {len(panoramas)} panoramas have no usable ground truth. "
            f"For '{path}', {reason}. "
            "Use the panoramas, poses and point clouds as published: not turned, and not the aligned S3DIS."
        )
    return StanfordScores(counts, len(panoramas) - len(skipped), skipped)


def count_voxels(room: Room, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Counts (12, 12) over the voxels that labelled world points (N, 3) occupy.

    A voxel beyond the room's grid counts as predicted empty, so a small grid gains nothing.
    """
    index = room.grid.locate(points)[0]
    low = index.min(0)
    span = tuple(index.max(0) - low + 1)
    cells, cell_of = np.unique(np.ravel_multi_index(tuple((index - low).T), span), return_inverse=True)
    votes = np.bincount(cell_of * len(CLASSES) + labels, minlength=len(cells) * len(CLASSES))
    votes = votes.reshape(len(cells), -1)
    occupied = votes.sum(1) >= _MIN_POINTS
    voxels = np.stack(np.unravel_index(cells[occupied], span), -1) + low
    inside = ((voxels >= 0) & (voxels < room.labels.shape)).all(1)
    prediction = np.full(len(voxels), EMPTY)
    prediction[inside] = room.labels[tuple(voxels[inside].T)]
    return confusion(votes[occupied].argmax(1), _SCORED_AS[prediction])


def _chosen(panoramas: list[Shot], room_types: Collection[str] | None, colour: bool) -> list[Shot]:
    wanted = [room_types] if isinstance(room_types, str) else room_types
    chosen = [panorama for panorama in panoramas if wanted is None or panorama.room_type in wanted]
    if not chosen:
        found = ", ".join(sorted({panorama.room_type for panorama in panoramas}))
        raise InputError(f"No panorama is of the room types asked for. Choose from {found}.")
    for panorama in chosen:
        for path in (panorama.cloud, panorama.pose, *([panorama.rgb] if colour else [])):
            if not path.is_file():
                raise InputError(f"'{path}' is missing. Unpack the area's pano and 3d folders in full.")
    return chosen


def _mismatch(
    depth: np.ndarray, cloud_from_camera: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> str | None:
    """Why the cloud is no ground truth for this panorama, if it is not."""
    if not (labels == FLOOR).any():
        return "its room has no floor in the point cloud" if len(points) else "the point cloud lacks its room"
    # Floor and ceiling agree at any heading, so only the rows about the horizon can tell.
    small, horizon = resample_depth(depth, 128, 64), np.s_[26:38]
    seen = back_project(small, Panorama(128, 64))[horizon][small[horizon] > 0]
    tree = KDTree(points[:: len(points) // 500_000 + 1], balanced_tree=False)
    distances = tree.query(transform(cloud_from_camera, seen), distance_upper_bound=_MARGIN)[0]
    fraction = np.isfinite(distances).sum() / max(len(seen), 1)
    return (
        None if fraction >= _MIN_AGREEMENT else f"only {fraction:.0%} of its depth lies on its room's points"
    )
