"""From folders of frames to a model's folder: the 2D head first, then the 3D network behind it."""

import copy
import hashlib
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from wholeroom._runtime.paths import PathLike, Paths, as_paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.cameras import Pinhole
from wholeroom.errors import InputError
from wholeroom.learning.calibration import calibrate
from wholeroom.learning.data.cache import Prepared, cached_path, prepare
from wholeroom.learning.data.examples import check_example, find_examples, is_held_out
from wholeroom.learning.data.pixel_batches import PixelBatches, pixel_loss
from wholeroom.learning.data.voxel_batches import VoxelBatches, voxel_loss
from wholeroom.learning.engine.launching import in_team
from wholeroom.learning.engine.loop import Stage, fit
from wholeroom.learning.engine.optimisers import sgd
from wholeroom.learning.engine.process_group import Team
from wholeroom.learning.engine.runs import check_run_folder, claim_run_folder, holds_run
from wholeroom.learning.engine.schedules import constant, one_cycle
from wholeroom.models import (
    ARCHITECTURES,
    SHIPPED,
    STRIDE,
    Config,
    Model,
    VoxelNet,
    fastest_dtype,
    load_backbone,
    read_model,
    save_model,
)
from wholeroom.models.model import UNCALIBRATED

_RATE, _TUNING_RATE = 2e-3, 4e-4
_RUN_FORMAT = 2  # not the model's, or a new format of that would stop every unfinished run from resuming
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Recipe:
    model: str | None = None  # one of ARCHITECTURES; None is that of `start_from`, or "default"
    start_from: str | None = None  # a model's folder, or "default" for the shipped weights
    pixel_steps: int = 8000  # of 12 frames
    voxel_steps: int = 10000  # of 2 crops; 3 for the thesis's networks
    crop: int = 48  # voxels a side
    rate: float | None = None  # None is 0.002, 0.0004 to fine-tune, and 0.01 for the thesis's networks
    held_out: float = 0.04  # share of rooms
    seed: int = 0

    def __post_init__(self) -> None:
        if self.model and self.model not in ARCHITECTURES:
            raise InputError(f"There is no model '{self.model}'. Choose from {', '.join(ARCHITECTURES)}.")
        if min(self.pixel_steps, self.voxel_steps, self.seed) < 0 or not 0 <= self.held_out < 1:
            raise InputError("Steps and --seed must be at least 0, and --held-out a share from 0 to under 1.")
        if self.crop % STRIDE or not 0 < self.crop <= 128:
            raise InputError(f"--crop must be a multiple of {STRIDE}, up to 128.")
        if self.rate is not None and not 0 < self.rate < 1:
            raise InputError("--rate must lie between 0 and 1, such as 0.002.")
        if not self.pixel_steps and not self.start_from:
            raise InputError("The 3D network needs a trained 2D head. Give --pixel-steps or --start-from.")


def train(
    data: Paths,
    output: PathLike,
    recipe: Recipe | None = None,
    *,
    cache: PathLike | None = None,
    backbone: PathLike | None = None,
    device: str | None = None,
    devices: int | None = None,
    nodes: int | None = None,
    workers: int = 0,
    progress: Progress = silent,
) -> dict[str, float]:
    """Train a model into `output`, or carry on with the run that is there. Gives each part's validation mIoU.

    Prepared frames are kept in `cache`, by default under `output`. `workers` are processes that make batches.
    With `devices` processes on each of `nodes` machines, a step takes one batch from each. They are spawned,
    so a script must call this under `if __name__ == "__main__":`. Under torchrun or srun, give neither.
    """
    folders, cache_folder = as_paths(data), user_path(cache or Path(output, "cache"))
    work = partial(_train, folders, user_path(output), recipe or Recipe(), cache_folder, backbone, workers)
    return in_team(work, device, devices, nodes, progress)


