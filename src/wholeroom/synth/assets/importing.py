"""Turn a library's mesh file into an asset."""

import io
import posixpath
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from wholeroom.errors import InputError
from wholeroom.synth.assets.entry import Entry
from wholeroom.synth.assets.mesh import TEXTURE_SIZE, Asset, Material, Part
from wholeroom.synth.assets.reduction import reduce
from wholeroom.synth.assets.sizing import MAX_EXPANDED_BYTES, check_mesh, check_parts, check_triangles
from wholeroom.synth.assets.supports import find_supports
from wholeroom.synth.kinds import KINDS

MAX_TEXTURE_PIXELS = 8192**2
MAX_TEXTURES = 4  # of that size, or their worth in smaller ones: all are held at once
UNPAINTED = Material((0.5, 0.5, 0.5))  # stands for "the file has no material"
_LAMPS = ("ceiling_lamp", "table_lamp", "floor_lamp")
_NEVER_GLASS = (
    "curtain",
    "blind",
    "plant",
    "pot_plant",
    "large_plant",
    "shower_curtain",
    "sofa",
    "bed",
    *_LAMPS,
)


class _Resolver(trimesh.resolvers.Resolver):
    """Hands trimesh the materials and textures that a mesh names, and notes which they were."""

    def __init__(self, entry: Entry, used: set[str]) -> None:
        self._entry, self._used, self._bytes = entry, used, 0

    def get(self, key: str) -> bytes:
        name = posixpath.join(posixpath.dirname(self._entry.member), key.strip().replace("\\", "/"))
        if not self._entry.files.may_name(self._entry.member, name):
            raise InputError(f"{name} lies outside the library")
        self._used.add(name)
        if self._bytes > MAX_EXPANDED_BYTES:
            raise InputError(f"its files exceed {MAX_EXPANDED_BYTES >> 20} MB")
        data = self._entry.files.read(name)
        self._bytes += len(data)
        return _utf8(data) if name.lower().endswith(".mtl") else data

    def keys(self) -> list[str]:
        return []

    def namespaced(self, namespace: str) -> "_Resolver":
        return self

    def write(self, name: str, data: Any) -> None:
        raise PermissionError("libraries are read-only")


def _utf8(data: bytes) -> bytes:
    return data.decode("utf-8-sig", errors="replace").encode()


def convert(entry: Entry, used: set[str]) -> Asset:
    """Read a model at its library's size, or as big as its kind. The other files read are added to `used`."""
    with warnings.catch_warnings(action="ignore"):  # a damaged file's numbers overflow in many places
        asset = _convert(entry, used)
    if not np.isfinite(asset.bounds).all():
        raise InputError("its vertices are not finite")
    return asset


def _convert(entry: Entry, used: set[str]) -> Asset:
    parts = _read(entry, used)
    vertices = np.concatenate([part.vertices for part in parts])
    extent = np.ptp(vertices, axis=0)
    if not np.isfinite(vertices).all() or np.median(extent) <= 0:
        raise InputError("its vertices are not finite, or span no area")
    size = np.array(entry.size or extent * np.linalg.norm(KINDS[entry.kind].size) / np.linalg.norm(extent))
    budget = int(np.clip(12_000 * size.max(), 2_500, 20_000))
    parts = _fit(reduce(_fit(parts, size), budget), size)
    parts = [part if part.material.texture is not None else _box_mapped(part) for part in parts]
    return Asset(entry.kind, KINDS[entry.kind].category, tuple(parts), find_supports(entry.kind, parts))


def stretch(part: Part, scale: np.ndarray) -> Part:
    normals = part.normals
    if normals is not None:
        normals = normals / scale.astype(np.float32)
        normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
    return replace(part, vertices=part.vertices * scale.astype(np.float32), normals=normals)


def _fit(parts: list[Part], size: np.ndarray) -> list[Part]:
    """Stand the parts on the origin and stretch them to a size."""
    vertices = np.concatenate([part.vertices for part in parts])
    low, extent = vertices.min(0), np.ptp(vertices, axis=0)
    origin = low + extent * np.array([0.5, 0.5, 0], np.float32)
    solid = extent > 1e-6 * extent.max()
    scale = np.divide(size, extent, out=np.ones(3), where=solid)
    return [stretch(replace(part, vertices=part.vertices - origin), scale) for part in parts]


def _box_mapped(part: Part) -> Part:
    """Texture coordinates in metres, so that a finish can replace a plain colour."""
    x, y, z = part.vertices.T
    return replace(part, uv=np.stack([x + 0.6 * y, z + 0.8 * y], 1))  # oblique: no axis-aligned face smears


