"""Everything that decides a data set's bytes."""

from dataclasses import dataclass

from wholeroom.errors import InputError
from wholeroom.synth.depth_sensors import SENSORS
from wholeroom.synth.layout.annealing import TERMS
from wholeroom.synth.room_types import ROOM_TYPES

EXPORTS = ("sscnet", "tum", "gltf")
REALISM = ("clutter", "textures", "shadows", "camera")
_MAX_PIXELS = 4096 * 2048


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    views: int = 4  # frames a room
    camera: str | None = None  # any CAMERA; None is a pinhole of 50° to 100°, new for each frame
    size: tuple[int, int] | None = None  # width, height; None is the camera's own, 448 x 336 or 1024 x 512
    baseline: float | None = None  # metres; adds a second camera to the right, or below for panoramas
    fps: float | None = None  # the views follow one trajectory at this rate, with flow and motion blur
    sensors: tuple[str, ...] = ("kinect", "kinect", "inpainted", "inpainted", "lidar", "clean")  # drawn from
    room_types: tuple[str, ...] = ()  # drawn from; none is a mix of all, mostly homes
    plan: str | None = None  # a text file of corners, or a labelled OBJ
    height: float | None = None  # of the ceiling, metres
    assets: tuple[str, ...] = ()
    textures: str | None = None  # a folder of images
    without: tuple[str, ...] = ()  # layout terms and REALISM to leave out
    samples: int = 0  # paths a pixel with Mitsuba; 0 is the fast renderer
    exports: tuple[str, ...] = ()
    library_share: float = 0.5  # the chance of a model from `assets` in place of a built-in one

    def __post_init__(self) -> None:
        for name, chosen, known in (
            ("sensor", self.sensors, SENSORS),
            ("room type", self.room_types, ROOM_TYPES),
            ("export", self.exports, EXPORTS),
            ("part to leave out called", self.without, (*TERMS, *REALISM)),
        ):
            if unknown := [word for word in chosen if word not in known]:
                raise InputError(f"there is no {name} {unknown[0]!r}; choose from {', '.join(known)}")
        if self.seed < 0 or self.samples < 0 or self.views < 1 or not self.sensors:
            raise InputError(
                "--views must be at least 1, --seed and --samples at least 0, and a sensor is needed"
            )
        if any(value is not None and not 0 < value < 1e4 for value in (self.fps, self.baseline)):
            raise InputError("--fps and --baseline must be positive")
        if self.size and (min(self.size) < 16 or self.size[0] * self.size[1] > _MAX_PIXELS):
            raise InputError("--size must be at least 16x16 and at most as many pixels as 4096x2048")
        if self.camera == "panorama" and self.size and self.size[0] != 2 * self.size[1]:
            raise InputError("a panorama is twice as wide as it is high; give a --size such as 1024x512")
        if self.camera == "panorama" and {"sscnet", "tum"} & set(self.exports):
            raise InputError("the SSCNet and TUM formats hold no panoramas; use a pinhole --camera")
        if "tum" in self.exports and not self.fps:
            raise InputError("a TUM sequence follows a trajectory; add --fps")

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(term for term in TERMS if term not in self.without)
