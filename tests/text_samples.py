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


def zed_conf(modes, more=""):
    """`modes` has fx, cx and cy by the mode's name."""
    return (
        "".join(
            f"[{eye}_CAM_{mode}]\nfx={f}\nfy={f}\ncx={cx}\ncy={cy}\n{more}\n"
            for mode, (f, cx, cy) in modes.items()
            for eye in ("LEFT", "RIGHT")
        )
        + "[STEREO]\nBaseline=120\n"
    )


def realsense_listing(modes, shift=0.015, rotation="1 0 0\n 0 1 0\n 0 0 1"):
    """`modes` has the focal length by stream, width and height."""
    text = "Device info:\n    Name    : \tIntel RealSense D435\n\nIntrinsic Parameters:\n\n"
    for (stream, w, h), f in modes.items():
        text += (
            f' Intrinsic of "{stream}" / {w}x{h} / {{Z16}}\n  Width: \t{w}\n  Height: \t{h}\n'
            f"  PPX: \t{(w - 1) / 2}\n  PPY: \t{(h - 1) / 2}\n  Fx: \t{f}\n  Fy: \t{f}\n"
            "  Distortion: \tBrown Conrady\n  Coeffs: \t0  \t0  \t0  \t0  \t0\n  FOV (deg): \t79.2 x 63.6\n\n"
        )
    text += ' Intrinsic of "Color" / 1920x1080 / {RAW16}\nIntrinsic NOT available!\n\nExtrinsic Parameters:\n'
    for start, end, x in (("Color", "Depth", -shift), ("Depth", "Color", shift), ("Depth", "Depth", 0)):
        text += f'Extrinsic from "{start}"\t  To\t  "{end}" :\n Rotation Matrix:\n {rotation}\n\n'
        text += f" Translation Vector: {x}  0  0\n\n"
    return text


def _oak(socket, following, x, width, height, f):
    link = {"rotationMatrix": np.eye(3).tolist(), "toCameraSocket": following}
    return socket, {
        "cameraType": 0, "distortionCoeff": _D, "width": width, "height": height,
        "intrinsicMatrix": [[f, 0, (width - 1) / 2], [0, f, (height - 1) / 2], [0, 0, 1]],
        "extrinsics": link | {"translation": {"x": x, "y": 0, "z": 0}},
    }  # fmt: skip


_VIEWER_ROWS = [(957, 957, 971, 527, 1920, 1080), (383, 383, 324, 235, 640, 480), (574, 574, 367, 352, 0, 0)]
_OAK_CAMERAS = [(2, 0, 3.75, 1280, 800, 790), (1, 2, -7.5, 1280, 800, 800), (0, -1, 0, 1920, 1080, 1500)]
DEVICES = {
    "zed": zed_conf({"2K": (1400, 1104, 621), "HD": (700, 640, 360)}, "k1=-0.17\nk2=0.026\n"),
    "rs-enumerate-devices": realsense_listing(
        {
            ("Depth", 848, 480): 424,
            ("Depth", 640, 480): 385,
            ("Color", 1280, 720): 920,
            ("Color", 640, 480): 615,
        }
    ),
    "realsense viewer": json.dumps(
        {"baseline": "-50.06"}
        | {
            f"rectified.{index}.{name}": str(value)
            for index, row in enumerate(_VIEWER_ROWS)
            for name, value in zip(("fx", "fy", "ppx", "ppy", "width", "height"), row, strict=True)
        },
        indent=1,
    ),
    "oak": json.dumps({"boardName": "OAK-D", "cameraData": [_oak(*one) for one in _OAK_CAMERAS]}, indent=1),
    "pincam": "256 192 211.9 211.9 127.3 95.6\n",
    "orb-slam2": "%YAML:1.0\nCamera.fx: 500\nCamera.fy: 500\nCamera.cx: 320\nCamera.cy: 240\nCamera.RGB: 1\n"
    "ThDepth: 40.0\nDepthMapFactor: 2000.0\nViewer.PointSize:2\nViewer.CameraSize: 0.08\n",
    "orb-slam3": '%YAML:1.0\nFile.version: "1.0"\nCamera1.fx: 500\nCamera1.fy: 500\nCamera1.cx: 320\n'
    "Camera1.cy: 240\nStereo.ThDepth: 40.0\nRGBD.DepthMapFactor: 2000.0\nORBextractor.scaleFactor: 1.2\n",
    "replica": json.dumps(
        {"camera": {"w": 1200, "h": 680, "fx": 600, "fy": 600, "cx": 599.5, "cy": 339.5, "scale": 6553.5}}
    ),
    "ros projection": "image_width: 640\nimage_height: 480\ncamera_matrix:\n"
    "  data: [500, 0, 319.5, 0, 500, 239.5, 0, 0, 1]\n"
    "distortion_coefficients:\n  data: [-0.25, 0.06, 0, 0, 0]\n"
    "projection_matrix:\n  data: [450, 0, 319.5, 0, 0, 450, 239.5, 0, 0, 0, 1, 0]\n",
    "sections": "[a]\nwidth = 640\nheight = 480\nfx = 500\nfy = 500\ncx = 320\ncy = 240\n"
    "[b]\nwidth = 1280\nheight = 720\nfx = 900\nfy = 900\ncx = 640\ncy = 360\n",
}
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
