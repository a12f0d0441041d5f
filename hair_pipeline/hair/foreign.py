"""Finds what the parser took for hair at its outline, but has none of its colours: a sleeve, a leaf, or the wall."""

import torch
from torch import Tensor

from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur, blur_within, mean_within, resize, size_of, smoothstep, spread
from ..labels import FLESH, among
from ..values import Head
from .attributes import firm_hair

_FOREIGN = (2.6, 3.8)  # standard deviations from the hair's local tone
_LEAST = (0.1, 0.025, 0.015)  # standard deviations that any hair has, in lightness and in two tints
_AXES = ((1 / 3, 1 / 3, 1 / 3), (0.5, 0, -0.5), (-0.25, 0.5, -0.25))


def foreign_matter(colour: Tensor, head: Head) -> tuple[Tensor, Tensor]:
    """From the RGB map of a head's matte: that of the hair's own broad tone, and the map of what is foreign to it."""
    half = (head.image.shape[2] // 2, head.image.shape[3] // 2)
    hair, light = resize(firm_hair(head), half), resize(log_colour(colour), half)
    light = blur_within(light, hair + 1e-3, 0.9)
    deep = blur_within(hair, 1.001 - resize(among(head.labels, *FLESH), half), 6)
    axes, least = light.new_tensor(_AXES), light.new_tensor(_LEAST)[:, None, None]
    core, rim = hair * (blur(hair, 4) * deep).square(), smoothstep(deep, 0.97, 0.85)
    foreign = torch.zeros_like(hair)
    for _ in range(3):
        weight = core * (1.001 - foreign) + 1e-9
        tone = spread(light, weight, 14)
        off = torch.einsum("ac,bchw->bahw", axes, light - tone)
        apart = (off.square() / (mean_within(off.square(), weight) + least**2)).sum(1, keepdim=True).sqrt()
        foreign = smoothstep(apart, *_FOREIGN) * rim
    foreign = smoothstep(blur(foreign, 1.2), 0.15, 0.6)
    return resize(from_log(tone), size_of(head.image)), resize(foreign, size_of(head.image))
