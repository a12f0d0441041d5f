"""The U-Net behind most of the heads."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.filters import size_of
from .layers import Residual, attend


class _Attention(nn.Module):
    """Lets a hole copy from anywhere in the picture."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.qkv, self.merge = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)
        nn.init.zeros_(self.merge.weight)

    def forward(self, x: Tensor) -> Tensor:
        tokens = F.layer_norm(x.flatten(2).mT, x.shape[1:2])
        mixed = self.merge(attend(self.qkv(tokens), 32))
        return x + mixed.mT.unflatten(2, size_of(x))


class UNet(nn.Module):
    """[B, inputs, H, W] of any size to [B, outputs, H, W], which starts out as zero. A `local` one has no attention."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], local: bool = False) -> None:
        super().__init__()
        deepest, mixer = widths[-1], nn.Identity if local else _Attention
        self.first = nn.Conv2d(inputs, widths[0], 3, padding=1)
        self.down = nn.ModuleList(nn.Sequential(nn.Conv2d(a, b, 3, 2, 1), Residual(b)) for a, b in pairwise(widths))
        self.middle = nn.Sequential(mixer(deepest), Residual(deepest, 2), mixer(deepest), Residual(deepest, 3))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(Residual(width) for width in widths[:-1])
        self.last = nn.Conv2d(widths[0], outputs, 3, padding=1)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.get_parameter("bias"))

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x.contiguous(memory_format=torch.channels_last))
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        x = self.middle(x)
        for skip, narrow, up in reversed(list(zip(skips, self.narrow, self.up, strict=True))):
            x = narrow(x)
            with torch.autocast(x.device.type, enabled=False):  # autocast would enlarge in float32
                x = F.interpolate(x, scale_factor=2, mode="bilinear")
            x = up(skip + x[..., : skip.shape[-2], : skip.shape[-1]])
        return self.last(F.silu(x)).float()
