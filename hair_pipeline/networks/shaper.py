"""Gives hair that was carried to another head a shape that real hair has there."""

import torch
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import blur, size_of
from .unet import UNet


class Shaper(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(9, 1, (16, 32, 48, 64, 64))

    def forward(self, hair: Tensor, face: Tensor, body: Tensor, turned: Tensor) -> Tensor:
        """[B, 1, h, w] logits of hair. The arguments are masks of the canvas: rough hair, and the face and the whole
        person under it. `turned`, [B, 1, 1, 1] in 0..1, says how much of the shape is a guess."""
        centre = hair.new_tensor(canvas.CENTRE)[:, None, None]
        where = (canvas.positions(size_of(hair), hair.device) - centre) / (canvas.CROP / 2)
        near = 2 * blur(hair, 0.8) - 1
        masks = [near, 2 * blur(hair, 4) - 1, 2 * face, 3 * blur(face, 6), 2 * body - 1, 2 * blur(body, 4) - 1]
        inputs = [*masks, 2 * turned.expand_as(hair) - 1, where.expand(len(hair), -1, -1, -1)]
        return 3 * (near + self.net(torch.cat(inputs, 1)))
