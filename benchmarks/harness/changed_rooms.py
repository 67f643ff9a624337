"""Two captures of a generated room, between which things come, go and move, and the light changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from wholeroom.cameras import Camera, Panorama, Pinhole, back_project, transform
from wholeroom.scene.parts import Box
from wholeroom.synth import Renderer, Scene, generate_room, random_viewpoint
from wholeroom.synth.colour_camera import ColourCamera
from wholeroom.synth.depth_sensors import measure
from wholeroom.synth.layout.lighting import light
from wholeroom.synth.scene import Instance
from wholeroom.synth.spatial.boxes import (
    BOTTOM,
    HALF_DEPTH,
    HALF_WIDTH,
    TOP,
    YAW,
    X,
    Y,
    box_of,
    fits,
    obstacles,
    pose,
)
from wholeroom.volume.surface import resample_depth

MIN_AREA, MIN_GAP = 0.05, 0.15  # square metres that a camera must measure; and metres past a missing thing
MIN_SIDES = 0.15, 0.25, 0.3  # metres, of a thing that is changed
MIN_STEP, MIN_OVERLAP = 0.5, 0.4  # between the cameras: in metres, and of what each sees
MIN_REACH = 1.8  # metres, beyond which a tenth of a picture lies
_SENSORS = "kinect", "tof", "lidar", "inpainted"
Pair = tuple[Instance | None, Instance | None]  # a thing before and after


@dataclass(frozen=True)
class Capture:
    depth: np.ndarray
    rgb: np.ndarray
    camera: Camera
    room_from_camera: np.ndarray


@dataclass(frozen=True)
class TrueChange:
    kind: str
    places: list[Box]  # in the room's frame. A moved thing has two: before, and after.
    required: bool  # whether both cameras measured each of its places, and it did not only go with another


def changed_pair(seed: list[int], panoramas: bool) -> tuple[Capture, Capture, list[TrueChange]]:
    """Up to three things that the first camera sees are changed, each with whatever stands on it."""
    scene, rng = generate_room(seed), np.random.default_rng(seed)
    camera = Panorama(1024, 512) if panoramas else Pinhole.from_fov(rng.uniform(58, 85), 448, 336)
    poses = _viewpoints(scene, camera, rng)
    areas = _areas(scene, camera, poses[0], np.ones_like)
    chosen, taken, changes = set[Instance](), set[Instance](), list[Pair]()
    in_the_way = np.vstack([obstacles(scene, 2.0), *([*own[:2, 3], 0, 0.4, 0.4, 0, 3] for own in poses)])
    loose = [one for one in scene.instances if _is_loose(one) and areas[one] >= MIN_AREA]
    for thing in (loose[index] for index in rng.permutation(len(loose))[:3]):
        if taken & set(group := _with_riders(thing, scene)):
            continue
        chosen.add(thing)
        taken |= set(group)
        step = _step(thing, scene, in_the_way, rng) if thing.mount == "floor" and rng.random() < 0.4 else None
        if step is None:
            added = rng.random() < 0.5
            changes += [(None, one) if added else (one, None) for one in group]
        else:
            changes += [(one, replace(one, room_from_asset=step @ one.room_from_asset)) for one in group]
            in_the_way = np.vstack([in_the_way, box_of(changes[-len(group)][1])])

    kept, scenes = [one for one in scene.instances if one not in taken], []
    for side in (0, 1):
        own = replace(scene, instances=kept + [pair[side] for pair in changes if pair[side]], lights=[])
        light(own, rng)
        scenes.append(own)
    sensor = _SENSORS[rng.integers(len(_SENSORS))]
    captures = [_captured(*own, camera, sensor, rng) for own in zip(scenes, poses, strict=True)]
    evident = _evident(scenes[0], *captures) | _evident(scenes[1], *captures[::-1])
    truth = [
        TrueChange(
            "moved" if all(pair) else "removed" if pair[0] else "added",
            [true_box(one) for one in pair if one],
            (pair[0] or pair[1]) in chosen and all(one in evident for one in pair if one),
        )
        for pair in _with_swaps_as_moves(changes)
    ]
    return *captures, truth


def _with_swaps_as_moves(changes: list[Pair]) -> list[Pair]:
    """If one chair of a set goes and another comes, nobody could tell that from a move."""
    changes = list(changes)
    for (old, _), (_, new) in product(changes, changes):
        if (old, None) in changes and (None, new) in changes and old.asset is new.asset:
            changes.remove((None, new))
            changes[changes.index((old, None))] = old, new
    return changes


def _evident(scene: Scene, own: Capture, other: Capture) -> set[Instance]:
    """The things that their `own` capture measured, and through whose place the `other` one did."""
    camera = own.camera
    near, far = (resample_depth(one.depth, camera.width, camera.height) for one in (own, other))
    shown = _areas(scene, camera, own.room_from_camera, lambda _: near > 0)
    missed = _areas(scene, camera, other.room_from_camera, lambda depth: far > depth + MIN_GAP)
    return {one for one in scene.instances if min(shown[one], missed[one]) >= MIN_AREA}


def _viewpoints(scene: Scene, camera: Camera, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Both are at least 80 cm high, and neither is a close-up."""
    renderer, small = Renderer(scene), camera.resized(camera.width // 8, camera.height // 8)
    views: list[tuple[np.ndarray, np.ndarray]] = []
    while True:
        second = random_viewpoint(scene, renderer, camera, rng)
        depth = renderer.view(small, second).depth
        if second[2, 3] < 0.8 or scene.space_at(second[:2, 3]) or np.quantile(depth, 0.9) < MIN_REACH:
            continue
        for first, earlier in views:
            step = np.linalg.inv(second) @ first
            overlaps = (
                _overlap(earlier, depth, small, step),
                _overlap(depth, earlier, small, np.linalg.inv(step)),
            )
            if np.linalg.norm(step[:3, 3]) > MIN_STEP and min(overlaps) > MIN_OVERLAP:
                return first, second
        views.append((second, depth))


def _overlap(own: np.ndarray, other: np.ndarray, camera: Camera, other_from_own: np.ndarray) -> float:
    """The fraction of one depth image's pixels whose surface the other shows too."""
    u, v, distance = camera.project(transform(other_from_own, back_project(own, camera)[own > 0]))
    inside = (distance > 0) & (u > -0.5) & (u < camera.width - 0.5) & (v > -0.5) & (v < camera.height - 0.5)
    there = other[v[inside].round().astype(int), u[inside].round().astype(int)]
    return np.count_nonzero(np.abs(there - distance[inside]) < 0.2) / len(u)


def _areas(
    scene: Scene, camera: Camera, room_from_camera: np.ndarray, counted: Callable[[np.ndarray], np.ndarray]
) -> dict[Instance, float]:
    """The square metres of each thing that face the camera, in the pixels whose depth is `counted`."""
    view = Renderer(scene).view(camera, room_from_camera)
    if isinstance(camera, Panorama):
        step = np.pi / camera.height
        angles = np.sin((np.arange(camera.height)[:, None] + 0.5) * step) * step**2
    else:
        angles = 1 / (camera.fx * camera.fy)
    areas = view.depth**2 * angles * counted(view.depth)
    sums = np.bincount(view.instances.ravel(), areas.ravel(), len(scene.instances) + 1)
    return dict(zip(scene.instances, sums[1:], strict=False))


def _is_large(thing: Instance) -> bool:
    return bool((np.sort(thing.asset.size) >= MIN_SIDES).all())


def _is_loose(thing: Instance) -> bool:
    fitted = thing.host or thing.asset.category in ("door", "window", "curtain", "stairs", "column")
    return thing.mount in ("floor", "furniture") and _is_large(thing) and not fitted


def _with_riders(thing: Instance, scene: Scene) -> list[Instance]:
    box = true_box(thing)
    over = replace(
        box, centre=(*box.centre[:2], box.centre[2] + 0.3), size=(*box.size[:2], box.size[2] + 0.6)
    )
    riders = (one for one in scene.instances if one.mount == "furniture" and one is not thing)
    return [thing, *(one for one in riders if over.contains(np.array(true_box(one).centre)))]


def _step(thing: Instance, scene: Scene, others: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """A move of up to 2 m to a free place, if one is found."""
    box = box_of(thing)
    for _ in range(60):
        x, y, turn = *rng.uniform(-1.4, 1.4, 2), rng.normal(0, 0.5)
        if fits(box + np.array([x, y, turn, 0, 0, 0, 0]), scene.outline, others):
            return pose(box[X] + x, box[Y] + y, turn) @ pose(-box[X], -box[Y], 0)
    return None


def true_box(thing: Instance) -> Box:
    own = box_of(thing)
    size = 2 * own[HALF_WIDTH], 2 * own[HALF_DEPTH], own[TOP] - own[BOTTOM]
    return Box(0, (own[X], own[Y], (own[BOTTOM] + own[TOP]) / 2), size, own[YAW], 1, 1, thing.asset.category)


def _captured(
    scene: Scene, room_from_camera: np.ndarray, camera: Camera, sensor: str, rng: np.random.Generator
) -> Capture:
    view = Renderer(scene).view(camera, room_from_camera, rng)
    reflectance = view.albedo.mean(-1).clip(0, 1)
    depth = measure(sensor, view.depth, view.normals, reflectance, view.glass, camera, rng)
    return Capture(depth, ColourCamera.random(rng).expose([view.irradiance], rng), camera, room_from_camera)
