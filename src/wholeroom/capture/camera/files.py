"""Calibration files. Every syntax becomes one tree of names and values, which is searched by name."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from wholeroom.capture.camera.calibration import Calibration
from wholeroom.capture.formats.text import bare_numbers, labelled_numbers, read_text, split_lines
from wholeroom.capture.lens import Lens, Size, make_lens
from wholeroom.capture.pose import rigid_matrix
from wholeroom.capture.units import unit_name
from wholeroom.errors import InputError

Tree = dict[str, Any]  # names in lower case, with underscores between their words

_MATRIX = (
    "camera_matrix", "intrinsic_matrix", "intrinsics", "intrinsic", "intrinsic_params",
    "calibration_intrinsic", "k", "cam_k", "camera_k_matrix", "mtx", "matrix", "m",
)  # fmt: skip
_SCALARS = (
    ("fx", "f_x", "fl_x", "fu", "focal_length_x"),
    ("fy", "f_y", "fl_y", "fv", "focal_length_y"),
    ("cx", "c_x", "ppx", "x_offset", "cu", "u0", "principal_point_x"),
    ("cy", "c_y", "ppy", "y_offset", "cv", "v0", "principal_point_y"),
)
_DISTORTION = (
    "distortion_coefficients", "distortion_coeffs", "distortion",
    "dist_coeffs", "dist_coeff", "dist", "coeffs", "d",
)  # fmt: skip
_SCALE = ("depth_scale", "depth_units", "depth_map_factor", "depth_factor", "depth_shift", "png_depth_scale")
_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_DEPTH_WORDS, _COLOUR_WORDS = {"depth", "ir"}, {"rgb", "color", "colour"}
_MAX_YAML = 1 << 20  # characters; its parser is some fifty times slower than the others
_MAX_VALUES = 300_000  # with YAML's aliases written out
_LEVELS, _LONGEST_LIST = 8, 32  # what lies deeper or later is no part of a camera


def read_camera_file(path: Path) -> Calibration:
    """Errors are clauses, which the caller puts in a sentence."""
    text = read_text(path)
    if not text:
        raise InputError("it is empty")
    tree = _parse(text)
    if "calibration_information" in tree:
        return _azure_kinect(tree)
    calibration = _stereo_pair(tree) or _depth_and_colour(tree)
    if calibration is None:
        lens = _find_lens(tree)
        if lens is None and (text[0] in "{<" or sum(bool(value) for value in tree.values()) > 3):
            raise InputError("it names neither a camera matrix nor fx, fy, cx and cy")
        calibration = Calibration(lens or make_lens(bare_numbers(text)))
    return replace(calibration, depth_unit=_depth_unit(tree))


def _parse(text: str) -> Tree:
    try:
        if text.startswith("<"):
            if "<!ENTITY" in text:
                raise InputError("it defines XML entities, which can expand without limit")
            tree = _from_xml(ElementTree.fromstring(text))
        elif re.match(r"(\[\s*)?\{", text):
            tree = json.loads(text)
        elif re.search(r"^[\w.]+[ \t]*:(\s|$)", text, re.MULTILINE):
            tree = _from_yaml(text)
        else:
            tree = labelled_numbers(text)
        _check_count(tree)
        tree = _tidy(tree)
    except (ElementTree.ParseError, json.JSONDecodeError, yaml.YAMLError) as error:
        raise InputError(f"it is damaged or cut short ({' '.join(str(error).split())[:200]})") from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    return tree if isinstance(tree, dict) else {"cameras": tree}


def _from_yaml(text: str) -> Any:
    # Hand-typed lines are seldom valid YAML: `fx: 525, fy: 525`, or a title above rows of numbers.
    if re.search(r"^[\w.]+[ \t]*:[ \t]*[-\d][^{\n]*:|^(-?\d|\[)", text, re.MULTILINE):
        return labelled_numbers(text)
    if len(text) > _MAX_YAML:
        raise InputError(f"it is larger than the limit for YAML, {_MAX_YAML >> 20} MB")
    indents = re.findall(r"^ +(?=\S)", text, re.MULTILINE)  # YAML forbids tabs; each is one level
    text = text.expandtabs(min(min(map(len, indents), default=2), 8))
    # The base loader builds only strings, lists and dicts, and ignores OpenCV's tags.
    return next(yaml.load_all(text, Loader=yaml.BaseLoader), None)


def _from_xml(element: ElementTree.Element) -> Any:
    return {child.tag: _from_xml(child) for child in element} if len(element) else element.text


def _check_count(tree: Any) -> None:
    """Of what `_tidy` keeps. A long text counts as many values."""
    count, level = 0, [tree]
    for _ in range(_LEVELS):
        below: list[Any] = []
        for node in level:
            if isinstance(node, dict | list):
                items = node[:_LONGEST_LIST] if isinstance(node, list) else [*node.values()]
                texts = [
                    item for item in (*items, *(node if isinstance(node, dict) else ())) if type(item) is str
                ]
                count += len(items) + sum(map(len, texts)) // 16
                below += items
                if count > _MAX_VALUES:
                    raise InputError(f"it expands to more than the limit of {_MAX_VALUES:,} values")
        level = below


def _tidy(node: Any, levels: int = _LEVELS) -> Any:
    """Respell names, so that `Camera.fx`, `distCoeffs` and `camera matrix` are found."""
    if isinstance(node, dict) and levels:
        return {_name(key): _tidy(value, levels - 1) for key, value in node.items()}
    if isinstance(node, list) and levels:
        return [_tidy(item, levels - 1) for item in node[:_LONGEST_LIST]]
    return None if isinstance(node, dict | list) else node


def _name(key: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)).lower())
    return re.sub(r"^m_|^camera1?_(?!matrix|k_)", "", "_".join(words))


def _numbers(node: Any) -> list[float]:
    if isinstance(node, dict):
        return _numbers(node.get("data"))
    if isinstance(node, list):
        items = [_numbers(item) for item in node]
        # A gap must not move the later numbers into other places.
        return [number for item in items for number in item or [np.nan]] if any(items) else []
    cells = [cell for line in split_lines(str(node)) for cell in line]
    numbers = [cell for cell in cells if isinstance(cell, float)]
    return numbers if len(numbers) == len(cells) else []


def _get(tree: Tree, *names: str) -> list[float]:
    """The numbers under the first of these names that has any."""
    return next(filter(None, (_numbers(tree[name]) for name in names if name in tree)), [])


def _branch(tree: Tree, name: str) -> Tree:
    return tree[name] if isinstance(tree.get(name), dict) else {}


def _branches(tree: Tree) -> Iterator[Tree]:
    """The tree, then the trees in it."""
    yield tree
    for value in tree.values():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, dict):
                yield from _branches(child)


def _size(tree: Tree) -> Size | None:
    size = _get(tree, "image_width", "width", "img_width", "w", "cols")[:1]
    size += _get(tree, "image_height", "height", "img_height", "h", "rows")[:1]
    if len(size) != 2:
        size = _get(tree, "resolution", "image_size", "size")
    return (int(size[0]), int(size[1])) if len(size) == 2 and np.isfinite(size).all() else None


def _find_lens(tree: Tree, size: Size | None = None) -> Lens | None:
    for branch in _branches(tree):
        scalars = [number for names in _SCALARS for number in _get(branch, *names)]
        numbers = scalars if len(scalars) == 4 else _get(branch, *_MATRIX)
        if not numbers:
            continue
        around = tree | branch  # the size and the distortion may stand beside `intrinsics` or in it
        model = " ".join(str(around.get(name)) for name in ("distortion_model", "model", "type")).lower()
        flagged = _get(around, "fisheye_model") == [1]
        fisheye = flagged or bool(re.search("equidistant|fisheye|kannala", model))
        distortion = _get(around, *_DISTORTION)
        if not distortion:
            named = next((part for part in _branches(around) if "k1" in part), {})
            terms = ("k1", "k2", "k3", "k4") if fisheye else _TERMS
            distortion = [(_get(named, term) or [0.0])[0] for term in terms] if named else []
        if any(distortion) and re.search(r"f_?theta|\bfov\b|omni", model):
            raise InputError("its distortion model is neither Brown-Conrady nor equidistant")
        return make_lens(np.array(numbers), _size(around) or size, tuple(distortion), fisheye)
    return None


def _extrinsics(tree: Tree, by_columns: bool = False) -> np.ndarray | None:
    rotation = np.array(_get(tree, "r", "rotation", "rotation_matrix"))
    translation = _get(tree, "t", "translation", "translation_vector")
    if not rotation.size and not translation:
        return None
    if rotation.size not in (3, 9) or len(translation) != 3:
        raise InputError("its extrinsics are not a rotation of 9 or 3 numbers and a translation of 3")
    if not (np.abs(rotation) < 1e3).all():
        raise InputError("its rotation holds a number that is not finite, or is no angle")
    matrix = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else rotation.reshape(3, 3)
    if by_columns and rotation.size == 9:
        matrix = matrix.T
    return rigid_matrix(np.column_stack([matrix, translation]))


def _stereo_pair(tree: Tree) -> Calibration | None:
    lenses = []
    for n in "12":
        matrix = _get(tree, f"m{n}", f"k{n}", f"camera_matrix{n}")
        if len(matrix) != 9:
            return None
        lenses.append(make_lens(np.array(matrix), _size(tree), tuple(_get(tree, f"d{n}", f"dist_coeffs{n}"))))
    return Calibration(lenses[0], lenses[1], _extrinsics(tree))


def _camera_part(tree: Tree, words: set[str]) -> Tree:
    """What is said of one camera, whether as `depth: {fx: 1}`, `depth_fx` or `fx_depth`."""
    part: Tree = {}
    for name, value in tree.items():
        rest = [word for word in name.split("_") if word not in words]
        if len(rest) < len(name.split("_")) and not {"to", "from"} & set(rest):
            part |= value if isinstance(value, dict) and "data" not in value else {"_".join(rest): value}
    return part


def _depth_and_colour(tree: Tree) -> Calibration | None:
    for branch in _branches(tree):
        parts = _camera_part(branch, _DEPTH_WORDS), _camera_part(branch, _COLOUR_WORDS)
        depth, colour = (_find_lens(part, _size(branch)) if part else None for part in parts)
        for role, part, lens in zip(("depth", "colour"), parts, (depth, colour), strict=True):
            # Or the other camera would stand in for it.
            if lens is None and sum(bool(_get(part, *names)) for names in _SCALARS) == 3:
                raise InputError(f"its {role} camera lacks one of fx, fy, cx and cy")
        if depth and colour:
            found = _colour_from_depth(branch)  # without extrinsics, the two are taken to share a centre
            return Calibration(depth, colour, np.eye(4) if found is None else found, second_is_colour=True)
        if depth or colour:
            return Calibration(depth or colour)
    return None


def _colour_from_depth(tree: Tree) -> np.ndarray | None:
    depth, colour = "(?:depth|ir)", "(?:rgb|colou?r)"
    realsense = any("ppx" in name for branch in _branches(tree) for name in branch)  # rotations by columns
    found = _extrinsics(tree, realsense)
    for name, value in tree.items():
        backwards = re.search(f"{colour}_?(to|2)_?{depth}|{depth}_from_{colour}", name)
        forwards = re.search(f"{depth}_?(to|2)_?{colour}|{colour}_from_{depth}|^extrinsics?$", name)
        if found is not None or not (forwards or backwards):
            continue
        nested = isinstance(value, dict) and "data" not in value
        found = _extrinsics(value, realsense) if nested else rigid_matrix(np.array(_numbers(value)))
        if found is not None and backwards:
            found = np.linalg.inv(found)
    if found is not None:
        # The two cameras of one device are 8 to 300 mm apart, which tells the unit.
        distance = np.linalg.norm(found[:3, 3])
        if not (distance <= 0.3 or 8 <= distance <= 300):
            raise InputError(f"its cameras are {distance:g} apart, which is neither metres nor millimetres")
        found[:3, 3] /= 1000 if distance >= 8 else 1
    return found


def _depth_unit(tree: Tree) -> str | None:
    scale = next(filter(None, (_get(branch, *_SCALE) for branch in _branches(tree))), [1.0])[0]
    if not 0 < scale < np.inf:
        raise InputError(f"its depth scale is {scale:g}")
    if scale == 1:  # written both for metres and for millimetres
        return None
    # Open3D writes steps a metre, BOP millimetres a step, and RealSense metres a step.
    return unit_name(1 / scale if scale > 1 else scale / 1000 if scale >= 0.05 else scale)


def _azure_kinect(tree: Tree) -> Calibration:
    """The factory file: parameters are fractions of the whole sensor, of which each mode is a crop."""
    cameras = {str(branch.get("purpose")).rpartition("Purpose")[2]: branch for branch in _branches(tree)}
    if not {"Depth", "PhotoVideo"} <= cameras.keys():
        raise InputError("it lacks the Azure Kinect's depth camera or its colour camera")
    depth, colour = _azure_sensor(cameras["Depth"]), _azure_sensor(cameras["PhotoVideo"])
    narrow = replace(depth, cx=depth.cx - 192, cy=depth.cy - 180, size=(640, 576))
    width, height = colour.likely_size
    wide, full = (
        replace(colour, cy=colour.cy - (height - rows) / 2, size=(width, rows))
        for rows in (width * 9 // 16, width * 3 // 4)
    )
    colour_from_depth = _extrinsics(_branch(cameras["PhotoVideo"], "rt"))
    if colour_from_depth is None:
        raise InputError("its colour camera lacks its extrinsics (Rt)")
    return Calibration(narrow, wide, colour_from_depth, True, (depth,), (full,), depth_unit="mm")


def _azure_sensor(camera: Tree) -> Lens:
    size = _get(camera, "sensor_width") + _get(camera, "sensor_height")
    parameters = _get(_branch(camera, "intrinsics"), "model_parameters")
    if len(size) != 2 or not all(16 <= side <= 1e6 for side in size) or len(parameters) < 14:
        raise InputError("an Azure Kinect camera in it lacks its sensor size or its 14 parameters")
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = parameters[:14]
    width, height = int(size[0]), int(size[1])
    numbers = np.array([fx * width, fy * height, cx * width - 0.5, cy * height - 0.5])
    return make_lens(numbers, (width, height), (k1, k2, p1, p2, k3, k4, k5, k6))
