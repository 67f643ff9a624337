"""Batches of crops for the 3D network, and its loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from scipy.special import softmax
from torch import Tensor, nn

from wholeroom.cameras import Panorama, back_project, transform
from wholeroom.classes import CLASSES, EMPTY
from wholeroom.completion.pixels import Reading, on_pixels, read_pixels
from wholeroom.completion.views import views_of
from wholeroom.completion.voxel_cues import HIDDEN_REACH, Labelled, voxel_cues, within_reach
from wholeroom.completion.voxels import SEVERAL_POINTS
from wholeroom.learning.data.cache import Prepared
from wholeroom.learning.data.examples import UNKNOWN, Truth
from wholeroom.learning.data.pixel_batches import warped
from wholeroom.learning.engine.losses import balanced_weights, class_loss
from wholeroom.models import PixelNet
from wholeroom.volume.ftsdf import encode
from wholeroom.volume.grid import HIDDEN, OUT_OF_VIEW, SEEN_FREE, VOXEL_SIZE, Grid
from wholeroom.volume.sight import Observation

# Empty to objects. Thin and small things would otherwise be cheapest to leave out.
_CLASS_WEIGHTS = np.array([0.75, 1, 0.8, 0.9, 1.6, 1.8, 1, 1.1, 1.6, 2.2, 1, 1.7], np.float32)
_HEIGHT, _TALL = 40, 56  # voxels of a crop; some are taller, for high ceilings


@dataclass(frozen=True)
class VoxelBatches:
    examples: Sequence[Prepared]
    pixels: PixelNet  # frozen; its mistakes are what the 3D network learns to live with
    size: int = 2
    colour_share: float = 0.65
    augment: bool = True
    ftsdf: bool = False
    side: int = 48  # of a crop, in voxels
    balanced: bool = False  # the thesis's weights, in place of ours

    @cached_property
    def _chances(self) -> np.ndarray:
        """A panorama holds several frames' worth of room."""
        odds = np.array([3.0 if isinstance(example.camera, Panorama) else 1.0 for example in self.examples])
        return odds / odds.sum()

    def draw(self, rng: np.random.Generator) -> dict[str, Tensor]:
        shape = (self.side, self.side, _TALL if rng.random() < 0.08 else _HEIGHT)
        samples = [
            self._sample(self.examples[i], shape, rng)
            for i in rng.choice(len(self.examples), self.size, p=self._chances)
        ]
        batch = {
            name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]
        }
        if self.balanced:
            batch["weights"] = balanced_weights(batch["labels"], batch["weights"] > 0, rng)
        return batch | {"cues": batch["cues"].permute(0, 4, 1, 2, 3)}

    def _sample(
        self, example: Prepared, shape: tuple[int, int, int], rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        frame, pose, truth = example.frame(), example.world_from_camera.copy(), example.truth()
        views, colour = views_of(frame, pose[:3, :3]), example.has_colour and rng.random() < self.colour_share
        features = [
            example.features(i).to(self.pixels.stem.weight.dtype)
            if colour and i < example.views_in_colour
            else None
            for i in range(len(views))
        ]
        with torch.inference_mode():
            reading = read_pixels(self.pixels, frame, views, features, pose[:3, :3], mirror_too=False)
        if self.augment:
            reading, frame = _confused(reading, rng), replace(frame, depth=warped(frame.depth, rng))
            pose[:3, :3] = (
                Rotation.from_rotvec(rng.normal(0, 0.004, 3) * rng.exponential()).as_matrix() @ pose[:3, :3]
            )
            pose[:3, 3] += rng.normal(0, 0.01, 3)
            pose, truth = _turned(pose, truth, rng)
        _, cells = on_pixels(reading, frame.depth)
        grid = _crop(transform(pose, back_project(reading.depth, reading.camera)), reading, truth, shape, rng)
        seen = Labelled(
            frame.depth, frame.camera, pose, reading.probabilities.reshape(-1, len(CLASSES) - 1), cells
        )
        cues, sight = voxel_cues(seen, grid)
        labels = _with_strays(truth.on(grid), cues, sight)
        sample = {"cues": cues, "labels": labels, "weights": _weights(labels, sight, truth.whole)}
        if self.balanced:  # only the voxels that may be drawn: occupied ones in view, and hidden ones indoors
            drawn = np.where(labels == EMPTY, sight.visibility == HIDDEN, sight.visibility != OUT_OF_VIEW)
            sample["weights"] = (drawn & (truth.indoors().on(grid) > 0)).astype(np.float32)
        if self.ftsdf:
            edges = example.edges() if colour else None
            sample["ftsdf"] = encode(frame.depth, None, frame.camera, pose, grid, edges=edges)
        return sample


def voxel_loss(
    net: nn.Module, batch: dict[str, Tensor], *, with_iou: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """The loss, then the true and the predicted class of each voxel in view that was not seen to be free."""
    logits = net(batch["cues"], batch.get("ftsdf")).flatten(2).contiguous()
    labels, weights = (
        batch["labels"].flatten(1).long().clamp(max=len(CLASSES) - 1),
        batch["weights"].flatten(1),
    )
    scored = weights > 0.7
    return (
        class_loss(logits, labels, weights, with_iou=with_iou),
        labels[scored],
        logits.detach().mT[scored].argmax(1),
    )


def _with_strays(labels: np.ndarray, cues: np.ndarray, sight: Observation[np.ndarray]) -> np.ndarray:
    """Noise puts points beside their surface, in voxels that must be occupied. Those take its class."""
    strays = np.argwhere((sight.points >= SEVERAL_POINTS) & (labels == EMPTY))
    steps = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    beside = labels[tuple((strays[:, None] + steps).clip(0, np.array(labels.shape) - 1).T)].T % UNKNOWN
    belief = np.take_along_axis(cues[tuple(strays.T)], np.maximum(beside, 1).astype(int) - 1, 1)
    best = np.where(beside > 0, belief, -1).argmax(1)
    labels[tuple(strays.T)] = beside[np.arange(len(best)), best]
    return labels


def _weights(labels: np.ndarray, sight: Observation[np.ndarray], whole: bool) -> np.ndarray:
    """Most on what is in view and close behind a surface; a little on the rest of what will be predicted."""
    weights = np.where(
        (sight.behind > HIDDEN_REACH) | (sight.visibility == SEEN_FREE), np.float32(0.3), np.float32(1)
    )
    weights[(labels != EMPTY)] = 1
    weights[sight.visibility == OUT_OF_VIEW] = 0.2 * whole  # the benchmark stores all of that as empty
    weights *= within_reach(sight.visibility, sight.behind) & ~sight.wholly_free & (labels != UNKNOWN)
    return weights * _CLASS_WEIGHTS[labels.clip(max=len(CLASSES) - 1)]


def _confused(reading: Reading, rng: np.random.Generator) -> Reading:
    """The 2D head is less sure and less right on real pictures than on those it learned from."""
    rows, columns, classes = reading.probabilities.shape
    blotches = rng.normal(0, rng.uniform(0, 1.5), (6, 8, classes)).astype(np.float32)
    logits = np.log(reading.probabilities + 1e-3) * np.float32(rng.uniform(0.7, 1.1))
    logits += cv2.resize(blotches, (columns, rows), interpolation=cv2.INTER_LINEAR)
    return replace(reading, probabilities=softmax(logits, -1))


def _turned(pose: np.ndarray, truth: Truth, rng: np.random.Generator) -> tuple[np.ndarray, Truth]:
    """The world under one of the square's eight symmetries. The pose may come out mirrored."""
    pose, labels, origin = pose.copy(), truth.labels, truth.origin.copy()
    for axis in np.flatnonzero(rng.random(2) < 0.5):
        pose[axis], labels = -pose[axis], np.flip(labels, int(axis))
        origin[axis] = -origin[axis] - labels.shape[axis] * VOXEL_SIZE
    if rng.random() < 0.5:
        pose, labels, origin = pose[[1, 0, 2, 3]], labels.swapaxes(0, 1), origin[[1, 0, 2]]
    return pose, Truth(labels, origin, truth.whole)


def _crop(
    points: np.ndarray, reading: Reading, truth: Truth, shape: tuple[int, int, int], rng: np.random.Generator
) -> Grid:
    """A box on the truth's lattice, half-way between the middle of what is seen and one point of it."""
    area = reading.depth.ravel().clip(0, 5).astype(float) ** 2 + 1e-9
    spots = points.reshape(-1, 3)[rng.choice(len(area), 16, p=area / area.sum())]
    centre = spots[0] + rng.uniform(0.2, 0.8) * (spots.mean(0) - spots[0]) + rng.normal(0, 0.2, 3)
    x, y = truth.origin[:2] + VOXEL_SIZE * (
        np.rint((centre - truth.origin)[:2] / VOXEL_SIZE) - np.array(shape[:2]) // 2
    )
    return Grid((x, y, truth.origin[2]), shape)
