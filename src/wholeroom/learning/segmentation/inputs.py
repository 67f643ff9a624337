"""A picture or a frame as a network takes it. For training it is prepared once, and cached."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import load_file, save

from wholeroom._runtime.atomic import staged
from wholeroom._runtime.paths import PathLike
from wholeroom.capture import Frame, orientation, read_frame
from wholeroom.capture.formats.decoding import ImageSource, decode
from wholeroom.capture.images import to_rgb
from wholeroom.completion.pose.placement import place_camera
from wholeroom.completion.pose.priors import Priors, read_priors
from wholeroom.errors import InputError
from wholeroom.inference import load_networks
from wholeroom.learning.data.cache import in_eight_bits
from wholeroom.learning.data.examples import camera_in
from wholeroom.learning.engine.runs import digest
from wholeroom.learning.segmentation.dha import dha
from wholeroom.learning.segmentation.listing import Item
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

    def check(self, item: Item) -> Shape:
        """Read it without the slow steps, and give its shape."""
        if (path := self._cached(item)) and path.exists():
            return self(item).shape
        if self.config.input == "colour":
            return self.photograph(item)[1]
        return self._frame(item)[0].depth.shape

    def __call__(self, item: Item) -> Input:
        return self.load(self.prepare(item)) if self.cache else self._encoded(item)

    def prepare(self, item: Item) -> Path:
        path = self._cached(item)
        assert path is not None
        if not path.exists():
            arrays = {
                name: np.asarray(own) for name, own in vars(self._encoded(item)).items() if own is not None
            }
            with staged(path.parent) as scratch:
                (scratch / path.name).write_bytes(save(arrays))
        return path

    @staticmethod
    def load(path: Path) -> Input:
        arrays = load_file(path)
        rows, columns = arrays.pop("shape").tolist()
        return Input(shape=(rows, columns), **arrays)

    def grid(self, shape: Shape) -> Shape:
        """The shape of the network's input and output for an image."""
        step, cells = (PATCH, CELLS) if self.config.name == "dino" else (1, 1)
        rows, columns = (cells * max(round(side * self.config.size / max(shape) / step), 1) for side in shape)
        return rows, columns

    def photograph(self, item: Item) -> tuple[np.ndarray, Shape]:
        """Upright RGB, which may be reduced, and the full shape. A frame's shape is its depth's."""
        if item.picture is None:
            raise InputError(f"{item.source} has no rgb.jpg or rgb.png. Add one, or train with --input dha.")
        rgb, shape = read_picture(item.picture, self.config.size)
        if item.is_frame:
            shape = decode(item.source / "depth.png", "depth").size[::-1]
            if abs(np.log(rgb.shape[0] * shape[1] / (rgb.shape[1] * shape[0]))) > 0.03:
                raise InputError(f"{item.picture} has another shape than its depth. Save them aligned.")
        return rgb, shape

    def of_colour(self, rgb: np.ndarray, shape: Shape) -> Input:
        rows, columns = self.grid(shape)
        if self.config.name != "dino":
            return Input(_resized(rgb, rows, columns), shape)
        large = _resized(rgb, rows // CELLS * PATCH, columns // CELLS * PATCH)
        with torch.inference_mode():
            features = load_backbone(self.backbone, self.device)(
                torch.from_numpy(large)[None].to(self.device)
            )
        return Input(_resized(large, rows, columns), shape, *in_eight_bits(features[0]))

    def _encoded(self, item: Item) -> Input:
        if self.config.input == "colour":
            return self.of_colour(*self.photograph(item))
        frame, pose = self._frame(item)
        if pose is None:
            try:
                placed = place_camera(frame, Priors(), load_networks(device=self.device))
                pose = placed.world_from_frame @ placed.frame.camera_from_captured
            except InputError as error:
                raise InputError(f"{item.source}: {error} A pose.txt would settle it.") from error
        return Input(dha(frame, pose, *self.grid(frame.depth.shape)[::-1]), frame.depth.shape)

    def _frame(self, item: Item) -> tuple[Frame, np.ndarray | None]:
        folder = item.source
        if not item.is_frame:
            raise InputError(
                f"{folder} is a picture, but DHA needs frame folders, with depth.png and camera.txt."
            )
        try:
            frame = read_frame(folder / "depth.png", camera=camera_in(folder))
            hints = read_priors(
                world_from_camera=folder / "pose.txt" if (folder / "pose.txt").exists() else None
            )
        except InputError as error:
            raise InputError(f"{folder}: {error}") from error
        if frame.lens is not None:
            raise InputError(f"{folder} is distorted. Save its depth and labels undistorted.")
        if hints.up is not None and hints.up[1] > 0.1:
            raise InputError(
                f"{folder / 'pose.txt'} must have z up and the floor at z = 0. Mend or delete it."
            )
        return frame, hints.world_from_camera

    def _cached(self, item: Item) -> Path | None:
        settings = _LAYOUT, self.config.size, self.config.input, self.config.name == "dino"
        return self.cache and self.cache / f"{digest(item.files(), settings)}.safetensors"


def read_picture(source: ImageSource, least_width: int) -> tuple[np.ndarray, Shape]:
    """Upright RGB, in which a large JPEG is reduced, and its full shape."""
    decoded = decode(source, "colour", least_width)
    columns, rows = decoded.size
    shape = (columns, rows) if orientation.quarter_turns(decoded.orientation) % 2 else (rows, columns)
    return orientation.upright(to_rgb(decoded.pixels), decoded.orientation), shape


def _resized(rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
    mode = cv2.INTER_AREA if rgb.shape[1] > columns else cv2.INTER_CUBIC
    return cv2.resize(rgb, (columns, rows), interpolation=mode)
