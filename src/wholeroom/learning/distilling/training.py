"""Distil a model's 3D network into one of half the width, on a CPU."""

from collections import deque
from functools import partial

import numpy as np
import torch
from torch import Tensor

from wholeroom._runtime.paths import PathLike, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.errors import InputError
from wholeroom.learning.distilling.student import Lesson, Student, halved, lesson, lesson_loss
from wholeroom.learning.engine.loop import Stage, fit
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.streaming.crops import Crops
from wholeroom.learning.streaming.reading import read_frames, read_room
from wholeroom.models import Model, VoxelNet, fastest_dtype, load_backbone, load_model, read_model, save_model
from wholeroom.weights.folder import model_folder

_CPU = torch.device("cpu")
_HELD_OUT = 30  # one room in so many is only scored
_REMEMBERED = 250  # lessons, of about 20 MB each


def distil(
    data: list[PathLike],
    output: PathLike,
    *,
    teacher: PathLike | None = None,
    start_from: PathLike | None = None,
    steps: int = 5000,
    batch: int = 3,
    rate: float = 2e-3,
    seed: int = 0,
    backbone: PathLike | None = None,
    progress: Progress = silent,
) -> float:
    """Train, or resume the run in `output`. Gives the held-out mIoU of its voxels against the teacher's.

    Args:
        data: folders of generated rooms, seen in frames or in panoramas. They are kept in memory.
        output: the folder for the model, which has the teacher's 2D heads, and for its checkpoints.
        teacher: a model whose 3D network has heads. None is the shipped one.
        start_from: an earlier student of that teacher, to train further.
        steps: how long to train.
        batch: crops in a step. The teacher costs more than the student, so all but one are recent ones.
        rate: Muon's learning rate.
        seed: of the crops.
        backbone: a folder with DINOv2-small, instead of a download.
        progress: called with the stage, its step, and its steps.
    """
    taught_by = load_model(teacher, _CPU)
    if not (taught_by.config.has_heads and taught_by.config.name == "default"):
        raise InputError("`teacher` must be a default model whose 3D network has heads.")
    model = read_model(model_folder(start_from)) if start_from else halved(read_model(model_folder(teacher)))
    training, held_out = (Crops(load_backbone(backbone, _CPU), _CPU) for _ in range(2))
    records = [record for folder in data for record in sorted(user_path(folder).glob("room*.json"))]
    for done, record in enumerate(records, 1):
        (training if done % _HELD_OUT else held_out).add(read_frames(read_room, record), taught_by)
        progress("labelling", done, len(records))
    if not len(training):
        raise InputError("There are no generated rooms. Make some with `wholeroom synth`.")

    assert isinstance(model.voxels, VoxelNet)
    student = Student(model.voxels, model.config.voxel_widths)
    draw = partial(_draw, taught_by, training, batch, deque(maxlen=_REMEMBERED))
    validation = partial(_draw, taught_by, held_out, 1, deque(maxlen=1)) if len(held_out) else None
    run = Run.of(output, None, None, 0, progress)
    score = fit(Stage("student", student, _loss, draw, validation, steps, rate, averaged=0.05), run, seed)
    save_model(model, run.output)
    return score


def _draw(teacher: Model, rooms: Crops, size: int, recent: deque[Lesson], rng: np.random.Generator) -> Lesson:
    """Crops differ in shape, so each keeps its own tensors, named after its place in the batch."""
    assert isinstance(teacher.voxels, VoxelNet)
    crop = rooms.draw(1, rng, augment=True)
    with torch.autocast("cpu", torch.bfloat16, fastest_dtype(_CPU) == torch.bfloat16):
        recent.append(lesson(teacher.voxels, crop))
    chosen = [recent[i] for i in (-1, *rng.integers(len(recent), size=size - 1))]
    return {f"{place}/{name}": own for place, taught in enumerate(chosen) for name, own in taught.items()}


def _loss(student: Student, batch: Lesson) -> tuple[Tensor, Tensor, Tensor]:
    lessons: dict[str, Lesson] = {}
    for key, tensor in batch.items():
        place, _, name = key.partition("/")
        lessons.setdefault(place, {})[name] = tensor
    losses, true, predicted = zip(*(lesson_loss(student, own) for own in lessons.values()), strict=True)
    return torch.stack(losses).mean(), torch.cat(true), torch.cat(predicted)
