"""Everything that a user may give as `camera`."""

import filecmp
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.cameras import Camera, Panorama, Pinhole
from wholeroom.capture.camera.calibration import Calibration
from wholeroom.capture.camera.files import read_camera_file
from wholeroom.capture.camera.presets import PRESETS, find_preset
from wholeroom.capture.formats.arrays import map_npy
from wholeroom.capture.formats.text import bare_numbers
from wholeroom.capture.lens import make_lens
from wholeroom.errors import InputError

CameraSource = str | os.PathLike[str] | np.ndarray | Sequence[float] | Camera | Calibration

_CHOICES = (
    "Give `camera` a calibration file, fx,fy,cx,cy in pixels, fov:DEGREES, panorama, or a preset: "
    f"{', '.join(PRESETS)}."
)


def read_calibration(camera: CameraSource) -> Calibration:
    """Read a camera's calibration, in any of the forms that `camera` arguments take.

    Args:
        camera: a calibration file, a preset such as "realsense", "fx,fy,cx,cy" in pixels, "fov:DEGREES",
            "panorama", an intrinsic matrix (3, 3), a `Pinhole` or a `Panorama`. "FILE:depth" and
            "FILE:colour" choose one camera of a file that holds both.

    Example:
        >>> read_calibration("525,525,319.5,239.5").first_for((320, 240)).fx
        262.5
    """
    if isinstance(camera, Calibration):
        return camera
    if isinstance(camera, Panorama):
        return Calibration(panorama=True)
    if camera is None or (isinstance(camera, str) and not camera.strip()):
        raise InputError(f"No camera was given, and depth has no shape without one. {_CHOICES}")
    try:
        if isinstance(camera, str | os.PathLike):
            return _from_text(os.fspath(camera))
        if isinstance(camera, Pinhole):
            numbers = np.array([camera.fx, camera.fy, camera.cx, camera.cy])
            return Calibration(make_lens(numbers, (camera.width, camera.height)))
        return Calibration(make_lens(np.asarray(camera)))
    except (ValueError, TypeError) as error:
        name = f" '{camera}'" if isinstance(camera, str | os.PathLike) else ""
        raise InputError(f"Cannot use the camera{name}: {error}. {_CHOICES}") from None


def find_camera(camera: CameraSource, depth: Path | None) -> CameraSource:
    """Look up the camera file that `camera` names for a depth image. Any other camera is returned as it is.

    A path (./x, ../x, a/b or an absolute one) is always that file. A bare name may be in the working folder,
    beside the depth image or beside its folder. If the working folder's file differs from the one near the
    image, neither is preferred and `InputError` is raised.
    """
    if not isinstance(camera, str | os.PathLike) or not camera:
        return camera
    name, part = _split_part(os.fspath(camera))
    here = user_path(name).absolute() if _is_file(name) else None
    near = file_near(depth, name) if depth and not os.path.dirname(name) else None  # noqa: PTH120 - Path drops ./
    if here and near and not filecmp.cmp(here, near, shallow=False):
        raise InputError(
            f"The camera '{name}' could be {near} or {here}, and they differ. Give the path of the one you "
            f'mean, as `camera="./{name}"`, or run from another folder to use the one beside each frame.'
        )
    file = near or here
    return camera if file is None else f"{file}:{part}" if part else file


def file_near(depth: Path, name: PathLike) -> Path | None:
    """The file of that name beside a depth image, or else beside its folder."""
    return next((folder / name for folder in depth.absolute().parents[:2] if _is_file(folder / name)), None)


def _split_part(text: str) -> tuple[str, str]:
    """FILE:depth and FILE:colour choose one camera of a file that holds both."""
    file, _, part = text.rpartition(":")
    return (file, part) if part in ("depth", "colour", "color") and not _is_file(text) else (text, "")


def _from_text(text: str) -> Calibration:
    word = text.strip().lower()
    if word == "panorama":
        return Calibration(panorama=True)
    if fov := re.fullmatch(r"fov\s*[:=]\s*(.*?)°?", word):
        if not (re.fullmatch(r"\d+\.?\d*", fov[1]) and 5 <= float(fov[1]) <= 160):
            raise InputError("the horizontal field of view must be 5 to 160 degrees, as in fov:70")
        return Calibration(fov_degrees=float(fov[1]))
    if _is_file(text):
        return _from_file(user_path(text))
    if preset := find_preset(word):
        return preset
    if re.fullmatch(r"[-+\d.e,;\s()\[\]]+", word):
        return Calibration(make_lens(bare_numbers(word)))
    file, part = _split_part(text)
    if part and _is_file(file):
        both = _from_file(user_path(file))
        if not both.second_is_colour:
            raise InputError("the file does not hold both a depth camera and a colour camera")
        lens, modes = (both.first, both.first_modes) if part == "depth" else (both.second, both.second_modes)
        return Calibration(lens, first_modes=modes, depth_unit=both.depth_unit)
    raise InputError("it is a folder" if os.path.isdir(text) else "there is no such file or preset")  # noqa: PTH112


def _is_file(text: PathLike) -> bool:
    return os.path.isfile(user_path(text))  # noqa: PTH113 - Path raises on very long names


def _from_file(path: Path) -> Calibration:
    if path.suffix.lower() != ".npy":
        return read_camera_file(path)
    try:
        matrix = map_npy(path, _check_matrix)
    except InputError:
        raise
    except (OSError, ValueError):
        raise InputError("it is not an array of numbers") from None
    return Calibration(make_lens(matrix))


def _check_matrix(shape: tuple[int, ...], dtype: np.dtype) -> None:
    if math.prod(shape) > 16 or dtype.kind not in "uif":
        raise InputError(f"it is an array of {dtype.name} of shape {shape}, not a 3 x 3 matrix")
