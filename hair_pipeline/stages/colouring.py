"""The part of Blend that dyes hair."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..hair.attributes import firm_hair
from ..hair.dyeing import Dye, Stages, patterned, recolour, roots_of
from ..hair.light import in_light, relight
from ..hair.matte import cut_out
from ..hair.removal import old_hair
from ..imaging.colour import from_log, log_colour
from ..imaging.filters import (
    blur,
    dilate,
    energy,
    erode,
    lightness,
    mean_within,
    opaque,
    share_along,
    smoothstep,
    spread,
)
from ..io.profiles import convert
from ..labels import DETAILS, FACE, among
from ..lifting import map_of, opacity_of, picture_in
from ..models import Models
from ..networks.painter import underpaint
from ..shades import Rgb
from ..values import Head, Overlay
from ..window import Window

Colour = Head | Rgb


def check_rgb(colour: Rgb) -> None:
    if len(colour) != 3 or not all(0 <= channel <= 1 for channel in colour):
        raise HairError(f"A colour is three numbers from 0 to 1, not {colour!r}.")


@dataclass(frozen=True, eq=False)
class Dyeing:
    """How a colour is put on."""

    strength: float = 1
    roots: Rgb | None = None  # sRGB in 0..1
    mask: Tensor | None = None  # [1, 1, h, w] in 0..1, stretched over the source photo: only this is dyed

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= 1:
            raise HairError(f"The colour's strength must be from 0 to 1, not {self.strength}.")
        if self.roots is not None:
            check_rgb(self.roots)


def _dye(models: Models, colour: Colour, onto: Head, relighting: float) -> Dye:
    if not isinstance(colour, Head):
        rgb = torch.tensor(colour, device=onto.image.device).float().view(1, 3, 1, 1)
        light = replace(onto.light, gain=onto.light.gain.clamp_max(0))
        return Dye.plain(models.swatch, convert(in_light(rgb, light, relighting), None, onto.photo.profile))
    if not firm_hair(colour).any():
        raise HairError("The photo that gives the colour shows no hair. Choose another, or pick a colour.")
    cut = cut_out(colour, canvas.CELL, onto.photo.profile)
    relit = relight(cut.colour, cut.alpha, canvas.CELL, colour.light, onto.light, relighting)
    return patterned(relit, cut.alpha.square(), Stages.of(colour, cut.window, cut.alpha.square()))


class Dyer:
    """A colour, mixed for one person's photo."""

    def __init__(self, models: Models, colour: Colour, dyeing: Dyeing, head: Head, relighting: float) -> None:
        self.dyeing, self.head = dyeing, head
        self.lengths = _dye(models, colour, head, relighting)
        self.roots = None if dyeing.roots is None else _dye(models, dyeing.roots, head, relighting)

    def dyed(self, colour: Tensor, weight: Tensor, head: Head, window: Window) -> Tensor:
        """A [1, 3, H, W] window of the hair that `weight` picks, on the canvas of `head`, which may be the wide one."""
        stages = Stages.of(head, window, weight) if head is self.head and self.lengths.pattern is not None else None
        new, per_cell = recolour(colour, weight, self.lengths, stages), window.per_cell(colour)
        if self.roots is not None and head is self.head:
            new.lerp_(recolour(colour, weight, self.roots, stages), window.of(roots_of(head), per_cell))
        return new

    def share(self, head: Head, window: Window, per_cell: int) -> Tensor:
        """[1, 1, H, W]: how much of the dye takes."""
        given = self.dyeing.mask
        mask = torch.ones_like(head.hair) if given is None else blur(map_of(given, head), 2)
        return window.of(self.dyeing.strength * mask, per_cell)


def _loose(models: Models, head: Head, tone: Tensor, window: Window, photo: Tensor) -> Tensor:
    """[1, 1, H, W] opacity of the strands that the tracer finds, from the RGB map of the hair's `tone`."""
    old, per_cell = old_hair(models, head), window.per_cell(photo)
    strands = dilate(old.strands.maximum(old.faint), 2)
    backing = underpaint(head.image, dilate(strands, 1).maximum(1 - head.inside), head.amodal)
    spared = dilate(among(head.labels, *DETAILS), 2).maximum(head.hands)
    trust = blur(strands, 1) * (1 - spared) * smoothstep(energy(tone - backing), 0.06, 0.2)
    tone, backing, trust = (window.of(part, per_cell) for part in (tone, backing, trust))
    return smoothstep(share_along(photo - backing, tone - backing, 1e-3), 0.25, 1) * trust


def own_hair(models: Models, head: Head, per_cell: int, dyer: Dyer | None) -> Overlay:
    """The source's hair stays where it is, with every pixel of its detail. Only its colour changes."""
    cut = cut_out(head, per_cell, head.photo.profile)
    colour, alpha, window = cut.colour, cut.alpha, cut.window
    if dyer is None:
        return Overlay(opaque(1 + 0 * colour), 0 * opaque(colour), alpha, torch.zeros_like(alpha), window)
    photo, solid = picture_in(head, window, per_cell), (head.hair > 0.5).float()
    tone = spread(head.image, erode(solid, 6) + 1e-4 * solid, 6)
    alpha, weight = alpha.maximum(_loose(models, head, tone, window, photo)), cut.alpha.square()

    # Scalp and backdrop lighten the hair's rim, which would rank as a highlight.
    scalp = blur(dilate(among(head.labels, *FACE), 10), 4)
    rim = window.of(scalp.maximum(1 - blur(erode(solid, 4), 2)), per_cell)
    usual = lightness(tone).lerp(mean_within(lightness(head.image), solid), scalp)
    paler = (lightness(colour) - window.of(usual, per_cell)).clamp_min_(0)
    ranked = from_log(log_colour(colour) - 0.9 * rim * paler)

    taken = alpha * dyer.share(head, window, per_cell)
    gain = (dyer.lengths.contrast / Dye.of(colour, weight).contrast.clamp_min(0.02)).clamp(0.2, 2)
    keep = 1 + taken * (gain - 1)
    add = photo * (1 - keep) + taken * (dyer.dyed(ranked, weight, head, window) - colour)
    add = torch.cat([add * window.of(opacity_of(head.photo, head.to_photo, add.device), per_cell), 0 * alpha], 1)
    return Overlay(opaque(keep), add, alpha, torch.zeros_like(alpha), window)
