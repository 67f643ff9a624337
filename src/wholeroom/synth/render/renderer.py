"""The fast renderer: exact geometry, and colour with soft shadows, one bounce and reflections."""

from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from wholeroom.cameras import Camera, Pinhole, pixel_rays
from wholeroom.categories import NO_CATEGORY
from wholeroom.synth.render.exterior import Exterior
from wholeroom.synth.render.lighting import Lighting
from wholeroom.synth.render.shading import smoothed, surface_at, towards_lights, unshadowed
from wholeroom.synth.scene import Scene
from wholeroom.synth.spatial.raycasting import Hits, Tracer, flatten

_SAMPLES = 2  # shadow rays, and as many bounce rays, for each block of 2 x 2 pixels
_LIFT = np.float32(0.003)  # off the surface, so that a ray does not hit where it starts
_MIRROR = 0.9
_TILE = 5


@dataclass(frozen=True)
class View:
    """What a perfect camera sees. Images are (H, W) unless said, and 0 where there is only outdoors."""

    depth: np.ndarray  # float32 metres: z for a pinhole, range for a panorama
    normals: np.ndarray  # float32 (H, W, 3), camera frame
    labels: np.ndarray  # uint8 classes
    categories: np.ndarray  # uint8 indices into CATEGORIES; NO_CATEGORY where there is only outdoors
    instances: np.ndarray  # uint16: index into Scene.instances, plus one
    albedo: np.ndarray  # float32 (H, W, 3), linear
    glass: np.ndarray  # bool: glass or a mirror
    irradiance: np.ndarray | None  # float32 (H, W, 3), linear
    gloss: np.ndarray  # float32, of the opaque surface: 0 matt, 1 mirror
    opaque_depth: np.ndarray  # float32: as `depth`, but through glass and out to a patio


class _GBuffer(NamedTuple):
    """The opaque surface behind each of an image's pixels, row by row, in the room frame."""

    shape: tuple[int, int]
    rays: np.ndarray
    face: np.ndarray  # -1 where there is none
    points: np.ndarray
    normals: np.ndarray
    albedo: np.ndarray


