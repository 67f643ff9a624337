"""A real camera as a calibration describes it, and how that fits an image of another size."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.errors import InputError

Size = tuple[int, int]  # width, height

# Long sides of the usual sensor modes, for a matrix that does not say at which size it was made.
_USUAL_SIDES = (256, 320, 512, 640, 848, 960, 1024, 1280, 1440, 1920, 2048, 2560, 3840, 4032, 4096)
_COMMONEST_SIDES = (640, 1280, 1920)  # these win a close call: a phone's 1920 is 7.5 times its depth, not 8
_OFF_CENTRE = 0.1  # how far a principal point may be from the middle, as a log ratio


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def same_shape(a: Size, b: Size, tolerance: float = 0.015) -> bool:
    """Whether two images have one aspect ratio, allowing for rounded sizes."""
    return bool(abs(np.log(a[0] * b[1] / (a[1] * b[0]))) <= max(tolerance, 1 / min(*a, *b)))


@dataclass(frozen=True)
class Lens:
    """A real camera's intrinsics, in pixels, and its distortion. Pixel centres lie at whole coordinates.

    Example:
        >>> Lens(525, 525, 319.5, 239.5, (640, 480), distortion=(0.1,)).fitted((320, 240)).fx
        262.5
    """

    fx: float
    fy: float
    cx: float
    cy: float
    size: Size | None = None  # of the calibration's images, where it is stated
    distortion: tuple[float, ...] = ()  # OpenCV's order: k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4
    fisheye: bool = False  # equidistant, and `distortion` is k1 to k4

    @classmethod
    def from_pinhole(cls, camera: Pinhole) -> "Lens":
        return cls(camera.fx, camera.fy, camera.cx, camera.cy, (camera.width, camera.height))

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    @property
    def distorted(self) -> bool:
        return self.fisheye or any(self.distortion)

    @property
    def likely_size(self) -> Size:
        """The stated size, or else the one that has the principal point in its middle."""
        return self.size or (max(1, round(2 * self.cx + 1)), max(1, round(2 * self.cy + 1)))

    @property
    def pinhole(self) -> Pinhole:
        """The same camera without its distortion."""
        return Pinhole(self.fx, self.fy, self.cx, self.cy, *self.likely_size)

    def resized(self, size: Size) -> "Lens":
        """The same field of view on another pixel grid."""
        if size == self.size:
            return self
        new = self.pinhole.resized(*size)
        return replace(self, fx=new.fx, fy=new.fy, cx=new.cx, cy=new.cy, size=size)

    def turned(self, quarter_turns: int) -> "Lens":
        """The camera of the image `np.rot90(image, quarter_turns)`."""
        lens = self
        for _ in range(quarter_turns % 4):
            (width, height), distortion = lens.likely_size, lens.distortion
            if distortion and not lens.fisheye:
                k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = lens._coefficients
                distortion = (k1, k2, -p2, p1, k3, k4, k5, k6, s3, s4, -s1, -s2)
            size = (height, width) if lens.size else None
            lens = Lens(lens.fy, lens.fx, lens.cy, width - 1 - lens.cx, size, distortion, lens.fisheye)
        return lens

    def fitted(self, size: Size) -> "Lens":
        """The camera of an image of this size: the calibration's own, a rescaling of it, or a crop."""
        made_at = self.size or self._guess_size(size)
        if not same_shape(made_at, size):
            cause = "is turned by 90°" if same_shape(made_at[::-1], size) else "has another shape"
            raise InputError(
                f"The camera is for {made_at[0]} x {made_at[1]} images, but this one is {size[0]} x "
                f"{size[1]}, which {cause}. Give the calibration of this image, as a file or as fx,fy,cx,cy."
            )
        lens = replace(self, size=made_at).resized(size)
        if not (0 <= lens.cx < size[0] or 0 <= lens.cy < size[1]):
            raise InputError(
                f"The camera's principal point ({lens.cx:g}, {lens.cy:g}) is outside the {size[0]} x "
                f"{size[1]} image. Give the calibration of this image; the order is fx,fy,cx,cy."
            )
        degrees = np.degrees(2 * np.arctan(max(size[0] / lens.fx, size[1] / lens.fy) / 2))
        if not 5 <= degrees <= 160:
            raise InputError(
                f"Focal lengths of {lens.fx:g} and {lens.fy:g} give a {size[0]} x {size[1]} image a view of "
                f"{degrees:.0f}°; 5° to 160° is accepted. Give fx,fy,cx,cy in pixels, or use fov:DEGREES."
            )
        return lens

    def _guess_size(self, size: Size) -> Size:
        """Another resolution if both axes disagree with `size` by one factor; else the image is a crop."""
        logs = np.log(np.divide(self.likely_size, size))
        if np.ptp(logs) > 3 * _OFF_CENTRE and np.allclose(self.likely_size, size[::-1], rtol=0.05):
            return size[::-1]  # a turned image, which no crop explains
        if np.abs(logs).min() < _OFF_CENTRE or np.ptp(logs) > _OFF_CENTRE or min(self.likely_size) < 16:
            return size
        # The principal point is never quite central, so its factor only points to the true, round one.
        whole = [n**sign for n in (2, 3, 4, 5, 6, 8) for sign in (1, -1)]
        factors = np.array([*whole, *(side / max(size) for side in _USUAL_SIDES)])
        commonest = np.isin(np.rint(factors * max(size)), _COMMONEST_SIDES)
        factor = factors[np.argmin(np.abs(np.log(factors) - logs.mean()) - 0.03 * commonest)]
        if np.abs(np.log(factor) - logs).min() >= 0.04:
            factor = np.exp(logs.mean())
        return round(size[0] * factor), round(size[1] * factor)

    def pixels_of(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Column and row of the rays (x, y, 1); far off the image for rays that the model folds back."""
        r2 = x * x + y * y
        gain, (dx, dy) = self._radial_gain(r2), self._decentring(x, y)
        gain = np.where(r2 <= self._radii[0][-1] ** 2, gain, 1e3)
        return (x * gain + dx) * self.fx + self.cx, (y * gain + dy) * self.fy + self.cy

    def rays_of(self, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rays (x, y, 1) of columns and rows: the inverse of `pixels_of`."""
        seen_x, seen_y = (u - self.cx) / self.fx, (v - self.cy) / self.fy
        true_radii, seen_radii = self._radii
        x, y = seen_x, seen_y
        for _ in range(4):  # the radial part inverts by table; the rest is small, so it converges at once
            dx, dy = self._decentring(x, y)
            radius = np.maximum(np.hypot(seen_x - dx, seen_y - dy), 1e-9)
            gain = np.interp(radius, seen_radii, true_radii) / radius
            x, y = (seen_x - dx) * gain, (seen_y - dy) * gain
        return x, y

    @property
    def _coefficients(self) -> tuple[float, ...]:
        return self.distortion + (0.0,) * (12 - len(self.distortion))

    def _radial_gain(self, r2: np.ndarray) -> np.ndarray:
        if self.fisheye:
            k1, k2, k3, k4 = self._coefficients[:4]
            radius = np.sqrt(np.maximum(r2, 1e-12))
            angle = np.arctan(radius)
            a2 = angle * angle
            return angle / radius * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients[:8]
        return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))

    def _decentring(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
        if self.fisheye:
            return 0.0, 0.0
        _, _, p1, p2, _, _, _, _, s1, s2, s3, s4 = self._coefficients
        r2, xy = x * x + y * y, 2 * x * y
        return (
            p1 * xy + 2 * p2 * x * x + r2 * (p2 + s1 + s2 * r2),
            p2 * xy + 2 * p1 * y * y + r2 * (p1 + s3 + s4 * r2),
        )

    @cached_property
    def _radii(self) -> tuple[np.ndarray, np.ndarray]:
        """True and distorted radii, as far out as the fitted polynomial keeps rising."""
        true = np.tan(np.linspace(0, np.radians(85), 2048))
        with np.errstate(divide="ignore", invalid="ignore"):
            seen = true * self._radial_gain(true * true)
        falling = np.flatnonzero(~(np.diff(seen) > 0))
        end = falling[0] + 1 if falling.size else true.size
        return true[:end], seen[:end]


def make_lens(
    numbers: np.ndarray,
    size: Size | None = None,
    distortion: np.ndarray | tuple[float, ...] = (),
    fisheye: bool = False,
) -> Lens:
    """A checked lens from fx fy cx cy, or from a 3 x 3 (by rows or columns), 3 x 4 or 4 x 4 matrix."""
    numbers = np.asarray(numbers, float).ravel()
    if not (np.isfinite(numbers).all() and np.isfinite(distortion).all()):
        raise InputError("it holds a number that is not finite")
    if numbers.size in (9, 12, 16):
        matrix = numbers.reshape(-1, 3 if numbers.size == 9 else 4)[:3, :3]
        if matrix[2, :2].any():  # Open3D, ARKit and MATLAB store it by columns
            matrix = matrix.T
        if not np.allclose([matrix[1, 0], *matrix[2]], [0, 0, 0, 1], atol=1e-6):
            raise InputError("its matrix is not of the form fx 0 cx / 0 fy cy / 0 0 1")
        if abs(matrix[0, 1]) > 0.01 * abs(matrix[0, 0]):
            raise InputError(f"its matrix has a skew of {matrix[0, 1]:g}, which no real camera has")
        numbers = matrix[[0, 1, 0, 1], [0, 1, 2, 2]]
    if numbers.size != 4:
        raise InputError(f"it holds {numbers.size} numbers, not 4 (fx fy cx cy) or 9 (a 3 x 3 matrix)")
    fx, fy, cx, cy = numbers.tolist()
    if fx < 1e-6 or not 2 / 3 < abs(fy) / fx < 3 / 2 or np.abs(numbers).max() > 1e6:
        raise InputError(f"fx = {fx:g} and fy = {fy:g} with cx = {cx:g} and cy = {cy:g} are no real camera's")
    if size and not 1 <= min(size) <= max(size) <= 1e6:
        raise InputError(f"its image size is {size[0]:g} x {size[1]:g}")
    terms = [float(term) for term in distortion]
    if (strongest := max(terms, key=abs, default=0)) and abs(strongest) > 1e6:
        raise InputError(f"its distortion has a term of {strongest:g}, which is no real lens's")
    if any(terms[4 if fisheye else 12 :]):
        raise InputError(f"its distortion model, with {len(terms)} terms, is not supported")
    terms = terms[: 4 if fisheye else 12]
    if fy < 0 and not fisheye:  # y points up there, and the image is upright: only terms odd in y change
        terms = [-term if index in (2, 10, 11) else term for index, term in enumerate(terms)]
    return Lens(fx, abs(fy), cx, cy, size, tuple(terms), fisheye)
