"""A stand-in for a GPU: tensors that claim the meta device but hold real numbers.

As on a GPU, an operator that mixes them with the host's tensors raises.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
_COPIES = {"to", "_to_copy", "copy_"}


class OnGpu(torch.Tensor):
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
        return PretendGpu().__torch_dispatch__(operator, types, args, kwargs)


class PretendGpu(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name, given = operator.overloadpacket.__name__, tree_leaves((args, kwargs))
        named = [leaf for leaf in given if isinstance(leaf, torch.device)]
        there = [leaf for leaf in given if isinstance(leaf, OnGpu)]
        here = [leaf for leaf in given if type(leaf) in (torch.Tensor, torch.nn.Parameter)]
        if name == "_has_compatible_shallow_copy_type":  # `Module.to` asks, before it moves a parameter
            return not (there and here)
        if not there and DEVICE not in named:
            return operator(*args, **kwargs or {})
        assert not any(tensor.is_meta for tensor in here), f"{name} got a tensor that was made from host data"
        ends_there = named[0] == DEVICE if named else True
        if name in _COPIES:
            target = args[0] if name == "copy_" else None if named else [*args, None][1]
            ends_there = isinstance(target, OnGpu) if isinstance(target, torch.Tensor) else ends_there
        else:
            assert not any(tensor.ndim for tensor in here), f"{name} mixes the host's tensors with the GPU's"

        def on_host(leaf):
            if isinstance(leaf, torch.device):
                return torch.device("cpu")
            return leaf.held if isinstance(leaf, OnGpu) else leaf

        def on_gpu(leaf):
            if not isinstance(leaf, torch.Tensor):
                return leaf
            same = [tensor for tensor in there if tensor.held is leaf]
            return same[0] if same else OnGpu(leaf)

        result = operator(*tree_map(on_host, args), **tree_map(on_host, kwargs or {}))
        return tree_map(on_gpu, result) if ends_there else result
