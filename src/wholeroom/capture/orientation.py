"""EXIF orientation. Phones tag the photograph as turned, and may or may not turn the depth."""

import numpy as np

from wholeroom.capture.edges import edge_agreement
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
    shown_rgb = upright(stored_rgb, orientation)
    (height, width), (rows, columns) = depth.shape, stored_rgb.shape[:2]
    if _TURNS[orientation] % 2 and not same_shape((width, height), (height, width)):
        return (width > height) == (columns > rows)
    stored, shown = edge_agreement(depth, stored_rgb), edge_agreement(depth, shown_rgb)
    if abs(stored - shown) < 0.1 or max(stored, shown) < 0.1:
        raise InputError(
            f"The colour image has an EXIF orientation ({orientation}), and the images do not show whether "
            "the depth is turned too. Save both upright, without the tag."
        )
    return stored > shown


def refuse_mirrored(orientation: int) -> None:
    if orientation in _MIRRORED:
        raise InputError(
            f"The colour image's EXIF orientation ({orientation}) mirrors it, but not the depth, so the room "
            "could come out mirrored. Save both upright and unmirrored, without the tag."
        )
