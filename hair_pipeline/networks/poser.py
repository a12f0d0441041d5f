"""Finds a head's pose from its labels, where no face can be read: in profile, from behind, or a wig alone."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .. import canvas
from ..geometry import rotation
from ..imaging.filters import resize
from ..labels import Label, among
from .layers import reduced_precision
from .turner import PARTS
from .unet import UNet

YAWS = 24  # classes round the circle


class Guess(NamedTuple):
    origin: Tensor  # [B, 2] on the canvas
    scale: Tensor  # [B] logarithm of the head's size, against that on its own canvas
    yaw: Tensor  # [B, YAWS] logits
    pitch: Tensor  # [B]
    roll: Tensor  # [B]

    def pose(self) -> Tensor:
        """The first head's [3, 4] pose, on the CPU."""
        origin, scale, logits, pitch, roll = (part[0].cpu() for part in self)
        near = logits.argmax() + torch.arange(-2, 3)
        yaw = float(logits[near % YAWS].softmax(0) @ near.float()) * math.tau / YAWS
        axes = rotation(yaw, float(pitch), float(roll)) * scale.exp() * canvas.CROP / 2
        return torch.cat([axes, torch.cat([origin, torch.zeros(1)])[:, None]], 1)


class Poser(nn.Module):
    face: Tensor  # [468, 3]: the landmarks of a usual face, in head space

    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(len(PARTS) + 1, 6 + YAWS, (24, 32, 48, 64))
        self.register_buffer("face", torch.zeros(468, 3))

    def forward(self, labels: Tensor) -> Guess:
        """From [B, 1, h, w] labels of a canvas that may lie anywhere on the head. Each pixel has a weighted vote."""
        parts = resize(torch.cat([among(labels, *part) for part in (*PARTS, (Label.FEATURE,))], 1), canvas.CELLS)
        with reduced_precision(labels.device):
            votes = self.net(2 * parts)
        weight = (3 * votes[:, :1]).flatten(2).softmax(2)
        origin = canvas.positions(canvas.CELLS, labels.device) + 32 * votes[:, 1:3]
        mean = (torch.cat([origin, votes[:, 3:]], 1).flatten(2) * weight).sum(2)
        return Guess(mean[:, :2], mean[:, 2] / 2, 3 * mean[:, 5:], mean[:, 3] / 4, mean[:, 4] / 4)
