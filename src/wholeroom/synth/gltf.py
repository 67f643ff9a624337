"""A generated room as one binary glTF file."""

from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from wholeroom._runtime.atomic import staged
from wholeroom.cameras import Y_UP_FROM_Z_UP
from wholeroom.categories import CATEGORIES, CATEGORY_INDEX
from wholeroom.classes import CLASSES
from wholeroom.errors import InputError
from wholeroom.synth.assets.mesh import Material, Part
from wholeroom.synth.scene import Scene


def write_scene(scene: Scene, path: str | Path) -> None:
    """Write `scene` to a .glb file at `path`, in metres with y up.

    Each instance is a node named `<id>_<kind>`, with its parts as children.

    Example:
        >>> write_scene(scene, "room.glb")
    """
    path = Path(path)
    if path.suffix.lower() != ".glb":
        raise InputError(f"Scenes are written as binary glTF: end {path.name} with .glb.")
    out = trimesh.Scene()
    material_of = cache(_material)
    for number, instance in enumerate(scene.instances, 1):
        asset = instance.asset
        node = f"{number}_{asset.kind}"
        extras = _names(asset.category) | ({"credit": asset.credit} if asset.credit else {})
        out.graph.update(node, matrix=Y_UP_FROM_Z_UP @ instance.room_from_asset, metadata=extras)
        for index, part in enumerate(asset.parts):
            name = f"{node}_part{index}"
            mesh = _mesh(part, material_of(part.material))
            mesh.metadata.update(_names(part.category or asset.category))
            out.add_geometry(mesh, node_name=name, geom_name=name, parent_node_name=node)
    with staged(path.parent) as scratch:
        (scratch / path.name).write_bytes(trimesh.exchange.gltf.export_glb(out))


def _names(category: str) -> dict[str, str]:
    return {"class": CLASSES[CATEGORIES[CATEGORY_INDEX[category]].label], "category": category}


def _mesh(part: Part, material: PBRMaterial) -> trimesh.Trimesh:
    visual = TextureVisuals(uv=part.uv, material=material)
    return trimesh.Trimesh(
        part.vertices, part.faces, vertex_normals=part.normals, visual=visual, process=False
    )


def _material(material: Material) -> PBRMaterial:
    colour = np.clip(material.colour, 0, 1).astype(float)
    texture = None if material.texture is None else Image.fromarray(material.texture)
    glows = material.emission > 0
    return PBRMaterial(
        baseColorFactor=np.append(colour, 0.15 if material.glass else 1.0),
        baseColorTexture=texture,
        metallicFactor=float(material.gloss >= 0.6 and not material.glass),
        roughnessFactor=0.0 if material.glass else float(1 - material.gloss) ** 2,
        emissiveFactor=colour * min(material.emission, 1) if glows else None,
        emissiveTexture=texture if glows else None,
        alphaMode="BLEND" if material.glass else "OPAQUE",
        doubleSided=True,
    )
