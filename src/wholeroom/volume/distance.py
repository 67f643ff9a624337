"""The exact Euclidean distance transform, truncated.

Squared distance is separable: one pass along each axis takes `min over k of (value[i + k] + k²)`. Truncation
bounds k and keeps every value in a byte, so each pass is a few saturating adds and minima over flat memory,
which compile to vector instructions of 32 cells or more.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, uint8
from numba.extending import intrinsic

from wholeroom._runtime.threads import in_slabs
from wholeroom.errors import InputError

TRUNCATION = 12  # cells: 0.24 m at 2 cm
MAX_TRUNCATION = 15  # the largest whose square fits a byte
BLOCK = 8192  # cells worked on at a time, so that they stay in the first-level cache


def squared_distance(mask: np.ndarray, truncation: int = TRUNCATION) -> np.ndarray:
    """Squared distance in cells to the nearest true cell of `mask` (X, Y, Z): uint8, at most truncation²."""
    if mask.ndim != 3:
        raise InputError(f"The mask must have three axes; got shape {mask.shape}.")
    check_truncation(truncation)
    cells = np.ascontiguousarray(mask, dtype=bool).view(np.uint8)
    planar, result = np.empty_like(cells), np.empty_like(cells)
    count, plane = len(cells), cells.shape[1] * cells.shape[2]
    in_slabs(_within_planes, count, cells, truncation, planar)
    in_slabs(_across_planes, count, planar.reshape(count, plane), truncation, result.reshape(count, plane))
    return result


def check_truncation(truncation: int) -> None:
    if not 1 <= truncation <= MAX_TRUNCATION:
        raise InputError(f"The truncation must be 1 to {MAX_TRUNCATION} cells; got {truncation}.")


@intrinsic
def _saturating_add(typing_context: Any, a: Any, b: Any) -> Any:
    """Numba widens `a + b` to 64 bits, which would leave 4 cells to a vector instead of 32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte = arguments[0].type
        function_type = ir.FunctionType(byte, [byte, byte])
        return builder.call(
            builder.module.declare_intrinsic("llvm.uadd.sat", [byte], function_type), arguments
        )

    return uint8(uint8, uint8), generate


@njit(cache=True, nogil=True)
def _relax(best: np.ndarray, before: np.ndarray, after: np.ndarray, step: int) -> None:
    """Lower `best` by way of the cells that lie `step` to either side."""
    cost = np.uint8(step * step)
    for i in range(len(best)):
        best[i] = min(best[i], _saturating_add(min(before[i], after[i]), cost))  # type: ignore[call-arg]


@njit(cache=True, nogil=True)
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    """Numba's slice assignment allows for broadcasting and overlap, and does not vectorise."""
    for i in range(len(target)):
        target[i] = source[i]


@njit(cache=True, nogil=True)
def _spread(source: np.ndarray, target: np.ndarray, border: int, stride: int, truncation: int) -> None:
    """One pass along the axis of `stride`, over flat planes with `border` unused cells at each end."""
    end = len(source) - border
    for start in range(border, end, BLOCK):
        best = target[start : min(start + BLOCK, end)]
        _copy(best, source[start:])
        for step in range(1, truncation):
            _relax(best, source[start - step * stride :], source[start + step * stride :], step)


@njit(cache=True, nogil=True)
def _within_planes(start: int, stop: int, cells: np.ndarray, truncation: int, planar: np.ndarray) -> None:
    _, rows, height = cells.shape
    far = np.uint8(truncation * truncation)
    pitch = height + truncation  # the gap keeps one row's distances out of the next
    border = truncation * pitch
    seeds = np.full(rows * pitch + 2 * border, far, np.uint8)
    along_z, along_y = seeds.copy(), seeds.copy()
    for x in range(start, stop):
        nearest = far
        for y in range(rows):
            row, seed_row = cells[x, y], seeds[border + y * pitch :]
            for z in range(height):
                seed_row[z] = np.uint8(0) if row[z] else far
        for i in range(len(seeds)):
            nearest = min(nearest, seeds[i])
        if nearest < far:
            _spread(seeds, along_z, border, 1, truncation)
            _spread(along_z, along_y, border, pitch, truncation)
        finished = along_y if nearest < far else seeds
        for y in range(rows):
            _copy(planar[x, y], finished[border + y * pitch :])


@njit(cache=True, nogil=True)
def _across_planes(start: int, stop: int, planar: np.ndarray, truncation: int, result: np.ndarray) -> None:
    last = len(planar) - 1
    for offset in range(0, planar.shape[1], BLOCK):
        for x in range(start, stop):
            best = result[x][offset : offset + BLOCK]
            _copy(best, planar[x][offset:])
            for step in range(1, truncation):
                # Past either end the end plane stands in. It has been counted at a lower cost already.
                _relax(best, planar[max(x - step, 0)][offset:], planar[min(x + step, last)][offset:], step)
