"""Follows old hair that leaves the canvas, on a second one that is twice as wide."""

from dataclasses import replace

import torch

from .. import canvas
from ..geometry import widened
from ..imaging import affine
from ..imaging.filters import dilate, erode, spread
from ..imaging.regions import joined
from ..labels import Label, among
from ..lifting import lift
from ..memory import fingerprint
from ..models import Models
from ..values import NO_PHOTO, Head

_LOCK = 100  # canvas pixels
_PARTS = (Label.BACKGROUND, Label.NECK, Label.CLOTHES)


def _found(models: Models, head: Head) -> Head:
    to_photo = widened(head.to_photo)
    image, inside = lift(head.photo, to_photo, head.image.device)
    chances = models.parser(models.backbone(image, inside), image).softmax(1)
    known = canvas.on_wide(head.hair)
    inner = canvas.on_wide(torch.ones_like(head.hair))
    hair = chances[:, Label.HAIR, None].lerp(known, erode(inner, 8)) * inside
    hair = hair * joined(dilate((hair > 0.3).float(), 3), (known > 0.5).float())

    # The layout has seen the shoulders, so its labels go on outward where the parser's are hidden.
    labels = chances.max(1, keepdim=True).indices.byte()
    guess = canvas.on_wide(head.amodal.float(), "nearest").byte().where(inner > 0, labels)
    parts = torch.cat([among(guess, part) for part in _PARTS], 1)
    seen = inner.maximum(erode(inside * (hair < 0.3), 3)) * parts.sum(1, keepdim=True)
    nearest = guess.new_tensor(_PARTS)[spread(parts, seen, 2).max(1, keepdim=True).indices]
    maps = {"image": image, "inside": inside, "labels": labels, "amodal": guess.where(inner > 0, nearest), "hair": hair}
    shoulders = affine.move(affine.invert(widened(affine.scaling(1, 1))), head.shoulders)
    return replace(head, photo=NO_PHOTO, to_photo=to_photo, shoulders=shoulders, hands=0 * hair, **maps)


def wide_head(models: Models, head: Head) -> Head | None:
    """The head on the wide canvas, or None if its hair stays within this one."""
    rim = canvas.fade(head.image.device) < 1
    if (dilate((head.hair > 0.3).float(), 6) * rim * head.inside).sum() < _LOCK:
        return None
    key = (_found, fingerprint(head.photo.pixels), fingerprint(head.hair), head.image.device)
    return replace(models.memory.recall(key, lambda: _found(models, head)), photo=head.photo)
