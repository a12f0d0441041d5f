"""Puts drawn hair in the photo's light and casts its shadow, as the joiner has learned from real photos."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.colour import dehazed, from_log, hazy, log_colour, rolled_off
from ..imaging.filters import blur, erode, mean_within, resize, resize_labels, size_of, spread
from ..labels import Label, among
from ..networks.joiner import PIXELS_PER_CELL, Joiner, Lighting
from ..networks.layers import reduced_precision
from ..networks.swatch import RANKS, Swatch
from ..values import Head, Objective
from ..window import Window
from .side_light import lacking_slope, side_light
from .strands import bands

_SHADING = 0.7  # the joiner's share in light and shade. It learned on hair that the generator had not shaded
# The standard deviations of real hair's strands, locks and shading, over its range from shadow to highlight
_BANDS = (0.11, 0.15, 0.24)
_DEEPEST = 2.5
_SHEEN = 0.5  # the logarithm by which real hair is brighter toward the open air, by least squares on 60 photos
_BOUNCE = ((5, 0.3), (12, 0.2))  # canvas pixels and shares, which give the mean profile of 100 real hairlines
_ON_NECK = 0.35  # the logarithm of the further light that it takes from a neck, by the same photos
_OCCLUSION = 0.55  # the logarithm of the light that hair takes from what it wholly surrounds


def lighting_of(
    joiner: Joiner, colour: Tensor, alpha: Tensor, objective: Objective, bare: Tensor, window: Window
) -> Lighting:
    """For [1, 3, H, W] hair of a window with this opacity, laid on the RGB map `bare`."""
    size = window.size(PIXELS_PER_CELL)
    under, inside = (window.of(part, PIXELS_PER_CELL) for part in (bare, objective.head.inside))
    colour, alpha = resize(colour, size), resize(alpha, size)
    with reduced_precision(alpha.device):
        return joiner(under.lerp(colour, alpha), alpha, resize_labels(window.of(objective.amodal), size), inside)


def _depth(swatch: Swatch, colour: Tensor, alpha: Tensor) -> tuple[Tensor, Tensor]:
    """What [1, 3, h, w] hair in canvas pixels lacks of real hair's contrast, as logarithms: a picture of the gain on
    its locks and shading, and one gain on its strands.

    Soft light, a flat print and the mixing of two pictures each take depth from hair, and none gives it back.
    """
    weight, light = erode(alpha, 3) + 1e-3 * alpha + 1e-6, log_colour(colour.mean(1, keepdim=True))
    broad, locks, strands = bands(light, weight)
    parts = torch.cat([strands, locks, broad - mean_within(light, weight)], 1)
    ramp = log_colour(swatch.ramp(mean_within(colour, weight)[..., 0, 0]).mean(1))[0]
    usual = (ramp[RANKS.index(0.88)] - ramp[RANKS.index(0.12)]) * ramp.new_tensor(_BANDS)[:, None, None]
    gains = (usual / (mean_within(parts.square(), weight).sqrt() + 1e-3)).clamp(1, _DEEPEST) ** 0.7
    return ((gains - 1) * parts)[:, 1:].sum(1, keepdim=True), gains[:, :1].log()


def on_skin(colour: Tensor, alpha: Tensor, bare: Tensor, labels: Tensor, window: Window) -> Tensor:
    """A window's [1, 3, H, W] hair, nearer to the face's colour beside it: scalp shows, and skin throws back light.

    `bare` is the RGB map under the hair, and `labels` the map of that.
    """
    small, laid = (resize(part, window.size(canvas.CELL)) for part in (colour, alpha))
    skin = window.of(among(labels, Label.SKIN)) * (1 - laid)
    share = sum(strength * blur(skin, sigma) for sigma, strength in _BOUNCE)
    lacking = spread(log_colour(window.of(bare)), skin + 1e-6, 6) - spread(log_colour(small), laid + 1e-6, 3)
    return from_log(log_colour(colour).add_(resize(share * lacking, size_of(colour)))).clamp_(0, 1)


def lit(
    swatch: Swatch, colour: Tensor, alpha: Tensor, lighting: Lighting, head: Head, window: Window, strength: float
) -> Tensor:
    """A window's [1, 3, H, W] hair in 0..1. Its mean colour stays: the joiner cannot tell dye from light."""
    reduce, haze = partial(resize, size=window.size(canvas.CELL)), min(strength, 1) * head.light.black
    colour = dehazed(colour, haze)
    small, weight = (resize(part, size_of(lighting.gain)) for part in (colour, alpha))
    # The joiner's local tints follow the skin's, and it has learned nothing of thin hair.
    grey = torch.cat([lighting.gain.mean(1, keepdim=True), lighting.contrast], 1)
    gain, contrast = spread(_SHADING * grey, weight.square() + 1e-5, 2.5).split(1, 1)

    laid, air = reduce(alpha), window.of(among(head.amodal, Label.BACKGROUND) * head.inside)
    deeper, sharper = _depth(swatch, reduce(colour), laid)
    deeper = deeper + _SHEEN * blur(air * (1 - laid), 6)
    gain, contrast = gain + resize(deeper, size_of(gain)), contrast - mean_within(contrast, weight) + sharper
    shading = Lighting(gain, torch.zeros_like(gain), contrast, lighting.shadow)
    shaded = shading.lit(colour, alpha, strength).clamp_min_(0)

    slope = strength * lacking_slope(head.light.slope, reduce(shaded), laid, window)
    shaded = shaded.mul_(side_light(slope, alpha, window))
    wanted = mean_within(small, weight)
    return hazy(rolled_off(shaded * (log_colour(wanted) - log_colour(mean_within(shaded, alpha))).exp()), haze)


def shadow_of(lighting: Lighting, alpha: Tensor, labels: Tensor, window: Window) -> Tensor:
    """The logarithm of the light that hair leaves to what lies beside it, in canvas pixels.

    The joiner's shadow is the mean of all that are possible, so it is nowhere left fainter than plain occlusion.
    `labels` is the map of what lies under the hair.
    """
    laid = resize(alpha, window.size(canvas.CELL))
    occluded = -_OCCLUSION * blur(F.pad(laid, (0, 0, 3, -3)), 7)
    shadow = resize(lighting.shadow.mean(1, keepdim=True), window.size(canvas.CELL)).minimum(occluded)
    return shadow - _ON_NECK * blur(laid, 9) * blur(window.of(among(labels, Label.NECK)), 1.4)
