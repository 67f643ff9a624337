"""A frozen `VoxelNet` on a CPU, with its full-size layers run a slab at a time.

Run whole, each of them fills tens of megabytes, and the system takes as long to hand out fresh pages as the
layer takes to compute. A slab stays in the cache, and the next one reuses its memory.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from wholeroom.models.voxel_net import VoxelNet, _raised

_SLAB_VOXELS = 50_000

# glibc keeps free memory up to twice the largest block, of under 32 MiB, that was ever freed. This one is
# never touched, and lets the next frame reuse this one's pages.
torch.empty(31 << 20, dtype=torch.uint8, device="cpu")


def logits_in_slabs(
    net: VoxelNet, cues_of: Callable[[slice], Tensor], shape: tuple[int, ...]
) -> Iterator[tuple[slice, Tensor]]:
    """Ranges along x, each with the logits (x, Y, Z, 12) that `net` gives. `cues_of` one is (x, Y, Z, 32)."""
    length, width, height = shape
    step = 2 * max(round(_SLAB_VOXELS / (2 * width * height)), 1)
    slabs = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    weight, (halve, first_block) = net.stem.weight, net.down[0].children()
    padded = weight.new_empty(length + 2, width, height, net.stem.out_features)
    padded[0] = padded[-1] = 0
    full, half = padded[1:-1], weight.new_empty(length // 2, width // 2, height // 2, halve.out_channels)  # type: ignore[call-overload]

    for slab in slabs:
        cues = cues_of(slab).to(weight.dtype).flatten(0, 2)
        torch.addmm(net.stem.bias, cues, weight.T, out=full[slab].flatten(0, 2)).relu_()
        _volume(half[slab.start // 2 : slab.stop // 2]).copy_(halve(_volume(full[slab])))

    x, skips = first_block(_volume(half)), []
    for down in net.down[1:]:
        skips.append(x)
        x = down(x)
    x = net.bottom(x)
    for up, merge in zip(net.up[:-1], net.merge[:-1], strict=True):
        x = merge(_raised(up, x, skips.pop()))

    for slab in slabs:
        _raised(net.up[-1], x[:, :, slab.start // 2 : slab.stop // 2], _volume(full[slab])).relu_()
    for slab in slabs:
        with_halo = _volume(padded[slab.start : slab.stop + 2])
        around = functional.conv3d(with_halo, net.neighbours.weight, net.neighbours.bias, padding=(0, 1, 1))
        logits = net.out_own(_volume(full[slab])).add_(net.out_neighbours(around.relu_()))
        yield slab, logits[0].movedim(0, -1)


def _volume(channels_last: Tensor) -> Tensor:
    return channels_last[None].movedim(-1, 1)
