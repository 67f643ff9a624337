"""Run the 2D head, and put its classes on the capture's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn import functional

from wholeroom._runtime.threads import in_slabs
from wholeroom.cameras import Camera, Panorama, Pinhole
from wholeroom.capture import Frame
from wholeroom.completion.batching import in_batches
from wholeroom.completion.pixel_cues import batch_cues
from wholeroom.completion.views import View
from wholeroom.geometry.projection import image_rays, project_components
from wholeroom.geometry.shapes import join
from wholeroom.models import PixelNet, PixelOutput
from wholeroom.models.precision import repeatable
from wholeroom.volume.surface import resample_depth
from wholeroom.volume.torch_transfer import download, upload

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
    upright_by_depth: float | None = None  # `upright` as it is without colour, where that was asked for


class Shot(NamedTuple):
    """A view as the 2D head takes it. Its float32 arrays become tensors when it is uploaded."""

    camera: Pinhole
    depth: Any
    world_from_view: Any  # (3, 3)
    frame_from_view: Any


class Judgement(NamedTuple):
    """The head's part of a `Reading`. Its tensors become arrays when it is downloaded."""

    probabilities: Any
    camera_height: Any
    by_view: Any  # (views, 3): upright, log_scale, and upright by depth or NaN


def read_pixels(
    net: PixelNet,
    frame: Frame,
    views: Sequence[View],
    features: Sequence[Tensor | None],
    world_from_frame: np.ndarray,
    *,
    by_depth_too: bool = False,
    mirror_too: bool = True,
) -> Reading:
    """`views` are those of `frame`, each with its features or None. The rotation is (3, 3).

    With `mirror_too`, the classes of a view without colour are the mean of its own and its mirror image's.
    """
    shots = upload(shots_of(views, world_from_frame), net.stem.weight.device)
    (judgement,) = download(judge(net, [shots], features, by_depth_too=by_depth_too, mirror_too=mirror_too))
    return reading_of(*cells_of(frame, views), judgement)


def shots_of(views: Sequence[View], world_from_frame: np.ndarray) -> list[Shot]:
    shots = []
    for view in views:
        arrays = view.depth, world_from_frame @ view.frame_from_view, view.frame_from_view
        shots.append(Shot(view.camera, *(np.asarray(array, np.float32) for array in arrays)))
    return shots


def cells_of(frame: Frame, views: Sequence[View]) -> tuple[Camera, np.ndarray]:
    """The camera and the depth of a capture's reading."""
    if isinstance(frame.camera, Panorama):
        return _PANORAMA_CELLS, resample_depth(frame.depth, _PANORAMA_CELLS.width, _PANORAMA_CELLS.height)
    return views[0].camera, views[0].depth


def reading_of(camera: Camera, depth: np.ndarray, judgement: Judgement) -> Reading:
    upright, log_scale, by_depth = judgement.by_view.T
    return Reading(
        camera,
        depth,
        judgement.probabilities,
        float(judgement.camera_height),
        float(upright.mean()),
        float(np.median(log_scale)),
        None if np.isnan(by_depth).any() else float(by_depth.mean()),
    )


def judge(
    net: PixelNet,
    captures: Sequence[Sequence[Shot]],
    features: Sequence[Tensor | None],
    *,
    by_depth_too: bool,
    mirror_too: bool = True,
) -> list[Judgement]:
    """Run the head on the uploaded shots of some captures, with `features` for each shot in turn."""
    jobs = list(zip(chain(*captures), features, strict=True))
    with repeatable(net.stem.weight.device):
        run = partial(_run_head, net, by_depth_too, mirror_too)
        outputs = iter(in_batches(run, jobs, lambda job: (job[0].camera, job[1] is None)))
    judgements = []
    for shots in captures:
        logits, heights, doubts, by_view = zip(*islice(outputs, len(shots)), strict=True)
        whole = logits[0] if len(shots) == 1 else _blended(shots, logits)
        depths = [shot.depth for shot in shots]
        height, doubt, depth = (torch.cat([x.flatten() for x in xs]) for xs in (heights, doubts, depths))
        probabilities = whole.softmax(0).permute(1, 2, 0).contiguous()
        judgements.append(
            Judgement(probabilities, pooled_height(height, doubt, depth > 0), torch.stack(by_view))
        )
    return judgements