def _read(entry: Entry, used: set[str]) -> list[Part]:
    data, file_type = entry.files.read(entry.member), entry.member.rpartition(".")[2].lower()
    if file_type not in ("obj", "off", "gltf", "glb"):
        raise InputError("only OBJ, OFF and glTF meshes are read")
    if file_type in ("obj", "off"):
        data = _utf8(data)
    check_mesh(data, file_type)
    scene = trimesh.load_scene(io.BytesIO(data), file_type, _Resolver(entry, used), process=False)
    placed = [(scene.geometry[name], pose) for pose, name in map(scene.graph.get, scene.graph.nodes_geometry)]
    placed = [(mesh, pose) for mesh, pose in placed if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces)]
    if not placed:
        raise InputError("it has no triangles")
    check_triangles(sum(len(mesh.faces) for mesh, _ in placed))
    check_parts(len(placed))
    _check_textures([getattr(mesh.visual, "material", None) for mesh, _ in placed])
    smooth = file_type.startswith("gl") or b"\nvn " in data
    asset_from_file = np.eye(4)
    asset_from_file[:3, :3] = entry.asset_from_file
    # trimesh's order of materials varies between processes.
    placed.sort(key=lambda item: (len(item[0].faces), item[0].bounds.tolist(), item[1].tolist()))
    return [_part(mesh, asset_from_file @ pose, entry.kind, smooth) for mesh, pose in placed]


def _check_textures(materials: list[Any]) -> None:
    """From their headers: none has been decoded yet."""
    named = (getattr(one, "baseColorTexture", None) or getattr(one, "image", None) for one in materials)
    images = {id(image): image for image in named if image is not None}.values()
    for image in images:
        if image.width * image.height > MAX_TEXTURE_PIXELS:
            raise InputError(f"a texture is {image.width} x {image.height}, and the limit is 8192 x 8192")
        if image.format == "EPS":
            raise InputError("a texture is PostScript, which is a program")
    if sum(image.width * image.height for image in images) > MAX_TEXTURES * MAX_TEXTURE_PIXELS:
        raise InputError(f"its textures have more pixels than the limit, {MAX_TEXTURES} of 8192 x 8192")


def _part(mesh: trimesh.Trimesh, asset_from_mesh: np.ndarray, kind: str, smooth: bool) -> Part:
    if mesh.faces.min() < 0:
        raise InputError("a face has a negative index")
    kept, faces = np.unique(mesh.faces, return_inverse=True)
    uv = getattr(mesh.visual, "uv", None)
    mapped = uv is not None and len(uv) == len(mesh.vertices)
    normals = _normals(mesh) if smooth else None
    if normals is not None:
        normals = (normals[kept] @ np.linalg.inv(asset_from_mesh[:3, :3])).astype(np.float32)
    return Part(
        trimesh.transform_points(mesh.vertices[kept], asset_from_mesh).astype(np.float32),
        faces.reshape(-1, 3).astype(np.int32),
        np.nan_to_num(np.asarray(uv)[kept, :2] if mapped else np.zeros((len(kept), 2))).astype(np.float32),
        _material(getattr(mesh.visual, "material", None), kind, mapped),
        normals,
    )


def _normals(mesh: trimesh.Trimesh) -> np.ndarray | None:
    """The vertex normals, unless they are flat anyway or so far from the faces' that they shade badly."""
    normals = trimesh.unitize(np.nan_to_num(mesh.vertex_normals))
    agreement = np.abs(np.einsum("fci,fi->fc", normals[mesh.faces], mesh.face_normals)).min(1)
    area = mesh.area_faces
    if area[agreement < 0.75].sum() > 0.25 * area.sum() or area[agreement < 0.999].sum() < 0.01 * area.sum():
        return None
    normals[np.linalg.norm(normals, axis=1) < 0.5] = (0, 0, 1)
    return normals


def _material(source: Any, kind: str, mapped: bool) -> Material:
    if isinstance(source, trimesh.visual.material.PBRMaterial):
        rgba = np.ones(4) if source.baseColorFactor is None else source.baseColorFactor / 255
        colour, image = rgba[:3], source.baseColorTexture
        opacity = rgba[3] if source.alphaMode == "BLEND" else 1.0
        gloss = 0.5 * (1 - (1.0 if source.roughnessFactor is None else source.roughnessFactor))
    elif source is not None and (source.kwargs or (source.image and "file_path" in source.image.info)):
        image = source.image
        # MTL colours are as displayed, and a texture replaces them.
        colour = np.ones(3) if image is not None else (source.diffuse[:3] / 255) ** 2.2
        opacity = float(np.ravel(source.kwargs.get("d", 1))[-1])
        gloss = 0.3 * source.specular[:3].mean() / 255
    else:  # no material, or trimesh's stand-in for one
        return UNPAINTED
    texture = None if image is None else _texture(image)
    if texture is not None and not mapped:
        colour, texture = colour * ((texture / 255) ** 2.2).mean((0, 1)), None
    red, green, blue = np.clip(colour, 0.015, 0.85 if texture is None else 1).tolist()
    glass = bool(opacity < 0.65) and kind not in _NEVER_GLASS
    return Material((red, green, blue), texture, float(gloss), float(opacity < 1 and kind in _LAMPS), glass)


def _texture(image: Image.Image) -> np.ndarray:
    rgba = np.array(image.convert("RGBA").resize((TEXTURE_SIZE, TEXTURE_SIZE), Image.Resampling.BILINEAR))
    clear = rgba[..., 3] < 128
    if clear.any() and not clear.all():  # cut-outs are not rendered, so leaves get no black margins
        rgba[clear] = rgba[~clear].mean(0)
    return np.ascontiguousarray(rgba[..., :3])
