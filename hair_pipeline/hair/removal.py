"""Finds all of a person's old hair, down to stray strands and its shadow."""

from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, grow, ramp, shrink
from ..imaging.regions import joined
from ..labels import Label, among
from ..memory import fingerprint
from ..values import Head
from .matte import matte

_DETAILS = (Label.FEATURE, Label.BROW, Label.GLASSES, Label.EAR)


def plain_backdrop(head: Head) -> Tensor:
    """The map of backdrop that has no texture. It is easy to paint, and shows the faintest hair."""
    backdrop = shrink(among(head.beneath, Label.BACKGROUND), 3) * head.inside * (1 - head.hands)
    away = backdrop * (1 - grow((head.hair > 0.2).float().maximum(among(head.labels, Label.HAT)), 6))
    detail = (head.image - blur_within(head.image, away, 3)).abs().mean(1, keepdim=True)
    return backdrop * (blur_within((detail > 0.008).float(), away, 30) < 0.25)


def _found(head: Head, keep_hat: bool) -> Tensor:
    hat = among(head.labels, Label.HAT)
    worn = (head.hair > 0.2).float().maximum(hat * (not keep_hat))
    cut = matte(head)
    colour, alpha = cut.window.to_map(cut.colour), cut.window.to_map(cut.alpha)
    # Single hairs on skin and clothes: thin lines near the hair that lean toward its colour.
    around = blur_within(head.image, 1 - worn, 3)
    line, detail = colour - around, head.image - around
    toward = (detail * line).sum(1, keepdim=True) / line.square().sum(1, keepdim=True).add(0.02)
    beard = (canvas.positions(canvas.SIZE, hat.device)[:, 1:] > canvas.CENTRE[1]) * among(head.labels, Label.SKIN)
    beard = beard.maximum(grow(among(head.labels, *_DETAILS), 3))
    strands = (alpha > 0.05).float().maximum((toward > 0.14) * grow(worn, 14) * (1 - beard))
    faint = (toward * line.norm(dim=1, keepdim=True) > 0.016) * plain_backdrop(head)
    faint = faint * (1 - grow(shrink(faint, 1), 4) * (1 - grow(worn, 14)))  # a broad line is part of the backdrop
    strands = strands.maximum(faint * joined(grow(faint * grow(worn, 60), 5).maximum(grow(worn, 14)), worn))
    behind = among(head.beneath, Label.BACKGROUND, Label.CLOTHES, Label.NECK)
    worn = worn.maximum(grow(worn, 6) * (1 - beard) * among(head.beneath, Label.SKIN))  # the fringe's shadow
    removed = ramp(blur(grow(worn, 3).maximum(grow(strands, 2)).maximum(grow(worn, 6) * behind), 1.5), 0.1, 0.6)
    spared = among(head.labels, *_DETAILS).maximum(hat * keep_hat).maximum(head.hands)
    return removed * (1 - ramp(blur(spared, 1), 0.5, 0.95))


def old_hair(head: Head, keep_hat: bool) -> Tensor:
    """The map of the hair with its stray strands and its shadow, and the hat."""
    key = (_found, fingerprint(head.image), fingerprint(head.hair), keep_hat, head.image.device)
    return head.models.memory.recall(key, lambda: _found(head, keep_hat))
