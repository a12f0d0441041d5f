"""Lights new hair as the photo around it is lit, and casts its shadow."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur_within, resize, size_of
from ..labels import FLESH, Label, among
from .unet import UNet

PIXELS_PER_CELL = 4
_DETAIL = 3  # of its pixels: finer things than this take a contrast of their own


class Lighting(NamedTuple):
    """Smooth pictures, which are zero for no change."""

    gain: Tensor  # [B, 3, h, w] logarithm of a gain on the hair
    flare: Tensor  # [B, 3, h, w] light that is added to it: flare, and the photo's black level
    contrast: Tensor  # [B, 1, h, w] logarithm of a gain on its detail
    shadow: Tensor  # [B, 3, h, w] logarithm of a gain on what lies under and beside it

    def lit(self, colour: Tensor, alpha: Tensor, strength: float = 1) -> Tensor:
        """Hair of any resolution, [B, 3, H, W] in 0..1 with this opacity, in the light."""
        light = log_colour(colour)
        small, weight = (resize(part, size_of(self.gain)) for part in (light, alpha))
        contrast = (strength * self.contrast).exp()
        offset = strength * self.gain + (1 - contrast) * blur_within(small, weight + 1e-3, _DETAIL)
        contrast, offset, flare = (resize(part, size_of(colour)) for part in (contrast, offset, strength * self.flare))
        return from_log(offset.addcmul(light, contrast)) + flare


class Joiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(11, 10, (16, 32, 48, 64, 64))

    def forward(self, image: Tensor, alpha: Tensor, labels: Tensor, inside: Tensor) -> Lighting:
        """`image` is [B, 3, h, w] in 0..1, with the hair laid on. The others are [B, 1, h, w]: the hair's opacity, the
        labels under it, and where the photo reaches."""
        light = log_colour(image)
        grey = light.mean(1, keepdim=True)
        parts = [among(labels, *part) * (1 - alpha) for part in (FLESH, (Label.CLOTHES,))]
        inputs = torch.cat([grey + 1.2, 4 * (light - grey), 3 * image - 1.3, 2 * alpha, *parts, 1 + 0 * alpha], 1)
        gain, flare, contrast, shadow = self.net(inputs * inside).split([3, 3, 1, 3], 1)
        # Light changes in strength far more than in colour.
        gain, flare, shadow = (part.mean(1, keepdim=True).lerp(part, 0.3) for part in (gain, flare, shadow))
        return Lighting(gain / 2, flare / 16, contrast / 2, shadow / 2)
