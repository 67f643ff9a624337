"""What the methods need of a model and its target data, whether it is a 2D model or the room model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from torch import nn

from wholeroom.learning.engine.loop import Stage
from wholeroom.learning.segmentation.samples import Sample


class Task(Protocol):
    source: nn.Module  # the part of the model that adapts; it is never changed
    names: Sequence[str]  # of its outputs
    steps: int  # of a stage, by default
    rate: float
    kept: float  # the least share of each class's pixels that become pseudo-labels

    def beliefs(self, net: nn.Module, sample: Sample) -> np.ndarray:
        """Probabilities (classes, h, w), as the model gives them in use."""

    def lessons(self, net: nn.Module, samples: Sequence[Sample]) -> Iterable[np.ndarray]:
        """Better probabilities than those, where more work can buy them."""

    def stage(self, name: str, net: nn.Module, samples: Sequence[Sample], steps: int, rate: float) -> Stage:
        """Training on the samples' labels, true or not."""

    def save(self, net: nn.Module, folder: Path) -> None:
        """Write the whole model."""

    def harm(self, folder: Path) -> str | None:
        """What the model in `folder` has forgotten beyond its pixel labels, if anything."""


@dataclass(frozen=True)
class Target:
    labelled: list[Sample]
    unlabelled: list[Sample]
    held_out: list[Sample]  # labelled, and only for judging the result


def likeliest(beliefs: Iterable[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each image's likeliest outputs, and their probabilities. One image's beliefs are held at a time."""
    pairs = [(own.argmax(0).astype(np.uint8), own.max(0)) for own in beliefs]
    return [outputs for outputs, _ in pairs], [shares for _, shares in pairs]


def joined(images: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([image.ravel() for image in images])


def chosen(samples: Sequence[Sample], most: int, seed: int) -> list[Sample]:
    return [samples[index] for index in np.sort(np.random.default_rng(seed).permutation(len(samples))[:most])]
