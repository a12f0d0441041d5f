"""Runs MediaPipe's small models on squares of a picture, on the CPU."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..imaging.filters import size_of
from .tflite import Interpreter

_FIRST_COPY = 1536  # the longest side of a pyramid's first copy, at most
_SMALLEST = 192


@dataclass(frozen=True)
class Square:
    """A square in a picture that may hold a face or a hand. Its roll is clockwise, in radians."""

    x: float
    y: float
    side: float
    roll: float

    def frame(self, pixels: int) -> Tensor:
        """The map from a picture of this square, `pixels` wide, to the whole picture."""
        cos, sin = (self.side / pixels * f(self.roll) for f in (math.cos, math.sin))
        half = pixels / 2
        return torch.tensor([[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]])


def overlap(first: Square, second: Square) -> bool:
    return math.hypot(first.x - second.x, first.y - second.y) < 0.3 * max(first.side, second.side)


def _reduced(picture: Tensor, step: int) -> Tensor:
    """The means of whole blocks of a [1, 3, H, W] picture. avg_pool2d takes five times as long over three channels."""
    for axis in (2, 3):
        first, second, *rest = picture.unfold(axis, step, step).unbind(-1)
        picture = reduce(Tensor.add_, rest, first + second)
    return picture.div_(step**2)


class Pyramid:
    """A [1, 3, H, W] picture in 0..1, and ever smaller copies of it."""

    def __init__(self, pixels: Tensor) -> None:
        self.height, self.width = size_of(pixels)
        self.longest = max(self.height, self.width)
        copy = pixels.detach().cpu()
        self.copies = {1: copy}  # by how many times smaller they are
        step = max(math.ceil(self.longest / _FIRST_COPY), 2)
        while max(size_of(copy)) > _SMALLEST and min(size_of(copy)) >= step:
            copy = self.copies[max(self.copies) * step] = _reduced(copy, step)
            step = 2

    def cut(self, square: Square, pixels: int) -> Tensor:
        """[1, pixels, pixels, 3]: the square, black beyond the picture."""
        factor = min(self.copies, key=lambda factor: abs(math.log2(square.side / pixels / factor) - 0.2))
        copy = self.copies[factor]
        across, down, corner = (square.frame(pixels).T * 2 / factor / torch.tensor(size_of(copy)[::-1]))[
            ..., None, None
        ]
        centres = torch.arange(pixels) + 0.5
        grid = (across * centres + (corner - 1)) + down * centres[:, None]
        return F.grid_sample(copy, grid.permute(1, 2, 0)[None], align_corners=False).permute(0, 2, 3, 1)


class LiteModel:
    """A model that takes values in `low`..1. It reads `batch` squares at once, or one: each shape costs memory."""

    def __init__(self, path: Path, low: float, batch: int) -> None:
        self.run, self.low, self.batch = Interpreter(path), low, batch
        self.side = self.run.side

    def __call__(self, pyramid: Pyramid, squares: Sequence[Square]) -> list[tuple[Tensor, ...]]:
        """The model's outputs for each square."""
        outputs: list[tuple[Tensor, ...]] = []
        while left := squares[len(outputs) :]:
            pictures = torch.empty(self.batch if len(left) >= self.batch else 1, self.side, self.side, 3)
            for picture, square in zip(pictures, left, strict=False):
                picture.copy_(pyramid.cut(square, self.side)[0])
            outputs += zip(*self.run(pictures.mul_(1 - self.low).add_(self.low)), strict=True)
        return outputs


@dataclass(frozen=True)
class Find:
    """What a detector saw in one look, in the whole picture's pixels."""

    logit: float
    size: float
    points: np.ndarray  # [N, 2]: the centre, then the keypoints
    look: Square


class Detector(LiteModel):
    """`cells` lists the side of each grid's cells, and how many anchors lie in each."""

    def __init__(self, path: Path, low: float, batch: int, cells: tuple[tuple[int, int], ...]) -> None:
        super().__init__(path, low, batch)
        grids = [(np.mgrid[: self.side : cell, : self.side : cell][::-1] + cell / 2, count) for cell, count in cells]
        self.anchors = np.concatenate([grid.reshape(2, -1).T.repeat(count, 0) for grid, count in grids])

    def finds(self, pyramid: Pyramid, looks: Sequence[Square], least: float) -> list[Find]:
        """Everything with a logit above `least`, from the likeliest down."""
        found = []
        for look, outputs in zip(looks, self(pyramid, looks), strict=True):
            boxes, logits, frame = (tensor.numpy() for tensor in (*outputs, look.frame(self.side)))
            for index in np.flatnonzero(logits[:, 0] > least):
                pairs = boxes[index].reshape(-1, 2)
                points = (np.delete(pairs, 1, 0) + self.anchors[index]) @ frame[:, :2].T + frame[:, 2]
                found.append(Find(float(logits[index, 0]), float(pairs[1].max()) * look.side / self.side, points, look))
        return sorted(found, key=lambda find: -find.logit)
