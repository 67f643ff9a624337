import numpy as np
import pytest

from wholeroom.errors import InputError
from wholeroom.volume.downsample import downsample_labels


@pytest.mark.parametrize(
    ("counts", "label"),
    [
        ({0: 61, 5: 3}, 0),
        ({0: 60, 5: 4}, 5),
        ({255: 60, 7: 2, 3: 2}, 3),
        ({0: 60, 9: 1, 4: 1, 254: 2}, 254),
        ({0: 31, 255: 30, 2: 3}, 0),
        ({0: 32, 255: 32}, 255),
        ({255: 64}, 255),
        ({6: 64}, 6),
    ],
)
def test_single_blocks(counts, label):
    block = np.repeat(list(counts), list(counts.values())).astype(np.uint8).reshape(4, 4, 4)
    assert downsample_labels(block).item() == label


def test_equals_a_plain_vote_on_strided_input():
    rng = np.random.default_rng(0)
    fine = rng.choice(np.uint8([0, 255, 1, 2, 11]), (20, 28, 12), p=[0.48, 0.46, 0.02, 0.02, 0.02]).T
    coarse = downsample_labels(fine)
    assert coarse.shape == (3, 7, 5)
    for x, y, z in np.ndindex(coarse.shape):
        votes = np.bincount(fine[4 * x :, 4 * y :, 4 * z :][:4, :4, :4].ravel(), minlength=256)
        background = 0 if votes[0] > votes[255] else 255
        assert coarse[x, y, z] == (background if votes[0] + votes[255] >= 61 else votes[1:255].argmax() + 1)


@pytest.mark.parametrize("fine", [np.zeros((4, 4, 6), np.uint8), np.zeros((4, 4, 4), int)])
def test_bad_input_is_refused(fine):
    with pytest.raises(InputError, match="multiples of 4"):
        downsample_labels(fine)
