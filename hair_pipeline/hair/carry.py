"""Carries the reference's own pixels onto the objective's shape."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import Size, blur, blur_within, bounds, fill, grow, ramp, resize, shrink
from ..labels import FLESH, among
from ..values import Head, Objective, Warp
from .matte import cut_out
from .quilt import choose_patches, stitch

_ROUNDS = 2


class Carried(NamedTuple):
    colour: Tensor  # [1, 3, H, W]
    alpha: Tensor  # [1, 1, H, W]
    seen: Tensor  # map: 1 where the hair is the reference's as it lies, 0 where it was grown from patches


def _unstretched(flows: Tensor) -> Tensor:
    """[N, 1, H, W]: 1 where a flow neither enlarges the reference much, nor crushes it, nor shows a side turned away."""
    small = resize(flows, canvas.CELLS) / canvas.CELL
    (a, c), (b, d) = (torch.gradient(small, dim=dim)[0].unbind(1) for dim in (3, 2))
    side = 1 - 2 * torch.arange(len(flows), device=flows.device)[:, None, None]
    a, b = a * side, b * side
    even, odd = (a + d).hypot(c - b) / 2, (a - d).hypot(c + b) / 2
    return resize((ramp(even - odd, 0.45, 0.62) * ramp(even + odd, 2.6, 2))[:, None], canvas.SIZE)


def _shares(reference: Head, warp: Warp, objective: Objective) -> Tensor:
    """[N, 1, H, W]: how much of each pixel comes along each flow. The rest is left to patches."""
    maps = torch.cat([ramp(reference.hair, 0.3, 0.7), shrink(reference.inside, 2)], 1)
    hair, inside = canvas.sample(maps.expand(len(warp.flows), -1, -1, -1), warp.flows).split(1, 1)
    wanted = objective.hair
    wrong = (shrink(wanted, 2) * (1 - hair)).maximum(hair * (1 - grow(wanted.maximum(objective.front), 3)))
    good = _unstretched(warp.flows) * ramp(blur(wrong.maximum((1 - inside) * wanted), 3), 0.25, 0.08)
    good = ramp(blur(shrink(good, 2), 4), 0.3, 0.75)
    return torch.cat([good[:1], good[1:] * (1 - good[:1])])


def _beside_skin(hair: Tensor, labels: Tensor) -> Tensor:
    return among(labels, *FLESH) * (1 - hair)


def carry(reference: Head, warp: Warp, objective: Objective, size: Size) -> Carried:
    """The new hair on the source's canvas at `size`."""
    cut = cut_out(reference, size, objective.head.photo.profile)
    layer = torch.cat(cut, 1)
    result = torch.zeros_like(layer)
    allowed = grow(objective.hair, 16)
    window = bounds(resize(allowed, size))
    shares = _shares(reference, warp, objective)
    seen = shares.sum(0, keepdim=True)
    if window is None or not (reference.hair > 0.5).any():
        return Carried(result[:, :3], result[:, 3:], seen)
    rows, columns = window

    def part(picture: Tensor) -> Tensor:
        return resize(picture, size)[..., rows, columns]

    small = resize(layer, canvas.SIZE)
    rough = canvas.sample(small.expand(len(shares), -1, -1, -1), warp.flows)
    solid = (ramp(rough[:, 3:], 0.6, 0.95) * (shares + 0.02)).sum(0, keepdim=True) * objective.hair
    rough = (rough[:, :3] * rough[:, 3:] * (shares + 0.02)).sum(0, keepdim=True) / (rough[:, 3:] * (shares + 0.02)).sum(
        0
    ).clamp_min(1e-4)
    tone = fill(blur_within(rough, solid, 7), ramp(blur(solid, 3), 0, 0.02))

    hair = (reference.hair > 0.5).float()
    theirs = torch.cat([small[:, :3], hair, _beside_skin(hair, reference.labels), shrink(reference.inside, 2)], 1)
    wanted = objective.hair.maximum(objective.front * shrink(grow(objective.hair, 6), 4))
    ours = torch.cat([tone.lerp(rough, seen), wanted, _beside_skin(wanted, objective.beneath), seen], 1)
    patches = choose_patches(theirs, ours, seen, warp.flows, _ROUNDS)
    # Patches bring the detail. Their broad tones differ, so those are evened out.
    broad = fill(blur_within(small[:, :3], small[:, 3:], 7), hair)
    theirs_broad = stitch(broad, patches, canvas.SIZE, (slice(None), slice(None)), 3)
    even = blur_within(theirs_broad, allowed, 10).lerp(tone, 0.5)
    grown = stitch(layer, patches, size, window, 3)
    grown[:, :3] *= part((even + 0.03) / (theirs_broad + 0.03))

    shown = grown * part(1 - seen)
    for flow, share in zip(warp.flows.split(1), shares.split(1), strict=True):
        shown += canvas.sample(layer, part(flow), "bicubic") * part(share)
    depth = blur(wanted, 3.5)
    least = ramp(depth, 0.7, 0.98) * (1 - seen)
    most = ramp(depth, 0.02, 0.3).lerp(blur(allowed, 3), seen) * (1 - objective.front)
    shown[:, 3:] = shown[:, 3:].maximum(part(least)) * part(most)
    result[..., rows, columns] = shown.clamp_(0, 1)
    return Carried(result[:, :3], result[:, 3:], seen)
