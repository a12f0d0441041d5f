"""Gives hair another colour, and the look of another photo."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, mean_within, ramp, resize, shrink
from ..labels import Label, among
from ..values import Head

# Under white light, skin of every tone has log(R/G) and log(G/B) within these bounds.
_SKIN_LOW, _SKIN_HIGH = (0.12, 0.04), (0.48, 0.36)


class Dye(NamedTuple):
    """A hair colour, as [1, 3, 1, 1] tensors."""

    mean: Tensor
    slope: Tensor  # how the colour changes from average hair to hair one standard deviation lighter

    @staticmethod
    def of(colour: Tensor, weight: Tensor) -> "Dye":
        mean = mean_within(colour, weight)
        lighter = (colour - mean).mean(1, keepdim=True)
        spread = mean_within(lighter.square(), weight).sqrt() + 1e-4
        return Dye(mean, mean_within((colour - mean) * lighter, weight) / spread)

    @staticmethod
    def plain(rgb: Tensor) -> "Dye":
        return Dye(rgb, (0.04 + 0.22 * rgb) * (1.25 - rgb).clamp_max(1))


def recolour(colour: Tensor, old: Dye, new: Dye) -> Tensor:
    """[1, 3, H, W] hair of one dye in another, keeping its light and shade."""
    lighter = (colour - old.mean).mean(1, keepdim=True) / old.slope.mean().clamp_min(0.02)
    rest = colour - old.mean - lighter * old.slope
    return (new.mean + 3.5 * (lighter / 3.5).tanh() * new.slope + 0.3 * rest).clamp(0, 1)


def _look(head: Head) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """A photo's black level, white level, colour cast and colourfulness."""
    values = head.image[0, :, ::2, ::2][:, head.inside[0, 0, ::2, ::2] > 0]
    black, white = values.mean(0).quantile(0.002), values.amax(0).quantile(0.995)
    skin = (mean_within(head.image, shrink(among(head.labels, Label.SKIN), 3)).flatten() + 0.02).log()
    ratios = -skin.diff()
    excess = ratios - ratios.clamp(ratios.new_tensor(_SKIN_LOW), ratios.new_tensor(_SKIN_HIGH))
    colourful = ramp(canvas.crop_of(head.image).std(1).mean(), 0.003, 0.015)
    cast = torch.stack([excess[0], 0 * excess[0], -excess[1]]) * colourful
    return black, white, (cast - cast.mean())[:, None, None], colourful


def _beyond(value: Tensor, slack: float) -> Tensor:
    return value - value.clamp(-slack, slack)


def relight(colour: Tensor, taken_in: Head, shown_in: Head, strength: float) -> Tensor:
    """[1, 3, H, W] hair from one photo, with another's exposure, white balance and black level.

    Small differences are left alone: they say more about the people than about the light.
    """
    (black, white, cast, _), (new_black, new_white, new_cast, colourful) = _look(taken_in), _look(shown_in)
    exposure = _beyond(((new_white + 0.02) / (white + 0.02)).log(), 0.08).clamp(-0.9, 0.4)
    gain = (strength * (0.7 * exposure + 0.7 * (new_cast - cast).clamp(-0.3, 0.3))).exp()
    lift = strength * 0.6 * _beyond(new_black.clamp_max(0.2) - black.clamp_max(0.2), 0.07)
    colour = colour * (gain - lift) + lift
    return colour.lerp(colour.mean(1, keepdim=True), (strength * (1 - colourful)).clamp(0, 1)).clamp_(0, 1)


def contact_shadow(alpha: Tensor, labels: Tensor) -> Tensor:
    """The map of how much light the hair takes from the person under it."""
    hair = resize(alpha, canvas.SIZE)
    lower = torch.nn.functional.pad(hair, (0, 0, 3, -3))
    lit = 1 - blur(among(labels, Label.BACKGROUND, Label.FEATURE), 1.5)
    return (0.22 * blur(hair, 2.5) + 0.3 * blur(lower, 6)) * lit
