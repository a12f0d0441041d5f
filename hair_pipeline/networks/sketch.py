"""Reads labels, landmarks and a small picture off F, so that loops need no full-size render."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..labels import Label
from .layers import Residual

# The mesh points that the sketch follows: eyes, brows, nose, mouth, then the outline of the face.
POINTS = [33, 133, 362, 263, 70, 107, 336, 300, 168, 1, 98, 327, 61, 291, 0, 17]
POINTS += [10, 54, 127, 93, 172, 149, 152, 378, 397, 323, 356, 284]
LABELS_PER_CELL = 2
PIXELS_PER_CELL = 4
_WIDTH = 128


class Sketch(NamedTuple):
    image: Tensor  # [B, 3, 4h, 4w] near 0..1
    logits: Tensor  # [B, len(Label), 2h, 2w]
    heatmaps: Tensor  # [B, len(POINTS), h, w] logits

    def points(self) -> Tensor:
        """[B, len(POINTS), 2] canvas positions of the landmarks, for a sketch of the FFHQ crop."""
        where = canvas.crop_of(canvas.positions(canvas.CELLS, self.heatmaps.device))
        return self.heatmaps.flatten(2).softmax(2) @ where.flatten(2).mT


class SketchHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.read = nn.Conv2d(512, _WIDTH, 1)
        self.trunk = Residual(_WIDTH)
        self.parts = nn.Sequential(
            Residual(_WIDTH, dilation=2), nn.SiLU(), nn.Conv2d(_WIDTH, len(Label) * LABELS_PER_CELL**2 + len(POINTS), 1)
        )
        self.style = nn.Linear(3 * 512, 3 * _WIDTH)
        nn.init.zeros_(self.style.weight)
        self.colour = nn.Sequential(Residual(_WIDTH), nn.SiLU())
        self.pixels = nn.Conv2d(_WIDTH, 3 * PIXELS_PER_CELL**2, 3, padding=1)

    def forward(self, f: Tensor, late: Tensor) -> Sketch:
        """F [B, 512, h, w] and the whitened style rows that come after it, [B, rows, 512]."""
        x = self.trunk(self.read(f))
        heatmaps, logits = self.parts(x).float().tensor_split([len(POINTS)], 1)
        thirds = torch.cat([rows.mean(1) for rows in late.tensor_split(3, 1)], 1)
        before, shift, after = (self.style(thirds)[:, :, None, None] / 4).chunk(3, 1)
        image = self.pixels(self.colour(x * (1 + before) + shift) * (1 + after)).float()
        return Sketch(F.pixel_shuffle(image, PIXELS_PER_CELL) + 0.5, F.pixel_shuffle(logits, LABELS_PER_CELL), heatmaps)
