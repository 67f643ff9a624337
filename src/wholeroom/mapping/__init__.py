"""From a walk-through to one room: dense tracking, semantic fusion and completion."""

from wholeroom.mapping.fusion.mesh import LabelledMesh
from wholeroom.mapping.mapper import Mapper
from wholeroom.mapping.results import FusedRoom, Skipped, Trajectory
from wholeroom.mapping.tracking.tracker import Tracker
from wholeroom.mapping.walkthrough import fuse, track

__all__ = ["FusedRoom", "LabelledMesh", "Mapper", "Skipped", "Tracker", "Trajectory", "fuse", "track"]
