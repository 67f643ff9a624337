import numpy as np
import pytest

from wholeroom.cameras import Panorama, Pinhole, pixel_rays
from wholeroom.errors import InputError
from wholeroom.synth.depth_sensors import SENSORS, measure

CAMERA = Pinhole(400, 400, 159.5, 119.5, 320, 240)


def read(sensor, depth, camera=CAMERA, seed=0, normals=None, reflectance=0.5, glass=False, **options):
    shape = (camera.height, camera.width)
    depth, reflectance, glass = (np.broadcast_to(image, shape) for image in (depth, reflectance, glass))
    normals = np.broadcast_to(-pixel_rays(camera) if normals is None else normals, (*shape, 3))
    normals = normals / np.linalg.norm(normals, axis=-1, keepdims=True)
    return measure(sensor, depth, normals, reflectance, glass, camera, np.random.default_rng(seed), **options)


def middle(inside, outside):
    image = np.full((240, 320), outside)
    image[80:160, 120:200] = inside
    return image


@pytest.mark.parametrize("metres", [1, 3, 5])
def test_kinect_reports_whole_disparity_steps_without_bias(metres):
    ground_truth = np.broadcast_to(np.linspace(0.95, 1.05, 240)[:, None] * metres, (240, 320))
    readings = np.array([read("kinect", ground_truth, seed=seed) for seed in range(12)])
    assert (readings > 0).mean() > 0.99
    steps = 348 / readings[readings > 0]
    np.testing.assert_allclose(steps, np.rint(steps), atol=1e-3)
    errors = (readings - ground_truth)[readings > 0] / (metres**2 / 348)
    assert abs(errors.mean()) < 0.15  # rounding the wrong way would give 0.5
    assert 0.3 < errors.std() < 0.8


def test_the_shadow_is_as_wide_as_the_parallax_and_on_one_side():
    reading = read("kinect", middle(1.0, 3.0))
    holes = reading[90:150] == 0
    assert holes[:, :160].sum(1).mean() == pytest.approx(400 * 0.075 * (1 - 1 / 3), abs=4)
    assert holes[:, 160:].sum(1).mean() < 4
    assert not ((reading > 1.1) & (reading < 2.8)).any()


@pytest.mark.parametrize(
    "scene",
    [
        {"depth": 2.0, "glass": middle(True, False)},
        {"depth": 4.0, "reflectance": middle(0.0, 0.5), "normals": [0, 0.8, -0.6]},
        {"depth": 2.0, "normals": np.dstack([middle(1.0, 0.0), middle(0.0, 0.0), middle(0.0, -1.0)])},
        {"depth": middle(0.3, 0.5)},
        {"depth": middle(12.0, 4.0)},
    ],
    ids=["glass", "dark", "grazing", "near", "far"],
)
def test_what_a_kinect_cannot_see(scene):
    holes = read("kinect", **scene) == 0
    assert holes[90:150, 130:190].mean() > 0.7
    assert holes[:60].mean() < 0.02


def test_inpainting_spans_a_hole_in_a_slope():
    ground_truth = np.broadcast_to(np.linspace(2, 3, 320), (240, 320))
    reading = read("inpainted", ground_truth, glass=middle(True, False))
    assert reading.min() > 1.9
    assert np.abs(reading - ground_truth)[80:160, 120:200].mean() < 0.03


def test_lidar_is_small_true_on_planes_and_soft_at_edges():
    reading = read("lidar", middle(1.0, 3.0))
    assert reading.shape == (192, 256)
    np.testing.assert_allclose([reading[96, 128], reading[10, 10]], [1, 3], rtol=0.02)
    between = np.flatnonzero((reading[96] > 1.2) & (reading[96] < 2.8))
    assert len(between) >= 4
    assert between.mean() == pytest.approx(127.5, abs=1)


def test_shadows_and_filling_cross_a_panoramas_seam():
    camera, depth = Panorama(512, 256), np.full((256, 512), 3.0)
    depth[:, :30] = 0.6
    assert (read("kinect", depth, camera)[:, -6:] == 0).mean() > 0.9
    assert read("inpainted", depth, camera)[:, -1].mean() < 2


def test_one_device_keeps_its_calibration_error():
    def error(seed, serial):
        return (read("kinect", 3.0, seed=seed, serial=serial) - 3).mean(0)

    assert np.abs(error(0, 7) - error(1, 7)).mean() < 0.4 * np.abs(error(0, 7) - error(1, 8)).mean()


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("camera", [CAMERA, Panorama(64, 32), Pinhole.from_fov(90, 3, 2)])
def test_readings_are_repeatable_and_an_empty_view_stays_empty(sensor, camera):
    reading = read(sensor, 2.0, camera)
    assert reading.dtype == np.float32
    assert np.median(reading) == pytest.approx(2, abs=0.04)
    np.testing.assert_array_equal(reading, read(sensor, 2.0, camera))
    assert not read(sensor, 0.0, camera).any()


def test_an_unknown_sensor_is_refused():
    with pytest.raises(InputError, match="kinect, inpainted"):
        read("sonar", 2.0)
