"""Image files to arrays. The first bytes tell a file's kind, and its header is checked before its data."""

import io
import mmap
import os
import re
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin

from wholeroom.capture.lens import Size
from wholeroom.errors import InputError

ImageSource = str | os.PathLike[str] | np.ndarray

MIN_SIDE = 8
MAX_SIDE = 16384
MAX_PIXELS = {"depth": 8192 * 4096, "colour": 12288 * 6144}

_FORMATS = {"depth": "a 16-bit PNG, TIFF, EXR, PFM or NPY", "colour": "a JPEG, PNG or NPY"}
_PILLOW_FORMATS = ("PNG", "JPEG", "PPM", "BMP", "WEBP")
_ORIENTATION = 274  # the EXIF tag


@dataclass(frozen=True)
class Decoded:
    pixels: np.ndarray  # (H, W) or (H, W, channels) in RGB order, as stored; may be the caller's array
    size: Size  # before any reduction
    orientation: int = 1  # EXIF's 1 to 8


def describe(source: ImageSource, role: str) -> str:
    """How a message names the image, mid-sentence."""
    return f"the {role} image '{source}'" if isinstance(source, str | os.PathLike) else f"the {role} array"


def decode(source: ImageSource, role: str, least_width: int | None = None) -> Decoded:
    """Read `role`, "depth" or "colour". A large JPEG may be reduced, to no less than `least_width`."""
    name = describe(source, role)
    try:
        if not isinstance(source, str | os.PathLike):
            return _from_array(np.asarray(source), role)
        return _from_file(Path(source).expanduser(), role, least_width)
    except InputError as error:
        raise InputError(f"Cannot use {name}: {error}.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {name}: {str(error.strerror).lower()}. Check the path.") from None
    except Image.DecompressionBombError:
        raise InputError(f"Cannot use {name}: it has more than {_limit(role)}.") from None
    # Decoders have no common error for a bad file.
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, KeyError, struct.error, cv2.error):
        raise InputError(
            f"Cannot read {name}: it is cut short, damaged or of another kind. "
            f"Copy it again, or save it as {_FORMATS[role]}."
        ) from None


def _limit(role: str) -> str:
    return f"the limit of {MAX_PIXELS[role] / 1e6:.1f} million pixels or {MAX_SIDE} a side. Scale it down"


def _check_size(width: int, height: int, role: str) -> None:
    if min(width, height) < MIN_SIDE:
        raise InputError(f"it is {width} x {height} pixels. Give an image of at least {MIN_SIDE} a side")
    if width * height > MAX_PIXELS[role] or max(width, height) > MAX_SIDE:
        raise InputError(f"it is {width} x {height}, over {_limit(role)}")


def _from_array(array: np.ndarray, role: str) -> Decoded:
    if array.dtype.kind not in "uif":
        raise InputError(f"it holds {array.dtype} values. Give an array of numbers")
    shape, array = array.shape, array.squeeze()
    if array.ndim == 3 and len(array) <= 4 < array.shape[2]:
        array = array.transpose(1, 2, 0)
    if not (array.ndim == 2 or (array.ndim == 3 and 2 <= array.shape[2] <= 4)):
        raise InputError(f"its shape is {shape}. Give one image, as (rows, columns) or (rows, columns, 3)")
    height, width = array.shape[:2]
    _check_size(width, height, role)
    return Decoded(np.asarray(array, array.dtype.newbyteorder("=")), (width, height))


def _from_file(path: Path, role: str, least_width: int | None) -> Decoded:
    with path.open("rb") as file:
        head = file.read(256)
        file.seek(0)
        if not head:
            raise InputError("the file is empty. Copy it again")
        if head.startswith(b"version https://git-lfs"):
            raise InputError("it is a Git LFS pointer. Fetch the image with `git lfs pull`")
        if head.startswith(b"\x93NUMPY"):
            return _from_array(np.load(path, mmap_mode="r", allow_pickle=False), role)
        if head.startswith(b"v/1\x01"):
            return _from_array(_read_exr(path, role), role)
        if pfm := re.match(rb"P([fF])\s+(\d+)\s+(\d+)\s+([-+.\deE]+)[ \r]*\n", head):
            return _from_array(_read_pfm(file, pfm, role), role)
        if head.startswith((b"II*\0", b"MM\0*")):
            _check_size(*_tiff_size(file), role)
            return _from_array(_read_with_opencv(path), role)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of large images and odd EXIF blocks
            return _read_with_pillow(path, head, role, least_width)