def _train(
    data: list[Path],
    output: Path,
    recipe: Recipe,
    cache: Path,
    backbone: PathLike | None,
    workers: int,
    team: Team,
    progress: Progress,
) -> dict[str, float]:
    sources, chosen = team.led(partial(find_examples, data)), team.device
    team.check_shared(sources[0], sources[-1])
    model, tuning = _initial(recipe)
    if not tuning and not recipe.voxel_steps:
        raise InputError(
            "A new 3D network must be trained. Give --voxel-steps, or fine-tune with --start-from."
        )
    cached = team.map(partial(cached_path, cache=cache), sources)
    record = _record(recipe, cached, output)
    team.led(partial(check_run_folder, output, record))
    if "format_version" not in record and recipe.pixel_steps:  # its saved state has no local classifier
        model.pixels.local, model.config = None, replace(model.config, local_width=0)
    new = team.led(
        lambda: [source for source, path in zip(sources, cached, strict=True) if not path.exists()]
    )
    team.try_each(check_example, new, "checking", progress)  # it is quick, so every bad file is named first
    if not tuning and not any(s.is_file() or (s / "voxels.npz").exists() for s in sources):
        raise InputError(
            "No frame has voxel labels, so only the 2D head can learn. Add --start-from default."
        )
    training: list[Prepared] = []
    validation: list[Prepared] = []
    to_calibrate: list[Path] = []
    with claim_run_folder(output, record, team):
        work = partial(prepare, cache=cache, backbone=partial(load_backbone, backbone, chosen))
        examples = team.map(work, sources, "preparing", progress, lambda example: example.path)
    for source, example in zip(sources, examples, strict=True):
        held_out = is_held_out(source, recipe.held_out)
        (validation if held_out else training).append(example)
        to_calibrate += [source] * (held_out and example.has_voxels)
    if not training:
        training, validation, to_calibrate = validation, [], []

    run = partial(
        fit, folder=output / "run", seed=recipe.seed, device=chosen, workers=workers, progress=progress
    )
    scores = {}
    for make in (_pixel_stage, _voxel_stage):
        if stage := make(model, recipe, training, validation, tuning):
            scores[stage.name] = run(stage, team=team)

    def finish() -> None:
        if to_calibrate:
            model.config = replace(model.config, calibration=UNCALIBRATED)
            save_model(model, raw := output / "run" / "uncalibrated")
            calibration = calibrate(to_calibrate, progress, model=raw, device=chosen, backbone=backbone)
            model.config = replace(model.config, calibration=calibration)
        save_model(model, output)

    team.led(finish)
    return scores


def _pixel_stage(
    model: Model, recipe: Recipe, training: list[Prepared], validation: list[Prepared], _: bool
) -> Stage | None:
    own, other = ([e for e in part if isinstance(e.camera, Pinhole)] for part in (training, validation))
    if not own and not recipe.start_from:
        raise InputError(
            "The 2D head learns from pinhole frames, and there are none. Add --start-from default."
        )
    if not own or not recipe.pixel_steps:
        return None
    held_out = PixelBatches(other, colour_share=1, augment=False).draw if other else None
    rate = recipe.rate or (_TUNING_RATE if recipe.start_from else _RATE)
    draw = PixelBatches(own).draw
    return Stage("pixels", model.pixels, pixel_loss, draw, held_out, recipe.pixel_steps, rate, averaged=0.5)


def _voxel_stage(
    model: Model, recipe: Recipe, training: list[Prepared], validation: list[Prepared], tuning: bool
) -> Stage | None:
    own, other = ([e for e in part if e.has_voxels] for part in (training, validation))
    if not own or not recipe.voxel_steps:
        return None
    head = copy.deepcopy(model.pixels).to(fastest_dtype(_CPU)).requires_grad_(False)
    batches = VoxelBatches(own, head, ftsdf=model.config.ftsdf, side=recipe.crop)
    held_out = replace(batches, examples=other, colour_share=1, augment=False).draw if other else None
    rate = recipe.rate or (_TUNING_RATE if tuning else _RATE)
    stage = Stage("voxels", model.voxels, voxel_loss, batches.draw, held_out, recipe.voxel_steps, rate)
    # On a level only one or two voxels wide, the CPU's bfloat16 kernels give weights garbage for gradients.
    ours = isinstance(model.voxels, VoxelNet)
    stage = replace(stage, mixed_precision=recipe.crop >= (24 if ours else 16))
    if ours:
        return replace(stage, averaged=0.2)
    return replace(  # the thesis's networks get the thesis's recipe (4.4.2)
        stage,
        training=replace(batches, size=3, colour_share=1, balanced=True).draw,
        loss=partial(voxel_loss, with_iou=False),
        rate=recipe.rate or 0.01,
        schedule=constant if tuning else one_cycle,
        optimiser=sgd,
    )


def _initial(recipe: Recipe) -> tuple[Model, bool]:
    """The model to train, and whether its 3D network is trained already."""
    earlier = None
    if recipe.start_from:
        earlier = read_model(SHIPPED if recipe.start_from == "default" else user_path(recipe.start_from))
        if recipe.model in (None, earlier.config.name):
            return earlier, True
    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        model = Model(
            replace(earlier.config if earlier else Config(), name=recipe.model or "default")
        ).channels_last()
    if earlier:
        model.pixels, model.config = earlier.pixels, replace(model.config, calibration=UNCALIBRATED)
    return model, False


def _record(recipe: Recipe, cached: list[Path], output: Path) -> dict[str, Any]:
    """What names a run. One begun under format 1 keeps that format's record, which has no version."""
    data = hashlib.sha256(" ".join(path.name for path in cached).encode()).hexdigest()
    record = {**asdict(recipe), "frames": len(cached), "data": data}
    return record if holds_run(output, record) else {"format_version": _RUN_FORMAT, **record}
