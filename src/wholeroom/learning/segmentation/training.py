"""From pictures and masks to a 2D model's folder."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from wholeroom._runtime.paths import PathLike, Paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.errors import InputError
from wholeroom.learning.data.examples import is_held_out
from wholeroom.learning.engine.launching import in_team
from wholeroom.learning.engine.loop import Stage, fit
from wholeroom.learning.engine.process_group import Team
from wholeroom.learning.engine.runs import check_run_folder, claim_run_folder, digest
from wholeroom.learning.segmentation.batches import HSV, LOSSES, Batches, segment_loss
from wholeroom.learning.segmentation.inputs import Encoder
from wholeroom.learning.segmentation.legend import outputs_of, with_classes
from wholeroom.learning.segmentation.listing import find_items
from wholeroom.learning.segmentation.prediction import OVERLAYS, Labeller
from wholeroom.learning.segmentation.samples import Sample, check_items, reading_for
from wholeroom.learning.segmentation.scoring import score_items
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
    model: str | None = None  # one of SEGMENTERS; None is that of `start_from`, or "dino"
    start_from: str | None = None  # a 2D model's folder; its output layer is new if the classes differ
    steps: int | None = None  # of 8 images; None is 1000 for dino and 2000 for the others
    size: int | None = None  # of a picture's longer side; None is 448 for dino and 256 for the others
    input: str | None = None  # "colour" or "dha"
    dropout: float | None = None  # segnet's; None is 0
    loss: str = "both"  # or "dice", or "cross-entropy"
    hsv: int = HSV  # the most that hue, saturation and value are shifted, of 255
    class_map: str | None = None  # one of CLASS_MAPS
    ignore: int | None = None  # the id that means unlabelled
    rate: float | None = None  # None is 0.004, or 0.001 to fine-tune
    held_out: float = 0.1  # share of images, or of rooms
    seed: int = 0

    def __post_init__(self) -> None:
        if self.loss not in LOSSES:
            raise InputError(f"There is no loss '{self.loss}'. Choose from {', '.join(LOSSES)}.")
        if (self.steps is not None and self.steps < 1) or self.seed < 0 or not 0 <= self.held_out < 1:
            raise InputError(
                "--steps must be at least 1, --seed at least 0, and --held-out from 0 to under 1."
            )
        if not 0 <= self.hsv <= 255:
            raise InputError("--hsv must be from 0 to 255. The thesis's is 100.")
        if self.rate is not None and not 0 < self.rate < 1:
            raise InputError("--rate must lie between 0 and 1, such as 0.004.")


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
    """Train a 2D model into `output`, or carry on with the run that is there.

    Gives its scores on the held-out images, as `evaluate_segmenter` does, or None if there are none.
    `devices` and `nodes` are as for the room model's `train`.
    """
    work = partial(_train, data, user_path(output), recipe or SegmenterRecipe(), cache, backbone, workers)
    return in_team(work, device, devices, nodes, progress)


def _train(
    data: Paths,
    output: Path,
    recipe: SegmenterRecipe,
    cache: PathLike | None,
    backbone: PathLike | None,
    workers: int,
    team: Team,
    progress: Progress,
) -> dict[str, Any] | None:
    chosen = team.device
    earlier = read_segmenter(user_path(recipe.start_from)) if recipe.start_from else None
    config, items = _config(recipe, earlier), find_items(data)
    reading = reading_for(items, recipe.class_map, recipe.ignore)
    encoder = Encoder(config, chosen, backbone, user_path(cache or output / "cache"))
    masks = check_items(items, encoder, progress)
    config = with_classes(config, masks, reading)
    tables = outputs_of(config, masks, reading)
    files = (file for item in items for file in (*item.files(), item.mask))
    record = {**asdict(recipe), "images": len(items), "data": digest(files)}
    team.led(partial(check_run_folder, output, record))
    with claim_run_folder(output, record, team):
        cached = team.try_each(encoder.prepare, items, "preparing", progress)

    samples = [
        Sample(path, table[mask.places]) for path, table, mask in zip(cached, tables, masks, strict=True)
    ]
    held = [index for index, item in enumerate(items) if is_held_out(item.source, recipe.held_out)]
    held = held if len(held) <= len(items) * max(recipe.held_out, 0.5) else []
    model = _initial(config, earlier, recipe.seed)
    batches = Batches(
        config, [samples[index] for index in sorted({*range(len(items))} - {*held})], recipe.hsv
    )
    stage = Stage(
        config.name,
        model.net,
        partial(segment_loss, kind=recipe.loss),
        batches.draw,
        Batches(config, [samples[index] for index in held], augment=False).draw if held else None,
        recipe.steps or _STEPS[config.name],
        recipe.rate or (_TUNING_RATE if earlier else _RATE),
        classes=len(config.ids),
    )
    fit(stage, output / "run", seed=recipe.seed, device=chosen, workers=workers, progress=progress, team=team)

    def finish() -> dict[str, Any] | None:
        save_segmenter(model, output)
        if not held:
            return None
        labeller = Labeller(output, backbone=backbone, device=chosen, cache=encoder.cache)
        return score_items(
            labeller, [items[i] for i in held], [tables[i] for i in held], output / OVERLAYS, progress
        )

    return team.led(finish)


def _config(recipe: SegmenterRecipe, earlier: Segmenter | None) -> SegmenterConfig:
    """All of it but the classes."""
    name = recipe.model or (earlier.config.name if earlier else "dino")
    if earlier and (name, recipe.input or earlier.config.input) != (
        earlier.config.name,
        earlier.config.input,
    ):
        raise InputError(
            f"{recipe.start_from} holds a {earlier.config.name} on {earlier.config.input}. "
            "Leave out --model and --input, or --start-from."
        )
    base = earlier.config if earlier else SegmenterConfig(name, SEGMENTERS.get(name, SEGMENTERS["dino"]).size)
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
