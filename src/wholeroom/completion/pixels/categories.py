"""Give each pixel the likeliest category of its class."""

import cv2
import numpy as np

from wholeroom.cameras import Pinhole, back_project, transform
from wholeroom.categories import CATEGORIES, USUAL_CATEGORY
from wholeroom.classes import CLASSES
from wholeroom.completion.pixels.crops import Crop
from wholeroom.completion.pixels.prediction import PixelPrediction, coverage
from wholeroom.inference import Networks

_OF_CLASS = [
    np.flatnonzero([category.label == label for category in CATEGORIES]).astype(np.uint8)
    for label in range(1, len(CLASSES))
]


def predict_categories(
    networks: Networks, prediction: PixelPrediction, world_from_frame: np.ndarray
) -> np.ndarray:
    """uint8 (h w, 12): for each of the prediction's cells, its category if it is of each class."""
    table = np.tile(np.array(USUAL_CATEGORY, np.uint8), (*prediction.depth.shape, 1))
    highest = np.zeros(prediction.depth.shape, np.float32)
    for crop, features in zip(prediction.crops, prediction.features, strict=True):
        rotation = world_from_frame[:3, :3] @ crop.frame_from_crop
        colour = None if features is None else features[None]
        if (
            logits := networks.category_logits(crop.depth[None], crop.camera, rotation[None], colour)
        ) is None:
            break
        own = _best_in_each_class(logits[0], crop)
        if isinstance(prediction.camera, Pinhole):
            table[..., 1:] = own
        else:  # each cell of a panorama takes the crop whose middle it is nearest to
            u, v, weight = coverage(crop)
            better = weight > highest
            table[better, 1:] = own[v[better].round().astype(int), u[better].round().astype(int)]
            highest = np.maximum(highest, weight)
    return table.reshape(-1, len(CLASSES))


def categorised_points(
    prediction: PixelPrediction, table: np.ndarray, world_from_frame: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The measured cells' points (N, 3) in the world, and their categories (N,) from `predict_categories`."""
    measured = np.flatnonzero(prediction.depth)
    points = back_project(prediction.depth, prediction.camera).reshape(-1, 3)[measured]
    return transform(world_from_frame, points), table[measured, prediction.rows[measured].argmax(1) + 1]


def _best_in_each_class(logits: np.ndarray, crop: Crop) -> np.ndarray:
    """(H, W, 11) on the crop's cells, from logits (h, w, categories) on its patches."""
    cells = cv2.resize(logits, crop.depth.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return np.stack([members[cells[..., members].argmax(-1)] for members in _OF_CLASS], -1)
