"""Tells photographs from retouched pictures, patch by patch: by their pixels, their VGG and their DINOv2 features."""

from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from ..imaging.colour import log_colour
from ..imaging.filters import blur, resize, size_of
from ..networks.backbone import PATCH, TOKEN_CHANNELS, Backbone
from ..networks.layers import reduced_precision
from ..networks.perceptual import Perceptual

_PATCHES = 18  # across a picture, for DINOv2


class Seen(NamedTuple):
    pixels: Tensor
    vgg: list[Tensor]
    tokens: Tensor

    def detached(self) -> Seen:
        return Seen(self.pixels.detach(), [part.detach() for part in self.vgg], self.tokens.detach())


def seen(image: Tensor, perceptual: Perceptual, backbone: Backbone) -> Seen:
    """The features of a square [B, 3, S, S] picture in 0..1."""
    light = log_colour(image + 0.04)
    grey = light.mean(1, keepdim=True)
    pixels = torch.cat([grey + 1, 4 * (light - grey)[:, ::2], 8 * (grey - blur(grey, 1.4))], 1)
    return Seen(pixels, perceptual(image, 4), backbone(resize(image, (_PATCHES * PATCH,) * 2)))


def _head(widths: tuple[int, ...], kernels: tuple[int, ...]) -> nn.Sequential:
    """A kernel of 4 halves the size."""
    layers: list[nn.Module] = []
    for (inputs, outputs), kernel in zip(pairwise(widths), kernels, strict=True):
        conv = nn.Conv2d(inputs, outputs, kernel, 2 if kernel == 4 else 1, (kernel - 1) // 2)
        layers += [spectral_norm(conv), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 1))


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pixels = _head((4, 48, 96, 128, 128), (4, 4, 4, 3))
        self.strands, self.locks = _head((256, 128, 128, 128), (1, 4, 4)), _head((512, 128, 128, 128), (1, 4, 3))
        self.early, self.late = (_head((TOKEN_CHANNELS // 2, 96, 96), (1, 3)) for _ in range(2))

    def forward(self, features: Seen, weight: Tensor, real: bool, hinged: bool = True) -> list[Tensor]:
        """For each of the three kinds of feature, the loss of calling the picture `real`, or fake, within a
        [B, 1, S, S] `weight`. Unless it is `hinged`, the loss goes on falling once the critic agrees."""

        def loss(head: nn.Module, x: Tensor) -> Tensor:
            with reduced_precision(x.device):
                score = 3 * head(x).float() * (1 if real else -1)
            within = F.adaptive_avg_pool2d(weight, size_of(score))
            return ((F.relu(1 - score) if hinged else F.softplus(-score)) * within).sum() / (within.sum() + 1)

        early, late = (F.dropout2d(part, 0.15) for part in features.tokens.chunk(2, 1))
        return [
            loss(self.pixels, 2 * features.pixels.contiguous(memory_format=torch.channels_last)),
            loss(self.strands, 60 * features.vgg[2]) + loss(self.locks, 80 * features.vgg[3]),
            loss(self.early, early) + 0.5 * loss(self.late, late),
        ]
