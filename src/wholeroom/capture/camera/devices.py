"""The calibration files of particular devices, which list every camera or mode that the device has."""

import re
from dataclasses import replace

import cv2
import numpy as np

from wholeroom.capture.camera.calibration import Calibration
from wholeroom.capture.camera.tree import (
    Tree,
    branch_of,
    branches,
    extrinsics,
    image_size,
    numbers_under,
    parse,
)
from wholeroom.capture.lens import Lens, Size, make_lens, same_shape
from wholeroom.errors import InputError

BROWN_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_ZED_SIZES = {
    "2k": (2208, 1242), "fhd": (1920, 1080), "hd": (1280, 720), "vga": (672, 376),
    "fhd1200": (1920, 1200), "svga": (960, 600),
}  # fmt: skip
_OAK_SHAPES = (16 / 9, 16 / 10, 4 / 3, 1)
_REALSENSE_HEADING = re.compile(r'(?im)^[ \t]*+((?:Motion )?Intrinsic of|Extrinsic from)[ \t]++"(.*)')
_MAX_MODES = 256


def read_device_file(text: str) -> Calibration | None:
    """The calibration in one of these formats, or None for any other text. Errors are clauses."""
    if _REALSENSE_HEADING.search(text):
        return _realsense_listing(text)
    for mark, read in (
        (r'(?i)"calibration_?information"', _azure_kinect),
        (r'"cameraData"', _oak),
        (r'"rectified\.\d+\.fx"', _realsense_viewer),
        (r"(?i)\[LEFT_CAM_", _zed),
    ):
        if re.search(mark, text):
            return read(parse(text))
    return None


def _of_modes(
    depth: list[Lens], colour: list[Lens] | None = None, colour_from_depth: np.ndarray | None = None
) -> Calibration:
    if not depth:
        raise InputError("it holds the intrinsics of no known mode")
    if not colour:
        return Calibration(depth[0], first_modes=tuple(depth[1:]))
    move = np.eye(4) if colour_from_depth is None else colour_from_depth
    return Calibration(depth[0], colour[0], move, True, (*depth[1:],), (*colour[1:],), may_be_aligned=True)


def _each(tree: Tree, *names: str) -> np.ndarray:
    """The one number under each name."""
    values = [numbers_under(tree, name) for name in names]
    if lacking := [name for name, value in zip(names, values, strict=True) if len(value) != 1]:
        raise InputError(f"a camera in it has no single number for {lacking[0]}")
    return np.ravel(values)


def _size_of(camera: Tree) -> Size:
    if (size := image_size(camera)) is None:
        raise InputError("a camera in it lacks its width or height")
    return size


def _realsense_listing(text: str) -> Calibration:
    """What `rs-enumerate-devices -c` prints: a block for each stream and size, then the extrinsics."""
    _, *parts = _REALSENSE_HEADING.split(text)
    modes: dict[str, list[Lens]] = {"depth": [], "color": []}
    colour_from_depth = None
    for kind, heading, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        streams = heading.lower().split('"')[:3:2]
        if kind.lower() == "extrinsic from" and streams == ["depth", "color"]:
            colour_from_depth = extrinsics(parse(body, plain=True))  # printed by rows, in metres
        elif kind.lower() == "intrinsic of" and streams[0] in modes and "NOT available" not in body:
            block = parse(body, plain=True)
            numbers, terms = _each(block, "fx", "fy", "ppx", "ppy"), numbers_under(block, "coeffs")
            modes[streams[0]].append(make_lens(numbers, _size_of(block), tuple(terms)))
            if len(modes[streams[0]]) > _MAX_MODES:
                raise InputError(f"it lists more than {_MAX_MODES} modes")
    if not modes["depth"]:
        return _of_modes(modes["color"])
    return _of_modes(modes["depth"], modes["color"], colour_from_depth)


def _realsense_viewer(tree: Tree) -> Calibration:
    """The Viewer's export has the depth camera alone. Unused rows of its table are zero."""
    rows = [found[1] for name in tree if (found := re.fullmatch(r"(rectified_\d\d?)_fx", name))]
    table = [
        _each(tree, *(f"{row}_{n}" for n in ("fx", "fy", "ppx", "ppy", "width", "height"))) for row in rows
    ]
    used = [row for row in table if row[0] and row[4]]
    return _of_modes([make_lens(row[:4], _size_of({"size": row[4:].tolist()})) for row in used])


def _zed(tree: Tree) -> Calibration:
    """SN*.conf describes the raw eyes, but depth is in the rectified left one."""
    known = [mode for mode in _ZED_SIZES if any(numbers_under(_zed_section(tree, "left", mode), "fx"))]
    return _of_modes([_zed_rectified(tree, mode) for mode in known])


def _zed_section(tree: Tree, eye: str, mode: str) -> Tree:
    name = f"{eye}_cam_{mode}"
    return tree if tree.get(name) == [] else branch_of(tree, name)  # a lone section is parsed as a flat list


