"""Where people and robots would stand to take a picture."""

import numpy as np
from scipy.spatial.transform import Rotation

from wholeroom.cameras import Camera, Panorama
from wholeroom.classes import CHAIR, OBJECTS, WALL
from wholeroom.errors import InputError
from wholeroom.synth.render.renderer import Renderer
from wholeroom.synth.scene import Scene
from wholeroom.synth.spatial.boxes import box_of, fits, obstacles, pose
from wholeroom.volume.axes import LEVEL

HAND_HEIGHTS, ROBOT_HEIGHTS = (1.05, 1.75), (0.25, 1.0)
_ROBOT_FRACTION, _CLOSE_UP_FRACTION = 0.12, 0.1
_TOPS = ("desk", "table", "kitchen_run", "island", "bed", "coffee_table", "dresser")


def random_viewpoint(
    scene: Scene, renderer: Renderer, camera: Camera, rng: np.random.Generator
) -> np.ndarray:
    """Draw a camera pose in free space, with furniture in view. `Renderer` has an example.

    Args:
        scene: The room.
        renderer: That scene's, to score candidate poses with.
        camera: The pinhole or panorama that will be used.
        rng: The source of randomness.

    Returns:
        `room_from_camera` (4, 4), in metres.
    """
    boxes, panorama = obstacles(scene), isinstance(camera, Panorama)
    heights = ROBOT_HEIGHTS if rng.random() < _ROBOT_FRACTION else HAND_HEIGHTS
    # Most photographs are nearly level; the rest teach that a camera can point anywhere.
    steep = rng.random() < 0.22
    # Most people step back to get the room in; a robot or a video takes what comes.
    candidates, wanted = [], 12 if rng.random() < 0.7 else 3
    # A desk from close by, with no floor in view, must not pass for the floor seen by a robot.
    tops = [box_of(instance) for instance in scene.of_kind(*_TOPS)]
    close_up = bool(tops) and not panorama and rng.random() < _CLOSE_UP_FRACTION
    for attempt in range(400):
        x, y = rng.uniform(scene.outline.min(0), scene.outline.max(0))
        z, margin = rng.uniform(*heights), 0.35 if panorama else 0.15
        yaw, top = rng.uniform(0, 360), tops[rng.integers(len(tops))] if close_up and attempt < 200 else None
        if top is not None:
            away, z = rng.uniform(0.35, 1.1), rng.uniform(*HAND_HEIGHTS)
            heading = np.array([np.cos(np.radians(yaw)), np.sin(np.radians(yaw))])
            x, y = top[:2] + rng.normal(0, 0.15, 2) - away * heading
        body = np.array([x, y, 0, margin, margin, z - 0.4, z + 0.2])
        if not fits(body, scene.outline, boxes):
            continue
        if panorama:
            pitch, roll = rng.normal(0, 4 if steep else 0.5, 2)
        elif top is not None:
            pitch, roll = np.degrees(np.arctan2(z - 0.75, away)) + rng.normal(-6, 8), rng.normal(0, 12)
        elif steep:
            pitch, roll = rng.triangular(-30, 30, 55) * (1 if z > 0.8 else 0.5), rng.normal(0, 7)
        else:
            pitch, roll = rng.normal(9 if z > 0.8 else 0, 8), rng.normal(0, 2)
        room_from_camera = pose(x, y, 0, z)
        turn = Rotation.from_euler("ZYX", [yaw, pitch, roll], degrees=True)
        room_from_camera[:3, :3] = turn.as_matrix() @ LEVEL
        if top is not None:
            return room_from_camera
        candidates.append((_view_score(renderer, camera, room_from_camera), room_from_camera))
        if len(candidates) == wanted:
            break
    if not candidates:
        raise InputError("the room has no free space for a camera; use a larger plan")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _view_score(renderer: Renderer, camera: Camera, room_from_camera: np.ndarray) -> float:
    view = renderer.view(camera.resized(24, 12 if isinstance(camera, Panorama) else 18), room_from_camera)
    fractions = np.bincount(view.labels.ravel(), minlength=12) / view.labels.size
    variety = np.sqrt(fractions[WALL:]).sum() + 0.5 * np.sqrt(fractions[CHAIR:OBJECTS]).sum()
    return float(variety - 4 * (view.depth < 0.8).mean() + 0.25 * min(np.median(view.depth), 3.2))
