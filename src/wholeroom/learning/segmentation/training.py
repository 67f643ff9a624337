"""From pictures and masks to a 2D model's folder."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from wholeroom._runtime.paths import PathLike, Paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.sources import list_pictures
from wholeroom.errors import InputError
from wholeroom.learning.data.examples import is_held_out
from wholeroom.learning.engine.launching import launch
from wholeroom.learning.engine.loop import Stage, fit
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.engine.runs import Run, check_settings, model_and_start, record_of
from wholeroom.learning.segmentation.batches import HSV, LOSSES, Batches, segment_loss
from wholeroom.learning.segmentation.inputs import Encoder
from wholeroom.learning.segmentation.legend import outputs_of, with_classes
from wholeroom.learning.segmentation.prediction import OVERLAYS, Labeller
from wholeroom.learning.segmentation.samples import Sample, check_entries, mask_options
from wholeroom.learning.segmentation.scoring import score_entries
from wholeroom.models import (
    SEGMENTERS,
    Segmenter,
    SegmenterConfig,
    new_segmenter,
    read_segmenter,
    save_segmenter,
)

_STEPS = {"dino": 1000, "unet": 2000, "patch": 2000, "segnet": 2000}
_RATE, _TUNING_RATE = 4e-3, 1e-3


@dataclass(frozen=True)
class SegmenterRecipe:
    """What `train_segmenter` trains, and how. A run resumes only with the same recipe.

    Attributes:
        model: "dino", "unet", "patch" or "segnet". None is that of `start_from`, or "dino". A trained model's
            folder here is the same as `start_from`.
        start_from: a 2D model's folder to fine-tune. Its output layer is new if the classes differ.
        steps: steps of 8 images. None is 1000 for dino and 2000 for the others.
        size: the pixels of an image's longer side. None is 448 for dino and 256 for the others.
        input: "colour", or "dha" for depth, height and angle to gravity.
        dropout: for segnet, the probability of dropping a unit. None is 0.
        loss: "dice", "cross-entropy" or "both".
        hsv: the most that hue, saturation and value are shifted, in levels of 255.
        class_map: the NYU label set that the masks hold, such as "nyu40-to-11".
        ignore: the id in the masks that means unlabelled.
        rate: the learning rate. None is 0.004, or 0.001 to fine-tune.
        held_out: the fraction of the images, or of the rooms, that is scored at the end.
        seed: the same seed gives the same first weights and the same batches.
    """

    model: str | None = None
    start_from: str | None = None
    steps: int | None = None
    size: int | None = None
    input: str | None = None
    dropout: float | None = None
    loss: str = "both"
    hsv: int = HSV
    class_map: str | None = None
    ignore: int | None = None
    rate: float | None = None
    held_out: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self.rate, self.seed, self.held_out)
        model, start_from = model_and_start(self.model, self.start_from, SEGMENTERS)
        vars(self).update(model=model, start_from=start_from)
        if self.loss not in LOSSES:
            raise InputError(f"There is no loss '{self.loss}'. Choose from {', '.join(LOSSES)}.")
        if self.steps is not None and self.steps < 1:
            raise InputError("`steps` must be at least 1.")
        if not 0 <= self.hsv <= 255:
            raise InputError("`hsv` must be from 0 to 255. The thesis's is 100.")


def train_segmenter(
    data: Paths,
    output: PathLike,
    recipe: SegmenterRecipe | None = None,
    *,
    cache: PathLike | None = None,
    backbone: PathLike | None = None,
    device: str | None = None,
    devices: int | None = None,
    nodes: int | None = None,
    workers: int = 0,
    progress: Progress = silent,
) -> dict[str, Any] | None:
    """Train a 2D model into `output`, or resume the run that is there.

    The keyword arguments are those of `wholeroom.learning.training.train`.

    Args:
        data: one or more folders with images/ and masks/, or of frame folders with labels.png.
        output: the folder for the model, its checkpoints, its curves and overlays of the held-out images.
        recipe: what to train. None is a head on DINOv2.

    Returns:
        Its scores on the held-out images, as `evaluate_segmenter` gives them, or None if there are none.

    Example:
        ```python
        scores = train_segmenter("photos", "skin", SegmenterRecipe("dino", steps=500))
        ```
    """
    run = Run.of(output, cache, backbone, workers, progress)
    return launch(partial(_train, data, recipe or SegmenterRecipe()), run, device, devices, nodes)


def _train(data: Paths, recipe: SegmenterRecipe, run: Run) -> dict[str, Any] | None:
    earlier = read_segmenter(user_path(recipe.start_from)) if recipe.start_from else None
    config, entries = _config(recipe, earlier), list_pictures(data)
    options = mask_options(entries, recipe.class_map, recipe.ignore)
    encoder = Encoder(config, run.device, run.backbone, run.cache)
    masks = check_entries(entries, encoder, run.progress)
    config = with_classes(config, masks, options)
    tables = outputs_of(config, masks, options)
    with run.claim(record_of(recipe, entries)):
        cached = try_each(encoder.prepare, entries, "preparing", run.progress, run.group)

    samples = [
        Sample(path, table[mask.places]) for path, table, mask in zip(cached, tables, masks, strict=True)
    ]
    held_out = np.array([is_held_out(entry.path, recipe.held_out) for entry in entries])
    held_out &= held_out.mean() <= max(recipe.held_out, 0.5)
    training, validation = (list(compress(samples, chosen)) for chosen in (~held_out, held_out))
    model = _initial(config, earlier, recipe.seed)
    stage = Stage(
        config.name,
        model.net,
        partial(segment_loss, kind=recipe.loss),
        Batches(config, training, recipe.hsv).draw,
        Batches(config, validation, augment=False).draw if validation else None,
        recipe.steps or _STEPS[config.name],
        recipe.rate or (_TUNING_RATE if earlier else _RATE),
        classes=len(config.ids),
    )
    fit(stage, run, recipe.seed)
    run.group.on_leader(partial(save_segmenter, model, run.output))

    def score() -> dict[str, Any]:
        labeller = Labeller(run.output, backbone=run.backbone, device=run.device, cache=run.cache)
        pairs = list(compress(zip(entries, tables, strict=True), held_out))
        return score_entries(labeller, pairs, run.output / OVERLAYS, run.progress)

    return run.group.on_leader(score) if validation else None


def _config(recipe: SegmenterRecipe, earlier: Segmenter | None) -> SegmenterConfig:
    """All of it but the classes."""
    name = recipe.model or (earlier.config.name if earlier else "dino")
    base = earlier.config if earlier else SegmenterConfig(name, SEGMENTERS.get(name, SEGMENTERS["dino"]).size)
    if earlier and (name != base.name or recipe.input not in (None, base.input)):
        raise InputError(
            f"{recipe.start_from} holds a {base.name} on {base.input}. "
            "Leave out `model` and `input`, or `start_from`."
        )
    given: dict[str, Any] = {"size": recipe.size, "input": recipe.input, "dropout": recipe.dropout}
    return replace(base, **{key: value for key, value in given.items() if value is not None})


def _initial(config: SegmenterConfig, earlier: Segmenter | None, seed: int) -> Segmenter:
    model = new_segmenter(config, seed)
    if earlier:
        same = (earlier.config.ids, earlier.config.names) == (config.ids, config.names)
        kept = {
            name: own for name, own in earlier.net.state_dict().items() if same or not name.startswith("out")
        }
        model.net.load_state_dict(kept, strict=False)
    return model
