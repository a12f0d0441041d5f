"""Works along the way that hair runs: finds it, combs along it, and draws strands in it."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import Size, blur, resize, size_of, spread
from ..imaging.sampling import read_at


def structure(grey: Tensor) -> Tensor:
    """[1, 3, H, W] from a [1, 1, H, W] picture: the cosine and sine of twice the angle across its lines, and 1,
    each times the lines' energy. Unlike angles, these can be averaged."""
    y, x = torch.gradient(grey - blur(grey, 2), dim=(2, 3))
    return torch.cat([x * x - y * y, 2 * x * y, x * x + y * y], 1)


def grain(grey: Tensor, weight: Tensor, sigma: float = 6) -> Tensor:
    """[1, 2, H, W]: the cosine and sine of twice the angle across the strands, times how well they agree on it."""
    tensor = spread(structure(grey), weight, sigma)
    return tensor[:, :2] / (tensor[:, 2:] + 1e-9)


def heading(across: Tensor, turn: Tensor | float = 0) -> Tensor:
    """[1, 2, H, W] unit vectors along the strands of a `grain`, turned by radians. Their sign means nothing."""
    angle = across[:, 1:].atan2(across[:, :1]) / 2 + turn
    return torch.cat([-angle.sin(), angle.cos()], 1)


def comb(picture: Tensor, way: Tensor, length: float) -> Tensor:
    """A [1, C, H, W] picture averaged over `length` pixels along `way`, [1, 2, H, W] vectors no longer than 1."""
    height, width = size_of(picture)
    here = F.affine_grid(torch.eye(2, 3, device=picture.device)[None], [1, 1, height, width], align_corners=False)
    pixel = torch.stack([way[:, 0] * (2 / width), way[:, 1] * (2 / height)], -1)
    passes = max(math.ceil(math.log(max(length / 1.5, 1), 3)), 1)
    for index in range(passes):
        step = length / 3 ** (passes - index)
        ahead, behind = (read_at(picture, here.add(pixel, alpha=by), padding="reflection") for by in (step, -step))
        picture = ahead.add_(behind).add_(picture).div_(3)
    return picture


def speckle(size: Size, pitch: float, seed: int, device: torch.device) -> Tensor:
    """[1, 1, H, W] noise of about unit size, with `pitch` pixels between its values. It is the same on every device."""
    shape = (max(round(side / max(pitch, 1)), 2) for side in size)
    values = torch.randn(1, 1, *shape, generator=torch.Generator().manual_seed(seed), device="cpu")
    return resize(values.to(device), size, sharp=True)


def fibres(way: Tensor, length: float, width: float, seed: int = 0) -> Tensor:
    """[1, 1, H, W] noise of unit variance that looks like strands along `way`, gathered in locks. Sizes are pixels."""
    hairs, locks = (speckle(size_of(way), pitch, seed + i, way.device) for i, pitch in enumerate((width, 3.5 * width)))
    drawn = comb(hairs + 0.35 * locks, way, length)
    return drawn / (blur(drawn.square(), 8 * width) + 1e-6).sqrt()
