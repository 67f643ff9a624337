"""A stand-in for a CUDA card: tensors that claim the meta device but hold real numbers.

Code runs on it as on a card, and gives the CPU's arithmetic. It counts every copy between host and device,
and raises on what a card would refuse, wait for, or compute differently from run to run.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
_COPIES = {"to", "_to_copy", "copy_"}
_WAITS = {
    "item", "is_nonzero", "_local_scalar_dense", "equal", "allclose", "nonzero", "nonzero_numpy", "argwhere",
    "masked_select", "bincount", "_unique2", "unique_dim", "unique_consecutive", "repeat_interleave",
}  # fmt: skip
_INDEXES = {"index", "index_put", "index_put_"}
_UNORDERED = {"index_add", "scatter_add", "scatter_reduce", "index_reduce", "index_put", "put", "cumsum"}


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, held):
        with torch.inference_mode(held.is_inference()):
            self = cls._make_wrapper_subclass(
                cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
            )
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return PretendCard().__torch_dispatch__(operator, types, args, kwargs)


class PretendCard(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.uploads = self.downloads = self.operators = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name, given = operator.overloadpacket.__name__, tree_leaves((args, kwargs))
        named = [leaf for leaf in given if isinstance(leaf, torch.device)]
        there = [leaf for leaf in given if isinstance(leaf, OnCard)]
        here = [leaf for leaf in given if type(leaf) in (torch.Tensor, torch.nn.Parameter)]
        if name == "_has_compatible_shallow_copy_type":  # `Module.to` asks, before it moves a parameter
            return not (there and here)
        if not there and DEVICE not in named:
            return operator(*args, **kwargs or {})
        assert not any(tensor.is_meta for tensor in here), f"{name} got a tensor that was made from host data"
        ends_there = named[0] == DEVICE if named else True
        if name in _COPIES:
            source, target = args[1::-1] if name == "copy_" else (args[0], None if named else args[1:2])
            if name == "copy_" or (target and isinstance(target[0], torch.Tensor)):
                ends_there = isinstance(target if name == "copy_" else target[0], OnCard)
            self.uploads += ends_there and not isinstance(source, OnCard)
            self.downloads += not ends_there and isinstance(source, OnCard)
        else:
            _check(name, args, here)
        self.operators += not operator.is_view

        def on_host(leaf):
            if isinstance(leaf, torch.device):
                return torch.device("cpu")
            return leaf.held if isinstance(leaf, OnCard) else leaf

        def on_card(leaf):
            if not isinstance(leaf, torch.Tensor):
                return leaf
            same = [tensor for tensor in there if tensor.held is leaf]
            return same[0] if same else OnCard(leaf)

        result = operator(*tree_map(on_host, args), **tree_map(on_host, kwargs or {}))
        return tree_map(on_card, result) if ends_there else result


def _check(name, args, on_host):
    assert not any(tensor.ndim for tensor in on_host), f"{name} mixes the host's tensors with the card's"
    masked = name in _INDEXES and any(i is not None and i.dtype == torch.bool for i in args[1])
    waits = name in _WAITS or masked or (name == "where" and len(args) == 1)
    assert not waits, f"{name} would wait for the card"
    unordered = name.removesuffix("_") in _UNORDERED and args[0].is_floating_point()
    assert not unordered, f"{name} of floats has no fixed order on a card"
