"""One capture on its way to a room: the steps that the host takes, wherever the networks run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from wholeroom.cameras import Panorama
from wholeroom.capture import Frame
from wholeroom.completion.alignment import (
    Alignment,
    align,
    check_given_up,
    check_upright,
    stood_upright,
    turns_to_upright,
)
from wholeroom.completion.confidence import calibrated
from wholeroom.completion.extent import fit_grid
from wholeroom.completion.hints import Hints
from wholeroom.completion.pixels import Reading
from wholeroom.completion.reader import Reader
from wholeroom.completion.scale import check_scale
from wholeroom.completion.sparse import densified
from wholeroom.completion.torch_voxels import Capture
from wholeroom.completion.voxels import Voxels
from wholeroom.errors import InputError
from wholeroom.models import Backbone, Model
from wholeroom.volume.edges import find_edges
from wholeroom.volume.grid import BENCHMARK_SHAPE, Grid
from wholeroom.volume.room import Room
from wholeroom.volume.surface import resample_depth

_MAX_PIXELS = 2048 * 1024  # more tell nothing new about an 8 cm voxel


class Job:
    """`captured` is the frame stood upright, and `frame` is that as the networks get it."""

    def __init__(self, frame: Frame, hints: Hints, networks: Model, encoder: Backbone | None) -> None:
        self.as_read, self.hints, self.networks, self.encoder = frame, hints, networks, encoder
        self.may_lie = hints.up is None and not isinstance(frame.camera, Panorama)
        self.by_depth_too = self.may_lie or (hints.up is not None and not hints.is_truth)
        self._stand(stood_upright(frame, hints))

    def _stand(self, captured: Frame) -> None:
        self.captured, self.frame = captured, _tidied(captured)
        self._read = Reader(self.networks, self.encoder, by_depth_too=self.by_depth_too)

    def given_pose(self) -> np.ndarray:
        assert self.hints.world_from_camera is not None
        return self.hints.world_from_camera @ self.frame.camera_from_captured.T

    def given_grid(self) -> Grid | None:
        return None if self.hints.origin is None else Grid(tuple(self.hints.origin.tolist()), BENCHMARK_SHAPE)

    def place(self, reading: Reading | None = None) -> tuple[Alignment, Grid]:
        """The pose, checked, and the grid. `reading` is that under a given pose, if it has been made."""
        hints, by_depth, aligned = self.hints, Reader(self.networks, None), self._aligned(reading)
        if self.may_lie and (turns := turns_to_upright(aligned, by_depth)):
            self._stand(self.captured.turned(turns))
            aligned = self._aligned(None)
        pose, reading = aligned.world_from_frame, aligned.reading
        if not hints.is_truth:
            self._check_scale(reading, pose[:3, :3], height_given=hints.camera_height is not None)
            if self.may_lie:
                check_upright(reading, pose)
            elif hints.up is not None:
                check_given_up(self.as_read, hints, aligned, by_depth)
        return aligned, self.given_grid() or fit_grid(reading, pose)

    def _aligned(self, reading: Reading | None) -> Alignment:
        def read(rotation: np.ndarray) -> Reading:
            return reading or self._read(self.frame, rotation)

        try:
            return align(self.frame, self.hints, read)
        except InputError:
            if (
                self.hints.world_from_camera is not None
            ):  # a right pose contradicts depth in the wrong unit too
                rotation = self.given_pose()[:3, :3]
                if (own := read(rotation)).upright > 0:
                    self._check_scale(own, rotation, height_given=False)
            raise

    def _check_scale(self, reading: Reading, rotation: np.ndarray, *, height_given: bool) -> None:
        in_other_unit = partial(self._read, world_from_frame=rotation)
        check_scale(self.captured, reading, rotation, in_other_unit, height_given=height_given)

    def capture(self, pose: np.ndarray, cell_depth: np.ndarray, probabilities: np.ndarray | None) -> Capture:
        frame, full = self.frame, self.captured.depth
        wanted = self.networks.config.ftsdf
        edges = find_edges(frame.rgb, frame.camera) if wanted and frame.rgb is not None else None
        full_depth = None if full.shape == frame.depth.shape else full
        return Capture(frame.camera, frame.depth, full_depth, edges, pose, cell_depth, probabilities)

    def room(self, aligned: Alignment, grid: Grid, voxels: Voxels, pixel_labels: np.ndarray) -> Room:
        voxels = calibrated(voxels, self.networks.config.calibration)
        return Room(
            voxels.labels,
            voxels.confidence,
            voxels.visibility,
            np.array(grid.origin),
            aligned.world_from_frame @ self.frame.camera_from_captured,
            aligned.floor_seen,
            self.captured.as_captured(pixel_labels),
            frame=replace(self.frame, stored=None),
        )


def place_all(jobs: Sequence[Job], readings: Sequence[Reading] | None = None) -> list[tuple[Alignment, Grid]]:
    places = []
    for index, job in enumerate(jobs):
        with numbered(index, len(jobs)):
            places.append(job.place(readings[index] if readings else None))
    return places


@contextmanager
def numbered(index: int, count: int) -> Iterator[None]:
    """Say which of several frames a refusal is of."""
    try:
        yield
    except InputError as error:
        if count == 1:
            raise
        raise InputError(f"Frame {index}: {error}") from error


def _tidied(frame: Frame) -> Frame:
    """The depth that the networks get: dense, of a useful size, and enhanced if it is raw disparity."""
    depth, camera = densified(frame.depth), frame.camera
    if (scale := np.sqrt(_MAX_PIXELS / depth.size)) < 1:
        camera = camera.resized(round(camera.width * scale), round(camera.height * scale))
        depth = resample_depth(depth, camera.width, camera.height)
    if frame.depth_unit == "surrey":
        from wholeroom.stereo import enhance  # slow to import

        depth = enhance(depth, frame.rgb, camera)
    return replace(frame, depth=depth, camera=camera)
