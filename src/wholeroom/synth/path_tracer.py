"""Photoreal colour: Mitsuba's path tracer, then Open Image Denoise."""

import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from wholeroom.cameras import Camera, Panorama, Pinhole, pixel_rays
from wholeroom.errors import InputError, requires_extra
from wholeroom.synth.assets.mesh import Material, Part
from wholeroom.synth.scene import Light, Scene

# Mitsuba's LLVM variants abort the process on LLVM 15, and the scalar one gives one result everywhere.
_VARIANT = "scalar_rgb"
_LAMP_SPACING = 0.12  # metres between the points that stand for a light
_MITSUBA_FROM_CAMERA = np.diag([-1.0, -1, 1, 1])  # its cameras have x left and y up
_ROOM_FROM_ENVMAP = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])


class PathTracer:
    """Renders one scene's colour with Mitsuba. It needs the `photoreal` extra.

    Args:
        scene: The room.
        samples: Paths a pixel.
        bounces: The most bounces of a path.
        denoise: Whether Open Image Denoise cleans the result.

    Example:
        >>> irradiance = PathTracer(scene, samples=4).irradiance(camera, room_from_camera, rng)
    """

    def __init__(self, scene: Scene, samples: int = 16, *, bounces: int = 6, denoise: bool = True) -> None:
        if samples < 1 or bounces < 1:
            raise InputError(f"`samples` and `bounces` must be at least 1, not {samples} and {bounces}.")
        with requires_extra("photoreal"):
            # By name, because the denoiser ships type stubs that mypy cannot parse.
            mitsuba, mitsuba_oidn = import_module("mitsuba"), import_module("mitsuba_oidn")
        self._mi, self._oidn = mitsuba, mitsuba_oidn
        self._samples = samples
        self._denoiser = mitsuba_oidn.Device(mitsuba_oidn.DeviceType.CPU) if denoise else None
        if mitsuba.variant() is None:  # a context needs a variant to go back to
            mitsuba.set_variant(_VARIANT)
        with mitsuba.variant_context(_VARIANT):
            self._scene = _load(mitsuba, scene)
            # Unlike "path", this integrator lets lamps shine through glass. The block size is fixed, or it
            # would depend on the number of cores, and so would the noise.
            colour = {"type": "volpath", "max_depth": bounces + 1, "rr_depth": 3, "block_size": 32}
            guides = {"type": "aov", "aovs": "albedo:albedo,normal:sh_normal", "block_size": 32}
            self._integrator = mitsuba.load_dict(guides | {"colour": colour})

    def irradiance(
        self, camera: Camera, room_from_camera: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The linear image, float32 (H, W, 3), of `camera` at `room_from_camera` (4, 4), in metres."""
        rays = pixel_rays(camera)
        total, weights = np.zeros(rays.shape, np.float32), np.zeros(rays.shape[:2], np.float32)
        for view, camera_from_view in _views(camera):
            room_from_view = room_from_camera.astype(float)
            room_from_view[:3, :3] = room_from_camera[:3, :3] @ camera_from_view
            image = self._render(view, room_from_view, int(rng.integers(2**31)))
            if view == camera:
                return image
            u, v, z = view.project(rays @ camera_from_view.astype(np.float32))
            # Views fade towards their rims, which hides the seams where they overlap.
            inside = np.minimum(np.minimum(u + 1, view.width - u), np.minimum(v + 1, view.height - v))
            weight = np.where(z > 0, np.maximum(inside, 0), 0)
            u, v = np.clip(u, 0, view.width - 1), np.clip(v, 0, view.height - 1)
            total += weight[..., None] * cv2.remap(image, u, v, cv2.INTER_LINEAR)
            weights += weight
        return total / weights[..., None]

    def _render(self, view: Pinhole, room_from_view: np.ndarray, seed: int) -> np.ndarray:
        mi = self._mi
        with mi.variant_context(_VARIANT):
            film = {"type": "hdrfilm", "width": view.width, "height": view.height, "rfilter": {"type": "box"}}
            sensor = {
                "type": "perspective",
                "fov": float(np.degrees(2 * np.arctan(view.width / 2 / view.fx))),
                "principal_point_offset_x": ((view.width - 1) / 2 - view.cx) / view.width,
                "principal_point_offset_y": ((view.height - 1) / 2 - view.cy) / view.height,
                "to_world": mi.ScalarTransform4f(room_from_view @ _MITSUBA_FROM_CAMERA),
                "film": film,
            }
            image = self._integrator.render(self._scene, mi.load_dict(sensor), seed=seed, spp=self._samples)
            layers = np.nan_to_num(np.array(image, np.float32), posinf=0)
        colour, albedo, normals = (np.ascontiguousarray(layer) for layer in np.split(layers, 3, axis=2))
        if self._denoiser is not None:
            colour = self._oidn.denoise(colour, albedo.clip(0, 1), normals, hdr=True, device=self._denoiser)
        return np.maximum(colour, 0)


def _views(camera: Camera) -> list[tuple[Pinhole, np.ndarray]]:
    """Square-pixelled pinholes, which are all that Mitsuba has, to cover `camera`; each with its rotation."""
    if isinstance(camera, Panorama):
        focal = max(camera.width / (2 * np.pi), camera.height / np.pi)
        size = int(2 * focal) + 8
        face = Pinhole(focal, focal, (size - 1) / 2, (size - 1) / 2, size, size)
        turns = [(0, 0), (0, 90), (0, 180), (0, 270), (90, 0), (-90, 0)]
        return [(face, turn) for turn in Rotation.from_euler("xy", turns, degrees=True).as_matrix()]
    if camera.fx == camera.fy > 0:
        return [(camera, np.eye(3))]
    focal = max(abs(camera.fx), abs(camera.fy))
    corners = pixel_rays(camera)[[0, -1], [0, -1], :2] * focal
    (cx, cy), (width, height) = -corners.min(0), np.ceil(np.ptp(corners, axis=0)) + 1
    return [(Pinhole(focal, focal, float(cx), float(cy), int(width), int(height)), np.eye(3))]


def _load(mi: Any, scene: Scene) -> Any:
    # Mitsuba wants some light to aim at, even where all that glows is textured.
    shapes: list[Any] = [{"type": "point", "intensity": 0.0, "sampling_weight": 1e-6}]
    bsdf_of = cache(lambda material: mi.load_dict(_bsdf(mi, material)))
    for instance in (*scene.instances, *scene.exterior):
        for part in instance.parts():
            if len(part.faces):
                shapes += _meshes(mi, part, bsdf_of(part.material))
    for light in scene.lights:
        shapes += _lamps(mi, light)
    if scene.outdoors is not None:
        bitmap = mi.Bitmap(np.ascontiguousarray(scene.outdoors, np.float32))
        sky = {"type": "envmap", "bitmap": bitmap, "to_world": mi.ScalarTransform4f(_ROOM_FROM_ENVMAP)}
        shapes.append(sky | {"sampling_weight": 0.01})  # walls stop nearly every ray that is aimed at the sky
    named = {f"thing{index:06}": thing for index, thing in enumerate(shapes)}
    return mi.load_dict({"type": "scene", **named}, parallel=False)


def _colour(mi: Any, material: Material, scale: float = 1.0) -> dict[str, Any]:
    colour = np.clip(material.colour, 0, 1) * scale
    if material.texture is None:
        return {"type": "rgb", "value": colour.tolist()}
    srgb = material.texture[::-1] / np.float32(255)  # Mitsuba's row 0 is v = 0
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return {"type": "bitmap", "bitmap": mi.Bitmap((linear * colour).astype(np.float32)), "raw": True}


def _bsdf(mi: Any, material: Material) -> dict[str, Any]:
    if material.glass:
        return {"type": "thindielectric"}
    colour = _colour(mi, material)
    side: dict[str, Any]
    if material.gloss < 0.05:
        side = {"type": "diffuse", "reflectance": colour}
    elif material.gloss > 0.95:
        side = {"type": "conductor", "specular_reflectance": colour}
    else:
        side = {
            "type": "principled",
            "base_color": colour,
            "roughness": max(0.15, 0.8 * float(1 - material.gloss) ** 2),
            "metallic": 0.8 if material.gloss >= 0.6 else 0.0,
        }
    return {"type": "twosided", "side": side}


def _meshes(mi: Any, part: Part, bsdf: Any) -> list[Any]:
    if part.material.emission <= 0:
        return [_mesh(mi, part, bsdf)]
    # Mitsuba's surfaces glow on one side only, so a glowing part is two sheets, back to back.
    corners, uv = part.vertices[part.faces], part.uv[part.faces].reshape(-1, 2)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    area = np.linalg.norm(normals, axis=1, keepdims=True)
    if not area.any():
        return []
    lift = 2e-4 * (normals / np.maximum(area, 1e-12))[:, None]
    front = np.arange(len(uv)).reshape(-1, 3)
    vertices = np.concatenate([corners + lift, corners - lift]).reshape(-1, 3)
    sheets = Part(vertices, np.vstack([front, front[:, ::-1] + len(uv)]), np.vstack([uv, uv]), part.material)
    glow = {
        "type": "area",
        "radiance": _colour(mi, part.material, part.material.emission),
        "sampling_weight": 0.0,  # aiming at a texture needs each uv to be used once, and ours repeat
    }
    if part.material.texture is None:
        glow["sampling_weight"] = float(area.sum() * part.material.emission / (2 * np.pi))
    return [_mesh(mi, sheets, bsdf, mi.load_dict(glow))]


def _mesh(mi: Any, part: Part, bsdf: Any, emitter: Any = None) -> Any:
    """By way of a PLY file: a mesh that is built in Python takes the interpreter's lock at every hit."""
    flat = part.normals is None
    columns = [part.vertices, part.uv] + ([] if part.normals is None else [part.normals])
    names = ["x", "y", "z", "u", "v"] + ([] if flat else ["nx", "ny", "nz"])
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(part.vertices)}",
        *(f"property float {name}" for name in names),
        f"element face {len(part.faces)}",
        "property list int int vertex_indices",
        "end_header\n",
    ]
    vertices, faces = np.hstack(columns).astype("<f4"), np.insert(part.faces, 0, 3, axis=1).astype("<i4")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "part.ply"
        path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())
        shape = {"type": "ply", "filename": str(path), "face_normals": flat, "bsdf": bsdf}
        return mi.load_dict(shape | ({} if emitter is None else {"emitter": emitter}), parallel=False)


