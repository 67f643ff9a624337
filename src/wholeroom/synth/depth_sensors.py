"""What a real depth sensor would report, given the true depth."""

from collections.abc import Callable

import cv2
import numba
import numpy as np

from wholeroom.cameras import Camera, Panorama, pixel_rays
from wholeroom.errors import InputError

SENSORS = ("clean", "kinect", "inpainted", "lidar")

KINECT_FOCAL = 580.0  # pixels; every length on the image below is in these, and scaled to the camera's
KINECT_BASELINE = 0.075  # metres from the camera to the projector, along +x
KINECT_STEPS = 8 * KINECT_FOCAL * KINECT_BASELINE  # disparity at 1 m, in the sensor's eighths of a pixel
KINECT_RANGE = (0.45, 9.0)
LIDAR_WIDTH = 256
LIDAR_RANGE = 5.0


def measure(
    sensor: str,
    depth: np.ndarray,
    normals: np.ndarray,
    reflectance: np.ndarray,
    glass: np.ndarray,
    camera: Camera,
    rng: np.random.Generator,
    *,
    serial: int | None = None,
) -> np.ndarray:
    """Simulate a depth sensor's measurement of a rendered view.

    Args:
        sensor: One of `SENSORS`.
        depth: Ground-truth depth (H, W) in metres, 0 where nothing was hit.
        normals: Unit normals (H, W, 3) in the camera frame.
        reflectance: Albedo (H, W), from 0 to 1.
        glass: The mask (H, W) of glass and mirrors.
        camera: The view's camera.
        rng: Draws the noise.
        serial: Picks one device, whose calibration errors then stay the same from frame to frame. Without
            it, every call draws another device.

    Returns:
        Float32 depth (H, W) in metres, 0 where missing. A "lidar" image is at most 256 pixels wide.

    Example:
        >>> depth = measure("kinect", view.depth, view.normals, view.albedo.mean(-1), view.glass, camera, rng)
    """
    if sensor not in SENSORS:
        raise InputError(f"There is no `sensor` called {sensor!r}. Choose from {', '.join(SENSORS)}.")
    if depth.shape != (camera.height, camera.width):
        raise InputError(f"Depth is {depth.shape}, but the camera's is {(camera.height, camera.width)}.")
    depth = depth.astype(np.float32)
    if sensor == "clean":
        return depth
    device = rng if serial is None else np.random.default_rng(serial)
    reflectance = reflectance.astype(np.float32)
    if sensor == "lidar":
        return _lidar(depth * ((depth > 0) & ~glass), reflectance, camera, rng, device)

    rays = pixel_rays(camera)
    facing = np.abs(np.einsum("ijk,ijk->ij", rays, normals)) / np.sqrt(np.einsum("ijk,ijk->ij", rays, rays))
    focal = camera.width / (2 * np.pi) if isinstance(camera, Panorama) else abs(camera.fx)
    maps = depth, facing.astype(np.float32), reflectance, glass
    raw = _across_seam(lambda *images: _kinect(images, focal, rng, device), camera, *maps)
    if sensor == "kinect":
        return raw
    if not isinstance(camera, Panorama):
        _blank_border(raw, device)
    return _across_seam(lambda *images: _blur(_fill(*images), 0.75 * _scale(focal)), camera, raw, reflectance)


