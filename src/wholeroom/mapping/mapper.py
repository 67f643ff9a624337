"""Build a room from a video, one frame at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike
from wholeroom.cameras import Pinhole, back_project, transform
from wholeroom.capture import CameraSource, Frame, ImageSource, read_calibration, read_frame, read_pose
from wholeroom.completion.hints import read_hints
from wholeroom.completion.pixels import on_pixels
from wholeroom.completion.sparse import densified
from wholeroom.completion.voxel_cues import Labelled
from wholeroom.errors import InputError
from wholeroom.mapping.checks import check_unit
from wholeroom.mapping.evidence import complete_views, grid_round, rendered, without_guesses_underfoot
from wholeroom.mapping.fusion.mesh import labelled_mesh
from wholeroom.mapping.fusion.tsdf import SemanticTsdf
from wholeroom.mapping.levelling import level
from wholeroom.mapping.results import FusedRoom
from wholeroom.mapping.tracking.poses import most_redundant, rigid, separation
from wholeroom.mapping.tracking.pyramid import finest_level
from wholeroom.mapping.tracking.tracker import Tracker, pinhole_of
from wholeroom.mapping.upright import Classified, Classifier
from wholeroom.models import Backbone, choose_device, load_backbone, load_model

MAX_VIEWPOINTS = 160
MAX_WALK = 20.0  # metres from the first camera
# In metres of `separation`. A frame from the same place makes the same mistakes, and is not classified.
_CLASSIFY_APART, _VIEWPOINTS_APART = 0.25, 0.4
_CLASSIFY_EVERY = 60  # frames, even if the camera stands still


@dataclass(frozen=True, eq=False)
class _Viewpoint:
    camera: Pinhole
    map_from_camera: np.ndarray
    judged_height: float


class Mapper:
    """Takes a video's frames as they come, and gives the room so far. No frame but the first is kept.

    The arguments are those of `complete`; `gravity` and `camera_height` are those of the first frame fused.
    """

    def __init__(
        self,
        camera: CameraSource,
        *,
        depth_unit: str | float | None = None,
        gravity: ArrayLike | None = None,
        camera_height: float | None = None,
        model: PathLike | None = None,
        device: str | torch.device | None = None,
        backbone: PathLike | None = None,
    ) -> None:
        self._calibration, self._unit = read_calibration(camera), depth_unit
        self._device, self._backbone_folder = choose_device(device), backbone
        self._model = load_model(model, self._device)
        hints = read_hints(gravity, camera_height)
        self._classify, self._height = Classifier(self._model, hints.up), hints.camera_height
        self._tsdf, self._tracker = SemanticTsdf(), Tracker()
        self._viewpoints: list[_Viewpoint] = []
        self._first: Classified | None = None
        self._map_from_poses, self._posed = np.eye(4), False  # the map is in the first camera's axes
        self._classified_from, self._unclassified = np.eye(4), 0

    def add(
        self,
        depth: ImageSource,
        rgb: ImageSource | None = None,
        *,
        world_from_camera: PathLike | ArrayLike | None = None,
        time: float | None = None,
    ) -> np.ndarray | None:
        """Fuse a frame, and give its pose. If tracking is lost it gives None, and the map is left as it was.

        `world_from_camera` may be in any world, with the camera's x right, y down and z forward. Without it
        the frame is tracked, and the world is the first camera. An InputError leaves the map alone.
        """
        frame = read_frame(depth, rgb, camera=self._calibration, depth_unit=self._unit)
        if self._first is None:
            pinhole_of(frame)
            self.check_unit([frame])
        return self.add_frame(
            frame, None if world_from_camera is None else read_pose(world_from_camera), time
        )

    def check_unit(self, frames: Sequence[Frame]) -> None:
        """Raise an InputError if most of these frames are not of a room's size."""
        check_unit(frames, self._model, height_given=self._height is not None)

    @torch.inference_mode()
    def survey(self, frames: Sequence[Frame], poses: np.ndarray | None = None) -> None:
        """Before a video is added, learn which way up it is from some frames and all poses (N, 4, 4)."""
        if self._classify.given:
            return
        if poses is not None:
            self._classify.turns.follow(np.linalg.inv(poses[0]) @ poses @ frames[0].camera_from_captured.T)
        for frame in frames:
            self._classify.turns.consider(replace(frame, depth=densified(frame.depth)))

    @torch.inference_mode()
    def add_frame(
        self, frame: Frame, world_from_camera: np.ndarray | None = None, time: float | None = None
    ) -> np.ndarray | None:
        """`add`, for a frame that has been read and whose unit is trusted."""
        pinhole_of(frame)
        if self._first is not None and self._posed != (world_from_camera is not None):
            raise InputError("Some frames have a pose and some have none. Give one with every frame or none.")
        frame = replace(frame, depth=densified(frame.depth), stored=None)
        backbone = self._backbone_for(frame)
        pose = self._tracker.track(frame, time) if world_from_camera is None else rigid(world_from_camera)
        if pose is None:
            return None
        if self._first is None:
            self._map_from_poses, self._posed = np.linalg.inv(pose), world_from_camera is not None
        map_from_camera = self._map_from_poses @ pose
        check_walk(map_from_camera[None, :3, 3])

        map_from_frame, reading = map_from_camera @ frame.camera_from_captured.T, None
        self._unclassified += 1
        moved = separation(map_from_camera, self._classified_from) > _CLASSIFY_APART
        if self._first is None or moved or self._unclassified >= _CLASSIFY_EVERY:
            if self._classify.reconsider(frame, map_from_frame):
                self._tsdf.forget_classes()
            found = self._classify(frame, map_from_camera, backbone)
            frame, map_from_frame, reading = found.frame, found.map_from_frame, found.reading
            self._first, self._classified_from, self._unclassified = self._first or found, map_from_camera, 0
            self._remember(_Viewpoint(pinhole_of(frame), map_from_frame, reading.camera_height))
        small = finest_level(frame.depth, None, pinhole_of(frame))
        self._tsdf.integrate(small.depth, small.camera, map_from_frame, reading)
        return pose

    def labels_at(self, points: ArrayLike) -> np.ndarray:
        """The fused class, uint8 (...), of points (..., 3) in the poses' world; 0 away from what was seen."""
        points = np.asarray(points, float)
        if points.shape[-1:] != (3,) or not np.isfinite(points).all():
            raise InputError(f"The points have shape {points.shape}. Give finite x, y and z: shape (..., 3).")
        return self._labels(transform(self._map_from_poses, points))

    @torch.inference_mode()
    def room(self) -> FusedRoom:
        """Level the map and complete what no frame has seen. More frames may be added afterwards."""
        mesh, first, views = labelled_mesh(self._tsdf), self._first, self._viewpoints
        if first is None or self._classify.up is None or not len(mesh.faces):
            raise InputError("No surface has been fused yet. Add frames that see the room from within 8 m.")
        eyes = np.array([view.map_from_camera[:3, 3] for view in views])
        heights = np.array([view.judged_height for view in views])
        world_from_map, floor_seen = level(mesh, self._classify.up, eyes, heights)
        if self._height is not None:
            world_from_map[2, 3], floor_seen = self._height, True
        surface = mesh.moved(world_from_map)
        eyes = transform(world_from_map, eyes)
        grid = grid_round(surface, eyes)

        def seen() -> Iterator[Labelled]:
            return (rendered(self._tsdf, view.camera, view.map_from_camera, world_from_map) for view in views)

        voxels = without_guesses_underfoot(complete_views(self._model, seen, grid), grid, eyes)
        return FusedRoom(
            voxels.labels,
            voxels.confidence,
            voxels.visibility,
            np.array(grid.origin),
            world_from_map,
            floor_seen,
            self._pixel_labels(first),
            surface=surface,
            world_from_poses=world_from_map @ self._map_from_poses,
        )

    def _labels(self, points_in_map: np.ndarray) -> np.ndarray:
        shares, evidence = self._tsdf.probabilities(points_in_map.reshape(-1, 3))
        return ((shares.argmax(1) + 1) * (evidence > 0)).astype(np.uint8).reshape(points_in_map.shape[:-1])

    def _pixel_labels(self, first: Classified) -> np.ndarray:
        """The map's classes, and the frame's own where it has no depth."""
        frame = first.frame
        fused = self._labels(transform(first.map_from_frame, back_project(frame.depth, frame.camera)))
        own = on_pixels(first.reading, frame.depth)[0]
        return frame.as_captured(np.where((fused > 0) & (frame.depth > 0), fused, own))

    def _backbone_for(self, frame: Frame) -> Backbone | None:
        return None if frame.rgb is None else load_backbone(self._backbone_folder, self._device)

    def _remember(self, new: _Viewpoint) -> None:
        poses = np.array([view.map_from_camera for view in (*self._viewpoints, new)])
        if (separation(poses[:-1], poses[-1]) > _VIEWPOINTS_APART).all():
            self._viewpoints.append(new)
            if len(poses) > MAX_VIEWPOINTS:
                del self._viewpoints[most_redundant(poses)]


def check_walk(offsets: np.ndarray) -> None:
    """`offsets` (N, 3) lead from the first camera to others."""
    if (farthest := np.linalg.norm(offsets, axis=1).max()) > MAX_WALK:
        raise InputError(
            f"The camera goes {farthest:.3g} m from where it starts, and the limit is {MAX_WALK:g} m. "
            "Check that the poses are in metres, or fuse one room at a time."
        )
