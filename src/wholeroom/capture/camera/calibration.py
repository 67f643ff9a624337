"""What a `camera` argument says, before the size of the images is known."""

from dataclasses import dataclass, replace

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.capture.lens import Lens, Size, same_shape
from wholeroom.errors import InputError

_SAME_VIEW = 0.03  # cameras whose focal lengths differ by less, at one size, give the same room


@dataclass(frozen=True, eq=False)
class Calibration:
    """One camera, a stereo pair, or a depth camera with its colour camera. `read_calibration` makes one.

    Attributes:
        first: the only, left or depth camera. None for a panorama and for a bare field of view.
        second: the right or colour camera.
        second_from_first: (4, 4); in metres for RGB-D, and in a stereo file's own unit.
        second_is_colour: whether this is an RGB-D camera rather than a stereo pair.
        first_modes: the first camera's other modes, or a file's other cameras; `second_modes` likewise.
        depth_unit: of integer depth, where the file or preset states it.
        fov_degrees: the horizontal field of view, where nothing else is known.
        panorama: whether the camera is equirectangular.
        rectified: the first camera after rectification, where the images may be either raw or rectified.
        may_be_aligned: whether the file lists both cameras even if depth was aligned to the colour camera.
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
    rectified: Lens | None = None
    may_be_aligned: bool = False

    def as_raw(self) -> "Calibration":
        """For images as the sensors gave them: neither rectified nor aligned."""
        return replace(self, rectified=None, may_be_aligned=False)

    def as_rectified(self) -> "Calibration":
        """For images whose distortion has been removed."""
        if self.rectified is None and self.first is not None and self.first.distorted:
            raise InputError("the file has no projection matrix, so the rectified camera is unknown")
        return replace(self, first=self.rectified or self.first, rectified=None)

    def only(self, colour: bool) -> "Calibration":
        """The colour camera or the depth camera alone, for images that are aligned to it."""
        lens, modes = (self.second, self.second_modes) if colour else (self.first, self.first_modes)
        return Calibration(lens, first_modes=modes, depth_unit=self.depth_unit)

    def in_mode(self, size: Size) -> "Calibration":
        """For images that were captured at this (width, height), and resized afterwards."""
        if not (modes := [lens for lens in (self.first, *self.first_modes) if lens and lens.size == size]):
            raise InputError(f"it has no mode of {size[0]} x {size[1]}")
        return replace(self, first=modes[0], first_modes=tuple(modes[1:]))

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

    def colour_has_shape(self, size: Size) -> bool:
        """Whether the colour camera has a mode with this image's aspect ratio."""
        return any(lens and _fit(lens, size) for lens in (self.second, *self.second_modes))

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
    """The mode of this size, or else of this shape. Several are refused, unless they see the same."""
    fit = max(_fit(lens, size) for lens in modes)
    best = [lens for lens in modes if _fit(lens, size) == fit]
    if fit and all(lens.size for lens in best):  # the same shape, and not one that is merely close
        errors = [abs(np.log(lens.likely_size[0] / lens.likely_size[1] * size[1] / size[0])) for lens in best]
        best = [lens for lens, error in zip(best, errors, strict=True) if error < min(errors) + 0.01]
    if len(best) == 1:
        return best[0]
    sizes = list(dict.fromkeys("{}x{}".format(*lens.size) for lens in best if lens.size))
    if not fit and all(lens.size for lens in best):
        raise InputError(
            f"The camera is for images of {', '.join(sizes[:12])}, but this one is {size[0]} x {size[1]}, "
            "which has another shape. Give the calibration of this image, as a file or as fx,fy,cx,cy."
        )
    lenses = [lens.fitted(size) for lens in best]
    if other := next((lens for lens in lenses if not same_view(lens, lenses[0])), None):
        choice = (
            f'Name the mode of its capture, one of {", ".join(sizes[:12])}, as `camera="FILE:{sizes[0]}"`'
            if len(sizes) == len(best)
            else 'Name one as the file does, or by its index in a list, as `camera="FILE:cam1"`'
        )
        raise InputError(
            f"The camera file holds several cameras that fit a {size[0]} x {size[1]} image, with focal "
            f"lengths of {lenses[0].fx:.0f} and {other.fx:.0f}. {choice}, or give fx,fy,cx,cy."
        )
    return best[0]


def same_view(a: Lens, b: Lens) -> bool:
    """Whether two cameras of one image size have about the same field of view."""
    return abs(a.fx / b.fx - 1) < _SAME_VIEW