class Renderer:
    """Renders one scene by ray casting, with soft shadows, one bounce and reflections.

    Args:
        scene: The room. Later changes to it are not seen.
        shadows: False leaves out shadows, bounced light and reflections.
        textures: False paints each surface in its mean colour.

    Example:
        >>> renderer, camera = synth.Renderer(scene), Pinhole.from_fov(70, 64, 48)
        >>> renderer.view(camera, synth.random_viewpoint(scene, renderer, camera, rng), rng).irradiance.shape
        (48, 64, 3)
    """

    def __init__(self, scene: Scene, *, shadows: bool = True, textures: bool = True) -> None:
        surfaces = flatten(scene)
        if not textures:
            surfaces = surfaces._replace(
                colour=surfaces.mean_colour, texture=np.full_like(surfaces.texture, -1)
            )
        glass = surfaces.glass[surfaces.part_of_face]
        self._opaque = Tracer(surfaces.vertices, surfaces.faces, np.flatnonzero(~glass))
        self._glass = Tracer(surfaces.vertices, surfaces.faces, np.flatnonzero(glass))
        self._surfaces, self._shadows = surfaces, shadows
        self._exterior = Exterior(scene) if scene.exterior else None
        self._set_lights(scene, 1.0)

    def relit(self, scene: Scene, lighting: Lighting) -> "Renderer":
        """A renderer of the same `scene` under other lighting. It shares the geometry."""
        other = copy(self)
        other._set_lights(replace(scene, lights=lighting.lights, outdoors=lighting.outdoors), lighting.bounce)
        return other

    def _set_lights(self, scene: Scene, bounce: float) -> None:
        self._outdoors = np.ones((1, 2, 3), np.float32) if scene.outdoors is None else scene.outdoors
        rows = []
        for lamp in scene.lights:
            normal = np.cross(lamp.edge_u, lamp.edge_v)
            normal = normal / np.linalg.norm(normal)
            rows.append([*lamp.centre, *lamp.edge_u, *lamp.edge_v, *normal, *lamp.intensity, lamp.every_way])
        self._lights = np.array(rows or [[0] * 16], np.float32)
        # Later bounces, as in an integrating sphere: the lights' power spread over the room's surface.
        width, depth = np.ptp(scene.outline, axis=0)
        area = 2 * (width * depth + (width + depth) * scene.height)
        flux = (self._lights[:, 12:15] * (np.pi + 2 * np.pi * self._lights[:, 15:])).sum(0)
        self._ambient = (1.3 * bounce * flux / area).astype(np.float32)

    def view(
        self, camera: Camera, room_from_camera: np.ndarray, rng: np.random.Generator | None = None
    ) -> View:
        """Render the noise-free images of one camera.

        Args:
            camera: A pinhole or a panorama.
            room_from_camera: Its pose (4, 4), in metres.
            rng: Samples the lighting. Without it there is no irradiance, which is several times quicker.
        """
        surfaces, shape = self._surfaces, (camera.height, camera.width)
        rotation = room_from_camera[:3, :3].astype(np.float32)
        eye = room_from_camera[:3, 3].astype(np.float32)
        rays = pixel_rays(camera).reshape(-1, 3) @ rotation.T
        pixel_angle = 1 / camera.fx if isinstance(camera, Pinhole) else 2 * np.pi / camera.width
        solid, pane = self._opaque.cast(eye, rays), self._glass.cast(eye, rays)
        through = (pane.face >= 0) & (pane.distance < solid.distance)
        flat, smooth, albedo = surface_at(surfaces, solid, rays, pixel_angle)
        face, normals = np.where(through, pane.face, solid.face), flat.copy()
        on_glass = Hits(*(field[through] for field in pane))
        normals[through] = surface_at(surfaces, on_glass, rays[through], pixel_angle)[0]
        hit, part = face >= 0, surfaces.part_of_face[face]
        irradiance, opaque_depth = None, np.where(solid.face < 0, np.float32(0), solid.distance)
        if rng is not None:
            distance = np.where(solid.face < 0, np.float32(50), solid.distance)
            points = eye + rays * distance[:, None] + _LIFT * flat
            irradiance = self._shade(_GBuffer(shape, rays, solid.face, points, smooth, albedo), rng)
        if self._exterior:
            missed = np.flatnonzero(solid.face < 0)
            met, distance, reflected = self._exterior.seen(eye, rays[missed], pixel_angle)
            opaque_depth[missed[met]] = distance
            if irradiance is not None:
                irradiance[missed[met]] = reflected * self._outdoors[::16, ::16].mean()
        if irradiance is not None:
            irradiance[through] = 0.8 * irradiance[through] + 0.12 * self._ambient
        return View(
            np.where(hit, np.minimum(solid.distance, pane.distance), np.float32(0)).reshape(shape),
            (normals @ rotation).reshape(*shape, 3),
            (surfaces.label[part] * hit).reshape(shape),
            np.where(hit, surfaces.category[part], np.uint8(NO_CATEGORY)).reshape(shape),
            (surfaces.instance[part] * hit).reshape(shape),
            albedo.reshape(*shape, 3),
            (through | (hit & (surfaces.gloss[part] >= _MIRROR))).reshape(shape),
            None if irradiance is None else irradiance.reshape(*shape, 3),
            (surfaces.gloss[surfaces.part_of_face[solid.face]] * (solid.face >= 0)).reshape(shape),
            opaque_depth.reshape(shape),
        )

    def distance_along(self, starts: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """How far rays (N, 3) go to an opaque surface, in lengths of their directions; 0 for a miss."""
        hits = self._opaque.cast(starts, directions)
        return np.where(hits.face < 0, np.float32(0), hits.distance)

    def _shade(self, buffer: _GBuffer, rng: np.random.Generator) -> np.ndarray:
        shape, rays, face, points, smooth, albedo = buffer
        surfaces, missed, part = self._surfaces, face < 0, self._surfaces.part_of_face[face]
        light = unshadowed(self._lights, points, smooth)
        if self._shadows:
            gathered = self._gather(points.reshape(*shape, 3), smooth.reshape(*shape, 3), rng).reshape(-1, 4)
            light = light * gathered[:, :1] + gathered[:, 1:]
        else:
            light += self._ambient
        radiance = albedo * (light + surfaces.emission[part, None] * 3 * self._ambient.mean())
        gloss = np.where(missed, np.float32(0), surfaces.gloss[part])
        if self._shadows and (shiny := np.flatnonzero(gloss > 0.15)).size:
            fraction, seen = self._reflect(buffer, shiny, gloss[shiny], rng)
            tint = np.where(gloss[shiny, None] > 0.5, 0.3 + 0.7 * albedo[shiny], 1)  # metals tint reflections
            radiance[shiny] += fraction[:, None] * (seen * tint - radiance[shiny])
        radiance[missed] = self._sky(rays[missed])
        return radiance

    def _gather(self, points: np.ndarray, normals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(H, W, 4): the unshadowed fraction of direct light, then bounced light. Sampled at half size."""
        half_points, half_normals = points[::2, ::2].copy(), normals[::2, ::2].copy()
        starts, ups = half_points.reshape(-1, 3), half_normals.reshape(-1, 3)
        total = np.zeros((len(starts), 4), np.float32)
        # Each tile of pixels shares one evenly spread set of samples, which the first filter sums exactly.
        rows, columns = np.indices(half_points.shape[:2]) % _TILE
        count = _SAMPLES * _TILE**2
        steps = np.arange(count)[:, None] * [1 / count, 0.618034, 0.754878]
        lattice = rng.permutation((steps + rng.random(3)) % 1).astype(np.float32)
        rise, turn = 2 * lattice[:, 0] - 1, 2 * np.pi * lattice[:, 1]
        sphere = np.stack([np.sqrt(1 - rise**2) * np.cos(turn), np.sqrt(1 - rise**2) * np.sin(turn), rise], 1)
        for sample in range(_SAMPLES):
            own = ((sample * _TILE + rows) * _TILE + columns).ravel()
            shadow_rays = towards_lights(self._lights, starts, ups, lattice[own])
            total[:, 0] += ~self._opaque.blocked(starts, shadow_rays)
            directions = _unit(ups + 0.999 * sphere[own])  # a normal plus a unit vector is cosine-distributed
            seen, distance = self._radiance_along(starts, directions, 0.2)
            # Ambient occlusion: what a short ray hits is in a corner too.
            occlusion = np.minimum(0.2 + distance.clip(0, 9) / 0.6, 1)
            total[:, 1:] += np.minimum(seen, 4 * self._ambient) * occlusion[:, None]
        values = total.reshape(*half_points.shape[:2], 4) / np.float32(_SAMPLES)
        for radius, stride in ((_TILE // 2, 1), (1, 3)):
            values = smoothed(values, half_points, half_normals, half_points, half_normals, radius, stride)
        return smoothed(values, half_points, half_normals, points, normals, 1, 1)

    def _reflect(
        self, buffer: _GBuffer, pixels: np.ndarray, gloss: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For glossy pixels: the fraction of their light that is reflected, and its colour."""
        shape, rays = buffer.shape, _unit(buffer.rays[pixels])
        points, normals = buffer.points[pixels], buffer.normals[pixels]
        cosine = -np.einsum("ij,ij->i", rays, normals)
        mirror = gloss >= _MIRROR
        roughness = np.where(mirror, 0, 0.012 / gloss).astype("f4")
        scatter = rng.standard_normal(rays.shape, np.float32) * roughness[:, None]
        onwards = rays + 2 * cosine[:, None] * normals + scatter
        # All but a mirror's reflections are blurred, so every second pixel is enough for them.
        cast = mirror | ((pixels // shape[1] + pixels % shape[1]) % 2 == 0)
        image = np.zeros((shape[0] * shape[1], 4), np.float32)
        image[pixels[cast], :3] = self._radiance_along(points[cast], onwards[cast], 1.0)[0]
        image[pixels[cast], 3] = 1
        blurred = cv2.blur(image.reshape(*shape, 4), (7, 7)).reshape(-1, 4)[pixels]
        fraction = np.where(mirror, 0.95, gloss**2 * 0.45 + gloss * (1 - cosine.clip(0, 1)) ** 4)
        seen = np.where(mirror[:, None], image[pixels, :3], blurred[:, :3] / np.maximum(blurred[:, 3:], 0.01))
        return (fraction * (blurred[:, 3] > 0.01)).astype(np.float32), seen

    def _radiance_along(
        self, starts: np.ndarray, directions: np.ndarray, glow: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A rough radiance along each ray, and how far it went. `glow` scales windows and lamps."""
        surfaces, hits = self._surfaces, self._opaque.cast(starts, directions)
        missed, part = hits.face < 0, surfaces.part_of_face[hits.face]
        points = starts + directions * hits.distance.clip(0, 50)[:, None]
        light = 0.7 * unshadowed(self._lights, points, -directions) + self._ambient
        emitted = surfaces.emission[part, None] * (3 * glow * self._ambient.mean())
        seen = surfaces.mean_colour[part] * (light + emitted)
        seen[missed] = glow * self._sky(directions[missed])
        return seen, hits.distance

    def _sky(self, rays: np.ndarray) -> np.ndarray:
        rows, columns, _ = self._outdoors.shape
        row = np.arccos(_unit(rays)[:, 2].clip(-1, 1)) / np.pi * rows
        column = (np.arctan2(rays[:, 1], rays[:, 0]) / (2 * np.pi) + 0.5) * columns
        return self._outdoors[row.astype(int).clip(0, rows - 1), column.astype(int) % columns]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + np.float32(1e-12))[:, None]
