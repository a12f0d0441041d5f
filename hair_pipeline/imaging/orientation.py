"""The way that lines run in a picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .filters import blur, size_of, spread
from .sampling import read_at


def structure_tensor(detail: Tensor) -> Tensor:
    """[B, 3, H, W] from a [B, 1, H, W] high-pass picture: the cosine and sine of twice the angle across its lines,
    and 1, each times the lines' energy. Unlike angles, these can be averaged."""
    y, x = torch.gradient(detail, dim=(2, 3))
    return torch.cat([x * x - y * y, 2 * x * y, x * x + y * y], 1)


def combed(noise: Tensor, grey: Tensor, weight: Tensor, steps: int = 4) -> Tensor:
    """Noise drawn out into streaks along the lines of `grey`, where `weight` picks those. All are [B, 1, H, W]."""
    tensor = spread(structure_tensor(grey - blur(grey, 2)) * 1e3, weight.square() + 1e-5, 6)
    angle = tensor[:, 1].atan2(tensor[:, 0]) / 2 + torch.pi / 2
    step = torch.stack([angle.cos() / noise.shape[3], angle.sin() / noise.shape[2]], 3)
    here = F.affine_grid(torch.eye(2, 3, device=noise.device)[None], [1, 1, *size_of(noise)], align_corners=False)
    for doubling in range(steps):
        noise = (read_at(noise, here + step * 2**doubling) + read_at(noise, here - step * 2**doubling)) * 0.82
    return noise
