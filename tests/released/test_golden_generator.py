"""A seed gives the room and the frame that it gave in 0.2.0.

That holds only within a release. After a change that is meant to alter the generator, run this file to store
them again, and say so in the changelog.
"""

from pathlib import Path

import numpy as np

from wholeroom import synth
from wholeroom.cameras import Pinhole
from wholeroom.synth.colour_camera import ColourCamera
from wholeroom.synth.depth_sensors import measure

GOLDEN = Path(__file__).with_name("golden") / "generator.npz"


def generated_frame():
    # Without clutter, whose physics is chaotic: another CPU's rounding could topple something.
    scene = synth.generate_room(7, room_type="bedroom", clutter=False)
    renderer, camera, rng = synth.Renderer(scene), Pinhole.from_fov(70, 96, 72), np.random.default_rng(0)
    room_from_camera = synth.random_viewpoint(scene, renderer, camera, rng)
    view = renderer.view(camera, room_from_camera, rng)
    reflectance, rng = view.albedo.mean(-1).clip(0, 1), np.random.default_rng(1)
    return {
        "room_from_camera": room_from_camera,
        "labels": view.labels,
        "instances": view.instances,
        "depth": view.depth.astype(np.float16),
        "kinect": measure("kinect", view.depth, view.normals, reflectance, view.glass, camera, rng).astype(
            np.float16
        ),
        "rgb": ColourCamera(gain=None).expose([view.irradiance], np.random.default_rng(2)),
    }


def test_a_seeded_frame():
    found, stored = generated_frame(), np.load(GOLDEN)
    assert len(np.unique(stored["labels"])) >= 4
    np.testing.assert_allclose(found["room_from_camera"], stored["room_from_camera"], atol=1e-5)
    for name, tolerance in {"labels": 0, "instances": 0, "depth": 0.005, "kinect": 0.005, "rgb": 3}.items():
        assert np.mean(np.abs(found[name].astype(float) - stored[name]) <= tolerance) > 0.99, name


if __name__ == "__main__":
    np.savez_compressed(GOLDEN, **generated_frame())
