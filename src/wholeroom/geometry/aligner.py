"""A siamese network that aligns two views by turns: predict an update, add it, warp, and look again."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wholeroom.cameras import Pinhole
from wholeroom.errors import InputError
from wholeroom.geometry.motion import se3_exp
from wholeroom.geometry.projection import back_project, check_size
from wholeroom.geometry.shapes import check
from wholeroom.geometry.warping import warp_by_depth

_STRIDE = 2


class IterativeAligner(nn.Module):
    """twist ← twist + f(warp(source, twist), target), from a twist of zero. It has to be trained.

    In f, one encoder describes both images, and a head turns their local correlations into a flow and its
    confidence. The update is the twist that explains this flow best, so no weight depends on the camera.

    Args:
        channels: The images' channels.
        width: The feature channels.
        radius: How far one iteration looks, in cells of two pixels.
    """

    def __init__(self, channels: int = 3, width: int = 16, radius: int = 3) -> None:
        super().__init__()
        self.radius = radius
        self.encoder = nn.Sequential(
            nn.Conv2d(channels, width, 4, _STRIDE, 1), nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1), nn.GELU(),
            nn.Conv2d(width, width, 3, padding=1),
        )  # fmt: skip
        self.head = nn.Sequential(
            nn.Conv2d((2 * radius + 1) ** 2, 2 * width, 1), nn.GELU(),
            nn.Conv2d(2 * width, width, 3, padding=1), nn.GELU(),
            nn.Conv2d(width, 3, 1),
        )  # fmt: skip

    def forward(
        self, source: Tensor, target: Tensor, depth: Tensor, camera: Pinhole, iterations: int = 4
    ) -> Tensor:
        """The twist after each iteration, (iterations, ..., 6). Its `se3_exp` is `source_from_target`.

        The images (..., C, H, W) are 0 to 1, and `depth` (..., H, W) is the target's, in metres.
        """
        check("target", target, "C", "H", "W")
        check_size("target", target, camera)
        batch = target.shape[:-3]
        if source.shape != target.shape or depth.shape != (*batch, *target.shape[-2:]) or iterations < 1:
            raise InputError(
                f"Got source {tuple(source.shape)}, target {tuple(target.shape)}, depth {tuple(depth.shape)} "
                f"and {iterations} iterations. Give images of one shape, depth without their channel axis, "
                "and at least one iteration."
            )
        source, target = (_normalised(image.reshape(-1, *image.shape[-3:])) for image in (source, target))
        depth = depth.reshape(-1, *depth.shape[-2:])
        fixed, jacobian = self._encode(target), _flow_jacobian(depth, camera)
        twists = [depth.new_zeros(len(depth), 6)]
        for _ in range(iterations):
            warped, valid = warp_by_depth(source, depth, se3_exp(twists[-1].detach()), camera)
            flow, confidence = self.head(self._correlate(fixed, self._encode(warped))).split([2, 1], 1)
            weights = confidence.sigmoid() * _cells(valid[:, None].to(depth.dtype)).floor()
            twists.append(twists[-1].detach() + _least_squares(jacobian, _STRIDE * flow, weights))
        return torch.stack(twists[1:]).reshape(iterations, *batch, 6)

    def _encode(self, image: Tensor) -> Tensor:
        return functional.normalize(self.encoder(image), dim=1)

    def _correlate(self, fixed: Tensor, moving: Tensor) -> Tensor:
        (height, width), side = fixed.shape[-2:], 2 * self.radius + 1
        moving = functional.pad(moving, (self.radius,) * 4)
        shifts = (moving[..., v : v + height, u : u + width] for v in range(side) for u in range(side))
        scores = torch.stack([(fixed * shifted).sum(1) for shifted in shifts], 1)
        return 4 * (scores - scores.mean(1, keepdim=True))


def _normalised(image: Tensor) -> Tensor:
    return (image - image.mean((-2, -1), keepdim=True)) / (image.std((-2, -1), keepdim=True) + 0.02)


def _cells(image: Tensor) -> Tensor:
    return functional.avg_pool2d(image, _STRIDE)


def _flow_jacobian(depth: Tensor, camera: Pinhole) -> Tensor:
    """Each cell's flow in pixels for a small twist: (B, 2 h w, 6)."""
    x, y, _ = back_project(torch.ones_like(depth), camera).unbind(-1)
    inverse, zero = torch.where(depth > 0, 1 / depth.clamp(min=1e-3), 0.0), torch.zeros_like(depth)
    across = camera.fx * torch.stack([inverse, zero, -x * inverse, -x * y, 1 + x * x, -y], 1)
    down = camera.fy * torch.stack([zero, inverse, -y * inverse, -1 - y * y, x * y, x], 1)
    return torch.cat([_cells(across).flatten(2), _cells(down).flatten(2)], 2).mT


def _least_squares(jacobian: Tensor, flow: Tensor, weights: Tensor) -> Tensor:
    weighted = jacobian.mT * weights.expand_as(flow).flatten(1)[:, None]
    normal = weighted @ jacobian
    # A sideways step looks much like a turn, so a little damping keeps the two from trading noise.
    damping = 1e-4 * normal.diagonal(dim1=-2, dim2=-1).mean(-1) + 1e-3
    identity = torch.eye(6, dtype=normal.dtype, device=normal.device)
    damped = normal + damping[:, None, None] * identity
    return torch.linalg.solve(damped, weighted @ flow.flatten(1)[..., None])[..., 0]
