"""A file past each limit in the manual. Each case is its file's name, its content and its reader."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
from fuzzing import npy, zipped
from PIL import Image

from wholeroom import InputError, load
from wholeroom.capture import read_calibration, read_colour, read_depth, read_pose, sscnet
from wholeroom.capture.sources import example_at
from wholeroom.capture.sources.sequence import FrameSequence, list_sequence
from wholeroom.capture.sources.trajectories import read_poses
from wholeroom.learning.data.examples import read_example
from wholeroom.models import read_model
from wholeroom.synth import Settings
from wholeroom.synth.assets import folders, importing, sh3f
from wholeroom.synth.dataset.inputs import read_inputs

GIB = 1 << 30
_SMALL = np.full((16, 16), 1000, np.uint16)
_TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\n"
_CATALOGUE = "name#1=Chair\nmodel#1=a.obj\nwidth#1=50\ndepth#1=50\nheight#1=90\n"


def _png(width, height):
    data = cv2.imencode(".png", _SMALL)[1].tobytes()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def _jpeg(side):
    data = cv2.imencode(".jpg", _SMALL.astype(np.uint8))[1].tobytes()
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def _tiff(side, bits, channels):
    tags = {256: side, 257: side, 258: bits, 277: channels}
    return (
        b"II*\0"
        + struct.pack("<IH", 8, 4)
        + b"".join(struct.pack("<HHII", t, 4, 1, v) for t, v in tags.items())
        + bytes(4)
    )


def _exr(side, channels):
    OpenEXR.File({}, {f"c{n}": _SMALL.astype("f4") for n in range(channels)}).write(buffer := io.BytesIO())
    return buffer.getvalue().replace(
        struct.pack("<4i", 0, 0, 15, 15), struct.pack("<4i", 0, 0, side - 1, side - 1)
    )


def _header(shape, dtype="|u1"):
    np.lib.format.write_array_header_1_0(
        buffer := io.BytesIO(), {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return buffer.getvalue()


def _npz(**headers):
    return zipped({"format_version.npy": npy(1)} | {f"{name}.npy": one for name, one in headers.items()})


def _aliases():
    rows = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 30)}]" for n in range(9)]
    return "\n".join(rows)


def _gltf(**parts):
    return json.dumps({"asset": {"version": "2.0"}} | parts)


def _library(obj, **others):
    return zipped({sh3f.CATALOGUE: _CATALOGUE, "a.obj": obj} | others)


def _textured(count, side):
    members = {f"{n}.png": _png(side, side) for n in range(count)}
    members["a.mtl"] = "".join(f"newmtl m{n}\nmap_Kd {n}.png\n" for n in range(count))
    faces = "".join(f"usemtl m{n}\nf 1/1 2/1 3/1\n" for n in range(count))
    return _library("mtllib a.mtl\n" + _TRIANGLE + faces, **members)


def _model(path):
    entries = (
        sh3f.list_entries(path, {}) if path.suffix == ".sh3f" else folders.list_entries(path.parents[1], {})
    )
    importing.convert(entries[0], set())


def _example(path):
    Image.fromarray(_SMALL).save(path.with_name("depth.png"))
    path.with_name("camera.txt").write_text("16 16 7.5 7.5")
    read_example(example_at(path.parent))


def _poses(path):
    read_poses(path, FrameSequence(path.parent, (), False))


def _plan(path):
    read_inputs(Settings(plan=str(path)))


# Content is text or bytes, or a pair of bytes and the size to which the file is padded with a hole.
CASES = {
    "depth PNG, 12000 x 12000": ("a.png", lambda: _png(12000, 12000), read_depth),
    "colour PNG, 100000 x 100000": ("a.png", lambda: _png(100000, 100000), read_colour),
    "JPEG, 13000 x 13000": ("a.jpg", lambda: _jpeg(13000), read_colour),
    "TIFF, 30000 x 30000": ("a.tif", lambda: _tiff(30000, 16, 1), read_depth),
    "TIFF of 4 float64 channels": ("a.tif", lambda: _tiff(8000, 64, 4), read_depth),
    "TIFF stack of 8 GB": ("a.tif", lambda: (_tiff(640, 16, 1), 8 * GIB), read_depth),
    "PFM, 50000 x 50000": ("a.pfm", lambda: "Pf\n50000 50000\n-1\n", read_depth),
    "EXR, 16000 x 16000": ("a.exr", lambda: _exr(16000, 1), read_depth),
    "EXR of 40 channels": ("a.exr", lambda: _exr(8000, 40), read_depth),
    "NPY, 40000 x 40000": ("a.npy", lambda: (_header((40000, 40000), "<f4"), 6 * GIB), read_depth),
    "NPY camera of 6 GB": ("a.npy", lambda: (_header((40000, 40000), "<f4"), 6 * GIB), read_calibration),
    "NPY header of 4 GB": ("a.npy", lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff{", read_depth),
    ".bin run of 4 billion": ("a.bin", lambda: bytes(80) + b"\xff" * 4, sscnet.read_bin),
    ".bin of 8 GB": ("a.bin", lambda: (b"", 8 * GIB + 4), sscnet.read_bin),
    "room.npz array of 8 GB": ("room.npz", lambda: _npz(confidence=_header((2 * GIB,), "<f4")), load),
    "room.npz grid of 400³": ("room.npz", lambda: _npz(labels=_header((400, 400, 400))), load),
    "room.npz in bzip2": ("room.npz", lambda: zipped({"labels.npy": bytes(99)}, zipfile.ZIP_BZIP2), load),
    "voxels.npz grid of 2000³": ("voxels.npz", lambda: _npz(labels=_header((2000,) * 3)), _example),
    "labels.png, 13000 x 13000": ("labels.png", lambda: _png(13000, 13000), _example),
    "labels.png, 60000 x 60000": ("labels.png", lambda: _png(60000, 60000), _example),
    "camera file of 8 GB": ("a.txt", lambda: (b"1 ", 8 * GIB), read_calibration),
    "YAML aliases, 30⁹ values": ("a.yml", _aliases, read_calibration),
    "YAML of 3 MB": ("a.yml", lambda: "a: [" + "1, " * (1 << 20) + "]", read_calibration),
    "YAML 100000 deep": ("a.yml", lambda: "a: " + "[" * 100_000, read_calibration),
    "JSON 100000 deep": ("a.json", lambda: '{"a":' * 100_000, read_calibration),
    "JSON of 350000 values": (
        "a.json",
        lambda: json.dumps(dict.fromkeys(range(350_000), 0), separators=",:"),
        read_calibration,
    ),
    "XML entities": ("a.xml", lambda: '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', read_calibration),
    "one word of 3 MB": ("a.txt", lambda: "1" * (3 << 20) + "x", read_pose),
    "a line of a million comments": ("a.txt", lambda: "1" + " #" * (1 << 20) + '"', read_pose),
    "trajectory of 8 GB": ("a.txt", lambda: (b"1 ", 8 * GIB), _poses),
    "trajectory of 11 million numbers": ("a.txt", lambda: "1 " * 11_000_000, _poses),
    "list of 3 million lines": (
        "depth.txt",
        lambda: "1\n" * 3_000_000,
        lambda path: list_sequence(path.parent),
    ),
    "plan of 5000 corners": ("a.txt", lambda: "".join(f"{n / 500} {n % 2}\n" for n in range(5000)), _plan),
    "labelled OBJ of 8 GB": ("a.obj", lambda: (b"o wall\n", 8 * GIB), _plan),
    "labelled OBJ of 3 million faces": ("a.obj", lambda: _TRIANGLE + "f 1 2 3\n" * 3_000_000, _plan),
    "camera to render, 60000 x 60000": (
        "a.txt",
        lambda: "5e4 5e4 3e4 3e4",
        lambda path: read_inputs(Settings(camera=str(path))),
    ),
    ".sh3f member of 70 MB": ("a.sh3f", lambda: _library(bytes(70 << 20)), _model),
    ".sh3f catalogue of 5 MB": ("a.sh3f", lambda: zipped({sh3f.CATALOGUE: "a=b\n" * 1_300_000}), _model),
    ".sh3f listing of 5 MB": ("a.sh3f", lambda: zipped({f"{n:050000}": "" for n in range(100)}), _model),
    "texture, 9000 x 9000": ("a.sh3f", lambda: _textured(1, 9000), _model),
    "20 textures, 8192 x 8192": ("a.sh3f", lambda: _textured(20, 8192), _model),
    "OBJ face of 3 million corners": ("chair/a.obj", lambda: _TRIANGLE + "f" + " 1 2 3" * 1_000_000, _model),
    "OBJ of 5000 materials": (
        "chair/a.obj",
        lambda: _TRIANGLE + "".join(f"usemtl {n}\nf 1 2 3\n" for n in range(5000)),
        _model,
    ),
    "OFF of a billion faces": ("chair/a.off", lambda: "OFF\n3 1000000000 0\n", _model),
    "glTF array of 12 GB": (
        "chair/a.gltf",
        lambda: _gltf(bufferViews=[], accessors=[{"count": GIB, "type": "VEC3", "componentType": 5126}]),
        _model,
    ),
    "glTF of 5000 copies": (
        "chair/a.gltf",
        lambda: _gltf(meshes=[{"primitives": [{"attributes": {}}]}], nodes=[{"mesh": 0}] * 5000),
        _model,
    ),
    "glTF nodes in a loop": (
        "chair/a.gltf",
        lambda: _gltf(nodes=[{"children": [1]}, {"children": [1]}]),
        _model,
    ),
    "model config of 8 GB": ("config.json", lambda: (b"{", 8 * GIB), lambda path: read_model(path.parent)),
    "model of 20000 levels": (
        "config.json",
        lambda: json.dumps({"format_version": 1, "voxel_widths": [8] * 20000}),
        lambda path: read_model(path.parent),
    ),
}


def prepared(case, folder):
    """Write the case's file, and give the call that reads it and returns the refusal."""
    name, make, read = CASES[case]
    content, path = make(), Path(folder, name)
    content, size = content if isinstance(content, tuple) else (content, None)
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.truncate(size)

    def refusal():
        try:
            read(path)
        except InputError as error:
            return str(error).replace(str(folder), "")
        finally:
            path.unlink()
        raise AssertionError(f"{case} was accepted")

    return refusal