def _zed_rectified(tree: Tree, mode: str) -> Lens:
    """As Stereolabs' open capture library rectifies: with OpenCV, cropped to valid pixels."""
    size, eyes = _ZED_SIZES[mode], []
    for eye in ("left", "right"):
        section = _zed_section(tree, eye, mode) or _zed_section(tree, "left", mode)
        terms = branch_of(tree, f"{eye}_disto") or section
        distortion = tuple((numbers_under(terms, term) or [0.0])[0] for term in BROWN_TERMS)
        if "k4" in terms and "k5" not in terms:  # four terms of another model, which OpenCV would misread
            distortion = (0.0,) * len(BROWN_TERMS)
        lens = make_lens(_each(section, "fx", "fy", "cx", "cy"), size, distortion)
        eyes += [lens.matrix, np.array(lens.distortion)]
    stereo = branch_of(tree, "stereo")
    angles = [(numbers_under(stereo, f"{axis}_{mode}") or [0.0])[0] for axis in ("rx", "cv", "rz")]
    rotation, shift = np.reshape(angles, (3, 1)), np.array([[-1.0], [0], [0]])
    if not (np.abs(rotation) < 0.5).all():
        raise InputError("its two eyes do not look the same way")
    projection = cv2.stereoRectify(eyes[0], eyes[1], eyes[2], eyes[3], size, rotation, shift, alpha=0)[2]
    return make_lens(projection, size)


def _oak(tree: Tree) -> Calibration:
    """DepthAI's EEPROM as JSON. Depth is undistorted, and by default lies in the left camera."""
    entries = tree.get("data")  # "cameraData": pairs of a socket's number and its camera
    pairs = [pair for pair in entries if isinstance(pair, list)] if isinstance(entries, list) else []
    cameras = {str(pair[0]): pair[1] for pair in pairs if len(pair) == 2 and isinstance(pair[1], dict)}
    left = str(branch_of(tree, "stereo_rectification_data").get("left_camera_socket", 1))
    if left not in cameras:
        raise InputError("it lacks the OAK's left camera")
    if left == "0" or "0" not in cameras:
        return _of_modes(_oak_modes(cameras[left]))
    (root, root_from_left), (other_root, root_from_colour) = (_oak_chain(cameras, s) for s in (left, "0"))
    if root != other_root:
        raise InputError("its extrinsics do not link the left camera to the colour camera")
    colour_from_left = np.linalg.inv(root_from_colour) @ root_from_left
    return _of_modes(_oak_modes(cameras[left]), _oak_modes(cameras["0"]), colour_from_left)


def _oak_modes(camera: Tree) -> list[Lens]:
    """The calibrated image, and the central crops that give outputs of other shapes."""
    lens = make_lens(np.array(numbers_under(camera, "intrinsic_matrix")), _size_of(camera))
    width, height = lens.likely_size
    crops = [(min(width, round(height * shape)), min(height, round(width / shape))) for shape in _OAK_SHAPES]
    return [lens, *(_cropped(lens, crop) for crop in crops if not same_shape(crop, (width, height)))]


def _oak_chain(cameras: dict[str, Tree], socket: str) -> tuple[str, np.ndarray]:
    """Each camera's extrinsics lead to another. This gives the last one, and last_from_socket in metres."""
    last_from_socket = np.eye(4)
    for _ in cameras:
        link = branch_of(cameras[socket], "extrinsics")
        if (following := str(link.get("to_camera_socket"))) not in cameras:
            break
        centimetres = _each(branch_of(link, "translation"), "x", "y", "z")
        step = extrinsics({"r": link.get("rotation_matrix"), "t": (centimetres / 100).tolist()})
        if step is None or np.abs(step).max() > 10:
            raise InputError("its cameras are more than 10 m apart")
        socket, last_from_socket = following, step @ last_from_socket
    return socket, last_from_socket


def _cropped(lens: Lens, size: Size) -> Lens:
    width, height = lens.likely_size
    return replace(lens, cx=lens.cx - (width - size[0]) / 2, cy=lens.cy - (height - size[1]) / 2, size=size)


def _azure_kinect(tree: Tree) -> Calibration:
    """The factory file: parameters are fractions of the whole sensor, of which each mode is a crop."""
    cameras = {str(branch.get("purpose")).rpartition("Purpose")[2]: branch for branch in branches(tree)}
    if not {"Depth", "PhotoVideo"} <= cameras.keys():
        raise InputError("it lacks the Azure Kinect's depth camera or its colour camera")
    depth, colour = _azure_sensor(cameras["Depth"]), _azure_sensor(cameras["PhotoVideo"])
    narrow = replace(depth, cx=depth.cx - 192, cy=depth.cy - 180, size=(640, 576))
    width = colour.likely_size[0]
    wide, full = (_cropped(colour, (width, rows)) for rows in (width * 9 // 16, width * 3 // 4))
    colour_from_depth = extrinsics(branch_of(cameras["PhotoVideo"], "rt"))
    if colour_from_depth is None:
        raise InputError("its colour camera lacks its extrinsics (Rt)")
    return Calibration(narrow, wide, colour_from_depth, True, (depth,), (full,), depth_unit="mm")


def _azure_sensor(camera: Tree) -> Lens:
    size = numbers_under(camera, "sensor_width") + numbers_under(camera, "sensor_height")
    parameters = numbers_under(branch_of(camera, "intrinsics"), "model_parameters")
    if len(size) != 2 or not all(16 <= side <= 1e6 for side in size) or len(parameters) < 14:
        raise InputError("an Azure Kinect camera in it lacks its sensor size or its 14 parameters")
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = parameters[:14]
    width, height = int(size[0]), int(size[1])
    numbers = np.array([fx * width, fy * height, cx * width - 0.5, cy * height - 0.5])
    return make_lens(numbers, (width, height), (k1, k2, p1, p2, k3, k4, k5, k6))
