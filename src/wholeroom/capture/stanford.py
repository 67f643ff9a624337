"""Stanford 2D-3D-S as published: its panoramas, their poses, and each room's labelled points."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from wholeroom import classes
from wholeroom._runtime.paths import user_path
from wholeroom.capture.formats.text import read_text
from wholeroom.errors import InputError, requires_extra

# The thesis's map (5.5.2). Whatever it does not name, such as the few stairs, is clutter.
CLASS_OF = {
    "ceiling": classes.CEILING, "floor": classes.FLOOR, "window": classes.WINDOW,
    "wall": classes.WALL, "beam": classes.WALL, "column": classes.WALL, "door": classes.WALL,
    "chair": classes.CHAIR, "sofa": classes.SOFA, "table": classes.TABLE,
    "bookcase": classes.FURNITURE, "board": classes.OBJECTS, "clutter": classes.OBJECTS,
}  # fmt: skip

_DEPTH_NAME = re.compile(r"camera_[^_]+_+(?P<room>.+)_frame_equirectangular_domain_+depth\.png")
_BLENDER_FROM_CAMERA = np.diag([1.0, -1.0, -1.0])  # the Euler angles turn a camera with y up and z backward
# Area 5 was scanned in two halves. The second's poses were never moved to the point cloud's axes.
_CLOUD_FROM_5B = np.array([[0, 1, 0, -4.097], [-1, 0, 0, 6.226], [0, 0, 1, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Shot:
    """One panorama's files. `depth` is range in the unit "stanford"."""

    area: str  # "area_3"
    room: str  # "office_12"
    depth: Path
    rgb: Path
    pose: Path
    cloud: Path

    @property
    def room_type(self) -> str:
        return self.room.partition("_")[0]

    def cloud_from_camera(self) -> np.ndarray:
        """The 4 x 4 pose, from our camera axes to those of the area's point cloud, where z is up."""
        try:
            fields = json.loads(read_text(self.pose))
            angles, location = (
                np.array(fields[key], float).reshape(3)
                for key in ("final_camera_rotation", "camera_location")
            )
            if not np.isfinite([angles, location]).all():
                raise InputError("it holds a number that is not finite")
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            reason = f"it has no {error}" if isinstance(error, KeyError) else error
            raise InputError(f"Cannot read the pose '{self.pose}': {reason}. Unpack it again.") from None
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xyz", angles).as_matrix() @ _BLENDER_FROM_CAMERA
        pose[:3, 3] = location
        return _CLOUD_FROM_5B @ pose if self.area.lower().startswith("area_5b") else pose


def list_shots(root: str | os.PathLike[str]) -> list[Shot]:
    """List the data set's panoramas, sorted by area and room. No image is opened.

    Args:
        root: one area's folder, or the folder that holds all areas.

    Example:
        ```python
        shot = list_shots("2d3ds/area_3")[0]
        frame = read_frame(shot.depth, shot.rgb, camera="panorama")
        points, labels = read_cloud(shot.cloud, shot.room)
        ```
    """
    root, shots = Path(os.path.abspath(user_path(root))), []  # noqa: PTH100, as links keep their names
    for above in ("", "*/", "*/*/"):  # an archive may have been unpacked into a folder of its own
        for depth in root.glob(f"{above}pano/depth/camera_*.png"):
            if name := _DEPTH_NAME.fullmatch(depth.name):
                area, stem = depth.parents[2], depth.name.removesuffix("depth.png")
                rgb, pose = area / "pano/rgb" / f"{stem}rgb.png", area / "pano/pose" / f"{stem}pose.json"
                shots.append(Shot(area.name, name["room"], depth, rgb, pose, area / "3d/pointcloud.mat"))
        if shots:
            return sorted(shots, key=lambda shot: (shot.area, shot.room, shot.depth))
    raise InputError(
        f"There are no Stanford panoramas in '{root}'. Give the folder that holds area_1, area_2 and so on, "
        "each with pano/depth, pano/rgb, pano/pose and 3d/pointcloud.mat."
    )


def read_cloud(path: str | os.PathLike[str], room: str) -> tuple[np.ndarray, np.ndarray]:
    """Read one room of an area's labelled point cloud. The rest is left, since an area takes gigabytes.

    Args:
        path: the area's pointcloud.mat.
        room: its name, such as "office_12".

    Returns:
        points: float32 (N, 3), in metres. N is 0 if the file has no such room.
        labels: uint8 (N,), indices into `CLASSES`.
    """
    with requires_extra("stanford"):
        import h5py

    points, labels = [np.empty((0, 3), np.float32)], [np.empty(0, np.uint8)]
    try:
        with h5py.File(path, "r") as file:
            area = next((name for name in file if name.lower().startswith("area")), "Area_#")
            spaces = file[area]["Disjoint_Space"]
            for space, things in zip(_field(spaces, "name"), _field(spaces, "object"), strict=True):
                if _text(space) != room:
                    continue
                for name, stored in zip(_field(things, "name"), _field(things, "points"), strict=True):
                    if stored.attrs.get("MATLAB_empty"):
                        continue
                    own = np.asarray(stored, np.float32).reshape(3, -1).T  # MATLAB stores by columns
                    points.append(own[np.isfinite(own).all(1)])
                    label = CLASS_OF.get(re.split("[-_]", _text(name))[0], classes.OBJECTS)
                    labels.append(np.full(len(points[-1]), label, np.uint8))
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"Cannot read '{path}' as the data set's MATLAB 7.3 point cloud: {error}. Unpack it again."
        ) from None
    return np.concatenate(points), np.concatenate(labels)


def _field(struct: Any, name: str) -> list[Any]:
    """One field of each element. An array of structs holds references; a single struct holds the value."""
    field = struct[name]
    if getattr(field, "dtype", None) != np.dtype(object):
        return [field]
    return [struct.file[reference] for reference in field[()].ravel()]


def _text(stored: Any) -> str:
    return np.asarray(stored, "<u2").tobytes().decode("utf-16-le", "replace")
