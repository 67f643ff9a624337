"""From a model and a folder of the user's images to an adapted model, or to the reason why there is none."""

import json
import math
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from wholeroom._runtime.atomic import staged
from wholeroom._runtime.paths import PathLike, Paths, as_paths, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.errors import InputError
from wholeroom.learning.adaptation.guard import Verdict, judge
from wholeroom.learning.adaptation.methods import METHODS, Methods
from wholeroom.learning.adaptation.room_frames import Capture, find_captures
from wholeroom.learning.adaptation.rooms import RoomTask
from wholeroom.learning.adaptation.segmenters import SegmenterTask
from wholeroom.learning.adaptation.task import Target
from wholeroom.learning.engine.loop import DivergedError, fit
from wholeroom.learning.engine.runs import check_run_folder, claim_run_folder, digest
from wholeroom.learning.segmentation.legend import UNLABELLED
from wholeroom.learning.segmentation.listing import Item, find_items
from wholeroom.learning.segmentation.samples import Sample
from wholeroom.models import SHIPPED, choose_device, is_segmenter
from wholeroom.models.model import WEIGHTS

REPORT = "adaptation.json"
_FEWEST_TO_HOLD_OUT, _HELD_OUT, _MAX_HELD_OUT = 8, 0.2, 64  # labelled images; their share; images
_ROOM_ONLY = ("rgb", "camera", "depth_unit", "baseline", "replay")
_Listed = TypeVar("_Listed", Item, Capture)


@dataclass(frozen=True)
class Adaptation:
    model: PathLike = "default"  # the folder of a 2D model or a room model, or "default" for the shipped one
    method: str = "combined"  # one of METHODS
    label_share: float = 1.0  # of the labelled images; the others' labels are never opened
    steps: int | None = None  # of each stage; None is 300 for a 2D model and 60 for a room model
    rate: float | None = None  # None is 0.001 for a 2D model and 0.0002 for a room model
    most_unlabelled: int = 500  # images, evenly spaced
    class_map: str | None = None  # one of CLASS_MAPS
    ignore: int | None = None  # the id that means unlabelled
    rgb: str | None = None  # this and the next three are those of `complete`
    camera: str | None = None  # None is the camera.txt beside each depth image
    depth_unit: str | float | None = None
    baseline: float | None = None
    replay: str | None = None  # labelled frames to keep in practice, or "none"; None generates some
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method '{self.method}'. Choose from {', '.join(METHODS)}.")
        if not 0 <= self.label_share <= 1:
            raise InputError("--label-share must be from 0 to 1, such as 0.05 for 5%.")
        if (self.steps is not None and self.steps < 1) or self.most_unlabelled < 1 or self.seed < 0:
            raise InputError("--steps and --most-unlabelled must be at least 1, and --seed at least 0.")
        if self.rate is not None and not 0 < self.rate < 1:
            raise InputError("--rate must lie between 0 and 1, such as 0.001.")


@dataclass(frozen=True)
class Outcome:
    adapted: bool  # if not, the folder holds the source model
    reason: str
    labelled: int  # images whose labels were used, to learn from or to judge by
    unlabelled: int
    skipped: list[str]  # frames that `complete` refuses, each with its message


