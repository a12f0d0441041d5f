"""The finest texture of a person's skin, for skin that is painted."""

import torch
import torch.nn.functional as F
from torch import Tensor, fft

from .. import canvas
from ..imaging.filters import blur, resize
from ..labels import SKINS, Label, among
from ..lifting import picture_in
from ..values import Objective
from ..window import Window
from .strands import speckle

_TOE = 0.03


def pores(objective: Objective, window: Window, per_cell: int) -> Tensor:
    """[1, 1, H, W] gains that give painted skin the finest texture of the person's own, from its calmest patch."""
    head, side = objective.head, 3
    own = among(head.labels, Label.SKIN) * (objective.removed == 0) * head.inside * (1 - head.hands)
    grey = (head.image.mean(1, keepdim=True) + _TOE).log()
    busy = resize((grey - blur(grey, 2)).abs() + 1 - own, canvas.CELLS)
    busy = F.avg_pool2d(busy, side, 1)[0, 0]
    top, left = divmod(int(busy.argmin()), busy.shape[1])
    patch = picture_in(head, Window(top, left, top + side, left + side), per_cell).mean(1, keepdim=True)
    patch = (patch + _TOE).log()
    patch = (patch - blur(patch, per_cell / 7)).clamp(-0.1, 0.1) * (busy.min() < 0.15)
    # The patch's spectrum with new phases: tiles would show their pattern.
    size, taper = window.size(per_cell), torch.hann_window(side * per_cell, device=patch.device)
    taper = taper[:, None] * taper
    noise = speckle(size, 1, 0, patch.device)
    texture = fft.irfft2(fft.rfft2(noise) * fft.rfft2(patch * taper / taper.norm(), size), size)
    return 1 + texture * window.of(blur(among(objective.amodal, *SKINS), 1), per_cell)
