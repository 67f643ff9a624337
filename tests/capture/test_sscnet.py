import struct

import numpy as np
import pytest
from PIL import Image

from wholeroom.cameras import back_project, transform
from wholeroom.capture import read_frame, sscnet
from wholeroom.errors import InputError

HEADER = struct.pack("<19f", 1, 2, -0.05, *np.eye(4).ravel())
VOXELS = 240 * 144 * 240


def bin_file(folder, *runs):
    path = folder / "frame.bin"
    path.write_bytes(HEADER + struct.pack(f"<{len(runs)}I", *runs))
    return path


def test_axes_and_classes_of_a_file_packed_by_struct(tmp_path):
    before = (2 * 144 + 3) * 240 + 5  # stored as X, height, Y
    labels, origin, pose = sscnet.read_bin(
        bin_file(tmp_path, 0, before, 6, 1, 5, 1, 255, VOXELS - before - 2)
    )
    assert labels.shape == (240, 240, 144) and labels[2, 4:8, 3].tolist() == [0, 5, 11, 255]
    np.testing.assert_allclose(origin, [1, 2, -0.05])
    np.testing.assert_array_equal(pose, np.eye(4))


def test_a_constant_volume_may_be_one_short_but_no_other(tmp_path):
    assert not sscnet.read_bin(bin_file(tmp_path, 0, VOXELS - 1))[0].any()
    for runs in [(0, VOXELS - 2, 1, 1), (0, 2**32 - 1), (40, VOXELS), (0,)]:
        with pytest.raises(InputError, match="not a whole"):
            sscnet.read_bin(bin_file(tmp_path, *runs))


def test_written_files_read_back(tmp_path):
    labels = np.zeros(sscnet.SHAPE, np.uint8)
    labels[5:30, 100:140, -20:] = np.random.default_rng(0).choice([*range(12), 255], (25, 40, 20))
    pose = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 1.25], [0, 0, 0, 1]])
    sscnet.write_bin(tmp_path / "a.bin", labels, (-2.5, 1, -0.25), pose)
    for read, written in zip(
        sscnet.read_bin(tmp_path / "a.bin"), (labels, (-2.5, 1, -0.25), pose), strict=True
    ):
        assert np.array_equal(read, written)
    metres = np.full((48, 64), 3.36)
    metres[0, :3] = 8.192, np.nan, 70
    sscnet.write_depth(tmp_path / "a.png", metres)
    assert np.asarray(Image.open(tmp_path / "a.png"))[0, :4].tolist() == [1, 0, 0, 26880]
    assert read_frame(tmp_path / "a.png", camera="nyu").depth[0, :4] == pytest.approx([8.192, 0, 0, 3.36])


def test_golden_values_of_the_published_frame(real_data):
    labels, origin, pose = sscnet.read_bin(real_data / "sscnet" / "NYU0001_0000.bin")
    frame = read_frame(real_data / "sscnet" / "NYU0001_0000.png", camera="nyu")
    np.testing.assert_allclose(origin, [-1.54592, 0.89074, -0.05], atol=1e-5)
    np.testing.assert_allclose(pose[2], [0.04102, -0.99909, 0.01178, 1.17947], atol=1e-5)
    assert np.flatnonzero(np.bincount(labels.ravel())).tolist() == [0, 1, 2, 3, 5, 8, 10, 11, 255]
    assert frame.depth[240, 320] == pytest.approx(3.36)
    assert (frame.depth == 0).mean() == pytest.approx(0.137, abs=1e-3)
    points = transform(pose, back_project(frame.depth, frame.camera)[frame.depth > 0])
    cells = np.floor((points - origin) / 0.02).astype(int)
    cells = np.unique(cells[((cells >= 0) & (cells < labels.shape)).all(1)], axis=0)
    assert len(cells) == pytest.approx(36804, abs=20)
    assert np.isin(labels[tuple(cells.T)], range(1, 12)).mean() > 0.5
