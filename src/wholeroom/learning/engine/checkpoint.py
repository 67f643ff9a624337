"""A stage's state in one safetensors file. Lightning's own checkpoints are pickles.

The keys are a stored format: "done", "score", the network's state dict, and WEIGHT/KEY for the rest.
"""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from wholeroom._runtime.atomic import staged
from wholeroom.errors import InputError


class Checkpoint:
    """A network, its optimiser's moments and its running mean. They are loaded from `file` if it exists."""

    def __init__(self, file: Path, net: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self.file, self.net, self.optimiser = file, net, optimiser
        self.step, self.score = 0, float("nan")
        self.means: dict[str, Tensor] = {}
        try:
            if file.exists():
                self._load(load_file(file))
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"The checkpoint {file} is damaged. Delete it to train that part again."
            ) from error

    @torch.no_grad()
    def average(self, count: int, is_last: bool) -> None:
        """Add the weights to their running mean, as its `count`th term. The last mean replaces them."""
        for name, weight in self.net.named_parameters() if count > 0 else ():
            self.means[name] = self.means.get(name, weight).lerp(weight, 1 / count)
            if is_last:
                weight.copy_(self.means[name])

    def save(self) -> None:
        state = {"done": torch.tensor(self.step), "score": torch.tensor(self.score), **self.net.state_dict()}
        for name, weight in self.net.named_parameters():
            state |= {f"{name}/{key}": value for key, value in self.optimiser.state[weight].items()}
        state |= {f"{name}/average": mean for name, mean in self.means.items()}
        content = save({name: tensor.cpu().contiguous() for name, tensor in state.items()})
        with staged(self.file.parent) as scratch:
            (scratch / self.file.name).write_bytes(content)

    def _load(self, state: dict[str, Tensor]) -> None:
        weights = dict(self.net.named_parameters())
        self.step, self.score = int(state.pop("done")), float(state.pop("score"))
        self.net.load_state_dict({name: tensor for name, tensor in state.items() if "/" not in name})
        for name, key in (path.split("/") for path in state if "/" in path):
            value = torch.empty_like(weights[name]).copy_(state[f"{name}/{key}"])  # in the weight's layout
            if key == "average":
                self.means[name] = value
            else:
                self.optimiser.state[weights[name]][key] = value
