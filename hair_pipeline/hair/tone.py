"""The broad colour of hair. Means are taken of logarithms, so that no glint spreads. All pictures are maps."""

from torch import Tensor

from ..imaging.filters import mean_within, spread

_TOE = 0.08


def broad_tone(colour: Tensor, weight: Tensor) -> Tensor:
    """The local RGB of the pixels that `weight` picks, continued everywhere."""
    return spread((colour + _TOE).log(), weight, 7).exp() - _TOE


def tone_by_height(colour: Tensor, alpha: Tensor) -> Tensor:
    """The usual RGB at each height. Light comes from above, so this holds from every side."""
    weight = alpha.square()
    rows = weight.sum(3, keepdim=True)
    means = (((colour + _TOE).log() * weight).sum(3, keepdim=True) / rows.clamp_min(1e-6)).exp() - _TOE
    strip = (part.expand(-1, -1, -1, 16) for part in (means, (rows / 8).clamp_max(1)))
    return broad_tone(*strip)[..., 8:9].expand_as(colour)


def tone_gain(before: Tensor, after: Tensor) -> Tensor:
    """[1, 3, 1, 1] gains that give RGBA hair the colour that it had before a turn showed other sides of it.

    Half of that is its colour as a whole, and half its colour at the heights that now show.
    """
    old, new = ((layer[:, :3] + _TOE).log() for layer in (before, after))
    whole, weight = mean_within(old, before[:, 3:].square()), after[:, 3:].square()
    wanted = (whole + (tone_by_height(before[:, :3], before[:, 3:]) + _TOE).log()) / 2
    return mean_within(wanted - new, weight).clamp(-0.35, 0.35).exp()
