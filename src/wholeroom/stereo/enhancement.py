"""Improve stereo depth with what is known of rooms: plain surfaces are flat, and follow the room's axes."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from wholeroom.cameras import Camera, Panorama, pixel_rays
from wholeroom.errors import InputError
from wholeroom.stereo.holes import drop_speckles, enlarge, fill_holes
from wholeroom.stereo.planes import (
    Region,
    Samples,
    fit_floor,
    fit_level,
    fit_region,
    near_axes,
    nearest_surface,
    refine_plane,
)
from wholeroom.stereo.regions import FAINT_EDGES, PLAIN_EDGES, find_regions
from wholeroom.stereo.sphere import components, polar_angles, seamless
from wholeroom.volume.axes import room_axes
from wholeroom.volume.surface import resample_depth

_WORKING_PIXELS = 1024 * 512
_MIN_REGION = 3e-4  # of the image
_SAMPLES = 500  # of a region's trusted pixels, and as many of its others
_FAR_WEIGHT = 0.1  # what a pixel far from any edge counts, against one near an edge
_POLE, _BLIND_POLE = np.radians(30), np.radians(12)  # depth is poor within the first, worthless in the second
_MIN_FURNITURE = 1.5e-3  # of the view


@dataclass(frozen=True)
class _View:
    """The depth being enhanced. `pixels` holds every pixel, row by row; missing ones have inverse 0."""

    depth: np.ndarray  # (H, W)
    pixels: Samples  # weighted by their fraction of the view
    trusted: np.ndarray  # (H, W)
    wrap: bool

    def inverse_of(self, plane: np.ndarray) -> np.ndarray:
        return (self.pixels.rays @ plane.astype(np.float32)).reshape(self.depth.shape)

    def residual(self, inverse: np.ndarray) -> np.ndarray:
        return self.pixels.residual(inverse.ravel()).reshape(self.depth.shape)

    def local_mean(self, image: np.ndarray, size: int) -> np.ndarray:
        """The mean over a square about each pixel."""
        return seamless(lambda padded: cv2.blur(padded, (size, size)), image.astype(np.float32), size)


def enhance(
    depth: np.ndarray,
    rgb: np.ndarray | None,
    camera: Camera,
    world_from_camera_rotation: np.ndarray | None = None,
) -> np.ndarray:
    """Drop false matches from stereo depth and flatten its plain surfaces, deterministically.

    This follows section 5.3.4 of Dourado's thesis. Depth is trusted near colour edges, and RANSAC fits each
    region of one colour with up to five planes, which replace its depth if they follow the room's axes.
    Well-measured furniture in front of a plane is kept. A panorama's poles are refilled from its floor and
    ceiling; above a table or a bed, the lower pole gets that surface.

    Args:
        depth: (H, W) in metres, 0 where missing.
        rgb: The same view as uint8 (h, w, 3), at any resolution. Without it, no surface is flattened.
        camera: The depth's camera.
        world_from_camera_rotation: (3, 3), which levels the camera and turns it to the walls. By default it
            is found from the depth.

    Returns:
        Float32 depth (H, W) in metres.

    Example:
        ```python
        depth = stereo.enhance(pair.depth, pair.rgb, pair.camera)
        ```
    """
    if depth.shape != (camera.height, camera.width):
        raise InputError(
            f"`depth` has shape {depth.shape} but the camera is {camera.width} x {camera.height}: "
            "give the `camera` of this depth image"
        )
    if rgb is not None and (rgb.dtype != np.uint8 or rgb.shape[2:] != (3,)):
        raise InputError(f"`rgb` is {rgb.dtype} {rgb.shape}: give uint8 RGB of shape (H, W, 3)")
    depth = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
    wrap = isinstance(camera, Panorama)
    scale = min(1, np.sqrt(_WORKING_PIXELS / depth.size))
    small = camera.resized(round(camera.width * scale), round(camera.height * scale))
    measured = drop_speckles(resample_depth(depth, small.width, small.height), wrap)
    if np.count_nonzero(measured) < 100:
        return depth
    if rgb is not None:
        method = cv2.INTER_AREA if len(rgb) > small.height else cv2.INTER_CUBIC
        rgb = cv2.resize(rgb, (small.width, small.height), interpolation=method)
    scales = [] if rgb is None else [find_regions(rgb, edges, wrap) for edges in (PLAIN_EDGES, FAINT_EDGES)]
    trusted = scales[-1][0] if scales else _smooth(measured)
    if world_from_camera_rotation is None:
        world_from_camera_rotation = room_axes(measured, small)[0]
    view = _view(measured, trusted, small, world_from_camera_rotation)

    rng = np.random.default_rng(0)
    floor, ceiling = _levels(view, rng) if wrap else (None, None)
    shell = np.reshape([plane for plane in (floor, ceiling) if plane is not None], (-1, 3))
    flat = np.zeros_like(measured)  # the inverse depth of the planes laid so far
    usable = (measured > 0) & (_from_poles(view) > 0.8 * _POLE if wrap else True)
    for near_edges, regions in scales:
        _flatten_regions(replace(view, trusted=near_edges & usable), regions, shell, flat, rng)
    flat[_occluders(view, flat)] = 0
    if ceiling is not None:
        flat = _fill_ceiling(view, flat, _refit(view, flat, ceiling, rng))
    if floor is not None:
        flat = _fill_floor(view, flat, _refit(view, flat, floor, rng))
    enhanced = np.where(flat > 0, 1 / np.maximum(flat, 1e-6), measured)
    enhanced = fill_holes(enhanced, rgb, small.height // 24, wrap)

    # Where nothing was changed, keep the detail of the full resolution.
    enhanced, flat = (enlarge(image, camera.width, camera.height) for image in (enhanced, flat))
    return np.where((flat == 0) & (np.abs(depth - enhanced) < 0.03 * enhanced), depth, enhanced)


def _smooth(depth: np.ndarray) -> np.ndarray:
    """Where depth is unbroken and smooth: false matches come ragged."""
    window = np.ones((5, 5), np.uint8)
    return cv2.erode(depth, window) > 0.9 * cv2.dilate(depth, window)


def _view(depth: np.ndarray, trusted: np.ndarray, camera: Camera, world_from_camera: np.ndarray) -> _View:
    wrap = isinstance(camera, Panorama)
    rays = pixel_rays(camera).reshape(-1, 3) @ world_from_camera.T.astype(np.float32)
    inverse = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
    # Part of the error is a fixed fraction of a pixel, and part is the surface not being quite flat.
    tolerance = (0.025 if wrap else 0.01) * (inverse + np.median(inverse[depth > 0]))
    area = np.ones_like(depth) * (np.sin(polar_angles(len(depth))) if wrap else 1)
    pixels = Samples(rays, inverse.ravel(), tolerance.ravel(), area.ravel() / area.sum())
    return _View(depth, pixels, trusted & (depth > 0), wrap)


def _sample(
    view: _View, indices: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[Samples, np.ndarray]:
    """Up to `count` trusted and `count` other measured pixels, weighted as all that they stand for."""
    trusted = view.trusted.ravel()[indices]
    near, far = indices[trusted], indices[~trusted & (view.pixels.inverse[indices] > 0)]
    picks = [rng.choice(group, min(count, len(group)), replace=False) for group in (near, far)]
    picked = np.concatenate(picks)
    samples = view.pixels[picked]
    is_near = np.arange(len(samples.weight)) < len(picks[0])
    # However wide a plain surface is, its uncertain middle must not outvote its edges.
    totals = len(near), min(_FAR_WEIGHT * len(far), 0.5 * len(near) + 1)
    samples.weight[:] *= np.where(is_near, *(t / max(len(p), 1) for t, p in zip(totals, picks, strict=True)))
    return samples, picked


def _from_poles(view: _View) -> np.ndarray:
    """Each row's angle (H, 1) from the nearer pole."""
    return np.pi / 2 - np.abs(polar_angles(len(view.depth)) - np.pi / 2)


