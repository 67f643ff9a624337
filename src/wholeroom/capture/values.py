"""Stored depth values, before any unit: their byte order, and the markers that stand for holes."""

import numpy as np

# The largest 16-bit values, as they come out of a conversion to floats with each usual scale.
_SATURATED = np.outer(
    [0x7FFF, 0xFFFF, 0x10000], 1 / np.array([1, 10, 100, 256, 512, 1e3, 4e3, 5e3, 8e3, 1e4])
)
_SAMPLED_ROWS = 24
_SMOOTHER = 8  # times; swapping real depth makes it about 100 times rougher
_MIN_LEVELS = 16  # a drawn scene of a few flat values shows nothing about their coding


def unswapped(pixels: np.ndarray) -> np.ndarray | None:
    """The image with its bytes swapped, if only then do neighbouring pixels have close values."""
    rows = pixels[:: -(-len(pixels) // _SAMPLED_ROWS)]
    # 16-bit numbers may have been widened since they were swapped.
    widened = rows.itemsize > 2 and bool(((rows >= 0) & (rows <= 0xFFFF) & (rows == np.rint(rows))).all())
    rows = rows.astype(np.uint16) if widened else rows
    if rows.itemsize not in (2, 4):
        return None
    bits = np.ascontiguousarray(rows).view(f"u{rows.itemsize}")
    edges = (bits[:, 1:] != bits[:, :-1]) & (bits[:, 1:] > 0) & (bits[:, :-1] > 0)
    if np.count_nonzero(edges) < 4 * _MIN_LEVELS:
        return None
    as_stored, as_swapped = (
        np.log(np.abs(np.diff(own.astype(float)))[edges]).mean() for own in (bits, bits.byteswap())
    )
    if as_stored - as_swapped < np.log(_SMOOTHER):
        return None
    # Values with an empty low byte also get closer when swapped, but they become too small for depth.
    levels = np.unique(without_missing(rows.byteswap()))
    if np.count_nonzero(levels > (1e-2 if rows.dtype.kind == "f" else 0xFF)) < _MIN_LEVELS:
        return None
    return (pixels.astype(np.uint16) if widened else pixels).byteswap()


def without_missing(pixels: np.ndarray) -> np.ndarray:
    """A copy with 0 for every marker of a hole."""
    if pixels.dtype in (np.uint8, np.uint16):
        stored = np.ascontiguousarray(pixels * (pixels != np.uint16(0xFFFF)))
    else:
        # Renderers write 1e10, or the largest number of their type, for the sky.
        far = 65504 if pixels.dtype == np.float16 else 1e9
        wide: np.ndarray = pixels.astype(np.float64 if pixels.dtype.itemsize > 4 else np.float32, order="C")
        wide[~((wide > 0) & (wide < far) & (wide != 0xFFFF))] = 0
        stored = wide.astype(np.float32 if pixels.dtype.kind == "f" else np.int32, copy=False)
    if pixels.itemsize > 1 and _is_marker(stored, largest := stored.max(), pixels.dtype):
        stored[stored == largest] = 0
    return stored


def _is_marker(stored: np.ndarray, largest: np.number, dtype: np.dtype) -> bool:
    """Whether the largest value is a saturated one, or is one constant far beyond all that was measured."""
    markers = _SATURATED if dtype.kind == "f" else _SATURATED[:, 0]
    if np.isclose(markers, largest, rtol=5e-4 if dtype == np.float16 else 2e-7, atol=0).any():
        return True
    far = stored > largest / 2
    if (count := np.count_nonzero(far)) < _MIN_LEVELS or count > np.count_nonzero(stored == largest):
        return False
    return len(np.unique(stored[~far][::7])) > 4 * _MIN_LEVELS
