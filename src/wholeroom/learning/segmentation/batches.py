"""Batches for a 2D model, with the thesis's augmentation (3.3.4), and their loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from wholeroom.classes import UNKNOWN
from wholeroom.learning.engine.losses import class_loss, dice_loss
from wholeroom.learning.segmentation.inputs import Encoder, Input
from wholeroom.learning.segmentation.samples import Sample
from wholeroom.models import CELLS, SegmenterConfig
from wholeroom.volume.grid import window

LOSSES = ("both", "dice", "cross-entropy")
HSV = 20  # levels of 255; at the thesis's 100, skin can turn green or blue
_SHIFT = 0.09
_HEAD_WINDOW = 20 * CELLS  # dino's features hold the context already, so its head learns from crops


@dataclass(frozen=True)
class Batches:
    config: SegmenterConfig
    samples: Sequence[Sample]
    hsv: int = HSV
    augment: bool = True
    size: int = 8

    def draw(self, rng: np.random.Generator) -> dict[str, Tensor]:
        chosen = [self.samples[index] for index in rng.integers(len(self.samples), size=self.size)]
        inputs = [Encoder.load(sample.cached) for sample in chosen]
        shape = padded(np.median([own.picture.shape[:2] for own in inputs], 0), self.config.stride)
        if self.config.name == "dino":
            shape = np.minimum(shape, _HEAD_WINDOW)
        crops = [self._crop(own, sample, shape, rng) for own, sample in zip(inputs, chosen, strict=True)]
        return stacked(crops)

    def _crop(
        self, own: Input, sample: Sample, shape: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        assert sample.labels is not None
        sides = np.array(own.picture.shape[:2])
        start = (sides - shape) / 2
        if self.augment:
            start += rng.uniform(-1, 1, 2) * (np.abs(sides - shape) / 2 + _SHIFT * sides)
            if self.config.input == "colour" and rng.random() < 0.5:
                own = replace(own, picture=_recoloured(own.picture, rng.integers(-self.hsv, self.hsv + 1, 3)))
        step = 1 if own.steps is None else CELLS
        start = step * np.rint(start / step).astype(int)
        crop = cut_out(own, start, shape) | {"labels": window(sample.labels, start, tuple(shape), UNKNOWN)}
        if self.augment and "features" in crop:  # they are cached, so their channels vary in place of colour
            channels = crop["features"].shape[-1]
            crop["features"] *= (rng.random(channels) > 0.2) / np.float32(0.8)
            crop["features"] += 0.3 * rng.standard_normal(int(channels), np.float32)
        if self.augment and rng.random() < 0.5:
            return {name: array[:, ::-1] for name, array in crop.items()}
        return crop


def padded(shape: Sequence[float] | np.ndarray, stride: int) -> np.ndarray:
    return stride * np.ceil(np.divide(shape, stride)).astype(int)


def cut_out(own: Input, start: np.ndarray, shape: np.ndarray) -> dict[str, np.ndarray]:
    """The network's arguments, channels last, for a window that may reach beyond the picture."""
    crop = {"pictures": window(own.picture, np.append(start, 0), (*shape, 3), 128) / np.float32(64) - 2}
    if own.steps is not None and own.scale is not None:
        corner, patches = np.append(start // CELLS, 0), (*shape // CELLS, own.steps.shape[2])
        crop["features"] = window(own.steps, corner, patches).view(np.int8) * own.scale
    return crop


def stacked(crops: Sequence[dict[str, np.ndarray]]) -> dict[str, Tensor]:
    batch = {name: torch.from_numpy(np.stack([crop[name] for crop in crops])) for name in crops[0]}
    return {name: own.permute(0, 3, 1, 2) if own.ndim == 4 else own for name, own in batch.items()}


def segment_loss(
    net: nn.Module, batch: dict[str, Tensor], kind: str = "both"
) -> tuple[Tensor, Tensor, Tensor]:
    """The loss, then the true and the predicted output of each labelled pixel; of none while training."""
    logits = net(**{name: own for name, own in batch.items() if name != "labels"})
    step = batch["labels"].shape[-1] // logits.shape[-1]  # the patch classifier learns from a lattice
    logits, labels = logits.flatten(2).contiguous(), batch["labels"][:, ::step, ::step].flatten(1).long()
    known = labels != UNKNOWN
    arguments = logits, labels * known, known.float()
    parts = [dice_loss(*arguments)] if kind != "cross-entropy" else []
    parts += [class_loss(*arguments, with_iou=False)] if kind != "dice" else []
    scored = known & (not logits.requires_grad)
    return torch.stack(parts).sum(), labels[scored], logits.mT[scored].argmax(1)


def _recoloured(rgb: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    levels = np.arange(256)[:, None] + shifts
    levels[:, 0] %= 256  # hue is a circle
    table = levels.clip(0, 255).astype(np.uint8)[None]
    return cv2.cvtColor(cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL), table), cv2.COLOR_HSV2RGB_FULL)
