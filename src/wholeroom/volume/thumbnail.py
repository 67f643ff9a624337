"""The small copy of its frame that a room keeps."""

import cv2
import numpy as np

from wholeroom.capture.frame import Frame

DEPTH_PIXELS = 512 * 256
COLOUR_PIXELS = 768 * 384


def thumbnail(frame: Frame) -> Frame:
    """Enough of a frame for pictures and measurements. A thumbnail's thumbnail is itself."""
    width, height = _fitted(frame.depth, DEPTH_PIXELS)
    # Nearest, because a blend of two depths is a point in mid-air.
    depth = cv2.resize(frame.depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    camera = frame.camera if depth.shape == frame.depth.shape else frame.camera.resized(width, height)
    rgb = frame.rgb
    if rgb is not None:
        rgb = cv2.resize(rgb, _fitted(rgb, COLOUR_PIXELS), interpolation=cv2.INTER_AREA)
    return Frame(
        depth.astype(np.float32),
        rgb,
        camera,
        frame.depth_unit,
        frame.unit_stated,
        quarter_turns=frame.quarter_turns,
    )


def _fitted(image: np.ndarray, pixels: int) -> tuple[int, int]:
    height, width = image.shape[:2]
    scale = min(1.0, (pixels / (width * height)) ** 0.5)
    return max(1, int(width * scale)), max(1, int(height * scale))
