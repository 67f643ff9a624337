"""The mistakes of a single frame, in a sequence: found on some frames, and corrected in all."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from wholeroom.capture import Frame
from wholeroom.capture.edges import edge_agreement
from wholeroom.completion.repair.clamping import far_plane, without_far_plane
from wholeroom.completion.repair.colour import find_misalignment
from wholeroom.completion.repair.encoding import Encoding, find_encoding
from wholeroom.completion.repair.focal import check_focal_length
from wholeroom.errors import InputError

_Finding = TypeVar("_Finding")
_QUORUM = 0.4  # of the samples; many views hold no evidence either way
_WITHOUT_COLOUR = 0.15  # the agreement of edges that corrected colour must reach to be worth keeping


class FrameRepair:
    """Corrects each frame of one sequence alike. It changes nothing until it has examined some."""

    def __init__(self) -> None:
        self._farthest, self._clamped = 0.0, False
        self._encoding: Encoding | None = None
        self._align: Callable[[Frame], Frame] | None = None

    def examine_depth(self, samples: Sequence[Frame]) -> None:
        """Find what the depth images hold. Refuses disparity."""
        samples = sorted(samples, key=lambda frame: -frame.depth.max())
        votes = Counter(_findings(find_encoding, [self._unclamped(frame) for frame in samples]))
        self._encoding = next(
            (found for found, n in votes.most_common(1) if n >= _QUORUM * len(samples)), None
        )

    def examine_colour(self, samples: Sequence[Frame]) -> None:
        """Find how the colour lies on the depth, and then refuse a focal length that does not fit them."""
        samples = [self.depth(frame) for frame in samples]
        coloured = [frame for frame in samples if frame.rgb is not None]

        def agreement(align: Callable[[Frame], Frame]) -> float:
            aligned = map(align, coloured)
            scores = [_WITHOUT_COLOUR if f.rgb is None else edge_agreement(f.depth, f.rgb) for f in aligned]
            return float(np.mean(scores))

        fixes = _findings(find_misalignment, coloured)
        align = max(fixes, key=agreement) if 2 * len(fixes) > len(coloured) else None
        _findings(check_focal_length, list(map(align, samples)) if align else samples)
        self._align = align

    def depth(self, frame: Frame) -> Frame:
        """The frame with only its depth corrected."""
        frame = self._unclamped(frame)
        return self._encoding.decode(frame) if self._encoding else frame

    def __call__(self, frame: Frame) -> Frame:
        frame = self.depth(frame)
        return self._align(frame) if self._align else frame

    def _unclamped(self, frame: Frame) -> Frame:
        """A far plane may first come into view at any time. It is the sequence's greatest depth."""
        if (farthest := float(frame.depth.max())) < self._farthest:
            return frame
        if farthest > self._farthest or not self._clamped:
            self._farthest, self._clamped = farthest, far_plane(frame) is not None
        return without_far_plane(frame, farthest) if self._clamped else frame


def _findings(find: Callable[[Frame], _Finding | None], samples: Sequence[Frame]) -> list[_Finding]:
    """What `find` finds in the samples. If it refuses a quorum of them, that is raised."""
    findings, refusals = [], []
    for frame in samples:
        try:
            findings.append(find(frame))
        except InputError as refusal:
            refusals.append(refusal)
    if refusals and len(refusals) >= _QUORUM * len(samples):
        raise refusals[len(refusals) // 2]
    return [found for found in findings if found is not None]
