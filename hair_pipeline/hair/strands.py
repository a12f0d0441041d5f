"""Works along the way that hair runs: finds it, combs along it, and draws strands in it."""

import torch
from torch import Tensor

from ..imaging.filters import Size, blur, resize, size_of, spread
from ..imaging.orientation import structure_tensor
from ..imaging.sampling import read_at

_TAPS = 15  # samples along a strand


def grain(grey: Tensor, weight: Tensor, sigma: float = 6) -> Tensor:
    """[1, 2, H, W]: the cosine and sine of twice the angle across the strands, times how well they agree on it."""
    tensor = spread(structure_tensor(grey - blur(grey, 2)), weight, sigma)
    return tensor[:, :2] / (tensor[:, 2:] + 1e-9)


def speckle(size: Size, pitch: float, seed: int, device: torch.device) -> Tensor:
    """[1, 1, H, W] noise of about unit size, with `pitch` pixels between its values. It is the same on every device."""
    shape = (max(round(side / max(pitch, 1)), 2) for side in size)
    values = torch.randn(1, 1, *shape, generator=torch.Generator().manual_seed(seed % 2**64), device="cpu")
    return resize(values.to(device), size, sharp=True)


def combed(run: Tensor, wanted: Tensor, length: float, pitch: float, seed: int) -> Tensor:
    """[1, 1, H, W] `speckle` of about unit size, drawn out `length` pixels each way into strands.

    They lie along half the angle of the [1, 2, h, w] vectors `run`. Where the boolean `wanted` is false, it is zero.
    """
    (height, width), pixels = size_of(wanted), wanted[0, 0].nonzero()
    unit = run.new_tensor([2 / width, 2 / height])
    at = ((pixels.flip(1) + 0.5) * unit - 1)[None, None]
    cos, sin = read_at(run, at).unbind(1)
    angle, taps = sin.atan2(cos) / 2, torch.linspace(-length, length, _TAPS, device=run.device)[:, None, None]
    along = at + taps * unit * torch.stack([angle.cos(), angle.sin()], 3)
    values = read_at(speckle((height, width), pitch, seed, run.device), along).sum(2).flatten()
    return run.new_zeros(wanted.shape).masked_scatter_(wanted, values / (values.square().mean().sqrt() + 1e-6))
