"""Loose strands. The generator's outline is tidier than any real one, so single hairs are traced out of it."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, energy, smoothstep
from ..imaging.sampling import splatted
from ..window import Window
from .strands import along_grain, speckle

_STEPS = 64  # points on a strand
_PER_PIXEL = 0.6  # strands for each canvas pixel of outline
_WIDTH = 0.27  # of a hair with its blur, in canvas pixels


def flyaways(
    hair: Tensor,
    free: Tensor,
    hairline: Tensor,
    across: Tensor,
    straight: float,
    window: Window,
    per_cell: int,
    seed: int,
) -> Tensor:
    """The opacity of loose strands in a window, with `per_cell` pixels to a cell.

    The pictures are in canvas pixels: [1, 1, h, w] masks of the hair and of where its outline lies in the open or
    on the face, and the [1, 2, h, w] `grain` of its strands.
    `straight` is 0 for coils, whose strands are short and curl tightly.
    """
    zoom, device = per_cell / canvas.CELL, hair.device
    size = window.size(per_cell)
    # Small steps, which repeat exactly on the CPU.
    hair, free, hairline, across = (part.cpu() for part in (hair, free, hairline, across))
    soft = blur(hair, 2.5)
    outward = -torch.cat(torch.gradient(soft, dim=(3, 2)), 1)
    slope = energy(outward).sqrt()
    outward = outward / slope.clamp_min(1e-6)
    along = along_grain(across)
    leaving = (along * outward).sum(1, keepdim=True)
    ends = smoothstep(leaving.abs(), 0.4, 0.9) * smoothstep(outward[:, 1:], 0, 0.6)  # there every lock tapers
    outline = (slope * (soft > 0.5) * (free * (1 + 6 * ends + 3 * (1 - straight)) + 7 * hairline)).flatten()
    # Each pixel has its own dice, so a slightly different outline keeps most of its strands.
    random = torch.Generator().manual_seed(seed % 2**64)
    dice = window.of(torch.randn(7, *canvas.SIZE, generator=random, device="cpu")).flatten(1)
    roots = (torch.special.ndtr(dice[2]) < 2 * _PER_PIXEL * outline).nonzero()[:, 0]
    dice = dice[:, roots]
    if not len(roots):
        return hair.new_zeros(1, 1, *size, device=device)
    points = torch.stack([roots % hair.shape[3], roots // hair.shape[3]], 1) + 0.5 + 0.5 * dice[:2].T

    # A strand sets out along its neighbours, away from the crown and out of the hair.
    along = along * (8 * leaving * slope + 0.3 * along[:, 1:]).sign()
    # Where hair does not end, it bends over and follows the outline.
    along = along - outward * (along * outward).sum(1, keepdim=True) * 0.75 * straight * (1 - ends.maximum(hairline))
    way = along + outward * (0.08 + 0.5 * (1 - straight) ** 2)
    locks = window.of(speckle(canvas.SIZE, 5, seed, hair.device))
    length = (4 + 12 * straight) * (0.3 + 0.7 * free + 0.1 * hairline) * (0.3 * locks).exp()
    way, length = way[0].flatten(1).T[roots], (length.flatten()[roots] * (0.5 * dice[3]).exp()).clamp_max(40)[:, None]
    done = torch.linspace(0, 1, _STEPS, device="cpu")
    curl = 0.6 + 2.2 * (1 - straight) ** 2
    angle = way[:, 1].atan2(way[:, 0]) + 0.15 * curl * dice[4]
    angle = angle[:, None] + curl * (dice[5, :, None] * done + 0.7 * dice[6, :, None] * done * (2 * done - 1))
    steps = torch.stack([angle.cos(), angle.sin()], 2) * (length / _STEPS)[..., None]
    traced = (points[:, None] + steps.cumsum(1)).flatten(0, 1)

    # Long strands are single hairs, and short ones the tips of locks.
    ink = _WIDTH * (1.3 - length / 40) * smoothstep(done, 1.1, 0.2) * length / _STEPS * zoom**2
    drawn = splatted(traced * zoom, ink.flatten(), size)
    return (-blur(drawn, 0.2 * zoom)).exp().neg().add(1).to(device)
