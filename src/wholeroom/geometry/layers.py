"""The functions as `nn.Module`s. Layers hold settings, and no parameters unless they are handed one.

`IterativeAligner` is the exception: it is a network.
"""

from collections.abc import Callable, Mapping
from typing import Literal

from torch import Tensor, nn

from wholeroom.errors import InputError
from wholeroom.geometry import (
    distortion,
    fields,
    motion,
    projection,
    robust,
    rotation,
    sampling,
    variation,
    warping,
)
from wholeroom.geometry.aligner import IterativeAligner as IterativeAligner
from wholeroom.geometry.projection import AnyCamera

ACTIONS = {
    "se2": fields.se2_act,
    "so3": fields.so3_act,
    "se3": fields.se3_act,
    "sim3": fields.sim3_act,
    "pivot": fields.pivot_act,
}
LOSSES = {
    "huber": robust.huber,
    "cauchy": robust.cauchy,
    "geman_mcclure": robust.geman_mcclure,
    "tukey": robust.tukey,
}


class SO3(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return rotation.so3_exp(vectors)


class SE3(nn.Module):
    def forward(self, twists: Tensor) -> Tensor:
        return motion.se3_exp(twists)


class Sim3(nn.Module):
    def forward(self, twists: Tensor) -> Tensor:
        return motion.sim3_exp(twists)


class MotionField(nn.Module):
    """Moves each point by its own parameters, with the `*_act` function of `kind`."""

    def __init__(self, kind: Literal["se2", "so3", "se3", "sim3", "pivot"]) -> None:
        super().__init__()
        self.act = _choose(ACTIONS, kind)

    def forward(self, parameters: Tensor, points: Tensor) -> Tensor:
        return self.act(parameters, points)


class _WithCamera(nn.Module):
    camera: AnyCamera

    def __init__(self, camera: AnyCamera) -> None:
        super().__init__()
        _hold(self, "camera", camera)


class Projection(_WithCamera):
    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        return projection.project(points, self.camera)


class BackProjection(_WithCamera):
    def forward(self, depth: Tensor) -> Tensor:
        return projection.back_project(depth, self.camera)


class DepthWarp(_WithCamera):
    def forward(self, source: Tensor, depth: Tensor, source_from_target: Tensor) -> tuple[Tensor, Tensor]:
        return warping.warp_by_depth(source, depth, source_from_target, self.camera)


class Distortion(nn.Module):
    coefficients: Tensor

    def __init__(self, coefficients: Tensor) -> None:
        super().__init__()
        _hold(self, "coefficients", coefficients)

    def forward(self, points: Tensor) -> Tensor:
        return distortion.distort(points, self.coefficients)


class AffineWarp(nn.Module):
    """The 2D spatial transformer; the result has the source's size."""

    def forward(self, source: Tensor, source_from_target: Tensor) -> tuple[Tensor, Tensor]:
        return sampling.sample_image(source, sampling.affine_grid(source_from_target, *source.shape[-2:]))


class FlowWarp(nn.Module):
    def forward(self, source: Tensor, flow: Tensor) -> tuple[Tensor, Tensor]:
        return warping.warp_by_flow(source, flow)


class AffineFlow(nn.Module):
    def forward(self, parameters: Tensor) -> Tensor:
        return warping.affine_flow(parameters)


class DisparityWarp(nn.Module):
    def forward(self, right: Tensor, disparity: Tensor) -> tuple[Tensor, Tensor]:
        return warping.warp_by_disparity(right, disparity)


class SlantedPlaneDisparity(nn.Module):
    def forward(self, planes: Tensor) -> Tensor:
        return warping.slanted_plane_disparity(planes)


class VolumeTransformer(nn.Module):
    def __init__(
        self, source_grid: sampling.VoxelGrid, target_grid: sampling.VoxelGrid | None = None
    ) -> None:
        super().__init__()
        self.source_grid, self.target_grid = source_grid, target_grid

    def forward(self, volume: Tensor, source_from_target: Tensor) -> tuple[Tensor, Tensor]:
        return sampling.transform_volume(volume, source_from_target, self.source_grid, self.target_grid)


class RobustLoss(nn.Module):
    """The mean loss of the residuals where `valid`, which broadcasts to them; 0 if there are none."""

    def __init__(
        self, kind: Literal["huber", "cauchy", "geman_mcclure", "tukey"], scale: float | None = None
    ) -> None:
        super().__init__()
        self.loss, self.scale = _choose(LOSSES, kind), scale

    def forward(self, residuals: Tensor, valid: Tensor | None = None) -> Tensor:
        if valid is not None:
            residuals = residuals.masked_select(valid)
        losses = self.loss(residuals) if self.scale is None else self.loss(residuals, self.scale)
        return losses.sum() / max(losses.numel(), 1)


class TVDenoise(nn.Module):
    weight: Tensor | float

    def __init__(self, weight: Tensor | float, iterations: int = 100) -> None:
        super().__init__()
        _hold(self, "weight", weight)
        self.iterations = iterations

    def forward(self, image: Tensor, confidence: Tensor | None = None) -> Tensor:
        return variation.tv_denoise(image, self.weight, confidence, iterations=self.iterations)


class TVInpaint(nn.Module):
    def __init__(self, iterations: int = 200) -> None:
        super().__init__()
        self.iterations = iterations

    def forward(self, image: Tensor, known: Tensor) -> Tensor:
        return variation.tv_inpaint(image, known, iterations=self.iterations)


def _choose(functions: Mapping[str, Callable[..., Tensor]], kind: str) -> Callable[..., Tensor]:
    if kind not in functions:
        raise InputError(f"Unknown kind {kind!r}. Choose from {', '.join(functions)}.")
    return functions[kind]


def _hold(module: nn.Module, name: str, value: object) -> None:
    """Keep a value so that a tensor follows `.to()` and a Parameter is learned."""
    if isinstance(value, Tensor) and not isinstance(value, nn.Parameter):
        module.register_buffer(name, value)
    else:
        setattr(module, name, value)
