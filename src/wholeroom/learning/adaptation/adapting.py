"""From a model and a folder of the user's images to an adapted model, or to the reason why there is none."""

import json
import logging
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from wholeroom._runtime.atomic import staged
from wholeroom._runtime.paths import PathLike, Paths, as_paths, without_folders
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.camera.argument import camera_files
from wholeroom.capture.sources import FileEntry, list_labelled_captures, list_pictures, report_unused
from wholeroom.errors import InputError
from wholeroom.learning.adaptation import video
from wholeroom.learning.adaptation.guard import Verdict, judge
from wholeroom.learning.adaptation.methods import METHODS, Methods
from wholeroom.learning.adaptation.resuming import record_to_claim
from wholeroom.learning.adaptation.rooms import RoomTask
from wholeroom.learning.adaptation.segmenters import SegmenterTask
from wholeroom.learning.adaptation.task import Target
from wholeroom.learning.engine.loop import DivergedError
from wholeroom.learning.engine.runs import Run, check_settings
from wholeroom.learning.segmentation.samples import Sample
from wholeroom.mapping import fuse
from wholeroom.mapping.video import listed_video
from wholeroom.models import choose_device, is_segmenter, read_model, save_model
from wholeroom.weights.folder import model_folder

REPORT = "adaptation.json"
_MIN_TO_HOLD_OUT, _HELD_OUT, _MAX_HELD_OUT = 8, 0.2, 64  # labelled images; their fraction; images
_ROOM_ONLY = ("rgb", "camera", "depth_unit", "baseline", "replay")
_NOT_FOR_VIDEO = ("label_share", "most_unlabelled", "class_map", "ignore", "rgb", "baseline")


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` adapts, and how. A run resumes only with the same settings.

    Attributes:
        model: the folder of a 2D model or a room model, or "default" for the shipped one.
        method: "fine-tune", "pseudo-labels" or "combined"; or "video", to learn from one unlabelled walk.
        label_share: the fraction of the labelled images to use. The others' labels are never opened.
        steps: of each stage, of 8 images each. None is 300 for a 2D model and 60 for a room model.
            For a video, it is 200 of the 3D network, of 2 crops each.
        rate: the learning rate. None is 0.001 for a 2D model, 0.0002 for a room model and 0.0003 for a video.
        most_unlabelled: at most so many unlabelled images are used, evenly spaced.
        class_map: the NYU label set that the masks hold, such as "nyu40-to-11".
        ignore: the id in the masks that means unlabelled.
        rgb: the colour images' folder or pattern. This and the next four are for room models.
        camera: as for `wholeroom.complete`. None is the camera.txt beside each depth image, except for a
            video, which takes it as `wholeroom.fuse` does.
        depth_unit: as for `wholeroom.complete`.
        baseline: as for `wholeroom.complete`, in metres.
        replay: a folder of labelled frames, or "none". None generates some. They fill half of each batch;
            without labels, the result must lose nothing on them.
        seed: the same seed gives the same split and the same batches.
    """

    model: PathLike = "default"
    method: str = "combined"
    label_share: float = 1.0
    steps: int | None = None
    rate: float | None = None
    most_unlabelled: int = 500
    class_map: str | None = None
    ignore: int | None = None
    rgb: str | None = None
    camera: str | None = None
    depth_unit: str | float | None = None
    baseline: float | None = None
    replay: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self.rate, self.seed)
        if self.method not in (methods := (*METHODS, "video")):
            raise InputError(f"There is no method '{self.method}'. Choose from {', '.join(methods)}.")
        if not 0 <= self.label_share <= 1:
            raise InputError("`label_share` must be from 0 to 1, such as 0.05 for 5%.")
        if (self.steps is not None and self.steps < 1) or self.most_unlabelled < 1:
            raise InputError("`steps` and `most_unlabelled` must be at least 1.")


@dataclass(frozen=True)
class Outcome:
    """What `adapt` did. It is also written to adaptation.json.

    Attributes:
        adapted: whether the result passed its check. If not, the folder holds the source model.
        reason: what the check found.
        labelled: the number of images whose labels were used, to learn from or to judge by.
        unlabelled: the number of other images that were used.
        skipped: frames that `wholeroom.complete` refuses, each with its message.
    """

    adapted: bool
    reason: str
    labelled: int
    unlabelled: int
    skipped: list[str]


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
    """Adapt a model to a new camera or place, with few labels or none, or resume the run in `output`.

    The keyword arguments are those of `wholeroom.learning.training.train`.

    Args:
        data: RGB-D frames in any layout that `wholeroom complete` reads, or images/ and masks/ for a 2D
            model. Labels are optional. Files that go unused are logged as warnings. For the method "video",
            it is a recording or a folder that `wholeroom fuse` reads.
        output: the folder for the model. It gets the source model if the result fails its check.
        settings: the model and the method. None adapts the shipped room model.

    Returns:
        Whether the model was adapted, and why.

    Example:
        ```python
        outcome = adapt("my_frames", "mine", Adaptation(camera="realsense"))
        print(outcome.adapted, outcome.reason)
        ```
    """
    settings, run = settings or Adaptation(), Run.of(output, cache, backbone, workers, progress)
    run = replace(run, device=choose_device(device))
    source = model_folder(settings.model)
    if settings.method == "video":
        return _adapt_to_video(settings, source, data, run)
    task = _task(settings, source, data, run)
    with run.claim(record_to_claim(settings, task.entries, source, run)):
        samples = task.prepare()
        labelled = sorted(path for path, views in samples.items() if any(view.is_labelled for view in views))
        target = _split(samples, labelled, settings.seed)
        if not target.labelled and (settings.method == "fine-tune" or not target.unlabelled):
            raise InputError("No pixel of the masks is labelled. Check them, and `ignore`.")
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
        verdict = Verdict(False, "its loss ceased to be finite, which a lower `rate` may mend")
    if verdict.accepted and isinstance(task, RoomTask):
        task.save(net, candidate := run.checkpoints / "candidate")
        verdict = Verdict(False, lost) if (lost := task.forgetting(candidate)) else verdict
    skipped = list(task.skipped.values()) if isinstance(task, RoomTask) else []
    outcome = Outcome(*verdict, len(labelled), len(samples) - len(labelled), skipped)
    return _written(outcome, partial(task.save, net if verdict.accepted else task.source), run)


def _adapt_to_video(settings: Adaptation, source: Path, data: Paths, run: Run) -> Outcome:
    if given := [name for name in _NOT_FOR_VIDEO if getattr(settings, name) != getattr(Adaptation, name)]:
        raise InputError(f"`{given[0]}` is not for a video. Leave it out.")
    if len(paths := as_paths(data)) != 1:
        raise InputError("Give one walk at a time. To add another, give the result as `model`.")
    entries = listed_video(paths[0], settings.camera, settings.depth_unit).entries
    if len(entries) < video.MIN_FRAMES:
        raise InputError(f"{paths[0]} has {len(entries)} frames. Give a walk of at least {video.MIN_FRAMES}.")
    walk = video.Walk(source, settings.replay or "generated", entries[0].has_colour, run)
    with run.claim(record_to_claim(settings, entries, source, run)):
        room = fuse(
            paths[0], camera=settings.camera, depth_unit=settings.depth_unit, model=source,
            device=run.device, backbone=run.backbone, progress=run.progress,
        )  # fmt: skip
        walk.prepare(entries, room)
    verdict, kept = walk.learn(
        room, settings.steps or video.STEPS, settings.rate or video.RATE, settings.seed
    )
    outcome = Outcome(*verdict, 0, len(walk.examples) + len(walk.judged), [])
    return _written(outcome, partial(save_model, read_model(kept)), run)


def _written(outcome: Outcome, save: Callable[[Path], None], run: Run) -> Outcome:
    with staged(run.output) as scratch:
        save(scratch)
        reason, skipped = without_folders(outcome.reason), [*map(without_folders, outcome.skipped)]
        report = asdict(replace(outcome, reason=reason, skipped=skipped))
        (scratch / REPORT).write_text(json.dumps(report, indent=1) + "\n")
    return outcome


def _task(settings: Adaptation, source: Path, data: Paths, run: Run) -> SegmenterTask | RoomTask:
    masks = settings.class_map, settings.ignore
    if is_segmenter(source):
        if given := [name for name in _ROOM_ONLY if getattr(settings, name) is not None]:
            raise InputError(f"`{given[0]}` is for room models, and {source} holds a 2D model.")
        _report_unlisted(data, entries := list_pictures(data), settings, run)
        return SegmenterTask(source, _selected(entries, settings), run, *masks)
    if all((path / "images").is_dir() and not any(path.rglob("*[Dd]epth*")) for path in as_paths(data)):
        raise InputError(
            "These images have no depth, so they are for a 2D model. Give its folder as `model`."
        )
    entries = list_labelled_captures(
        data, settings.rgb, settings.camera, settings.depth_unit, settings.baseline
    )
    _report_unlisted(data, entries, settings, run)
    return RoomTask(source, _selected(entries, settings), run, *masks, settings.replay or "generated")


def _report_unlisted(data: Paths, entries: list[FileEntry], settings: Adaptation, run: Run) -> None:
    """Name the files that belong to no frame. The run's own folders may lie among the data."""
    used = [file for entry in entries for file in (*entry.files(), entry.labels) if file]
    used += [file for camera in {entry.camera for entry in entries} for file in camera_files(camera)]
    for folder in (run.output, run.cache):
        if any(path.resolve() in folder.resolve().parents for path in as_paths(data)):
            used += folder.rglob("*")
    report_unused([*as_paths(data), settings.rgb], used)


def _selected(entries: list[FileEntry], settings: Adaptation) -> list[FileEntry]:
    """With only the stated fraction of the labels. A larger fraction holds a smaller one's."""
    order = np.random.default_rng(settings.seed).permutation([i for i, e in enumerate(entries) if e.labels])
    kept = set(order[: math.ceil(round(settings.label_share * len(order), 6))].tolist())
    if settings.method == "fine-tune" and not kept:
        raise InputError(
            'Fine-tuning needs labels, and there are none. Add some, or use `method="combined"`.'
        )
    others = [replace(entry, labels=None) for index, entry in enumerate(entries) if index not in kept]
    count = 0 if settings.method == "fine-tune" else min(len(others), settings.most_unlabelled)
    if count < len(others):
        why = "fine-tuning takes only labelled ones" if not count else "they are evenly thinned to the limit"
        logging.getLogger(__name__).warning(
            "Not used (%s): %d of %d unlabelled images", why, len(others) - count, len(others)
        )
    return [entries[i] for i in sorted(kept)] + [others[i * len(others) // count] for i in range(count)]


def _split(samples: dict[Path, list[Sample]], labelled: list[Path], seed: int) -> Target:
    """`samples` has each image's views: one, or a panorama's several, which are held out together."""
    count = min(round(_HELD_OUT * len(labelled)), _MAX_HELD_OUT) if len(labelled) >= _MIN_TO_HOLD_OUT else 0
    held_out = {labelled[index] for index in np.random.default_rng(seed).permutation(len(labelled))[:count]}
    training = [view for path, views in samples.items() if path not in held_out for view in views]
    return Target(
        [view for view in training if view.is_labelled],
        [view for view in training if not view.is_labelled],
        [view for path, views in samples.items() if path in held_out for view in views if view.is_labelled],
    )
