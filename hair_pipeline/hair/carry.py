"""Carries the reference's own pixels onto the objective's shape."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging.filters import blur, blur_within, grow, mean_within, ramp, resize, shrink, spread
from ..labels import FLESH, Label, among
from ..values import Head, Objective, Warp
from ..window import Window
from .matte import cut_out, firm_hair
from .quilt import choose_patches, stitch

_ROUNDS = 2
_STRAY = 24  # canvas pixels by which a strand may leave the hair


class Carried(NamedTuple):
    colour: Tensor  # [1, 3, H, W], of the window
    alpha: Tensor  # [1, 1, H, W]
    seen: Tensor  # map: 1 where the hair is the reference's as it lies, 0 where it was grown from patches


def _unstretched(flows: Tensor) -> Tensor:
    """[N, 1, H, W]: 1 where a flow neither stretches the reference much, nor crushes it, nor turns it over."""
    small = resize(flows, canvas.CELLS) / canvas.CELL
    (a, c), (b, d) = (torch.gradient(small, dim=dim)[0].unbind(1) for dim in (3, 2))
    side = 1 - 2 * torch.arange(len(flows), device=flows.device)[:, None, None]
    a, b = a * side, b * side
    even, odd = (a + d).hypot(c - b) / 2, (a - d).hypot(c + b) / 2
    return resize((ramp(even - odd, 0.45, 0.62) * ramp(even + odd, 2.6, 2))[:, None], canvas.SIZE)


def _shares(reference: Head, warp: Warp, objective: Objective) -> Tensor:
    """[N, 1, H, W]: how much of each pixel comes along each flow. The rest is left to patches."""
    maps = torch.cat([firm_hair(reference), shrink(reference.inside, 2)], 1)
    hair, inside = canvas.sample(maps.expand(len(warp.flows), -1, -1, -1), warp.flows).split(1, 1)
    wanted = objective.hair
    wrong = (shrink(wanted, 2) * (1 - hair)).maximum(hair * (1 - grow(wanted.maximum(objective.front), 3)))
    good = _unstretched(warp.flows) * ramp(blur(wrong.maximum((1 - inside) * grow(wanted, 8)), 3), 0.25, 0.08)
    good = ramp(blur(shrink(good, 2), 4), 0.3, 0.75)
    return torch.cat([good[:1], good[1:] * (1 - good[:1])])


def _beside_skin(hair: Tensor, labels: Tensor) -> Tensor:
    return among(labels, *FLESH) * (1 - hair)


def _rough(small: Tensor, warp: Warp, shares: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """RGB maps of the hair as the flows alone would lay it, stretched or not, and of its broad tone."""
    colour, alpha = canvas.sample(small.expand(len(shares), -1, -1, -1), warp.flows).split([3, 1], 1)
    weight = ramp(alpha, 0.6, 0.95) * (shares + 0.02)
    rough = (colour * (weight + 1e-4)).sum(0, keepdim=True) / (weight + 1e-4).sum(0, keepdim=True)
    return rough, spread(rough, weight.sum(0, keepdim=True) * wanted, 7)


def _opacity_bounds(small: Tensor, objective: Objective, wanted: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
    """Maps of the least and the most opacity. Patches may fray the outline as far as the reference's own frays."""
    alpha = small[:, 3:]
    plain = (blur(alpha, 4) > 0.5).float()
    fray = (alpha - blur(alpha, 3)).abs().sum() / (plain - blur(plain, 3)).abs().sum().clamp_min(1)
    depth = blur(wanted, 1.4).lerp(blur(wanted, 3.5), ramp(fray, 0.95, 1.35))
    # Hair behind the head comes right up to it.
    body = 1 - among(objective.beneath, Label.BACKGROUND)
    tucked = ramp(blur(wanted.maximum(body), 3), 0.8, 0.98) * blur(grow(body, 3) * grow(1 - body, 1), 1) * wanted
    strays = ramp(blur(wanted, 11), 0.003, 0.06) * blur(grow(wanted, _STRAY - 4), 1.4)
    least = (ramp(depth, 0.65, 0.98) * (1 - seen)).maximum(tucked)
    return least, ramp(depth, 0.08, 0.42).lerp(strays, seen) * (1 - objective.front)


def hair_window(objective: Objective) -> Window:
    """Around all that changes."""
    return Window.around(objective.hair.maximum(objective.removed) > 0.01, margin=_STRAY + 4)


def carry(reference: Head, warp: Warp, objective: Objective, window: Window, per_cell: int) -> Carried:
    """The new hair, in a window of the source's canvas."""
    cut = cut_out(reference, per_cell, objective.head.photo.profile)
    layer = torch.cat([cut.colour, cut.alpha], 1)
    shares, hair = _shares(reference, warp, objective), firm_hair(reference)
    seen = shares.sum(0, keepdim=True)
    if not (objective.hair > 0.5).any():
        return Carried(*layer.new_zeros(1, 4, *window.size(per_cell)).split([3, 1], 1), seen)
    if not hair.any():
        raise HairError("The reference shows no hair to fill the painted shape with. Choose another reference.")

    def part(picture: Tensor) -> Tensor:
        return window.of(picture, per_cell)

    read = partial(cut.window.sample, layer, mode="bicubic")
    small = cut.window.to_map(layer)
    rough, tone = _rough(small, warp, shares, objective.hair)
    wanted = objective.hair.maximum(objective.front * shrink(grow(objective.hair, 6), 4))
    shown = torch.zeros_like(layer[..., :1, :1])
    for flow, share in zip(warp.flows.split(1), shares.split(1), strict=True):
        shown = shown + read(part(flow)) * part(share)

    theirs = torch.cat([small[:, :3], hair, _beside_skin(hair, reference.labels), shrink(reference.inside, 2)], 1)
    ours = torch.cat([tone.lerp(rough, seen), wanted, _beside_skin(wanted, objective.beneath)], 1)
    patches = choose_patches(theirs, ours, seen, warp.flows, _ROUNDS)
    # Patches bring the detail. Their broad tones differ, so those are evened out.
    at = window.positions(canvas.CELL, layer.device)
    broad = stitch(partial(canvas.sample, spread(small[:, :3], small[:, 3:] * hair, 7)), patches, at, 5)
    even = (blur_within(broad, window.of(wanted) + 1e-3, 10).lerp(window.of(tone), 0.5) + 0.03) / (broad + 0.03)
    unseen = Window.around((1 - seen) * grow(wanted, 8) > 0.004).within(window)
    grown = stitch(read, patches, unseen.positions(per_cell, layer.device), 5)
    grown *= unseen.of(torch.cat([window.to_map(even, 1) * (1 - seen), 1 - seen], 1), per_cell)
    unseen.inside(window, shown).add_(grown)

    least, most = _opacity_bounds(small, objective, wanted, seen)
    colour, alpha = shown[:, :3], shown[:, 3:].maximum(part(least)).mul_(part(most)).clamp_(0, 1)
    # A turn changes how much shows of the light and the dark side. The hair's colour as a whole stays.
    before, after = mean_within(cut.colour, cut.alpha.square()), mean_within(colour, alpha.square())
    return Carried((colour * ((before + 0.02) / (after + 0.02)).clamp(0.7, 1.4) ** 0.8).clamp_(0, 1), alpha, seen)
