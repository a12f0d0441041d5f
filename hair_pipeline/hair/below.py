"""Finds old hair that hangs lower than the parser follows it, on a second canvas over the chest."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..geometry import lowered
from ..imaging.filters import blur, dilate, erode, resize, size_of, smoothstep, spread
from ..imaging.regions import joined
from ..labels import Label, among
from ..lifting import lift
from ..memory import fingerprint
from ..models import Models
from ..values import NO_PHOTO, Head, Objective

_LONG = 470  # canvas height that hair must pass to be followed further
_ALIKE = 0.45  # cosine between backbone features
_PARTS = (Label.BACKGROUND, Label.NECK, Label.CLOTHES)


def moved(picture: Tensor, down: int) -> Tensor:
    """A map with its content moved down by some rows. What enters is zero."""
    return F.pad(picture, (0, 0, down, -down))


def _like_own_hair(head: Head, tokens: Tensor) -> Tensor:
    """The map of where backbone features resemble this head's hair. Down there the parser takes stripes for hair."""
    own = (resize(head.hair, size_of(head.tokens)) > 0.9).flatten()
    alike = F.normalize(tokens[0].flatten(1).T) @ F.normalize(head.tokens[0].flatten(1).T).T * own
    return (resize(alike.topk(5).values.mean(1).view_as(tokens[:, :1]), canvas.SIZE) > _ALIKE).float()


def _found(models: Models, head: Head) -> Objective:
    to_photo = lowered(head.to_photo)
    image, inside = lift(head.photo, to_photo, head.image.device)
    tokens, hands = models.backbone(image, inside), models.hands(image)
    labels = models.parser(tokens, image).argmax(1, keepdim=True).byte()
    known = moved((head.hair > 0.2).float(), -canvas.DROP)
    hair = (among(labels, Label.HAIR) * _like_own_hair(head, tokens)).maximum(known) * inside
    hair = hair * joined(dilate(hair, 4), known)
    removed = smoothstep(blur(dilate(hair, 8), 1.5), 0.1, 0.6) * (1 - hands)

    # The layout has seen the shoulders, so its labels go on downward where the parser's are hidden.
    above = moved(torch.ones_like(hair), -canvas.DROP)
    labels = moved(head.amodal, -canvas.DROP).where(above > 0, labels)
    parts = torch.cat([among(labels, part) for part in _PARTS], 1)
    seen = above.maximum(erode(inside, 2) * (1 - removed)) * parts.sum(1, keepdim=True)
    nearest = spread(parts, seen, 3).argmax(1, keepdim=True)
    amodal = torch.tensor(_PARTS, dtype=labels.dtype, device=labels.device)[nearest]
    lower = replace(head, photo=NO_PHOTO, to_photo=to_photo, image=image, inside=inside, hair=hair, hands=hands)
    lower, nothing = replace(lower, labels=amodal, amodal=amodal), torch.zeros_like(hair)
    return Objective(lower, amodal, amodal, amodal, nothing, removed, nothing)


def hair_below(models: Models, head: Head) -> Objective | None:
    """The task of removing the old hair on the `lowered` canvas, or None if it is not that long."""
    if (head.hair[..., _LONG, :] > 0.5).sum() < 10:
        return None
    key = (_found, fingerprint(head.photo.pixels), fingerprint(head.hair), head.image.device)
    return models.memory.recall(key, lambda: _found(models, head))
