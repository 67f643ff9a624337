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
            "panorama", an intrinsic matrix (3, 3), a `Pinhole` or a `Panorama`. A suffix chooses within a
            file: "FILE:depth" or "FILE:colour", a mode as in "FILE:1280x720", a camera's own name as in
            "FILE:cam1", or the state of the images, "FILE:raw" or "FILE:rectified".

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
    name, choices = _split_choices(os.fspath(camera))
    here = user_path(name).absolute() if _is_file(name) else None
    near = file_near(depth, name) if depth and not os.path.dirname(name) else None  # noqa: PTH120 - Path drops ./
    if here and near and not filecmp.cmp(here, near, shallow=False):
        raise InputError(
            f"The camera '{name}' could be {near} or {here}, and they differ. Give the path of the one you "
            f'mean, as `camera="./{name}"`, or run from another folder to use the one beside each frame.'
        )
    file = near or here
    return camera if file is None else ":".join([str(file), *choices]) if choices else file


def camera_files(camera: CameraSource) -> list[Path]:
    """The file that `camera` is read from, if it is read from one."""
    name = _split_choices(os.fspath(camera))[0] if isinstance(camera, str | os.PathLike) else ""
    return [user_path(name)] if _is_file(name) else []


def file_near(depth: Path, name: PathLike) -> Path | None:
    """The file of that name beside a depth image, or else beside its folder."""
    return next((folder / name for folder in depth.absolute().parents[:2] if _is_file(folder / name)), None)


def _split_choices(text: str) -> tuple[str, list[str]]:
    """A file's name, and the words after it that choose within it, as in FILE:colour:1280x720."""
    choices: list[str] = []
    while not _is_file(text) and (found := re.fullmatch(r"(.+):([\w -]+)", text)):
        text, choices = found[1], [found[2], *choices]
    return text, choices


def _chosen(path: Path, choices: list[str]) -> Calibration:
    names = [word for word in choices if not re.fullmatch(r"depth|colou?r|raw|rectified|\d+x\d+", word)]
    calibration = read_camera_file(path, names[-1] if names else None)
    for word in choices:
        if word in ("depth", "colour", "color"):
            if not calibration.second_is_colour:
                raise InputError("the file does not hold both a depth camera and a colour camera")
            calibration = calibration.only(colour=word != "depth")
        elif word in ("raw", "rectified"):
            calibration = calibration.as_raw() if word == "raw" else calibration.as_rectified()
        elif size := re.fullmatch(r"(\d+)x(\d+)", word):
            calibration = calibration.in_mode((int(size[1]), int(size[2])))
    return calibration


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
    file, choices = _split_choices(text)
    if choices and _is_file(file):
        return _chosen(user_path(file), choices)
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
