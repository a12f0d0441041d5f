"""The broad colour of hair. Means are taken of logarithms, so that no glint spreads. All pictures are maps."""

import torch
from torch import Tensor

from ..imaging.filters import TOE, spread


def broad_tone(colour: Tensor, weight: Tensor) -> Tensor:
    """The local RGB of the pixels that `weight` picks, continued everywhere."""
    return spread((colour + TOE).log(), weight, 7).exp() - TOE


def tone_by_height(colour: Tensor, alpha: Tensor) -> Tensor:
    """The usual RGB at each height. Light comes from above, so this holds from every side."""
    weight = alpha.square()
    rows = weight.sum(3, keepdim=True)
    means = ((colour + TOE).log() * weight).sum(3, keepdim=True) / rows.clamp_min(1e-6)
    heights = torch.arange(colour.shape[2], device=colour.device)
    # A kernel with long tails: past the hair's end, the tone of its last rows goes on.
    near = ((heights[:, None] - heights) / 12).square().add(1).pow(-3) * ((rows.mT / 8).clamp_max(1).square() + 1e-12)
    return ((near @ means / near.sum(3, keepdim=True)).exp() - TOE).expand_as(colour)
