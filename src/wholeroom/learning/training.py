"""From folders of frames to a model's folder: the 2D head first, then the 3D network behind it."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import compress, zip_longest
from pathlib import Path
from typing import TypeVar

from wholeroom.errors import requires_extra

with requires_extra("train"):
    import torch

from wholeroom._runtime.paths import PathLike, Paths
from wholeroom._runtime.progress import Progress, silent
from wholeroom.cameras import Pinhole
from wholeroom.capture.sources import Entry, list_examples
from wholeroom.categories import CATEGORIES
from wholeroom.errors import InputError
from wholeroom.learning.calibration import calibrate
from wholeroom.learning.data.cache import cache_file
from wholeroom.learning.data.category_loss import category_loss
from wholeroom.learning.data.examples import check_example, is_held_out
from wholeroom.learning.data.photo_batches import PhotoBatches, photo_loss, prepare_turned
from wholeroom.learning.data.pixel_batches import ByShape, PixelBatches, pixel_loss
from wholeroom.learning.data.prepared import Prepared, cache_key, prepare
from wholeroom.learning.data.voxel_batches import VoxelBatches
from wholeroom.learning.data.voxel_loss import thesis_loss, voxel_loss
from wholeroom.learning.engine.launching import launch
from wholeroom.learning.engine.loop import Stage, fit
from wholeroom.learning.engine.optimisers import constant, one_cycle, sgd
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.engine.runs import Record, Run, check_settings, model_and_start
from wholeroom.learning.quantising import quantise
from wholeroom.models import (
    ARCHITECTURES,
    STRIDE,
    Config,
    Model,
    VoxelNet,
    fastest_dtype,
    read_model,
    save_model,
)
from wholeroom.models.category_net import CategoryNet
from wholeroom.models.photo_net import PhotoNet
from wholeroom.weights.folder import UNCALIBRATED, model_folder, read_ranges

_RATE, _TUNING_RATE = 2e-3, 4e-4
_PHOTO_WIDTH, _CATEGORY_WIDTH = 128, 256
_TURNED_PICTURES = 1000  # the most that are encoded a second time
_Net = TypeVar("_Net")
_RUN_FORMAT = 2  # not the model's, or a new format of that would stop every unfinished run from resuming
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Recipe:
    """What `train` trains, and for how long. A run resumes only with the same recipe.

    Attributes:
        model: the 3D network, such as "default" or "sscnet". None is that of `start_from`, or "default".
            A trained model's folder here is the same as `start_from`.
        start_from: the model to fine-tune: a folder, or a shipped one such as "default".
        pixel_steps: steps of the 2D head, of 12 frames each.
        voxel_steps: steps of the 3D network, of 2 crops each, or 3 for the thesis's networks.
        photo_steps: steps of the head that judges a photograph's depth, lens and way up, of 12 frames each.
        category_steps: steps of the head that tells categories apart, on frames with a categories.png.
        crop: the side of a crop, in voxels of 8 cm.
        rate: the learning rate. None is 0.002, 0.0004 to fine-tune, and 0.01 for the thesis's networks.
        held_out: the fraction of the rooms that is kept for validation and calibration.
        seed: the same seed gives the same first weights and the same batches.
    """

    model: str | None = None
    start_from: str | None = None
    pixel_steps: int = 8000
    voxel_steps: int = 10000
    crop: int = 48
    rate: float | None = None
    held_out: float = 0.04
    seed: int = 0
    photo_steps: int = 0
    category_steps: int = 0

    def __post_init__(self) -> None:
        check_settings(self.rate, self.seed, self.held_out)
        model, start_from = model_and_start(self.model, self.start_from, ARCHITECTURES)
        vars(self).update(model=model, start_from=start_from)
        if min(self.pixel_steps, self.voxel_steps, self.photo_steps, self.category_steps) < 0:
            raise InputError("`pixel_steps`, `voxel_steps` and the other steps must be at least 0.")
        if self.crop % STRIDE or not 0 < self.crop <= 128:
            raise InputError(f"`crop` must be a multiple of {STRIDE}, up to 128.")
        if not self.pixel_steps and not self.start_from:
            raise InputError("The 3D network needs a trained 2D head. Give `pixel_steps` or `start_from`.")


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
    """Train a room model into `output`, or resume the run that is there.

    Args:
        data: one or more folders of labelled frames: generated, your own, or the NYU benchmark's.
        output: the folder for the model, its checkpoints and its TensorBoard curves.
        recipe: what to train. None trains the default model from scratch.
        cache: the folder for prepared frames, about 1 MB each. None is "cache" under `output`.
        backbone: a folder with DINOv2-small, instead of a download.
        device: "cpu" or "cuda". None is "cuda" where there is a GPU.
        devices: processes on each machine; a step takes one batch from each. They are spawned, so a script
            must call this under `if __name__ == "__main__":`. Under torchrun or srun, leave it out.
        nodes: the number of machines. Under torchrun or srun, leave it out.
        workers: processes that make batches.
        progress: called with what is being done, how much is done, and the total.

    Returns:
        The validation mIoU in percent of each part that was trained: "pixels", "categories" and "voxels".
        For "photo" it is the percentage of depths within a factor of 1.25. It is NaN if no room was held out.

    Example:
        ```python
        train(["frames"], "tuned", Recipe(start_from="default", pixel_steps=500, voxel_steps=500))
        ```
    """
    run = Run.of(output, cache, backbone, workers, progress)
    return launch(partial(_train, data, recipe or Recipe()), run, device, devices, nodes)


def _train(data: Paths, recipe: Recipe, run: Run) -> dict[str, float]:
    group, entries = run.group, run.group.on_leader(partial(list_examples, data))
    group.require_shared(entries[0].path, entries[-1].path)
    model, tuning = initial_model(recipe)
    if not tuning and not recipe.voxel_steps:
        raise InputError(
            "A new 3D network must be trained. Give `voxel_steps`, or fine-tune with `start_from`."
        )
    run = replace(run, tail_from=_source(recipe))
    keys = group.map(partial(cache_key, tail_from=run.tail_from), entries)
    record = _record(recipe, keys, run)
    group.on_leader(partial(run.check, record))
    if "format_version" not in record and recipe.pixel_steps:  # its checkpoint has no local classifier
        model.pixels.local, model.config = None, replace(model.config, local_width=0)
    new = group.on_leader(
        lambda: [e for e, key in zip(entries, keys, strict=True) if not cache_file(run.cache, key).exists()]
    )
    try_each(check_example, new, "checking", run.progress, group)
    if not tuning and not any(entry.voxels for entry in entries):
        raise InputError(
            'No frame has voxel labels, so only the 2D head can learn. Add `start_from="default"`.'
        )
    with run.claim(record):
        examples = group.map(partial(prepare, run=run), entries, "preparing", run.progress)

    held_out = [is_held_out(entry.path, recipe.held_out) for entry in entries]
    held_out = [] if all(held_out) else held_out
    validation = list(compress(examples, held_out))
    training = [example for example, held in zip_longest(examples, held_out) if not held]
    if not tuning and isinstance(model.voxels, VoxelNet) and any(e.has_annotations for e in training):
        _seeded(recipe, model.add_heads)
    scores = {}
    if recipe.photo_steps:
        turned = _turned(entries, examples, run)
        scores["photo"] = fit(_photo_stage(model, recipe, training, validation, turned), run, recipe.seed)
    for make in (_pixel_stage, _category_stage, _voxel_stage):
        if stage := make(model, recipe, training, validation, tuning):
            scores[stage.name] = fit(stage, run, recipe.seed)
    group.on_leader(
        partial(_save, model, entries, [entry for entry in compress(entries, held_out) if entry.voxels], run)
    )
    return scores


def _save(model: Model, entries: Sequence[Entry], held_out: Sequence[Entry], run: Run) -> None:
    uncalibrated = replace(model.config, calibration=UNCALIBRATED)
    config, model.config = model.config, uncalibrated
    save_model(model, raw := run.checkpoints / "uncalibrated")
    quantise(raw, entries, run.backbone, run.progress)
    if held_out:
        calibration = calibrate(held_out, run.progress, model=raw, device=run.device, backbone=run.backbone)
        config = replace(config, calibration=calibration)
    model.config, model.ranges = config, read_ranges(raw)
    save_model(model, run.output)


def _pixel_stage(
    model: Model, recipe: Recipe, training: list[Prepared], validation: list[Prepared], _: bool
) -> Stage | None:
    own, other = ([e for e in part if isinstance(e.camera, Pinhole)] for part in (training, validation))
    if not own and not recipe.start_from:
        raise InputError(
            'The 2D head learns from pinhole frames, and there are none. Add `start_from="default"`.'
        )
    if not own or not recipe.pixel_steps:
        return None
    held_out = PixelBatches(ByShape(other), colour_fraction=1, augment=False).draw if other else None
    rate = _rate(recipe, trained=bool(recipe.start_from))
    draw = PixelBatches(ByShape(own)).draw
    return Stage("pixels", model.pixels, pixel_loss, draw, held_out, recipe.pixel_steps, rate, averaged=0.5)


def _is_photo(example: Prepared) -> bool:
    return example.has_colour and isinstance(example.camera, Pinhole)


def _turned(entries: Sequence[Entry], examples: Sequence[Prepared], run: Run) -> list[Path]:
    photos = list(compress(entries, map(_is_photo, examples)))
    if not photos:
        raise InputError(
            "No pinhole frame has colour, so the photo head cannot learn. Leave out `photo_steps`."
        )
    chosen = photos[:: len(photos) // _TURNED_PICTURES + 1]
    return run.group.map(partial(prepare_turned, run=run), chosen, "turning", run.progress)


def _photo_stage(
    model: Model, recipe: Recipe, training: list[Prepared], validation: list[Prepared], turned: list[Path]
) -> Stage:
    own, other = (list(filter(_is_photo, part)) for part in (training, validation))
    rate = _rate(recipe, trained=(tuning := model.photo is not None))
    if model.photo is None:
        model.config = replace(model.config, photo_width=_PHOTO_WIDTH)
        model.photo = _seeded(recipe, partial(PhotoNet, _PHOTO_WIDTH))
    held_out = PhotoBatches(ByShape(other), turned, augment=False).draw if other else None
    panoramas = [example for example in training if example.has_colour and not _is_photo(example)]
    draw = PhotoBatches(ByShape(own or other), turned, panoramas, tuning=tuning).draw
    net = model.channels_last().photo
    assert net is not None
    return Stage("photo", net, photo_loss, draw, held_out, recipe.photo_steps, rate, averaged=0.3, classes=2)


def _category_stage(
    model: Model, recipe: Recipe, training: list[Prepared], validation: list[Prepared], _: bool
) -> Stage | None:
    if not recipe.category_steps:
        return None
    own, other = ([e for e in part if e.has_categories] for part in (training, validation))
    if not own:
        raise InputError(
            "No pinhole frame has a categories.png. Generate some, or leave out `category_steps`."
        )
    rate = _rate(recipe, trained=model.categories is not None)
    if model.categories is None:
        model.config = replace(model.config, category_width=_CATEGORY_WIDTH)
        model.categories = _seeded(recipe, partial(CategoryNet, _CATEGORY_WIDTH))
    batches = PixelBatches(ByShape(own), colour_fraction=0.85, with_categories=True)
    held_out = (
        replace(batches, examples=ByShape(other), colour_fraction=1, augment=False).draw if other else None
    )
    stage = Stage(
        "categories", model.categories, category_loss, batches.draw, held_out, recipe.category_steps, rate
    )
    return replace(stage, averaged=0.5, classes=len(CATEGORIES) + 1)


def _rate(recipe: Recipe, *, trained: bool) -> float:
    return recipe.rate or (_TUNING_RATE if trained else _RATE)


def _seeded(recipe: Recipe, make: Callable[[], _Net]) -> _Net:
    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        return make()


def _voxel_stage(
    model: Model, recipe: Recipe, training: list[Prepared], validation: list[Prepared], tuning: bool
) -> Stage | None:
    own, other = ([e for e in part if e.has_voxels] for part in (training, validation))
    if not own or not recipe.voxel_steps:
        return None
    head = copy.deepcopy(model.pixels).to(fastest_dtype(_CPU)).requires_grad_(False)
    batches = VoxelBatches(own, head, ftsdf=model.config.ftsdf, side=recipe.crop)
    ours = isinstance(model.voxels, VoxelNet)
    fixed = replace(batches, examples=other, colour_fraction=1, augment=False, balanced=not ours)
    held_out, rate = fixed.draw if other else None, _rate(recipe, trained=tuning)
    stage = Stage("voxels", model.voxels, voxel_loss, batches.draw, held_out, recipe.voxel_steps, rate)
    # On a level only one or two voxels wide, the CPU's bfloat16 kernels give weights garbage for gradients.
    stage = replace(stage, mixed_precision=recipe.crop >= (24 if ours else 16))
    if ours:
        return replace(stage, averaged=0.2)
    return replace(  # the thesis's networks get the thesis's recipe (4.4.2)
        stage,
        training=replace(batches, size=3, colour_fraction=1, balanced=True).draw,
        loss=thesis_loss,
        rate=recipe.rate or 0.01,
        schedule=constant if tuning else one_cycle,
        optimiser=sgd,
    )


def _source(recipe: Recipe) -> Path | None:
    return model_folder(recipe.start_from) if recipe.start_from else None


def initial_model(recipe: Recipe) -> tuple[Model, bool]:
    """The model to train, and whether its 3D network is trained already."""
    earlier = None
    if source := _source(recipe):
        earlier = read_model(source)
        if recipe.model in (None, earlier.config.name):
            return earlier, True
    config = replace(earlier.config if earlier else Config(), name=recipe.model or "default")
    model = _seeded(
        recipe, partial(Model, replace(config, head_width=0, calibration=UNCALIBRATED))
    ).channels_last()
    if earlier:
        for name in ("tail", "pixels", "photo", "categories", "subjects"):
            setattr(model, name, getattr(earlier, name))
    return model, False


def _record(recipe: Recipe, keys: list[str], run: Run) -> Record:
    """What names a run. One begun under format 1 keeps that format's record, which has no version."""
    data = hashlib.sha256(" ".join(f"{key}.npz" for key in keys).encode()).hexdigest()  # a stored format
    # Earlier releases had neither field.
    settings = {k: v for k, v in asdict(recipe).items() if v or k not in ("photo_steps", "category_steps")}
    record = {**settings, "frames": len(keys), "data": data}
    return record if run.resumes(record) else {"format_version": _RUN_FORMAT, **record}