def _run_head(
    net: PixelNet, by_depth_too: bool, mirror_too: bool, jobs: list[tuple[Shot, Any]]
) -> list[tuple[Tensor, ...]]:
    shots, features = zip(*jobs, strict=True)
    depth, rotations = torch.stack([s.depth for s in shots]), torch.stack([s.world_from_view for s in shots])
    cues = batch_cues(depth, shots[0].camera, rotations)
    cues = cues.to(net.stem.weight.dtype, memory_format=torch.channels_last)
    out: PixelOutput
    if features[0] is None:
        out = net(cues, None)
        if mirror_too:  # depth alone says less, and leaves the time. No cue tells left from right.
            out = out._replace(logits=(out.logits + net(cues.flip(3), None).logits.flip(3)) / 2)
        by_depth = out.upright
    else:
        out = net(cues, torch.stack([own.movedim(0, -1) for own in features]).movedim(-1, 1))
        by_depth = net(cues, None).upright if by_depth_too else torch.full_like(out.upright, torch.nan)
    by_view = torch.stack([out.upright, out.log_scale, by_depth], 1)
    return list(zip(out.logits, out.height, out.doubt, by_view, strict=True))


def pooled_height(heights: torch.Tensor, doubts: torch.Tensor, measured: torch.Tensor) -> torch.Tensor:
    """Cells' judgements of the camera's height (..., N), weighted by their inverse variances."""
    return (heights * torch.where(measured, -2 * doubts, -1e4).softmax(-1)).sum(-1)


def _blended(shots: Sequence[Shot], logits: Sequence[Tensor]) -> Tensor:
    """Logits (11, h, w) of the panorama. A view's weight falls to nothing at its border, so no seam shows."""
    weights = logits[0].new_zeros(_PANORAMA_CELLS.height, _PANORAMA_CELLS.width)
    rays = join(image_rays(weights, _PANORAMA_CELLS)).flatten(0, 1).T.contiguous()
    total, weights = weights.new_zeros(len(logits[0]), weights.numel()), weights.flatten()
    for shot, own in zip(shots, logits, strict=True):
        u, v, z = project_components(
            (shot.frame_from_view[..., None] * rays[:, None]).sum(0).unbind(), shot.camera
        )
        x, y = (2 * u + 1) / shot.camera.width - 1, (2 * v + 1) / shot.camera.height - 1
        weight = ((1 - x * x).relu() * (1 - y * y).relu()) ** 2 * (z > 0) * shot.camera.fx**2
        # A card samples every cell sooner than it could say how many the view covers.
        covered = weight.nonzero()[:, 0] if weight.is_cpu else slice(None)
        spots = torch.stack([x[covered], y[covered]], -1)
        sampled = functional.grid_sample(own[None], spots[None, None], "bilinear", "border", False)[0, :, 0]
        total[:, covered] += sampled * weight[covered]
        weights += weight
    return (total / weights.clamp(min=1e-20)).view(-1, _PANORAMA_CELLS.height, _PANORAMA_CELLS.width)


def on_pixels(reading: Reading, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of `depth`: its class, uint8, and the flat index of the cell that speaks for it.

    Cells count only for pixels of a similar depth, so outlines follow the depth's edges.
    """
    labels, cells = np.empty(depth.shape, np.uint8), np.empty(depth.shape, np.int32)
    ring, probabilities = isinstance(reading.camera, Panorama), reading.probabilities
    likeliest = probabilities.argmax(-1)
    in_slabs(_upsample, len(depth), depth, reading.depth, probabilities, likeliest, ring, labels, cells)
    return labels, cells


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _upsample(
    start: int,
    stop: int,
    depth: np.ndarray,
    cell_depth: np.ndarray,
    probabilities: np.ndarray,
    likeliest: np.ndarray,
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
            best, most = likeliest[above, left], -1.0
            agreed = best == likeliest[above, right] == likeliest[below, left] == likeliest[below, right]
            for k in range(0 if agreed else classes):
                share = a * probabilities[above, left, k] + b * probabilities[above, right, k]
                share += c * probabilities[below, left, k] + d * probabilities[below, right, k]
                if share > most:
                    best, most = k, share
            labels[v, u] = best + 1


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _alike(own: float, other: float) -> float:
    tolerance = (0.04 * own) ** 2 + 1e-12
    return tolerance / (tolerance + (own - other) ** 2) if own > 0 else 1.0
