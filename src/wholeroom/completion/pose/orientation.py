"""Which way up a pinhole frame is. Phones save frames as the sensor lies, whichever way it is held."""

import numpy as np

from wholeroom.capture import Frame
from wholeroom.completion.pixels.crops import pinhole_crop
from wholeroom.completion.pixels.photo import PhotoEvidence, judge_photo
from wholeroom.completion.pixels.prediction import PixelPrediction, depth_predictor, image_features
from wholeroom.completion.pose.alignment import CLEAR_LEAD, CONFIDENT, most_upright
from wholeroom.inference import Networks
from wholeroom.volume.axes import UPRIGHT, room_axes

_PLAINLY_UPRIGHT = np.log(0.9)
CLEAR_BY_COLOUR = 12.0  # a lead in the sum of four log-probabilities; a turned room's is about 40
_MAX_DEPTH_SAY = 3.0  # logits, either way, beside the colour's
_LAY = "", "lay on its side", "was upside down", "lay on its side"


def looks_upright(photo: PhotoEvidence | None) -> bool:
    return photo is not None and photo.turns[0] > _PLAINLY_UPRIGHT


def turns_to_upright(
    networks: Networks,
    frame: Frame,
    prediction: PixelPrediction,
    world_from_frame: np.ndarray,
    photo: PhotoEvidence | None,
) -> int:
    """The quarter turns that stand the frame up; 0 where that is unclear. The colour has the first say."""
    if looks_upright(photo):
        return 0
    small = Frame(prediction.depth, None, prediction.camera)
    own = depth_predictor(networks, small)(world_from_frame[:3, :3]).upright
    if photo is None and own > CONFIDENT:
        return 0
    by_depth = np.array([own, *(_best_level(networks, small.turned(turns)) for turns in (1, 2, 3))])
    if photo is None:
        by_depth[0] = max(own + CLEAR_LEAD, CONFIDENT)
        return int(by_depth.argmax())
    scores = by_colour(networks, frame, photo) + by_depth.clip(-_MAX_DEPTH_SAY, _MAX_DEPTH_SAY)
    scores[0] += CLEAR_BY_COLOUR
    return int(scores.argmax())


def by_colour(networks: Networks, frame: Frame, photo: PhotoEvidence) -> np.ndarray:
    """Scores (4,) of each number of quarter turns, from the picture encoded all four ways up."""
    scores = photo.turns.copy()
    for turns in (1, 2, 3):
        crops = [pinhole_crop(frame.turned(turns))]
        other = judge_photo(networks, crops, image_features(networks, crops))
        scores += 0 if other is None else np.roll(other.turns, turns)
    return scores


def stood_up(frame: Frame, turns: int) -> Frame:
    return frame.turned(turns).corrected(f"The picture {_LAY[turns]}, and was stood upright.")


def _best_level(networks: Networks, frame: Frame) -> float:
    # Any wall can pass for a floor seen from straight above, so steep rotations do not count here.
    level = [rotation for rotation in room_axes(frame.depth, frame.camera) if rotation[2] @ UPRIGHT > 0.4]
    return most_upright(level, depth_predictor(networks, frame))[1].upright if level else -np.inf
