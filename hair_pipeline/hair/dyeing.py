"""Gives hair another colour. Each strand keeps its rank from dark to light, and takes the dye's colour for that."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..geometry import below_ears, head_pose, off_skull, posed
from ..imaging.colour import log_colour
from ..imaging.filters import blur, dilate, energy, mean_within, resize, size_of, smoothstep, spread
from ..labels import FACE, among
from ..memory import measured_once
from ..networks.swatch import RANKS, Swatch
from ..values import Head
from ..window import Window

_SAMPLES = 160  # pixels along a picture by which its hair is ranked
_NARROWEST = 0.035  # of the logarithm between two ranks, or noise in black hair would become strands
_BROAD = 64  # pixels along a picture of its light and shade
_PARTING = (0, -0.85, -0.2)  # in head space
_LENGTHS = 3  # stages of a pattern beyond the roots
_LONG = (150, 220)  # canvas pixels from the parting. Shorter hair shows light and scalp, rather than a pattern
_OWN_TINTS, _OWN_SHADING = 0.2, 0.7


class Dye(NamedTuple):
    mean: Tensor  # [1, 3, 1, 1] RGB
    ramp: Tensor  # [3, ranks] RGB, from the darkest hair to the lightest
    pattern: Tensor | None = None  # [1 + _LENGTHS, 3, 1, 1] mean RGB, from the roots to the ends

    @staticmethod
    def of(colour: Tensor, weight: Tensor) -> Dye:
        """Of the pixels of a [1, 3, H, W] picture in 0..1 that `weight` [1, 1, H, W] picks."""
        step = max(colour.shape[2] // _SAMPLES, 1)
        colours, weights = (part[0, :, ::step, ::step].flatten(1) for part in (colour, weight + 1e-9))
        order = log_colour(colours).mean(0).argsort()
        colours, weights = colours[:, order], weights[:, order]
        ranks = ((weights.cumsum(1) - weights / 2) / weights.sum()).logit(1e-4)
        near = (-8 * (ranks - ranks.new_tensor(RANKS).logit()[:, None]).square()).softmax(1) * weights + 1e-20
        return Dye(mean_within(colour, weight), colours @ near.T / near.sum(1))

    @staticmethod
    def plain(swatch: Swatch, rgb: Tensor) -> Dye:
        """Real hair of this [1, 3, 1, 1] mean colour."""
        return Dye(rgb, swatch.ramp(rgb.flatten(1))[0])

    @property
    def contrast(self) -> Tensor:
        """[1, 3, 1, 1]"""
        return (self.ramp[:, -3] - self.ramp[:, 2]).view(1, 3, 1, 1)


class Stages(NamedTuple):
    """How far along a window's hair each place lies."""

    shares: Tensor  # [1 + _LENGTHS, 1, _BROAD, _BROAD] that add up to 1, from the roots to the ends
    length: Tensor  # [1, 1, 1, 1] canvas pixels from the parting to the ends

    @staticmethod
    def of(head: Head, window: Window, weight: Tensor) -> Stages:
        """`weight` [1, 1, H, W] picks the hair. Beyond the roots, each stage has about as much of it."""
        size, device = (_BROAD, _BROAD), weight.device
        where, roots = (
            resize(window.of(part), size) for part in (canvas.positions(canvas.SIZE, device), roots_of(head))
        )
        parting = posed(torch.tensor(_PARTING), head_pose(head.landmarks))[:2, None, None].to(device)
        reach, weight = energy(where - parting).sqrt(), resize(weight, size) * (1 - roots) + 1e-6
        order = reach.flatten().argsort()
        ranks = (weight.flatten()[order].cumsum(0) / weight.sum())[order.argsort()].view_as(reach)
        steps = torch.arange(_LENGTHS, device=device).view(-1, 1, 1, 1)
        lengths = (1 - ((_LENGTHS - 1) * blur(ranks, 1) - steps).abs()).clamp_min(0)
        return Stages(torch.cat([roots, lengths * (1 - roots)]), mean_within(reach, lengths[-1:] * weight))


def patterned(colour: Tensor, weight: Tensor, stages: Stages) -> Dye:
    """`Dye.of` a window of a head's hair, with its pattern if it is long enough to have one."""
    dye, long = Dye.of(colour, weight), smoothstep(stages.length, *_LONG)
    pattern = mean_within(colour, weight * (resize(stages.shares, size_of(weight)) + 1e-3))
    return dye._replace(pattern=dye.mean.lerp(pattern, long)) if long > 0 else dye


def recolour(colour: Tensor, weight: Tensor, dye: Dye, stages: Stages | None) -> Tensor:
    """[1, 3, H, W] hair in 0..1 in another dye. `weight` [1, 1, H, W] picks it. Without `stages` it is all ends."""
    old, light = log_colour(Dye.of(colour, weight).ramp), log_colour(colour)
    grey, middle = light.mean(1, keepdim=True), len(RANKS) // 2
    gaps = old.mean(0).diff().clamp_min(_NARROWEST)
    starts = old[:, middle].mean() + gaps.cumsum(0) - gaps - gaps[:middle].sum()
    new = dye.ramp.logit(0.02) - _OWN_TINTS * (old - old.mean(0))
    odds = new[:, 0, None, None] + _OWN_TINTS * (light - grey)
    for start, gap, rise in zip(starts, gaps, new.diff().T, strict=True):
        odds.addcmul_(((grey - start) / gap).clamp_(0, 1), rise[:, None, None])
    # Ranks even out the photo's own light and shade, which no dye changes.
    small, where = (resize(part, (_BROAD, _BROAD)) for part in (grey, weight))
    broad = spread(small, where + 1e-5, 1.5)
    odds += resize(_OWN_SHADING * (broad - mean_within(broad, where)).clamp(-1.5, 0.4), size_of(colour))
    if dye.pattern is None or stages is None:
        wanted, shares = dye.mean if dye.pattern is None else dye.pattern[-1:], torch.ones_like(where)
    else:
        wanted, shares = dye.pattern, stages.shares
    some, picked = odds[..., ::3, ::3], weight[..., ::3, ::3]
    shift, parts = torch.zeros_like(wanted), resize(shares, size_of(some))
    for _ in range(4):
        found = mean_within((some + (shift * parts).sum(0)).sigmoid(), picked * (parts + 1e-3))
        shift += wanted.logit(0.01) - found.logit(0.01)
    return odds.add_(resize((shift * shares).sum(0, keepdim=True), size_of(odds))).sigmoid_()


@measured_once
def roots_of(head: Head) -> Tensor:
    """The map of where roots show: along the hairline, and on top of the head."""
    device = head.hair.device
    above = below_ears(head.landmarks, device)
    crown = smoothstep(off_skull(head_pose(head.landmarks), device), 30, -10) * smoothstep(above, -40, -90)
    hairline = blur(dilate(among(head.amodal, *FACE) * (head.hair < 0.5), 12), 8) * smoothstep(above, 10, -30)
    return crown.maximum(hairline)
