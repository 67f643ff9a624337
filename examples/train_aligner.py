"""Train the siamese predict-update-warp aligner on generated pairs. Its error falls with each iteration.

python examples/train_aligner.py [--steps 500]     needs the `synth` extra; about a minute on one core
"""

import argparse
from dataclasses import replace

import cv2
import numpy as np
import torch

from wholeroom import geometry
from wholeroom.cameras import Pinhole
from wholeroom.synth import Renderer, generate_room, random_viewpoint
from wholeroom.synth.colour_camera import ColourCamera
from wholeroom.volume.surface import resample_depth

CAMERA = Pinhole.from_fov(65, 64, 48)
SHAKE = np.array([0.04, 0.04, 0.04, 0.03, 0.03, 0.03])  # of a view about its spot: metres, radians
VIEWS = 4  # from each spot: two under the room's own lights, then two under changed ones


def relit(scene, rng):
    """Another time of day: each lamp and window gets another strength and colour, and the lamps move."""
    lights = [
        replace(
            light,
            centre=light.centre + np.append(rng.normal(0, 0.5, 2), 0) * light.every_way,
            intensity=light.intensity * np.exp(rng.normal(0, 1.5) + rng.normal(0, 0.3, 3)),
        )
        for light in scene.lights
    ]
    return replace(scene, lights=lights)


def photograph(seeds, spots):
    """Images (N, VIEWS, 3, H, W), depth (N, VIEWS, H, W) and `spot_from_camera` (N, VIEWS, 4, 4)."""
    views, large = [], CAMERA.resized(2 * CAMERA.width, 2 * CAMERA.height)
    for seed in seeds:
        scene, rng = generate_room([seed, 0]), np.random.default_rng(seed)
        renderers = Renderer(scene), Renderer(relit(scene, rng))
        for _ in range(spots):
            spot = random_viewpoint(scene, renderers[0], CAMERA, rng)
            lenses = [replace(ColourCamera.random(rng), blur=0) for _ in renderers]
            for index in range(VIEWS):
                shift = geometry.se3_exp(torch.tensor(rng.normal(0, SHAKE))).numpy()
                view = renderers[index // 2].view(large, spot @ shift, rng)
                light = cv2.resize(view.irradiance, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
                image = lenses[index // 2].expose([light], rng).transpose(2, 0, 1) / 255
                views.append((image, resample_depth(view.depth, CAMERA.width, CAMERA.height), shift))
    return [
        torch.tensor(np.array(part)).float().unflatten(0, (-1, VIEWS)) for part in zip(*views, strict=True)
    ]


def errors(aligner, views, spots, sources, targets, iterations, tint=1.0):
    """The mean pixels between where points are put and where they belong: (1 + iterations, pairs)."""
    images, depths, poses = views
    depth, true_motion = (
        depths[spots, targets],
        geometry.invert(poses[spots, sources]) @ poses[spots, targets],
    )
    twists = aligner(images[spots, sources] * tint, images[spots, targets], depth, CAMERA, iterations)
    twists = torch.cat([torch.zeros_like(twists[:1]), twists])
    small, depth = CAMERA.resized(16, 12), depth[:, 2::4, 2::4]  # a sixteenth of the points is plenty
    wanted, valid = geometry.rigid_flow(depth, true_motion, small)
    found, _ = geometry.rigid_flow(depth, geometry.se3_exp(twists), small)
    distances = 4 * (found - wanted).norm(dim=-1)
    return (distances * valid).sum((-2, -1)) / valid.sum((-2, -1)).clamp(min=1)


def train(aligner, views, steps):
    optimiser = torch.optim.AdamW(aligner.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=steps, pct_start=0.15)
    for _ in range(steps):
        spots, sources = torch.randint(len(views[0]), (6,)), torch.randint(VIEWS, (6,))
        targets = (sources + torch.randint(1, VIEWS, (6,))) % VIEWS
        ramp = torch.nn.functional.interpolate(torch.randn(6, 1, 2, 2), (48, 64), mode="bilinear")
        loss = (
            errors(aligner, views, spots, sources, targets, 3, (0.15 * ramp).exp())[1:].add(0.3).log().mean()
        )
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(aligner.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500)
    steps = parser.parse_args().steps
    torch.manual_seed(0)
    aligner = geometry.layers.IterativeAligner()
    train(aligner, photograph(range(8), 12), steps)

    unseen = photograph(range(100, 104), 8)
    spots = torch.arange(len(unseen[0])).repeat(2)
    targets = torch.tensor([0, 1]).repeat_interleave(len(unseen[0]))
    print(f"Mean error in pixels on {len(spots)} pairs from unseen rooms, after 0 to 6 iterations")
    for name, sources in (("same light", 1 - targets), ("changed light", 2 + targets)):
        with torch.no_grad():
            print(
                f"{name:14}",
                *(f"{e:5.2f}" for e in errors(aligner, unseen, spots, sources, targets, 6).mean(1)),
            )


if __name__ == "__main__":
    main()
