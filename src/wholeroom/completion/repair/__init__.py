"""Find what is wrong with a frame from the frame alone, and correct it or refuse it.

The evidence is that rooms are made of planes, most of which meet at right angles, and that colour has an edge
where depth has one. A frame that holds no such evidence passes unchanged.
"""

from wholeroom.capture import Frame
from wholeroom.completion.repair.clamping import far_plane, without_far_plane
from wholeroom.completion.repair.colour import find_misalignment
from wholeroom.completion.repair.encoding import find_encoding
from wholeroom.completion.repair.focal import check_focal_length

__all__ = ["repair_frame"]


def repair_frame(frame: Frame) -> Frame:
    """Check a frame's depth, colour and focal length against each other. It runs no network.

    Args:
        frame: From `read_frame`.

    Returns:
        The frame, with a sentence in its `corrections` for each thing that was changed.

    Raises:
        InputError: If the depth is disparity, or the focal length clearly does not fit the room.

    Example:
        ```python
        frame = repair_frame(read_frame("depth.png", "rgb.jpg", camera="kinect1"))
        print(frame.corrections)
        ```
    """
    if frame.depth_unit == "surrey":  # raw stereo is too rough to judge until it has been enhanced
        return frame
    if (far := far_plane(frame)) is not None:
        frame = without_far_plane(frame, far)
    if encoding := find_encoding(frame):
        frame = encoding.decode(frame)
    if align := find_misalignment(frame):
        frame = align(frame)
    check_focal_length(frame)
    return frame
