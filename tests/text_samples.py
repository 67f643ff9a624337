"""One small, sound file of each kind of text. The cameras are for 640 x 480 images, but for Azure's."""

import json

import cv2
import numpy as np

from wholeroom.capture.sources.sequence import list_sequence

_K = np.array([[500.5, 0, 321.25], [0, 502, 238.5], [0, 0, 1]])
_D = [0.1, -0.05, 0.001, -0.002, 0.01]
_ROWS = "500.5 0 321.25\n0 502 238.5\n0 0 1\n"
_SENSOR = {"width": 640, "height": 480, "fx": 500.5, "fy": 502, "ppx": 321.25, "ppy": 238.5, "coeffs": _D}
_MOVE = {"rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1], "translation": [0.03, 0, 0.001]}


def _by_opencv(suffix):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    nodes = {
        "M1": _K,
        "D1": np.array([_D]),
        "M2": _K,
        "R": np.array([0, 0.1, 0]),
        "T": np.array([-0.1, 0, 0]),
    }
    for name, value in (nodes | {"image_width": 640, "image_height": 480}).items():
        storage.write(name, np.atleast_2d(value) if isinstance(value, np.ndarray) else value)
    return storage.releaseAndGetString()


def _azure(purpose, width, height):
    return {
        "Purpose": f"CALIBRATION_CameraPurpose{purpose}", "SensorWidth": width, "SensorHeight": height,
        "Intrinsics": {"ModelParameters": [0.5, 0.5, 0.49, 0.49 * width / height, 0.1, *[0] * 9]},
        "Rt": _MOVE,
    }  # fmt: skip


CAMERAS = {
    "rows": _ROWS,
    "names": "width = 640\nheight = 480\nfx = 500.5\nfy = 502\ncx = 321.25\ncy = 238.5\n",
    "table": "fx fy cx cy\n500.5 502 321.25 238.5\n",
    "open3d": json.dumps({"width": 640, "height": 480, "intrinsic_matrix": _K.T.ravel().tolist()}, indent=1),
    "realsense": json.dumps(
        {"depth": _SENSOR, "color": _SENSOR, "depth_to_color": _MOVE, "depth_scale": 0.001}, indent=1
    ),
    "azure": json.dumps(
        {
            "CalibrationInformation": {
                "Cameras": [_azure("Depth", 1024, 1024), _azure("PhotoVideo", 4096, 3072)]
            }
        },
        indent=1,
    ),
    "ros yaml": f"image_width: 640\nimage_height: 480\ncamera_matrix:\n  data: {_K.ravel().tolist()}\n"
    f"distortion_model: plumb_bob\ndistortion_coefficients:\n  data: {_D}\n",
    "ros ini": f"[image]\nwidth\n640\nheight\n480\n[left]\ncamera matrix\n{_ROWS}"
    "distortion\n0.1 -0.05 0 0 0\n",
    "kalibr": "cam0:\n  intrinsics: [500.5, 502, 321.25, 238.5]\n  distortion_model: equidistant\n"
    "  distortion_coeffs: [0.1, 0, 0, 0]\n  resolution: [640, 480]\n",
    "orb-slam": "%YAML:1.0\nCamera.fx: 500.5\nCamera.fy: 502\nCamera.cx: 321.25\nCamera.cy: 238.5\n"
    "Camera.k1: 0.1\nCamera.width: 640\nCamera.height: 480\nDepthMapFactor: 5000\n",
    **{f"opencv {suffix}": _by_opencv(f".{suffix}") for suffix in ("yml", "xml", "json")},
}
POSE = "0.8 0 0.6 1.5\n0.6 0 -0.8 -2\n0 1 0 1.25\n0 0 0 1\n"
LIST = "# timestamp filename\n1.0 depth/0.png\n1.1 depth/1.png\n1.2 depth/2.png\n"
PLAN = "0 0\n5 0\n5 2\n3 2\n3 4\n0 4\n"
_PLACED = [f"{n} 0.5 -2 0 0.6 0 0.8" for n in range(3)]
TRAJECTORIES = {
    "tum": "".join(f"{time} {row}\n" for time, row in zip((0.99, 1.09, 1.21), _PLACED, strict=True)),
    "lost": f"1.0 {_PLACED[0]}\n# lost 1.1\n1.2 {_PLACED[2]}\n",
    "heading": "x y z qw qx qy qz\n" + "\n".join(_PLACED) + "\n",
    "flat": (POSE.replace("\n", " ").strip() + "\n") * 3,
    "log": "".join(f"{n} {n} {n + 1}\n{POSE}" for n in range(3)),
}


def frames_in(folder, timed):
    """A sequence of three frames, whose files are empty."""
    (folder / "depth").mkdir()
    for number in range(3):
        (folder / "depth" / f"{number}.png").touch()
    if timed:
        (folder / "depth.txt").write_text(LIST)
    return list_sequence(folder)
