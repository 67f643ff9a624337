"""Check a data set from end to end, and hold its labels at the network's size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from wholeroom._runtime.progress import Progress
from wholeroom.capture import orientation
from wholeroom.capture.formats.decoding import decode
from wholeroom.capture.images import to_rgb
from wholeroom.errors import InputError
from wholeroom.learning.faults import try_each
from wholeroom.learning.segmentation.inputs import Encoder, Shape
from wholeroom.learning.segmentation.legend import Reading
from wholeroom.learning.segmentation.listing import Item, missing_mask
from wholeroom.learning.segmentation.masks import Mask, read_mask
from wholeroom.models import SegmenterConfig


@dataclass(frozen=True, eq=False)
class Sample:
    cached: Path  # its Input
    labels: np.ndarray | None  # uint8 (h, w): the model's outputs, or UNLABELLED


def check_items(
    items: Sequence[Item], encoder: Encoder, progress: Progress, *, unlabelled: bool = False
) -> list[Mask]:
    """The masks, at the network's size. Bad files are named, and missing masks unless `unlabelled`."""

    def checked(item: Item) -> Mask | None:
        shape = encoder.check(item)
        if unlabelled and not item.mask:
            return None
        mask = mask_of(item, shape)
        places = cv2.resize(mask.places, encoder.grid(shape)[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return replace(mask, places=places)

    return [mask for mask in try_each(checked, items, "checking", progress) if mask]


def reading_for(
    items: Sequence[Item], class_map: str | None, ignore: int | None, trained: SegmenterConfig | None = None
) -> Reading:
    """Frame folders hold our 11 classes, unless the user or the model has others."""
    ours = ignore is None and any(item.is_frame for item in items) and (not trained or bool(trained.names))
    return Reading(class_map or ("nyu11" if ours else None), ignore)


def mask_of(item: Item, shape: Shape) -> Mask:
    """Lined up with the item's upright image, which has this shape."""
    if item.mask is None:
        raise missing_mask(item)
    mask = read_mask(item.mask)
    if not item.is_frame and _orientation_of(item.source) != 1 and _orientation_of(item.mask) == 1:
        mask = _turned_with_photograph(mask, item.source)
    if mask.places.shape != shape:
        raise InputError(
            f"{item.mask} is {mask.places.shape[1]} x {mask.places.shape[0]}, but its image is "
            f"{shape[1]} x {shape[0]}. Save the mask at its image's size."
        )
    return mask


def _turned_with_photograph(mask: Mask, photograph: Path) -> Mask:
    """Some labelling tools obey a photograph's EXIF orientation, and some draw on its pixels as stored."""
    stored = decode(photograph, "colour")
    if sorted(mask.places.shape) != sorted(stored.size):
        return mask
    turned = orientation.upright(mask.places, stored.orientation)
    if np.array_equal(turned, mask.places):
        return mask
    try:
        steps = 1 + mask.places.astype(np.float32)  # outlines in a mask are like steps in depth
        as_stored = orientation.depth_lies_as_stored(steps, to_rgb(stored.pixels), stored.orientation)
    except InputError:
        raise InputError(
            f"{photograph} has an EXIF orientation, and it is not clear whether {mask.path} is turned too. "
            "Save both upright, without the tag."
        ) from None
    return replace(mask, places=turned) if as_stored else mask


def _orientation_of(path: Path) -> int:
    try:
        with Image.open(path) as image:
            return int(image.getexif().get(ExifTags.Base.Orientation) or 1)
    except (OSError, Image.DecompressionBombError):  # of a kind that only `decode` reads
        return 1
