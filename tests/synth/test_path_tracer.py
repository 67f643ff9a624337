import sys

import numpy as np
import pytest
from box_rooms import box, cast, pose, scene_of, sheet

from wholeroom.cameras import Panorama, Pinhole, pixel_rays
from wholeroom.errors import InputError
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.path_tracer import PathTracer
from wholeroom.synth.scene import Light

photoreal = pytest.mark.usefixtures("mitsuba")

SMALL = Pinhole.from_fov(40, 16, 16)
LOOK_DOWN = pose((0, 0, 3), (180, 0, 0))


def render(scene, camera=SMALL, room_from_camera=LOOK_DOWN, samples=16, seed=0, denoise=False, **options):
    tracer = PathTracer(scene, samples, denoise=denoise, **options)
    return tracer.irradiance(camera, room_from_camera, np.random.default_rng(seed))


def level_sheet(material, z=0, half=5):
    return sheet([(-half, -half, z), (half, -half, z), (half, half, z), (-half, half, z)], material)


def lamp(z, size=0.01, every_way=False):
    return Light(np.array([0, 0, z]), np.array([0, size, 0]), np.array([size, 0, 0]), np.ones(3), every_way)


@photoreal
@pytest.mark.parametrize(
    "camera",
    [
        Pinhole(60, 60, 35, 41, 96, 64),
        Pinhole(50, 70, 55, 28, 96, 64),
        Pinhole(60, -60, 48, 30, 96, 64),
        Panorama(192, 96),
    ],
)
def test_pixels_line_up_with_the_camera_model(camera):
    boxes = [((0.2, 2, 0.9), (1.1, 2.5, 1.7)), ((-0.9, 2, 0.6), (-0.3, 3, 1.2)), ((-1, -2, 1), (0, -1, 2))]
    scene = scene_of(
        box(*bounds, Material(tuple(np.eye(3)[i]), emission=1)) for i, bounds in enumerate(boxes)
    )
    where = pose((0.1, 0.2, 1.3), (-95, 6, 4))
    image = render(scene, camera, where)
    fine = cast(boxes, camera.resized(4 * camera.width, 4 * camera.height), where)[1]
    ground_truth = (
        (fine[..., None] == np.arange(3)).reshape(camera.height, 4, camera.width, 4, 3).mean((1, 3))
    )
    assert image.dtype == np.float32
    assert np.abs(image - ground_truth).mean() < 0.004
    for channel in np.flatnonzero(ground_truth.any((0, 1))):
        found, wanted = (
            (np.indices(each.shape) * each).sum((1, 2)) / each.sum()
            for each in (image[..., channel], ground_truth[..., channel])
        )
        np.testing.assert_allclose(found, wanted, atol=0.15)


@photoreal
@pytest.mark.parametrize("every_way", [False, True])
def test_an_unseen_light_obeys_the_inverse_square_and_passes_glass(every_way):
    floor, lights = level_sheet(Material((0.8, 0.4, 0.2))), [lamp(2, 0.3, every_way)]
    lit = render(scene_of([floor], lights=lights))[7:9, 7:9].mean((0, 1))
    np.testing.assert_allclose(lit, np.array([0.8, 0.4, 0.2]) / 4, rtol=0.03)
    glazed = render(scene_of([floor, level_sheet(Material(glass=True), 1)], lights=lights), samples=64)
    assert 0.75 < glazed[6:10, 6:10, 0].mean() / lit[0] < 1


@photoreal
def test_a_flat_light_is_dark_from_behind():
    ceiling, look_up = level_sheet(Material(), 3), pose((0, 0, 1))
    assert not render(scene_of([ceiling], lights=[lamp(2)]), SMALL, look_up).any()
    assert render(scene_of([ceiling], lights=[lamp(2, every_way=True)]), SMALL, look_up).min() > 0.1


@photoreal
@pytest.mark.parametrize("side", [1, -1])
def test_textures_are_upright_linear_and_glow_on_both_sides(side):
    texture = np.zeros((256, 256, 3), np.uint8)
    texture[:128, :128] = 188  # half as bright as white, at small u and large v
    scene = scene_of([level_sheet(Material((1, 0.5, 1), texture, emission=2))])
    image = render(scene, SMALL, pose((0, 0, 3 * side), (90 + 90 * side, 0, 0)))[::side]
    np.testing.assert_allclose(image[3, 3], [1, 0.5, 1], atol=0.02)
    assert not image[9:].any()
    assert not image[:, 9:].any()


@photoreal
def test_outdoors_lies_in_the_room_frame_and_shows_in_a_mirror():
    polar, azimuth = (np.indices((64, 128)) + 0.5) * np.pi / 64
    azimuth -= np.pi
    directions = np.dstack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)])
    scene = scene_of([level_sheet(Material(gloss=1), half=500)], outdoors=(1 + directions).astype(np.float32))
    camera, where = Panorama(64, 32), pose((0, 0, 1), (-90, 0, 30))
    expected = pixel_rays(camera) @ where[:3, :3].T
    expected[..., 2] = np.abs(expected[..., 2])
    assert np.abs(render(scene, camera, where) - 1 - expected).mean() < 0.015


@photoreal
def test_denoising_nears_the_converged_picture_and_a_seed_fixes_it():
    things = [box((-2, -2, 0), (2, 2, 3.5), Material((0.7, 0.6, 0.5)))]
    things.append(box((0, 0, 0), (0.6, 0.5, 1), Material((0.2, 0.3, 0.8), gloss=0.3)))
    scene, camera = scene_of(things, lights=[lamp(2.5, 0.5)]), Pinhole.from_fov(60, 48, 32)
    ground_truth, noisy = render(scene, camera, samples=128), render(scene, camera, samples=2, seed=1)
    clean, again, other = (render(scene, camera, samples=2, seed=seed, denoise=True) for seed in (1, 1, 2))
    assert np.abs(clean - ground_truth).mean() < 0.5 * np.abs(noisy - ground_truth).mean()
    np.testing.assert_array_equal(clean, again)
    assert (clean != other).any()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mitsuba", None)
    with pytest.raises(InputError, match=r'pip install "wholeroom\[photoreal\]"'):
        PathTracer(scene_of([]))
