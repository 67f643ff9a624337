"""The 3D network: a residual U-Net at 8 cm. It is fully convolutional, so it serves any grid."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from wholeroom.classes import CLASSES
from wholeroom.models.layers import Pointwise, Residual

VOXEL_CUES = 32
STRIDE = 8  # a grid's sides must be multiples of this


class VoxelNet(nn.Module):
    """With `ftsdf` it also takes the 2 cm F-TSDF, which one strided step brings to 8 cm."""

    def __init__(self, widths: Sequence[int] = (32, 48, 96, 128), *, ftsdf: bool = False) -> None:
        super().__init__()
        first, steps = widths[0], list(pairwise(widths))
        self.stem = Pointwise(VOXEL_CUES, first)
        self.from_ftsdf = nn.Conv3d(2, first, 4, 4) if ftsdf else None
        self.down = nn.ModuleList(
            nn.Sequential(nn.Conv3d(a, b, 2, 2), Residual(nn.Conv3d, b)) for a, b in steps
        )
        self.bottom = Residual(nn.Conv3d, widths[-1])
        self.up = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2) for a, b in reversed(steps))
        # Most of the cost would be at full size, so that level has a single, narrow convolution.
        self.merge = nn.ModuleList([*(Residual(nn.Conv3d, a) for a in widths[-2:0:-1]), nn.ReLU()])
        self.neighbours = nn.Conv3d(first, first // 2, 3, padding=1)
        self.out_neighbours = Pointwise(first // 2, len(CLASSES))
        self.out_own = Pointwise(first, len(CLASSES))

    def forward(self, cues: Tensor, ftsdf: Tensor | None = None) -> Tensor:
        """Logits (B, 12, X, Y, Z) from cues (B, 32, X, Y, Z) and the F-TSDF (B, 2, 4 X, 4 Y, 4 Z)."""
        x = self.stem(cues)
        if self.from_ftsdf is not None:
            x = x + self.from_ftsdf(ftsdf)
        x, skips = x.relu(), []
        for down in self.down:
            skips.append(x)
            x = down(x)
        x = self.bottom(x)
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(up(x).add_(skips.pop()))
        return self.out_own(x) + self.out_neighbours(self.neighbours(x).relu_())
