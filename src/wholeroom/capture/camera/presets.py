"""Typical intrinsics of common depth cameras. Each unit differs a little from them."""

from wholeroom.cameras import Pinhole
from wholeroom.capture.camera.calibration import Calibration
from wholeroom.capture.lens import Lens

_VGA = (640, 480)


def _centred(focal: float, width: int, height: int) -> Lens:
    return Lens.from_pinhole(Pinhole(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height))


def _modes(first: Lens, *others: Lens, depth_unit: str | None = None) -> Calibration:
    return Calibration(first, first_modes=others, depth_unit=depth_unit)


PRESETS = {
    "nyu": _modes(
        Lens(518.8579, 518.8579, 320, 240, _VGA), Lens(518.8579, 519.4696, 284.58, 208.74, (561, 427))
    ),
    "kinect1": _modes(_centred(525, *_VGA)),
    "kinect1-depth": _modes(Lens(585, 585, 320, 240, _VGA)),
    "kinect2": _modes(Lens(365.5, 365.5, 255.5, 205.5, (512, 424)), _centred(1060, 1920, 1080)),
    "tum": _modes(_centred(525, *_VGA), depth_unit="tum"),
    "tum1": _modes(Lens(517.3, 516.5, 318.6, 255.3, _VGA), depth_unit="tum"),
    "tum2": _modes(Lens(520.9, 521.0, 325.1, 249.7, _VGA), depth_unit="tum"),
    "tum3": _modes(Lens(535.4, 539.2, 320.1, 247.6, _VGA), depth_unit="tum"),
    "icl-nuim": _modes(Lens(481.2, 480, 319.5, 239.5, _VGA), depth_unit="tum"),
    "realsense": _modes(_centred(615, *_VGA), _centred(922.5, 1280, 720)),
    "realsense-d455": _modes(_centred(385, *_VGA), _centred(641.7, 1280, 720)),
    "azure-kinect": _modes(
        # Raw time-of-flight images have a strong barrel, close to an equidistant lens's.
        Lens(504, 504, 319.5, 331.5, (640, 576), fisheye=True),
        Lens(504, 504, 511.5, 511.5, (1024, 1024), fisheye=True),
        _centred(910, 1920, 1080),
        _centred(970.7, 2048, 1536),
    ),
    "iphone": _modes(_centred(1440, 1920, 1440), _centred(1440, 1440, 1920)),
}
_ALIASES = {
    "nyuv2": "nyu", "kinect": "kinect1", "kinectv1": "kinect1", "kinectv2": "kinect2",
    "azure": "azure-kinect", "iphonelidar": "iphone", "ipad": "iphone", "d455": "realsense-d455",
    "d415": "realsense", "d435": "realsense", "realsensed415": "realsense", "realsensed435": "realsense",
}  # fmt: skip


def find_preset(name: str) -> Calibration | None:
    """Case, spaces, hyphens and underscores do not matter."""
    names = {preset.replace("-", ""): preset for preset in PRESETS} | _ALIASES
    preset = names.get(name.lower().translate(str.maketrans("", "", " -_")))
    return PRESETS[preset] if preset else None
