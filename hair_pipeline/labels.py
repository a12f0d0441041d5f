"""The parts of a head that the parser tells apart."""

from enum import IntEnum

import torch
from torch import Tensor


class Label(IntEnum):
    BACKGROUND = 0
    SKIN = 1
    FEATURE = 2  # eyes, nose and mouth
    BROW = 3
    GLASSES = 4
    EAR = 5
    HAIR = 6
    HAT = 7
    EARRING = 8
    NECK = 9
    CLOTHES = 10


class Brush(IntEnum):
    """What a user painted on a pixel of the source photo."""

    NONE = 0
    HAIR = 1
    SKIN = 2
    BACKGROUND = 3
    REMOVE = 4  # no hair here: whatever lies beneath it shows


FACE = (Label.SKIN, Label.FEATURE, Label.BROW, Label.GLASSES)
FLESH = (*FACE, Label.EAR, Label.NECK)
DETAILS = (Label.FEATURE, Label.BROW, Label.GLASSES, Label.EARRING)  # these stay the photo's own
SKINS = (Label.SKIN, Label.EAR, Label.NECK)

PALETTE = (
    (40, 44, 52),
    (240, 190, 160),
    (220, 110, 110),
    (120, 80, 50),
    (90, 200, 220),
    (250, 150, 60),
    (150, 90, 230),
    (230, 80, 180),
    (250, 230, 80),
    (200, 160, 120),
    (70, 150, 110),
)


def among(labels: Tensor, *wanted: int) -> Tensor:
    """Integer labels of any shape to a float mask of that shape: 1 where the label is wanted."""
    bits = sum(1 << label for label in wanted)
    return (bits >> labels.int()).bitwise_and_(1).float()


def one_hot(labels: Tensor) -> Tensor:
    """[B, 1, H, W] labels to [B, len(Label), H, W] zeros and ones."""
    return (labels == torch.arange(len(Label), device=labels.device)[:, None, None]).float()


def colourise(labels: Tensor) -> Tensor:
    """[B, 1, H, W] labels to a [B, 3, H, W] picture in 0..1."""
    return (torch.tensor(PALETTE, device=labels.device) / 255)[labels[:, 0].long()].permute(0, 3, 1, 2)
