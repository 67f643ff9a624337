"""Fit one network on Lightning, so that a run killed at any moment carries on."""

import logging
import signal
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from wholeroom._runtime.atomic import staged
from wholeroom._runtime.progress import Progress
from wholeroom.classes import CLASSES
from wholeroom.errors import InputError, requires_extra
from wholeroom.learning.engine.optimisers import Muon
from wholeroom.learning.engine.process_group import Team
from wholeroom.learning.engine.schedules import plateau
from wholeroom.learning.metrics import confusion, mean_iou
from wholeroom.models import fastest_dtype

with requires_extra("train"):
    import lightning
    import tensorboard  # noqa: F401  (Lightning would miss it only once the frames had been prepared)
    from lightning.pytorch.loggers import TensorBoardLogger
    from lightning.pytorch.plugins.environments import LightningEnvironment
    from lightning.pytorch.strategies import DDPStrategy

Draw = Callable[[np.random.Generator], dict[str, Tensor]]
Loss = Callable[[Any, dict[str, Tensor]], tuple[Tensor, Tensor, Tensor]]  # loss, true and predicted classes
_SAVE_EVERY = 60.0  # seconds
_VALIDATION_BATCHES = 24
_MEAN = "average"  # names a weight's running mean in the state, beside its optimiser's moments


class DivergedError(InputError):
    """The loss is no longer a number."""


@dataclass(frozen=True)
class Stage:
    name: str
    net: nn.Module
    loss: Loss
    training: Draw
    validation: Draw | None
    steps: int
    rate: float
    schedule: Callable[[int, int], float] = plateau
    optimiser: Callable[[nn.Module, float], torch.optim.Optimizer] = Muon
    mixed_precision: bool = True  # where the device has bfloat16
    averaged: float = 0.0  # the share of the last steps whose mean weights are the result
    classes: int = len(CLASSES)  # that `loss` tells apart


def fit(
    stage: Stage,
    folder: Path,
    *,
    seed: int,
    device: torch.device,
    workers: int,
    progress: Progress,
    team: Team | None = None,
) -> float:
    """Train `stage.net` in place. Gives its last validation mIoU, or NaN. State and curves go in `folder`.

    In a `team`, each member draws its own batch, and a step follows the mean of their gradients.
    """
    team = team or Team(device)
    module = _Module(stage, folder / f"{stage.name}.safetensors", progress, seed, team)
    team.agree(module.done, f"the step saved in {folder}")
    if module.done < stage.steps:
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        trainer = lightning.Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            num_nodes=team.size,
            # A loss need not reach every weight in every batch.
            strategy=DDPStrategy(find_unused_parameters=True) if team.size > 1 else "auto",
            plugins=_Formed(team),
            use_distributed_sampler=False,
            precision="bf16-mixed"
            if stage.mixed_precision and fastest_dtype(device) == torch.bfloat16
            else "32-true",
            max_epochs=1,
            logger=TensorBoardLogger(folder, "curves", stage.name, default_hp_metric=False),
            val_check_interval=min(
                stage.steps // min(max(stage.steps // 1000, 1), 5), stage.steps - module.done
            ),
            num_sanity_val_steps=0,
            gradient_clip_val=2.0,
            enable_checkpointing=False,  # Lightning's are pickles
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        training = DataLoader(
            _Steps(stage.training, seed, range(module.done, stage.steps), team.rank),
            None,
            num_workers=workers,
        )
        held_out = stage.validation and DataLoader(
            _Steps(stage.validation, 0, range(min(stage.steps, _VALIDATION_BATCHES))), None
        )
        with warnings.catch_warnings(), torch.random.fork_rng([device] if device.type == "cuda" else []):
            # Its advice is on settings that users cannot reach.
            warnings.filterwarnings("ignore", module="lightning")
            warnings.filterwarnings("ignore", "Grad strides do not match")  # DDP copies such a gradient
            trainer.fit(module, training, held_out)
        team.led(module.save)
    stage.net.cpu()
    return module.score


class _Formed(LightningEnvironment):
    """The team exists already. To Lightning each member is a node with one device."""

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.team = team

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self.team.rank

    def local_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """It would delete WORLD_SIZE, which is the launcher's."""