def _read_with_pillow(path: Path, head: bytes, role: str, least_width: int | None) -> Decoded:
    with Image.open(path, formats=_PILLOW_FORMATS) as image:
        size = image.size
        _check_size(*size, role)
        # Pillow cuts 16-bit colour to 8 bits, and stretches a PGM to the full range.
        deep_png = image.format == "PNG" and head[24] == 16 and image.mode not in ("I;16", "I")
        if role == "depth" and (deep_png or image.format == "PPM"):
            image.verify()  # raises where libpng would print
            return Decoded(_read_with_opencv(path), size)
        if image.format in ("JPEG", "MPO") and least_width:
            sideways = image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
            image.draft(None, (1, least_width) if sideways else (least_width, 1))
        plain = image.mode in ("L", "LA", "RGB", "RGBA", "I", "I;16")
        pixels = np.asarray(image if plain else image.convert("RGB"))
        orientation = image.getexif().get(_ORIENTATION, 1)
        return Decoded(pixels, size, orientation if orientation in range(1, 9) else 1)


def _read_with_opencv(path: Path) -> np.ndarray:
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    finally:
        cv2.utils.logging.setLogLevel(level)
    if pixels is None:
        raise ValueError("not decoded")
    return pixels[..., 2::-1] if pixels.ndim == 3 and pixels.shape[2] >= 3 else pixels


def _tiff_size(file: BinaryIO) -> Size:
    """From the tags alone, because Pillow opens neither float64 nor float colour."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
    file.seek(tags.next)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tags.load(file)
    return tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH]


def _read_pfm(file: BinaryIO, header: re.Match[bytes], role: str) -> np.ndarray:
    channels, width, height = 3 if header[1] == b"F" else 1, int(header[2]), int(header[3])
    _check_size(width, height, role)
    file.seek(header.end(), io.SEEK_SET)
    values = np.frombuffer(file.read(4 * channels * width * height), "<f4" if float(header[4]) < 0 else ">f4")
    return values.reshape(height, width, channels)[::-1]  # rows are stored from the bottom


def _read_exr(path: Path, role: str) -> np.ndarray:
    import OpenEXR

    if role != "depth":
        raise InputError(
            f"EXR is read only as depth. Check the order of the two, or save it as {_FORMATS[role]}"
        )
    with OpenEXR.File(str(path), header_only=True) as exr:
        for part in exr.parts:
            low, high = part.header["dataWindow"]
            _check_size(int(high[0]) - int(low[0]) + 1, int(high[1]) - int(low[1]) + 1, role)
    _check_exr_is_whole(path)
    with OpenEXR.File(str(path), separate_channels=True) as exr:
        channels = {name: channel.pixels for part in exr.parts for name, channel in part.channels.items()}
    if not channels:
        raise ValueError("not decoded")
    for pattern in (r"(.*\.)?depth(\..*)?", "z"):  # renderers store depth beside their other passes
        for name, pixels in channels.items():
            if re.fullmatch(pattern, name, re.IGNORECASE) and not name.endswith(".A"):
                return pixels
    planes = [pixels for name, pixels in channels.items() if name != "A"]
    if len(planes) not in (1, 3):
        raise InputError(f"none of its channels ({', '.join(channels)[:200]}) is depth. Name that one Z")
    return np.dstack(planes)


def _check_exr_is_whole(path: Path) -> None:
    """Find the end of the last chunk. OpenEXR would notice too, but prints its own messages first."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        tiled, deep_or_multipart = data[5] & 0x02, data[5] & 0x18
        if deep_or_multipart:
            return
        position = 8
        while data[position]:  # each attribute is a name, a type, a length and a value
            position = data.find(b"\0", data.find(b"\0", position) + 1) + 1
            position += 4 + struct.unpack_from("<I", data, position)[0]
        position, first, last = position + 1, len(data), 0
        while position < first:  # the table of chunks ends where the first chunk starts
            (offset,) = struct.unpack_from("<Q", data, position)
            position, first, last = position + 8, min(first, offset), max(last, offset)
        last += 16 if tiled else 4
        if last + 4 > len(data) or last + 4 + struct.unpack_from("<I", data, last)[0] > len(data):
            raise EOFError
