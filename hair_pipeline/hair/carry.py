"""Carries the reference's own pixels onto the objective's shape."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging.filters import blur, blur_within, grow, mean_within, ramp, resize, shrink, spread
from ..imaging.regions import joined
from ..labels import FACE, FLESH, Label, among
from ..values import Head, Objective, Warp
from ..window import Window
from .groom import Nature, groom
from .light import sharper
from .matte import cut_out, firm_hair
from .quilt import choose_patches, stitch

_STRAY = 24  # canvas pixels by which a strand may leave the hair


class Carried(NamedTuple):
    colour: Tensor  # [1, 3, H, W], of the window
    alpha: Tensor  # [1, 1, H, W]
    shade: Tensor  # [1, 1, H, W] the light that the hairline takes from the skin under it
    seen: Tensor  # map: 1 where the hair is the reference's as it lies, 0 where it was grown from patches


def _unstretched(flows: Tensor) -> Tensor:
    """[N, 1, H, W]: 1 where a flow neither stretches the reference much, nor crushes it, nor turns it over."""
    small = resize(flows, canvas.CELLS) / canvas.CELL
    (a, c), (b, d) = (torch.gradient(small, dim=dim)[0].unbind(1) for dim in (3, 2))
    side = 1 - 2 * torch.arange(len(flows), device=flows.device)[:, None, None]
    a, b = a * side, b * side
    even, odd = (a + d).hypot(c - b) / 2, (a - d).hypot(c + b) / 2
    return resize((ramp(even - odd, 0.45, 0.62) * ramp(even + odd, 2.6, 2))[:, None], canvas.SIZE)


def _shares(maps: Tensor, warp: Warp, objective: Objective) -> Tensor:
    """[N, 1, H, W]: how much of each pixel comes along each flow. The rest is left to patches.

    `maps` holds the reference's hair and where its photo reaches.
    """
    hair, inside = canvas.sample(maps.expand(len(warp.flows), -1, -1, -1), warp.flows).split(1, 1)
    wanted = objective.hair
    wrong = (shrink(wanted, 2) * (1 - hair)).maximum(hair * (1 - grow(wanted.maximum(objective.front), 3)))
    good = _unstretched(warp.flows) * ramp(blur(wrong.maximum((1 - inside) * grow(wanted, 8)), 3.5), 0.35, 0.15)
    good = ramp(blur(shrink(good, 2), 4), 0.3, 0.75)
    return torch.cat([good[:1], good[1:] * (1 - good[:1])])


def _beside_skin(hair: Tensor, labels: Tensor) -> Tensor:
    return among(labels, *FLESH) * (1 - hair)


def _tone(colour: Tensor, weight: Tensor) -> Tensor:
    """The broad colour of an RGB map, continued everywhere. It is a mean of logarithms, so that no glint spreads."""
    return spread((colour + 0.03).log(), weight, 7).exp() - 0.03


def _rough(small: Tensor, warp: Warp, shares: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """RGB maps of the hair as the flows alone would lay it, stretched or not, and of its broad tone."""
    colour, alpha = canvas.sample(small.expand(len(shares), -1, -1, -1), warp.flows).split([3, 1], 1)
    weight = ramp(alpha, 0.6, 0.95) * (shares + 0.02)
    rough = (colour * (weight + 1e-4)).sum(0, keepdim=True) / (weight + 1e-4).sum(0, keepdim=True)
    return rough, _tone(rough, weight.sum(0, keepdim=True) * wanted)


def _frizz(reference: Head, alpha: Tensor, usable: Tensor) -> Tensor:
    """0 for hair with a clean outline, 1 for hair whose outline is all loose strands. The others are maps."""
    plain = (blur(alpha, 4) > 0.5).float()
    outer = shrink(usable * among(reference.beneath, Label.BACKGROUND), 6)
    crossings = [
        (edge.diff(dim=3, prepend=edge[..., :1]).hypot(edge.diff(dim=2, prepend=edge[..., :1, :])) * outer).sum()
        for edge in (alpha, blur(plain, 1))
    ]
    return ramp(crossings[0] / crossings[1].clamp_min(1), 1.3, 2.2)


def _opacity_bounds(objective: Objective, wanted: Tensor, seen: Tensor, frizz: Tensor) -> tuple[Tensor, ...]:
    """Maps of the least opacity, the least and the most that patches may have, and the most of all."""
    depth = blur(wanted, 1.6).lerp(
        blur(wanted, 5), frizz * blur(among(objective.beneath, Label.BACKGROUND), 3).clamp_min(0.5)
    )
    # Hair behind the head comes right up to it.
    body = 1 - among(objective.beneath, Label.BACKGROUND)
    tucked = ramp(blur(wanted.maximum(body), 3), 0.8, 0.98) * blur(grow(body, 3) * grow(1 - body, 1), 1) * wanted
    strays = ramp(blur(wanted, 11), 0.003, 0.06) * blur(grow(wanted, _STRAY - 4), 1.4)
    return tucked, ramp(depth, 0.65, 0.98) * (1 - seen), ramp(depth, 0.08, 0.42), strays * (1 - objective.front)


def hair_window(objective: Objective) -> Window:
    """Around all that changes."""
    return Window.around(objective.hair.maximum(objective.removed) > 0.01, margin=_STRAY + 4)


def carry(reference: Head, warp: Warp, objective: Objective, window: Window, per_cell: int) -> Carried:
    """The new hair, in a window of the source's canvas."""
    hair = firm_hair(reference)
    usable = shrink(reference.inside, 2)
    shares = _shares(torch.cat([hair, usable], 1), warp, objective)
    seen = shares.sum(0, keepdim=True)
    if not (objective.hair > 0.5).any():
        nothing = hair.new_zeros(1, 3, *window.size(per_cell))
        return Carried(nothing, nothing[:, :1], nothing[:, :1], seen)
    if not hair.any():
        raise HairError("The reference shows no hair to fill the painted shape with. Choose another reference.")

    def part(picture: Tensor) -> Tensor:
        return window.of(picture, per_cell)

    cut = cut_out(reference, per_cell, objective.head.photo.profile)
    layer = torch.cat([cut.colour, cut.alpha, cut.shade, cut.measured], 1)
    read = partial(cut.window.sample, layer, mode="bicubic")
    small = cut.window.to_map(layer[:, :4])
    rough, tone = _rough(small, warp, shares, objective.hair)
    wanted = objective.hair.maximum(objective.front * shrink(grow(objective.hair, 6), 4))
    shown = torch.zeros_like(layer[..., :1, :1])
    for flow, share in zip(warp.flows.split(1), shares.split(1), strict=True):
        shown = shown + read(part(flow)) * part(share)

    theirs = torch.cat([small[:, :3], hair, _beside_skin(hair, reference.labels), usable], 1)
    ours = torch.cat([tone.lerp(rough, seen), wanted, _beside_skin(wanted, objective.beneath)], 1)
    patches = choose_patches(theirs, ours, seen, warp.flows)
    # Patches bring the detail. Their broad tones differ, so those are evened out.
    at = window.positions(canvas.CELL, layer.device)
    broad = stitch(partial(canvas.sample, _tone(small[:, :3], small[:, 3:] * hair)), patches, at, 5)
    even = (blur_within(broad, window.of(wanted) + 1e-3, 10).lerp(window.of(tone), window.of(ramp(blur(seen * wanted, 10), -0.3, 0.3))) + 0.03) / (broad + 0.03)
    unseen = Window.around((1 - seen) * grow(wanted, 8) > 0.004).within(window)
    grown = stitch(read, patches, unseen.positions(per_cell, layer.device), 5)
    frizz = _frizz(reference, small[:, 3:], usable)
    tucked, least, fringe, most = _opacity_bounds(objective, wanted, seen, frizz)
    grown *= unseen.of(torch.cat([window.to_map(even, 1), fringe, 0 * fringe + 1, frizz + 0 * fringe], 1) * (1 - seen), per_cell)
    unseen.inside(window, shown).add_(grown)

    colour, alpha, shade, measured = shown.clamp_(0, 1).split([3, 1, 1, 1], 1)
    skin = blur(among(objective.beneath, *FACE), 1.4)
    nature = Nature.of(small[:, :3], hair, sharper(objective.head, reference, per_cell))
    colour, alpha = groom(colour, alpha, measured, window.of(least), window.of(seen), window.of(skin), nature)
    alpha = alpha.maximum(part(tucked)).mul_(part(most))
    # Patches and cluttered backdrops leave flecks in the air.
    flecks = (window.to_map(alpha) > 0.12).float()
    flecks = flecks - joined(flecks, (objective.hair > 0.5).float())
    alpha *= 1 - part(grow(flecks, 2) * (1 - seen * window.to_map(measured))) * (1 - part(grow(objective.hair, 1)))
    close = ramp(blur(window.to_map(alpha), 4), 0.02, 0.3)
    shade = shade * part(skin * (1 - objective.front) * grow(among(objective.beneath, Label.SKIN), 1) * close)
    # A turn changes how much shows of the light and the dark side. The hair's colour as a whole stays.
    layers = (small, window.to_map(torch.cat([colour, alpha], 1)))
    before, after = (mean_within((one[:, :3] + 0.08).log(), one[:, 3:].square()) for one in layers)
    return Carried((colour * (before - after).clamp(-0.35, 0.35).exp()).clamp_(0, 1), alpha, shade, seen)
