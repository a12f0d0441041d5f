"""The broad colour of hair. Means are taken of logarithms, so that no glint spreads. All pictures are maps."""

import torch
from torch import Tensor

from ..imaging.filters import TOE, blur_within, lightness, mean_within, spread
from .nature import Nature

_SHEEN = 0.14  # the most light that a glancing angle adds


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


def without_sheen(tone: Tensor, colour: Tensor, alpha: Tensor) -> Tensor:
    """An RGB `tone` of hair that is seen at a glancing angle, as it looks head-on: more like its darkest parts."""
    darkest = mean_within(colour, alpha.square() * (-8 * lightness(colour)).exp())
    return tone - (0.85 * (tone - darkest)).clamp(0, _SHEEN)


def glare_gains(colour: Tensor, alpha: Tensor, close: Tensor) -> Tensor:
    """Gains that dim the glare on hair that lies `close` to the skull. On another head it would read as grey hair."""
    local = blur_within(colour.mean(1, keepdim=True), alpha + 1e-3, 2)
    return 1 - 0.6 * close * (local - mean_within(local, alpha) - 0.1).clamp_min(0) / (local + 1e-3)


def tone_gain(before: Tensor, after: Tensor, nature: Nature) -> Tensor:
    """[1, 3, 1, 1] gains that give RGBA hair the colour that it had before a turn showed other sides of it.

    Half of that is its colour as a whole, and half its colour at the heights that now show. Hair that lies close to
    the skull shows little but its shining crown from the front, and goes by height alone.
    """
    old, new = ((layer[:, :3] + TOE).log() for layer in (before, after))
    whole, weight = mean_within(old, before[:, 3:].square()), after[:, 3:].square()
    by_height = (tone_by_height(before[:, :3], before[:, 3:]) + TOE).log()
    wanted = whole.lerp(by_height, (1 + nature.close) / 2)
    return (mean_within(wanted - new, weight).clamp(-0.35, 0.35) * (1 - nature.glancing)).exp()
