"""Mend stereo depth with what is known of rooms: plain surfaces are flat, and follow the room's axes."""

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
    polish,
)
from wholeroom.stereo.regions import FAINT_EDGES, PLAIN_EDGES, find_regions
from wholeroom.stereo.sphere import components, polar_angles, seamless
from wholeroom.volume.axes import room_axes
from wholeroom.volume.surface import resample_depth

_WORKING_PIXELS = 1024 * 512
_SMALLEST_REGION = 3e-4  # of the image
_SAMPLES = 500  # of a region's trusted pixels, and as many of its others
_DOUBT = 0.1  # what a pixel far from any edge counts, against one near an edge
_POLE, _BLIND_POLE = np.radians(30), np.radians(12)  # depth is poor within the first, worthless in the second
_SMALLEST_FURNITURE = 1.5e-3  # of the view


@dataclass(frozen=True)
class _View:
    """The depth being mended. `pixels` holds every pixel, row by row; missing ones have inverse 0."""

    depth: np.ndarray  # (H, W)
    pixels: Samples  # weighted by their share of the view
    trusted: np.ndarray  # (H, W)
    ring: bool

    def inverse_of(self, plane: np.ndarray) -> np.ndarray:
        return (self.pixels.rays @ plane.astype(np.float32)).reshape(self.depth.shape)

    def misfit(self, inverse: np.ndarray) -> np.ndarray:
        return self.pixels.misfit(inverse.ravel()).reshape(self.depth.shape)

    def around(self, image: np.ndarray, size: int) -> np.ndarray:
        """The mean over a square about each pixel."""
        return seamless(lambda ring: cv2.blur(ring, (size, size)), image.astype(np.float32), size)


