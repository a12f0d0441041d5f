"""Continues the pattern of clothes and background, which the painter leaves plain, over what the old hair hid."""

from functools import partial

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, dilate, erode, mean_within, smoothstep
from ..labels import Label, among
from ..values import Objective
from ..window import Window
from .quilt import choose_patches, stitch

_BUSY = 0.032  # the fine contrast that most of a surface must have to count as patterned
_SMALLEST = 600  # canvas pixels: the painter manages a smaller hole, and a smaller sample makes no patches


def texture_fill(painted: Tensor, objective: Objective) -> Tensor:
    """The RGB map `painted`, with patches of the photo's own patterns in the uncovered parts of them."""
    head = objective.head
    for label in (Label.CLOTHES, Label.BACKGROUND):
        surface = among(objective.amodal, label)
        shown = erode(surface * head.inside * (objective.removed < 0.02) * (1 - head.hands), 2)
        hole = surface * objective.removed * head.inside
        wanted = erode(hole * (1 - objective.hair), 3)
        if min(wanted.sum(), erode(shown, 8).sum()) < _SMALLEST:
            continue
        detail = (head.image - blur_within(head.image, shown, 6)) * shown
        busy = (blur(detail.abs().mean(1, keepdim=True), 2) > _BUSY).float()
        if mean_within(busy, shown * dilate(wanted, 40)) < 0.7:
            continue
        where, nothing = canvas.positions(canvas.SIZE, painted.device), torch.zeros_like(hole)
        theirs = torch.cat([head.image, shown * dilate(wanted, 120), nothing, shown], 1)
        ours = torch.cat([painted, dilate(wanted, 24), nothing], 1)
        patches = choose_patches(theirs, ours, 1 - dilate(wanted, 4), torch.cat([where, where.flip(3)]), turning=False)
        window = Window.around(wanted, margin=8)
        at = window.positions(canvas.CELL, painted.device)
        woven = blur_within(painted, surface, 6) + window.to_map(stitch(partial(canvas.sample, detail), patches, at))
        painted = painted.lerp(woven.clamp(0, 1), smoothstep(blur(dilate(wanted, 2), 1.4), 0.2, 0.9) * hole)
    return painted
