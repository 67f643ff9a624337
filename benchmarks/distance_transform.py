"""The truncated distance transform beside the `edt` package, on the benchmark's grid and equal threads.

NUMBA_NUM_THREADS=2 python benchmarks/distance_transform.py
"""

import sys
from collections.abc import Callable

import edt
import numba
import numpy as np
from timing import compare

from wholeroom.volume.distance import TRUNCATION, squared_distance
from wholeroom.volume.grid import BENCHMARK_SHAPE, FINE

TARGET = 8  # times faster
ROUNDS = 7


def room_surface() -> np.ndarray:
    """A floor, two walls and the fronts and tops of boxes. The floor leaves no plane empty to be skipped."""
    rng = np.random.default_rng(0)
    mask = np.zeros([FINE * n for n in BENCHMARK_SHAPE], bool)
    mask[:, :, 2] = mask[:, 200] = mask[30] = True
    for x, y, width, length, height in rng.integers([30, 20, 20, 20, 20], [180, 160, 60, 40, 90], (8, 5)):
        mask[x : x + width, y, :height] = mask[x : x + width, y : y + length, height] = True
    return mask & (rng.random(mask.shape) < 0.7)


def main() -> int:
    threads, mask = numba.config.NUMBA_NUM_THREADS, room_surface()
    background = ~mask
    rivals: dict[str, Callable[[], np.ndarray]] = {
        "wholeroom": lambda: squared_distance(mask),
        "edt": lambda: edt.edtsq(background, parallel=threads),
    }
    if not np.array_equal(rivals["wholeroom"](), np.minimum(rivals["edt"](), TRUNCATION**2)):
        sys.exit("The two transforms disagree within the truncation.")

    print(f"{mask.shape} cells, {threads} thread(s), median of {ROUNDS}")
    print(f"Equal up to {TRUNCATION} cells; edt does not truncate.")
    return int(not compare(rivals, TARGET, rounds=ROUNDS))


if __name__ == "__main__":
    sys.exit(main())
