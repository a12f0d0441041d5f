"""Gives hair another colour, and the look of another photo."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, chroma, mean_within, ramp, shrink
from ..labels import FLESH, Label, among
from ..memory import measured_once
from ..photo.crop import picture_in
from ..photo.profiles import convert
from ..values import Head
from ..window import Window

# Under white light, skin of every tone has log(R/G) and log(G/B) within these bounds.
_SKIN_LOW, _SKIN_HIGH = (0.12, 0.04), (0.48, 0.36)
EYES = Window(24, 28, 31, 42)
_RESAMPLING = 1.2  # makes up for the detail that warping and pasting lose
_SCATTER = (0.16, -0.04, -0.2)
_TOE = 0.05  # added before a logarithm, so that noise in black hair does not grow


class Dye(NamedTuple):
    """A hair colour, as [B, 3, 1, 1] tensors."""

    mean: Tensor  # RGB
    slope: Tensor  # the change of log colour from typical hair to hair one standard deviation lighter

    @staticmethod
    def of(colour: Tensor, weight: Tensor) -> "Dye":
        """Of the pixels of a [B, 3, H, W] picture that `weight` [B, 1, H, W] picks."""
        shade = (colour + _TOE).log()
        shade = shade - mean_within(shade, weight)
        lighter = shade.mean(1, keepdim=True)
        spread = mean_within(lighter.square(), weight).sqrt() + 1e-4
        return Dye(mean_within(colour, weight), mean_within(shade * lighter, weight) / spread)

    @staticmethod
    def plain(rgb: Tensor) -> "Dye":
        return Dye(rgb, 0.44 - 0.32 * rgb)

    @property
    def contrast(self) -> Tensor:
        """The slope in RGB."""
        return (self.mean + _TOE) * self.slope


def recolour(colour: Tensor, weight: Tensor, dye: Dye) -> Tensor:
    """[B, 3, H, W] hair in another dye, keeping its light and shade. `weight` [B, 1, H, W] picks the hair."""
    old, shade = Dye.of(colour, weight), (colour + _TOE).log()
    shade = shade - mean_within(shade, weight)
    lighter = shade.mean(1, keepdim=True) / old.slope.mean(1, keepdim=True).clamp_min(0.08)
    dyed = (3 * (lighter / 3).tanh() * dye.slope + 0.2 * (shade - lighter * old.slope)).exp()
    return (dyed * (dye.mean + _TOE) / mean_within(dyed, weight).clamp_min(1e-3) - _TOE).clamp(0, 1)


@measured_once
def skin_colour(head: Head) -> Tensor:
    """[1, 3, 1, 1]: the mean RGB of the face."""
    return mean_within(head.image, shrink(among(head.labels, Label.SKIN), 3))


@measured_once
def _look(head: Head) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """A photo's black level, white level, colour cast and colourfulness."""
    image = convert(head.image, head.photo.profile, None)
    values = image[0, :, ::2, ::2][:, head.inside[0, 0, ::2, ::2] > 0]
    black, white = values.mean(0).quantile(0.002), values.amax(0).quantile(0.995)
    skin = (convert(skin_colour(head), head.photo.profile, None).flatten() + 0.02).log()
    ratios = -skin.diff()
    excess = ratios - ratios.clamp(ratios.new_tensor(_SKIN_LOW), ratios.new_tensor(_SKIN_HIGH))
    colourful = ramp(chroma(canvas.crop_of(image)).mean(), 0.003, 0.015)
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


def sharpness(eyes: Tensor) -> Tensor:
    """[]: the finest detail of a [1, 3, H, W] picture of the window `EYES`, against the next coarser."""
    grey = eyes.mean(1, keepdim=True)
    soft = blur(grey, 1)
    return ((grey - soft).square().mean() / (soft - blur(grey, 2.5)).square().mean().add(1e-8)).sqrt() + 0.01


def sharper(head: Head, than: Head, per_cell: int) -> Tensor:
    """[]: how many times as sharp one photo is as another, at this resolution."""
    return sharpness(picture_in(head, EYES, per_cell)) / sharpness(picture_in(than, EYES, per_cell))


def refocus(layer: Tensor, times: Tensor) -> Tensor:
    """A [1, C, H, W] layer in 0..1, for a photo that is [] `times` as sharp as its own."""
    gain = (_RESAMPLING * times).clamp(0.2, 1.8)
    return blur(layer, 1).lerp_(layer, gain).clamp_(0, 1)


def deepened(shade: Tensor, least: Tensor, window: Window, texture: Tensor | float = 1) -> Tensor:
    """A [1, 1, H, W] shade of a window, which keeps its detail and is on average at `least` as deep as a map."""
    lacking = (least - blur(window.to_map(shade), 1.4)).clamp_min(0)
    return shade + (1 - shade) * window.of(lacking, window.per_cell(shade)) * texture


def warm_light(shade: Tensor, labels: Tensor, window: Window) -> Tensor:
    """The [1, 3, H, W] light that a [1, 1, H, W] shade of a window leaves. On skin, red scatters into it."""
    skin = window.of(blur(among(labels, *FLESH), 1), window.per_cell(shade))
    light = (1 - shade).clamp_min(0)
    return light.addcmul(light * shade.clamp_min(0) * skin, shade.new_tensor(_SCATTER).view(1, 3, 1, 1))


def contact_shadow(hair: Tensor, labels: Tensor) -> Tensor:
    """The map of how much light a map of hair takes from the person under it."""
    lower = torch.nn.functional.pad(hair, (0, 0, 3, -3))
    lit = 1 - blur(among(labels, Label.BACKGROUND, Label.FEATURE), 1.5)
    return (0.22 * blur(hair, 2.5) + 0.3 * blur(lower, 6)) * lit
