"""Carries the reference's own pixels onto the objective's shape."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging.filters import blur, grow, ramp, resize, shrink
from ..labels import FACE, Label, among
from ..photo.frame import below_ears
from ..values import Head, Objective, Warp
from ..window import Window
from .groom import groom
from .light import deepened, sharper
from .matte import cut_out
from .nature import Nature, firm_hair
from .outline import STRAY, frizz_of, opacity_bounds, sideburns, without_flecks
from .quilt import stitch
from .scalp import root_gains, scalp_share, stubble, with_scalp
from .strands import speckle
from .tone import glare_gains, tone_gain
from .unseen import grow_unseen


class Carried(NamedTuple):
    colour: Tensor  # [1, 3, H, W], of the window
    alpha: Tensor  # [1, 1, H, W]
    shade: Tensor  # [1, 1, H, W] the light that the hairline takes from the skin under it
    seen: Tensor  # map: 1 where the hair is the reference's as it lies, 0 where it was grown from patches
    plain: Tensor  # [1, 1, 1, 1] as in `Nature`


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


def hair_window(objective: Objective) -> Window:
    """Around all that changes."""
    return Window.around(objective.hair.maximum(objective.removed) > 0.01, margin=STRAY + 4)


def carry(reference: Head, warp: Warp, objective: Objective, window: Window, per_cell: int) -> Carried:
    """The new hair, in a window of the source's canvas."""
    head, hair, usable = objective.head, firm_hair(reference), shrink(reference.inside, 2)
    shares = _shares(torch.cat([hair, usable], 1), warp, objective)
    seen = shares.sum(0, keepdim=True)
    if not (objective.hair > 0.5).any():
        nothing = hair.new_zeros(1, 3, *window.size(per_cell))
        return Carried(nothing, nothing[:, :1], nothing[:, :1], seen, seen.new_zeros(1, 1, 1, 1))
    if not hair.any():
        raise HairError("The reference shows no hair to fill the painted shape with. Choose another reference.")

    part = partial(window.of, per_cell=per_cell)
    cut = cut_out(reference, per_cell, head.photo.profile)
    scalp = scalp_share(reference, cut.window.to_map(cut.colour), cut.window.to_map(cut.alpha))
    colour = with_scalp(cut.colour, cut.window.of(scalp, per_cell), reference, head, per_cell)
    layer = torch.cat([colour, cut.alpha, cut.measured, cut.shade], 1)
    read, small = partial(cut.window.sample, layer, mode="bicubic"), cut.window.to_map(layer[:, :4])
    shown = torch.zeros_like(layer[..., :1, :1])
    for flow, share in zip(warp.flows.split(1), shares.split(1), strict=True):
        shown = shown + read(part(flow)) * part(share)

    wanted = objective.hair.maximum(objective.front * shrink(grow(objective.hair, 6), 4))
    nature = Nature.of(reference, small[:, :3], sharper(head, reference, per_cell))
    close = nature.close * ramp(below_ears(head.landmarks, hair.device), 40, 10)
    frizz = frizz_of(reference, small[:, 3:], usable)
    bounds = opacity_bounds(objective, wanted, shares, frizz, close)
    patches, gains = grow_unseen(small, reference, nature, warp, objective, shares, wanted, window)
    unseen = Window.around((1 - seen) * grow(wanted, 8) > 0.004).within(window)
    # Patches bring their own outline only to frizzy hair.
    gains = torch.cat([gains, bounds.fringe, frizz.expand_as(seen), torch.ones_like(seen)], 1) * (1 - seen)
    grown = stitch(read, patches, unseen.positions(per_cell, hair.device))
    unseen.inside(window, shown).addcmul_(grown, unseen.of(gains, per_cell))

    (colour, alpha, measured), shade = shown[:, :5].clamp_(0, 1).split([3, 1, 1], 1), shown[:, 5:]
    skin = blur(among(objective.beneath, *FACE), 1.4)
    unturned = seen * (len(shares) == 1)  # such hair brings its own ends and loose strands
    thinning = sideburns(objective) * (1 - unturned)
    guides = window.of(torch.cat([bounds.least, seen, skin, close, thinning], 1))
    colour, alpha = groom(colour, alpha, measured, guides, nature)
    alpha = alpha.maximum(part(bounds.tucked)).mul_(part(bounds.most))
    alpha = without_flecks(alpha, window, objective, 1 - unturned * window.to_map(measured))
    laid, laid_colour = window.to_map(alpha), window.to_map(colour)
    bare = skin * (1 - objective.front) * grow(among(objective.beneath, Label.SKIN), 1)
    shade = shade * part(bare * ramp(blur(laid, 4), 0.02, 0.3))
    grit = 1 + 0.2 * speckle(window.size(per_cell), 0.6 * per_cell / canvas.CELL, 4, hair.device)
    shade = deepened(shade, stubble(head, objective.beneath, laid_colour, laid) * (1 - head.hands), window, grit)
    gain = tone_gain(small, torch.cat([laid_colour, laid], 1), nature) * root_gains(reference, head, laid, skin)
    gain = gain * glare_gains(laid_colour, laid, nature.close)
    return Carried((colour * part(gain)).clamp_(0, 1), alpha, shade, seen, nature.plain)
