"""The room model as a task to adapt. Its 2D head learns; the 3D network, which completes, stays as it is."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from wholeroom._runtime.paths import PathLike
from wholeroom._runtime.progress import Progress
from wholeroom.cameras import Pinhole
from wholeroom.completion.pipeline import reconstruct
from wholeroom.completion.pixels.crops import Crop
from wholeroom.completion.pixels.prediction import predict_crops
from wholeroom.completion.pose.placement import place_camera
from wholeroom.completion.pose.priors import Priors, read_priors
from wholeroom.errors import InputError
from wholeroom.inference import load_networks
from wholeroom.inference.torch_networks import run_pixel_net
from wholeroom.learning.adaptation.replay import replay_frames
from wholeroom.learning.adaptation.room_frames import Capture, mirror_of, write_views
from wholeroom.learning.data.cache import Prepared, prepare
from wholeroom.learning.data.examples import read_example
from wholeroom.learning.data.pixel_batches import PixelBatches, pixel_loss
from wholeroom.learning.engine.loop import Stage
from wholeroom.learning.engine.runs import digest
from wholeroom.learning.faults import refuse, try_each
from wholeroom.learning.segmentation.class_maps import NYU11
from wholeroom.learning.segmentation.legend import UNLABELLED, Reading, outputs_of
from wholeroom.learning.segmentation.listing import Item
from wholeroom.learning.segmentation.samples import Sample, mask_of
from wholeroom.models import PixelNet, SegmenterConfig, fastest_dtype, load_backbone, read_model, save_model
from wholeroom.models.model import WEIGHTS
from wholeroom.room import Room
from wholeroom.volume.grid import HIDDEN

# Only its classes are used, to read labels as a 2D model's are read.
_LEGEND = SegmenterConfig("dino", 448, ids=tuple(range(1, 12)), names=NYU11, ignore=0)
_VIEWS = ".views"  # hidden, or a cache inside the user's folder would be listed as more frames
_BATCH = 8
# Of generated pixels, from ceiling to objects.
_USUAL_SHARES = np.array([0.028, 0.095, 0.35, 0.079, 0.05, 0.048, 0.028, 0.062, 0.009, 0.128, 0.123])
_RARE = 0.002  # of the pixels; a class that is rarer, or absent, gains no more from balancing
_COMPLETED, _MIN_OVERLAP, _MAX_LIFT = 3, 0.6, 0.15  # frames; IoU of what is hidden; metres


class RoomTask:
    steps, rate = 60, 2e-4
    kept = 0.9  # balancing changes only doubtful pixels, so a strict threshold would undo it
    names: Sequence[str] = NYU11

    def __init__(
        self,
        model: Path,
        captures: list[Capture],
        replay: str,
        cache: Path,
        device: torch.device,
        backbone: PathLike | None,
    ) -> None:
        self.folder, self.model, self.items, self.cache = model, read_model(model), captures, cache
        self.source: nn.Module = self.model.pixels
        self.device, self.backbone = device, backbone
        self.replay = replay
        self.skipped: list[str] = []
        self._views: list[Path] = []
        self._mirrors: dict[Path, Path] = {}

    def check(self, class_map: str | None, ignore: int | None, progress: Progress) -> None:
        self._reading = Reading(class_map or "nyu11", ignore)
        try_each(self._labels, self.items, "checking", progress)
        colour = any(capture.rgb for capture in self.items)
        trains = any(capture.mask for capture in self.items)
        self._replay_frames = replay_frames(self.replay if trains else "none", self.cache, colour, progress)
        if colour:
            load_backbone(self.backbone, self.device)  # a failed download is no fault of a frame

    def prepare(self, progress: Progress) -> list[tuple[Path, Sample]]:
        """A long recording has frames that show no room, so a few that `complete` refuses are left out."""
        encode = partial(
            prepare, cache=self.cache, backbone=partial(load_backbone, self.backbone, self.device)
        )
        samples = []
        for done, capture in enumerate(self.items, 1):
            files = (*capture.files(), capture.mask, self.folder / WEIGHTS)
            name = digest(files, str(capture.camera), capture.depth_unit, capture.baseline, self._reading)
            try:
                views = write_views(
                    capture, self._labels(capture), self.cache / _VIEWS / name,
                    model=self.folder, device=self.device, backbone=self.backbone,
                )  # fmt: skip
                pairs = [(encode(view), encode(mirror_of(view))) for view in views]
            except InputError as error:
                self.skipped.append(f"{capture.source}: {error}")
                views, pairs = [], []
            for example, mirrored in pairs:
                ids = example.view()[1]
                labels = np.where(ids > 0, ids - 1, UNLABELLED).astype(np.uint8) if ids.any() else None
                samples.append((capture.source, Sample(example.path, labels)))
                self._mirrors[example.path] = mirrored.path
            self._views += views[:1]
            progress("preparing", done, len(self.items))
        if 2 * len(self.skipped) > len(self.items):
            refuse(self.skipped)
        replayed = try_each(encode, self._replay_frames(), "preparing", progress)
        self._replayed = [example for example in replayed if isinstance(example.camera, Pinhole)]
        return samples

    def beliefs(self, net: nn.Module, sample: Sample) -> np.ndarray:
        assert isinstance(net, PixelNet)
        example, reduced = Prepared(sample.cached), fastest_dtype(self.device) == torch.bfloat16
        features = example.features().permute(1, 2, 0).numpy() if example.has_colour else None
        net.to(self.device)
        with torch.inference_mode(), torch.autocast(self.device.type, torch.bfloat16, reduced):
            reading = predict_crops(
                partial(run_pixel_net, net),
                example.frame(),
                [example.view()[0]],
                [features],
                example.world_from_camera[:3, :3],
            )
        return reading.probabilities.transpose(2, 0, 1)

    def lessons(self, net: nn.Module, samples: Sequence[Sample]) -> list[np.ndarray]:
        """The mean over the frame and its mirror image, balanced between the classes."""
        means = [
            self.beliefs(net, sample)
            + self.beliefs(net, Sample(self._mirrors[sample.cached], None))[..., ::-1]
            for sample in samples
        ]
        balance = class_balance(np.mean([own.mean((1, 2)) / 2 for own in means], 0))
        balanced = [own * balance[:, None, None] for own in means]
        return [own / own.sum(0) for own in balanced]

    @torch.no_grad()
    def balanced(self, samples: Sequence[Sample]) -> nn.Module:
        """The source, with the teacher's balance in its output biases: all that it learns without labels.

        Trained on its own answers alone, the head only grows surer of its mistakes.
        """
        shares = np.mean([self.beliefs(self.source, sample).mean((1, 2)) for sample in samples], 0)
        shift, net = (
            torch.from_numpy(class_balance(shares)).log().float(),
            copy.deepcopy(self.model.pixels).cpu(),
        )
        for layer in (net.out_cells, *([net.local.out] if net.local else [])):
            layer.bias[: len(shift)] += shift - shift.mean()
        return net

    def stage(self, name: str, net: nn.Module, samples: Sequence[Sample], steps: int, rate: float) -> Stage:
        """The loss is that of training, so the head goes on practising gravity, scale and depth alone."""
        examples: list[Prepared] = []
        for sample in samples:
            assert sample.labels is not None
            ids = np.where(sample.labels == UNLABELLED, 0, sample.labels + 1)
            examples += [_Taught(sample.cached, ids), _Taught(self._mirrors[sample.cached], ids[:, ::-1])]
        if self._replayed:  # half of each batch
            examples = examples * len(self._replayed) + self._replayed * len(examples)
        return Stage(name, net, pixel_loss, PixelBatches(examples, size=_BATCH).draw, None, steps, rate)

    def save(self, net: nn.Module, folder: Path) -> None:
        model = copy.deepcopy(self.model)
        model.pixels.load_state_dict(net.state_dict())
        save_model(model, folder)

    def harm(self, folder: Path) -> str | None:
        """Complete a few of the frames with both models."""
        overlaps, lifts = [], []
        source, adapted = (
            load_networks(model, self.device, self.backbone) for model in (self.folder, folder)
        )
        for view in self._views[:: -(-len(self._views) // _COMPLETED)]:
            frame = read_example(view).frame
            try:
                old = reconstruct(frame, Priors(), source)
            except InputError:  # a view of a panorama, on its own
                continue
            pose = old.views[0].world_from_camera
            try:
                lifts.append(abs(place_camera(frame, Priors(), adapted).world_from_frame[2, 3] - pose[2, 3]))
            except InputError as error:
                return f"it refuses a frame that the source completes ({error})"
            new = Room.of(
                reconstruct(frame, replace(read_priors(world_from_camera=pose), trusted=True), adapted)
            )
            hidden = old.voxels.visibility == HIDDEN
            was, now = old.voxels.labels[hidden] > 0, new.label_at(old.voxels.grid.centres()[hidden]) > 0
            overlaps.append(((was & now).sum() + 1) / ((was | now).sum() + 1))
        if lifts and np.median(lifts) > _MAX_LIFT:
            return f"it moves the floor by {np.median(lifts):.2f} m"
        if overlaps and np.mean(overlaps) < _MIN_OVERLAP:
            return (
                f"it completes differently: what it puts out of sight has an IoU of {np.mean(overlaps):.0%}"
            )
        return None

    def _labels(self, capture: Capture) -> np.ndarray | None:
        """Class ids on the pixels of its depth image. The frame is read too, so that its faults are named."""
        frame = capture.read()
        if not capture.mask:
            return None
        shape = np.rot90(frame.depth, -frame.quarter_turns).shape
        mask = mask_of(Item("", capture.source, capture.mask), (shape[0], shape[1]))
        outputs = outputs_of(_LEGEND, [mask], self._reading)[0][mask.places]
        return np.where(outputs == UNLABELLED, 0, outputs + 1)


def class_balance(shares: np.ndarray) -> np.ndarray:
    """Factors (11,) for the head's probabilities, where their means over a place's pixels are `shares`.

    In a strange place the head falls back on a few classes. But the place may truly have more of them, so
    this goes only half of the way back to the shares that it learned from.
    """
    return np.sqrt((_USUAL_SHARES + _RARE) / (shares + _RARE))


class _Taught(Prepared):
    """A cached example with other labels."""

    def __init__(self, path: Path, labels: np.ndarray) -> None:
        super().__init__(path)
        self._labels = labels

    def view(self) -> tuple[Crop, np.ndarray]:
        return super().view()[0], self._labels
