"""Carries straight things, such as a shelf or the horizon, across a hole that shows them on both of its sides."""

import math

import torch
from torch import Tensor

from .filters import blur_within, energy, size_of
from .sampling import read_at

_SLOPES = (0, 8, -8, 18, -18, 32, -32, 50, -50, 90)  # degrees from the level
_ALIKE = 0.004  # the squared difference below which two sides count as the same
_LONG = 60  # pixels of a line at which its weight is halved
_DOUBT = 0.1  # the lines' weight at which they are trusted by half


def _turned(pictures: Tensor, angles: Tensor) -> Tensor:
    """[N, C, S, S] pictures, each read along axes that are turned by its angle."""
    steps = (torch.arange(pictures.shape[-1], device=pictures.device) + 0.5) * 2 / pictures.shape[-1] - 1
    cos, sin = angles.cos()[:, None, None], angles.sin()[:, None, None]
    return read_at(pictures, torch.stack([cos * steps - sin * steps[:, None], sin * steps + cos * steps[:, None]], 3))


def _from_left(picture: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's nearest known one on its left, and how far that is. Where there is none, it is very far."""
    columns = torch.arange(size_of(picture)[1], device=picture.device).float()
    last = columns.where(known, -1e4).cummax(3).values
    return picture.gather(3, last.clamp_min(0).long().expand_as(picture)), columns - last


def bridge(picture: Tensor, known: Tensor, level: float) -> tuple[Tensor, Tensor]:
    """A square [1, C, S, S] picture, drawn between its `known` pixels, and the [1, 1, S, S] trust in that, in 0..1.

    Lines are drawn in the directions in which their two ends agree best. `level` is the horizon's angle in radians.
    """
    angles = picture.new_tensor([level + math.radians(slope) for slope in _SLOPES])
    turned = _turned(torch.cat([picture * known, known], 1).expand(len(angles), -1, -1, -1), angles)
    values, seen = (
        blur_within(turned[:, :-1] / turned[:, -1:].clamp_min(1e-3), turned[:, -1:], 0.7),
        turned[:, -1:] > 0.7,
    )
    left, before = _from_left(values, seen)
    right, after = (part.flip(3) for part in _from_left(values.flip(3), seen.flip(3)))
    span = before + after + 1e-3
    spanned = (span < 1e3).float()
    apart = blur_within(energy(left - right) / values.shape[1], spanned + 1e-4, 3)
    weight = (
        spanned
        / (1 + apart / _ALIKE) ** 2
        / (1 + (span / _LONG) ** 2)
        * (1 + 2 * (angles == angles[0]))[:, None, None, None]
    )
    sums = _turned(torch.cat([left.lerp(right, before / span) * weight, weight], 1), -angles).sum(0, keepdim=True)
    return sums[:, :-1] / sums[:, -1:].clamp_min(1e-9), sums[:, -1:] / (sums[:, -1:] + _DOUBT)
