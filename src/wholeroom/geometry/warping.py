"""Warping a source image onto a target's pixels: by depth and motion, by flow, or by disparity.

Flow (..., H, W, 2) is given on the target's pixels and leads to the source's: source = target + flow.
"""

import torch
from torch import Tensor

from wholeroom.cameras import Panorama
from wholeroom.geometry.fields import se2_act
from wholeroom.geometry.projection import (
    MIN_DEPTH,
    AnyCamera,
    check_size,
    image_rays,
    per_image,
    pixel_axes,
    pixel_grid,
    project_components,
)
from wholeroom.geometry.sampling import sample_components, sample_image
from wholeroom.geometry.shapes import Components, check, join


def warp_by_depth(
    source: Tensor,
    depth: Tensor,
    source_from_target: Tensor,
    camera: AnyCamera,
    source_camera: AnyCamera | None = None,
) -> tuple[Tensor, Tensor]:
    """Warp a source image into a target view whose depth is known.

    Args:
        source: The image (..., C, h, w).
        depth: The target's, (..., H, W) in metres.
        source_from_target: The motion (..., 4, 4) between the camera frames, in metres.
        camera: The target's.
        source_camera: The source's, if it differs.

    Returns:
        The image (..., C, H, W) and its validity (..., H, W). A pixel is invalid with no depth, or if its
        point is behind or beside the source. Occlusion is not tested.

    Example:
        >>> image, depth = torch.rand(3, 48, 64), torch.ones(48, 64)
        >>> warped, valid = warp_by_depth(image, depth, torch.eye(4), Pinhole.from_fov(60, 64, 48))
    """
    check("source", source, "C", "h", "w")
    source_camera = camera if source_camera is None else source_camera
    check_size("source", source, source_camera)
    pixels, usable = _reproject(depth, source_from_target, camera, source_camera)
    return sample_components(source, pixels, usable=usable, wrap=isinstance(source_camera, Panorama))


def rigid_flow(depth: Tensor, source_from_target: Tensor, camera: AnyCamera) -> tuple[Tensor, Tensor]:
    """The flow that a camera's motion gives a still scene. The arguments are those of `warp_by_depth`.

    Returns:
        Flow (..., H, W, 2) in pixels, and where it is defined (..., H, W). It is 0 with no depth or behind
        the source. In a panorama it takes the short way round.
    """
    (u, v), usable = _reproject(depth, source_from_target, camera, camera)
    columns, rows = pixel_axes(depth.shape[-2], depth.shape[-1], depth)
    across = u - columns
    if isinstance(camera, Panorama):
        across = (across + camera.width / 2) % camera.width - camera.width / 2
    return torch.where(usable[..., None], join((across, v - rows)), 0.0), usable


def warp_by_flow(source: Tensor, flow: Tensor, *, wrap: bool = False) -> tuple[Tensor, Tensor]:
    """`source` (..., C, h, w) read at each pixel plus `flow` (..., H, W, 2), and the validity (..., H, W).

    Flow is in pixels. With `wrap`, the last column adjoins the first, as in a panorama.
    """
    check("flow", flow, "H", "W", 2)
    return sample_image(source, pixel_grid(flow.shape[-3], flow.shape[-2], flow) + flow, wrap=wrap)


def affine_flow(parameters: Tensor) -> Tensor:
    """Flow (a u + b v + c, d u + e v + f) in pixels, of `parameters` (..., H, W, 6) at each pixel (u, v)."""
    check("parameters", parameters, "H", "W", 6)
    return join([slanted_plane_disparity(half) for half in parameters.split(3, -1)])


def se2_flow(twists: Tensor) -> Tensor:
    """Flow (..., H, W, 2) of SE(2) `twists` (..., H, W, 3), in pixels and radians about pixel (0, 0)."""
    check("twists", twists, "H", "W", 3)
    pixels = pixel_grid(twists.shape[-3], twists.shape[-2], twists)
    return se2_act(twists, pixels) - pixels


def warp_by_disparity(right: Tensor, disparity: Tensor) -> tuple[Tensor, Tensor]:
    """`right` (..., C, H, W) read at u - `disparity` (..., H, W), in pixels, and the validity (..., H, W)."""
    check("right", right, "C", "H", "W")
    check("disparity", disparity, "H", "W")
    columns, rows = pixel_axes(disparity.shape[-2], disparity.shape[-1], disparity)
    return sample_components(right, (columns - disparity, rows))


def slanted_plane_disparity(planes: Tensor) -> Tensor:
    """Disparity (..., H, W) in pixels, a u + b v + c, of `planes` (..., H, W, 3) at each pixel (u, v)."""
    check("planes", planes, "H", "W", 3)
    columns, rows = pixel_axes(planes.shape[-3], planes.shape[-2], planes)
    a, b, c = planes.unbind(-1)
    return a * columns + b * rows + c


def depth_from_disparity(disparity: Tensor, focal: Tensor | float, baseline: Tensor | float) -> Tensor:
    """Depth (...) in the unit of `baseline`, of `disparity` (...) and `focal` in pixels; 0 if none."""
    check("disparity", disparity)
    seen = disparity > 0
    return torch.where(seen, focal * baseline / torch.where(seen, disparity, 1.0), 0.0)


def _reproject(
    depth: Tensor, source_from_target: Tensor, camera: AnyCamera, source_camera: AnyCamera
) -> tuple[Components, Tensor]:
    """The source's column and row for each target pixel, and whether they mean anything."""
    check("source_from_target", source_from_target, 4, 4)
    x, y, z = image_rays(depth, camera)
    depth = depth.nan_to_num(0.0, 0.0, 0.0)
    point = []
    for row in source_from_target[..., None, None, :3, :].unbind(-2):
        a, b, c, shift = row.unbind(-1)
        # Turning the rays before scaling them is cheaper: a pinhole's are a row and a column until added.
        point.append(torch.addcmul(shift, a * x + (b * y + c * z), depth))
    u, v, source_depth = project_components(point, per_image(source_camera))
    return (u, v), (depth > 0) & (source_depth > MIN_DEPTH)
