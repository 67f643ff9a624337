"""The thesis's three methods (3.3.1). Here pseudo-labels come from a mean teacher, where it is sure."""

import copy
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from wholeroom.classes import UNKNOWN
from wholeroom.learning.adaptation.task import Target, Task, joined, likeliest, subset
from wholeroom.learning.engine.loop import fit
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.segmentation.samples import Sample

METHODS = ("fine-tune", "pseudo-labels", "combined")
_ROUNDS = 2  # of labelling and learning, in one pseudo-label stage
_MAX_PSEUDO_LABELLED = 160  # samples in a round
_TEACHER_STEP = 0.5  # of the way to the student, after each round
_HEAD_FRACTION = 0.2  # of fine-tuning's steps
_CONFIDENT = 0.9


@dataclass(frozen=True)
class Methods:
    """Each takes a network and gives a new one."""

    task: Task
    target: Target
    steps: int
    rate: float
    seed: int
    run: Run

    def apply(self, method: str) -> nn.Module:
        source, target = self.task.source, self.target
        if method == "fine-tune" or not target.unlabelled:
            return self.fine_tuned(source)
        net = self.self_trained(source, "pseudo-labels")
        if method == "combined":
            net = self.self_trained(self.fine_tuned(net) if target.labelled else net, "new pseudo-labels")
        return net

    def fine_tuned(self, start: nn.Module) -> nn.Module:
        """The output layers first, with the rest and its batch statistics frozen; then everything."""
        net, head_steps = copy.deepcopy(start), max(round(_HEAD_FRACTION * self.steps), 1)
        for name, weight in net.named_parameters():
            weight.requires_grad_(any(part.startswith("out") for part in name.split(".")))
        net.train()
        for module in net.modules():
            module.training &= not isinstance(module, nn.BatchNorm2d)
        self._fit("head", net, self.target.labelled, head_steps)
        net.requires_grad_(True).train()
        self._fit("everything", net, self.target.labelled, self.steps)
        return net

    def self_trained(self, start: nn.Module, name: str) -> nn.Module:
        """The teacher is a running mean of the student, so no round's mistakes fully reach the next."""
        student, teacher, labelled = copy.deepcopy(start).train(), copy.deepcopy(start), self.target.labelled
        for index in range(_ROUNDS):
            stage = f"{name} {index + 1}"
            samples = subset(self.target.unlabelled, _MAX_PSEUDO_LABELLED, self._seed(stage))
            labels = confident_labels(self.task.teacher_probabilities(teacher, samples), self.task.min_kept)
            mixed = [replace(sample, labels=own) for sample, own in zip(samples, labels, strict=True)]
            # True labels fill at least half of each batch, however few they are.
            mixed += labelled * -(-len(mixed) // max(len(labelled), 1))
            self._fit(stage, student, mixed, max(self.steps // _ROUNDS, 1))
            _update_teacher(teacher, student)
        return teacher

    def _fit(self, name: str, net: nn.Module, samples: Sequence[Sample], steps: int) -> None:
        fit(self.task.stage(name, net, samples, steps, self.rate), self.run, self._seed(name))

    def _seed(self, stage: str) -> int:
        return zlib.crc32(f"{self.seed} {stage}".encode())


def confident_labels(probabilities: Iterable[np.ndarray], min_kept: float) -> list[np.ndarray]:
    """The likeliest output of each pixel, or UNKNOWN where it is uncertain.

    One threshold would starve the classes that the teacher is never sure of, and they would die out. So each
    class keeps at least the fraction `min_kept` of its pixels, the most confident first.
    """
    labels, confidences = likeliest(probabilities)
    every_label, every_confidence, thresholds = joined(labels), joined(confidences), np.zeros(256)
    for output in np.flatnonzero(np.bincount(every_label)):
        thresholds[output] = min(
            np.quantile(every_confidence[every_label == output], 1 - min_kept), _CONFIDENT
        )
    return [
        np.where(confidence >= thresholds[own], own, UNKNOWN).astype(np.uint8)
        for own, confidence in zip(labels, confidences, strict=True)
    ]


@torch.no_grad()
def _update_teacher(teacher: nn.Module, student: nn.Module) -> None:
    for own, other in zip(teacher.state_dict().values(), student.state_dict().values(), strict=True):
        if own.is_floating_point():
            own.lerp_(other.to(own.device), _TEACHER_STEP)
