"""Paints the old hair out of the source."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, bounds, grow, ramp, shrink
from ..labels import Label, among
from ..networks.layers import reduced_precision
from ..networks.painter import underpaint
from ..values import Objective, Plate
from .bare import bare_skin
from .below import hair_below, moved
from .removal import plain_backdrop
from .weave import weave

_BROWS = canvas.TOP + 112  # canvas height
_CHEST = 400  # canvas height from which the lowered canvas sees hair better
_OVERLAP = 20  # rows; the main canvas's last ones fade when pasted


def _painted(objective: Objective) -> Tensor:
    """The RGB map of the painter's work."""
    head = objective.head
    hole = (objective.removed > 0.02).float()
    window = bounds(hole, margin=48, multiple=16)
    if window is None:
        return head.image
    hole = hole.maximum(grow(1 - head.inside, 1))
    base = underpaint(head.image, hole, objective.beneath)
    inputs = [part[..., window[0], window[1]] for part in (base, hole, objective.beneath)]
    image = base.clone()
    with reduced_precision(base.device):
        image[..., window[0], window[1]] = head.models.painter(*inputs).clamp(0, 1)
    # The painter's pores are blotches at the photo's size, and high on the forehead it darkens toward the old hairline.
    skin = among(objective.beneath, Label.SKIN)
    high = ramp(canvas.positions(canvas.SIZE, hole.device)[:, 1:], _BROWS, _BROWS - 20)
    even = base + blur_within(image - base, skin, 12) * ramp(blur(hole, 3), 0.5, 1)
    image = image.lerp(blur_within(image.lerp(even, high), skin, 1.6), blur(skin, 0.8) * skin * hole)
    body = among(objective.beneath, Label.BACKGROUND)
    image = image.lerp(blur(image, 0.9), grow(body, 1) * grow(1 - body, 1) * hole)  # labels have jagged edges
    return weave(image, objective)


def _plate_below(lower: Objective, above: Tensor) -> Plate:
    """Goes on from `above`, the painted RGB map of the main canvas."""
    done = moved(torch.ones_like(lower.removed), -canvas.DROP)
    image = lower.head.image.lerp(moved(above, -canvas.DROP), done)
    head = replace(lower.head, image=image)
    cover = lower.removed * (1 - shrink(done, _OVERLAP))
    return Plate(_painted(replace(lower, head=head, removed=lower.removed * (1 - done))), cover)


def paint_plate(objective: Objective, drawn: tuple[Tensor, Tensor] | None = None) -> Plate:
    """The source without its old hair. `drawn` holds the maps of a render of the bare head, and of its labels."""
    head, cover = objective.head, objective.removed
    if not cover.any():
        return Plate(head.image, cover)
    lower = hair_below(head)
    if lower is not None:
        chest = canvas.positions(canvas.SIZE, cover.device)[:, 1:] > _CHEST
        cover = cover.maximum(moved(lower.removed, canvas.DROP) * chest)
        objective = replace(objective, removed=cover)
    image = _painted(objective)
    if drawn is not None:
        image = bare_skin(image, objective, *drawn)
    below = None if lower is None else _plate_below(lower, image)
    # Hairs too faint to be found still show on a plain backdrop.
    plain = plain_backdrop(head) * grow((head.hair > 0.2).float(), 19)
    image = image.lerp(blur_within(image, plain, 3), plain)
    return Plate(image, cover.maximum(plain * ramp(blur(plain, 1.4), 0.5, 1)), below)
