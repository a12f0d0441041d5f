"""Where a change to part of a haircut may reach. The rest of the source's hair keeps its pixels."""

import torch
from torch import Tensor

from .. import canvas
from ..geometry import below_ears
from ..imaging.filters import blur, dilate, smoothstep
from ..labels import Label, among
from ..values import Head

_FRINGE = 0.3  # the least share of the forehead that one covers


def _off_forehead(head: Head) -> Tensor:
    """The map of canvas pixels from the line across the forehead's top, between the temples."""
    left, right = (head.landmarks[[side, 10], :2].T @ torch.tensor([0.6, 0.4]) for side in (54, 284))
    where = canvas.positions(canvas.SIZE, head.hair.device)
    left, line = (part.to(where.device)[:, None, None] for part in (left, right - left))
    along = (((where - left) * line).sum(1, keepdim=True) / line.square().sum()).clamp(0, 1)
    return (where - left - along * line).square().sum(1, keepdim=True).sqrt()


def forehead(head: Head) -> Tensor:
    """The map of the skin between the brows and the usual hairline."""
    top = float(head.landmarks[10, 1])
    height = canvas.positions(canvas.SIZE, head.hair.device)[:, 1:]
    return (
        among(head.amodal, Label.SKIN)
        * (height > top - 5)
        * (height < float(head.landmarks[9, 1]) - 8)
        * (_off_forehead(head) < 40)
    )


def has_fringe(hair: Tensor, head: Head) -> bool:
    """Whether a map of hair covers enough of this head's forehead."""
    brow = forehead(head)
    return bool((hair * brow).sum() > _FRINGE * brow.sum())


def fringe_zone(head: Head) -> Tensor:
    """The map of the forehead, fading out in the hair above and beside it."""
    face = blur(
        dilate(among(head.amodal, Label.SKIN, Label.BROW, Label.FEATURE, Label.GLASSES) * (head.hair < 0.5), 16), 9
    )
    person = blur(1 - among(head.labels, Label.BACKGROUND), 3)
    zone = smoothstep(face.maximum(smoothstep(_off_forehead(head), 75, 25)), 0.1, 0.9)
    return zone * smoothstep(below_ears(head.landmarks, face.device), 45, 5) * smoothstep(person, 0.5, 1)


def edited_zone(before: Tensor, after: Tensor) -> Tensor:
    """The map around where two maps of hair differ."""
    return smoothstep(blur(dilate(((after - before).abs() > 0.3).float(), 18), 6), 0.05, 0.95)