def enhance(
    depth: np.ndarray,
    rgb: np.ndarray | None,
    camera: Camera,
    world_from_camera_rotation: np.ndarray | None = None,
) -> np.ndarray:
    """Stereo depth (H, W) in metres, 0 where missing, with false matches dropped and plain surfaces flat.

    `rgb` is the same view at any resolution. The rotation (3, 3) levels the camera and turns it to the
    walls; without one, it is found from the depth. A panorama's poles are refilled from its floor and
    ceiling. The result is float32, of the same shape, and always the same for the same input.
    """
    if depth.shape != (camera.height, camera.width):
        raise InputError(
            f"the depth has shape {depth.shape} but the camera is {camera.width} x {camera.height}: "
            "give the camera of this depth image"
        )
    if rgb is not None and (rgb.dtype != np.uint8 or rgb.shape[2:] != (3,)):
        raise InputError(f"the colour is {rgb.dtype} {rgb.shape}: give uint8 RGB of shape (H, W, 3)")
    depth = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
    ring = isinstance(camera, Panorama)
    scale = min(1, np.sqrt(_WORKING_PIXELS / depth.size))
    small = camera.resized(round(camera.width * scale), round(camera.height * scale))
    measured = drop_speckles(resample_depth(depth, small.width, small.height), ring)
    if np.count_nonzero(measured) < 100:
        return depth
    if rgb is not None:
        method = cv2.INTER_AREA if len(rgb) > small.height else cv2.INTER_CUBIC
        rgb = cv2.resize(rgb, (small.width, small.height), interpolation=method)
    scales = [] if rgb is None else [find_regions(rgb, edges, ring) for edges in (PLAIN_EDGES, FAINT_EDGES)]
    trusted = scales[-1][0] if scales else _steady(measured)
    if world_from_camera_rotation is None:
        world_from_camera_rotation = room_axes(measured, small)[0]
    view = _view(measured, trusted, small, world_from_camera_rotation)

    random = np.random.default_rng(0)
    floor, ceiling = _levels(view, random) if ring else (None, None)
    shell = np.reshape([plane for plane in (floor, ceiling) if plane is not None], (-1, 3))
    flat = np.zeros_like(measured)  # the inverse depth of the planes laid so far
    usable = (measured > 0) & (_from_poles(view) > 0.8 * _POLE if ring else True)
    for near_edges, regions in scales:
        _flatten_regions(replace(view, trusted=near_edges & usable), regions, shell, flat, random)
    flat[_hidden_by(view, flat)] = 0
    if ceiling is not None:
        flat = _lay_ceiling(view, flat, _settle(view, flat, ceiling, random))
    if floor is not None:
        flat = _lay_floor(view, flat, _settle(view, flat, floor, random))
    mended = np.where(flat > 0, 1 / np.maximum(flat, 1e-6), measured)
    mended = fill_holes(mended, rgb, small.height // 24, ring)

    # Where nothing was changed, keep the detail of the full resolution.
    mended, flat = (enlarge(image, camera.width, camera.height) for image in (mended, flat))
    return np.where((flat == 0) & (np.abs(depth - mended) < 0.03 * mended), depth, mended)


def _steady(depth: np.ndarray) -> np.ndarray:
    """Where depth is unbroken and smooth: false matches come ragged."""
    window = np.ones((5, 5), np.uint8)
    return cv2.erode(depth, window) > 0.9 * cv2.dilate(depth, window)


def _view(depth: np.ndarray, trusted: np.ndarray, camera: Camera, world_from_camera: np.ndarray) -> _View:
    ring = isinstance(camera, Panorama)
    rays = pixel_rays(camera).reshape(-1, 3) @ world_from_camera.T.astype(np.float32)
    inverse = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
    # Part of the error is a fixed share of a pixel, and part is the surface not being quite flat.
    tolerance = (0.025 if ring else 0.01) * (inverse + np.median(inverse[depth > 0]))
    area = np.ones_like(depth) * (np.sin(polar_angles(len(depth))) if ring else 1)
    pixels = Samples(rays, inverse.ravel(), tolerance.ravel(), area.ravel() / area.sum())
    return _View(depth, pixels, trusted & (depth > 0), ring)


def _draw(
    view: _View, indices: np.ndarray, count: int, random: np.random.Generator
) -> tuple[Samples, np.ndarray]:
    """Up to `count` trusted and `count` other measured pixels, weighted as all that they stand for."""
    trusted = view.trusted.ravel()[indices]
    near, far = indices[trusted], indices[~trusted & (view.pixels.inverse[indices] > 0)]
    picks = [random.choice(group, min(count, len(group)), replace=False) for group in (near, far)]
    picked = np.concatenate(picks)
    samples = view.pixels[picked]
    is_near = np.arange(len(samples.weight)) < len(picks[0])
    # However wide a plain surface is, its doubtful middle must not outvote its edges.
    totals = len(near), min(_DOUBT * len(far), 0.5 * len(near) + 1)
    samples.weight[:] *= np.where(is_near, *(t / max(len(p), 1) for t, p in zip(totals, picks, strict=True)))
    return samples, picked


def _from_poles(view: _View) -> np.ndarray:
    """Each row's angle (H, 1) from the nearer pole."""
    return np.pi / 2 - np.abs(polar_angles(len(view.depth)) - np.pi / 2)


def _levels(view: _View, random: np.random.Generator) -> tuple[np.ndarray | None, np.ndarray | None]:
    usable = np.flatnonzero((_from_poles(view) > 0.8 * _POLE) & (view.depth > 0))
    rise = view.pixels.rays[usable, 2]
    below, above = (_draw(view, usable[sign * rise > 0.2], 3000, random)[0] for sign in (-1, 1))
    return fit_floor(below), fit_level(above, 1)


def _flatten_regions(
    view: _View, regions: np.ndarray, shell: np.ndarray, flat: np.ndarray, random: np.random.Generator
) -> None:
    """Write each region's planes into `flat`, unless those already there fit it about as well."""
    order = np.argsort(regions.ravel(), kind="stable")
    sizes = np.bincount(regions.ravel())
    ends = np.cumsum(sizes)
    for number in np.flatnonzero(sizes[1:] > _SMALLEST_REGION * regions.size) + 1:
        indices = order[ends[number - 1] : ends[number]]
        samples, picked = _draw(view, indices, _SAMPLES, random)
        anchors = samples[view.trusted.flat[picked]]
        if len(anchors.weight) < 12:
            continue
        spread = random.choice(indices, _SAMPLES // 2)
        farthest = 0.75 * float(np.quantile(anchors.inverse, 0.03))
        region = Region(samples, anchors, view.pixels.rays[spread], farthest)
        loss = region.loss(flat.flat[np.concatenate([picked, spread])])
        if loss < 0.7 or (planes := fit_region(region, shell, random)) is None:
            continue
        if region.loss(nearest_surface(planes, region.rays)) < 0.5 * loss:
            surface = nearest_surface(planes, view.pixels.rays[indices])
            if near_axes(planes):
                flat.flat[indices] = np.where(surface > farthest, surface, 0)
            else:  # a slanting surface keeps its own depth, which no floor or ceiling may then replace
                own = view.pixels[indices]
                kept = (np.abs(own.misfit(surface)) < 1.5) & (flat.flat[indices] == 0)
                flat.flat[indices[kept]] = own.inverse[kept]


def _hidden_by(view: _View, flat: np.ndarray) -> np.ndarray:
    """Large, smooth surfaces in front of the planes: furniture of the same colour as its background."""
    in_front = (flat > 0) & (view.misfit(flat) > 2)
    dense = view.around(view.depth > 0, len(flat) // 16 | 1) > 0.8  # false patches come amid gaps
    pieces = components(in_front & dense & _steady(view.depth), view.ring)
    sizes = np.bincount(pieces.ravel(), view.pixels.weight)
    cores = (pieces > 0) & (sizes > _SMALLEST_FURNITURE)[pieces]
    return (view.around(cores, 9) > 0.01) & (in_front | (view.depth == 0))


def _settle(view: _View, flat: np.ndarray, plane: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Refit a level to the regions that chose it, in `flat` too: at first, the walls' rims pulled on it."""
    chose = np.flatnonzero((flat > 0) & np.isclose(flat, view.inverse_of(plane), rtol=1e-4, atol=0))
    if view.trusted.flat[chose].sum() < 200:
        return plane
    plane = polish(plane, _draw(view, chose, 3000, random)[0])
    flat.flat[chose] = view.inverse_of(plane).flat[chose].clip(0)
    return plane


def _mostly(view: _View, on_plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where the known pixels nearby mostly lie on a plane."""
    size = len(view.depth) // 8 | 1
    return view.around(on_plane & known, size) > 0.7 * view.around(known, size) + 1e-3


def _lay_ceiling(view: _View, flat: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Put the ceiling in the upper pole, and in place of doubtful depth amid it or beyond it."""
    inverse = view.inverse_of(plane)
    misfit = view.misfit(inverse)
    pole = polar_angles(len(flat)) < _POLE
    on_plane = (
        np.abs(np.where(flat > 0, flat, view.pixels.inverse.reshape(flat.shape)) - inverse) < 0.1 * inverse
    )
    amid = _mostly(view, on_plane, view.trusted | (flat > 0))
    doubtful = (flat == 0) & ~view.trusted & (amid | ((view.depth > 0) & (misfit < -2)))
    return np.where((inverse > 0) & (pole | doubtful), inverse, flat)


def _lay_floor(view: _View, flat: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Put the floor in the lower pole, in its gaps and in place of its reflections, but spare furniture."""
    inverse = view.inverse_of(plane)
    misfit = view.misfit(inverse)
    from_nadir = np.pi - polar_angles(len(flat))
    pole, seen = from_nadir < _POLE, view.depth > 0

    # Furniture is whatever stands clear of the floor in one large piece outside the pole. A tripod is not.
    raised = flat > 1.02 * inverse  # a region's own plane, such as a table top
    pieces = components((raised & pole) | (seen & (misfit > 2) & (from_nadir > _BLIND_POLE)), view.ring)
    outside = np.bincount(pieces.ravel(), view.pixels.weight * np.broadcast_to(~pole, flat.shape).ravel())
    furniture = (pieces > 0) & (outside > _SMALLEST_FURNITURE)[pieces]

    furniture |= ~seen & (view.around(furniture, 9) > 0.4)  # its small gaps are no view of the floor

    doubtful = (flat == 0) & np.where(seen, misfit < -2, _mostly(view, misfit < 2, seen))
    rim = seen & (np.abs(from_nadir - _POLE) < 0.1 * _POLE)
    if (furniture & rim).sum() > 0.8 * rim.sum():  # the camera stands on a table, or over a bed
        top = fit_level(view.pixels[(furniture & rim).ravel()], -1)
        inverse = inverse if top is None else np.where(pole, view.inverse_of(top), inverse)
    laid = np.where((inverse > 0) & (pole | doubtful), inverse, flat)
    return np.where(furniture, np.where(raised, flat, 0), laid)
