"""What kind of room a space is."""

import numpy as np
from scipy.special import softmax

from wholeroom.categories import CATEGORY_INDEX, ROOM_TYPES
from wholeroom.scene.extraction.evidence import Evidence
from wholeroom.scene.parts import Voxels

# Any bare corner looks like part of these rooms, so one of their fittings must show.
_FITTINGS = {
    "bathroom": ("toilet", "bathtub", "sink", "shower curtain"),
    "kitchen": ("counter", "stove", "fridge", "sink", "cooker hood"),
    "bedroom": ("bed", "night stand", "dresser", "wardrobe"),
}
MIN_FITTING = 10  # measured voxels


def room_type(region: np.ndarray, evidence: Evidence, voxels: Voxels, closed: bool) -> str | None:
    """The likeliest, by the columns with seen air. For part of a room it must be likelier than not."""
    air = evidence.air[region]
    logits = air @ evidence.columns.room_type[region] / max(air.sum(), 1)
    if not logits.any():
        return None
    name = ROOM_TYPES[logits.argmax()]
    is_clear = closed or (softmax(logits).max() > 0.5 and _shows_a_fitting(name, region, voxels))
    return name if is_clear else None


def _shows_a_fitting(name: str, region: np.ndarray, voxels: Voxels) -> bool:
    if name not in _FITTINGS or voxels.categories is None:
        return True
    fittings = [CATEGORY_INDEX[category] for category in _FITTINGS[name]]
    return bool(np.isin(voxels.categories[region], fittings).sum() >= MIN_FITTING)
