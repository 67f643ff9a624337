"""Whether an adapted model may be handed back. Its own objective can improve while its labels get worse."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
from torch import nn

from wholeroom.classes import UNKNOWN
from wholeroom.learning.adaptation.evidence import MIN_FRACTION
from wholeroom.learning.adaptation.task import Target, Task, joined, likeliest, subset
from wholeroom.learning.metrics import confusion, mean_iou
from wholeroom.learning.segmentation.samples import Sample

_MAX_JUDGED = 64  # samples
_CONFIDENT = 0.9
_MIN_AGREEMENT = 0.9  # with the source, where it was sure
_MAX_CHANGE = 2.0  # the factor by which a class's fraction of the pixels may grow or shrink
_SIGNIFICANCE = 0.95  # of a one-sided paired t-test over the images
_MIN_RISE = 0.1  # percentage points; a smaller one can be significant and still come with worse labels
_MIN_JUDGED = 4  # images, for that test


class Verdict(NamedTuple):
    accepted: bool
    reason: str


def judge(task: Task, target: Target, net: nn.Module) -> Verdict:
    """By held-out labels where there are any, and otherwise only on evidence of a gain."""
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
    if not (verdict := drift(old, new, task.names)).accepted:
        return verdict
    verdict = gain(
        *([task.label_free_scores(own, sample) for sample in samples] for own in (task.source, net))
    )
    if not verdict.accepted or not (replayed := subset(task.replay_samples(), _MAX_JUDGED, 0)):
        return verdict
    before, after = (_mean_iou(task, own, replayed) for own in (task.source, net))
    scores = f"mIoU went from {before:.2f} to {after:.2f} on {len(replayed)} labelled replay frames"
    return Verdict(after >= before, f"{verdict.reason}, {'and' if after >= before else 'but'} {scores}")


def gain(old: Sequence[dict[str, float]], new: Sequence[dict[str, float]]) -> Verdict:
    """Of two models' label-free scores of the same images, one must clearly rise and none clearly fall."""
    advice = "Label eight images to measure it"
    if len(old) < _MIN_JUDGED:
        return Verdict(False, f"fewer than {_MIN_JUDGED} unlabelled images cannot show a gain. {advice}")
    risen, fallen, unclear = list[str](), list[str](), list[str]()
    for name in (name for name in old[0] if all(name in scores for scores in old)):
        before, after = (np.array([scores[name] for scores in own]) for own in (old, new))
        change = after - before
        margin = stdtrit(len(change) - 1, _SIGNIFICANCE) * change.std(ddof=1) / np.sqrt(len(change))
        text = f"{name} went from {before.mean():.2f}% to {after.mean():.2f}%"
        if -margin <= change.mean() <= max(margin, _MIN_RISE):
            unclear.append(text)
        else:
            (risen if change.mean() > 0 else fallen).append(text)
    if fallen:
        return Verdict(False, f"it looks worse: {' and '.join(fallen)}")
    if not risen:
        return Verdict(False, f"nothing shows a gain: {' and '.join(unclear)}, which is too little. {advice}")
    return Verdict(True, " and ".join(risen))


def drift(old: Iterable[np.ndarray], new: Iterable[np.ndarray], names: Sequence[str]) -> Verdict:
    """Compare two models' probabilities (classes, h, w) of the same images, for signs of a collapse."""
    before, confidence = map(joined, likeliest(old))
    after, sure = joined(likeliest(new)[0]), confidence >= _CONFIDENT
    was, now = (np.bincount(own, minlength=len(names)) / len(own) for own in (before, after))
    if np.count_nonzero(was) < 2:
        return Verdict(
            False, f"the source sees only {names[int(was.argmax())]} here, so it has nothing to teach"
        )
    # A subject can be small, such as a person far off, so with two classes any fraction is judged.
    min_fraction = MIN_FRACTION if len(names) > 2 else 1e-4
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
    return Verdict(True, f"no class collapsed, and it keeps {agreement:.1%} of what the source was sure of")


def _mean_iou(task: Task, net: nn.Module, samples: Sequence[Sample]) -> float:
    counts = np.zeros((len(task.names),) * 2, int)
    for sample in samples:
        assert sample.labels is not None
        known = sample.labels != UNKNOWN
        counts += confusion(
            sample.labels[known], task.probabilities(net, sample).argmax(0)[known], len(counts)
        )
    return mean_iou(counts, first=0)
