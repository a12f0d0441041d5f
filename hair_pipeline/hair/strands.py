"""Works along the way that hair runs: finds it, combs along it, and draws strands in it."""

import torch
from torch import Tensor

from ..imaging.filters import Size, blur, resize, spread
from ..imaging.orientation import structure_tensor


def grain(grey: Tensor, weight: Tensor, sigma: float = 6) -> Tensor:
    """[1, 2, H, W]: the cosine and sine of twice the angle across the strands, times how well they agree on it."""
    tensor = spread(structure_tensor(grey - blur(grey, 2)), weight, sigma)
    return tensor[:, :2] / (tensor[:, 2:] + 1e-9)


def speckle(size: Size, pitch: float, seed: int, device: torch.device) -> Tensor:
    """[1, 1, H, W] noise of about unit size, with `pitch` pixels between its values. It is the same on every device."""
    shape = (max(round(side / max(pitch, 1)), 2) for side in size)
    values = torch.randn(1, 1, *shape, generator=torch.Generator().manual_seed(seed % 2**64), device="cpu")
    return resize(values.to(device), size, sharp=True)
