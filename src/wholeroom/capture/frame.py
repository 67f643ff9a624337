"""One capture, as the rest of the product sees it."""

from dataclasses import dataclass

import numpy as np

from wholeroom.cameras import Camera


@dataclass(frozen=True)
class Frame:
    """Metric depth and registered colour, free of lens distortion."""

    depth: np.ndarray  # float32 (H, W), metres; 0 is missing
    rgb: np.ndarray | None  # uint8 (h, w, 3): the depth's field of view, at any resolution
    camera: Camera  # of the depth
    depth_unit: str = "m"  # how the stored numbers were read, as `--depth-unit` names it
    unit_stated: bool = True  # False where the unit was only assumed from the array's type

    def as_captured(self, image: np.ndarray) -> np.ndarray:
        """Put an image (H, W) that lines up with `depth` back on the pixels of the user's depth image."""
        return image
