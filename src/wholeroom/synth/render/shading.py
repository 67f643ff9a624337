"""The per-pixel kernels of the fast renderer.

A light is a row of 16 numbers: centre, two edges, unit normal, RGB intensity, and 1 if omnidirectional.
"""

import numpy as np
from numba import njit

from wholeroom.synth.assets.mesh import TEXTURE_SIZE
from wholeroom.synth.spatial.raycasting import LINEAR_FROM_SRGB, MIP_LEVELS, Hits, Surfaces

_LEVEL_STARTS = np.cumsum([0] + [(TEXTURE_SIZE >> level) ** 2 for level in range(MIP_LEVELS)])


@njit(cache=True, fastmath=True)
def surface_at(
    surfaces: Surfaces, hits: Hits, rays: np.ndarray, pixel_angle: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each hit: the face's normal and the smooth one, both towards the ray, and the albedo; (N, 3)."""
    flat, smooth, albedo = np.zeros_like(rays), np.zeros_like(rays), np.zeros_like(rays)
    xyz, normals, uv, faces = surfaces.vertices, surfaces.normals, surfaces.uv, surfaces.faces
    texels = surfaces.texels
    for i in range(len(rays)):
        face = hits.face[i]
        if face < 0:
            continue
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        wb, wc = hits.u[i], hits.v[i]
        wa = 1 - wb - wc
        ex, ey, ez = xyz[b, 0] - xyz[a, 0], xyz[b, 1] - xyz[a, 1], xyz[b, 2] - xyz[a, 2]
        fx, fy, fz = xyz[c, 0] - xyz[a, 0], xyz[c, 1] - xyz[a, 1], xyz[c, 2] - xyz[a, 2]
        nx, ny, nz = ey * fz - ez * fy, ez * fx - ex * fz, ex * fy - ey * fx
        area = np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-20
        facing = (nx * rays[i, 0] + ny * rays[i, 1] + nz * rays[i, 2]) / area
        scale = (-1.0 if facing > 0 else 1.0) / area
        flat[i, 0], flat[i, 1], flat[i, 2] = nx * scale, ny * scale, nz * scale
        length, agreement = 0.0, 0.0
        for k in range(3):
            smooth[i, k] = wa * normals[a, k] + wb * normals[b, k] + wc * normals[c, k]
            length += smooth[i, k] ** 2
            agreement += smooth[i, k] * flat[i, k]
        part = surfaces.part_of_face[face]
        for k in range(3):
            smooth[i, k] = (
                smooth[i, k] / np.copysign(np.sqrt(length), agreement) if length > 0.01 else flat[i, k]
            )
            albedo[i, k] = surfaces.colour[part, k]
        texture = surfaces.texture[part]
        if texture < 0:
            continue
        uv_area = abs(
            (uv[b, 0] - uv[a, 0]) * (uv[c, 1] - uv[a, 1]) - (uv[b, 1] - uv[a, 1]) * (uv[c, 0] - uv[a, 0])
        )
        covered = (
            hits.distance[i] * pixel_angle * TEXTURE_SIZE * np.sqrt(uv_area / area / max(abs(facing), 0.1))
        )
        level = min(int(np.log2(max(covered * 1.2, 1.0))), MIP_LEVELS - 1)
        side = TEXTURE_SIZE >> level
        x = (wa * uv[a, 0] + wb * uv[b, 0] + wc * uv[c, 0]) * side - 0.5
        y = (1 - wa * uv[a, 1] - wb * uv[b, 1] - wc * uv[c, 1]) * side - 0.5
        column, row = int(np.floor(x)), int(np.floor(y))
        for k in range(3):
            value = 0.0
            for down in range(2):
                for right in range(2):
                    line = _LEVEL_STARTS[level] + ((row + down) & (side - 1)) * side
                    texel = line + ((column + right) & (side - 1))
                    weight = (1 - abs(x - column - right)) * (1 - abs(y - row - down))
                    value += weight * LINEAR_FROM_SRGB[texels[texture, texel, k]]
            albedo[i, k] *= value
    return flat, smooth, albedo


@njit(cache=True, fastmath=True, error_model="numpy")
def _falloff(lamp: np.ndarray, points: np.ndarray, normals: np.ndarray, out: np.ndarray) -> None:
    """The fraction of a light's intensity that each of the points (3, N) gets if it is not shadowed."""
    x, y, z, ax, ay, az, omnidirectional = lamp[0], lamp[1], lamp[2], lamp[9], lamp[10], lamp[11], lamp[15]
    px, py, pz, nx, ny, nz = points[0], points[1], points[2], normals[0], normals[1], normals[2]
    zero, one, size = np.float32(0), np.float32(1), np.float32(0.35)  # a light has a size, so it has no pole
    for i in range(len(out)):
        dx, dy, dz = x - px[i], y - py[i], z - pz[i]
        squared = dx * dx + dy * dy + dz * dz + np.float32(1e-6)
        inverse = one / np.sqrt(squared)
        arriving = (dx * nx[i] + dy * ny[i] + dz * nz[i]) * inverse
        leaving = omnidirectional - (one - omnidirectional) * (dx * ax + dy * ay + dz * az) * inverse
        out[i] = max(arriving, zero) * max(leaving, zero) / (squared + size)


@njit(cache=True, fastmath=True, error_model="numpy")
def unshadowed(lights: np.ndarray, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Direct light (N, 3), ignoring shadows. It has no noise; only the shadows are sampled."""
    # With a row for each coordinate, the loops over points vectorise.
    at, facing = np.ascontiguousarray(points.T), np.ascontiguousarray(normals.T)
    light, falloff = np.zeros_like(at), np.empty(len(points), np.float32)
    for lamp in lights:
        _falloff(lamp, at, facing, falloff)
        for k in range(3):
            row, intensity = light[k], lamp[12 + k]
            for i in range(len(falloff)):
                row[i] += falloff[i] * intensity
    return np.ascontiguousarray(light.T)


@njit(cache=True, fastmath=True)
def towards_lights(
    lights: np.ndarray, points: np.ndarray, normals: np.ndarray, random: np.ndarray
) -> np.ndarray:
    """Offsets (N, 3) to a spot on a light, chosen in proportion to what it gives. `random` is (N, 3)."""
    offsets, running = np.empty_like(points), np.empty(len(lights))
    at, facing = np.ascontiguousarray(points.T), np.ascontiguousarray(normals.T)
    falloff = np.empty((len(lights), len(points)), np.float32)
    for j in range(len(lights)):
        _falloff(lights[j], at, facing, falloff[j])
    for i in range(len(points)):
        total = 0.0
        for j in range(len(lights)):
            total += falloff[j, i] * lights[j, 13]
            running[j] = total
        j = 0
        while j < len(lights) - 1 and running[j] <= random[i, 0] * total:
            j += 1
        for k in range(3):
            spot = (
                lights[j, k]
                + (random[i, 1] - 0.5) * lights[j, 3 + k]
                + (random[i, 2] - 0.5) * lights[j, 6 + k]
            )
            offsets[i, k] = spot - points[i, k]
    return offsets


@njit(cache=True, fastmath=True, error_model="numpy")
def smoothed(
    values: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    at_points: np.ndarray,
    at_normals: np.ndarray,
    radius: int,
    stride: int,
) -> np.ndarray:
    """Average `values` (h, w, C) over neighbours on the same surface, at the same or twice the size."""
    rows, columns, channels = values.shape
    shift = 1 if at_points.shape[0] > rows else 0
    out = np.zeros((at_points.shape[0], at_points.shape[1], channels), np.float32)
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            nx, ny, nz = at_normals[y, x, 0], at_normals[y, x, 1], at_normals[y, x, 2]
            level = at_points[y, x, 0] * nx + at_points[y, x, 1] * ny + at_points[y, x, 2] * nz
            total = 0.0
            for dy in range(-radius, radius + 1):
                v = min(max((y >> shift) + dy * stride, 0), rows - 1)
                for dx in range(-radius, radius + 1):
                    u = min(max((x >> shift) + dx * stride, 0), columns - 1)
                    off_plane = points[v, u, 0] * nx + points[v, u, 1] * ny + points[v, u, 2] * nz - level
                    alike = max(normals[v, u, 0] * nx + normals[v, u, 1] * ny + normals[v, u, 2] * nz, 0.0)
                    weight = (alike**4 + 1e-3) / (1 + (off_plane * 70) ** 4) + 1e-12
                    total += weight
                    for k in range(channels):
                        out[y, x, k] += weight * values[v, u, k]
            for k in range(channels):
                out[y, x, k] /= total
    return out
