"""Mends a hair matte where the colours alone could not settle it."""

import torch
from torch import Tensor, nn

from .unet import UNet

ZOOM = 2  # it was trained on this many pixels to a canvas pixel


class Matter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(12, 4, (16, 32, 48, 64, 64))

    def forward(self, image: Tensor, outline: Tensor, mixture: Tensor) -> Tensor:
        """The [B, 4, H, W] change to colour and alpha, from RGB, the parser's hair and a `Mixture`'s 8 channels."""
        return self.net(4 * torch.cat([image, outline, mixture], 1) - 2) / 2
