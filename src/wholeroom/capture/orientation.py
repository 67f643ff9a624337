"""EXIF orientation. Phones tag the photograph as turned, and may or may not turn the depth."""

import cv2
import numpy as np

from wholeroom.capture.lens import same_shape
from wholeroom.errors import InputError

# For each tag: the quarter turns of `np.rot90` that make the image upright, after a left-right flip or none.
_TURNS = {1: 0, 2: 0, 3: 2, 4: 2, 5: 1, 6: 3, 7: 3, 8: 1}
_MIRRORED = (2, 4, 5, 7)


def upright(image: np.ndarray, orientation: int) -> np.ndarray:
    """The image as a viewer shows it."""
    image = image[:, ::-1] if orientation in _MIRRORED else image
    return np.ascontiguousarray(np.rot90(image, _TURNS[orientation]))


def quarter_turns(orientation: int) -> int:
    return _TURNS[orientation]


def depth_lies_as_stored(depth: np.ndarray, stored_rgb: np.ndarray, orientation: int) -> bool:
    """Whether depth lines up with the colour as stored, and not as shown. Refuses where that is unclear."""
    if orientation == 1:
        return False
    shown_rgb = upright(stored_rgb, orientation)
    (height, width), (rows, columns) = depth.shape, stored_rgb.shape[:2]
    if _TURNS[orientation] % 2 and not same_shape((width, height), (height, width)):
        as_stored = (width > height) == (columns > rows)
    else:
        stored, shown = _edge_agreement(depth, stored_rgb), _edge_agreement(depth, shown_rgb)
        if abs(stored - shown) < 0.05 or max(stored, shown) < 0.1:
            raise InputError(
                f"The colour image has an EXIF orientation ({orientation}), and the images do not show whether "
                "the depth is turned too. Save both upright, without the tag."
            )
        as_stored = stored > shown
    if as_stored and orientation in _MIRRORED:
        raise InputError(
            f"The colour image's EXIF orientation ({orientation}) mirrors it, but not the depth, so the room "
            "could come out mirrored. Save both upright and unmirrored, without the tag."
        )
    return as_stored


def _edge_agreement(depth: np.ndarray, rgb: np.ndarray) -> float:
    """The correlation of depth's edges with colour's, on a coarse grid that forgives parallax."""
    size = (96, 96)
    nearness = 1 / np.maximum(cv2.resize(fill_holes(depth), size, interpolation=cv2.INTER_AREA), 1e-6)
    colour = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    edges = []
    for image in (nearness[..., None], colour):
        strength = np.sqrt(np.hypot(*np.gradient(image, axis=(0, 1))).sum(2))
        # Only thin edges count: a slanted floor has a gradient everywhere.
        edges.append((strength - cv2.blur(strength, (9, 9))).ravel())
    return float(edges[0] @ edges[1] / (np.linalg.norm(edges[0]) * np.linalg.norm(edges[1]) + 1e-12))


def fill_holes(depth: np.ndarray) -> np.ndarray:
    """Each missing pixel takes the nearest measured one."""
    missing = depth == 0
    if not missing.any():
        return depth
    _, nearest = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return depth[~missing][nearest - 1]  # labels count the measured pixels in reading order
