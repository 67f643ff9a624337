"""Calibration files of any layout, in which cameras and the depth scale are found by their usual names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from wholeroom.capture.camera.calibration import Calibration
from wholeroom.capture.camera.devices import BROWN_TERMS, read_device_file
from wholeroom.capture.camera.tree import (
    Tree,
    branches,
    extrinsics,
    image_size,
    numbers_in,
    numbers_under,
    parse,
    tidy_name,
)
from wholeroom.capture.formats.text import bare_numbers, read_text
from wholeroom.capture.lens import Lens, Size, make_lens
from wholeroom.capture.pose import rigid_matrix
from wholeroom.capture.units import unit_name
from wholeroom.errors import InputError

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
_SCALE = re.compile(r"(.*_)?depth_(map_|unit_)?(scale|scale_factor|scaling_factor|units?|factor|shift)")
_DEPTH_WORDS, _COLOUR_WORDS = {"depth", "ir"}, {"rgb", "color", "colour"}
_MAX_CAMERAS = 32  # a file with a camera for each frame has thousands


def read_camera_file(path: Path, name: str | None = None) -> Calibration:
    """All that the file holds, or only its camera of this name. Errors are clauses."""
    text = read_text(path)
    if not text:
        raise InputError("it is empty")
    if name is None and (device := read_device_file(text)):
        return device
    whole = tree = parse(text)
    if name is not None:
        tree = next((part for own, part in _parts(whole) if own == tidy_name(name)), {})
        if not any(map(_is_camera, branches(tree))):
            raise InputError(f"it holds no camera called '{name[:40]}'")
        tree = _without_cameras(whole) | tree
    calibration = _stereo_pair(tree) or _depth_and_colour(tree) or _cameras(tree)
    if calibration is None:
        if text[0] in "{<" or sum(bool(value) for value in tree.values()) > 3:
            raise InputError("it names neither a camera matrix nor fx, fy, cx and cy")
        calibration = Calibration(_from_bare_numbers(bare_numbers(text)))
    return replace(calibration, depth_unit=_depth_unit(tree))


def _from_bare_numbers(numbers: np.ndarray) -> Lens:
    """Six numbers hold the size too: first, as in ARKitScenes' .pincam, or last."""
    if numbers.size == 6 and np.isfinite(numbers).all():
        for size, lens in ((numbers[:2], numbers[2:]), (numbers[4:], numbers[:4])):
            if not (size % 1).any() and (np.abs(lens[2:] / 2 - size / 4) < size / 10).all():
                return make_lens(lens, (int(size[0]), int(size[1])))
    return make_lens(numbers)


def _parts(tree: Tree) -> Iterator[tuple[str, Tree]]:
    """The trees within a tree, by name. Those in a list are called by their index."""
    for branch in branches(tree):
        for name, value in branch.items():
            for own, part in enumerate(value) if isinstance(value, list) else [(name, value)]:
                if isinstance(part, dict):
                    yield str(own), part


def _intrinsics(tree: Tree) -> list[float]:
    scalars = [number for names in _SCALARS for number in numbers_under(tree, *names)]
    return scalars if len(scalars) == 4 else numbers_under(tree, *_MATRIX)


def _is_camera(tree: Tree) -> bool:
    return bool(_intrinsics(tree))


def _lacks_one(tree: Tree) -> bool:
    return sum(bool(numbers_under(tree, *names)) for names in _SCALARS) == 3 and not _is_camera(tree)


def _without_cameras(tree: Tree) -> Tree:
    """What a tree says of all the cameras within it."""
    return {name: value for name, value in tree.items() if not any(map(_is_camera, branches({"": value})))}


def _descriptions(tree: Tree) -> Iterator[Tree]:
    """Each camera's tree, joined with what stands round it, such as a size beside `intrinsics`."""
    if _is_camera(tree):
        yield tree
        return
    shared = _without_cameras(tree)
    for name in (name for name in tree if name not in shared):
        for child in tree[name] if isinstance(tree[name], list) else [tree[name]]:
            if isinstance(child, dict):
                yield from (shared | camera for camera in _descriptions(child))


def _cameras(tree: Tree, size: Size | None = None) -> Calibration | None:
    """Every camera in the tree. The size of the images chooses among them later."""
    first, *others = [*islice(_descriptions(tree), _MAX_CAMERAS)] or [{}]
    if not first:
        return None
    if not _is_camera(tree) and any(map(_lacks_one, branches(tree))):  # another would stand in for it
        raise InputError("one of its cameras lacks one of fx, fy, cx and cy")
    lens, modes = _lens(first, size), []
    for other in others:
        with suppress(InputError):  # a pose or a colour matrix may have a camera matrix's name
            modes.append(_lens(other, size))
    modes = [mode for mode in dict.fromkeys(modes) if mode != lens and min(mode.likely_size) >= 16]
    return Calibration(lens, first_modes=tuple(modes), rectified=None if modes else _rectified(first, lens))