def _kinect(
    images: tuple[np.ndarray, ...], focal: float, rng: np.random.Generator, device: np.random.Generator
) -> np.ndarray:
    """Structured light: it matches a window of projected dots, and measures disparity in whole steps."""
    depth, facing, reflectance, glass = images
    shape, scale = depth.shape, _scale(focal)
    window = np.ones((2 * max(1, round(1.5 * scale)) + 1,) * 2, np.uint8)
    steps = np.divide(KINECT_STEPS, depth, out=np.zeros_like(depth), where=depth > 0)
    edges = cv2.morphologyEx(steps, cv2.MORPH_GRADIENT, window) > 0.06 * steps + 2
    thin = steps - cv2.morphologyEx(steps, cv2.MORPH_OPEN, window) > 0.04 * steps + 2
    shadow = _projector_shadow(depth, focal)

    # How hard the dots are to match: above about 1, the match fails.
    signal = (0.02 + reflectance) * facing * np.square(steps / KINECT_STEPS)
    weakness = np.minimum(device.uniform(0.0007, 0.002) / (signal + 1e-6), 3)
    difficulty = weakness + np.clip((0.24 - facing) * 8, 0, 2)
    difficulty += np.float32(device.uniform(0.4, 0.85)) * edges + np.float32(0.6) * thin
    difficulty += np.float32(2) * glass + np.float32(3) * shadow
    difficulty = _blur(difficulty, 1.2 * scale)
    difficulty *= 1 + 0.25 * _noise(shape, 5 * scale, rng) + 0.15 * _noise(shape, 30 * scale, rng)

    # The nearer surface wins a window that straddles an edge, so things come out a little fat.
    fattened = np.where(edges, cv2.dilate(steps, np.ones((3, 3), np.uint8)), steps)
    steps = np.where(_noise(shape, 8 * scale, rng) < 2 * scale - 1.2, fattened, steps)
    u, v = np.meshgrid(np.arange(shape[1], dtype=np.float32), np.arange(shape[0], dtype=np.float32))
    jitter = np.where(edges, np.float32(0.9 * scale), np.float32(0.3 * scale))
    u += jitter * _noise(shape, 4 * scale, rng)
    v += jitter * _noise(shape, 4 * scale, rng)
    nearest = cv2.remap(steps, u, v, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    blended = cv2.remap(steps, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    steps = np.where(np.abs(blended - nearest) < 0.5, blended, nearest)  # no points between two surfaces

    steps += device.uniform(0.15, 0.35) * (1 + np.minimum(weakness, 1)) * _noise(shape, 3.5 * scale, rng)
    steps += 0.3 * _noise(shape, 250 * scale, device)  # what calibration leaves of the lens's distortion
    band = (np.arange(shape[1]) * (12 / shape[1]) + device.random()).astype(int)
    steps += device.normal(0, 0.2, 14).astype(np.float32)[band]  # the chip matches in vertical bands
    measured = KINECT_STEPS / np.maximum(np.rint(steps), 1)
    in_range = (measured >= KINECT_RANGE[0]) & (measured <= KINECT_RANGE[1])
    return measured * (in_range & (difficulty < 1) & (depth > 0))


def _projector_shadow(depth: np.ndarray, focal: float) -> np.ndarray:
    """Pixels that something nearer, to their right, hides from the projector."""
    shift = np.divide(focal * KINECT_BASELINE, depth, out=np.zeros_like(depth), where=depth > 0)
    projector_column = np.arange(depth.shape[1], dtype=np.float32) - shift
    leftmost = np.minimum.accumulate(projector_column[:, ::-1], axis=1)[:, ::-1]
    return projector_column > leftmost + 0.25


def _blank_border(depth: np.ndarray, device: np.random.Generator) -> None:
    """Depth that is registered to a wider colour camera leaves the picture's rim unmeasured."""
    height, width = depth.shape
    top, bottom, left, right = device.uniform(0, [0.1, 0.03, 0.08, 0.08]) * (device.random() < 0.8)
    depth[: int(top * height)] = depth[height - int(bottom * height) :] = 0
    depth[:, : int(left * width)] = depth[:, width - int(right * width) :] = 0


def _lidar(
    depth: np.ndarray,
    guide: np.ndarray,
    camera: Camera,
    rng: np.random.Generator,
    device: np.random.Generator,
) -> np.ndarray:
    """A phone's depth: a few true ranges that a network makes dense, so it is smooth and has no holes."""
    width = min(camera.width, LIDAR_WIDTH)
    size = (width, max(1, round(camera.height * width / camera.width)))

    def densify(coarse: np.ndarray, guide: np.ndarray) -> np.ndarray:
        dense = _fill(coarse, guide)
        if min(dense.shape) >= 3:
            dense = cv2.medianBlur(dense, 3)  # thin things melt into what is behind them
        dense = _blur(dense, device.uniform(0.7, 1.3) * width / LIDAR_WIDTH)
        extrapolated = np.clip(dense - LIDAR_RANGE, 0, 3)  # past its range, the network has only the picture
        error = (0.003 + 0.015 * extrapolated) * _noise(dense.shape, width / 6, rng)
        error += 0.0012 * _noise(dense.shape, width / 40, rng) + device.normal(0, 0.003)
        return dense * (1 + error)

    return _across_seam(densify, camera, *_downsampled(depth, guide, size, 0.5))


def _downsampled(
    depth: np.ndarray, guide: np.ndarray, size: tuple[int, int], min_valid: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the valid depths, where they are more than a fraction of a pixel, and the mean guide."""
    images = (depth > 0).astype(np.float32), depth, guide
    valid, total, guide = (cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images)
    return np.divide(total, valid, out=np.zeros_like(total), where=valid > min_valid), guide


def _fill(depth: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Fill holes by diffusion that slows at the edges of `guide`, coarse to fine."""
    holes = depth <= 0
    if holes.all() or not holes.any():
        return depth
    height, width = depth.shape
    coarse = _fill(*_downsampled(depth, guide, ((width + 1) // 2, (height + 1) // 2), 0))
    filled = np.where(holes, cv2.resize(coarse, (width, height)), depth)
    _diffuse(filled, np.ascontiguousarray(guide), np.argwhere(holes))
    return filled


@numba.njit(cache=True, fastmath=True)
def _diffuse(depth: np.ndarray, guide: np.ndarray, holes: np.ndarray) -> None:
    height, width = depth.shape
    for sweep in range(8):
        for index in range(len(holes)):
            # Sweeping both ways keeps depth from drifting towards one corner.
            hole = index if sweep % 2 else len(holes) - 1 - index
            v, u = holes[hole, 0], holes[hole, 1]
            total = weights = 0.0
            for row, column in ((v - 1, u), (v + 1, u), (v, u - 1), (v, u + 1)):
                if 0 <= row < height and 0 <= column < width:
                    weight = 1 / (1e-3 + (guide[row, column] - guide[v, u]) ** 2)
                    total += weight * depth[row, column]
                    weights += weight
            depth[v, u] = total / weights


def _across_seam(effect: Callable[..., np.ndarray], camera: Camera, *images: np.ndarray) -> np.ndarray:
    """Apply `effect` so that a panorama's left and right edges see each other."""
    if not isinstance(camera, Panorama):
        return effect(*images)
    pad = images[0].shape[1] // 16 + 1
    wide = effect(*(np.pad(image, ((0, 0), (pad, pad)), mode="wrap") for image in images))
    return np.ascontiguousarray(wide[:, pad:-pad])


def _scale(focal: float) -> float:
    """The camera's pixels to one of the sensor's."""
    return focal / KINECT_FOCAL


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def _noise(shape: tuple[int, ...], grain: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise of about unit variance, in blobs `grain` pixels across."""
    if grain <= 1:
        return rng.standard_normal(shape, np.float32)
    coarse = rng.standard_normal((int(shape[0] / grain) + 2, int(shape[1] / grain) + 2), np.float32)
    return 1.15 * cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)
