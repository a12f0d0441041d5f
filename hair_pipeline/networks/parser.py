"""Labels each pixel of a head, from backbone features and the pixels themselves."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.filters import size_of
from ..labels import Label
from .backbone import TOKEN_CHANNELS
from .layers import unit


class Parser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Sequential(
            nn.Dropout2d(0.1), unit(TOKEN_CHANNELS, 160, 1), unit(160, 128), unit(128, 64, dilation=2)
        )
        self.half_in = nn.Sequential(unit(6, 16, stride=2), unit(16, 16))
        self.quarter_in = nn.Sequential(unit(16, 32, stride=2), unit(32, 32))
        self.quarter_out = nn.Sequential(unit(96, 48), unit(48, 48, dilation=3), unit(48, 24))
        self.half_out = nn.Sequential(unit(40, 24), nn.Conv2d(24, len(Label), 3, padding=1))

    def forward(self, tokens: Tensor, image: Tensor) -> Tensor:
        """[B, 768, h, w] features and their [B, 3, H, W] image in 0..1 to [B, len(Label), H, W] logits."""
        pixels = torch.cat([2 * image - 1, (image.clamp_min(0) + 0.02).log() / 2 + 0.5], 1)  # the log opens up shadows
        half = self.half_in(pixels.contiguous(memory_format=torch.channels_last))
        x = self.tokens(tokens)
        for skip, decode in ((self.quarter_in(half), self.quarter_out), (half, self.half_out)):
            x = decode(torch.cat([F.interpolate(x, size_of(skip), mode="bilinear"), skip], 1))
        return F.interpolate(x, size_of(image), mode="bilinear")
