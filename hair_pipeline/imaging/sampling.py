"""Reads a picture between its pixels."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

_SHARED = 1 << 16  # pixels above which threads repay the copy that joins their work


def read_at(picture: Tensor, grid: Tensor, mode: str = "bilinear", padding: str = "zeros") -> Tensor:
    """[B, C, h, w] values of a [B, C, H, W] picture at [B, h, w, 2] positions, which are -1 and 1 at its edges."""
    batch, height, width, _ = grid.shape
    rows = math.ceil(height / torch.get_num_threads())
    if picture.device.type != "cpu" or batch > 1 or rows == height or height * width <= _SHARED:
        return F.grid_sample(picture, grid, mode, padding, align_corners=False)
    # A CPU gives each picture of a batch one thread, so bands of rows pose as a batch.
    spare = -height % rows
    bands = (F.pad(grid, (0, 0, 0, 0, 0, spare)) if spare else grid)[0].unflatten(0, (-1, rows))
    *whole, last = read_at(picture.expand(len(bands), -1, -1, -1), bands, mode, padding).split(1)
    return torch.cat([*whole, last[:, :, : rows - spare]], 2)
