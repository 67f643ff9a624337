import numpy as np
import pytest
from box_rooms import cast, pose
from scipy.ndimage import map_coordinates

from wholeroom.cameras import Panorama, Pinhole, back_project, transform
from wholeroom.synth.flow import optical_flow


def test_a_sidestep_gives_parallax_and_hides_a_strip():
    camera = Pinhole(100, 90, 40, 30, 80, 60)
    first, second = np.full((2, 60, 80), 4, np.float32)
    first[:, 40:50] = second[:, 20:30] = 1
    flow, valid = optical_flow(first, camera, pose((-0.2, 0, 0)), second)
    np.testing.assert_allclose(flow, np.dstack([-20 / first, 0 * first]), atol=1e-4)
    assert np.flatnonzero(~valid[30]).tolist() == [*range(5), *range(25, 35)]


def test_a_turning_panorama_wraps():
    depth = np.full((32, 64), 2, np.float32)
    depth[0] = 0
    flow, valid = optical_flow(depth, Panorama(64, 32), pose((0, 0, 0), (0, 45, 0)), depth)
    np.testing.assert_allclose(flow[1:], np.broadcast_to([8, 0], (31, 64, 2)), atol=1e-3)
    assert valid[2:].all()
    assert not valid[0].any()
    assert not flow[0].any()


@pytest.mark.parametrize("camera", [Pinhole(150, 140, 70, 62, 160, 120), Panorama(320, 160)])
def test_flow_joins_the_same_points_of_a_room(camera):
    boxes = [((0, 0, 0), (5, 4, 2.6)), ((2, 2.5, 0), (2.6, 3, 1.4))]
    poses = pose((2, 1, 1.4), (-100, 2, 5)), pose((2.2, 1.1, 1.5), (-97, 0, 9))
    depths = [cast(boxes, camera, each)[0] for each in poses]
    points = [transform(each, back_project(depth, camera)) for each, depth in zip(poses, depths, strict=True)]
    flow, valid = optical_flow(depths[0], camera, np.linalg.inv(poses[1]) @ poses[0], depths[1])
    target = np.indices(valid.shape) + flow.transpose(2, 0, 1)[::-1]
    target[1] = (target[1] + 0.5) % camera.width - 0.5
    warped = np.dstack(
        [map_coordinates(points[1][..., i], target, order=1, mode="nearest") for i in range(3)]
    )
    errors = np.linalg.norm(warped - points[0], axis=-1)[valid]
    assert valid.mean() > 0.75
    assert errors.mean() < 0.002
    assert errors.max() < 0.05
