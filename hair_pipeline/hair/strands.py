"""The structure of hair: its bands of detail, the way that it runs, and noise to draw strands with."""

import torch
from torch import Tensor

from ..imaging.filters import Size, blur, blur_within, resize, size_of, spread
from ..imaging.orientation import structure_tensor

_STRANDS, _LOCKS = 2.5, 9  # canvas pixels: smaller things are strands, then come locks, then light and shade


def bands(light: Tensor, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A [1, C, H, W] logarithm of hair as its shading and its locks, and its strands.

    The first two are in canvas pixels, as is the [1, 1, h, w] `weight` that picks the hair.
    """
    small = resize(light, size_of(weight))
    broad, locks = spread(small, weight, _LOCKS), blur_within(small, weight + 1e-3, _STRANDS)
    return broad, locks - broad, light - resize(locks, size_of(light))


def grain(grey: Tensor, weight: Tensor, sigma: float = 6) -> Tensor:
    """[1, 2, H, W]: the cosine and sine of twice the angle across the strands, times how well they agree on it."""
    tensor = spread(structure_tensor(grey - blur(grey, 2)), weight, sigma)
    return tensor[:, :2] / (tensor[:, 2:] + 1e-9)


def along_grain(across: Tensor) -> Tensor:
    """[1, 2, H, W] unit vectors along the strands of a `grain`. They point down."""
    angle = across[:, 1:].atan2(across[:, :1]) / 2 + torch.pi / 2
    return torch.cat([angle.cos(), angle.sin()], 1)


def speckle(size: Size, pitch: float, seed: int, device: torch.device) -> Tensor:
    """[1, 1, H, W] noise of about unit size, with `pitch` pixels between its values. It is the same on every device."""
    shape = (max(round(side / max(pitch, 1)), 2) for side in size)
    values = torch.randn(1, 1, *shape, generator=torch.Generator().manual_seed(seed % 2**64), device="cpu")
    return resize(values.to(device), size, sharp=True)
