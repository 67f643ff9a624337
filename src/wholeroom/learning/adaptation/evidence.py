"""Scores of one image's prediction that need no labels, and that no method of adaptation optimises."""

import numpy as np

from wholeroom.cameras import back_project, transform
from wholeroom.classes import BED, CEILING, CHAIR, CLASSES, FLOOR, OBJECTS, SOFA, TABLE, WALL, WINDOW
from wholeroom.completion.pixels.crops import Crop
from wholeroom.learning.metrics import class_scores, confusion
from wholeroom.volume.surface import surface_normals

MIN_FRACTION = 0.01  # of the pixels; a smaller class is too noisy to judge
_LEVEL = 0.9  # the least vertical part of a level surface's normal
_ON_FLOOR, _ABOVE_FLOOR, _ABOVE_FURNITURE, _LOWEST_CEILING = 0.04, 0.15, 1.5, 1.8  # metres


def consistency(first: np.ndarray, second: np.ndarray) -> float:
    """The mIoU, in percent, between two predictions (classes, h, w) of the same pixels."""
    counts = confusion(first.argmax(0), second.argmax(0), len(first))
    fractions = np.maximum(counts.sum(0), counts.sum(1)) / counts.sum()
    return float(class_scores(counts)["iou"][fractions >= min(MIN_FRACTION, fractions.max())].mean())


def plausibility(labels: np.ndarray, view: Crop, world_from_camera: np.ndarray) -> float:
    """The percentage of a view's cells whose class ids (h, w) fit their height and their slope."""
    z = transform(world_from_camera, back_project(view.depth, view.camera))[..., 2]
    level = np.abs(surface_normals(view.depth, view.camera, 1) @ world_from_camera[2, :3]) > _LEVEL
    impossible = np.zeros((len(CLASSES), *z.shape), bool)
    impossible[:] = level & (np.abs(z) < _ON_FLOOR)
    impossible[OBJECTS] = False  # such as a rug
    impossible[FLOOR] = z > _ABOVE_FLOOR
    impossible[CEILING] = z < _LOWEST_CEILING
    impossible[[WALL, WINDOW]] = level
    impossible[[CHAIR, BED, SOFA, TABLE]] |= z > _ABOVE_FURNITURE
    return 100 * float(1 - np.mean(np.take_along_axis(impossible, labels[None], 0)[0] & (view.depth > 0)))
