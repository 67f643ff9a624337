"""A metric, labelled 3D room from one capture, including what the camera could not see."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wholeroom._runtime.kernel_cache import ensure_place
from wholeroom.classes import CLASSES
from wholeroom.errors import InputError

if TYPE_CHECKING:
    from wholeroom import geometry
    from wholeroom.batch import complete_many
    from wholeroom.completion.pipeline import complete
    from wholeroom.completion.posed import complete_batch
    from wholeroom.export import load
    from wholeroom.mapping import Mapper, fuse, track
    from wholeroom.sample import demo
    from wholeroom.volume.room import Room

__all__ = [
    "CLASSES", "InputError", "Mapper", "Room", "complete", "complete_batch", "complete_many", "demo", "fuse",
    "geometry", "load", "track",
]  # fmt: skip

# Imported on first use, so that the command line starts without torch.
_HOMES = {
    "complete": "completion.pipeline",
    "complete_batch": "completion.posed",
    "complete_many": "batch",
    "demo": "sample",
    "fuse": "mapping",
    "load": "export",
    "Mapper": "mapping",
    "track": "mapping",
    "Room": "volume.room",
}
_PACKAGES = ("capture", "export", "geometry", "mapping", "stereo", "synth")

ensure_place()


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("wholeroom")
    if name in _PACKAGES:
        return import_module(f"wholeroom.{name}")
    if name in _HOMES:
        return getattr(import_module(f"wholeroom.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'wholeroom' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
