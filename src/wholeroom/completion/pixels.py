"""Run the 2D head, and put its classes on the capture's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numba import njit
from torch.nn import functional

from wholeroom.cameras import Camera, Panorama, pixel_rays
from wholeroom.capture import Frame
from wholeroom.completion.pixel_cues import pixel_cues
from wholeroom.completion.views import View
from wholeroom.models import PixelNet, PixelOutput
from wholeroom.volume.surface import resample_depth
from wholeroom.volume.threads import in_slabs

_PANORAMA_CELLS = Panorama(512, 256)


@dataclass(frozen=True, eq=False)
class Reading:
    """What the 2D head makes of a capture, on cells that span its whole image."""

    camera: Camera  # of the cells
    depth: np.ndarray  # float32 (h, w)
    probabilities: np.ndarray  # float32 (h, w, 11), of classes 1 to 11
    camera_height: float  # metres, judged from what is seen, with or without a floor
    upright: float  # the logit that the rotation that it was given is level
    log_scale: float  # the log of how much too large the depth looks


def read_pixels(
    net: PixelNet,
    frame: Frame,
    views: Sequence[View],
    features: Sequence[torch.Tensor | None],
    world_from_frame: np.ndarray,
) -> Reading:
    """`views` are those of `frame`, each with its features or None. The rotation is (3, 3)."""
    weight, outputs = net.stem.weight, []
    for view, seen in zip(views, features, strict=True):
        cues = torch.from_numpy(pixel_cues(view.depth, view.camera, world_from_frame @ view.frame_from_view))
        cues = cues.to(weight.device, weight.dtype).permute(2, 0, 1)[None]
        outputs.append(PixelOutput(*(x[0].cpu() for x in net(cues, None if seen is None else seen[None]))))
    camera: Camera
    if isinstance(frame.camera, Panorama):
        camera, logits = _PANORAMA_CELLS, _blended(views, [out.logits for out in outputs])
        depth = resample_depth(frame.depth, camera.width, camera.height)
    else:
        camera, logits, depth = views[0].camera, outputs[0].logits.permute(1, 2, 0), views[0].depth
    heights, doubts = (torch.cat([out[field].flatten() for out in outputs]) for field in (1, 2))
    measured = torch.from_numpy(np.concatenate([view.depth.ravel() > 0 for view in views]))
    return Reading(
        camera,
        depth,
        logits.softmax(-1).contiguous().numpy(),
        float(pooled_height(heights, doubts, measured)),
        float(np.mean([out.upright for out in outputs])),
        float(np.median([out.log_scale for out in outputs])),
    )


def pooled_height(heights: torch.Tensor, doubts: torch.Tensor, measured: torch.Tensor) -> torch.Tensor:
    """Cells' judgements of the camera's height (..., N), weighted by their inverse variances."""
    return (heights * torch.where(measured, -2 * doubts, -1e4).softmax(-1)).sum(-1)


def _blended(views: Sequence[View], logits: Sequence[torch.Tensor]) -> torch.Tensor:
    """Logits (h, w, 11) of the panorama. A view's weight falls to nothing at its border, so no seam shows."""
    rays = pixel_rays(_PANORAMA_CELLS).reshape(-1, 3)
    total, weights = torch.zeros(len(rays), len(logits[0])), torch.zeros(len(rays), 1)
    for view, own in zip(views, logits, strict=True):
        u, v, z = view.camera.project(rays @ view.frame_from_view.astype(np.float32))
        x, y = (2 * u + 1) / view.camera.width - 1, (2 * v + 1) / view.camera.height - 1
        covered = np.flatnonzero((z > 0) & (np.abs(x) < 1) & (np.abs(y) < 1))
        spots, index = torch.from_numpy(np.stack([x[covered], y[covered]], -1)), torch.from_numpy(covered)
        sampled = functional.grid_sample(own[None], spots[None, None], "bilinear", "border", False)[0, :, 0]
        weight = (1 - spots**2).prod(1, keepdim=True) ** 2 * view.camera.fx**2
        total.index_add_(0, index, sampled.T * weight)
        weights.index_add_(0, index, weight)
    return (total / weights.clamp(min=1e-20)).view(_PANORAMA_CELLS.height, _PANORAMA_CELLS.width, -1)


def on_pixels(reading: Reading, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of `depth`: its class, uint8, and the flat index of the cell that speaks for it.

    Cells count only for pixels of a similar depth, so outlines follow the depth's edges.
    """
    labels, cells = np.empty(depth.shape, np.uint8), np.empty(depth.shape, np.int32)
    ring = isinstance(reading.camera, Panorama)
    in_slabs(_upsample, len(depth), depth, reading.depth, reading.probabilities, ring, labels, cells)
    return labels, cells


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _upsample(
    start: int,
    stop: int,
    depth: np.ndarray,
    cell_depth: np.ndarray,
    probabilities: np.ndarray,
    ring: bool,
    labels: np.ndarray,
    cells: np.ndarray,
) -> None:
    rows, columns, classes = probabilities.shape
    for v in range(start, stop):
        y = (v + 0.5) * rows / depth.shape[0] + 0.5
        above, below, down = max(int(y) - 1, 0), min(int(y), rows - 1), y - int(y)
        for u in range(depth.shape[1]):
            x = (u + 0.5) * columns / depth.shape[1] + 0.5
            left, right, across, own = int(x) - 1, int(x), x - int(x), depth[v, u]
            if left < 0 or right == columns:
                left, right = (columns - 1, 0) if ring else (max(left, 0), max(left, 0))
            a = (1 - down) * (1 - across) * _alike(own, cell_depth[above, left])
            b = (1 - down) * across * _alike(own, cell_depth[above, right])
            c = down * (1 - across) * _alike(own, cell_depth[below, left])
            d = down * across * _alike(own, cell_depth[below, right])
            if max(a, b) >= max(c, d):
                cells[v, u] = above * columns + (left if a >= b else right)
            else:
                cells[v, u] = below * columns + (left if c >= d else right)
            best, most = 0, -1.0
            for k in range(classes):
                share = a * probabilities[above, left, k] + b * probabilities[above, right, k]
                share += c * probabilities[below, left, k] + d * probabilities[below, right, k]
                if share > most:
                    best, most = k, share
            labels[v, u] = best + 1


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _alike(own: float, other: float) -> float:
    tolerance = (0.04 * own) ** 2 + 1e-12
    return tolerance / (tolerance + (own - other) ** 2) if own > 0 else 1.0
