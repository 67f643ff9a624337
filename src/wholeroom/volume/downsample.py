"""Fine labels to voxel labels, by the benchmark's vote."""

import numpy as np
from numba import njit

from wholeroom._runtime.threads import in_slabs
from wholeroom.classes import UNKNOWN
from wholeroom.errors import InputError
from wholeroom.volume.grid import FINE

OCCUPIED_CELLS = 4  # of a voxel's 64


def downsample_labels(fine: np.ndarray) -> np.ndarray:
    """Labels uint8 (4X, 4Y, 4Z) to uint8 (X, Y, Z).

    A block with four or more cells of real classes takes the commonest of them, the lowest on a tie.
    Any other takes the commoner of 0 (empty) and 255 (ignore), 255 on a tie.

    Example:
        >>> downsample_labels(np.ones((240, 240, 144), np.uint8)).shape
        (60, 60, 36)
    """
    if fine.dtype != np.uint8 or fine.ndim != 3 or any(n % FINE for n in fine.shape):
        raise InputError(
            f"Fine labels must be uint8 with three sides that are multiples of {FINE}; "
            f"got {fine.dtype} {fine.shape}. Convert or pad them."
        )
    fine = np.ascontiguousarray(fine)
    coarse = np.empty([n // FINE for n in fine.shape], np.uint8)
    in_slabs(_vote, len(coarse), fine, fine.view(np.uint32), coarse)
    return coarse


@njit(cache=True, nogil=True)
def _vote(start: int, stop: int, fine: np.ndarray, words: np.ndarray, coarse: np.ndarray) -> None:
    height = coarse.shape[2]
    votes = np.zeros(256, np.int32)
    mixed = np.empty(height, np.uint32)
    for x in range(start, stop):
        for y in range(coarse.shape[1]):
            # One word holds a block's four cells along z, so sixteen words show whether it is uniform.
            first = coarse[x, y]
            for z in range(height):
                first[z] = fine[FINE * x, FINE * y, FINE * z]
            mixed[:] = 0
            for i in range(FINE):
                for j in range(FINE):
                    row = words[FINE * x + i, FINE * y + j]
                    for z in range(height):
                        mixed[z] |= row[z] ^ np.uint32(first[z] * 0x01010101)
            for z in range(height):
                if mixed[z]:
                    coarse[x, y, z] = _winner(fine, FINE * x, FINE * y, FINE * z, votes)


@njit(cache=True, inline="always")
def _winner(fine: np.ndarray, x: int, y: int, z: int, votes: np.ndarray) -> int:
    """The label of the block whose first cell is (x, y, z). `votes` comes and is left all zero."""
    highest = 0
    for i in range(FINE):
        for j in range(FINE):
            for k in range(FINE):
                label = int(fine[x + i, y + j, z + k])
                votes[label] += 1
                highest = max(highest, label if label != UNKNOWN else 0)
    if FINE**3 - votes[0] - votes[UNKNOWN] < OCCUPIED_CELLS:
        winner = 0 if votes[0] > votes[UNKNOWN] else UNKNOWN
    else:
        winner = 1
        for label in range(2, highest + 1):
            if votes[label] > votes[winner]:
                winner = label
    votes[: highest + 1] = 0
    votes[UNKNOWN] = 0
    return winner
