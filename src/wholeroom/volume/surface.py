"""Points and normals of a depth image, on a coarse lattice that does not depend on its resolution."""

import cv2
import numpy as np

from wholeroom.cameras import Camera, pixel_rays


def resample_depth(depth: np.ndarray, width: int, height: int) -> np.ndarray:
    """Depth on another pixel grid: averaged within a surface, never blended across an edge or a hole."""
    if depth.shape == (height, width):
        return depth
    mode = cv2.INTER_AREA if width < depth.shape[1] else cv2.INTER_LINEAR
    nearest = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    fraction = cv2.resize((depth > 0).astype(np.float32), (width, height), interpolation=mode)
    mean = cv2.resize(depth, (width, height), interpolation=mode) / np.maximum(fraction, 1e-6)
    return np.where(np.abs(mean - nearest) < 0.03 * nearest, mean, nearest)


def surface_normals(depth: np.ndarray, camera: Camera, reach: int = 2) -> np.ndarray:
    """Unit normals (H, W, 3) in the camera frame, facing it; zero at holes and edges.

    Tangents span `reach` pixels each way, and are averaged over as many.
    """
    # Planes of x, y, z and depth: NumPy is several times slower along a last axis of three.
    planes = np.stack([*(pixel_rays(camera)[..., axis] * depth for axis in range(3)), depth])
    planes = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)), "edge")
    span, inner, tangents = 2 * reach, slice(reach, -reach), []
    for after, before in (
        (planes[:, span:, inner], planes[:, :-span, inner]),
        (planes[:, inner, span:], planes[:, inner, :-span]),
    ):
        step = after - before
        smooth = (after[3] > 0) & (before[3] > 0) & (np.abs(step[3]) < 0.08 * reach * depth)
        tangents.append([cv2.blur(part * smooth, (span - 1, span - 1)) for part in step[:3]])
    (a, b, c), (d, e, f) = tangents
    x, y, z = b * f - c * e, c * d - a * f, a * e - b * d
    scale = (depth > 0) / np.maximum(np.sqrt(x * x + y * y + z * z), 1e-12)
    return np.stack([x * scale, y * scale, z * scale], -1)