def _lamps(mi: Any, light: Light) -> list[dict[str, Any]]:
    """A grid of points, because an area light could be seen. A path samples just one, so many are cheap."""
    edges = np.array([light.edge_u, light.edge_v], float)
    counts = np.clip(np.ceil(np.linalg.norm(edges, axis=1) / _LAMP_SPACING), 1, 12).astype(int)
    points = light.centre + ((np.indices(counts.tolist()).reshape(2, -1).T + 0.5) / counts - 0.5) @ edges
    intensity = np.asarray(light.intensity, float) / len(points)
    if not intensity.any():
        return []
    lamp = {
        "intensity": {"type": "rgb", "value": (np.pi * intensity).tolist()},
        "sampling_weight": float(intensity.mean()),
    }
    if light.every_way:
        return [{"type": "point", "position": point.tolist(), **lamp} for point in points]
    # A spot that fades from 25° to 90° is close to a flat light's cosine.
    lamp |= {"type": "spot", "beam_width": 25.0, "cutoff_angle": 90.0}
    ahead, up = np.cross(*edges), edges[0] / np.linalg.norm(edges[0])
    ahead /= np.linalg.norm(ahead)
    return [
        {"to_world": mi.ScalarTransform4f().look_at(point.tolist(), (point + ahead).tolist(), up.tolist())}
        | lamp
        for point in points
    ]
