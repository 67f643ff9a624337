"""Fit one network on Lightning, so that a run killed at any moment carries on."""

import logging
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.loggers import TensorBoardLogger
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from wholeroom.atomic import staged
from wholeroom.errors import InputError
from wholeroom.learning.metrics import confusion, mean_iou
from wholeroom.learning.optimiser import Muon
from wholeroom.models import fastest_dtype

Draw = Callable[[np.random.Generator], dict[str, Tensor]]
Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and of how much
_SAVE_EVERY = 60.0  # seconds
_VALIDATION_BATCHES = 24


@dataclass(frozen=True)
class Stage:
    name: str
    net: nn.Module
    loss: Callable[
        [Any, dict[str, Tensor]], tuple[Tensor, Tensor, Tensor]
    ]  # loss, true and predicted classes
    training: Draw
    validation: Draw | None
    steps: int
    rate: float


def fit(
    stage: Stage, folder: Path, *, seed: int, device: torch.device, workers: int, progress: Progress
) -> float:
    """Train `stage.net` in place. Gives its last validation mIoU, or NaN. State and curves go in `folder`."""
    module = _Module(stage, folder / f"{stage.name}.safetensors", progress)
    if module.done < stage.steps:
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        trainer = lightning.Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            precision="bf16-mixed" if fastest_dtype(device) == torch.bfloat16 else "32-true",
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
            _Steps(stage.training, seed, range(module.done, stage.steps)), None, num_workers=workers
        )
        held_out = stage.validation and DataLoader(
            _Steps(stage.validation, 0, range(min(stage.steps, _VALIDATION_BATCHES))), None
        )
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", module="lightning"
            )  # advice on settings that users cannot reach
            trainer.fit(module, training, held_out)
        module.save()
    stage.net.cpu()
    return module.score


def schedule(step: int, steps: int) -> float:
    """The share of the full rate: a short warm-up, a plateau, and a straight fall to nearly nothing."""
    return min((step + 1) / min(60, 0.1 * steps), 1, (steps - step) / (0.7 * steps))


@dataclass(frozen=True)
class _Steps(Dataset[dict[str, Tensor]]):
    """A batch depends only on the seed and its step, so a resumed run sees what a whole one would."""

    draw: Draw
    seed: int
    steps: range

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        return self.draw(np.random.default_rng([self.seed, self.steps[index]]))


class _Module(lightning.LightningModule):
    def __init__(self, stage: Stage, state_file: Path, progress: Progress) -> None:
        super().__init__()
        self.stage, self.net, self.state_file, self.progress = stage, stage.net, state_file, progress
        self.done, self.score, self.saved_at = 0, float("nan"), time.monotonic()
        self.optimiser = Muon(self.net, stage.rate)
        if state_file.exists():
            self._restore()

    def configure_optimizers(self) -> Muon:
        return self.optimiser

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = self.stage.rate * schedule(self.done, self.stage.steps)
        loss = self.stage.loss(self.net, batch)[0]
        if not loss.isfinite():
            raise InputError(f"The loss is not finite at step {self.done}. Train again with a lower --rate.")
        self._curve("loss", loss.item())
        return loss

    def on_train_batch_end(self, *_: Any) -> None:
        self.done += 1
        self.progress(self.stage.name, self.done, self.stage.steps)
        if time.monotonic() - self.saved_at > _SAVE_EVERY:
            self.save()

    def on_validation_start(self) -> None:
        self.counts = confusion(np.zeros(0, int), np.zeros(0, int))

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        _, truth, guess = self.stage.loss(self.net, batch)
        self.counts += confusion(truth.cpu().numpy(), guess.cpu().numpy())

    def on_validation_end(self) -> None:
        self.score = mean_iou(self.counts)
        self._curve("validation mIoU", self.score)

    def save(self) -> None:
        state = {"done": torch.tensor(self.done), "score": torch.tensor(self.score)}
        for name, weight in self.net.named_parameters():
            state |= {
                f"{name}/{key}": value for key, value in ({"": weight} | self.optimiser.state[weight]).items()
            }
        with staged(self.state_file.parent) as scratch:
            (scratch / self.state_file.name).write_bytes(
                save({k: v.detach().cpu().contiguous() for k, v in state.items()})
            )
        self.saved_at = time.monotonic()

    def _restore(self) -> None:
        try:
            state = load_file(self.state_file)
            self.done, self.score = int(state["done"]), float(state["score"])
            for name, weight in self.net.named_parameters():
                weight.data.copy_(state[f"{name}/"])
                for key in ("mean", "square"):
                    if f"{name}/{key}" in state:
                        self.optimiser.state[weight][key] = torch.empty_like(weight).copy_(
                            state[f"{name}/{key}"]
                        )
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"The checkpoint {self.state_file} is damaged. Delete it to train that part again."
            ) from error

    def _curve(self, name: str, value: float) -> None:
        assert self.logger is not None
        self.logger.log_metrics({f"{self.stage.name}/{name}": value}, self.done)
