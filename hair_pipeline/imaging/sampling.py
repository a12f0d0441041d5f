"""Reads and writes a picture between its pixels."""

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


def splatted(points: Tensor, weights: Tensor, size: tuple[int, int]) -> Tensor:
    """The [1, 1, *size] picture of [N] weights, each shared among the pixels around its [N, 2] position."""
    corner = (points - 0.5).floor()
    picture = points.new_zeros(size[0] * size[1])
    for offset in ((0, 0), (0, 1), (1, 0), (1, 1)):
        pixel = corner + points.new_tensor(offset)
        share = (1 - (points - 0.5 - pixel).abs()).prod(1)
        x, y = pixel.long().unbind(1)
        picture.index_put_((y.clamp(0, size[0] - 1) * size[1] + x.clamp(0, size[1] - 1),), share * weights, True)
    return picture.view(1, 1, *size)
