"""The 3D network's loss: classes, the boxes that its voxels vote for, and the plan."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wholeroom.classes import CLASSES, WALL
from wholeroom.dimensions import COVER, SIZE_SHIFT
from wholeroom.learning.data.annotations import BOX_PARTS
from wholeroom.learning.data.targets import column_targets, near_known, voxel_weights, with_outliers
from wholeroom.learning.engine.losses import class_loss, constant
from wholeroom.models import VoxelNet
from wholeroom.models.voxel_heads import ColumnOutput, VoteOutput
from wholeroom.volume.grid import VOXEL_SIZE

_VOTES = 1536  # voxels of a crop whose votes are trained
# From empty to objects. Thin and small things would otherwise be cheapest to leave out.
_CLASS_WEIGHTS = (0.75, 1, 0.8, 0.9, 1.6, 1.6, 1, 1.1, 1.6, 2.2, 1, 1.5)
_BOX_WEIGHTS = (0, 0, 0, 0, 0.7, 1.6, 1.6, 1.6, 1.8, 1.2, 1, 0.5)  # or clutter would outweigh furniture


def voxel_loss(net: nn.Module, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """The loss, then the true and the predicted class of each voxel in view that was not seen to be free."""
    terms, labels, logits, weights = voxel_terms(net, batch)
    scored = weights > 0.7
    return sum(terms.values()), labels[scored], logits.movedim(1, -1)[scored].argmax(1)  # type: ignore[return-value]


def thesis_loss(net: nn.Module, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """As `voxel_loss`: cross-entropy on the voxels that the batch's "weights" draw."""
    logits = net(batch["features"], batch["ftsdf"]).flatten(2).contiguous()
    labels, weights = (
        batch["labels"].flatten(1).long().clamp(max=len(CLASSES) - 1),
        batch["weights"].flatten(1),
    )
    scored = weights > 0
    return (
        class_loss(logits, labels, weights, with_iou=False),
        labels[scored],
        logits.detach().mT[scored].argmax(1),
    )


