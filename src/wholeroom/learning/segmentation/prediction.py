"""Label pictures with a trained 2D model."""

import io
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from wholeroom._runtime.ownership import MARK, check_replaceable, write_files
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.formats.decoding import ImageSource
from wholeroom.errors import InputError
from wholeroom.learning.faults import try_each
from wholeroom.learning.segmentation.batches import cut_out, padded, stacked
from wholeroom.learning.segmentation.inputs import Encoder, Input, Shape, read_picture
from wholeroom.learning.segmentation.listing import Item, find_items
from wholeroom.learning.segmentation.overlays import overlay
from wholeroom.models import Segmenter, choose_device, fastest_dtype, read_segmenter

OVERLAYS = "overlays"


class Labeller:
    """A trained 2D model, loaded once."""

    def __init__(
        self,
        model: PathLike,
        *,
        backbone: PathLike | None = None,
        device: str | torch.device | None = None,
        cache: PathLike | None = None,
    ) -> None:
        self.model = read_segmenter(user_path(model))
        self.encoder = Encoder(
            self.model.config, choose_device(device), backbone, user_path(cache) if cache else None
        )
        self.model.net.to(self.encoder.device)

    def __call__(self, image: ImageSource) -> np.ndarray:
        """Class ids, uint8 at the image's upright size, of a file, an RGB array or a frame's folder."""
        if not isinstance(image, np.ndarray):
            own = self.encoder(Item("", user_path(image), None))
        elif self.model.config.input == "colour":
            own = self.encoder.of_colour(*read_picture(image, self.model.config.size))
        else:
            raise InputError("This model takes DHA. Give it a frame's folder, with depth.png and camera.txt.")
        return self.ids(self.outputs(own))

    def outputs(self, own: Input) -> np.ndarray:
        """The index of the winning output at each of the image's own pixels."""
        return _winners(logits_of(self.model, own), own.shape)

    def ids(self, outputs: np.ndarray) -> np.ndarray:
        return np.array(self.model.config.ids, np.uint8)[outputs]

    def overlay(self, item: Item, own: Input, *layers: np.ndarray) -> bytes:
        """A PNG of the picture under each layer of outputs, side by side."""
        picture = read_picture(item.picture, 1024)[0] if item.picture else own.picture
        return as_png(np.hstack([overlay(picture, layer, self.model.config) for layer in layers]))


def segment(
    images: PathLike,
    model: PathLike,
    output: PathLike,
    *,
    overlays: bool = False,
    backbone: PathLike | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """Write `<stem>.png` of class ids for one image, or for each image or frame folder under a folder.

    Images that cannot be read are named in an InputError, after the others are written.
    """
    items, output = find_items(images), user_path(output)
    labeller = Labeller(model, backbone=backbone, device=device)
    folders = [output, output / OVERLAYS] if overlays else [output]
    for folder in folders:
        check_replaceable(folder, (f"{item.name}.png" for item in items))

    def write(item: Item) -> Path:
        own = labeller.encoder(item)
        outputs = labeller.outputs(own)
        if overlays:
            write_png(output / OVERLAYS, item, labeller.overlay(item, own, outputs))
        return write_png(output, item, as_png(labeller.ids(outputs)))

    return try_each(write, items, "images", progress)


@torch.inference_mode()
def logits_of(model: Segmenter, own: Input) -> np.ndarray:
    """Float32 (classes, h, w), at the size of the network's input."""
    sides, device = np.array(own.picture.shape[:2]), next(model.net.parameters()).device
    shape = padded(sides, model.config.stride)
    top, left = margins = (shape - sides) // 2
    batch = {name: part.to(device) for name, part in stacked([cut_out(own, -margins, shape)]).items()}
    with torch.autocast(device.type, torch.bfloat16, fastest_dtype(device) == torch.bfloat16):
        logits = model.net.eval()(**batch)
    return logits[0, :, top : top + sides[0], left : left + sides[1]].float().contiguous().cpu().numpy()


def write_png(folder: Path, item: Item, content: bytes) -> Path:
    path = folder / f"{item.name}.png"
    return write_files(path.parent, {path.name: content})[0]


def as_png(image: np.ndarray) -> bytes:
    notes, content = PngInfo(), io.BytesIO()
    notes.add_text("Software", MARK)
    Image.fromarray(image).save(content, "PNG", pnginfo=notes, compress_level=3)
    return content.getvalue()


def _winners(logits: np.ndarray, shape: Shape) -> np.ndarray:
    """A class at a time, so that a large photograph with many classes fits in memory."""
    winners, best = np.zeros(shape, np.uint8), np.full(shape, -np.inf, np.float32)
    for index, plane in enumerate(logits):
        plane = cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_LINEAR)
        winners[plane > best] = index
        np.maximum(best, plane, out=best)
    return winners
