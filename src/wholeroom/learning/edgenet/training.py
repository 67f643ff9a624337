"""Train all of an EdgeNet or an SSCNet on narrow crops, and then its trunk alone on wide ones."""

import copy
from dataclasses import replace
from functools import partial

from torch import Tensor

from wholeroom._runtime.paths import PathLike, Paths
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.sources import list_examples
from wholeroom.errors import InputError
from wholeroom.learning.data.examples import is_held_out
from wholeroom.learning.data.voxel_loss import weighted_class_loss
from wholeroom.learning.edgenet.crops import Batch, StemReplay, draw_crops
from wholeroom.learning.engine.loop import Stage, fit
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.training import Recipe, initial_model
from wholeroom.models import read_model, save_model
from wholeroom.models.edgenet import EdgeNet
from wholeroom.models.sscnet import SSCNet
from wholeroom.weights.folder import model_folder

_NARROW, _WIDE = 16, 40  # voxels of a crop's side
_HELD_OUT = 0.03  # of the rooms


def train_edgenet(
    data: Paths,
    output: PathLike,
    *,
    model: str = "edgenet-mf",
    start_from: str = "default",
    whole_steps: int = 800,
    trunk_steps: int = 6000,
    rate: float = 2e-3,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, float]:
    """Train on a CPU, or resume the run in `output`. Gives each stage's held-out voxel mIoU.

    The stem takes four fifths of a step's time, but sees only 18 cm round a voxel, so narrow crops teach it.

    Args:
        data: folders of generated frames.
        output: the folder for the model and its checkpoints.
        model: which EdgeNet or SSCNet.
        start_from: a model, whose 2D heads are kept. If it is an EdgeNet, so are the stages that fit `model`.
        whole_steps: of the whole network, on 2 crops of 1.28 m.
        trunk_steps: with the stem frozen, on 3 crops of 3.2 m.
        rate: Muon's learning rate.
        seed: of the first weights and of the crops.
        progress: called with the stage, its step, and its steps.
    """
    trained = initial_model(Recipe(model, start_from, seed=seed))[0]
    if not isinstance(net := trained.voxels, EdgeNet | SSCNet):
        raise InputError(f"`model` must be an EdgeNet or an SSCNet, and not {model}.")
    earlier = read_model(model_folder(start_from)).voxels
    if isinstance(net, EdgeNet) and isinstance(earlier, EdgeNet):
        _take_stages(net, earlier)
    entries = [entry for entry in list_examples(data) if entry.voxels]
    held_out = [entry for entry in entries if is_held_out(entry.path, _HELD_OUT)]
    training = [entry for entry in entries if not is_held_out(entry.path, _HELD_OUT)]
    if not training:
        raise InputError("No frame has voxel labels. Make some with `wholeroom synth`.")

    run, scores = Run.of(output, None, None, 0, progress), {}
    validation = partial(draw_crops, held_out, _WIDE, 1) if held_out else None
    stage = Stage(
        "whole", net, _loss, partial(draw_crops, training, _NARROW, 2), validation, whole_steps, rate
    )
    if whole_steps:
        scores["whole"] = fit(stage, run, seed)
    if trunk_steps:
        replay = StemReplay(copy.deepcopy(net).eval(), training, _WIDE, 3)
        stage = replace(stage, name="trunk", training=replay, steps=trunk_steps, averaged=0.1)
        scores["trunk"] = fit(stage, run, seed + 1)
    save_model(trained, run.output)
    return scores


def _take_stages(net: EdgeNet, earlier: EdgeNet) -> None:
    """The fusions differ only in the encoder's first stages, so one starts with the rest of another."""
    own, theirs = ([*n.encoder, n.centre, n.up, n.decoder, n.out] for n in (net, earlier))
    for stage, source in zip(own, theirs, strict=True):
        if [p.shape for p in stage.parameters()] == [p.shape for p in source.parameters()]:
            stage.load_state_dict(source.state_dict())


def _loss(net: EdgeNet | SSCNet, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    logits = net.trunk(batch["stem"] if "stem" in batch else net.stem(batch["ftsdf"]))
    labels, scored = batch["labels"].long(), batch["weights"] > 0.7
    predicted = logits.detach().movedim(1, -1)[scored].argmax(1)
    return weighted_class_loss(logits, labels, batch["weights"]), labels[scored], predicted
