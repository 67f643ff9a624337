"""SSCNet (Song et al. 2017): dilated convolutions on the 2 cm F-TSDF."""

import torch
from torch import Tensor, nn

from wholeroom.classes import CLASSES
from wholeroom.models.layers import channels_last


class SSCNet(nn.Module):
    """With `edges` it is the thesis's SSCNet-E, which also takes the F-TSDF of colour edges."""

    def __init__(self, *, edges: bool) -> None:
        super().__init__()
        self.stem = _Stem(1 + edges)
        self.context = nn.ModuleList([_Pair(32, 64, 1), _Pair(64, 64, 1), _Pair(64, 64, 2), _Pair(64, 64, 2)])
        self.out = nn.Sequential(
            nn.Conv3d(256, 128, 1),
            nn.ReLU(),
            nn.Conv3d(128, 128, 1),
            nn.ReLU(),
            nn.Conv3d(128, len(CLASSES), 1),
        )

    def forward(self, features: Tensor | None, ftsdf: Tensor) -> Tensor:
        """Logits (B, 12, X, Y, Z) from the F-TSDF (B, 2, 4 X, 4 Y, 4 Z) alone."""
        return self.trunk(self.stem(ftsdf))

    def trunk(self, stem: Tensor) -> Tensor:
        scales = [stem]
        for pair in self.context:
            scales.append(pair(scales[-1]))
        return self.out(torch.cat(scales[1:], 1))


class _Stem(nn.Sequential):
    """The layers at 2 and 4 cm. They give (B, 32, X, Y, Z)."""

    def __init__(self, inputs: int) -> None:
        super().__init__(nn.Conv3d(inputs, 16, 7, 2, 3), nn.ReLU(), _Pair(16, 32, 1), nn.MaxPool3d(2))
        self.inputs = inputs

    def forward(self, ftsdf: Tensor) -> Tensor:
        return super().forward(channels_last(ftsdf[:, : self.inputs]))


class _Pair(nn.Module):
    def __init__(self, before: int, width: int, dilation: int) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Conv3d(n, width, 3, padding=dilation, dilation=dilation) for n in (before, width)
        )
        self.shortcut = nn.Identity() if before == width else nn.Conv3d(before, width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu()) + self.shortcut(x)).relu()
