"""Plans the hair that the reference does not show: which patches grow it, and in what tone."""

from functools import partial

import torch
from torch import Tensor

from .. import canvas
from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur, blur_within, erode, lightness, mean_within, resize, size_of, smoothstep
from ..labels import FLESH, among
from ..values import Head, Objective, Warp
from ..window import Window
from .attributes import firm_hair
from .quilt import choose_patches, stitch
from .tone import broad_tone, tone_by_height

_BOLDEST = 3.5  # times the hair's usual contrast


def _beside_skin(hair: Tensor, labels: Tensor) -> Tensor:
    return among(labels, *FLESH) * (1 - hair)


def _rough(small: Tensor, warp: Warp, shares: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """RGB maps of the hair as the flows alone would lay it, stretched or not, and of its broad tone."""
    colour, alpha = canvas.sample(small.expand(len(shares), -1, -1, -1), warp.flows).split([3, 1], 1)
    weight = smoothstep(alpha, 0.6, 0.95) * (shares + 0.02)
    rough = (colour * (weight + 1e-4)).sum(0, keepdim=True) / (weight + 1e-4).sum(0, keepdim=True)
    return rough, broad_tone(rough, weight.sum(0, keepdim=True) * wanted)


def grow_unseen(
    small: Tensor,
    reference: Head,
    warp: Warp,
    objective: Objective,
    shares: Tensor,
    wanted: Tensor,
    window: Window,
) -> tuple[Tensor, Tensor]:
    """The patches for what the flows do not bring, and the RGB map of gains that evens out their broad tones.

    `small` is the RGBA map of the reference's hair, `shares` holds maps of what each flow brings, and `wanted` is
    the map of the shape, which lies in `window`.
    """
    hair, seen = firm_hair(reference), shares.sum(0, keepdim=True)
    rough, tone = _rough(small, warp, shares, objective.hair)
    far = smoothstep(blur(seen * objective.hair, 8), 0.4, 0)
    tone = tone.lerp(tone_by_height(small[:, :3], small[:, 3:]), 0.8 * far)
    dense = hair * smoothstep(blur_within(small[:, 3:], hair, 3), 0.55, 0.85)  # wisps would be mottled if made solid
    theirs = torch.cat([small[:, :3], dense, _beside_skin(hair, reference.labels), erode(reference.inside, 2)], 1)
    ours = torch.cat([tone.lerp(rough, seen), wanted, _beside_skin(wanted, objective.amodal)], 1)
    patches = choose_patches(theirs, ours, seen, warp.flows)

    at = window.positions(canvas.CELL, small.device)
    broad = stitch(partial(canvas.sample, broad_tone(small[:, :3], small[:, 3:] * hair)), patches, at)
    even = blur_within(broad, window.of(wanted) + 1e-3, 10).lerp(window.of(tone), window.of(1 - far / 2))
    return patches, window.to_map((even + 0.03) / (broad + 0.03), 1)


def unspotted(grown: Tensor, small: Tensor, per_cell: int) -> Tensor:
    """[1, 3, H, W] grown hair without what is far bolder than the rest: a gap or a clip must not be repeated."""
    light, solid = lightness(small[:, :3]), smoothstep(small[:, 3:], 0.8, 1) + 1e-6
    usual = mean_within(((light - blur_within(light, solid, 6)).abs() + 0.01).log(), solid).exp()
    light = log_colour(grown)
    reduced = resize(light, (light.shape[2] * 2 // per_cell, light.shape[3] * 2 // per_cell))
    broad = resize(blur(reduced, 2), size_of(light))
    detail = light - broad
    return from_log(broad + detail * (1 + (detail.mean(1, keepdim=True) / (_BOLDEST * usual)) ** 4) ** -0.25)
