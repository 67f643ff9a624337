"""Depth that is clamped at a far plane, as simulators and some drivers store what is out of range."""

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.capture import Frame
from wholeroom.completion.repair.encoding import has_raw_kinect_holes
from wholeroom.completion.repair.planes import coarse, flat_patches

_MIN_FRACTION = 0.01  # of the image
_MIN_EXCESS = 3  # times as many pixels as hold any of the next lower values
_SQUARE = np.radians(1)  # the most that a rendered plane is off the camera's axes, and still square to them
_MAX_OBLIQUE = 0.4  # the fraction of the surfaces round a true wall that may be oblique to it


def far_plane(frame: Frame) -> float | None:
    """The depth in metres at which the frame is clamped, if it is."""
    sample = frame.depth[:: len(frame.depth) // 120 + 1, :: frame.depth.shape[1] // 160 + 1]
    far = sample.max()
    count, nearer = np.count_nonzero(sample == far), sample[(sample > 0) & (sample < far)]
    if count < _MIN_FRACTION * sample.size or not len(nearer) or has_raw_kinect_holes(frame):
        return None
    # A sensor with coarse steps spreads a true wall over several of them.
    if count < _MIN_EXCESS * np.unique(nearer, return_counts=True)[1][-3:].max():
        return None
    return None if _could_be_a_wall(frame, far) else float(far)


def without_far_plane(frame: Frame, far: float) -> Frame:
    kept = frame.depth < far
    return frame.corrected(
        f"The depth was clamped at {far:.3g} m. Those pixels were read as missing, and not as a wall.",
        depth=frame.depth * kept,
        stored=None if frame.stored is None else frame.stored * kept,
    )


def _could_be_a_wall(frame: Frame, far: float) -> bool:
    """A wall has one depth only in a rendering that faces it, and so is square to the room."""
    small = coarse(without_far_plane(frame, far))
    if not isinstance(small.camera, Pinhole):
        return False
    normals, depths, areas = flat_patches(small.depth, small.camera)
    facing = np.abs(normals[:, 2])
    oblique = (facing > np.sin(_SQUARE)) & (facing < np.cos(_SQUARE))
    weights = areas * (depths / far) ** 4  # the surfaces that run into it say most
    return bool(weights[oblique].sum() <= _MAX_OBLIQUE * weights.sum())
