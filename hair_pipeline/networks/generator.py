"""What the stages need from a generator, whatever its kind."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from .. import canvas

COARSE_ROWS = 6  # the style rows that set pose and outline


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
    def render(self, f: Tensor, w: Tensor) -> Tensor:
        """F of any extent [B, 512, h, w] and [B, rows, 512] codes to RGB near 0..1, size / 32 pixels a cell."""


def fit_noise(noise: Tensor, height: int, width: int) -> Tensor:
    """Tile a [1, 1, S, S] noise map to any size. On a whole canvas, the crop keeps its own noise."""
    side = noise.shape[-1]
    if (height, width) == (side, side):
        return noise
    shift = [margin * side // canvas.CROP for margin in (canvas.TOP, canvas.LEFT)]
    tiled = noise.roll(shift, (2, 3)).repeat(1, 1, -(-height // side), -(-width // side))
    return tiled[..., :height, :width]
