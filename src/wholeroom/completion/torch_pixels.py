"""`on_pixels` in torch, for a batch on a device."""

import torch
from torch import Tensor


def on_pixels(
    depth: Tensor, cell_depth: Tensor, probabilities: Tensor, *, ring: bool
) -> tuple[Tensor, Tensor]:
    """For depth (B, H, W), and a reading's depth (B, h, w) and probabilities (B, h, w, 11).

    `ring` joins the last column to the first, as in a panorama.
    """
    _, rows, columns = cell_depth.shape
    (above, down), (left, across) = _between(depth, 1, rows), _between(depth, 2, columns)
    tolerance = (0.04 * depth) ** 2 + 1e-12
    shares = depth.new_zeros(*depth.shape, probabilities.shape[-1])
    cells, most = torch.zeros_like(depth, dtype=torch.long), torch.full_like(depth, -1)
    for row, by_row in ((above, 1 - down), (above + 1, down)):
        for column, by_column in ((left, 1 - across), (left + 1, across)):
            cell = row.clamp(0, rows - 1)[:, None] * columns
            cell = cell + (column % columns if ring else column.clamp(0, columns - 1))
            alike = tolerance / (tolerance + (depth - cell_depth.flatten(1)[:, cell]) ** 2)
            weight = by_row[:, None] * by_column * torch.where(depth > 0, alike, 1)
            shares.addcmul_(probabilities.flatten(1, 2)[:, cell], weight[..., None])
            cells, most = torch.where(weight > most, cell, cells), torch.maximum(weight, most)
    return (shares.argmax(-1) + 1).to(torch.uint8), cells


def _between(depth: Tensor, axis: int, cells: int) -> tuple[Tensor, Tensor]:
    """For each pixel along an axis: the cell before it, from -1, and how far it is towards the next."""
    pixels = depth.shape[axis]
    place = (torch.arange(pixels, dtype=torch.float64, device=depth.device) + 0.5) * cells / pixels + 0.5
    return place.long() - 1, place.frac().float()
