"""The inner loop of dense alignment: warp every point, weigh its two residuals, and sum the normal equations.

A keyframe's point p of grey g lands at pixel x = project(frame_from_key p), at depth z. Its residuals are
grey(x) - (0.5 + gain (g - 0.5) + offset) and inverse_depth(x) - 1 / z. The unknowns are a twist on the left
of `frame_from_key`, the gain and the offset, and on request the sensor's biases.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from wholeroom._runtime.threads import in_slabs
from wholeroom.mapping.tracking.pyramid import Level

CAUCHY = 2.385  # deviations, as in `geometry.cauchy`
GAIN, OFFSET, RESIDUAL, BIASES = 6, 7, 8, 9  # the columns after the twist's
# The biases: how much later a rolling shutter reads its last row than its first, in the velocities' unit of
# time, and by what fraction the true focal length exceeds the stated one. A pose is that of the middle row.
READOUT, ZOOM, BIAS_COUNT = 0, 1, 2
_COST_SCALE = 0.375  # gives Gaussian noise a mean cost of a half, so up to half may be outliers
_BATCH = 512  # points whose rows stay in the first-level cache
_MIN_THREADED = 30_000  # points


class Sensor(NamedTuple):
    """How two frames differ from an ideal pinhole's snapshots."""

    biases: np.ndarray = np.zeros(BIAS_COUNT)
    velocities: np.ndarray = np.zeros((2, 6))  # the keyframe's and the frame's, each in its own axes


class Sums(NamedTuple):
    """For colour and for depth: the columns' products, over the deviation and under Cauchy's weights."""

    products: np.ndarray  # (2, C, C)
    counts: np.ndarray  # (2,) residuals
    costs: np.ndarray  # (2,) sums of r² / (r² + 0.375 deviation²), to which no outlier adds more than 1


