"""Photograph one room: stills, stereo pairs or a trajectory, through the sensors, into frame folders."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from wholeroom.cameras import Camera, Panorama, Pinhole
from wholeroom.synth.colour_camera import ColourCamera
from wholeroom.synth.dataset import ground_truth
from wholeroom.synth.dataset.settings import Settings
from wholeroom.synth.depth_sensors import measure
from wholeroom.synth.flow import optical_flow
from wholeroom.synth.path_tracer import PathTracer
from wholeroom.synth.render.renderer import Renderer, View
from wholeroom.synth.render.viewpoints import random_viewpoint
from wholeroom.synth.scene import Scene
from wholeroom.synth.spatial.boxes import pose
from wholeroom.synth.spatial.voxels import room_cells
from wholeroom.synth.trajectory import random_trajectory
from wholeroom.synth.tum import write_tum

DEFAULT_SIZE = (448, 336)
_SUB_FRAMES = (-1 / 3, 1 / 3)  # of the shutter time, besides its middle, where the truth is taken


class Shoot:
    """`camera` None draws a field of view for each still, or one for a whole trajectory."""

    def __init__(
        self, scene: Scene, camera: Camera | None, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._scene, self._camera, self._settings, self._rng = scene, camera, settings, rng
        self._renderer = Renderer(
            scene, shadows="shadows" not in settings.without, textures="textures" not in settings.without
        )
        self._path_tracer = PathTracer(scene, settings.samples) if settings.samples else None
        self._cells = room_cells(scene)

    def write(self, folder: Path, name: str) -> None:
        """Write the folders `<name>_view000` and on, and `<name>_tum` if it is asked for."""
        folders = [folder / f"{name}_view{index:03d}" for index in range(self._settings.views)]
        if not self._settings.fps:
            for still in folders:
                self._still(still)
            return
        camera = self._draw_camera()
        frames = self._video(folders, camera, self._settings.fps)
        if "tum" in self._settings.exports:
            write_tum(folder / f"{name}_tum", frames, camera)
        for _ in frames:
            pass

    def _draw_camera(self) -> Camera:
        return self._camera or Pinhole.from_fov(
            self._rng.triangular(50, 58, 100), *self._settings.size or DEFAULT_SIZE
        )

    def _draw_devices(self) -> tuple[str, ColourCamera]:
        sensor, colour = str(self._rng.choice(self._settings.sensors)), ColourCamera.random(self._rng)
        if "camera" in self._settings.without:
            colour = ColourCamera(shot_noise=0, read_noise=0, blur=0, vignetting=0)
        return sensor, replace(colour, vignetting=0) if isinstance(self._camera, Panorama) else colour

    def _still(self, folder: Path) -> None:
        camera = self._draw_camera()
        room_from_camera = random_viewpoint(self._scene, self._renderer, camera, self._rng)
        self._frame(folder, camera, lambda _: room_from_camera, (), *self._draw_devices())

    def _video(
        self, folders: list[Path], camera: Camera, fps: float
    ) -> Iterator[tuple[float, np.ndarray, np.ndarray, np.ndarray]]:
        path = random_trajectory(self._scene, self._rng, seconds=len(folders) / fps)
        sensor, colour = self._draw_devices()
        serial = int(self._rng.integers(2**31))  # one depth sensor, with its flaws, for the whole video
        colour = replace(colour, shutter=min(colour.shutter, 0.5 / fps))
        colour = colour.metered(self._irradiance(camera.resized(64, 32), path.room_from_camera(0)))
        for index, folder in enumerate(folders):
            now = index / fps

            def pose_at(offset: float, now: float = now) -> np.ndarray:
                return path.room_from_camera(now + offset)

            view, rgb, depth = self._frame(folder, camera, pose_at, _SUB_FRAMES, sensor, colour, serial)
            next_from_this = np.linalg.inv(pose_at(1 / fps)) @ pose_at(0)
            flow, valid = optical_flow(
                view.depth, camera, next_from_this, self._renderer.view(camera, pose_at(1 / fps)).depth
            )
            np.savez_compressed(folder / "flow.npz", flow=flow, valid=valid)
            yield now, rgb, depth, pose_at(0)

    def _frame(
        self,
        folder: Path,
        camera: Camera,
        pose_at: Callable[[float], np.ndarray],
        sub_frames: tuple[float, ...],
        sensor: str,
        colour: ColourCamera,
        serial: int | None = None,
    ) -> tuple[View, np.ndarray, np.ndarray]:
        rng, settings, room_from_camera = self._rng, self._settings, pose_at(0)
        view = self._renderer.view(camera, room_from_camera, None if self._path_tracer else rng)
        light = self._irradiance(camera, room_from_camera) if view.irradiance is None else view.irradiance
        colour = colour.metered(light) if colour.gain is None else colour
        others = [pose_at(share * colour.shutter) for share in sub_frames]
        rgb = colour.expose([light, *(self._irradiance(camera, other) for other in others)], rng)
        depth = measure(
            sensor,
            view.depth,
            view.normals,
            view.albedo.mean(-1).clip(0, 1),
            view.glass,
            camera,
            rng,
            serial=serial,
        )
        folder.mkdir()
        Image.fromarray(rgb).save(folder / "rgb.jpg", quality=92)
        ground_truth.write_png(folder / "depth.png", ground_truth.millimetres(depth))
        if isinstance(camera, Pinhole):
            np.savetxt(folder / "camera.txt", camera.resized(*depth.shape[::-1]).matrix, "%.4f")
        np.savetxt(folder / "pose.txt", room_from_camera, "%.8f")
        ground_truth.write_pixels(folder, view, depth.shape)
        ground_truth.write_boxes(folder, self._scene, view, room_from_camera)
        ground_truth.write_voxels(folder, self._scene, self._cells, view, camera, room_from_camera)
        if "sscnet" in settings.exports:
            ground_truth.write_sscnet(folder, self._scene, self._cells, depth, room_from_camera)
        if settings.baseline:
            panorama = isinstance(camera, Panorama)
            first_from_second = pose(0, settings.baseline, 0) if panorama else pose(settings.baseline, 0, 0)
            lights = [self._irradiance(camera, at @ first_from_second) for at in (room_from_camera, *others)]
            first, second = ("top", "bottom") if panorama else ("left", "right")
            ground_truth.write_png(folder / f"{first}.png", rgb)
            ground_truth.write_png(folder / f"{second}.png", colour.expose(lights, rng))
            np.save(folder / ("range.npy" if panorama else "z.npy"), view.depth)
        return view, rgb, depth

    def _irradiance(self, camera: Camera, room_from_camera: np.ndarray) -> np.ndarray:
        if self._path_tracer:
            return self._path_tracer.irradiance(camera, room_from_camera, self._rng)
        irradiance = self._renderer.view(camera, room_from_camera, self._rng).irradiance
        assert irradiance is not None
        return irradiance
