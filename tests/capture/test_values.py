import numpy as np
import pytest

from wholeroom.capture import read_depth, read_frame

V, U = np.indices((96, 128))
MM = (3000 / (1 + V / 90 + U / 400) + np.random.default_rng(0).normal(0, 4, V.shape)).astype(np.uint16)
MM[30:50, 40:70] = 0


@pytest.mark.parametrize(
    ("stored", "unit"),
    [
        (MM.byteswap(), None),
        (MM.byteswap().view(np.int16), None),
        (MM.byteswap().astype(np.int32), None),
        (MM.byteswap().astype(np.float32), "mm"),
        ((MM * 5).byteswap(), "tum"),
        ((MM << 3).byteswap(), "sun"),
        ((MM / 1000).astype(np.float32).byteswap(), None),
    ],
)
def test_swapped_bytes_are_put_right(stored, unit):
    frame = read_frame(stored, camera="fov:70", depth_unit=unit)
    np.testing.assert_allclose(frame.depth, MM / 1000, rtol=1e-6)
    assert len(frame.corrections) == 1 and "bytes" in frame.corrections[0]


@pytest.mark.parametrize(
    "stored",
    [
        MM,
        MM.astype(">u2"),
        MM << 3,
        MM // 16 * 256,  # eight bits, stretched to sixteen
        MM.astype(np.float32),
        (MM / 1000).astype(np.float16),
        (MM // 125 / 8).astype(np.float32),
        np.where(U % 2, 1025, 2049).astype(np.uint16),
        np.where(MM > 0, 5000, 1000).astype(np.uint16),  # a drawn box before a flat wall
    ],
)
def test_sound_values_are_left_alone(stored):
    frame = read_frame(stored, camera="fov:70")
    np.testing.assert_array_equal(frame.stored, stored)
    assert not frame.corrections


@pytest.mark.parametrize(
    ("metres", "step", "dtype"),
    [
        (65.535, 1, "f4"), (65.535, 1, "f8"), (65.535, 1, "f2"), (65.535, 0.01, "f4"), (32.767, 0.001, "i2"),
        (65.536, 0.001, "i4"), (13.107, 1, "f4"), (9.999, 0.001, "u2"), (1000, 1, "f4"),
    ],
)  # fmt: skip
def test_saturated_markers_are_holes(metres, step, dtype):
    values = np.where(MM > 0, MM / 1000, metres) / step
    depth = read_depth((values if "f" in dtype else np.rint(values)).astype(dtype), step)
    np.testing.assert_allclose(depth, MM / 1000, rtol=1e-3)


def test_a_marker_is_known_by_its_value_where_measurements_come_close_to_it():
    stored = np.where(MM > 0, MM * 20, 65535) / 10000
    np.testing.assert_allclose(read_depth(stored), MM / 500, rtol=1e-6)
