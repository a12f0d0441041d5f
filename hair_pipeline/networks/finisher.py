"""Retouches a paste-up until its hairline, outline, light and skin look as they do in photographs."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur
from ..imaging.orientation import combed
from .layers import reduced_precision
from .unet import UNet

PIXELS_PER_CELL = 12


class Regions(NamedTuple):
    """[B, 1, H, W] masks of a paste-up."""

    hair: Tensor
    flesh: Tensor  # where it shows
    painted: Tensor  # flesh that no photo showed
    reach: Tensor  # what may change


class Retouch(NamedTuple):
    """A change to a picture: `picture * keep + add`."""

    keep: Tensor  # [B, 3, H, W]
    add: Tensor  # [B, 3, H, W]
    cover: Tensor  # [B, 1, H, W] how much is painted over, which loses any finer detail there


class Finisher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(4 * 10, 4 * 7, (64, 128, 192, 192, 192))

    def forward(self, image: Tensor, regions: Regions, noise: Tensor) -> Retouch:
        """`image` is [B, 3, H, W] in 0..1, of even sides. New strands are combed from [B, 1, H, W] normal `noise`."""
        light = log_colour(image)
        grey, soft = light.mean(1, keepdim=True), blur(light, 2)
        detail = 5 * (grey - soft.mean(1, keepdim=True))
        masks = 2 * blur(torch.cat(regions, 1), 2.5) - 1
        inputs = [grey + 1.2, 4 * (light - grey)[:, ::2], detail, masks, combed(noise, grey, regions.hair), noise / 2]
        with reduced_precision(image.device):
            outputs = self.net(F.pixel_unshuffle(torch.cat(inputs, 1), 2))
        gain, paint, cover = F.pixel_shuffle(outputs, 2).split([3, 3, 1], 1)
        # Strands and shadows differ from what they lie on far more in lightness than in tint.
        gain, paint = (part.mean(1, keepdim=True).lerp(part, 0.4) for part in (gain, paint))
        cover = (2 * cover - 2).sigmoid() * regions.reach
        keep = (regions.reach * (gain / 3).tanh()).exp() * (1 - cover)
        return Retouch(keep, cover * from_log(soft + 3 * (paint / 3).tanh()), cover)
