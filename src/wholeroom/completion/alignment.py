"""Place the camera in the world: gravity, the walls' direction and the floor, from the frame or the user."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wholeroom.cameras import Panorama, back_project, pixel_rays
from wholeroom.capture import Frame
from wholeroom.completion.floor import find_floor
from wholeroom.completion.hints import Hints, pose_error, read_hints
from wholeroom.completion.pixels import Reading
from wholeroom.errors import InputError
from wholeroom.volume.axes import UPRIGHT, clear_tilt, room_axes
from wholeroom.volume.surface import resample_depth

_Read = Callable[[np.ndarray], Reading]  # runs the 2D head, given a rotation world_from_frame
_SURE, _CLEAR_LEAD = 2.0, 5.0  # logits
_PANORAMA_TILT, _STEEP = np.radians(40), np.radians(30)


@dataclass(frozen=True, eq=False)
class Alignment:
    world_from_frame: np.ndarray  # (4, 4)
    floor_seen: bool
    reading: Reading


def stood_upright(frame: Frame, hints: Hints) -> Frame:
    """The 2D head expects upright pictures, so a frame that gravity shows to lie on its side is turned."""
    up = hints.up_in(frame)
    if up is None or isinstance(frame.camera, Panorama) or np.hypot(*up[:2]) < 0.3:
        return frame
    turns = round(np.arctan2(up[0], -up[1]) / (np.pi / 2)) % 4
    return frame.turned(turns) if turns else frame


def turns_to_upright(found: Alignment, read: Callable[[Frame, np.ndarray], Reading]) -> int:
    """The quarter turns that stand up a pinhole frame from a camera on its side, as phones record them.

    `read` must use depth alone, which is how the 2D head learned what that looks like. Doubt gives 0.
    """
    small = Frame(found.reading.depth, None, found.reading.camera)
    upright = _upright_by_depth(found, read)
    if upright > _SURE:
        return 0
    scores = [max(upright + _CLEAR_LEAD, _SURE)]
    for turned in map(small.turned, (1, 2, 3)):
        # Any wall can pass for a floor seen from straight above, so that reading does not count here.
        level = [
            rotation for rotation in room_axes(turned.depth, turned.camera) if rotation[2] @ UPRIGHT > 0.4
        ]
        scores.append(_most_upright(level, partial(read, turned))[1].upright if level else -np.inf)
    scores[2] -= _SURE  # cameras are seldom upside down
    return int(np.argmax(scores))


def check_given_up(
    frame: Frame, hints: Hints, found: Alignment, read: Callable[[Frame, np.ndarray], Reading]
) -> None:
    """Refuse a gravity or pose if `frame`, as it was read, clearly stands another way. `read` as above."""
    given, up = _upright_by_depth(found, read), hints.up_in(frame)
    if given > _SURE or up is None:
        return
    own, better = _most_upright(room_axes(frame.depth, frame.camera), partial(read, frame))
    if own[2] @ up < 0.5 and better.upright > max(given + 0.8 * _CLEAR_LEAD, _SURE):
        lies = "upside down" if own[2] @ up < -0.5 else "on its side"
        if hints.world_from_camera is not None:
            raise pose_error(f"it puts the room {lies}")
        raise InputError(
            f"With that gravity the room is {lies}. It must point down in the camera's axes (x right, "
            "y down, z forward): 0,1,0 for a level camera. An accelerometer at rest gives the opposite."
        )


def _upright_by_depth(found: Alignment, read: Callable[[Frame, np.ndarray], Reading]) -> float:
    reading = found.reading
    if reading.upright_by_depth is not None:
        return reading.upright_by_depth
    return read(Frame(reading.depth, None, reading.camera), found.world_from_frame[:3, :3]).upright


def check_upright(reading: Reading, world_from_frame: np.ndarray) -> None:
    # The head has met hardly a view that looks steeply up, so its doubt of one is no evidence.
    if reading.upright < -2 * _SURE and world_from_frame[2, 2] < np.sin(_STEEP):
        raise InputError(
            "No way of standing this frame up looks like a room. Give --gravity, the downward direction in "
            "the camera's axes (0,1,0 if it is level), and check that --camera is this image's."
        )


def align(frame: Frame, hints: Hints, read: _Read) -> Alignment:
    if hints.world_from_camera is not None:
        pose = hints.world_from_camera @ frame.camera_from_captured.T
        return Alignment(pose, True, read(pose[:3, :3])) if hints.is_truth else _as_given(pose, read)
    up = hints.up_in(frame)
    candidates = room_axes(frame.depth, frame.camera, up)
    if isinstance(frame.camera, Panorama):
        level = [rotation for rotation in candidates if rotation[2] @ UPRIGHT > np.cos(_PANORAMA_TILT)]
        candidates = [_facing_open_space(frame, (level or candidates)[0])]
    rotation, reading = _most_upright(candidates, read)
    floor = find_floor(reading, rotation, relevel=up is None)
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = floor.world_from_camera, hints.camera_height or floor.camera_height
    # A height that the user gives is no estimate either.
    return Alignment(pose, floor.seen or hints.camera_height is not None, reading)


def align_unaided(frame: Frame, read: Callable[[Frame, np.ndarray], Reading]) -> Alignment:
    """`align`, where nothing is known of the pose."""
    return align(frame, read_hints(), partial(read, frame))


def _most_upright(candidates: list[np.ndarray], read: _Read) -> tuple[np.ndarray, Reading]:
    """Normals cannot tell a floor from a wall; the 2D head can. The likelier candidates get a head start."""
    judged = []
    for rank, rotation in enumerate(candidates):
        reading = read(rotation)
        judged.append((reading.upright - bool(rank), rotation, reading))
        if reading.upright > _SURE:
            break
    return max(judged, key=lambda entry: entry[0])[1:]


def _facing_open_space(frame: Frame, rotation: np.ndarray) -> np.ndarray:
    """Of the four quarter turns, the one with most of the room towards +y: the room decides, not the seam."""
    camera = Panorama(128, 64)
    rays = pixel_rays(camera)
    points = back_project(resample_depth(frame.depth, 128, 64).clip(0, 10), camera) @ rotation.T
    x, y, _ = (points * np.hypot(rays[..., 0], rays[..., 2])[..., None]).sum((0, 1))
    turns = round(np.arctan2(x, y) / (np.pi / 2))
    return np.linalg.matrix_power(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1.0]]), turns % 4) @ rotation


def _as_given(pose: np.ndarray, read: _Read) -> Alignment:
    rotation, height = pose[:3, :3], pose[2, 3]
    reading = read(rotation)
    if (tilt := clear_tilt(reading.depth, reading.camera, rotation[2])) > 8:
        raise pose_error(f"it tilts the room by {tilt:.0f}°")
    near = (reading.depth > 0) & (reading.depth < 6)
    heights = back_project(reading.depth, reading.camera)[near] @ rotation[2] + height
    if len(heights) and (sunken := np.mean(heights < -0.3)) > 0.1:
        raise pose_error(f"it puts {sunken:.0%} of what is seen under the floor")
    floor = find_floor(reading, rotation, relevel=False)
    level = height - floor.camera_height
    # Something at a table's height may well be a table, unless the head has no doubt.
    if floor.seen and abs(level) > 0.25 and (floor.belief > 0.95 or not 0 < level < 1.2):
        raise pose_error(f"it puts the floor that is seen at z = {level:.2f} m")
    return Alignment(pose, True, reading)
