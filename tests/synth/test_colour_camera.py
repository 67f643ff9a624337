import numpy as np
import pytest

from wholeroom.errors import InputError
from wholeroom.synth.colour_camera import ColourCamera


def grey(level):
    return np.full((60, 80, 3), level, np.float32)


def expose(camera, *frames):
    return camera.expose(iter(frames), np.random.default_rng(0))


def test_motion_blur_averages_light_and_not_pixel_values():
    picture = expose(ColourCamera(shot_noise=0, read_noise=0), grey(0), grey(1))
    assert picture.dtype == np.uint8
    assert (picture == round(255 * 0.5 ** (1 / 2.2))).all()


@pytest.mark.parametrize(("shutter", "light_level"), [(1 / 60, 1), (1 / 240, 1), (1 / 60, 0.25)])
def test_noise_follows_the_collected_charge(shutter, light_level):
    camera = ColourCamera(shutter, light_level, shot_noise=0.04, read_noise=0.01, gamma=1)
    picture, charge = expose(camera, grey(0.6)) / 255, 0.6 * shutter * 60 * light_level
    assert picture.mean() == pytest.approx(charge, abs=0.002)
    assert picture.std() == pytest.approx(np.sqrt(0.04**2 * charge + 0.01**2), rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_automatic_exposure_suits_the_room_and_burns_the_window(seed):
    camera, room = ColourCamera.random(np.random.default_rng(seed)), grey(0.3)
    room[:20, :30] = 10
    picture = expose(camera, room)
    assert 60 < picture[30:].mean() < 180
    assert picture[:15, :25].min() == 255
    assert expose(camera, 8 * room).mean() == pytest.approx(picture.mean(), abs=2)
    locked = camera.metered(room)
    np.testing.assert_array_equal(expose(locked, room), picture)
    assert expose(locked, 2 * room)[30:].mean() > picture[30:].mean() + 20


def test_vignetting_and_white_balance():
    camera = ColourCamera(shot_noise=0, read_noise=0, gamma=1, vignetting=0.5, white_balance=(2, 1, 0.5))
    picture = expose(camera, grey(0.4))
    np.testing.assert_allclose(picture[30, 40], [204, 102, 51], atol=1)
    np.testing.assert_allclose(picture[0, 0], [102, 51, 26], atol=4)


def test_bad_exposures_are_refused():
    with pytest.raises(InputError, match="at least one"):
        expose(ColourCamera())
    with pytest.raises(InputError, match="list of"):
        expose(ColourCamera(), *grey(1))
    with pytest.raises(InputError, match="shutter"):
        ColourCamera(shutter=0)
