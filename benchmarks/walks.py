"""Generated walk-throughs with their truth, for the tracking and fusion benchmarks. They are kept on disk."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.capture import Frame
from wholeroom.synth import Renderer, generate_room, random_trajectory
from wholeroom.synth.colour_camera import ColourCamera
from wholeroom.synth.depth_sensors import measure
from wholeroom.synth.spatial.voxels import voxelise_scene

CACHE = Path(tempfile.gettempdir(), "wholeroom-walks")
SEED = 7001  # no training set uses it
FOV = 62


@dataclass(frozen=True)
class Walk:
    depth: np.ndarray  # uint16 (N, H, W), millimetres from the Kinect model
    rgb: np.ndarray  # uint8 (N, H, W, 3), metered anew for each frame
    labels: np.ndarray  # uint8 (N, H, W)
    room_from_camera: np.ndarray  # (N, 4, 4)
    voxels: np.ndarray  # uint8 (X, Y, Z), the whole room at 8 cm
    origin: np.ndarray

    def frame(self, index: int, colour: bool = True) -> Frame:
        camera = Pinhole.from_fov(FOV, *self.depth.shape[:0:-1])
        return Frame(self.depth[index] / np.float32(1000), self.rgb[index] if colour else None, camera)


def walk(room: int, frames: int, step: float, width: int, cache: Path = CACHE) -> Walk:
    """`frames` views, `step` seconds of a stroll apart."""
    file = cache / f"room{room}_{frames}x{step:.3f}s_{width}.npz"
    if not file.exists():
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(file, **vars(_film(room, frames, step, Pinhole.from_fov(FOV, width, width * 3 // 4))))
    return Walk(**np.load(file))


def _film(room: int, frames: int, step: float, camera: Pinhole) -> Walk:
    scene, rng = generate_room([SEED, room]), np.random.default_rng([SEED, room])
    renderer, path = Renderer(scene), random_trajectory(scene, rng, seconds=frames * step)
    lens, shots = replace(ColourCamera.random(rng), auto_white=0), []
    for index in range(frames):
        pose = path.room_from_camera(index * step)
        view = renderer.view(camera, pose, rng)
        reflectance = view.albedo.mean(-1).clip(0, 1)
        depth = measure("kinect", view.depth, view.normals, reflectance, view.glass, camera, rng, serial=room)
        rgb = lens.expose([view.irradiance], rng)
        shots.append((np.rint(depth * 1000).astype(np.uint16), rgb, view.labels, pose))
    voxels, grid = voxelise_scene(scene).voxels(shots[0][3][:2, 3])
    return Walk(*map(np.array, zip(*shots, strict=True)), voxels, np.array(grid.origin))
