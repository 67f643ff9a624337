"""The U-Net of Dourado's thesis (3.3.2): seven levels, with batch norm."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from wholeroom.models.layers import Pointwise

_WIDTHS = (16, 24, 32, 48, 64, 96, 128)
_MOMENTUM = 0.25  # the usual 0.1 leaves the statistics behind the weights in a short run


def normed_pair(before: int, between: int, after: int) -> nn.Sequential:
    """Twice: a convolution of size 3, batch norm and ReLU."""
    layers: list[nn.Module] = []
    for a, b in ((before, between), (between, after)):
        layers += [
            nn.Conv2d(a, b, 3, padding=1, bias=False),
            nn.BatchNorm2d(b, momentum=_MOMENTUM),
            nn.ReLU(inplace=True),
        ]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(normed_pair(a, b, b) for a, b in pairwise((3, *_WIDTHS)))
        self.up = nn.ModuleList(normed_pair(a + b, b, b) for a, b in pairwise(_WIDTHS[::-1]))
        self.out = Pointwise(_WIDTHS[0], classes)

    def forward(self, pictures: Tensor) -> Tensor:
        """Logits (B, classes, H, W) of pictures (B, 3, H, W), whose sides are multiples of 64."""
        x, skips = self.down[0](pictures), []
        for down in self.down[1:]:
            skips.append(x)
            x = down(functional.max_pool2d(x, 2))
        for up in self.up:
            x = up(torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], 1))
        return self.out(x)
