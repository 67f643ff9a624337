"""Golden values of the NYU benchmark's first frame."""

import numpy as np
import pytest
import torch

from wholeroom.capture import read_frame
from wholeroom.capture.sscnet import read_bin
from wholeroom.volume import ftsdf, torch_ftsdf
from wholeroom.volume.downsample import downsample_labels
from wholeroom.volume.grid import BENCHMARK_SHAPE, Grid


@pytest.fixture(scope="module")
def truth(real_data):
    return read_bin(real_data / "sscnet" / "NYU0001_0000.bin")


def test_coarse_label_counts(truth):
    labels, counts = np.unique(downsample_labels(truth[0]), return_counts=True)
    assert labels.tolist() == [0, 1, 2, 3, 5, 8, 10, 11, 255]
    assert counts.tolist() == [21113, 478, 403, 1308, 555, 57, 2329, 1210, 102147]


def test_surface_cells_on_both_paths(real_data, truth):
    labels, origin, pose = truth
    frame = read_frame(
        real_data / "sscnet" / "NYU0001_0000.png", camera="518.8579,518.8579,320,240", depth_unit="sun"
    )
    view = None, frame.camera, pose, Grid(tuple(origin), BENCHMARK_SHAPE)
    volume = ftsdf.encode(frame.depth, *view, benchmark=True)[0]
    in_torch = torch_ftsdf.encode(torch.tensor(frame.depth), *view, benchmark=True)[0].numpy()
    for surface in volume == 1, in_torch == 1:
        assert surface.sum() == pytest.approx(
            36804, abs=5
        )  # a few points lie within rounding of a cell's face
        assert ((labels[surface] > 0) & (labels[surface] < 255)).mean() > 0.5
    assert (abs(volume - in_torch) > 1e-5).mean() < 1e-4
