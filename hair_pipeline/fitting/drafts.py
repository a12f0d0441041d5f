"""Damages the generator's samples in the ways that the stages' drafts are damaged."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, fill, resize, size_of, smoothstep
from ..labels import FLESH, Label, among
from ..networks.draft_encoder import Draft
from .augment import chance, clouds, uniform


def _displaced(picture: Tensor, by: Tensor) -> Tensor:
    """A [B, C, S, S] picture of the crop, read [B, 2, s, s] canvas pixels away."""
    here = canvas.positions(size_of(by), by.device)
    return canvas.sample(picture, here + by * (canvas.WIDTH / canvas.CROP))


def _torn(hair: Tensor, made_up: Tensor) -> Tensor:
    """A [B, 1, 64, 64] hair mask with an outline that is too smooth or ragged, with bites, holes and lumps."""
    soft = blur(hair, 0.6).lerp(blur(hair, 2), (uniform(hair, -0.3, 0.6) + 0.5 * made_up).clamp(0, 1))
    noise = sum(uniform(hair, 0, most) * clouds(hair, 1, cells) for cells, most in ((7, 0.25), (16, 0.25), (40, 0.2)))
    torn = soft + (noise + uniform(hair, -0.12, 0.12)) * (4 * soft * (1 - soft)).clamp_min(0).sqrt()
    spots = clouds(hair, 1, int(torch.randint(10, 26, ()))) * uniform(hair, 0.5, 1.05)
    return torn.minimum(smoothstep(spots, 1.9, 1.5)).maximum(
        smoothstep(spots, -1.6, -2) * smoothstep(blur(hair, 3), 0.08, 0.2)
    )


def _pasted_hair(image: Tensor, small: Tensor, hair: Tensor, made_up: Tensor) -> Tensor:
    """The hair's colour everywhere: from another light, without its rim, and in patches where it is `made_up`."""
    inner = smoothstep(blur(hair, 0.8), 0.75, 0.98)
    tone = fill(blur_within(small, inner, 0.8), inner)
    tone = tone.lerp(fill(blur_within(small, inner, 4), inner), made_up * uniform(hair, 0.3, 1))
    shading = uniform(hair, 0, 0.5) * clouds(hair, 1, int(torch.randint(3, 9, ()))) + uniform(hair, 0, 0.07) * clouds(
        hair, 3, 4
    )
    shading = shading + uniform(hair, 0, 0.2) * clouds(hair, 1, 14) * made_up
    fringe = (
        chance(hair, 0.4)
        * smoothstep(blur(hair, 1), 0.9, 0.5)
        * smoothstep(clouds(hair, 1, 6), 0, 1)
        * uniform(hair, 0, 0.8)
    )
    tone = (tone * shading.exp()).lerp(uniform(hair, 0, 1) + uniform(hair, -0.1, 0.1, 3), fringe)

    tone, inner, made_up = resize(torch.cat([tone, inner, made_up], 1), size_of(image)).split([3, 1, 1], 1)
    grey = image.mean(1, keepdim=True) + 0.05
    detail = (grey / blur_within(grey, inner + 1e-3, 3.5)).log() * inner
    jumps = F.interpolate(6 * torch.randn(len(image), 2, 14, 14, device=image.device), size_of(image))
    detail = detail * (1 - made_up) + _displaced(detail, jumps) * (1 - inner * (1 - made_up))
    detail = detail.lerp(blur(detail, 1.2), chance(hair, 0.25)) * uniform(hair, -0.3, 0.8).exp()
    return (tone + 0.05) * detail.exp() - 0.05


def _bare(image: Tensor, small: Tensor, chances: Tensor, painted: Tensor) -> tuple[Tensor, Tensor]:
    """The picture without its hair, flat where its skin is `painted`, and its labels."""
    hair = chances[:, Label.HAIR, None]
    others = chances.index_fill(1, torch.tensor(Label.HAIR, device=image.device), 0)
    others = fill(others / others.sum(1, keepdim=True).clamp_min(1e-3), (hair < 0.7).float())
    others = _displaced(others, painted * uniform(hair, 0, 3) * clouds(hair, 2, 12))
    labels = resize(others, size_of(image)).max(1, keepdim=True).indices.byte()

    coarse, free = others.max(1, keepdim=True).indices, smoothstep(blur(hair, 0.8), 0.2, 0.03)
    skin = (blur(among(coarse, Label.SKIN, Label.NECK, Label.EAR), 0.7) > 0.9) * free * (1.02 - painted)
    behind = (blur(1 - among(coarse, *FLESH), 0.7) > 0.9) * free + 1e-4
    flat = fill(blur_within(small, skin, 1.2), skin) * (uniform(hair, 0, 0.1) * clouds(hair, 1, 16)).exp()
    layers = torch.cat([flat, fill(blur_within(small, behind, 2.5), behind), painted.maximum(1 - free), 1 - free], 1)
    flat, backdrop, painted, lined = resize(layers, size_of(image)).split([3, 3, 1, 1], 1)
    return backdrop.lerp(
        image.lerp(flat, painted * uniform(hair, 0.7, 1.5).clamp_max(1).maximum(lined)), among(labels, *FLESH)
    ), labels


@torch.no_grad()
def damaged(image: Tensor, chances: Tensor) -> Draft:
    """A draft of [B, 3, 256, 256] crops in 0..1, whose labels have these [B, len(Label), 64, 64] chances."""
    hair, small = chances[:, Label.HAIR, None], resize(image, size_of(chances))
    grown = smoothstep(clouds(hair, 1, 4) + uniform(hair, -2, 0.7), -0.3, 0.3)
    margin = smoothstep(blur(hair, 3) * (clouds(hair, 1, 5) + uniform(hair, -1, 1.5)).exp(), 0.15, 0.25)
    hidden = blur(chances[:, [Label.EAR, Label.EARRING, Label.NECK]].sum(1, keepdim=True), 1.4)
    painted = margin.maximum(smoothstep(hidden, 0.03, 0.2) * smoothstep(clouds(hair, 1, 3), 0.1, 0.5))
    painted = painted * smoothstep(
        blur(chances[:, [Label.FEATURE, Label.GLASSES]].sum(1, keepdim=True), 0.8), 0.2, 0.05
    )
    bare, labels = _bare(image, small, chances, painted)

    colour = _pasted_hair(image, small, hair, grown)
    torn, grown, painted = resize(torch.cat([_torn(hair, grown), grown, painted], 1), size_of(image)).split(1, 1)
    alpha = ((torn - 0.5) * uniform(hair, 0.7, 2.3).exp() + 0.5).clamp(0, 1)
    made_up = (painted * among(labels, *FLESH)).lerp(grown, alpha)
    positions = canvas.crop_of(canvas.positions(canvas.SIZE, image.device)) + uniform(hair, -30, 30, 2)
    # Photos are graded harder than the generator's samples.
    bare = bare + (bare - 0.45) * chance(hair, 0.5) * uniform(hair, 0, 0.5)
    return Draft(bare.lerp(colour, alpha).clamp(0, 1), alpha, labels, made_up, positions)
