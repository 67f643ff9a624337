"""The patch classifier of Dourado's thesis (3.3.2): the class of the middle of 35 x 35 pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wholeroom.models.layers import Pointwise

SIDE = 35


class PatchNet(nn.Module):
    """Three convolutions with max pooling between them, then two fully connected layers."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.first, self.second, self.third = nn.Conv2d(3, 16, 4), nn.Conv2d(16, 32, 3), nn.Conv2d(32, 32, 3)
        self.connected = nn.Conv2d(32, 48, 5)  # 5 x 5 is all that is left of a patch
        self.out = Pointwise(48, classes)

    def classify(self, patches: Tensor) -> Tensor:
        """Logits (B, classes, 1, 1) of patches (B, 3, 35, 35). A picture gives every fourth patch's."""
        x = functional.max_pool2d(self.first(patches), 2).relu()
        x = functional.max_pool2d(self.second(x), 2).relu()
        return self.out(self.connected(self.third(x).relu()).relu())

    def forward(self, pictures: Tensor) -> Tensor:
        """Logits (B, classes, H, W): what `classify` gives for the patch round each pixel, zero-padded.

        Overlapping patches share their work: pooling keeps every position, and later layers skip instead.
        Training takes only every fourth row and column, since neighbouring patches teach the same.
        """
        x = functional.pad(pictures, [SIDE // 2] * 4)
        if self.training:
            return self.classify(x)
        x = _pooled(self.first(x), 1).relu_()
        x = _pooled(_dilated(self.second, x, 2), 2).relu_()
        return self.out(_dilated(self.connected, _dilated(self.third, x, 4).relu_(), 4).relu_())


def _dilated(conv: nn.Conv2d, x: Tensor, step: int) -> Tensor:
    return functional.conv2d(x, conv.weight, conv.bias, dilation=step)


def _pooled(x: Tensor, step: int) -> Tensor:
    x = torch.maximum(x[:, :, step:], x[:, :, :-step])
    return torch.maximum(x[..., step:], x[..., :-step])