def adapt(
    data: Paths,
    output: PathLike,
    settings: Adaptation | None = None,
    *,
    cache: PathLike | None = None,
    backbone: PathLike | None = None,
    device: str | None = None,
    workers: int = 0,
    progress: Progress = silent,
) -> Outcome:
    """Write a model that is fitted to `data` into `output`, or carry on with the run that is there."""
    settings, output, chosen = settings or Adaptation(), user_path(output), choose_device(device)
    source = SHIPPED if settings.model == "default" else user_path(settings.model)
    task = _task(settings, source, data, user_path(cache or output / "cache"), chosen, backbone)
    if settings.method == "fine-tune" and not any(item.mask for item in task.items):
        raise InputError("Fine-tuning needs labels, and there are none. Add some, or use --method combined.")
    files = [source / WEIGHTS, *(file for item in task.items for file in (*item.files(), item.mask))]
    record = {**asdict(settings), "images": len(task.items), "data": digest(files)}
    check_run_folder(output, record)
    task.check(settings.class_map, settings.ignore, progress)
    with claim_run_folder(output, record):
        samples = task.prepare(progress)
        target = _divided(samples, settings.seed)
        if not target.labelled and (settings.method == "fine-tune" or not target.unlabelled):
            raise InputError("No pixel of the masks is labelled. Check them, and --ignore.")
    run = partial(fit, folder=output / "run", device=chosen, workers=workers, progress=progress)
    methods = Methods(
        task, target, settings.steps or task.steps, settings.rate or task.rate, settings.seed, run
    )
    try:
        if isinstance(task, RoomTask) and not target.labelled:
            net = task.balanced(target.unlabelled)
        else:
            net = methods.apply(settings.method)
        verdict = judge(task, target, net)
    except DivergedError:
        verdict = Verdict(False, "its loss ceased to be finite, which a lower --rate may mend")
    if verdict.sound:
        task.save(net, output / "run" / "candidate")
        verdict = Verdict(False, harm) if (harm := task.harm(output / "run" / "candidate")) else verdict
    labelled = len({name for name, sample in samples if _has_labels(sample)})
    skipped = task.skipped if isinstance(task, RoomTask) else []
    outcome = Outcome(*verdict, labelled, len({name for name, _ in samples}) - labelled, skipped)
    with staged(output) as scratch:
        task.save(net if verdict.sound else task.source, scratch)
        (scratch / REPORT).write_text(json.dumps(asdict(outcome), indent=1) + "\n")
    return outcome


def _task(
    settings: Adaptation,
    source: Path,
    data: Paths,
    cache: Path,
    device: torch.device,
    backbone: PathLike | None,
) -> SegmenterTask | RoomTask:
    if not is_segmenter(source):
        if all((path / "images").is_dir() and not any(path.rglob("*[Dd]epth*")) for path in as_paths(data)):
            raise InputError(
                "These images have no depth, so they are for a 2D model. Give its folder as --model."
            )
        captures = find_captures(data, settings.rgb, settings.camera, settings.depth_unit, settings.baseline)
        replay = settings.replay or "generated"
        return RoomTask(source, _allowed(captures, settings), replay, cache, device, backbone)
    if given := [name for name in _ROOM_ONLY if getattr(settings, name) is not None]:
        raise InputError(f"--{given[0].replace('_', '-')} is for room models, and {source} holds a 2D model.")
    return SegmenterTask(source, _allowed(find_items(data), settings), cache, device, backbone)


def _allowed(items: list[_Listed], settings: Adaptation) -> list[_Listed]:
    """With only the stated share of the labels. A larger share holds a smaller one's."""
    order = np.random.default_rng(settings.seed).permutation([i for i, item in enumerate(items) if item.mask])
    kept = set(order[: math.ceil(round(settings.label_share * len(order), 6))].tolist())
    others = [replace(item, mask=None) for index, item in enumerate(items) if index not in kept]
    count = 0 if settings.method == "fine-tune" else min(len(others), settings.most_unlabelled)
    return [items[index] for index in sorted(kept)] + [others[i * len(others) // count] for i in range(count)]


def _has_labels(sample: Sample) -> bool:
    return sample.labels is not None and bool((sample.labels != UNLABELLED).any())


def _divided(samples: list[tuple[Path, Sample]], seed: int) -> Target:
    """The views of one panorama have one name, and are held out together."""
    names = sorted({name for name, sample in samples if _has_labels(sample)})
    count = min(round(_HELD_OUT * len(names)), _MAX_HELD_OUT) if len(names) >= _FEWEST_TO_HOLD_OUT else 0
    held = {names[index] for index in np.random.default_rng(seed).permutation(len(names))[:count]}
    return Target(
        [sample for name, sample in samples if _has_labels(sample) and name not in held],
        [sample for name, sample in samples if not _has_labels(sample) and name not in held],
        [sample for name, sample in samples if _has_labels(sample) and name in held],
    )