def normal_equations(
    points: np.ndarray,
    level: Level,
    frame_from_key: np.ndarray,
    exposure: np.ndarray,
    deviations: np.ndarray,
    sensor: Sensor,
    *,
    with_biases: bool = False,
) -> Sums:
    """For a keyframe's `points` (4, N). `exposure` is (gain, offset); `deviations` are as in `Fit`."""
    camera, batches = level.camera, -(-points.shape[1] // _BATCH)
    lens = camera.fx, camera.fy, camera.cx, camera.cy, camera.height
    small = lens, frame_from_key, exposure, deviations, sensor.biases, sensor.velocities
    # Each batch has its own sums, so the result does not depend on the number of threads.
    columns = BIASES + BIAS_COUNT * with_biases
    products, counts = np.zeros((batches, 2, columns, columns), np.float32), np.zeros((batches, 2, 2))
    arguments = points, level.table, *(np.array(x, np.float32, order="C") for x in small), products, counts
    if points.shape[1] < _MIN_THREADED:
        _sum_batches(0, batches, *arguments)
    else:
        in_slabs(_sum_batches, batches, *arguments)
    return Sums(products.sum(0, np.float64), *counts.sum(0))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sum_batches(
    start: int,
    stop: int,
    points: np.ndarray,
    table: np.ndarray,
    lens: np.ndarray,
    frame_from_key: np.ndarray,
    exposure: np.ndarray,
    deviations: np.ndarray,
    biases: np.ndarray,
    velocities: np.ndarray,
    products: np.ndarray,
    counts: np.ndarray,
) -> None:
    """In separate passes over a batch, because all but the reading of the table then vectorise."""
    f = np.float32
    own, moved, read = np.zeros((4, _BATCH), f), np.empty((3, _BATCH), f), np.empty((4, _BATCH), f)
    deltas, spare, warped = (
        np.empty((BIAS_COUNT, 3, _BATCH), f),
        np.empty((3, _BATCH), f),
        np.empty((5, _BATCH), f),
    )
    rows, roots = np.empty((products.shape[2], _BATCH), f), np.empty(_BATCH, f)
    gain, offset, residuals, units = exposure[0], exposure[1], rows[RESIDUAL], np.eye(BIAS_COUNT, dtype=f)
    for batch in range(start, stop):
        n = min(_BATCH, points.shape[1] - batch * _BATCH)
        for k in range(4):
            source = points[k, batch * _BATCH :]
            for i in range(n):
                own[k, i] = source[i]
        _move(frame_from_key, f(1), own, n, moved)
        _displace(own, moved, n, frame_from_key, lens, biases, velocities, spare, deltas[0])
        _project(moved, deltas[0], n, lens, warped)
        for k in range(len(rows) - BIASES):  # the displacement is linear in the biases
            _displace(own, moved, n, frame_from_key, lens, units[k], velocities, spare, deltas[k])
        for term in range(2):
            colour = term == 0
            if colour and own[3, 0] < 0:
                continue
            _sample(table[term], warped, n, read)
            if colour:
                for i in range(n):
                    residuals[i] = read[0, i] - (f(0.5) + gain * (own[3, i] - f(0.5)) + offset)
            else:
                for i in range(n):
                    residuals[i] = read[0, i] - warped[2, i]
            counts[batch, 0, term], counts[batch, 1, term] = _weigh(
                residuals, read[3], n, deviations[term], roots
            )
            if not counts[batch, 0, term]:
                continue
            _twist_rows(warped, read, f(term), lens, roots, n, rows)
            for i in range(n):
                rows[GAIN, i], rows[OFFSET, i] = (f(0.5) - own[3, i]) * roots[i], -roots[i]
            for k in range(len(rows) - BIASES):
                row, delta = rows[BIASES + k], deltas[k]
                for i in range(n):
                    row[i] = rows[0, i] * delta[0, i] + rows[1, i] * delta[1, i] + rows[2, i] * delta[2, i]
            _multiply(rows, n, colour, products[batch, term])


@njit(cache=True, fastmath=True)
def _move(m: np.ndarray, shifted: np.float32, points: np.ndarray, n: int, moved: np.ndarray) -> None:
    xs, ys, zs = points[0], points[1], points[2]
    for axis in range(3):
        a, b, c, shift, row = m[axis, 0], m[axis, 1], m[axis, 2], m[axis, 3] * shifted, moved[axis]
        for i in range(n):
            row[i] = a * xs[i] + b * ys[i] + c * zs[i] + shift


@njit(cache=True, fastmath=True)
def _displace(
    own: np.ndarray,
    moved: np.ndarray,
    n: int,
    frame_from_key: np.ndarray,
    lens: np.ndarray,
    biases: np.ndarray,
    velocities: np.ndarray,
    spare: np.ndarray,
    delta: np.ndarray,
) -> None:
    """How far the biases displace each moved point: those of the keyframe undone, and the frame's done."""
    _correct(own, n, lens, biases, velocities[0], spare)
    _move(frame_from_key, np.float32(0), spare, n, delta)
    _correct(moved, n, lens, biases, velocities[1], spare)
    for axis in range(3):
        row, other = delta[axis], spare[axis]
        for i in range(n):
            row[i] -= other[i]


@njit(cache=True, fastmath=True, error_model="numpy")
def _correct(
    points: np.ndarray,
    n: int,
    lens: np.ndarray,
    biases: np.ndarray,
    velocity: np.ndarray,
    correction: np.ndarray,
) -> None:
    """From where a biased sensor sees each point to where an ideal one would, to first order."""
    f = np.float32
    readout, zoom = biases[READOUT], biases[ZOOM]
    per_tangent = readout * lens[1] / lens[4]
    on_axis = readout * ((lens[3] + f(0.5)) / lens[4] - f(0.5))
    vx, vy, vz, wx, wy, wz = velocity[0], velocity[1], velocity[2], velocity[3], velocity[4], velocity[5]
    for i in range(n):
        x, y, z = points[0, i], points[1, i], points[2, i]
        late = y / max(z, f(0.05)) * per_tangent + on_axis
        correction[0, i] = late * (vx + wy * z - wz * y) - zoom * x
        correction[1, i] = late * (vy + wz * x - wx * z) - zoom * y
        correction[2, i] = late * (vz + wx * y - wy * x)


@njit(cache=True, fastmath=True, error_model="numpy")
def _project(moved: np.ndarray, delta: np.ndarray, n: int, lens: np.ndarray, warped: np.ndarray) -> None:
    """Rows x / z, y / z, 1 / z, column (-1 behind the camera) and row."""
    f = np.float32
    fx, fy, cx, cy = lens[0], lens[1], lens[2], lens[3]
    for axis in range(3):
        row, base, more = warped[axis], moved[axis], delta[axis]
        for i in range(n):
            row[i] = base[i] + more[i]
    for i in range(n):
        z = warped[2, i]
        inverse_depth = f(1) / max(z, f(0.05))
        x, y = warped[0, i] * inverse_depth, warped[1, i] * inverse_depth
        warped[0, i], warped[1, i], warped[2, i] = x, y, inverse_depth
        warped[3, i], warped[4, i] = (x * fx + cx if z > f(0.05) else f(-1)), y * fy + cy


@njit(cache=True, fastmath=True)
def _sample(table: np.ndarray, warped: np.ndarray, n: int, read: np.ndarray) -> None:
    """Bilinear samples of a table (H, W, 4), with zeros outside it."""
    f, index = np.float32, np.uint64  # unsigned, so that no index is tested for counting from the end
    flat, right, below = table.ravel(), index(4), index(4 * table.shape[1])
    last_column, last_row = f(table.shape[1] - 1), f(table.shape[0] - 1)
    for i in range(n):
        u, v = warped[3, i], warped[4, i]
        if not (0 <= u < last_column and 0 <= v < last_row):
            read[0, i] = read[1, i] = read[2, i] = read[3, i] = 0
            continue
        column, row = np.int32(u), np.int32(v)
        across, down = u - f(column), v - f(row)
        d = across * down
        b, c = across - d, down - d
        a, corner = f(1) - across - c, index(row) * below + index(column) * right
        for k in range(4):
            at = corner + index(k)
            read[k, i] = (
                a * flat[at] + b * flat[at + right] + c * flat[at + below] + d * flat[at + below + right]
            )


@njit(cache=True, fastmath=True, error_model="numpy")
def _weigh(
    residuals: np.ndarray, usable: np.ndarray, n: int, deviation: np.float32, roots: np.ndarray
) -> tuple[np.float32, np.float32]:
    """Fill in the root of each weight, and scale the residuals by it. Gives the count and the cost."""
    f = np.float32
    count, cost, variance, softness = f(0), f(0), deviation * deviation, f(1 / CAUCHY**2)
    for i in range(n):
        used, squared = f(usable[i] > f(0.999)), residuals[i] * residuals[i]
        count += used
        cost += used * squared / (squared + f(_COST_SCALE) * variance)
        roots[i] = used / np.sqrt(variance + softness * squared)
        residuals[i] *= roots[i]
    return count, cost


@njit(cache=True, fastmath=True)
def _twist_rows(
    warped: np.ndarray,
    read: np.ndarray,
    own_depth: np.float32,
    lens: np.ndarray,
    roots: np.ndarray,
    n: int,
    rows: np.ndarray,
) -> None:
    """The residual's derivatives by the twist. `own_depth` is 1 if it holds the point's own -1 / z."""
    fx, fy = lens[0], lens[1]
    for i in range(n):
        x, y, inverse_depth = warped[0, i], warped[1, i], warped[2, i]
        # (a, b, c) / z is the derivative by the point; the rotation's is the point's cross product with it.
        a, b = read[1, i] * fx * roots[i], read[2, i] * fy * roots[i]
        c = own_depth * inverse_depth * roots[i] - a * x - b * y
        rows[0, i], rows[1, i], rows[2, i] = a * inverse_depth, b * inverse_depth, c * inverse_depth
        rows[3, i], rows[4, i], rows[5, i] = y * c - b, a - x * c, x * b - y * a


@njit(cache=True, fastmath=True)
def _multiply(rows: np.ndarray, n: int, colour: bool, products: np.ndarray) -> None:
    for j in range(len(rows)):
        for k in range(j + 1):
            if not colour and (GAIN <= j <= OFFSET or GAIN <= k <= OFFSET):
                continue
            total = np.float32(0)
            for i in range(n):
                total += rows[j, i] * rows[k, i]
            products[j, k] = products[k, j] = total
