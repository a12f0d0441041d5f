"""Guesses the labels that hair hides: scalp, ears, neck, shoulders and background."""

import torch
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import resize, size_of
from ..labels import Label, one_hot
from .unet import UNet

SIZE = (canvas.HEIGHT // 4, canvas.WIDTH // 4)


class Layout(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(len(Label) + 5, len(Label), (24, 32, 48, 64, 64))

    def forward(self, labels: Tensor, hidden: Tensor, pose: Tensor) -> Tensor:
        """[B, len(Label), *SIZE] logits from [B, 1, H, W] labels, a 0..1 mask of the unknown, and [B, 3, 4] poses."""
        known = resize(torch.cat([one_hot(labels) * (1 - hidden), hidden], 1), SIZE)
        where = (canvas.positions(SIZE, labels.device) - pose[:, :2, 3, None, None]) / (canvas.CROP / 2)
        facing = (pose[:, :2, 2, None, None] / (canvas.CROP / 4)).expand(-1, -1, *size_of(known))
        return self.net(torch.cat([2 * known, where, facing], 1))
