import cv2
import numpy as np
import pytest
from box_rooms import pose

from wholeroom.cameras import Panorama, Pinhole
from wholeroom.errors import InputError
from wholeroom.synth.tum import write_tum

CAMERA = Pinhole(5, 6, 1.5, 0.5, 4, 2)
RGB = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
DEPTH = np.array([[0, 1, 2.5, 13], [14, np.nan, np.inf, 0.0002]], np.float32)
FRAME = (0.0, RGB, DEPTH, pose((1, 2, 3), (0, 0, 60)))


def test_the_layout(tmp_path):
    write_tum(tmp_path, iter([FRAME, (1 / 30, RGB, np.array([[1.0, 2.0]]), np.eye(4))]), CAMERA)
    colours, depths = (np.genfromtxt(tmp_path / f"{kind}.txt", str) for kind in ("rgb", "depth"))
    assert colours.tolist() == [["0.000000", "rgb/0.000000.png"], ["0.033333", "rgb/0.033333.png"]]
    np.testing.assert_array_equal(cv2.imread(tmp_path / colours[0, 1])[..., ::-1], RGB)
    first, second = (cv2.imread(tmp_path / name, cv2.IMREAD_UNCHANGED).tolist() for name in depths[:, 1])
    assert first == [[0, 5000, 12500, 65000], [0, 0, 0, 1]]
    assert second == [[5000, 5000, 10000, 10000]] * 2
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "groundtruth.txt")[0], [0, 1, 2, 3, 0, 0, 0.5, 0.75**0.5]
    )
    assert np.loadtxt(tmp_path / "camera.txt").tolist() == [[5, 0, 1.5], [0, 6, 0.5], [0, 0, 1]]
    with pytest.raises(InputError, match="already holds"):
        write_tum(tmp_path, [FRAME], CAMERA)


@pytest.mark.parametrize(
    ("frames", "camera", "message"),
    [
        ([FRAME, FRAME], CAMERA, "must rise"),
        ([], CAMERA, "at least one"),
        ([FRAME], CAMERA.resized(8, 4), "camera needs"),
        ([(0, RGB, DEPTH.T, np.eye(4))], CAMERA, "Depth is"),
        ([FRAME], Panorama(4, 2), "pinhole"),
    ],
)
def test_a_bad_sequence_leaves_nothing(tmp_path, frames, camera, message):
    with pytest.raises(InputError, match=message):
        write_tum(tmp_path, frames, camera)
    assert not list(tmp_path.iterdir())
