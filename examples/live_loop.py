"""The per-frame loop of a robot or a live camera, on arrays. It runs as it is, on the bundled capture.

RealSense: align depth to colour, and call `on_frame(np.asanyarray(depth.get_data()), ...)` with
`camera=(i.fx, i.fy, i.ppx, i.ppy)` and `depth_unit=sensor.get_depth_scale()`.

ROS 2: call it from the callback of a `message_filters.ApproximateTimeSynchronizer`, with
`CvBridge().imgmsg_to_cv2(depth)`, `imgmsg_to_cv2(colour, "rgb8")` and `camera=info.k.reshape(3, 3)`.
`depth_unit` is 0.001 for 16UC1 and 1 for 32FC1. Keep the queue at 1, so that late frames are dropped.
"""

import numpy as np
from PIL import Image

import wholeroom
from wholeroom.sample import FOLDER

ROBOT_RADIUS, ROBOT_HEIGHT = 0.18, 0.5


def on_frame(depth: np.ndarray, rgb: np.ndarray, camera: np.ndarray, depth_unit: float) -> None:
    try:
        # The model is loaded at the first call and kept. On a robot, add gravity= and camera_height=.
        room = wholeroom.complete(depth, rgb, camera=camera, depth_unit=depth_unit)
    except wholeroom.InputError as error:  # a covered lens, say
        print(f"skipped a frame: {error}")
        return
    free = room.free_space(ROBOT_RADIUS, ROBOT_HEIGHT)
    likely = room.free_space(ROBOT_RADIUS, ROBOT_HEIGHT, predicted=True)  # to choose where to look next
    cell = room.voxel_size**2
    print(f"{free.sum() * cell:.1f} m² to drive on, of {likely.sum() * cell:.1f} m² that are probably free")
    camera_from_world = np.linalg.inv(room.world_from_camera)
    for box in room.objects:
        x, _, z, _ = camera_from_world @ [*box.centre, 1]
        print(f"  {box.name}: {z:.1f} m ahead, {abs(x):.1f} m to the {'right' if x > 0 else 'left'}")


if __name__ == "__main__":
    frame = [np.array(Image.open(FOLDER / name)) for name in ("depth.png", "rgb.jpg")]
    for depth, rgb in [frame] * 3:
        on_frame(depth, rgb, np.loadtxt(FOLDER / "camera.txt"), 0.001)
