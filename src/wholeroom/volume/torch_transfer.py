"""Move many arrays between the host and a device in one copy. Each copy makes the host wait."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

_ALIGNMENT = 256  # bytes, as a card's kernels like it


def upload(nest: Any, device: torch.device) -> Any:
    """The same lists and tuples, with a tensor on `device` for each array. On the CPU they share memory."""
    return _moved(
        _mapped(nest, np.ndarray, lambda a: torch.from_numpy(np.require(a, None, ("C", "W")))), device
    )


def download(nest: Any) -> Any:
    """The same lists and tuples, with an array for each tensor."""
    return _mapped(_moved(nest, torch.device("cpu")), Tensor, Tensor.numpy)


def _moved(nest: Any, device: torch.device) -> Any:
    """All the tensors must be on one device."""
    tensors: list[Tensor] = []
    _mapped(nest, Tensor, tensors.append)
    if not tensors or tensors[0].device.type == device.type:
        return nest
    *starts, size = accumulate((-(-t.nbytes // _ALIGNMENT) * _ALIGNMENT for t in tensors), initial=0)

    def parts(packed: Tensor) -> list[Tensor]:
        places = zip(starts, tensors, strict=True)
        return [packed[start : start + t.nbytes].view(t.dtype).view(t.shape) for start, t in places]

    packed = torch.empty(size, dtype=torch.uint8, device=tensors[0].device, pin_memory=device.type == "cuda")
    for part, tensor in zip(parts(packed), tensors, strict=True):
        part.copy_(tensor)
    arrived = iter(parts(packed.to(device)))
    return _mapped(nest, Tensor, lambda _: next(arrived))


def _mapped(nest: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    if isinstance(nest, list | tuple):
        return getattr(nest, "_make", type(nest))([_mapped(part, kind, change) for part in nest])
    return change(nest) if isinstance(nest, kind) else nest
