"""Recover optical flow and disparity with no labels, by a photometric loss through the warping layers.

python examples/unsupervised_flow.py [-o picture.png]     needs the `synth` extra; ground truth only scores
"""

import argparse

import cv2
import numpy as np
import torch
from torch.nn import functional

from wholeroom import geometry
from wholeroom.cameras import Pinhole
from wholeroom.geometry import layers
from wholeroom.synth import Renderer, generate_room, random_viewpoint
from wholeroom.synth.colour_camera import ColourCamera
from wholeroom.synth.flow import optical_flow

CAMERA = Pinhole.from_fov(65, 160, 120)
STEP = (0.06, -0.02, 0.08, 0.01, 0.03, 0.02)  # a twist
BASELINE = 0.12


def recover(source, target, warp, channels):
    """The field (H, W, channels) with which `warp` turns `source` into `target`, from coarse to fine."""
    photometric, smooth = layers.RobustLoss("cauchy", 0.02), layers.RobustLoss("huber", 0.05)
    field = torch.zeros(1, channels, 1, 1)
    for shrink in (8, 4, 2, 1):
        small_source, small_target = (functional.avg_pool2d(image, shrink) for image in (source, target))
        field = 2 * functional.interpolate(field.detach(), small_target.shape[1:], mode="bilinear")
        # A coarse correction beside the field lets whole regions move together.
        parts = field.requires_grad_(), torch.zeros(1, channels, 4, 5, requires_grad=True)
        optimiser = torch.optim.Adam(parts, 0.05)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 200)
        for _ in range(200):
            field = parts[0] + functional.interpolate(parts[1], parts[0].shape[2:], mode="bilinear")
            warped, valid = warp(small_source, field[0].permute(1, 2, 0).squeeze(-1))
            roughness = smooth(field.diff(dim=-1)) + smooth(field.diff(dim=-2))
            optimiser.zero_grad()
            (1e3 * photometric(warped - small_target, valid) + 7 * roughness).backward()
            optimiser.step()
            schedule.step()
    return field[0].detach().permute(1, 2, 0).numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", help="a picture: the image, then ground truth and result for each task"
    )
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    scene, rng = generate_room([arguments.seed, 0]), np.random.default_rng(arguments.seed)
    renderer, large = Renderer(scene), CAMERA.resized(2 * CAMERA.width, 2 * CAMERA.height)
    pose = random_viewpoint(scene, renderer, CAMERA, rng)
    lens = ColourCamera().metered(renderer.view(CAMERA, pose, rng).irradiance)

    def photograph(room_from_camera):
        rgb = lens.expose([renderer.view(large, room_from_camera, rng).irradiance], rng)
        image = functional.avg_pool2d(torch.tensor(rgb).permute(2, 0, 1) / 255, 2)
        return image, renderer.view(CAMERA, room_from_camera).depth

    target, depth = photograph(pose)
    panels = [np.uint8(255 * target.permute(1, 2, 0).numpy()[..., ::-1])]
    for name, twist, warp in (
        ("flow", STEP, layers.FlowWarp()),
        ("disparity", (BASELINE, 0, 0, 0, 0, 0), layers.DisparityWarp()),
    ):
        target_from_source = geometry.se3_exp(torch.tensor(twist, dtype=torch.float64)).numpy()
        source, source_depth = photograph(pose @ target_from_source)
        true_field, visible = optical_flow(depth, CAMERA, np.linalg.inv(target_from_source), source_depth)
        true_field = true_field if name == "flow" else -true_field[..., :1]
        found = recover(source, target, warp, true_field.shape[-1])
        size, error = (
            np.linalg.norm(field, axis=-1)[visible].mean() for field in (true_field, found - true_field)
        )
        print(f"{name:10} true size {size:.2f} px, mean error {error:.2f} px")
        low, high = np.quantile(np.linalg.norm(true_field, axis=-1)[visible], (0.01, 0.99))
        for field in (true_field, found):
            shade = np.interp(np.linalg.norm(field, axis=-1), (low, high), (0, 255))
            panels.append(cv2.applyColorMap(shade.astype(np.uint8), cv2.COLORMAP_VIRIDIS))
    if arguments.output:
        cv2.imwrite(arguments.output, np.hstack(panels))


if __name__ == "__main__":
    main()