def _levels(view: _View, rng: np.random.Generator) -> tuple[np.ndarray | None, np.ndarray | None]:
    usable = np.flatnonzero((_from_poles(view) > 0.8 * _POLE) & (view.depth > 0))
    rise = view.pixels.rays[usable, 2]
    below, above = (_sample(view, usable[sign * rise > 0.2], 3000, rng)[0] for sign in (-1, 1))
    return fit_floor(below), fit_level(above, 1)


def _flatten_regions(
    view: _View, regions: np.ndarray, shell: np.ndarray, flat: np.ndarray, rng: np.random.Generator
) -> None:
    """Write each region's planes into `flat`, unless those already there fit it about as well."""
    order = np.argsort(regions.ravel(), kind="stable")
    sizes = np.bincount(regions.ravel())
    ends = np.cumsum(sizes)
    for number in np.flatnonzero(sizes[1:] > _MIN_REGION * regions.size) + 1:
        indices = order[ends[number - 1] : ends[number]]
        samples, picked = _sample(view, indices, _SAMPLES, rng)
        anchors = samples[view.trusted.flat[picked]]
        if len(anchors.weight) < 12:
            continue
        spread = rng.choice(indices, _SAMPLES // 2)
        farthest = 0.75 * float(np.quantile(anchors.inverse, 0.03))
        region = Region(samples, anchors, view.pixels.rays[spread], farthest)
        loss = region.loss(flat.flat[np.concatenate([picked, spread])])
        if loss < 0.7 or (planes := fit_region(region, shell, rng)) is None:
            continue
        if region.loss(nearest_surface(planes, region.rays)) < 0.5 * loss:
            surface = nearest_surface(planes, view.pixels.rays[indices])
            if near_axes(planes):
                flat.flat[indices] = np.where(surface > farthest, surface, 0)
            else:  # a slanting surface keeps its own depth, which no floor or ceiling may then replace
                own = view.pixels[indices]
                kept = (np.abs(own.residual(surface)) < 1.5) & (flat.flat[indices] == 0)
                flat.flat[indices[kept]] = own.inverse[kept]


def _occluders(view: _View, flat: np.ndarray) -> np.ndarray:
    """Large, smooth surfaces in front of the planes: furniture of the same colour as its background."""
    in_front = (flat > 0) & (view.residual(flat) > 2)
    dense = view.local_mean(view.depth > 0, len(flat) // 16 | 1) > 0.8  # false patches come amid gaps
    pieces = components(in_front & dense & _smooth(view.depth), view.wrap)
    sizes = np.bincount(pieces.ravel(), view.pixels.weight)
    cores = (pieces > 0) & (sizes > _MIN_FURNITURE)[pieces]
    return (view.local_mean(cores, 9) > 0.01) & (in_front | (view.depth == 0))


def _refit(view: _View, flat: np.ndarray, plane: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Refit a level to the regions that chose it, in `flat` too: at first, the walls' rims pulled on it."""
    chose = np.flatnonzero((flat > 0) & np.isclose(flat, view.inverse_of(plane), rtol=1e-4, atol=0))
    if view.trusted.flat[chose].sum() < 200:
        return plane
    plane = refine_plane(plane, _sample(view, chose, 3000, rng)[0])
    flat.flat[chose] = view.inverse_of(plane).flat[chose].clip(0)
    return plane


def _mostly(view: _View, on_plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where the known pixels nearby mostly lie on a plane."""
    size = len(view.depth) // 8 | 1
    return view.local_mean(on_plane & known, size) > 0.7 * view.local_mean(known, size) + 1e-3


def _fill_ceiling(view: _View, flat: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Put the ceiling in the upper pole, and in place of uncertain depth amid it or beyond it."""
    inverse = view.inverse_of(plane)
    residual = view.residual(inverse)
    pole = polar_angles(len(flat)) < _POLE
    current = np.where(flat > 0, flat, view.pixels.inverse.reshape(flat.shape))
    on_plane = np.abs(current - inverse) < 0.1 * inverse
    amid = _mostly(view, on_plane, view.trusted | (flat > 0))
    uncertain = (flat == 0) & ~view.trusted & (amid | ((view.depth > 0) & (residual < -2)))
    return np.where((inverse > 0) & (pole | uncertain), inverse, flat)


def _fill_floor(view: _View, flat: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Put the floor in the lower pole, in its gaps and in place of its reflections, but spare furniture."""
    inverse = view.inverse_of(plane)
    residual = view.residual(inverse)
    from_nadir = np.pi - polar_angles(len(flat))
    pole, seen = from_nadir < _POLE, view.depth > 0

    # Furniture is whatever stands clear of the floor in one large piece outside the pole. A tripod is not.
    raised = flat > 1.02 * inverse  # a region's own plane, such as a table top
    pieces = components((raised & pole) | (seen & (residual > 2) & (from_nadir > _BLIND_POLE)), view.wrap)
    outside = np.bincount(pieces.ravel(), view.pixels.weight * np.broadcast_to(~pole, flat.shape).ravel())
    furniture = (pieces > 0) & (outside > _MIN_FURNITURE)[pieces]

    furniture |= ~seen & (view.local_mean(furniture, 9) > 0.4)  # its small gaps are no view of the floor

    uncertain = (flat == 0) & np.where(seen, residual < -2, _mostly(view, residual < 2, seen))
    rim = seen & (np.abs(from_nadir - _POLE) < 0.1 * _POLE)
    if (furniture & rim).sum() > 0.8 * rim.sum():  # the camera stands on a table, or over a bed
        top = fit_level(view.pixels[(furniture & rim).ravel()], -1)
        inverse = inverse if top is None else np.where(pole, view.inverse_of(top), inverse)
    laid = np.where((inverse > 0) & (pole | uncertain), inverse, flat)
    return np.where(furniture, np.where(raised, flat, 0), laid)
