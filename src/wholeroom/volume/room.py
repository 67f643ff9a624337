"""The product's result."""

from dataclasses import dataclass

import numpy as np

from wholeroom.capture.frame import Frame
from wholeroom.volume.grid import VOXEL_SIZE


@dataclass(frozen=True, eq=False)
class Room:
    labels: np.ndarray  # uint8 (X, Y, Z), indices into CLASSES
    confidence: np.ndarray  # float32 (X, Y, Z), 0 to 1; exactly 0 where nothing was predicted
    visibility: np.ndarray  # uint8 (X, Y, Z): 0 seen free, 1 seen surface, 2 hidden, 3 out of view
    origin: np.ndarray  # (3,) world position of the corner of voxel (0, 0, 0), metres
    world_from_camera: np.ndarray  # (4, 4)
    floor_seen: bool  # False where the floor's height is an estimate
    pixel_labels: np.ndarray  # uint8, the size of the depth image; 1 to 11
    voxel_size: float = VOXEL_SIZE
    frame: Frame | None = None  # the capture that it was made from, for pictures and overlays
