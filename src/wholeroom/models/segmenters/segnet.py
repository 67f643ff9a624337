"""SegNet (Badrinarayanan et al. 2015), narrowed for a CPU. The decoder gets only the pooling indices."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from wholeroom.models.layers import Pointwise
from wholeroom.models.segmenters.unet import normed_pair

_WIDTHS = (16, 32, 64, 96, 128)
_FIRST_DROPPED = 2  # dropout follows this level and those below it, on the way down and up


class SegNet(nn.Module):
    def __init__(self, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.down = nn.ModuleList(normed_pair(a, b, b) for a, b in pairwise((3, *_WIDTHS)))
        self.up = nn.ModuleList(normed_pair(b, b, a) for a, b in pairwise((_WIDTHS[0], *_WIDTHS)))
        self.dropout = nn.Dropout(dropout)
        self.out = Pointwise(_WIDTHS[0], classes)

    def forward(self, pictures: Tensor) -> Tensor:
        """Logits (B, classes, H, W) of pictures (B, 3, H, W), whose sides are multiples of 32."""
        x, pooled_at = pictures, []
        for level, down in enumerate(self.down):
            x, indices = functional.max_pool2d(down(x), 2, return_indices=True)
            x = self.dropout(x) if level >= _FIRST_DROPPED else x
            pooled_at.append(indices)
        for level in reversed(range(len(self.up))):
            x = self.up[level](functional.max_unpool2d(x, pooled_at[level], (2, 2)))
            x = self.dropout(x) if level >= _FIRST_DROPPED else x
        return self.out(x)
