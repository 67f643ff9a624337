"""Examples prepared once for training: depth, truth and the backbone's features in 8 bits; 1 MB each."""

from collections.abc import Callable
from dataclasses import astuple
from pathlib import Path

import cv2
import numpy as np
import torch

from wholeroom._runtime.atomic import staged
from wholeroom.cameras import Panorama, Pinhole
from wholeroom.capture import Frame
from wholeroom.completion.pixels.crops import Crop, crops_of
from wholeroom.learning.data.examples import Truth, read_example
from wholeroom.learning.engine.runs import name_of, states_of
from wholeroom.models import Backbone
from wholeroom.volume.axes import room_axes
from wholeroom.volume.edges import find_edges

_LAYOUT = 1  # of a cached file; a new number prepares everything again


class Prepared:
    """One cached example. Arrays are read when they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with np.load(path) as stored:
            numbers = stored["camera"].tolist()
            self.views_in_colour = sum(name.startswith("features") for name in stored)
            self.world_from_camera: np.ndarray = stored["world_from_camera"]
            self.posed, self.has_colour, self.has_voxels = (
                bool(stored["posed"]),
                "features0" in stored,
                "labels" in stored,
            )
        numbers[-2:] = map(int, numbers[-2:])
        self.camera = Panorama(*numbers) if len(numbers) == 2 else Pinhole(*numbers)

    def frame(self) -> Frame:
        return Frame(self._read("depth")[0].astype(np.float32), None, self.camera)

    def view(self) -> tuple[Crop, np.ndarray]:
        """A pinhole example's view, and the class of each of its cells."""
        assert isinstance(self.camera, Pinhole)
        depth, labels = self._read("cell_depth", "cell_labels")
        return Crop(self.camera.resized(*depth.shape[::-1]), depth, None, np.eye(3)), labels

    def features(self, view: int = 0) -> torch.Tensor:
        """Float32 (768, h, w), channels last in memory."""
        steps, scale = map(torch.from_numpy, self._read(f"features{view}", f"scale{view}"))
        return (steps * scale).permute(2, 0, 1)

    def edges(self) -> np.ndarray:
        """The colour's Canny edges, bool (H, W)."""
        return np.unpackbits(self._read("edges")[0], axis=1, count=self.camera.width) > 0

    def truth(self) -> Truth:
        labels, origin, whole = self._read("labels", "origin", "whole")
        return Truth(labels, origin, bool(whole))

    def _read(self, *names: str) -> list[np.ndarray]:
        with np.load(self.path) as stored:
            return [stored[name] for name in names]


def in_eight_bits(features: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Features (C, h, w) as int8 steps (h, w, C), and the size (C,) of each channel's step."""
    features = features.permute(1, 2, 0).float().cpu()
    scale = features.abs().amax((0, 1)).clamp(min=1e-6) / 127
    return (features / scale).round().to(torch.int8).contiguous().numpy(), scale.numpy()


def cached_path(source: Path, cache: Path) -> Path:
    """Named by the example's files, their sizes and times, so a changed example is prepared again."""
    files = sorted(source.iterdir() if source.is_dir() else source.parent.glob(f"{source.stem}[._]*"))
    return cache / f"{name_of((_LAYOUT, states_of(files)))}.npz"


def prepare(source: Path, cache: Path, backbone: Callable[[], Backbone]) -> Prepared:
    """`backbone` is called only if there is colour to encode."""
    path = cached_path(source, cache)
    if path.exists():
        return Prepared(path)
    example = read_example(source)
    frame, pose = example.frame, example.world_from_camera
    if pose is None:
        pose = np.eye(4)
        pose[:3, :3] = room_axes(frame.depth, frame.camera)[0]
    views = crops_of(frame, pose[:3, :3])
    arrays = {
        "depth": frame.depth.clip(0, 6e4).astype(np.float16),
        "camera": np.array(astuple(frame.camera), float),
        "world_from_camera": pose,
        "posed": np.array(example.world_from_camera is not None),
    }
    if isinstance(frame.camera, Pinhole):
        depth = arrays["cell_depth"] = views[0].depth
        arrays["cell_labels"] = cv2.resize(
            example.pixel_labels, depth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
    if frame.rgb is not None:
        arrays["edges"] = np.packbits(find_edges(frame.rgb, frame.camera), axis=1)
    if truth := example.truth:
        arrays |= {"labels": truth.labels, "origin": truth.origin, "whole": np.array(truth.whole)}
    for index, view in enumerate(views):
        if view.rgb is None:
            continue
        with torch.inference_mode():
            features = backbone()(torch.from_numpy(view.rgb)[None].to(backbone().class_token.device))[0]
        arrays[f"features{index}"], arrays[f"scale{index}"] = in_eight_bits(features)
    with staged(cache) as scratch:
        np.savez(scratch / path.name, allow_pickle=False, **arrays)
    return Prepared(path)
