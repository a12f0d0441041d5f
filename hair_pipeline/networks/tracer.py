"""Finds the traces that hair leaves around it: loose strands, and its shadow."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..imaging.colour import log_colour
from ..imaging.filters import blur, mean_within, resize, size_of, spread
from ..labels import Label, among
from .unet import UNet

_SURFACES = ((Label.SKIN, Label.EAR), (Label.FEATURE, Label.BROW, Label.GLASSES), (Label.NECK,), (Label.CLOTHES,))


class Traces(NamedTuple):
    """[B, 1, H, W] each."""

    strands: Tensor  # logits: the pixel holds some hair
    shadow: Tensor  # the logarithm of the light that the hair takes, from 0 up


class Tracer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(12 + 9 + 3 + len(_SURFACES), 4 + 1, (24, 40, 56, 64))

    def forward(self, image: Tensor, hair: Tensor, labels: Tensor) -> Traces:
        """`image` is [B, 3, H, W] in 0..1, in canvas pixels, with even sides. `hair` masks the bulk of the hair."""
        with torch.autocast(image.device.type, enabled=False):
            light, size = log_colour(image), (image.shape[2] // 2, image.shape[3] // 2)
            fine = F.pixel_unshuffle((8 * (light - blur(light, 2))).asinh(), 2)
            light, hair = resize(light, size), resize(hair, size)
            surfaces = resize(torch.cat([among(labels, *surface) for surface in _SURFACES], 1), size)
            from_hair, from_skin = light - spread(light, hair, 6), light - mean_within(light, surfaces[:, :1])
            near = [2 * hair, 2 * blur(hair, 4).sqrt(), 2 * blur(hair, 16).sqrt()]
        found = self.net(torch.cat([fine, light + 1, from_hair, from_skin, *near, surfaces], 1))
        return Traces(4 * F.pixel_shuffle(found[:, :4], 2), resize(F.softplus(found[:, 4:] - 0.5, 6), size_of(image)))
