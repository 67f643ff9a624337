"""Crops for EdgeNet and SSCNet, straight from a data set's files. They need no backbone or 2D head."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wholeroom.capture.sources import Entry
from wholeroom.classes import CLASSES
from wholeroom.completion.voxels.features import LabelledDepth, lift
from wholeroom.learning.data.examples import read_example
from wholeroom.learning.data.pixel_batches import warped
from wholeroom.learning.data.targets import voxel_weights, with_outliers
from wholeroom.learning.data.voxel_batches import flipped_and_rotated, random_crop
from wholeroom.models import fastest_dtype
from wholeroom.models.edgenet import EdgeNet
from wholeroom.models.sscnet import SSCNet
from wholeroom.volume.edges import find_edges

Batch = dict[str, Tensor]
_HEIGHT = 36  # voxels of a crop, as in the thesis
_COLOURLESS = 0.25  # of the crops have no edges, as a frame without colour has none
_ONE_HOT = np.eye(len(CLASSES), dtype=np.float32)[:, 1:].copy()


def draw_crops(entries: Sequence[Entry], side: int, size: int, rng: np.random.Generator) -> Batch:
    """The "ftsdf" of `size` random crops, and the "labels" and "weights" of their voxels."""
    return _joined([_crop(entries[i], side, rng) for i in rng.integers(len(entries), size=size)])


class StemReplay:
    """Draws crops with the frozen stem's output in place of the F-TSDF.

    The stem costs more than a step of the trunk. So a batch has one new crop, and the rest are recent ones.
    """

    def __init__(self, net: EdgeNet | SSCNet, entries: Sequence[Entry], side: int, size: int) -> None:
        self._net, self._entries, self._side, self._size = net, entries, side, size
        self._recent: deque[Batch] = deque(maxlen=400)

    def __call__(self, rng: np.random.Generator) -> Batch:
        crop, dtype = draw_crops(self._entries, self._side, 1, rng), fastest_dtype(torch.device("cpu"))
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, dtype == torch.bfloat16):
            crop["stem"] = self._net.stem(crop.pop("ftsdf"))
        self._recent.append(crop)
        return _joined(
            [crop, *(self._recent[i] for i in rng.integers(len(self._recent), size=self._size - 1))]
        )


def _crop(entry: Entry, side: int, rng: np.random.Generator) -> Batch:
    example = read_example(entry)
    frame, pose, truth = example.frame, example.world_from_camera, example.ground_truth
    assert pose is not None and truth is not None
    pose, truth = flipped_and_rotated(pose, truth, rng)
    pose[:3, 3] += rng.normal(0, 0.01, 3)
    grid = random_crop(frame, pose, truth.origin, (side, side, _HEIGHT), rng)
    edges = None if frame.rgb is None or rng.random() < _COLOURLESS else find_edges(frame.rgb, frame.camera)
    # The true classes of the pixels only settle the labels of noisy points. The network never sees them.
    rows = example.pixel_labels.astype(np.int32)
    lifted = lift(
        LabelledDepth(warped(frame.depth, rng), frame.camera, pose, _ONE_HOT, rows, edges), grid, True
    )
    features, labels = (
        torch.from_numpy(lifted.features).movedim(3, 0)[None],
        torch.tensor(truth.on(grid))[None],
    )
    labels = with_outliers(features, labels, torch.zeros_like(labels), torch.tensor([True]))[0]
    return {
        "ftsdf": torch.from_numpy(lifted.ftsdf)[None],
        "labels": labels.clamp(max=len(CLASSES) - 1).to(torch.uint8),
        "weights": voxel_weights(features, labels, torch.tensor([truth.whole])),
    }


def _joined(crops: Sequence[Batch]) -> Batch:
    return {name: torch.cat([crop[name] for crop in crops]) for name in crops[0]}
