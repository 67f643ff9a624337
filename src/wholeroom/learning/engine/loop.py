"""The training loop, on Lightning Fabric. A run that is killed at any moment resumes exactly."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from wholeroom._runtime.workers import exit_with_parent
from wholeroom.classes import CLASSES
from wholeroom.errors import InputError, requires_extra
from wholeroom.learning.engine.checkpoint import Checkpoint
from wholeroom.learning.engine.optimisers import Muon, plateau
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.metrics import confusion, mean_iou
from wholeroom.models import fastest_dtype

with requires_extra("train"):
    import tensorboard  # noqa: F401  (Fabric would miss it only once the frames had been prepared)
    from lightning.fabric import Fabric
    from lightning.fabric.loggers import TensorBoardLogger
    from lightning.fabric.plugins.environments import LightningEnvironment
    from lightning.fabric.strategies import DDPStrategy

Batch = dict[str, Tensor]
Draw = Callable[[np.random.Generator], Batch]
_SAVE_EVERY = 60.0  # seconds
_VALIDATION_BATCHES = 24


class DivergedError(InputError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Stage:
    """One network to train, and how."""

    name: str  # of its checkpoint, its curves and its progress
    net: nn.Module
    loss: Callable[[Any, Batch], tuple[Tensor, Tensor, Tensor]]  # gives the true and predicted classes too
    training: Draw
    validation: Draw | None
    steps: int
    rate: float
    schedule: Callable[[int, int], float] = plateau
    optimiser: Callable[[nn.Module, float], torch.optim.Optimizer] = Muon
    mixed_precision: bool = True  # where the device has bfloat16
    averaged: float = 0.0  # the fraction of the last steps whose mean weights are the result
    classes: int = len(CLASSES)  # that `loss` tells apart


def fit(stage: Stage, run: Run, seed: int) -> float:
    """Train `stage.net` in place, from its checkpoint if it has one. Gives the validation mIoU, or NaN.

    Each process of the run draws its own batch, and a step follows the mean of their gradients.
    """
    net = stage.net.to(run.device)
    state = Checkpoint(run.checkpoints / f"{stage.name}.safetensors", net, stage.optimiser(net, stage.rate))
    run.group.require_same(state.step, f"the step saved in {run.checkpoints}")
    if state.step < stage.steps:
        with (
            warnings.catch_warnings(),
            torch.random.fork_rng([run.device] if run.device.type == "cuda" else []),
        ):
            warnings.filterwarnings(
                "ignore", module="lightning"
            )  # it advises on settings that are not users'
            warnings.filterwarnings("ignore", "Grad strides do not match")  # DDP copies such a gradient
            _train(stage, state, run, seed)
        run.group.on_leader(state.save)
    net.cpu()
    return state.score


def _train(stage: Stage, state: Checkpoint, run: Run, seed: int) -> None:
    fabric = _fabric(run, stage.name)
    objective, optimiser = fabric.setup(_Objective(stage, run.device), state.optimiser)
    # A step's batch and dropout depend only on its key. The leader's keys are those of a single process.
    rank = (run.group.rank,) if run.group.rank else ()
    keys = [(seed, step, *rank) for step in range(state.step, stage.steps)]
    validations = min(max(stage.steps // 1000, 1), 5)
    validate_at = {stage.steps * (index + 1) // validations for index in range(validations)}
    saved_at = time.monotonic()
    for key, batch in zip(keys, _batches(stage.training, keys, run.workers), strict=True):
        for group in optimiser.param_groups:
            group["lr"] = stage.rate * stage.schedule(state.step, stage.steps)
        torch.manual_seed(hash(key))
        loss = objective(fabric.to_device(batch))[0]
        mean_loss: Any = fabric.all_reduce(loss.detach().clone())  # so that all processes stop together
        if not mean_loss.isfinite():
            raise DivergedError(
                f"The loss is not finite at step {state.step}. Train again with a lower `rate`."
            )
        fabric.log(f"{stage.name}/loss", mean_loss, state.step)
        optimiser.zero_grad()
        fabric.backward(loss)
        fabric.clip_gradients(objective, optimiser, max_norm=2.0, error_if_nonfinite=False)
        optimiser.step()
        state.step += 1
        state.average(state.step - round((1 - stage.averaged) * stage.steps), state.step == stage.steps)
        if stage.validation and state.step in validate_at:
            keys_held_out = [(0, index) for index in range(min(stage.steps, _VALIDATION_BATCHES))]
            batches = (fabric.to_device(own) for own in _batches(stage.validation, keys_held_out))
            state.score = _validate(objective, batches, stage.classes)
            fabric.log(f"{stage.name}/validation mIoU", state.score, state.step)
        run.progress(stage.name, state.step, stage.steps)
        if run.group.is_leader and time.monotonic() - saved_at > _SAVE_EVERY:
            state.save()
            saved_at = time.monotonic()
    fabric.logger.finalize("success")


@torch.no_grad()
def _validate(objective: nn.Module, batches: Iterable[Batch], classes: int) -> float:
    objective.eval()
    counts = np.zeros((classes, classes), int)
    for _, ground_truth, prediction in map(objective, batches):
        counts += confusion(ground_truth.cpu().numpy(), prediction.cpu().numpy(), classes)
    objective.train()
    return mean_iou(counts)


def _batches(draw: Draw, keys: Any, workers: int = 0) -> DataLoader[Batch]:
    collate = partial(_draw, draw)
    return DataLoader(keys, batch_size=None, num_workers=workers, collate_fn=collate, worker_init_fn=_start)


def _start(_: int) -> None:
    exit_with_parent()  # torch's own watchdog is slow, and can leave a worker waiting on a full pipe


def _draw(draw: Draw, key: tuple[int, ...]) -> Batch:
    return draw(np.random.default_rng(key))


class _Objective(nn.Module):
    """The whole loss as one forward pass, which is what DDP needs of a loss that calls parts of a network."""

    def __init__(self, stage: Stage, device: torch.device) -> None:
        super().__init__()
        self.net, self.loss, self.device_type = stage.net, stage.loss, device.type
        self.mixed = stage.mixed_precision and fastest_dtype(device) == torch.bfloat16

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        # Fabric's own mixed precision would also round the batch's targets and weights to bfloat16.
        with torch.autocast(self.device_type, torch.bfloat16, self.mixed):
            return self.loss(self.net, batch)


def _fabric(run: Run, name: str) -> Fabric:
    """The process group exists already. To Fabric, each process is a node with one device."""

    class Launched(LightningEnvironment):
        creates_processes_externally = True

        def node_rank(self) -> int:
            return run.group.rank

        def local_rank(self) -> int:
            return 0

    logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
    fabric = Fabric(
        accelerator=run.device.type,
        devices=[run.device.index or 0] if run.device.type == "cuda" else 1,
        num_nodes=run.group.size,
        # A loss need not reach every weight in every batch.
        strategy=DDPStrategy(find_unused_parameters=True) if run.group.size > 1 else "auto",
        plugins=Launched(),
        loggers=TensorBoardLogger(run.checkpoints, "curves", name, default_hp_metric=False),
    )
    fabric.launch()
    return fabric
