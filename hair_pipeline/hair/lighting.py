"""Puts drawn hair in the photo's light and casts its shadow, as the joiner has learned from real photos."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.colour import log_colour, rolled_off
from ..imaging.filters import blur, mean_within, resize, resize_labels, size_of, spread
from ..networks.joiner import PIXELS_PER_CELL, Joiner, Lighting
from ..networks.layers import reduced_precision
from ..values import Objective
from ..window import Window

_SHADING = 0.7  # the joiner's share in light and shade. It learned on hair that the generator had not shaded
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


def lit(colour: Tensor, alpha: Tensor, lighting: Lighting, strength: float) -> Tensor:
    """[1, 3, H, W] hair in 0..1. Its mean colour stays: the joiner cannot tell dye from light."""
    small, weight = (resize(part, size_of(lighting.gain)) for part in (colour, alpha))
    # The joiner's local tints follow the skin's, and it has learned nothing of thin hair.
    grey = torch.cat([lighting.gain.mean(1, keepdim=True), lighting.contrast], 1)
    gain, contrast = spread(_SHADING * grey, weight.square() + 1e-5, 2.5).split(1, 1)
    shading = Lighting(gain, torch.zeros_like(gain), contrast - mean_within(contrast, weight), lighting.shadow)
    shaded = shading.lit(colour, alpha, strength).clamp_min_(0)
    wanted = mean_within(small, weight)
    return rolled_off(shaded * (log_colour(wanted) - log_colour(mean_within(shaded, alpha))).exp())


def shadow_of(lighting: Lighting, alpha: Tensor, window: Window) -> Tensor:
    """The logarithm of the light that hair leaves to what lies beside it, in canvas pixels.

    The joiner's shadow is the mean of all that are possible, so it is nowhere left fainter than plain occlusion.
    """
    laid = resize(alpha, window.size(canvas.CELL))
    occluded = -_OCCLUSION * blur(F.pad(laid, (0, 0, 3, -3)), 7)
    return resize(lighting.shadow.mean(1, keepdim=True), window.size(canvas.CELL)).minimum(occluded)
