"""Whether a depth image and a photograph line up, judged by their edges."""

import cv2
import numpy as np

_LATTICE = (128, 96)  # width and height; coarse enough to forgive parallax
_BORDER = 4  # cells; registration leaves borders that are no edge of the room
_CREASE_GAIN = 3.0


def edge_agreement(depth: np.ndarray, rgb: np.ndarray) -> float:
    """How well the edges of depth (H, W) and colour (h, w, 3) agree in place and in direction.

    It is within 0.08 of 0 for unrelated images, and from 0.2 to 0.6 for aligned images of a furnished room.
    """
    return correlation(depth_edges(depth), colour_edges(rgb))


def depth_edges(depth: np.ndarray) -> np.ndarray:
    """The jumps and creases of depth (H, W), as an edge field (96, 128, 2) for `correlation`."""
    sampled = cv2.resize(depth, (2 * _LATTICE[0], 2 * _LATTICE[1]), interpolation=cv2.INTER_NEAREST_EXACT)
    if not sampled.any():
        return np.zeros((*_LATTICE[::-1], 2), np.float32)
    inverse = 1 / cv2.resize(fill_holes(sampled).astype(np.float32), _LATTICE, interpolation=cv2.INTER_AREA)
    # On a plane the gradient of inverse depth is constant: it has a spike at a jump, and a step at a crease.
    gradient = _gradient(inverse)
    slope = [cv2.medianBlur(part, 5) for part in gradient]
    tensor = _doubled_angle(gradient[0] - slope[0], gradient[1] - slope[1])
    for part in slope:
        tensor += _CREASE_GAIN**2 * _doubled_angle(*_gradient(cv2.blur(part, (3, 3))))
    return _edge_field(tensor / inverse**2, 0.02)


def colour_edges(rgb: np.ndarray) -> np.ndarray:
    """The edges of uint8 colour (h, w, 3), as an edge field (96, 128, 2) for `correlation`."""
    step = max(rgb.shape[1] // (6 * _LATTICE[0]), 1)
    small = cv2.resize(rgb[::step, ::step], _LATTICE, interpolation=cv2.INTER_AREA)
    channels = np.sqrt(np.ascontiguousarray(small.transpose(2, 0, 1), np.float32) / 255)
    return _edge_field(np.sum([_doubled_angle(*_gradient(channel)) for channel in channels], 0), 0.03)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """The normalised correlation of two edge fields, from -1 to 1. It is 0 if either has no edges."""
    return float((first * second).sum() / (cv2.norm(first) * cv2.norm(second) + 1e-6))


def _gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, -1, 1, 0, scale=1 / 8), cv2.Sobel(image, -1, 0, 1, scale=1 / 8)


def _doubled_angle(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The gradient squared as a complex number (2, h, w), which is the same from either side of an edge."""
    return np.stack([x * x - y * y, 2 * x * y])


def _edge_field(tensor: np.ndarray, half_strength: float) -> np.ndarray:
    """Strong edges count little more than weak ones, and a direction that is common all round not at all."""
    strength = np.sqrt(cv2.magnitude(*tensor))
    inner = (slice(_BORDER, -_BORDER),) * 2
    field = cv2.merge(list(tensor / (strength * (strength + half_strength) + 1e-12)))[inner]
    bands = cv2.GaussianBlur(field, (0, 0), 1) - cv2.GaussianBlur(field, (17, 17), 4)
    return np.pad(bands, ((_BORDER, _BORDER), (_BORDER, _BORDER), (0, 0)))


def fill_holes(depth: np.ndarray) -> np.ndarray:
    """Each missing pixel takes the nearest measured one."""
    missing = depth == 0
    if not missing.any():
        return depth
    _, nearest = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return depth[~missing][nearest - 1]  # labels count the measured pixels in reading order
