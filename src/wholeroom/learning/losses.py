"""The loss on classes, for pixels and voxels alike."""

import torch
from torch import Tensor


def class_loss(logits: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """Weighted cross-entropy of logits (N, C), plus a soft IoU that makes a small class count as a large one."""
    classes = logits.shape[1]
    log_shares = logits.float().log_softmax(1)
    own = log_shares.gather(1, labels[:, None])[:, 0]
    entropy = -(own * weights).sum() / weights.sum().clamp(min=1)
    zeros = torch.zeros(classes, device=logits.device)
    true, shared = zeros.index_add(0, labels, weights), zeros.index_add(0, labels, own.exp() * weights)
    union = true + (log_shares.exp() * weights[:, None]).sum(0) - shared
    present = true / (true + 30)  # a class with a handful of samples would only add noise
    return entropy + ((1 - shared / (union + 1)) * present).sum() / present.sum().clamp(min=1)
