"""Carries the reference's own pixels onto the objective's shape."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging.filters import blur, dilate, erode, resize, smoothstep
from ..labels import FACE, among
from ..memory import Memory, fingerprint
from ..values import Head, Objective, Warp
from ..window import Window
from .attributes import firm_hair, straightness
from .foreign import foreign_matter
from .matte import cut_out
from .quilt import stitch
from .side_light import side_light
from .unseen import grow_unseen, unspotted

_USABLE, _EXACT = (2.2, 1.6), (1.5, 1.15)  # stretches that fail and that pass, for locks and for single strands


class HairLayer(NamedTuple):
    """Pictures of a window of the source's canvas. They go on a little past the wanted shape."""

    colour: Tensor  # [1, 3, H, W]
    alpha: Tensor  # [1, 1, H, W] the reference's own opacity
    confidence: Tensor  # [1, 1, H, W] how far the detail of `colour` is the hair's own
    measured: Tensor  # [1, 1, H, W] 1 where the photo shows `alpha` clearly, and no turn has spoilt it
    seen: Tensor  # [1, 1, h, w] in canvas pixels: 1 where the reference shows this part, 0 where patches grew it
    exact: Tensor  # [1, 1, h, w] 1 where it is seen and hardly stretched
    straight: Tensor  # [1, 1, 1, 1] 0 for coils, 1 for long parallel strands


def _unstretched(flows: Tensor, limits: tuple[float, float]) -> Tensor:
    """[N, 1, H, W]: 1 where a flow neither turns the reference over, nor stretches or crushes it by these factors."""
    small = resize(flows, canvas.CELLS) / canvas.CELL
    (a, c), (b, d) = (torch.gradient(small, dim=dim)[0].unbind(1) for dim in (3, 2))
    side = 1 - 2 * torch.arange(len(flows), device=flows.device)[:, None, None]
    a, b = a * side, b * side
    even, odd = (a + d).hypot(c - b) / 2, (a - d).hypot(c + b) / 2
    return resize(
        (
            smoothstep(even - odd, *(1 / most for most in limits))
            * smoothstep(even + odd, *(1.2 * most for most in limits))
        )[:, None],
        canvas.SIZE,
    )


def _shares(maps: Tensor, warp: Warp, objective: Objective) -> Tensor:
    """[N, 1, H, W]: how much of each pixel comes along each flow. The rest is left to patches.

    `maps` holds the reference's hair and where its photo reaches.
    """
    hair, inside = canvas.sample(maps.expand(len(warp.flows), -1, -1, -1), warp.flows).split(1, 1)
    wanted = objective.hair
    wrong = (erode(wanted, 2) * (1 - hair)).maximum(hair * (1 - dilate(wanted.maximum(objective.front), 3)))
    good = _unstretched(warp.flows, _USABLE) * smoothstep(
        blur(wrong.maximum((1 - inside) * dilate(wanted, 8)), 3.5), 0.35, 0.15
    )
    good = smoothstep(blur(erode(good, 2), 4), 0.3, 0.75)
    return torch.cat([good[:1], good[1:] * (1 - good[:1])])


def _loosened(reference: Head, per_cell: int, profile: bytes | None, relighting: float) -> tuple[Tensor, Window]:
    """The reference's hair in a window of its own canvas: the first four pictures of a `HairLayer`, as channels."""
    cut = cut_out(reference, per_cell, profile)
    tone, foreign = foreign_matter(cut.window.to_map(cut.colour), reference)
    # On skin the matte keeps single hairs. Elsewhere its rim holds the backdrop's light.
    hair = firm_hair(reference)
    inner = blur(erode(hair.maximum(among(reference.labels, *FACE) * dilate(hair, 6)), 3), 1.4)
    solid = smoothstep(cut.alpha, 0.4, 0.9) * cut.window.of(inner * (1 - foreign), per_cell)
    even = cut.colour.lerp(*(cut.window.of(part, per_cell) for part in (tone, foreign)))
    even = even.mul_(side_light(-relighting * reference.light.slope, cut.alpha, cut.window))
    return torch.cat([even, cut.alpha, solid, cut.measured], 1), cut.window


def _warped(
    memory: Memory, reference: Head, warp: Warp, objective: Objective, window: Window, per_cell: int, relighting: float
) -> HairLayer:
    hair = firm_hair(reference)
    if not (objective.hair > 0.5).any():
        pictures, nowhere = hair.new_zeros(1, 6, *window.size(per_cell)), torch.zeros_like(window.of(hair))
        colour, alpha, confidence, measured = pictures.split([3, 1, 1, 1], 1)
        return HairLayer(colour, alpha, confidence, measured, nowhere, nowhere, straightness(reference))
    if not hair.any():
        raise HairError("The reference shows no hair to fill the painted shape with. Choose another reference.")
    shares = _shares(torch.cat([hair, erode(reference.inside, 2)], 1), warp, objective)
    seen = shares.sum(0, keepdim=True)

    part = partial(window.of, per_cell=per_cell)
    how = per_cell, objective.head.photo.profile, relighting
    layer, theirs = memory.latest(_loosened, (reference.key, how), lambda: _loosened(reference, *how))
    read, small = partial(theirs.sample, layer, mode="bicubic"), theirs.to_map(layer[:, :4])
    shown = torch.zeros_like(layer[..., :1, :1])
    for flow, share in zip(warp.flows.split(1), shares.split(1), strict=True):
        shown = shown + read(part(flow)) * part(share)

    wanted = objective.hair.maximum(objective.front * erode(dilate(objective.hair, 6), 4))
    patches, gains = grow_unseen(small, reference, warp, objective, shares, wanted, window)
    unseen = Window.around((1 - seen) * dilate(wanted, 12) > 0.004).within(window)
    gains = torch.cat([gains, torch.ones_like(gains[:, :2]), torch.zeros_like(seen)], 1) * (1 - seen)
    grown = stitch(read, patches, unseen.positions(per_cell, hair.device))
    grown[:, :3] = unspotted(grown[:, :3], small, per_cell)
    unseen.inside(window, shown).addcmul_(grown, unseen.of(gains, per_cell))
    exact = (shares * _unstretched(warp.flows, _EXACT)).sum(0, keepdim=True)
    colour, alpha, confidence, measured = shown.clamp_(0, 1).split([3, 1, 1, 1], 1)
    if len(shares) > 1:  # after a turn, loose straight strands lie the wrong way. Curls have no way
        measured.mul_(smoothstep(straightness(reference), 0.7, 0.3))
    return HairLayer(colour, alpha, confidence, measured, window.of(seen), window.of(exact), straightness(reference))


def warp_hair(
    memory: Memory, reference: Head, warp: Warp, objective: Objective, window: Window, per_cell: int, relighting: float
) -> HairLayer:
    """The new hair, in a window of the source's canvas. `relighting` is how much of its side light is taken off."""
    maps = map(fingerprint, (warp.flows, objective.hair, objective.front, objective.amodal))
    key = reference.key, *maps, objective.head.photo.profile, window, per_cell, relighting
    return memory.latest(
        _warped, key, lambda: _warped(memory, reference, warp, objective, window, per_cell, relighting)
    )
