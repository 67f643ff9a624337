"""What tracking and fusion give, and their files."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from wholeroom._runtime.ownership import MARK, check_replaceable, write_files
from wholeroom._runtime.paths import PathLike, name_as_text, user_path
from wholeroom.capture.sources.trajectories import LOST
from wholeroom.export import FILES
from wholeroom.export.folder import FUSION_FILES, room_files
from wholeroom.export.meshes import labelled_ply
from wholeroom.mapping.fusion.mesh import LabelledMesh
from wholeroom.volume.layout import Layout, find_layout
from wholeroom.volume.room import Room

TRACK_FILES = ("trajectory.txt",)
FUSE_FILES = (*FILES, *FUSION_FILES)


@dataclass(frozen=True)
class Skipped:
    time: float
    depth: Path
    reason: str


@dataclass(frozen=True, eq=False)
class Trajectory:
    times: np.ndarray  # (N,) seconds; the frames' numbers if they have no times
    world_from_camera: np.ndarray  # (N, 4, 4)
    skipped: tuple[Skipped, ...] = ()  # frames that are unreadable, were lost, or have no pose

    def moved(self, b_from_a: np.ndarray) -> "Trajectory":
        return replace(self, world_from_camera=b_from_a @ self.world_from_camera)

    def tum_text(self) -> str:
        turns = Rotation.from_matrix(self.world_from_camera[:, :3, :3]).as_quat()
        rows = np.column_stack([self.times, self.world_from_camera[:, :3, 3], turns]).reshape(-1, 8)
        lines = [(row[0], " ".join(f"{number:.6f}" for number in row)) for row in rows]
        lines += [(frame.time, f"{LOST} {frame.time:.6f}") for frame in self.skipped]
        return "\n".join(
            [f"# timestamp tx ty tz qx qy qz qw ({MARK})", *(line for _, line in sorted(lines)), ""]
        )

    def save(self, folder: PathLike) -> Path:
        """Write `trajectory.txt`, in the TUM format."""
        return write_files(user_path(folder), {TRACK_FILES[0]: self.tum_text().encode()})[0]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FusedRoom(Room):
    """A room from many frames. `world_from_camera` and `pixel_labels` are those of the first."""

    surface: LabelledMesh  # what was measured, at 2 cm, in the room's world
    world_from_poses: np.ndarray  # (4, 4), from the world of the given or tracked poses to the room's
    poses: str = ""  # where the poses came from, and how they were read
    trajectory: Trajectory | None = None  # in the room's world; a Mapper keeps none

    @cached_property
    def layout(self) -> Layout:
        """The surface's vertices place the walls, more finely than voxels do."""
        eye = self.world_from_camera[:2, 3]
        return find_layout(self.labels, self.visibility, self.grid, eye, self.surface.vertices)

    def save(self, folder: PathLike) -> Path:
        """Write a room's usual files and FUSE_FILES' others, all or none."""
        check_replaceable(folder := user_path(folder), FUSE_FILES)
        mesh = self.surface
        surface = labelled_ply(
            mesh.vertices, mesh.labels, {("confidence", "<f4"): mesh.confidence}, mesh.faces
        )
        start = Trajectory(np.zeros(1), self.world_from_camera[None])
        own = surface, self._report(), (self.trajectory or start).tum_text().encode()
        write_files(folder, room_files(self, folder) | dict(zip(FUSION_FILES, own, strict=True)))
        return folder

    def _report(self) -> bytes:
        content: dict[str, object] = {MARK: True, "world_from_poses": self.world_from_poses.tolist()}
        if self.trajectory is not None:
            skipped = [
                {"depth": name_as_text(frame.depth.name), "reason": frame.reason}
                for frame in self.trajectory.skipped
            ]
            content |= {"poses": self.poses, "fused": len(self.trajectory.times), "skipped": skipped}
        return (json.dumps(content, indent=1) + "\n").encode()