def _key(seed: int, step: int, rank: int) -> tuple[int, ...]:
    """What seeds a step. The leader draws what it would alone."""
    return (seed, step, rank) if rank else (seed, step)


@dataclass(frozen=True)
class _Steps(Dataset[dict[str, Tensor]]):
    """A batch depends only on the seed and its step, so a resumed run sees what a whole one would."""

    draw: Draw
    seed: int
    steps: range
    rank: int = 0

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return self.draw(np.random.default_rng(_key(self.seed, self.steps[index], self.rank)))


class _Module(lightning.LightningModule):
    def __init__(self, stage: Stage, state_file: Path, progress: Progress, seed: int, team: Team) -> None:
        super().__init__()
        self.stage, self.net, self.state_file, self.progress = stage, stage.net, state_file, progress
        self.done, self.score, self.saved_at = 0, float("nan"), time.monotonic()
        self.optimiser, self.seed, self.team = stage.optimiser(self.net, stage.rate), seed, team
        self.means: dict[str, Tensor] = {}
        if state_file.exists():
            self._restore()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimiser

    def on_train_start(self) -> None:
        if self.team.size > 1 and threading.current_thread() is threading.main_thread():
            signal.signal(
                signal.SIGTERM, signal.SIG_DFL
            )  # Lightning's handler waits for members that are gone

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = self.stage.rate * self.stage.schedule(self.done, self.stage.steps)
        # So that dropout, too, resumes exactly.
        torch.manual_seed(hash(_key(self.seed, self.done, self.team.rank)))
        loss = self.stage.loss(self.net, batch)[0]
        mean = self.trainer.strategy.reduce(loss.detach().clone())  # so that all members stop together
        if not mean.isfinite():
            raise DivergedError(
                f"The loss is not finite at step {self.done}. Train again with a lower --rate."
            )
        self._curve("loss", mean.item())
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        self.done += 1
        self._average()
        self.progress(self.stage.name, self.done, self.stage.steps)
        if self.team.leads and time.monotonic() - self.saved_at > _SAVE_EVERY:
            self.save()

    def on_validation_start(self) -> None:
        self.counts = confusion(np.zeros(0, int), np.zeros(0, int), self.stage.classes)

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        _, truth, guess = self.stage.loss(self.net, batch)
        self.counts += confusion(truth.cpu().numpy(), guess.cpu().numpy(), self.stage.classes)

    def on_validation_end(self) -> None:
        self.score = mean_iou(self.counts)
        self._curve("validation mIoU", self.score)

    def save(self) -> None:
        state = {"done": torch.tensor(self.done), "score": torch.tensor(self.score), **self.net.state_dict()}
        for name, weight in self.net.named_parameters():
            state |= {f"{name}/{key}": value for key, value in self.optimiser.state[weight].items()}
        state |= {f"{name}/{_MEAN}": mean for name, mean in self.means.items()}
        content = save({name: tensor.cpu().contiguous() for name, tensor in state.items()})
        with staged(self.state_file.parent) as scratch:
            (scratch / self.state_file.name).write_bytes(content)
        self.saved_at = time.monotonic()

    @torch.no_grad()
    def _average(self) -> None:
        count = self.done - round((1 - self.stage.averaged) * self.stage.steps)
        for name, weight in self.net.named_parameters() if count > 0 else ():
            self.means[name] = self.means.get(name, weight).to(weight.device).lerp(weight, 1 / count)
            if self.done == self.stage.steps:
                weight.copy_(self.means[name])

    def _restore(self) -> None:
        try:
            state, weights = load_file(self.state_file), dict(self.net.named_parameters())
            self.done, self.score = int(state.pop("done")), float(state.pop("score"))
            self.net.load_state_dict({name: tensor for name, tensor in state.items() if "/" not in name})
            for name, key in (path.split("/") for path in state if "/" in path):
                moment = torch.empty_like(weights[name]).copy_(state[f"{name}/{key}"])
                if key == _MEAN:
                    self.means[name] = moment
                else:
                    self.optimiser.state[weights[name]][key] = moment
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"The checkpoint {self.state_file} is damaged. Delete it to train that part again."
            ) from error

    def _curve(self, name: str, value: float) -> None:
        assert self.logger is not None
        self.logger.log_metrics({f"{self.stage.name}/{name}": value}, self.done)
