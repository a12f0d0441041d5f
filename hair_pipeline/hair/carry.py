"""Carries the reference's own pixels onto the objective's shape."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging.filters import blur, blur_within, grow, mean_within, ramp, resize, shrink
from ..labels import FACE, FLESH, Label, among
from ..photo.frame import ear_top
from ..values import Head, Objective, Warp
from ..window import Window
from .groom import groom
from .light import sharper
from .matte import cut_out
from .nature import Nature, firm_hair
from .outline import STRAY, frizz_of, opacity_bounds, without_flecks
from .quilt import choose_patches, stitch
from .tone import broad_tone, tone_by_height, tone_gain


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


def _rough(small: Tensor, warp: Warp, shares: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """RGB maps of the hair as the flows alone would lay it, stretched or not, and of its broad tone."""
    colour, alpha = canvas.sample(small.expand(len(shares), -1, -1, -1), warp.flows).split([3, 1], 1)
    weight = ramp(alpha, 0.6, 0.95) * (shares + 0.02)
    rough = (colour * (weight + 1e-4)).sum(0, keepdim=True) / (weight + 1e-4).sum(0, keepdim=True)
    return rough, broad_tone(rough, weight.sum(0, keepdim=True) * wanted)


def hair_window(objective: Objective) -> Window:
    """Around all that changes."""
    return Window.around(objective.hair.maximum(objective.removed) > 0.01, margin=STRAY + 4)


def _grown(
    small: Tensor, reference: Head, warp: Warp, objective: Objective, shares: Tensor, wanted: Tensor
) -> tuple[Tensor, Tensor]:
    """The patches for what the flows do not bring, and the RGB map of gains that evens out their broad tones.

    `small` is the RGBA map of the reference's hair.
    """
    hair, seen = firm_hair(reference), shares.sum(0, keepdim=True)
    rough, tone = _rough(small, warp, shares, objective.hair)
    far = ramp(blur(seen * objective.hair, 8), 0.4, 0)
    tone = tone.lerp(tone_by_height(small[:, :3], small[:, 3:]), 0.7 * far)
    dense = hair * ramp(blur_within(small[:, 3:], hair, 3), 0.55, 0.85)  # wisps would be mottled if made solid
    theirs = torch.cat([small[:, :3], dense, _beside_skin(hair, reference.labels), shrink(reference.inside, 2)], 1)
    ours = torch.cat([tone.lerp(rough, seen), wanted, _beside_skin(wanted, objective.beneath)], 1)
    patches = choose_patches(theirs, ours, seen, warp.flows)

    window = hair_window(objective)
    at = window.positions(canvas.CELL, small.device)
    broad = stitch(partial(canvas.sample, broad_tone(small[:, :3], small[:, 3:] * hair)), patches, at, 5)
    even = blur_within(broad, window.of(wanted) + 1e-3, 10).lerp(window.of(tone), window.of(1 - far / 2))
    return patches, window.to_map((even + 0.03) / (broad + 0.03), 1)


def _roots(reference: Head, head: Head, laid: Tensor, skin: Tensor) -> Tensor:
    """RGB gains for the map of hair `laid` on `skin`. The other scalp shows in its roots, and may be far paler."""
    theirs, ours = (mean_within(one.image, among(one.labels, Label.SKIN)) + 0.02 for one in (reference, head))
    return (ours / theirs).clamp(0.3, 1) ** (0.6 * skin * ramp(blur((1 - laid) * skin, 6), 0, 0.3))


def carry(reference: Head, warp: Warp, objective: Objective, window: Window, per_cell: int) -> Carried:
    """The new hair, in a window of the source's canvas."""
    head, hair, usable = objective.head, firm_hair(reference), shrink(reference.inside, 2)
    shares = _shares(torch.cat([hair, usable], 1), warp, objective)
    seen = shares.sum(0, keepdim=True)
    if not (objective.hair > 0.5).any():
        nothing = hair.new_zeros(1, 3, *window.size(per_cell))
        return Carried(nothing, nothing[:, :1], nothing[:, :1], seen)
    if not hair.any():
        raise HairError("The reference shows no hair to fill the painted shape with. Choose another reference.")

    part = partial(window.of, per_cell=per_cell)
    cut = cut_out(reference, per_cell, head.photo.profile)
    layer = torch.cat([cut.colour, cut.alpha, cut.shade, cut.measured], 1)
    read, small = partial(cut.window.sample, layer, mode="bicubic"), cut.window.to_map(layer[:, :4])
    shown = torch.zeros_like(layer[..., :1, :1])
    for flow, share in zip(warp.flows.split(1), shares.split(1), strict=True):
        shown = shown + read(part(flow)) * part(share)

    wanted = objective.hair.maximum(objective.front * shrink(grow(objective.hair, 6), 4))
    nature = Nature.of(reference, small[:, :3], sharper(head, reference, per_cell))
    close = nature.close * ramp(canvas.positions(canvas.SIZE, hair.device)[:, 1:] - ear_top(head.landmarks), 40, 10)
    frizz = frizz_of(reference, small[:, 3:], usable)
    bounds = opacity_bounds(objective, wanted, seen, frizz, close)
    patches, gains = _grown(small, reference, warp, objective, shares, wanted)
    unseen = Window.around((1 - seen) * grow(wanted, 8) > 0.004).within(window)
    # Patches bring their own outline only to frizzy hair.
    gains = torch.cat([gains, bounds.fringe, torch.ones_like(seen), frizz.expand_as(seen)], 1) * (1 - seen)
    grown = stitch(read, patches, unseen.positions(per_cell, hair.device), 5)
    unseen.inside(window, shown).addcmul_(grown, unseen.of(gains, per_cell))

    colour, alpha, shade, measured = shown.clamp_(0, 1).split([3, 1, 1, 1], 1)
    skin = blur(among(objective.beneath, *FACE), 1.4)
    colour, alpha = groom(colour, alpha, measured, window.of(torch.cat([bounds.least, seen, skin, close], 1)), nature)
    alpha = alpha.maximum(part(bounds.tucked)).mul_(part(bounds.most))
    alpha = without_flecks(alpha, window, objective.hair, 1 - seen * window.to_map(measured))
    laid = window.to_map(alpha)
    bare = skin * (1 - objective.front) * grow(among(objective.beneath, Label.SKIN), 1)
    shade = shade * part(bare * ramp(blur(laid, 4), 0.02, 0.3))
    gain = tone_gain(small, torch.cat([window.to_map(colour), laid], 1)) * _roots(reference, head, laid, skin)
    return Carried((colour * part(gain)).clamp_(0, 1), alpha, shade, seen)
