"""Separates hair from what is behind it, down to single strands."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import Size, blur, bounds, grow, ramp, resize, size_of
from ..networks.layers import reduced_precision
from ..networks.matter import ZOOM
from ..photo.crop import lift
from ..photo.profiles import convert
from ..values import Head
from .unmixing import unmix


class Matte(NamedTuple):
    colour: Tensor  # [1, 3, H, W] the hair's own colour, continued smoothly where there is none
    alpha: Tensor  # [1, 1, H, W]


def cut_out(head: Head, size: Size, profile: bytes | None) -> Matte:
    """A head's hair on its canvas at `size`, in the colours of `profile`."""
    image = lift(head.photo.pixels, head.to_photo, head.image.device, size)[0]
    mixture = torch.cat(unmix(head, image), 1)
    layer = mixture[:, :4]
    near = blur(grow((head.hair > 0.5).float(), 12), 3) * head.inside
    trained = min(size, (canvas.HEIGHT * ZOOM, canvas.WIDTH * ZOOM))
    if window := bounds(resize(near, trained) > 0.01, multiple=16):
        inputs = [resize(part, trained)[..., window[0], window[1]] for part in (image, head.hair, mixture)]
        change = layer.new_zeros(1, 4, *trained)
        with reduced_precision(image.device):
            change[..., window[0], window[1]] = head.models.matter(*inputs)
        layer = (layer + resize(change * resize(near, size_of(change)), size)).clamp_(0, 1)
    alpha = layer[:, 3:] * ramp(layer[:, 3:], 0.02, 0.1)
    return Matte(convert(layer[:, :3], head.photo.profile, profile), (alpha * 1.03).clamp_max_(1))
