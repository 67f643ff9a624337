"""What the values in a data set's masks mean. One mask cannot tell: 255 may be the subject, or unlabelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wholeroom.capture.sources import refuse
from wholeroom.classes import UNKNOWN
from wholeroom.errors import InputError
from wholeroom.learning.segmentation.class_maps import class_map_named
from wholeroom.learning.segmentation.masks import JPEG_ERROR, WHITE, Mask, unpacked
from wholeroom.models import SegmenterConfig

_SHADE_GAP = 32  # grey levels at least this far apart were chosen to be seen, and white is then a class too


@dataclass(frozen=True)
class MaskOptions:
    """What the user says of the masks."""

    class_map: str | None = None  # one of CLASS_MAPS
    ignore: int | None = None  # the id that means unlabelled

    def __post_init__(self) -> None:
        if self.class_map:
            class_map_named(self.class_map)
        if self.ignore is not None and self.ignore not in range(256):
            raise InputError("`ignore` is the class id that means unlabelled, from 0 to 255.")


def with_classes(config: SegmenterConfig, masks: Sequence[Mask], options: MaskOptions) -> SegmenterConfig:
    """`config` with an output for each class of these masks."""
    config = replace(
        config, names=(), colours=(), ignore=None if options.ignore == UNKNOWN else options.ignore
    )
    if options.class_map:
        names = class_map_named(options.class_map).names
        return replace(config, ids=tuple(range(1, len(names) + 1)), names=names, ignore=0)
    if _are_painted(masks):
        fault = "holds class ids, but other masks are in colours. Save all the same way."
        refuse(f"{mask.path} {fault}" for mask in masks if mask.is_dim)
        colours = _distinct_colours(masks)
        ids = set(range(len(colours)))
    else:
        colours = []
        ids = {int(own) for mask in masks for own in mask.ids} - {options.ignore}  # type: ignore[union-attr]
        if _are_binary(masks, options.ignore):
            ids = {min(own, 1) for own in ids}
        elif len(ids) > 1 and np.diff(sorted(ids)).min() < _SHADE_GAP:
            ids -= {UNKNOWN}
    if not 2 <= len(ids) < UNKNOWN:
        raise InputError(
            f"The masks, such as {masks[0].path}, must hold from 2 to 254 classes in all, and they hold "
            f"{len(ids)}. Give masks of 0 and 255, or of class ids."
        )
    return replace(config, ids=tuple(sorted(ids)), colours=tuple(colours))


def outputs_of(config: SegmenterConfig, masks: Sequence[Mask], options: MaskOptions) -> list[np.ndarray]:
    """For each mask, the model's output for each of its values, or UNKNOWN: a table for its `places`."""
    ignore = config.ignore if options.ignore is None else options.ignore
    binary = config.ids == (0, 1) and not config.colours and _are_binary(masks, ignore)
    meaning = {UNKNOWN: UNKNOWN} | {own: output for output, own in enumerate(config.ids)}
    if options.class_map:
        class_map = class_map_named(options.class_map)
        if class_map.names != config.names:
            raise InputError(f"The model's classes are not those of {options.class_map}. Give another map.")
        meaning = {UNKNOWN: UNKNOWN, 0: UNKNOWN} | dict(enumerate(np.array(class_map.ids) - 1, 1))
    meaning |= ({WHITE: 1} if binary else {}) | ({} if ignore is None else {ignore: UNKNOWN})
    tables, faults = [], []
    for mask in masks:
        if config.colours and not mask.is_dim:
            values = [f"the colour #{own:06x}" for own in mask.colours]
            table = [meaning.get(_nearest(own, config.colours)) for own in mask.colours]
        elif mask.ids is None:
            values, table = ["colours in place of ids"], [None]
        else:
            values, table = [f"the class id {own}" for own in mask.ids], [meaning.get(i) for i in mask.ids]
        if None in table:
            faults.append(
                f"{mask.path} holds {values[table.index(None)]}, which is not of the model's classes. "
                "Mend it, or give the `class_map` or `ignore` that it was labelled with."
            )
        tables.append(np.array([own or 0 for own in table], np.uint8))
    refuse(faults)
    return tables


def _are_painted(masks: Sequence[Mask]) -> bool:
    """Whether colours tell the classes. So they do where each file has ordered its own palette."""
    if any(mask.ids is None for mask in masks):
        return True
    pairs = {pair for mask in masks for pair in zip(mask.ids, mask.colours, strict=True)}  # type: ignore[arg-type]
    ids, colours = (set(part) for part in zip(*pairs, strict=True))
    return len(pairs) > max(len(ids), len(colours))


def _are_binary(masks: Sequence[Mask], ignore: int | None) -> bool:
    """Whether 255 is the subject."""
    held = [set() if mask.ids is None else set(mask.ids.tolist()) - {ignore} for mask in masks]
    ids = set().union(*held)
    if ids == {0, 1, WHITE} and ignore is None and not any(own >= {1, WHITE} for own in held):
        one, white = (
            next(m.path for m, own in zip(masks, held, strict=True) if i in own) for i in (1, WHITE)
        )
        raise InputError(
            f"{one} marks its subject with 1, and {white} has 255, which may be the subject or unlabelled. "
            "Save all masks the same way, or give `ignore=255`."
        )
    return ids <= {0, WHITE} and ignore != WHITE


def _distinct_colours(masks: Sequence[Mask]) -> list[int]:
    colours = sorted({int(colour) for mask in masks if not mask.lossy for colour in mask.colours})
    for colour in (int(colour) for mask in masks if mask.lossy for colour in mask.colours):
        if not colours or _nearest(colour, colours) < 0:
            colours.append(colour)
    # Rounded, so that compression cannot change the order.
    return sorted(colours, key=lambda colour: (np.rint(unpacked(np.array(colour)) / 64).tolist(), colour))


def _nearest(colour: int, colours: Sequence[int]) -> int:
    """The index of the one that it could be, or -1."""
    distances = np.abs(unpacked(np.array(colours)) - unpacked(np.array(colour))).max(1)
    return int(distances.argmin()) if distances.min() <= JPEG_ERROR else -1
