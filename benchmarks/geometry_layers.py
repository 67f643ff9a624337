"""Forward plus backward time of depth warping and per-pixel SE(3), beside kornia and pypose, at 640 x 480.

pip install kornia pypose; python benchmarks/geometry_layers.py
"""

import sys

import kornia
import pypose
import torch
from kornia.geometry.liegroup import Se3
from timing import compare

from wholeroom import geometry

WIDTH, HEIGHT = 640, 480


def differentiated(function, *inputs):
    def run():
        leaves = [tensor.detach().requires_grad_() for tensor in inputs]
        result = function(*leaves)
        result.square().sum().backward()
        return result.detach()

    return run


def main() -> int:
    torch.manual_seed(0)
    print(f"torch {torch.__version__} on {torch.get_num_threads()} thread(s), ", end="")
    print(f"kornia {kornia.__version__}, pypose {pypose.__version__}")
    image, depth = torch.rand(1, 3, HEIGHT, WIDTH), 2 + torch.rand(1, HEIGHT, WIDTH)
    pose = geometry.se3_exp(torch.tensor([[0.03, -0.02, 0.02, 0.01, 0.02, -0.01]]))
    matrix = torch.tensor([[[525, 0, 319.5], [0, 525, 239.5], [0, 0, 1]]])
    warps = {
        "wholeroom": lambda image, depth, pose: geometry.warp_by_depth(image, depth, pose, matrix)[0],
        "kornia": lambda image, depth, pose: kornia.geometry.warp_frame_depth(
            image, depth[:, None], pose, matrix
        ),
    }
    twists, points = 0.3 * torch.randn(HEIGHT * WIDTH, 6), torch.randn(HEIGHT * WIDTH, 3)
    fields = {
        "wholeroom": geometry.se3_act,
        "kornia": lambda twists, points: Se3.exp(twists) * points,
        "pypose": lambda twists, points: pypose.se3(twists).Exp().Act(points),
    }
    missed = False
    for title, rivals, inputs, inside, target in (
        (
            "Depth warping, by image, depth and pose",
            warps,
            (image, depth, pose),
            (..., slice(40, -40), slice(40, -40)),
            1.5,
        ),
        ("Per-pixel SE(3), by twists and points", fields, (twists, points), ..., 2),
    ):
        runs = {name: differentiated(function, *inputs) for name, function in rivals.items()}
        ours, *others = (run()[inside] for run in runs.values())
        if not all(torch.allclose(ours, other, atol=2e-3) for other in others):
            sys.exit(f"{title}: the results differ.")
        print(title)
        missed |= not compare(runs, target, rounds=9)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
