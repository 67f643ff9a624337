"""What the methods need of a model and its target data, whether it is a 2D model or the room model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
    min_kept: float  # the fraction of each class's pixels that always become pseudo-labels

    def probabilities(self, net: nn.Module, sample: Sample) -> np.ndarray:
        """(classes, h, w), as the model gives them in use."""

    def teacher_probabilities(self, net: nn.Module, samples: Sequence[Sample]) -> Iterable[np.ndarray]:
        """Better ones, with test-time augmentation, to make pseudo-labels from."""

    def label_free_scores(self, net: nn.Module, sample: Sample) -> dict[str, float]:
        """Percentages that are higher for a better model, by what each one measures."""

    def replay_samples(self) -> Sequence[Sample]:
        """Labelled samples of the kind that the source learned from, if there are any."""

    def stage(self, name: str, net: nn.Module, samples: Sequence[Sample], steps: int, rate: float) -> Stage:
        """Training on the samples' labels or pseudo-labels."""


@dataclass(frozen=True)
class Target:
    labelled: list[Sample]
    unlabelled: list[Sample]
    held_out: list[Sample]  # labelled, and only for judging the result


def likeliest(probabilities: Iterable[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each image's likeliest outputs, and their confidence. One image's probabilities are held at a time."""
    pairs = [(own.argmax(0).astype(np.uint8), own.max(0)) for own in probabilities]
    return [outputs for outputs, _ in pairs], [confidence for _, confidence in pairs]


def joined(images: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([image.ravel() for image in images])


def subset(samples: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    return [samples[i] for i in np.sort(np.random.default_rng(seed).permutation(len(samples))[:count])]
