"""The scene-completion benchmark's files. Its left-handed (X, Z, Y) order ends here."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from wholeroom._runtime.atomic import staged
from wholeroom.capture.pose import read_pose
from wholeroom.classes import UNKNOWN
from wholeroom.errors import InputError

SHAPE = (240, 240, 144)  # (X, Y, Z), at 2 cm

_VOXELS = 240 * 240 * 144
_HEADER_BYTES = 4 * (3 + 16)
_CLASS_OF_ID = (
    0, 1, 2, 3, 4, 11, 5, 6, 7, 8, 8, 10, 10, 10, 11, 11, 9, 8, 11,
    11, 11, 11, 11, 11, 11, 11, 11, 10, 10, 11, 8, 10, 11, 9, 11, 11, 11,
)  # fmt: skip
# Each class's namesake; furniture is stored as a cabinet, and objects as the catch-all.
_ID_OF_CLASS = (0, 1, 2, 3, 4, 6, 7, 8, 9, 33, 13, 36)


def read_bin(path: str | os.PathLike[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Read one of the benchmark's run-length encoded volumes.

    Args:
        path: a .bin file.

    Returns:
        labels: uint8 (240, 240, 144) as (X, Y, Z), at 2 cm. They index `CLASSES`; 255 is outside the room.
        origin: the grid's corner (3,), in metres.
        world_from_camera: (4, 4).

    Example:
        ```python
        labels, origin, world_from_camera = sscnet.read_bin("NYU0001_0000.bin")
        ```
    """
    path = Path(path)
    wrong = f"'{path}' is not a whole SSCNet .bin file: {{}}. Copy it again."
    try:
        length = path.stat().st_size - _HEADER_BYTES
        if not 0 < length <= 8 * _VOXELS or length % 8:
            raise InputError(wrong.replace("{}", "its length is not that of a header and runs"))
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open '{path}': {str(error.strerror).lower()}. Check the path.") from None
    with np.errstate(invalid="ignore"):  # a signalling NaN
        header = np.frombuffer(data, "<f4", 19).astype(float)
    ids, counts = np.frombuffer(data, "<u4", offset=_HEADER_BYTES).reshape(-1, 2).T.astype(np.int64)
    if len(counts) == 1 and counts[0] == _VOXELS - 1:  # the original writer's slip on a constant volume
        counts[0] = _VOXELS
    if counts.sum() != _VOXELS:
        raise InputError(wrong.replace("{}", f"its runs cover {counts.sum()} voxels, not {_VOXELS}"))
    if not (np.abs(header) < 1e6).all() or not 0.5 < abs(np.linalg.det(header[3:].reshape(4, 4))) < 2:
        raise InputError(wrong.replace("{}", "its header is not a finite origin and pose"))
    if ((ids >= len(_CLASS_OF_ID)) & (ids != UNKNOWN)).any():
        raise InputError(wrong.replace("{}", "a label is not 0 to 36 or 255"))
    labels = np.repeat(_table(_CLASS_OF_ID)[ids], counts).reshape(240, 144, 240)
    return np.ascontiguousarray(labels.transpose(0, 2, 1)), header[:3], header[3:].reshape(4, 4)


def write_bin(
    path: str | os.PathLike[str], labels: np.ndarray, origin: ArrayLike, world_from_camera: ArrayLike
) -> None:
    """Write a volume as the benchmark stores it. The arguments after `path` are what `read_bin` returns.

    Example:
        ```python
        sscnet.write_bin("copy.bin", *sscnet.read_bin("NYU0001_0000.bin"))
        ```
    """
    if labels.shape != SHAPE or np.shape(origin) != (3,):
        raise InputError(
            f"A .bin file holds labels of shape {SHAPE} and an origin of 3 numbers, "
            f"not {labels.shape} and {np.shape(origin)}."
        )
    flat = labels.transpose(0, 2, 1).ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    if not np.isin(flat[starts], [*range(len(_ID_OF_CLASS)), UNKNOWN]).all():
        raise InputError("Labels for a .bin file must be 0 to 11, or 255 outside the room.")
    runs = np.column_stack([_table(_ID_OF_CLASS)[flat[starts].astype(int)], np.diff(starts, append=_VOXELS)])
    header = np.concatenate([np.asarray(origin, float), read_pose(world_from_camera).ravel()])
    path = Path(path)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(header.astype("<f4").tobytes() + runs.astype("<u4").tobytes())


def write_depth(path: str | os.PathLike[str], metres: np.ndarray) -> None:
    """Write depth as the benchmark stores it: a PNG of millimetres with their bits rotated left by 3.

    Args:
        path: the PNG file. `read_depth(path, "sun")` reads it back.
        metres: (H, W). What 16 bits of millimetres cannot hold is written as missing.
    """
    millimetres = np.rint(metres.astype(float) * 1000)
    bits = np.where((millimetres > 0) & (millimetres < 0xFFFF), millimetres, 0).astype(np.uint16)
    path = Path(path)
    with staged(path.parent) as scratch:
        Image.fromarray((bits << 3) | (bits >> 13)).save(scratch / path.name, "PNG")


def _table(values: tuple[int, ...]) -> np.ndarray:
    table = np.full(256, UNKNOWN, np.uint8)
    table[: len(values)] = values
    return table
