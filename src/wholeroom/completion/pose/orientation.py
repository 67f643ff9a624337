"""Which way up a pinhole frame is. Phones save frames as the sensor lies, whichever way it is held."""

import numpy as np

from wholeroom.capture import Frame
from wholeroom.completion.pixels.crops import pinhole_crop
from wholeroom.completion.pixels.photo import PhotoEvidence, run_photo_head
from wholeroom.completion.pixels.prediction import PixelPrediction, depth_predictor, image_features
from wholeroom.completion.pose.alignment import CONFIDENT, most_upright, upright_score
from wholeroom.errors import InputError
from wholeroom.inference import Networks
from wholeroom.volume.axes import UPRIGHT, room_axes

PLAINLY_UPRIGHT, _LIKELY_UPRIGHT = np.log(0.9), np.log(0.5)  # turned pictures give under 0.1
# The leads at which a turn is suspected, and is clear. A ceiling passes for a floor, so a view that looks up
# needs the second pair. The colour's are in a sum of four log-probabilities; a turned room's is about 40.
_BY_COLOUR, _BY_DEPTH = ((8.0, 12.0), (12.0, 24.0)), ((2.0, 5.0), (2.0, 8.0))
_LOOKING_UP = np.sin(np.radians(10))
_MAX_DEPTH_SAY = 3.0  # logits, either way, beside the colour's
_LAY = "", "lay on its side", "was upside down", "lay on its side"


def looks_upright(photo: PhotoEvidence | None) -> bool:
    return photo is not None and photo.turns[0] > PLAINLY_UPRIGHT


def turns_to_upright(
    networks: Networks,
    frame: Frame,
    prediction: PixelPrediction,
    world_from_frame: np.ndarray,
    photo: PhotoEvidence | None,
    *,
    check: bool,
) -> int:
    """The quarter turns that clearly stand the frame up. `check` refuses one that only seems to need some."""
    if looks_upright(photo):
        return 0
    small = Frame(prediction.depth, None, prediction.camera)
    rotation = world_from_frame[:3, :3]
    as_it_lies = depth_predictor(networks, small)(rotation)
    own = upright_score(as_it_lies, rotation)
    if own > CONFIDENT and (photo is None or photo.turns[0] > _LIKELY_UPRIGHT):
        return 0
    by_depth = np.array([own, *(_best_level(networks, small.turned(turns)) for turns in (1, 2, 3))])
    if photo is None:
        scores = np.where(by_depth > 0, by_depth, own)
    else:
        scores = by_colour(networks, frame, photo.turns) + by_depth.clip(-_MAX_DEPTH_SAY, _MAX_DEPTH_SAY)
    turns, (suspect, clear) = int(scores.argmax()), needed_leads(rotation, colour=photo is not None)
    if photo is None and turns % 2:  # looking up is no excuse for seeming to lie on one side
        clear = max(_BY_DEPTH[0][1] - max(own - as_it_lies.upright, 0), suspect)
    if photo is None and turns == 2 and rotation[2, 2] < -_LOOKING_UP:
        clear = np.inf  # it would then look up, which is rare, and a bare floor passes for a ceiling
    if check and suspect < scores[turns] - scores[0] <= clear:
        raise InputError(
            f"The picture may be {'upside down' if turns == 2 else 'on its side'}, but that is not clear. "
            "Give `gravity`, the downward direction in the camera's axes (0,1,0 if it is level and upright)."
        )
    return turns if scores[turns] - scores[0] > clear else 0


def needed_leads(world_from_frame: np.ndarray, *, colour: bool) -> tuple[float, float]:
    return (_BY_COLOUR if colour else _BY_DEPTH)[int(world_from_frame[2, 2] > _LOOKING_UP)]


def by_colour(networks: Networks, frame: Frame, as_it_lies: np.ndarray) -> np.ndarray:
    """Scores (4,) of each number of quarter turns, from the picture encoded all four ways up."""
    scores = as_it_lies.copy()
    for turns in (1, 2, 3):
        crops = [pinhole_crop(frame.turned(turns))]
        scores += np.roll(run_photo_head(networks, crops, image_features(networks, crops))[0].turns, turns)
    return scores


def stood_up(frame: Frame, turns: int) -> Frame:
    return frame.turned(turns).corrected(f"The picture {_LAY[turns]}, and was stood upright.")


def _best_level(networks: Networks, frame: Frame) -> float:
    # Any wall can pass for a floor seen from straight above, so steep rotations do not count here.
    level = [rotation for rotation in room_axes(frame.depth, frame.camera) if rotation[2] @ UPRIGHT > 0.4]
    return most_upright(level, depth_predictor(networks, frame))[1].upright if level else -np.inf
