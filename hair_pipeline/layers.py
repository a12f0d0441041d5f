"""A result as the layers that a retoucher works with."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .errors import HairError
from .imaging.filters import opaque
from .io.form import band_rows, blank
from .stages.paste import paste_back, pasted
from .stages.wiring import as_blended
from .values import Head, Latent, Overlay, Photo


@dataclass(frozen=True, eq=False)
class Layers:
    """Photos of the source's size, from the bottom up."""

    plate: Photo  # the source without its old hair
    shadow: Photo  # to multiply
    hair: Photo  # with alpha


def _on_plain(head: Head, level: float, alpha: Tensor | None, overlay: Overlay) -> Photo:
    plain = replace(head.photo, pixels=torch.full((1, 1, 1, 1), level).expand_as(head.photo.pixels), alpha=alpha)
    return pasted(replace(head, photo=plain), overlay).photo


def _settle(layers: Layers, result: Photo) -> None:
    """Give the plate and the hair what their stack lacks of the result: its grain, and what resampling rounds."""
    opacities = (
        torch.ones(1).expand(1, 1, *result.size) if one.alpha is None else one.alpha
        for one in (result, layers.plate, layers.hair)
    )
    pictures = (result.pixels, layers.plate.pixels, layers.shadow.pixels, layers.hair.pixels, *opacities)
    bands = (picture.split(band_rows(result.size[1]), 2) for picture in pictures)
    for wanted, plate, shadow, hair, whole, backing, front in zip(*bands, strict=True):
        back = backing * shadow * (1 - front)
        lacking = (wanted * whole - plate * back - hair * front) / (front.square() + back.square()).clamp_min(1e-4)
        plate.addcmul_(lacking, back).clamp_(0, 1)
        hair.addcmul_(lacking, front).clamp_(0, 1)


@torch.no_grad()
def layers_of(blended: Latent) -> Layers:
    """Of a run's `blended` latent. Stacked, they give its result."""
    blended = as_blended(blended)
    head, base, coat = blended.head, blended.base, blended.coat
    if coat is None:
        raise HairError("This result has no layers: it keeps the source's own haircut, or is the paper's render.")
    nothing = torch.zeros_like(coat.alpha)
    unchanged = Overlay(torch.ones_like(base.keep), torch.zeros_like(base.add), nothing, nothing, base.window)
    hair = replace(unchanged, add=opaque(coat.colour) * coat.alpha)
    layers = Layers(
        pasted(head, base).photo,
        _on_plain(head, 1.0, None, replace(unchanged, keep=opaque(coat.shadow))),
        _on_plain(head, 0.0, blank(1, 1, *head.photo.size), hair),
    )
    _settle(layers, paste_back(blended).photo)
    return layers
