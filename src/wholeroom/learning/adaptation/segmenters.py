"""A 2D model as a task to adapt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from wholeroom.capture.sources import FileEntry
from wholeroom.learning.data.cache import cached
from wholeroom.learning.engine.loop import Stage
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.segmentation.batches import Batches, segment_loss
from wholeroom.learning.segmentation.inputs import Encoder, Input
from wholeroom.learning.segmentation.legend import outputs_of
from wholeroom.learning.segmentation.prediction import logits_of
from wholeroom.learning.segmentation.samples import Sample, check_entries, mask_options
from wholeroom.learning.segmentation.scoring import class_names
from wholeroom.models import Segmenter, read_segmenter, save_segmenter

_ZOOM_BORDER = 0.125  # of a picture's side, which zooming in cuts off at each end


class SegmenterTask:
    steps, rate, min_kept = 300, 1e-3, 0.5

    def __init__(
        self, model: Path, entries: list[FileEntry], run: Run, class_map: str | None, ignore: int | None
    ) -> None:
        """Every bad file is named here, before anything is written."""
        self.config, self.source = read_segmenter(model)
        self.names: Sequence[str] = class_names(self.config)
        self.entries, self.run = entries, run
        self.encoder = Encoder(self.config, run.device, run.backbone, run.cache)
        labelled = [entry for entry in entries if entry.labels]
        masks = check_entries(entries, self.encoder, run.progress, unlabelled=True)
        tables = outputs_of(self.config, masks, mask_options(labelled, class_map, ignore, self.config))
        self._labels = {e: table[mask.places] for e, mask, table in zip(labelled, masks, tables, strict=True)}

    def prepare(self) -> dict[Path, list[Sample]]:
        files = try_each(self.encoder.prepare, self.entries, "preparing", self.run.progress)
        self._entry_of = dict(zip(files, self.entries, strict=True))
        return {e.path: [Sample(f, self._labels.get(e))] for e, f in zip(self.entries, files, strict=True)}

    def probabilities(self, net: nn.Module, sample: Sample) -> np.ndarray:
        return self._softmax(net, Encoder.load(sample.cached))

    def label_free_scores(self, net: nn.Module, sample: Sample) -> dict[str, float]:
        """Agreement with a second opinion that training never saw: the source's, of the zoomed picture.

        A model's consistency with itself would prove nothing. Self-training raises it, right or wrong.
        """
        file = cached(self.run.cache, f"{sample.cached.stem}_zoomed", lambda: vars(self._zoomed(sample)))
        zoomed = self._softmax(self.source, Encoder.load(file))
        whole = [cv2.resize(_middle(own), zoomed.shape[:0:-1]) for own in self.probabilities(net, sample)]
        agreement = np.mean(np.argmax(whole, 0) == zoomed.argmax(0))
        return {"agreement with the source on zoomed pictures": 100 * float(agreement)}

    def replay_samples(self) -> list[Sample]:
        """A 2D model does not hold the data that it learned from."""
        return []

    def _zoomed(self, sample: Sample) -> Input:
        own, entry = Encoder.load(sample.cached), self._entry_of[sample.cached]
        picture = self.encoder.photograph(entry)[0] if self.config.input == "colour" else own.picture
        return self.encoder.of_colour(_middle(picture), own.shape)

    def teacher_probabilities(self, net: nn.Module, samples: Sequence[Sample]) -> Iterator[np.ndarray]:
        """The mean over the picture and its mirror image."""
        for own in (Encoder.load(sample.cached) for sample in samples):
            steps = None if own.steps is None else own.steps[:, ::-1]
            mirrored = replace(own, picture=own.picture[:, ::-1], steps=steps)
            yield (self._softmax(net, own) + self._softmax(net, mirrored)[..., ::-1]) / 2

    def stage(self, name: str, net: nn.Module, samples: Sequence[Sample], steps: int, rate: float) -> Stage:
        return Stage(name, net, segment_loss, Batches(self.config, samples).draw, None, steps, rate)

    def save(self, net: nn.Module, folder: Path) -> None:
        save_segmenter(Segmenter(self.config, net), folder)

    def _softmax(self, net: nn.Module, own: Input) -> np.ndarray:
        logits = logits_of(Segmenter(self.config, net.to(self.run.device)), own)
        return torch.from_numpy(logits).softmax(0).numpy()


def _middle(image: np.ndarray) -> np.ndarray:
    top, left = (round(_ZOOM_BORDER * side) for side in image.shape[:2])
    return image[top : image.shape[0] - top, left : image.shape[1] - left]
