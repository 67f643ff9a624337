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
from wholeroom.capture.sources import FileEntry
from wholeroom.classes import UNKNOWN
from wholeroom.errors import InputError
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.segmentation.inputs import Encoder, Shape
from wholeroom.learning.segmentation.legend import MaskOptions
from wholeroom.learning.segmentation.masks import Mask, read_mask
from wholeroom.models import SegmenterConfig


@dataclass(frozen=True, eq=False)
class Sample:
    cached: Path  # its file in the feature cache
    labels: np.ndarray | None  # uint8 (h, w): the model's outputs, or UNKNOWN

    @property
    def is_labelled(self) -> bool:
        return self.labels is not None and bool((self.labels != UNKNOWN).any())


def check_entries(
    entries: Sequence[FileEntry], encoder: Encoder, progress: Progress, *, unlabelled: bool = False
) -> list[Mask]:
    """The masks, at the network's size. Bad files are named, and missing masks unless `unlabelled`."""

    def checked(entry: FileEntry) -> Mask | None:
        shape = encoder.check(entry)
        if unlabelled and not entry.labels:
            return None
        mask = mask_of(entry, shape)
        places = cv2.resize(mask.places, encoder.grid(shape)[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return replace(mask, places=places)

    return [mask for mask in try_each(checked, entries, "checking", progress) if mask]


def mask_options(
    entries: Sequence[FileEntry],
    class_map: str | None,
    ignore: int | None,
    trained: SegmenterConfig | None = None,
) -> MaskOptions:
    """Frame folders hold our 11 classes, unless the user or the model has others."""
    ours = ignore is None and any(entry.depth for entry in entries) and (not trained or bool(trained.names))
    return MaskOptions(class_map or ("nyu11" if ours else None), ignore)


def mask_of(entry: FileEntry, shape: Shape) -> Mask:
    """Lined up with the entry's upright image, which has this shape."""
    if entry.labels is None:
        wanted = "labels.png" if entry.depth else f"masks/{entry.name}.png beside images/"
        raise InputError(f"{entry.path} has no mask. Add {wanted}, or move it away.")
    mask = read_mask(entry.labels)
    if not entry.depth and _orientation_of(entry.path) != 1 and _orientation_of(entry.labels) == 1:
        mask = _turned_with_photograph(mask, entry.path)
    if mask.places.shape != shape:
        raise InputError(
            f"{entry.labels} is {mask.places.shape[1]} x {mask.places.shape[0]}, but its image is "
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
