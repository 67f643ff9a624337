"""How large a mesh file would turn out, told before it is parsed. Errors are clauses."""

import json
import re
from typing import Any

from wholeroom.capture.formats.text import count_words
from wholeroom.errors import InputError

MAX_TRIANGLES = 2_000_000
MAX_PARTS = 256
MAX_EXPANDED_BYTES = 256 << 20  # of all the files that a model names, and of a glTF's arrays
_MAX_NODES = 20_000
_MAX_JSON_VALUES = 2_000_000
_SPARE = 4  # a file may hold this many times the limits in materials and meshes that it does not use
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}


def check_mesh(data: bytes, file_type: str) -> None:
    if file_type == "obj":
        _check_obj(data)
    elif file_type == "off":
        _check_off(data)
    else:
        _check_gltf(data[20 : 20 + int.from_bytes(data[12:16], "little")] if file_type == "glb" else data)


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise InputError(f"it has more triangles than the limit of {MAX_TRIANGLES:,}")


def check_parts(count: int, spare: int = 1) -> None:
    if count > spare * MAX_PARTS:
        raise InputError(f"it has {count} parts, and the limit is {MAX_PARTS}")


def _check_obj(data: bytes) -> None:
    check_triangles(data.count(b"\nf"))
    faces = re.findall(rb"\nf(.*)", data.replace(b"\\\r\n", b"").replace(b"\\\n", b""))
    check_triangles(count_words(b" ".join(faces)) - 2 * len(faces))
    check_parts(len(set(re.findall(rb"usemtl (.*)", data))), _SPARE)


def _check_off(data: bytes) -> None:
    head = re.sub(rb"#.*", b"", data[: 1 << 20]).partition(b"OFF")[2]
    vertices, faces = (int(word) for word in head.split(maxsplit=2)[:2])
    if min(vertices, faces) < 0:
        raise InputError("its counts are negative")
    check_triangles(max(faces, vertices // 3, data.count(b"\n") // 8))
    check_triangles(count_words(data) - 7 * (vertices + faces))  # of polygons, less any colours


def _check_gltf(text: bytes) -> None:
    if sum(map(text.count, (b",", b"[", b"{"))) > _MAX_JSON_VALUES:
        raise InputError(f"its JSON has more values than the limit of {_MAX_JSON_VALUES:,}")
    tree = json.loads(text.decode("utf-8-sig", errors="replace"))
    accessors, nodes = tree.get("accessors", []), tree.get("nodes", [])
    sizes = [abs(one["count"]) * _WIDTHS.get(one["type"], 16) for one in accessors]
    # Views may overlap, and an accessor needs no data at all, so a small file can stand for gigabytes.
    viewed = sum(abs(view["byteLength"]) for view in tree.get("bufferViews", []))
    if not max(4 * sum(sizes), viewed) <= MAX_EXPANDED_BYTES:
        raise InputError(f"its arrays expand to more than the limit of {MAX_EXPANDED_BYTES >> 20} MB")
    if len(nodes) > _MAX_NODES:
        raise InputError(f"it has {len(nodes)} nodes, and the limit is {_MAX_NODES:,}")
    children = [child for node in nodes for child in node.get("children", [])]
    if len(children) != len(set(children)):
        raise InputError("its nodes do not form a tree")
    meshes = [mesh["primitives"] for mesh in tree.get("meshes", [])]
    placed = [meshes[node["mesh"]] for node in nodes if "mesh" in node]
    for group in (meshes, placed):
        check_parts(sum(map(len, group)), _SPARE)
        check_triangles(sum(_corners(one, accessors) for mesh in group for one in mesh) // (3 * _SPARE))


def _corners(primitive: dict[str, Any], accessors: list[dict[str, Any]]) -> int:
    used = [primitive.get("indices"), *primitive["attributes"].values()]
    return max((abs(accessors[index]["count"]) for index in used if index is not None), default=0)
