"""Label pictures with a trained 2D model."""

import io
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from wholeroom._runtime.ownership import SEAL, check_replaceable, write_files
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.formats.decoding import ImageSource
from wholeroom.capture.sources import FileEntry, example_at, list_pictures, picture_at
from wholeroom.errors import InputError
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.segmentation.batches import cut_out, padded, stacked
from wholeroom.learning.segmentation.inputs import Encoder, Input, Shape, read_picture
from wholeroom.learning.segmentation.overlays import overlay
from wholeroom.models import Segmenter, choose_device, fastest_dtype, read_segmenter

OVERLAYS = "overlays"


class Labeller:
    """A trained 2D model, loaded once, to call on images.

    Args:
        model: a 2D model's folder, from `train_segmenter` or `adapt`.
        backbone: a folder with DINOv2-small, instead of a download.
        device: "cpu" or "cuda". None is "cuda" where there is a GPU.
        cache: a folder in which the features of image files are kept between calls.

    Example:
        ```python
        ids = Labeller("skin")("portrait.jpg")  # uint8 (H, W)
        ```
    """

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
        """Class ids, uint8 (H, W) at its upright size, of a file, a frame's folder or RGB (H, W, 3)."""
        if not isinstance(image, np.ndarray):
            own = self.encoder(example_at(path) if (path := user_path(image)).is_dir() else picture_at(path))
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

    def overlay(self, entry: FileEntry, own: Input, *layers: np.ndarray) -> bytes:
        """A PNG of the picture under each layer of outputs, side by side."""
        picture = read_picture(entry.rgb, 1024)[0] if entry.rgb else own.picture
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

    Args:
        images: an image, or a folder of images or of frame folders. Subfolders are kept.
        model: a 2D model's folder.
        output: the folder for the masks. A file that wholeroom did not write is never replaced.
        overlays: also draw the classes over each image, in "overlays" under `output`.
        backbone: a folder with DINOv2-small, instead of a download.
        device: "cpu" or "cuda". None is "cuda" where there is a GPU.
        progress: called with what is being done, how much is done, and the total.

    Returns:
        The masks' paths. Each is an 8-bit PNG at its image's upright size.

    Raises:
        InputError: it names the images that cannot be read, after the others are written.

    Example:
        ```python
        segment("holiday", "skin", "masks", overlays=True)
        ```
    """
    entries, output = list_pictures(images), user_path(output)
    labeller = Labeller(model, backbone=backbone, device=device)
    folders = [output, output / OVERLAYS] if overlays else [output]
    for folder in folders:
        check_replaceable(folder, (f"{entry.name}.png" for entry in entries))

    def write(entry: FileEntry) -> Path:
        own = labeller.encoder(entry)
        outputs = labeller.outputs(own)
        if overlays:
            write_png(output / OVERLAYS, entry, labeller.overlay(entry, own, outputs))
        return write_png(output, entry, as_png(labeller.ids(outputs)))

    return try_each(write, entries, "images", progress)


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


def write_png(folder: Path, entry: FileEntry, content: bytes) -> Path:
    path = folder / f"{entry.name}.png"
    return write_files(path.parent, {path.name: content})[0]


def as_png(image: np.ndarray) -> bytes:
    notes, content = PngInfo(), io.BytesIO()
    notes.add_text("Software", SEAL)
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
