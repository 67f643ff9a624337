"""Points and normals of a depth image, on a coarse lattice that does not depend on its resolution."""

import cv2
import numpy as np

from wholeroom.cameras import Camera, back_project


def resample_depth(depth: np.ndarray, width: int, height: int) -> np.ndarray:
    """Depth on another pixel grid: averaged within a surface, never blended across an edge or a hole."""
    if depth.shape == (height, width):
        return depth
    mode = cv2.INTER_AREA if width < depth.shape[1] else cv2.INTER_LINEAR
    nearest = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    share = cv2.resize((depth > 0).astype(np.float32), (width, height), interpolation=mode)
    mean = cv2.resize(depth, (width, height), interpolation=mode) / np.maximum(share, 1e-6)
    return np.where(np.abs(mean - nearest) < 0.03 * nearest, mean, nearest)


def surface_normals(depth: np.ndarray, camera: Camera, reach: int = 2) -> np.ndarray:
    """Unit normals (H, W, 3) in the camera frame, facing it; zero at holes and edges.

    Tangents span `reach` pixels each way, and are averaged over as many.
    """
    points = back_project(depth, camera)
    tangents = []
    for axis in (0, 1):
        index = np.arange(depth.shape[axis])
        after, before = np.minimum(index + reach, index[-1]), np.maximum(index - reach, 0)
        far, near = depth.take(after, axis), depth.take(before, axis)
        smooth = (far > 0) & (near > 0) & (np.abs(far - near) < 0.08 * reach * depth)
        tangent = (points.take(after, axis) - points.take(before, axis)) * smooth[..., None]
        tangents.append(cv2.blur(tangent, (2 * reach - 1, 2 * reach - 1)))
    normals = np.cross(*tangents) * (depth > 0)[..., None]
    return normals / np.maximum(np.linalg.norm(normals, axis=-1, keepdims=True), 1e-12)
