"""What a `camera` argument says, before the size of the images is known."""

from dataclasses import dataclass

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.capture.lens import Lens, Size, same_shape
from wholeroom.errors import InputError


@dataclass(frozen=True, eq=False)
class Calibration:
    """One camera, a stereo pair, or a depth camera with its colour camera. `read_calibration` makes one.

    Attributes:
        first: the only, left or depth camera. None for a panorama and for a bare field of view.
        second: the right or colour camera.
        second_from_first: (4, 4); in metres for RGB-D, and in a stereo file's own unit.
        second_is_colour: whether this is an RGB-D camera rather than a stereo pair.
        first_modes: the first camera in sensor modes of other aspect ratios; `second_modes` likewise.
        depth_unit: of integer depth, where the file or preset states it.
        fov_degrees: the horizontal field of view, where nothing else is known.
        panorama: whether the camera is equirectangular.
    """

    first: Lens | None = None
    second: Lens | None = None
    second_from_first: np.ndarray | None = None
    second_is_colour: bool = False
    first_modes: tuple[Lens, ...] = ()
    second_modes: tuple[Lens, ...] = ()
    depth_unit: str | None = None
    fov_degrees: float | None = None
    panorama: bool = False

    def first_for(self, size: Size) -> Lens:
        """The first camera, for its images of this (width, height)."""
        if self.fov_degrees is not None:
            return Lens.from_pinhole(Pinhole.from_fov(self.fov_degrees, *size))
        if self.first is None:
            raise InputError("A panorama has no pinhole camera. Give a calibration file or fx,fy,cx,cy.")
        return _best_mode((self.first, *self.first_modes), size).fitted(size)

    def second_for(self, size: Size) -> Lens:
        """The second camera, for its images of this (width, height)."""
        if self.second is None:
            raise InputError("This calibration holds one camera. Give a stereo file with M1 D1 M2 D2 R T.")
        return _best_mode((self.second, *self.second_modes), size).fitted(size)

    def belongs_to_depth(self, size: Size) -> bool:
        """Whether the depth camera explains an image of this size better than the colour camera."""
        return self._colour_lead(size) < 0

    def belongs_to_colour(self, size: Size) -> bool:
        """Whether the colour camera explains an image of this size better than the depth camera."""
        return self._colour_lead(size) > 0

    def _colour_lead(self, size: Size) -> int:
        if self.first is None or self.second is None or not self.second_is_colour:
            return 0
        as_depth = max(_fit(lens, size) for lens in (self.first, *self.first_modes))
        return max(_fit(lens, size) for lens in (self.second, *self.second_modes)) - as_depth


def _fit(lens: Lens, size: Size) -> int:
    """2 if the lens was calibrated at this size, 1 if at this shape, else 0."""
    slack = 0 if lens.size else 0.1  # a size taken from the principal point is rough
    if np.allclose(lens.likely_size, size, rtol=slack):
        return 2
    return int(same_shape(lens.likely_size, size, max(slack, 0.015)))


def _best_mode(modes: tuple[Lens, ...], size: Size) -> Lens:
    return max(modes, key=lambda lens: _fit(lens, size))
