"""Finds what the parser calls hair though it shows no strands: backdrop between wisps, and smoke or flare."""

from torch import Tensor

from ..imaging.filters import (
    blur,
    blur_within,
    chroma,
    dilate,
    energy,
    erode,
    lightness,
    mean_within,
    smoothstep,
    spread,
)
from ..imaging.regions import joined
from ..labels import Label, among


def _against_the_rest(image: Tensor, body: Tensor) -> tuple[Tensor, Tensor]:
    """For an RGB picture and the mask of its hair: the share of the usual contrast, and how much lighter it is."""
    inner, light = erode(body, 3), lightness(image)
    detail = (light - blur_within(light, body, 1.4)).abs()
    detail = blur_within(detail, erode(body, 1) + 1e-3 * body, 2.5) / mean_within(detail, inner).clamp_min(1e-4)
    return detail, blur_within(light, body, 2.5) - mean_within(light, inner)


def without_backdrop(hair: Tensor, labels: Tensor, image: Tensor) -> Tensor:
    """The map of the parser's belief in hair, lowered where the outline takes in plain backdrop."""
    body, background = (hair > 0.5).float(), among(labels, Label.BACKGROUND)
    detail, lighter = _against_the_rest(image, body)
    alike = energy(blur_within(image, body, 2) - spread(image, erode(background, 2), 5)).sqrt() < 0.13
    blank = dilate(erode((detail < 0.45) * (lighter > -0.05) * alike * body, 3), 5)  # less is the shine on fair hair
    return hair.minimum(1 - 0.7 * blur(joined(blank, dilate(background, 6)), 1))


def haze(image: Tensor, body: Tensor) -> Tensor:
    """[1, 1, H, W]: the opacity of pale smoke or flare over the hair of an RGB picture, in canvas pixels."""
    detail, lighter = _against_the_rest(image, body)
    colour = blur_within(image, erode(body, 1), 5)
    grey = chroma(colour) < 0.12 * colour.mean(1, keepdim=True)
    near = blur(dilate(erode((detail < 0.6) * (lighter > 0.55) * grey * body, 7), 60), 8)
    floor = spread(image.amin(1, keepdim=True), erode(body, 1), 5)
    return (floor - mean_within(floor, body * (1 - near))).clamp(0, 0.7) * smoothstep(near, 0, 1)
