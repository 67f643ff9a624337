import numpy as np
import pytest

from wholeroom.cameras import Panorama, Pinhole, pixel_rays
from wholeroom.errors import InputError
from wholeroom.synth.depth_sensors import SENSORS, measure
from wholeroom.synth.depth_sensors.degradation import degraded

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
    # Stereo loses much of a bare surface, and each of its poles.
    assert np.median(reading[reading > 0] if sensor == "stereo" else reading) == pytest.approx(2, abs=0.04)
    np.testing.assert_array_equal(reading, read(sensor, 2.0, camera))
    assert not read(sensor, 0.0, camera).any()


def test_time_of_flight_is_noisy_long_and_holed_on_dark_carpet():
    readings = np.array([read("tof", 3.5, reflectance=middle(0.003, 0.6), seed=seed) for seed in range(8)])
    dark, pale = readings[:, 90:150, 130:190], readings[:, 40:70, 130:190]
    assert (pale == 0).mean() < 0.01 and (dark == 0).mean() > 0.05
    assert np.abs(pale - 3.5).mean() < 0.01
    assert np.median(dark[dark > 0]) > 3.52 and dark[dark > 0].std() > 3 * pale[pale > 0].std()


def test_time_of_flight_rounds_off_a_corner_and_has_flying_pixels():
    slope = pixel_rays(CAMERA)[..., :1]
    corner, normals = 2 / (1 + np.abs(slope[..., 0])), np.dstack([-np.sign(slope), 0 * slope, 0 * slope - 1])
    error = np.median([read("tof", corner, normals=normals, seed=seed) - corner for seed in range(5)], (0, 1))
    assert error[160] > 0.008 and abs(error[100]) < 0.004
    readings = np.array([read("tof", middle(1.0, 3.0), seed=seed) for seed in range(5)])
    flying = ((readings > 1.2) & (readings < 2.8)).any(0)
    assert flying.sum() > 100 and not flying[83:157, 123:197].any()


def test_360_stereo_fails_on_bare_walls_and_at_the_poles():
    camera, reflectance = Panorama(512, 256), np.full((256, 512), 0.5)
    reflectance[:, :256] = np.random.default_rng(0).random((256, 256))
    readings = np.array([read("stereo", 3.0, camera, seed, reflectance=reflectance) for seed in range(4)])
    wrong = np.abs(readings - 3) > 0.2
    assert wrong[:, 100:156, 20:236].mean() < 0.02 and wrong[:, 100:156, 276:492].mean() > 0.1
    assert wrong[:, 32:50, 276:492].mean() > 1.5 * wrong[:, 100:156, 276:492].mean()
    assert not readings[:, :30].any() and not readings[:, -30:].any()


def test_some_frames_are_warped_cut_off_or_stored_in_8_bits():
    depth = np.linspace(1, 7, 48 * 64, dtype=np.float32).reshape(48, 64)
    frames = [degraded(depth, np.random.default_rng(seed)) for seed in range(200)]
    assert 0.3 < np.mean([np.array_equal(frame, depth) for frame in frames]) < 0.6
    assert 0.1 < np.mean([len(np.unique(frame)) <= 256 for frame in frames]) < 0.3
    assert 0.05 < np.mean([frame.max() < 5.6 for frame in frames]) < 0.2
    assert max(np.abs(frame - depth)[depth < 3].max() for frame in frames) < 0.2


def test_an_unknown_sensor_is_refused():
    with pytest.raises(InputError, match="kinect, inpainted"):
        read("sonar", 2.0)