def _lens(camera: Tree, size: Size | None) -> Lens:
    model = " ".join(str(camera.get(name)) for name in ("distortion_model", "model", "type")).lower()
    flagged = numbers_under(camera, "fisheye_model") == [1]
    fisheye = flagged or bool(re.search("equidistant|fisheye|kannala", model))
    distortion = numbers_under(camera, *_DISTORTION)
    if not distortion:
        named = next((part for part in branches(camera) if "k1" in part), {})
        terms = ("k1", "k2", "k3", "k4") if fisheye else BROWN_TERMS
        distortion = [(numbers_under(named, term) or [0.0])[0] for term in terms] if named else []
    if any(distortion) and re.search(r"f_?theta|\bfov\b|omni", model):
        raise InputError("its distortion model is neither Brown-Conrady nor equidistant")
    return make_lens(np.array(_intrinsics(camera)), image_size(camera) or size, tuple(distortion), fisheye)


def _rectified(camera: Tree, raw: Lens) -> Lens | None:
    """The camera of ROS's projection matrix, which is zero or absent where nothing is rectified."""
    projection = numbers_under(camera, "projection_matrix", "projection", "p")
    if len(projection) != 12 or projection[8:11] != [0, 0, 1]:
        return None
    lens = make_lens(np.array(projection), raw.size)
    return lens if raw.distorted or not np.array_equal(lens.matrix, raw.matrix) else None


def _stereo_pair(tree: Tree) -> Calibration | None:
    lenses = []
    for n in "12":
        matrix = numbers_under(tree, f"m{n}", f"k{n}", f"camera_matrix{n}")
        if len(matrix) != 9:
            return None
        lenses.append(
            make_lens(
                np.array(matrix), image_size(tree), tuple(numbers_under(tree, f"d{n}", f"dist_coeffs{n}"))
            )
        )
    return Calibration(lenses[0], lenses[1], extrinsics(tree))


def _camera_part(tree: Tree, words: set[str]) -> Tree:
    """What is said of one camera, whether as `depth: {fx: 1}`, `depth_fx` or `fx_depth`."""
    part: Tree = {}
    for name, value in tree.items():
        rest = [word for word in name.split("_") if word not in words]
        if len(rest) < len(name.split("_")) and not {"to", "from"} & set(rest):
            part |= value if isinstance(value, dict) and "data" not in value else {"_".join(rest): value}
    return part


def _depth_and_colour(tree: Tree) -> Calibration | None:
    for branch in branches(tree):
        parts = _camera_part(branch, _DEPTH_WORDS), _camera_part(branch, _COLOUR_WORDS)
        depth, colour = (_cameras(part, image_size(branch)) for part in parts)
        for role, part, lens in zip(("depth", "colour"), parts, (depth, colour), strict=True):
            # Or the other camera would stand in for it.
            if lens is None and _lacks_one(part):
                raise InputError(f"its {role} camera lacks one of fx, fy, cx and cy")
        if depth and colour:
            found = _colour_from_depth(branch)  # without extrinsics, the two are taken to share a centre
            move = np.eye(4) if found is None else found
            return Calibration(depth.first, colour.first, move, True, depth.first_modes, colour.first_modes)
        if depth or colour:
            return depth or colour
    return None


def _colour_from_depth(tree: Tree) -> np.ndarray | None:
    depth, colour = "(?:depth|ir)", "(?:rgb|colou?r)"
    realsense = any("ppx" in name for branch in branches(tree) for name in branch)  # rotations by columns
    found = extrinsics(tree, realsense)
    for name, value in tree.items():
        backwards = re.search(f"{colour}_?(to|2)_?{depth}|{depth}_from_{colour}", name)
        forwards = re.search(f"{depth}_?(to|2)_?{colour}|{colour}_from_{depth}|^extrinsics?$", name)
        if found is not None or not (forwards or backwards):
            continue
        nested = isinstance(value, dict) and "data" not in value
        found = extrinsics(value, realsense) if nested else rigid_matrix(np.array(numbers_in(value)))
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
    units = set()
    for branch in branches(tree):
        for name, value in branch.items():
            scale = numbers_in(value) if name == "scale" or _SCALE.fullmatch(name) else []
            # Replica's is a bare "scale" in its camera. A small one is a NeRF's, and scales the scene.
            if scale and (name != "scale" or (scale[0] >= 100 and _is_camera(branch))):
                units.add(_unit_of_scale(scale[0]))
            elif _SCALE.fullmatch(name) and value in ("mm", "cm", "m"):
                units.add(unit_name(value))
    if len(stated := sorted(filter(None, units))) > 1:
        raise InputError(f"it states two depth units, {stated[0]} and {stated[1]}")
    return stated[0] if stated else None


def _unit_of_scale(scale: float) -> str | None:
    if not 0 < scale < np.inf:
        raise InputError(f"its depth scale is {scale:g}")
    if scale == 1:  # written both for metres and for millimetres
        return None
    # Open3D writes steps a metre, BOP millimetres a step, and RealSense metres a step.
    return unit_name(1 / scale if scale > 1 else scale / 1000 if scale >= 0.05 else scale)
