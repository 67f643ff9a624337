"""A 3D network of half the width, and how far its outputs are from its teacher's."""

import copy
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from wholeroom.classes import CLASSES
from wholeroom.learning.data.targets import voxel_weights, with_outliers
from wholeroom.learning.data.voxel_loss import column_weights, draw_voters, weighted_mean
from wholeroom.models import Model, VoxelNet
from wholeroom.models.layers import Pointwise
from wholeroom.models.voxel_heads import ColumnOutput, VoteOutput

Lesson = dict[str, Tensor]
_HINTED = "half", "quarter"  # the levels whose features the student should be able to give


def halved(model: Model) -> Model:
    """A copy whose 3D network has every second channel, which is a better start than random weights."""
    own, config = copy.deepcopy(model), model.config
    widths = tuple(width // 2 for width in config.voxel_widths)
    own.config = replace(config, voxel_widths=widths, head_width=config.head_width // 2)
    own.voxels = VoxelNet(widths, own.config.head_width)
    for small, large in zip(own.voxels.parameters(), model.voxels.parameters(), strict=True):
        weight = large.data
        for axis, (few, many) in enumerate(zip(small.shape, large.shape, strict=True)):
            halves = many - few  # what follows those channels is kept whole
            weight = weight.index_select(axis, torch.arange(few) + torch.arange(few).clamp(max=halves))
        small.data.copy_(weight)
    return own.channels_last()


class Student(nn.Module):
    """`net`, with linear maps from its coarse levels to the teacher's (Romero et al. 2015)."""

    def __init__(self, net: VoxelNet, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.net, self.hints = net, nn.ModuleList(Pointwise(width, 2 * width) for width in widths[1:3])


@torch.no_grad()
def lesson(teacher: VoxelNet, crops: dict[str, Tensor]) -> Lesson:
    """The teacher's outputs. The true labels only choose where those count."""
    assert teacher.things and teacher.columns
    features = crops["features"]
    logits, levels = teacher.decode(features)
    labels, ids = with_outliers(features, crops["labels"], crops["ids"], crops["exact"])
    weights, labels = voxel_weights(features, labels, crops["whole"]), labels.clamp(max=len(CLASSES) - 1)
    voters = draw_voters(features, logits, labels, ids, weights, crops["boxes"].shape[1]).flatten(0, 1)
    return {
        "features": features.to(logits.dtype),
        "logits": logits.movedim(1, -1)[weights > 0],
        "weights": weights,
        "voters": voters,
        **{name: getattr(levels, name) for name in _HINTED},
        **teacher.things(levels, voters)._asdict(),
        **teacher.columns(levels)._asdict(),
    }


def lesson_loss(student: Student, taught: Lesson) -> tuple[Tensor, Tensor, Tensor]:
    """The loss, and then the teacher's and the student's class of each voxel in view."""
    net, weights = student.net, taught["weights"]
    assert net.things and net.columns
    logits, levels = net.decode(taught["features"])
    votes, columns = net.things(levels, taught["voters"]), net.columns(levels)
    hints = [hint(getattr(levels, name)).float() for hint, name in zip(student.hints, _HINTED, strict=True)]
    with torch.autocast(weights.device.type, enabled=False):
        own, true = logits.movedim(1, -1)[weights > 0].float(), taught["logits"].float()
        weights, likeliest = weights[weights > 0], true.argmax(1)
        # Each class gets the square root of its share, or small things would be cheapest to leave out.
        shares = torch.bincount(likeliest, weights)[likeliest] / weights.sum()
        loss = 4 * weighted_mean(_divergence(own, true), weights * shares.clamp(min=2e-3).rsqrt())
        loss += _vote_loss(votes, VoteOutput(*map(taught.__getitem__, VoteOutput._fields)))
        near = column_weights(taught["features"])
        loss += _column_loss(columns, ColumnOutput(*map(taught.__getitem__, ColumnOutput._fields)), near)
        for hint, name in zip(hints, _HINTED, strict=True):
            level = taught[name].float()
            error = (hint - level).square().mean((1, 4)) / level.var((0, 2, 3, 4)).mean()
            loss += 0.5 * weighted_mean(error, functional.adaptive_avg_pool2d(near, error.shape[1:]))
    return loss, likeliest[weights > 0.7], own.argmax(1)[weights > 0.7]


def _vote_loss(own: VoteOutput, true: VoteOutput) -> Tensor:
    box = (own.offset - true.offset).abs().sum(1) + 0.5 * (own.shape - true.shape).abs().sum(1)
    rest = 0.15 * (own.facing - true.facing).abs().sum(1) + 0.3 * _divergence(own.categories, true.categories)
    rest += 0.15 * _divergence(own.support, true.support)
    quality = true.quality.sigmoid()
    error = functional.binary_cross_entropy_with_logits(own.quality, quality)
    return weighted_mean(box + rest, 0.1 + quality) + error


def _column_loss(own: ColumnOutput, true: ColumnOutput, near: Tensor) -> Tensor:
    at_wall, in_hole = near * (true.distance.abs() < 0.3), near * (1 - true.hole.softmax(3)[..., 0])
    spaces = _divergence(own.space, true.space) + 0.1 * _divergence(own.room_type, true.room_type)
    return (
        0.6 * weighted_mean(spaces, near)
        + weighted_mean((own.distance - true.distance).abs(), 0.3 * near + at_wall)
        + 0.15 * weighted_mean((own.direction - true.direction).abs().sum(3), at_wall)
        + weighted_mean(_divergence(own.hole, true.hole), 0.2 * near + at_wall)
        + 0.1 * weighted_mean((own.heights - true.heights).abs().sum(3), in_hole)
    )


def _divergence(own: Tensor, true: Tensor) -> Tensor:
    """Kullback and Leibler's, between logits (..., classes). With the classes first, it is far quicker."""
    own, true = (logits.movedim(-1, 0).contiguous().log_softmax(0) for logits in (own, true))
    return (true.exp() * (true - own)).sum(0)
