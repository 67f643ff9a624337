"""A 2D model as a task to adapt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from wholeroom._runtime.paths import PathLike
from wholeroom._runtime.progress import Progress
from wholeroom.learning.engine.loop import Stage
from wholeroom.learning.faults import try_each
from wholeroom.learning.segmentation.batches import Batches, segment_loss
from wholeroom.learning.segmentation.inputs import Encoder
from wholeroom.learning.segmentation.legend import outputs_of
from wholeroom.learning.segmentation.listing import Item
from wholeroom.learning.segmentation.prediction import logits_of
from wholeroom.learning.segmentation.samples import Sample, check_items, reading_for
from wholeroom.learning.segmentation.scoring import class_names
from wholeroom.models import Segmenter, read_segmenter, save_segmenter


class SegmenterTask:
    steps, rate, kept = 300, 1e-3, 0.5

    def __init__(
        self, model: Path, items: list[Item], cache: Path, device: torch.device, backbone: PathLike | None
    ) -> None:
        self.config, self.source = read_segmenter(model)
        self.names: Sequence[str] = class_names(self.config)
        self.items = items
        self.encoder = Encoder(self.config, device, backbone, cache)

    def check(self, class_map: str | None, ignore: int | None, progress: Progress) -> None:
        labelled = [item for item in self.items if item.mask]
        masks = check_items(self.items, self.encoder, progress, unlabelled=True)
        tables = outputs_of(self.config, masks, reading_for(labelled, class_map, ignore, self.config))
        self._labels = {
            item: table[mask.places] for item, mask, table in zip(labelled, masks, tables, strict=True)
        }

    def prepare(self, progress: Progress) -> list[tuple[Path, Sample]]:
        cached = try_each(self.encoder.prepare, self.items, "preparing", progress)
        return [
            (item.source, Sample(path, self._labels.get(item)))
            for item, path in zip(self.items, cached, strict=True)
        ]

    def beliefs(self, net: nn.Module, sample: Sample) -> np.ndarray:
        model = Segmenter(self.config, net.to(self.encoder.device))
        return torch.from_numpy(logits_of(model, Encoder.load(sample.cached))).softmax(0).numpy()

    def lessons(self, net: nn.Module, samples: Sequence[Sample]) -> Iterator[np.ndarray]:
        """The mean over the picture and its mirror image."""
        model = Segmenter(self.config, net)
        for sample in samples:
            plain, own = self.beliefs(net, sample), Encoder.load(sample.cached)
            own = replace(
                own, picture=own.picture[:, ::-1], steps=None if own.steps is None else own.steps[:, ::-1]
            )
            yield (plain + torch.from_numpy(logits_of(model, own)).softmax(0).flip(2).numpy()) / 2

    def stage(self, name: str, net: nn.Module, samples: Sequence[Sample], steps: int, rate: float) -> Stage:
        return Stage(name, net, segment_loss, Batches(self.config, samples).draw, None, steps, rate)

    def save(self, net: nn.Module, folder: Path) -> None:
        save_segmenter(Segmenter(self.config, net), folder)

    def harm(self, folder: Path) -> str | None:
        return None