def weighted_class_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Of logits (B, 12, X, Y, Z), with more weight on the classes of thin and small things."""
    own = weights * constant(_CLASS_WEIGHTS, labels.device)[labels]
    return class_loss(logits.flatten(2).contiguous(), labels.flatten(1), own.flatten(1))


def voxel_terms(net: nn.Module, batch: dict[str, Tensor]) -> tuple[dict[str, Tensor], Tensor, Tensor, Tensor]:
    """The loss's terms; and the voxels' labels, logits and weights. Nothing here waits for the device."""
    assert isinstance(net, VoxelNet)
    features = batch["features"]
    logits, levels = net.decode(features, batch.get("ftsdf"))
    labels, ids = with_outliers(features, batch["labels"], batch["ids"], batch["exact"])
    weights, labels = voxel_weights(features, labels, batch["whole"]), labels.clamp(max=len(CLASSES) - 1)
    terms = {"classes": weighted_class_loss(logits, labels, weights)}
    logits = logits.detach()
    if net.things and net.columns:
        annotated = batch["walls"][..., 5].amax(1) > 0
        index = draw_voters(features, logits, labels, ids, weights, batch["boxes"].shape[1])
        votes, columns = net.things(levels, index.flatten(0, 1)), net.columns(levels)
        with torch.autocast(labels.device.type, enabled=False):
            terms |= _vote_terms(votes, batch["boxes"], ids[index.unbind(2)], index[..., 1:], annotated)
            terms |= _column_terms(columns, batch, annotated)
    return terms, labels, logits, weights


def draw_voters(
    features: Tensor, logits: Tensor, labels: Tensor, ids: Tensor, weights: Tensor, things: int
) -> Tensor:
    """Voxels (B, votes, 4), as `ThingHead` takes them: mostly of seen things, and some taken for things.

    A large thing is drawn more often than a small one, but far less than in proportion.
    """
    is_thing = logits[:, WALL + 1 :].amax(1) > logits[:, : WALL + 1].amax(1) - 1.5
    true = (weights * constant(_BOX_WEIGHTS, labels.device)[labels]).flatten(1)
    ids, predicted = ids.flatten(1), (weights * is_thing).flatten(1)
    # Most voxels are in no thing, and a GPU is slow to add into one place, so they are spread over many.
    bins = torch.where(ids > 0, ids, things + torch.arange(ids.shape[1], device=ids.device) % 1024)
    size, seen = (
        true.new_zeros(len(ids), things + 1024).scatter_add_(1, bins, values).gather(1, bins)
        for values in (torch.ones_like(true), features[:, COVER].flatten(1).float())
    )
    true = true * (ids > 0) * (size + 8) ** -0.65 * (seen / 4).clamp(0.08, 1)
    false = predicted * (ids == 0)
    chances = true / true.sum(1, True).clamp(min=1e-6) + 0.25 * false / (false.sum(1, True) + 100) + 1e-9
    bounds = chances.cumsum(1)
    draws = torch.rand(len(ids), _VOTES, device=ids.device) * bounds[:, -1:]
    chosen, (width, height) = torch.searchsorted(bounds, draws).clamp(max=ids.shape[1] - 1), labels.shape[2:]
    sample = torch.arange(len(chosen), device=chosen.device)[:, None].expand_as(chosen)
    return torch.stack([sample, chosen // (width * height), chosen // height % width, chosen % height], 2)


def _vote_terms(
    votes: VoteOutput, boxes: Tensor, ids: Tensor, place: Tensor, annotated: Tensor
) -> dict[str, Tensor]:
    boxes = boxes.take_along_dim(ids[..., None], 1).flatten(0, 1)
    centre, size, shape, facing, category, support = boxes.split(BOX_PARTS, 1)
    counted = annotated[:, None].expand_as(ids).flatten().float()
    real = counted * (ids.flatten() > 0)

    # The error and the predicted sides along the true box's own axes, with both boxes a little thicker.
    x, y, z = (votes.offset + (place.flatten(0, 1) + 0.5) * VOXEL_SIZE - centre).unbind(1)
    cos, sin = -facing[:, 1], facing[:, 0]
    error = torch.stack([x * cos + y * sin, y * cos - x * sin, z], 1).abs()
    mean, height, along, across = votes.shape[:, :4].unbind(1)
    half = (along * (cos * cos - sin * sin) + across * 2 * cos * sin) / 2
    own, true = torch.stack([mean + half, mean - half, height], 1).clamp(-4, 3).exp(), size + SIZE_SHIFT
    overlap = _volume(torch.minimum((own + true) / 2 - error, torch.minimum(own, true)).clamp(min=0))
    iou = overlap / (_volume(own) + _volume(true) - overlap)

    shape_error = (votes.shape - shape).abs()
    box = (error / (size + 0.3)).sum(1) + shape_error[:, :2].sum(1) + 0.4 * shape_error[:, 2:4].sum(1)
    quality = functional.binary_cross_entropy_with_logits(
        votes.quality, iou.detach() * real, reduction="none"
    )
    names = functional.cross_entropy(votes.categories, category[:, 0].long(), reduction="none")
    supports = functional.cross_entropy(votes.support, support[:, 0].long(), reduction="none")
    return {
        "boxes": 0.4 * weighted_mean(box + 0.3 * shape_error[:, 4:].sum(1), real),
        "box IoU": 0.6 * weighted_mean(1 - iou, real),
        "facing": 0.15 * weighted_mean((votes.facing - facing).square().sum(1), real),
        "quality": 0.6 * weighted_mean(quality, counted),
        "categories": weighted_mean(0.15 * names + 0.08 * supports, real),
    }


def column_weights(features: Tensor) -> Tensor:
    """(B, X, Y). Little can be said of the columns far from all that was seen."""
    return 0.04 + 0.16 * near_known(features, 12) + 0.8 * near_known(features, 3)


def _column_terms(columns: ColumnOutput, batch: dict[str, Tensor], annotated: Tensor) -> dict[str, Tensor]:
    features = batch["features"]
    true = column_targets(batch["walls"], batch["holes"], batch["eye"], features.shape[2:4])
    weights = column_weights(features) * annotated[:, None, None]
    at_wall = weights * (true.distance.abs() < 0.3)

    def classes(logits: Tensor, labels: Tensor, weights: Tensor, *, with_iou: bool = True) -> Tensor:
        return class_loss(logits.flatten(1, 2).mT, labels.flatten(1), weights.flatten(1), with_iou=with_iou)

    distance = weighted_mean((columns.distance - true.distance).abs(), 0.3 * weights + at_wall)
    direction = weighted_mean((columns.direction - true.direction).abs().sum(3), at_wall)
    heights = weighted_mean((columns.heights - true.heights).abs().sum(3), weights * (true.hole > 0))
    types = classes(columns.room_type, true.room_type, weights * (true.space > 0), with_iou=False)
    return {
        "spaces": 0.3 * classes(columns.space, true.space, weights) + 0.03 * types,
        "walls": distance + 0.15 * direction,
        "holes": 0.4 * classes(columns.hole, true.hole, 0.2 * weights + at_wall) + 0.1 * heights,
    }


def _volume(sides: Tensor) -> Tensor:
    """The gradient of `prod` would make the host wait for a GPU."""
    x, y, z = sides.unbind(1)
    return x * y * z


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
