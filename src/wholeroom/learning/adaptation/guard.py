"""Whether an adapted model may be handed back. Self-training can collapse while its loss falls."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import nn

from wholeroom.classes import UNKNOWN
from wholeroom.learning.adaptation.task import Target, Task, joined, likeliest, subset
from wholeroom.learning.metrics import confusion, mean_iou
from wholeroom.learning.segmentation.samples import Sample

_MAX_JUDGED = 64  # samples
_CONFIDENT = 0.9
_MIN_AGREEMENT = 0.9  # with the source, where it was sure
_MAX_CHANGE = 2.0  # the factor by which a class's fraction of the pixels may grow or shrink
_MIN_FRACTION = 0.01  # of the pixels; a smaller class's fraction is too noisy to judge


class Verdict(NamedTuple):
    accepted: bool
    reason: str


def judge(task: Task, target: Target, net: nn.Module) -> Verdict:
    """By held-out labels where there are any, and otherwise by how the predictions have moved."""
    if labelled := target.held_out or target.labelled:
        samples = subset(labelled, _MAX_JUDGED, 0)
        before, after = (_mean_iou(task, own, samples) for own in (task.source, net))
        which = "held out" if target.held_out else "trained on, as there are too few to hold out"
        scores = f"mIoU went from {before:.1f} to {after:.1f} on the {len(samples)} labelled images {which}"
        if target.held_out or after < before or not target.unlabelled:
            return Verdict(after >= before, scores)
    samples = subset(target.unlabelled, _MAX_JUDGED, 0)
    old, new = (map(partial(task.probabilities, own), samples) for own in (task.source, net))
    if labelled:  # true labels may rightly overturn the source, so only a collapse into one class counts
        predicted = np.bincount(joined(likeliest(new)[0]))
        collapsed = np.count_nonzero(predicted) < 2
        return Verdict(
            not collapsed,
            f"it labels everything {task.names[int(predicted.argmax())]}" if collapsed else scores,
        )
    return drift(old, new, task.names)


def drift(old: Iterable[np.ndarray], new: Iterable[np.ndarray], names: Sequence[str]) -> Verdict:
    """Compare two models' probabilities (classes, h, w) of the same images. It needs no labels."""
    before, confidence = map(joined, likeliest(old))
    after, sure = joined(likeliest(new)[0]), confidence >= _CONFIDENT
    was, now = (np.bincount(own, minlength=len(names)) / len(own) for own in (before, after))
    if np.count_nonzero(was) < 2:
        return Verdict(
            False, f"the source sees only {names[int(was.argmax())]} here, so it has nothing to teach"
        )
    # A subject can be small, such as a person far off, so with two classes any fraction is judged.
    min_fraction = _MIN_FRACTION if len(names) > 2 else 1e-4
    change = np.abs(np.log((now + min_fraction) / (was + min_fraction)))
    if change.max() > np.log(_MAX_CHANGE):
        worst = int(change.argmax())
        return Verdict(
            False,
            f"it collapsed: {names[worst]} went from {was[worst]:.1%} to {now[worst]:.1%} of the pixels",
        )
    if not sure.any():
        return Verdict(False, "the source is sure of nothing here, so it has nothing to teach")
    # Class by class, or a plentiful background would hide the loss of the subject.
    judged = [output for output in np.unique(before[sure]) if was[output] >= min_fraction]
    agreement = np.mean([np.mean(after[sure & (before == output)] == output) for output in judged] or [1])
    if agreement < _MIN_AGREEMENT:
        return Verdict(False, f"it drifted: it overturns {1 - agreement:.0%} of what the source was sure of")
    return Verdict(
        True,
        f"no class collapsed, and it keeps {agreement:.1%} of what the source was sure of; "
        "only labels could measure the gain",
    )


def _mean_iou(task: Task, net: nn.Module, samples: Sequence[Sample]) -> float:
    counts = np.zeros((len(task.names),) * 2, int)
    for sample in samples:
        assert sample.labels is not None
        known = sample.labels != UNKNOWN
        counts += confusion(
            sample.labels[known], task.probabilities(net, sample).argmax(0)[known], len(counts)
        )
    return mean_iou(counts, first=0)
