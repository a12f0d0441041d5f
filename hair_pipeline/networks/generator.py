"""What the stages need from a generator, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

COARSE_ROWS = 6  # the style rows that set pose and outline
CELLS = 32  # across the crop's F


@dataclass(frozen=True)
class Place:
    """Where a feature map lies: its corner, in cells from the crop's. The noise is tiled from the crop outward."""

    top: float = 0
    left: float = 0
    seed: int = 0  # slides the noise, which gives other strands and pores

    def noise(self, noise: Tensor, like: Tensor) -> Tensor:
        """The part of a layer's [1, 1, S, S] noise that lies under its [B, C, h, w] activations."""
        side = noise.shape[-1]
        for dim, corner, stride in ((2, self.top, 7919), (3, self.left, 104_729)):
            start = (round(corner * side / CELLS) + self.seed * stride + self.seed // side) % side
            if start or like.shape[dim] != side:
                noise = noise.index_select(dim, torch.arange(start, start + like.shape[dim], device=like.device) % side)
        return noise.to(like.dtype)


ON_CROP = Place()


class Generator(nn.Module, ABC):
    """A frozen generator of FFHQ crops, cut in two at F, its 512 x 32 x 32 feature map.

    Noise is fixed, so a render repeats.
    """

    name: str  # identifies the weights, in saved latents and in the file name of fitted heads
    rows: int  # style rows in W+
    early_rows: int  # how many of them F depends on
    size: int  # side of a rendered crop, in pixels

    @abstractmethod
    def map(self, z: Tensor) -> Tensor:
        """[B, 512] normal noise to [B, 512] codes in W."""

    @abstractmethod
    def features(self, w: Tensor) -> Tensor:
        """[B, rows, 512] codes to F, [B, 512, 32, 32]."""

    @abstractmethod
    def render(self, f: Tensor, w: Tensor, place: Place = ON_CROP, wanted: Tensor | None = None) -> Tensor:
        """F of any extent [B, 512, h, w] and [B, rows, 512] codes to RGB near 0..1, size / 32 pixels a cell.

        Cells that are zero in the [1, 1, h, w] mask `wanted` may be left out.
        """
