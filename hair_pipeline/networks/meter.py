"""Reads a photo's light and grading from the face and its surroundings."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..imaging.colour import log_colour
from ..imaging.filters import mean_within
from ..labels import FLESH, Label, among
from ..window import Window
from .layers import Residual

WINDOW = Window(4, 11, 52, 59)
PIXELS_PER_CELL = 4
_PARTS = (FLESH, (Label.FEATURE,), (Label.BACKGROUND,))
_WIDTH = 64


class Reading(NamedTuple):
    """Against a usual photo. All are of sRGB levels."""

    gain: Tensor  # [B, 3, 1, 1] logarithm of the light
    haze: Tensor  # [B, 3, 1, 1] what black has become
    saturation: Tensor  # [B, 1, 1, 1]


def _colour(level: Tensor, warmth: Tensor, green: Tensor) -> Tensor:
    return level / 3 + torch.cat([warmth - green / 4, green / 2, -warmth - green / 4], 1) / 8


class Meter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        steps = pairwise((7 + len(_PARTS), 16, 32, 48, _WIDTH))
        self.reader = nn.Sequential(*(nn.Sequential(nn.Conv2d(a, b, 3, 2, 1), Residual(b)) for a, b in steps))
        self.votes = nn.Conv2d(_WIDTH, 4, 1)
        self.verdict = nn.Sequential(nn.Linear(4 * _WIDTH + 15, 128), nn.SiLU(), nn.Linear(128, 7))

    def forward(self, image: Tensor, labels: Tensor, inside: Tensor) -> Reading:
        """From pictures of the WINDOW, sRGB in 0..1.

        Of the hair it is only shown the darkest colour, so it never takes a dye for a lamp.
        """
        shown, light = inside * (1 - among(labels, Label.HAIR)), log_colour(image)
        grey = light.mean(1, keepdim=True)
        colour = torch.cat([grey + 0.8, 5 * (light - grey)[:, ::2]], 1) * shown
        parts = [among(labels, *part) * shown for part in _PARTS]
        across = torch.linspace(-1, 1, image.shape[3], device=image.device).expand_as(grey)
        inputs = torch.cat([colour, (image - 0.5) * shown * 2, across, *parts], 1)
        read = self.reader(inputs.contiguous(memory_format=torch.channels_last))
        pooled = self.votes(read).flatten(2).softmax(2) @ read.flatten(2).mT
        means = [mean_within(colour, part + 1e-5).flatten(1) for part in (parts[0], shown, shown * (4 * grey).exp())]
        for part in (inside, inside * among(labels, *FLESH, Label.HAIR)):
            dark = (image.mean(1, keepdim=True) * -100 - 100 * (1 - part)).flatten(1).softmax(1).view_as(grey)
            means.append(8 * mean_within(image, dark).flatten(1))
        verdict = self.verdict(torch.cat([pooled.flatten(1), *means], 1))[..., None, None].split(1, 1)
        return Reading(_colour(*verdict[:3]), _colour(*verdict[3:6]) / 3, 1 + verdict[6] / 2)
