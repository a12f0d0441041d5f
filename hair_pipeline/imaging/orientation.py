"""The way that lines run in a picture."""

import torch
from torch import Tensor


def structure_tensor(detail: Tensor) -> Tensor:
    """[B, 3, H, W] from a [B, 1, H, W] high-pass picture: the cosine and sine of twice the angle across its lines,
    and 1, each times the lines' energy. Unlike angles, these can be averaged."""
    y, x = torch.gradient(detail, dim=(2, 3))
    return torch.cat([x * x - y * y, 2 * x * y, x * x + y * y], 1)
