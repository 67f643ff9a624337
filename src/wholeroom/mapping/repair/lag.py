"""Colour that runs some frames ahead of its depth, or behind it."""

from collections.abc import Callable
from functools import cache

import numpy as np

from wholeroom.capture import Frame
from wholeroom.capture.edges import colour_edges, correlation, depth_edges

_MAX_LAG, _PROBES = 12, (1, 3, 7)  # frames
_FLAT = 0.02  # a relative change in correlation that is only noise
_ALIGNED, _UNRELATED = 0.2, 0.15  # correlations of edges
_CLEAR_LEAD = 1.15  # times the correlation of the colour as it is paired
_DECISIVE = 0.03  # a difference in correlation; a camera that stands still makes none


def find_lag(samples: dict[int, Frame], read_depth: Callable[[int], Frame | None], count: int) -> int:
    """How many frames later the depth is that each colour image shows. It is 0 unless that is clear.

    `samples` are some of the `count` frames by their indices, and `read_depth` gives any, or None.
    """
    colours = {index: colour_edges(frame.rgb) for index, frame in samples.items() if frame.rgb is not None}
    if len(colours) < 3 or not (reach := min(_MAX_LAG, count // 4)):
        return 0

    @cache
    def edges(index: int) -> np.ndarray | None:
        frame = samples.get(index) or (read_depth(index) if 0 <= index < count else None)
        return None if frame is None else depth_edges(frame.depth)

    def agreements(lag: int) -> np.ndarray:
        depths = ((edges(index + lag), colour) for index, colour in colours.items())
        return np.array([np.nan if depth is None else correlation(depth, colour) for depth, colour in depths])

    own = agreements(0)

    def gain(lag: int) -> float:
        return float(np.nansum(agreements(lag) - own) / len(own))

    # A clear peak at no lag spares most videos the search. The slower the camera, the wider that peak is.
    for step in _PROBES if own.mean() > _ALIGNED else ():
        if max(gain(-step), gain(step)) > _FLAT * own.mean():
            break
        peaked = own > _CLEAR_LEAD * np.fmax(agreements(-step), agreements(step))
        if peaked.mean() > 0.5 or step == _PROBES[-1]:
            return 0
    lag = max(range(-reach, reach + 1), key=gain)
    better, worse = (np.count_nonzero(sign * (agreements(lag) - own) > _DECISIVE) for sign in (1, -1))
    clear = own.mean() + gain(lag) > max(_UNRELATED, _CLEAR_LEAD * own.mean())
    return lag if clear and better >= 3 + 2 * worse else 0


def describe_lag(lag: int) -> str:
    frames = f"{abs(lag)} frame{'s' * (abs(lag) > 1)}"
    return (
        f"The colour ran {frames} {'ahead of' if lag > 0 else 'behind'} the depth. "
        "Each depth image was paired with the colour that shows it."
    )
