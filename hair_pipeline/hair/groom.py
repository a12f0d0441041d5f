"""Makes carried and grown hair one head of hair: combs patches together, and breaks blunt edges into strands."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..imaging.filters import blur, blur_within, mean_within, ramp, resize, shrink, size_of
from .strands import comb, fibres, grain, heading, speckle


class Nature(NamedTuple):
    """What kind of hair it is, as [1, 1, 1, 1] tensors."""

    straight: Tensor  # 0 for coils and stubble, 1 for long parallel strands
    contrast: Tensor  # between neighbouring strands, as a share of their brightness

    @staticmethod
    def of(image: Tensor, hair: Tensor) -> "Nature":
        """From an RGB map and the map of its hair."""
        grey, inner = _lightness(image), shrink(hair, 3) + 1e-3 * hair
        agreement = grain(grey, inner).square().sum(1, keepdim=True).sqrt()
        contrast = mean_within((grey - blur_within(grey, inner, 1.4)).abs(), inner)
        return Nature(ramp(mean_within(agreement, inner), 0.3, 0.6), 1.5 * contrast)


def _lightness(image: Tensor) -> Tensor:
    return (image.mean(1, keepdim=True) + 0.08).log()


def groom(
    colour: Tensor, alpha: Tensor, measured: Tensor, least: Tensor, seen: Tensor, skin: Tensor, nature: Nature
) -> tuple[Tensor, Tensor]:
    """The hair's colour and opacity, groomed.

    `colour`, `alpha` and `measured` are a carried `Matte`'s. The rest are [1, 1, h, w] in 0..1, in canvas pixels, of
    the same window: the least opacity, where the hair is not grown from patches, and where it lies on the face.
    """
    size, zoom = size_of(alpha), alpha.shape[-1] / seen.shape[-1]
    small = resize(torch.cat([colour, alpha], 1), size_of(seen))
    grey, inner = _lightness(small[:, :3]), shrink(ramp(small[:, 3:], 0.6, 0.9), 2) + 1e-4 * small[:, 3:]
    across = grain(grey, inner, 11).lerp(grain(grey, inner, 4), seen)
    stray = (0.5 - 0.38 * nature.straight) * speckle(seen, 5, 0)
    across, stray, least, seen, skin = (resize(part, size) for part in (across, stray, least, seen, skin))
    way = heading(across, stray) * (0.2 + 0.8 * nature.straight)
    strands = fibres(way, 22 * zoom, 0.55 * zoom)

    # Patches meet at angles. Combing joins them, and drawn strands stand in for the detail that it takes.
    combed = comb(colour, heading(across) * (1 - seen) * nature.straight, 20 * zoom)
    lost = blur((_lightness(colour) - _lightness(combed)).abs(), 4 * zoom)
    plain = (1 - alpha) * nature.contrast  # here the matte has only a smooth colour
    colour = (combed + 0.08) * (strands * lost.maximum(plain)).exp() - 0.08

    alpha = alpha.maximum(least)
    depth = blur(alpha, 1.3 * zoom).lerp(blur(alpha, 3 * zoom), skin * (1 - 0.5 * nature.straight))
    depth = comb(depth, way, 14 * zoom)
    frayed = ramp(depth + 0.2 * strands * (4 * depth * (1 - depth)).clamp_min(0).sqrt(), 0.15, 0.85)
    blunt = (1 - ramp(measured, 0.3, 0.8)).maximum(skin * (1 - 0.6 * seen))
    return colour.clamp(0, 1), alpha.lerp(frayed, blunt)
