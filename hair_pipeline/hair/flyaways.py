"""Loose strands. The generator's outline is tidier than any real one, so single hairs are traced out of it."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, energy, size_of, smoothstep
from ..imaging.sampling import splatted
from .strands import speckle

_STEPS = 64  # points on a strand
_PER_PIXEL = 0.6  # strands for each canvas pixel of outline
_WIDTH = 0.2  # of a hair with its blur, in canvas pixels


def flyaways(
    hair: Tensor, free: Tensor, hairline: Tensor, across: Tensor, straight: float, per_cell: int, seed: int
) -> Tensor:
    """The opacity of loose strands, with `per_cell` pixels to a cell.

    The pictures are in canvas pixels: [1, 1, h, w] masks of the hair and of where its outline lies in the open or
    on the face, and the [1, 2, h, w] `grain` of its strands.
    `straight` is 0 for coils, whose strands are short and curl tightly.
    """
    zoom, device = per_cell / canvas.CELL, hair.device
    size = (round(hair.shape[2] * zoom), round(hair.shape[3] * zoom))
    hair, free, hairline, across = (
        part.cpu() for part in (hair, free, hairline, across)
    )  # small steps, which repeat exactly there
    soft = blur(hair, 2.5)
    outward = -torch.cat(torch.gradient(soft, dim=(3, 2)), 1)
    slope = energy(outward).sqrt()
    outward = outward / slope.clamp_min(1e-6)
    angle = across[:, 1:].atan2(across[:, :1]) / 2 + torch.pi / 2
    along = torch.cat([angle.cos(), angle.sin()], 1)
    leaving = (along * outward).sum(1, keepdim=True)
    ends = smoothstep(leaving.abs(), 0.4, 0.9) * smoothstep(outward[:, 1:], 0, 0.6)  # there every lock tapers
    outline = (slope * (soft > 0.5) * (free * (1 + 6 * ends + 3 * (1 - straight)) + 7 * hairline)).flatten()
    # Each pixel has its own dice, so a slightly different outline keeps most of its strands.
    random = torch.Generator().manual_seed(seed % 2**64)
    dice = torch.randn(7, len(outline), generator=random, device="cpu")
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
    locks = speckle(size_of(hair), 5, seed, hair.device)
    length = (3.5 + 9 * straight) * (0.3 + 0.7 * free + 0.1 * hairline) * (0.3 * locks).exp()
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
