"""The canvas: one square frame around a face, much larger than the FFHQ crop.

Positions are in canvas pixels, with the centre of the first pixel at (0.5, 0.5). A picture of the
canvas may have any resolution; maps such as labels have HEIGHT x WIDTH pixels.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging.constants import constant
from .imaging.filters import smoothstep
from .imaging.sampling import read_at

CELL = 8  # canvas pixels in one cell of the generator's feature map
CROP = 32 * CELL  # side of the FFHQ crop
TOP = 12 * CELL  # above the crop
LEFT = 19 * CELL  # on each side of it: room for a ponytail on a turned head
CENTRE = (LEFT + CROP // 2, TOP + CROP // 2)  # of the crop
WIDTH = CROP + 2 * LEFT
HEIGHT = WIDTH  # down to the chest
WIDE_TOP, WIDE_LEFT = 100, 140  # where it lies, half as large, on the wide canvas that follows hair further
RIM = 14  # a change fades out this near the edge
OUTSIDE = 0.5  # the grey where the photo ends, or is transparent
SIZE = (HEIGHT, WIDTH)
CELLS = (HEIGHT // CELL, WIDTH // CELL)


def crop_of(picture: Tensor) -> Tensor:
    """The FFHQ crop of a [..., H, W] picture of the canvas, as a view."""
    top, left, side = (length * picture.shape[-1] // WIDTH for length in (TOP, LEFT, CROP))
    return picture[..., top : top + side, left : left + side]


def around(crop: Tensor) -> Tensor:
    """A [..., S, S] picture of the FFHQ crop on a canvas of zeros."""
    return F.pad(crop, [length * crop.shape[-1] // CROP for length in (LEFT, LEFT, TOP, HEIGHT - TOP - CROP)])


def on_wide(picture: Tensor, mode: str = "area") -> Tensor:
    """A [1, C, H, W] map as one of the wide canvas, which is zero around it."""
    margins = (WIDE_LEFT, WIDTH // 2 - WIDE_LEFT, WIDE_TOP, HEIGHT // 2 - WIDE_TOP)
    return F.pad(F.interpolate(picture, scale_factor=0.5, mode=mode), margins)


def fade_at(where: Tensor) -> Tensor:
    """[B, 1, h, w] for [B, 2, h, w] positions: 1, falling to 0 over the RIM, so that no straight edge shows."""
    return smoothstep(where.minimum(WIDTH - where), 1, RIM).prod(1, keepdim=True)


@constant
def fade(device: torch.device) -> Tensor:
    """The map of `fade_at`."""
    return fade_at(positions(SIZE, device))


@constant
def crop_mask(device: torch.device, size: tuple[int, int] = SIZE) -> Tensor:
    """The [1, 1, H, W] picture of the canvas that is 1 on the FFHQ crop."""
    side = CROP * size[1] // WIDTH
    return around(torch.ones(1, 1, side, side, device=device))


@constant
def positions(size: tuple[int, int], device: torch.device) -> Tensor:
    """[1, 2, H, W] canvas positions (x, y) of the pixels in a picture of the canvas."""
    ys = (torch.arange(size[0], device=device) + 0.5) * (HEIGHT / size[0])
    xs = (torch.arange(size[1], device=device) + 0.5) * (WIDTH / size[1])
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"))[None]


def sample(picture: Tensor, at: Tensor, mode: str = "bilinear") -> Tensor:
    """Read a [B, C, S, S] picture of the canvas at [B, 2, h, w] canvas positions. Its border repeats."""
    limit = 1 - 1 / picture.shape[-1]  # clamped by hand, since MPS has no such padding
    grid = (at * (2 / WIDTH)).sub_(1).clamp(-limit, limit)
    return read_at(picture, grid.permute(0, 2, 3, 1), mode)


def continued(picture: Tensor) -> Tensor:
    """A [1, C, H, W] map as one of the wide canvas, on which its border goes on outward."""
    corner = picture.new_tensor([WIDE_LEFT, WIDE_TOP])[:, None, None]
    return sample(picture, 2 * (positions(SIZE, picture.device) - corner))
