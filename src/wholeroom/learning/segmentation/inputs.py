"""A picture or a frame as a network takes it. For training it is prepared once, and cached."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from wholeroom._runtime.paths import PathLike
from wholeroom.capture import Frame, orientation
from wholeroom.capture.formats.decoding import ImageSource, decode
from wholeroom.capture.images import to_rgb
from wholeroom.capture.sources import FileEntry
from wholeroom.completion.pose.placement import place_camera
from wholeroom.completion.pose.priors import Priors
from wholeroom.errors import InputError
from wholeroom.inference import load_networks
from wholeroom.learning.data.cache import cache_file, cached, quantised_features, read_cached
from wholeroom.learning.data.examples import naming, read_floor_pose
from wholeroom.learning.engine.runs import digest, file_states
from wholeroom.learning.segmentation.dha import dha
from wholeroom.models import CELLS, PATCH, SegmenterConfig, load_backbone

Shape = tuple[int, int]  # rows and columns
_LAYOUT = 1  # of a cached file; a new number prepares everything again


@dataclass(frozen=True, eq=False)
class Input:
    picture: np.ndarray  # uint8 (h, w, 3), colour or DHA
    shape: Shape  # of the user's image, as a viewer shows it
    steps: np.ndarray | None = None  # int8 (h / 4, w / 4, 768): the backbone's features, in units of `scale`
    scale: np.ndarray | None = None  # float32 (768,)


@dataclass(frozen=True)
class Encoder:
    config: SegmenterConfig
    device: torch.device
    backbone: PathLike | None = None
    cache: Path | None = None

    def __post_init__(self) -> None:
        if self.config.name == "dino":
            load_backbone(self.backbone, self.device)  # now, as a failed download is no fault of a picture

    def check(self, entry: FileEntry) -> Shape:
        """Read it without the slow steps, and give its shape."""
        if self.cache and cache_file(self.cache, self._key(entry)).exists():
            return self(entry).shape
        if self.config.input == "colour":
            return self.photograph(entry)[1]
        return self._frame(entry)[0].depth.shape

    def __call__(self, entry: FileEntry) -> Input:
        return self.load(self.prepare(entry)) if self.cache else self._encoded(entry)

    def prepare(self, entry: FileEntry) -> Path:
        assert self.cache is not None
        return cached(self.cache, self._key(entry), lambda: vars(self._encoded(entry)))

    @staticmethod
    def load(path: Path) -> Input:
        arrays = read_cached(path, "picture", "shape", "steps", "scale")
        rows, columns = arrays.pop("shape").tolist()
        return Input(shape=(rows, columns), **arrays)

    def grid(self, shape: Shape) -> Shape:
        """The shape of the network's input and output for an image."""
        step, cells = (PATCH, CELLS) if self.config.name == "dino" else (1, 1)
        rows, columns = (cells * max(round(side * self.config.size / max(shape) / step), 1) for side in shape)
        return rows, columns

    def photograph(self, entry: FileEntry) -> tuple[np.ndarray, Shape]:
        """Upright RGB, which may be reduced, and the full shape. A frame's shape is its depth's."""
        if entry.rgb is None:
            raise InputError(f'{entry.path} has no rgb.jpg or rgb.png. Add one, or train with `input="dha"`.')
        rgb, shape = read_picture(entry.rgb, self.config.size)
        if entry.depth:
            shape = decode(entry.depth, "depth").size[::-1]
            if abs(np.log(rgb.shape[0] * shape[1] / (rgb.shape[1] * shape[0]))) > 0.03:
                raise InputError(f"{entry.rgb} has another shape than its depth. Save them aligned.")
        return rgb, shape

    def of_colour(self, rgb: np.ndarray, shape: Shape) -> Input:
        rows, columns = self.grid(shape)
        if self.config.name != "dino":
            return Input(_resized(rgb, rows, columns), shape)
        large = _resized(rgb, rows // CELLS * PATCH, columns // CELLS * PATCH)
        return Input(
            _resized(large, rows, columns), shape, *quantised_features(large, self.backbone, self.device)
        )

    def _encoded(self, entry: FileEntry) -> Input:
        if self.config.input == "colour":
            return self.of_colour(*self.photograph(entry))
        frame, pose = self._frame(entry)
        if pose is None:
            try:
                placed = place_camera(frame, Priors(), load_networks(device=self.device))
                pose = placed.world_from_frame @ placed.frame.camera_from_captured
            except InputError as error:
                raise InputError(f"{entry.path}: {error} A pose.txt would settle it.") from error
        return Input(dha(frame, pose, *self.grid(frame.depth.shape)[::-1]), frame.depth.shape)

    def _frame(self, entry: FileEntry) -> tuple[Frame, np.ndarray | None]:
        if not entry.depth:
            raise InputError(
                f"{entry.path} is a picture, but DHA needs frame folders, with depth.png and camera.txt."
            )
        with naming(entry.path):
            frame = entry.read(colour=False)
        if frame.lens is not None:
            raise InputError(f"{entry.path} is distorted. Save its depth and labels undistorted.")
        return frame, read_floor_pose(entry)

    def _key(self, entry: FileEntry) -> str:
        settings = f"({_LAYOUT}, {self.config.size}, '{self.config.input}', {self.config.name == 'dino'})"
        return digest(f"({file_states(entry.files())}, ({settings},))")


def read_picture(source: ImageSource, min_width: int) -> tuple[np.ndarray, Shape]:
    """Upright RGB, in which a large JPEG is reduced, and its full shape."""
    decoded = decode(source, "colour", min_width)
    columns, rows = decoded.size
    shape = (columns, rows) if orientation.quarter_turns(decoded.orientation) % 2 else (rows, columns)
    return orientation.upright(to_rgb(decoded.pixels), decoded.orientation), shape


def _resized(rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
    mode = cv2.INTER_AREA if rgb.shape[1] > columns else cv2.INTER_CUBIC
    return cv2.resize(rgb, (columns, rows), interpolation=mode)
