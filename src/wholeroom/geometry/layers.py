"""The functions as `nn.Module`s. Layers hold settings, and no parameters unless they are handed one.

`IterativeAligner` is the exception: it is a network.
"""

from typing import Literal, get_args

from torch import Tensor, nn

from wholeroom.errors import InputError
from wholeroom.geometry import distortion, fields, motion, robust, rotation, sampling, variation, warping
from wholeroom.geometry.aligner import IterativeAligner as IterativeAligner
from wholeroom.geometry.projection import AnyCamera, back_project, project

Action = Literal["se2", "so3", "se3", "sim3", "pivot"]
Loss = Literal["huber", "cauchy", "geman_mcclure", "tukey"]


class SO3(nn.Module):
    """`so3_exp` as a layer."""

    forward = staticmethod(rotation.so3_exp)


class SE3(nn.Module):
    """`se3_exp` as a layer."""

    forward = staticmethod(motion.se3_exp)


class Sim3(nn.Module):
    """`sim3_exp` as a layer."""

    forward = staticmethod(motion.sim3_exp)


class MotionField(nn.Module):
    """Moves each point by its own parameters, with the `*_act` function of `kind`."""

    def __init__(self, kind: Action) -> None:
        super().__init__()
        self.act = getattr(fields, f"{_checked(kind, Action)}_act")

    def forward(self, parameters: Tensor, points: Tensor) -> Tensor:
        return self.act(parameters, points)


class _WithCamera(nn.Module):
    camera: AnyCamera

    def __init__(self, camera: AnyCamera) -> None:
        super().__init__()
        _hold(self, "camera", camera)


class Projection(_WithCamera):
    """`project` through a fixed or learned `camera`."""

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        return project(points, self.camera)


class BackProjection(_WithCamera):
    """`back_project` through a fixed or learned `camera`."""

    def forward(self, depth: Tensor) -> Tensor:
        return back_project(depth, self.camera)


class DepthWarp(_WithCamera):
    """`warp_by_depth` with one fixed or learned `camera`."""

    def forward(self, source: Tensor, depth: Tensor, source_from_target: Tensor) -> tuple[Tensor, Tensor]:
        return warping.warp_by_depth(source, depth, source_from_target, self.camera)


class Distortion(nn.Module):
    """`distort` with fixed or learned `coefficients` (..., 4, 5 or 8)."""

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
    """`warp_by_flow` as a layer."""

    forward = staticmethod(warping.warp_by_flow)


class AffineFlow(nn.Module):
    """`affine_flow` as a layer."""

    forward = staticmethod(warping.affine_flow)


class DisparityWarp(nn.Module):
    """`warp_by_disparity` as a layer."""

    forward = staticmethod(warping.warp_by_disparity)


class SlantedPlaneDisparity(nn.Module):
    """`slanted_plane_disparity` as a layer."""

    forward = staticmethod(warping.slanted_plane_disparity)


class VolumeTransformer(nn.Module):
    """`transform_volume` between two fixed grids."""

    def __init__(
        self, source_grid: sampling.VoxelGrid, target_grid: sampling.VoxelGrid | None = None
    ) -> None:
        super().__init__()
        self.source_grid, self.target_grid = source_grid, target_grid

    def forward(self, volume: Tensor, source_from_target: Tensor) -> tuple[Tensor, Tensor]:
        return sampling.transform_volume(volume, source_from_target, self.source_grid, self.target_grid)


class RobustLoss(nn.Module):
    """The mean loss of the residuals where `valid`, which broadcasts to them; 0 if there are none.

    Example:
        >>> RobustLoss("huber", scale=1.0)(torch.tensor([1.0, 3.0]), torch.tensor([True, False]))
        tensor(0.5000)
    """

    def __init__(self, kind: Loss, scale: float | None = None) -> None:
        super().__init__()
        self.loss, self.scale = getattr(robust, _checked(kind, Loss)), scale

    def forward(self, residuals: Tensor, valid: Tensor | None = None) -> Tensor:
        if valid is not None:
            residuals = residuals.masked_select(valid)
        losses = self.loss(residuals) if self.scale is None else self.loss(residuals, self.scale)
        return losses.sum() / max(losses.numel(), 1)


class TVDenoise(nn.Module):
    """`tv_denoise` with a fixed or learned `weight`."""

    weight: Tensor | float

    def __init__(self, weight: Tensor | float, iterations: int = 100) -> None:
        super().__init__()
        _hold(self, "weight", weight)
        self.iterations = iterations

    def forward(self, image: Tensor, confidence: Tensor | None = None) -> Tensor:
        return variation.tv_denoise(image, self.weight, confidence, iterations=self.iterations)


class TVInpaint(nn.Module):
    """`tv_inpaint` with a fixed count of `iterations`."""

    def __init__(self, iterations: int = 200) -> None:
        super().__init__()
        self.iterations = iterations

    def forward(self, image: Tensor, known: Tensor) -> Tensor:
        return variation.tv_inpaint(image, known, iterations=self.iterations)


def _checked(kind: str, literal: object) -> str:
    if kind not in get_args(literal):
        raise InputError(f"Unknown `kind` {kind!r}. Choose from {', '.join(get_args(literal))}.")
    return kind


def _hold(module: nn.Module, name: str, value: object) -> None:
    """Keep a value so that a tensor follows `.to()` and a Parameter is learned."""
    if isinstance(value, Tensor) and not isinstance(value, nn.Parameter):
        module.register_buffer(name, value)
    else:
        setattr(module, name, value)
