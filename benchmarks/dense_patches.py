"""The patch classifier run densely, beside the same network on one patch after another."""

import argparse
import sys

import torch
from timing import compare
from torch.nn import functional

from wholeroom.models import SegmenterConfig, new_segmenter
from wholeroom.models.patch_net import SIDE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=128)
args = parser.parse_args()

torch.set_grad_enabled(False)
net = new_segmenter(SegmenterConfig("patch", args.size)).net.eval()
picture = torch.randn(1, args.size, args.size, 3, generator=torch.Generator().manual_seed(0)).permute(
    0, 3, 1, 2
)


def by_patches() -> torch.Tensor:
    """A row of patches at a time, so that the slow way is batched too."""
    rows = (
        functional.pad(picture[0], [SIDE // 2] * 4)
        .unfold(1, SIDE, 1)
        .unfold(2, SIDE, 1)
        .permute(1, 2, 0, 3, 4)
    )
    batches = (row.contiguous(memory_format=torch.channels_last) for row in rows)
    return torch.stack([net.classify(batch).flatten(1) for batch in batches]).permute(2, 0, 1)


difference = float((net(picture)[0] - by_patches()).abs().max())
print(f"{args.size} x {args.size} pixels in float32: the logits differ by at most {difference:.1e}")
fast = compare({"dense": lambda: net(picture), "patch by patch": by_patches}, 10, rounds=3)
sys.exit(not (fast and difference < 1e-5))
