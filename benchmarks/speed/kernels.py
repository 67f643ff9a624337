"""Single operations beside other implementations of them, which must give the same results."""

from collections.abc import Callable
from functools import partial

import edt
import numba
import numpy as np
import torch
from torch.nn import functional

from benchmarks.harness.command import quick
from benchmarks.harness.report import Targets
from benchmarks.harness.timing import compare
from wholeroom import geometry
from wholeroom.models import SegmenterConfig, new_segmenter
from wholeroom.models.segmenters.patch_net import SIDE
from wholeroom.volume.distance import TRUNCATION, squared_distance
from wholeroom.volume.grid import BENCHMARK_SHAPE, FINE


@quick(rounds=1, height=16)
def distance_transform(rounds: int = 7, height: int = FINE * BENCHMARK_SHAPE[2]) -> Targets:
    """The truncated distance transform beside the `edt` package, which does not truncate.

    The surface is a floor, two walls and the fronts and tops of boxes, so no plane is empty and can be
    skipped. Both use NUMBA_NUM_THREADS threads.
    """
    rng, threads = np.random.default_rng(0), numba.config.NUMBA_NUM_THREADS
    surface = np.zeros([FINE * side for side in BENCHMARK_SHAPE], bool)
    surface[:, :, 2] = surface[:, 200] = surface[30] = True
    for x, y, width, length, top in rng.integers([30, 20, 20, 20, 20], [180, 160, 60, 40, 90], (8, 5)):
        surface[x : x + width, y, :top] = surface[x : x + width, y : y + length, top] = True
    surface = (surface & (rng.random(surface.shape) < 0.7))[..., :height].copy()
    ours, theirs = partial(squared_distance, surface), partial(edt.edtsq, ~surface, parallel=threads)
    np.testing.assert_array_equal(ours(), np.minimum(theirs(), TRUNCATION**2))
    speed_up = compare(
        f"{surface.shape} cells, {threads} thread(s)", {"wholeroom": ours, "edt": theirs}, rounds
    )
    return {"8 times as fast": speed_up >= 8}


@quick(size=32, rounds=1)
@torch.no_grad()
def dense_patches(size: int = 128, rounds: int = 3) -> Targets:
    """The patch classifier run densely, beside the same network on batches of patches, in float32."""
    net = new_segmenter(SegmenterConfig("patch", size)).net.eval()
    image = torch.randn(1, size, size, 3, generator=torch.Generator().manual_seed(0)).movedim(-1, 1)

    def by_patches() -> torch.Tensor:
        rows = functional.pad(image[0], [SIDE // 2] * 4).unfold(1, SIDE, 1).unfold(2, SIDE, 1).movedim(0, 2)
        batches = (row.contiguous(memory_format=torch.channels_last) for row in rows)
        return torch.stack([net.classify(batch).flatten(1) for batch in batches]).movedim(-1, 0)

    torch.testing.assert_close(net(image)[0], by_patches(), rtol=0, atol=1e-5)
    runs = {"Dense": partial(net, image), "A row of patches at a time": by_patches}
    return {"10 times as fast": compare(f"{size} x {size} pixels", runs, rounds) >= 10}


@quick(width=160, rounds=1)
def geometry_layers(width: int = 640, rounds: int = 9) -> Targets:
    """Depth warping and per-pixel SE(3), forward plus backward. Needs `pip install kornia pypose`."""
    import kornia
    import pypose

    print(f"kornia {kornia.__version__}, pypose {pypose.__version__}")
    torch.manual_seed(0)
    height, focal = width * 3 // 4, 525 * width / 640
    image, depth = torch.rand(1, 3, height, width), 2 + torch.rand(1, height, width)
    pose = geometry.se3_exp(torch.tensor([[0.03, -0.02, 0.02, 0.01, 0.02, -0.01]]))
    matrix = torch.tensor([[[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]])
    warps = {
        "wholeroom": lambda image, depth, pose: geometry.warp_by_depth(image, depth, pose, matrix)[0],
        "kornia": lambda image, depth, pose: kornia.geometry.warp_frame_depth(
            image, depth[:, None], pose, matrix
        ),
    }
    twists, points = 0.3 * torch.randn(height * width, 6), torch.randn(height * width, 3)
    fields = {
        "wholeroom": geometry.se3_act,
        "kornia": lambda twists, points: kornia.geometry.liegroup.Se3.exp(twists) * points,
        "pypose": lambda twists, points: pypose.se3(twists).Exp().Act(points),
    }
    targets = {}
    for title, layers, inputs, compared, target in (
        ("Depth warping", warps, (image, depth, pose), np.s_[..., 40:-40, 40:-40], 1.5),
        ("Per-pixel SE(3)", fields, (twists, points), ..., 2),
    ):
        runs = {name: partial(_with_gradients, layer, *inputs) for name, layer in layers.items()}
        ours, *others = (run()[compared] for run in runs.values())
        for other in others:
            torch.testing.assert_close(ours, other, rtol=1e-5, atol=2e-3)
        targets[f"{title} {target} times as fast"] = compare(title, runs, rounds) >= target
    return targets


def _with_gradients(layer: Callable, *inputs: torch.Tensor) -> torch.Tensor:
    result = layer(*(tensor.detach().requires_grad_() for tensor in inputs))
    result.square().sum().backward()
    return result.detach()
