import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import ndimage

from wholeroom.errors import InputError
from wholeroom.volume import torch_ftsdf
from wholeroom.volume.distance import squared_distance


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 40, 3), (37, 1, 2), (30, 29, 31), (5, 130, 90)])
@pytest.mark.parametrize("truncation", [1, 5, 12, 15])
def test_equals_scipy(shape, truncation):
    rng = np.random.default_rng(0)
    for count in 1, 7, 300:
        mask = np.zeros(shape, bool)
        mask.flat[rng.integers(mask.size, size=count)] = True
        expected = np.minimum(np.rint(ndimage.distance_transform_edt(~mask) ** 2), truncation**2)
        assert np.array_equal(squared_distance(mask, truncation), expected)
        assert np.array_equal(torch_ftsdf.squared_distance(torch.from_numpy(mask), truncation), expected)


def test_an_empty_mask_is_far_everywhere():
    assert np.all(squared_distance(np.zeros((3, 4, 5), bool)) == 144)


def test_a_truncation_too_large_for_a_byte_is_refused():
    with pytest.raises(InputError, match="1 to 15"):
        squared_distance(np.zeros((3, 4, 5), bool), 16)


def test_the_numba_modules_import_no_torch():
    code = (
        "import sys; from wholeroom.volume import downsample, ftsdf, sight; sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
