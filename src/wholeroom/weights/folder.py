"""A model's folder: `config.json`, `model.safetensors` and, if it has them, the files for scans and int8."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from wholeroom._runtime.atomic import recover
from wholeroom._runtime.paths import user_path
from wholeroom.dimensions import TAPS
from wholeroom.errors import InputError
from wholeroom.weights.packing import unpacked

FORMAT_VERSION = 3
CONFIG, WEIGHTS, SCAN_WEIGHTS = "config.json", "model.safetensors", "scans.safetensors"
RANGES = "ranges.safetensors"
SHIPPED = Path(__file__).parents[1] / "models" / "default"
UNCALIBRATED = (1.0, 0.0, 1.0, 0.0)
NETWORK_NAMES = (
    "default", "default-ftsdf", "sscnet", "sscnet-e", "edgenet-d", "edgenet-ef", "edgenet-mf", "edgenet-lf",
)  # fmt: skip
# Each is a folder beside the default's. The others hold only a packed 3D network, and share the rest.
NAMED_MODELS = "default", "fast", "edgenet-mf", "edgenet-d"
SEGMENTER_KIND = "segmentation"
_FIX = "Give `model` the folder that `wholeroom train` wrote, or leave it out."

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Config:
    name: str = "default"
    pixel_width: int = 128
    voxel_widths: tuple[int, ...] = (32, 48, 96, 128)  # of our own networks
    local_width: int = 128  # of the 2D head's second classifier; 0 for none
    photo_width: int = 0  # of the head that judges a photograph alone; 0 for none
    category_width: int = 0  # of the head that tells categories apart; 0 for none
    head_width: int = 0  # of the 3D network's heads for things and for the plan; 0 for none
    tail_blocks: int = 0  # how many of the backbone's last blocks the model has tuned for itself
    subject_head: bool = False  # whether it can tell a picture of a room from one of something else
    detail: float = 1.0  # the fraction of its side at which the backbone sees a frame's picture
    # Slope and shift of the logit of an occupied voxel's confidence: on seen surfaces, then elsewhere.
    calibration: tuple[float, ...] = UNCALIBRATED

    def __post_init__(self) -> None:
        if self.name not in NETWORK_NAMES:
            raise ValueError("there is no such 3D network")
        if len(self.calibration) != 4 or not all(abs(number) < 100 for number in self.calibration):
            raise ValueError("the calibration is not four small numbers")
        if not 0.25 <= self.detail <= 1:
            raise ValueError("the detail is out of range")
        if len(self.voxel_widths) != 4:
            raise ValueError("the 3D network has four levels")
        if not 0 <= self.tail_blocks <= max(TAPS):
            raise ValueError("the backbone has fewer blocks")

    @property
    def ftsdf(self) -> bool:
        """Whether its 3D network takes the 2 cm F-TSDF."""
        return self.name != "default"

    @property
    def uses_pixel_classes(self) -> bool:
        """Whether its 3D network is our own, and not one of the papers'."""
        return self.name.startswith("default")

    @property
    def has_heads(self) -> bool:
        return self.uses_pixel_classes and self.head_width > 0


def model_folder(model: str | os.PathLike[str] | None) -> Path:
    """A user's own model comes before a shipped one of its name, but for the string "default"."""
    if model is None or model == "default":
        return SHIPPED
    if str(model) in NAMED_MODELS and not Path(model, CONFIG).exists():
        return SHIPPED.with_name(str(model))
    if str(model) in NETWORK_NAMES and not Path(model).exists():
        raise InputError(
            f"No weights are shipped for '{model}'. Train it with `wholeroom train`, and give that folder, "
            f"or choose from {', '.join(NAMED_MODELS)}."
        )
    if str(model).isidentifier() and not Path(model).exists():
        raise InputError(
            f"There is no '{model}'. Give `model` a folder, or one of {', '.join(NAMED_MODELS)}."
        )
    return user_path(model).absolute()


def model_config(model: str | os.PathLike[str] | None) -> Config:
    return read_config(model_folder(model))


def written_at(folder: Path) -> tuple[int, ...]:
    """Changes whenever the model in `folder` does."""
    files = (folder / name for name in (WEIGHTS, SCAN_WEIGHTS, RANGES))
    return tuple(file.stat().st_mtime_ns for file in files if file.exists())


def read_settings(folder: Path) -> dict[str, Any]:
    """What the config of a room model or a 2D model holds."""
    recover(folder)
    with (folder / CONFIG).open("rb") as file:
        return dict(json.loads(file.read(16 << 10)))  # a longer one is cut short, and so refused


def is_segmenter(folder: Path) -> bool:
    try:
        return bool(read_settings(folder)["kind"] == SEGMENTER_KIND)
    except (OSError, ValueError, TypeError, LookupError, RecursionError):
        return False


def read_config(folder: Path) -> Config:
    """That of a room model, in any released format."""
    try:
        settings = read_settings(folder)
        if "kind" in settings:
            raise InputError(f"{folder} holds a 2D model, which is for `wholeroom segment`. {_FIX}")
        if (version := settings.pop("format_version")) > FORMAT_VERSION:
            raise InputError(f"The model in {folder} has format {version}, from a later wholeroom. Upgrade.")
        if version == 1:
            settings["local_width"] = 0
        return Config(**settings)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RuntimeError) as error:
        raise not_a_config(folder) from error


def read_weights(folder: Path, *, for_scans: bool = False) -> Arrays:
    """As they are stored, by their names in `wholeroom.models.Model`."""
    weights = _read(folder / WEIGHTS)
    if _shares_the_default(folder):
        shared = read_weights(SHIPPED, for_scans=for_scans).items()
        return {name: own for name, own in shared if not name.startswith("voxels.")} | unpacked(weights)
    return (
        weights | _read(folder / SCAN_WEIGHTS) if for_scans and (folder / SCAN_WEIGHTS).exists() else weights
    )


def read_ranges(folder: Path) -> Arrays:
    """As `wholeroom.weights.int8` describes them. A model that has none runs in float32."""
    shared = read_ranges(SHIPPED) if _shares_the_default(folder) else {}
    return shared | _read(folder / RANGES) if (folder / RANGES).exists() else shared


def not_a_config(folder: Path) -> InputError:
    return InputError(f"{folder / CONFIG} is missing or is not a model's config. {_FIX}")


def not_its_weights(file: Path) -> InputError:
    return InputError(f"{file} is missing, damaged or not of its config. {_FIX}")


def _shares_the_default(folder: Path) -> bool:
    return folder.parent == SHIPPED.parent and folder != SHIPPED


def _read(file: Path) -> Arrays:
    try:
        arrays = load_file(file)
    except (OSError, SafetensorError, TypeError, AttributeError) as error:  # the last two: not NumPy's types
        raise not_its_weights(file) from error
    if not all(map(_is_finite, arrays.values())):
        raise InputError(f"{file} holds numbers that are not finite. {_FIX}")
    return arrays


def _is_finite(array: np.ndarray) -> bool:
    if array.dtype == np.float16:  # NumPy takes ten times as long over these as over their bits
        return bool((array.view(np.uint16) & 0x7FFF).max(initial=0) < 0x7C00)
    return bool(np.isfinite(array).all())
