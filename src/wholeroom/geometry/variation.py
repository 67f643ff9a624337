"""Total-variation denoising and in-painting, as unrolled primal-dual iterations (Chambolle and Pock).

The result is differentiable in the image, the weights and the confidence, so a network can learn any of them.
"""

import torch
from torch import Tensor
from torch.nn import functional

from wholeroom.errors import InputError
from wholeroom.geometry.shapes import check

_GRADIENT_NORM = 8**0.5  # bounds the product of the two step sizes


def tv_denoise(
    image: Tensor, weight: Tensor | float, confidence: Tensor | None = None, *, iterations: int = 100
) -> Tensor:
    """The u (..., C, H, W) that minimises Σ weight |∇u| + confidence (u - image)² / 2. Channels share edges.

    Args:
        image: (..., C, H, W).
        weight: In the image's unit, about the noise's deviation. A tensor broadcasts to (..., H, W).
        confidence: (..., H, W). Where it is 0, the image is not read.
        iterations: How many steps are unrolled.

    Example:
        >>> depth = torch.rand(48, 64)
        >>> smooth = tv_denoise(depth[None], 0.03, depth > 0)[0]
    """
    check("image", image, "C", "H", "W")
    if not isinstance(weight, Tensor) and not weight > 0:
        raise InputError(f"Total variation needs a positive `weight`; got {weight}.")
    trust = _per_pixel(1.0 if confidence is None else confidence, image)
    image = _filled(image, trust > 0)
    return _iterate(image, _per_pixel(weight, image), 0.25 * trust / (1 + 0.25 * trust), 0.25, iterations)


def tv_inpaint(image: Tensor, known: Tensor, *, iterations: int = 200) -> Tensor:
    """Fill an image's holes with the values of least total variation, Σ |∇u|.

    Args:
        image: (..., C, H, W), which is also the result's shape.
        known: The mask (..., H, W) of the pixels to keep.
        iterations: How many steps are unrolled.
    """
    check("image", image, "C", "H", "W")
    mask = _per_pixel(known, image) > 0
    image = _filled(image, mask)
    # The answer does not depend on the weight, but the pace does, so the weight follows the image's contrast.
    variance = image.var((-3, -2, -1), correction=0, keepdim=True)
    weight = (variance + torch.finfo(image.dtype).eps ** 2).sqrt()
    return _iterate(image, weight, mask.to(image.dtype), 0.15, iterations)


def _per_pixel(value: Tensor | float, image: Tensor) -> Tensor:
    value = torch.as_tensor(value, dtype=image.dtype, device=image.device)
    try:
        return value.expand(*image.shape[:-3], *image.shape[-2:]).unsqueeze(-3)
    except RuntimeError:
        raise InputError(
            f"A weight or mask of shape {tuple(value.shape)} does not fit an image of {tuple(image.shape)}. "
            "Give it the image's shape without the channel axis."
        ) from None


def _iterate(image: Tensor, weight: Tensor, pull: Tensor, step: float, iterations: int) -> Tensor:
    """`pull` is the fraction of the way back to the image that each primal step ends with."""
    if iterations < 1:
        raise InputError(f"`iterations` must be at least 1; got {iterations}.")
    # The dual variables are kept in the unit ball, which puts the weight in their step.
    weight = weight.clamp(min=torch.finfo(image.dtype).eps)
    dual_step = 1 / (_GRADIENT_NORM**2 * step * weight)
    current = ahead = image
    across = down = torch.zeros_like(image)
    for _ in range(iterations):
        across = across + dual_step * functional.pad(ahead.diff(dim=-1), (0, 1))
        down = down + dual_step * functional.pad(ahead.diff(dim=-2), (0, 0, 0, 1))
        shrink = (across.square() + down.square()).sum(-3, keepdim=True).clamp(min=1).rsqrt()
        across, down = across * shrink, down * shrink
        divergence = functional.pad(weight * across, (1, 0)).diff(dim=-1)
        divergence = divergence + functional.pad(weight * down, (0, 0, 1, 0)).diff(dim=-2)
        current, last = torch.lerp(current + step * divergence, image, pull), current
        ahead = 2 * current - last
    return current


def _filled(image: Tensor, known: Tensor) -> Tensor:
    """Holes filled from ever coarser means. An iteration spreads by a pixel, too slow for a large hole."""
    image = torch.where(known, image, 0.0)
    if known.all() or max(image.shape[-2:]) == 1:
        return image
    planes = torch.cat([image, known.to(image.dtype)], -3)
    height, width = image.shape[-2:]
    halved = functional.adaptive_avg_pool2d(planes.flatten(0, -3), ((height + 1) // 2, (width + 1) // 2))
    sums, fractions = halved.unflatten(0, planes.shape[:-2]).split([image.shape[-3], 1], -3)
    coarse = _filled(sums / torch.where(fractions > 0, fractions, 1.0), fractions > 0)
    upsampled = functional.interpolate(coarse.flatten(0, -3)[None], image.shape[-2:], mode="bilinear")
    return torch.where(known, image, upsampled.reshape(image.shape))
