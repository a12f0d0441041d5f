"""Runs MediaPipe's small models on squares of a picture, on the CPU."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from torch import Tensor

from ..imaging.filters import size_of
from ..native_noise import silenced

_SEARCH_SIDE = 1536  # things are looked for in a copy no larger than this
_SMALLEST = 192


@dataclass(frozen=True)
class Square:
    """A square in the searched picture that may hold a face or a hand."""

    x: float
    y: float
    side: float
    roll: float

    def frame(self, pixels: int) -> Tensor:
        """The map from a picture of this square, `pixels` wide, to the searched picture."""
        cos, sin = (self.side / pixels * f(self.roll) for f in (math.cos, math.sin))
        half = pixels / 2
        return torch.tensor([[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]])


class LiteModel:
    def __init__(self, path: Path) -> None:
        self.interpreter = Interpreter(model_content=path.read_bytes(), num_threads=min(torch.get_num_threads(), 4))
        with silenced():
            self.interpreter.allocate_tensors()
        entry = self.interpreter.get_input_details()[0]
        self.input, self.side = entry["index"], int(entry["shape"][1])
        self.outputs = [entry["index"] for entry in self.interpreter.get_output_details()]
        self.lock = threading.Lock()

    def __call__(self, pyramid: list[Image.Image], square: Square, low: float) -> list[np.ndarray]:
        """Run on one square of the picture, with values in `low`..1."""
        level = min(max(round(math.log2(square.side / self.side) - 0.2), 0), len(pyramid) - 1)
        matrix = (square.frame(self.side) / 2**level).flatten().tolist()
        cut = pyramid[level].transform((self.side,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        with self.lock:
            self.interpreter.set_tensor(self.input, np.asarray(cut, np.float32)[None] * ((1 - low) / 255) + low)
            self.interpreter.invoke()
            return [self.interpreter.get_tensor(index)[0] for index in self.outputs]


class Detector(LiteModel):
    def __init__(self, path: Path, cells: tuple[tuple[int, int], ...], threshold: float) -> None:
        super().__init__(path)
        self.threshold = math.log(threshold / (1 - threshold))
        grids = [(np.mgrid[: self.side : cell, : self.side : cell][::-1] + cell / 2, count) for cell, count in cells]
        self.anchors = np.concatenate([grid.reshape(2, -1).T.repeat(count, 0) for grid, count in grids])

    def boxes(
        self, pyramid: list[Image.Image], square: Square, low: float
    ) -> Iterator[tuple[float, float, np.ndarray]]:
        """Each find's logit, its size, and its [N, 2] centre and keypoints, in the searched picture."""
        boxes, logits = self(pyramid, square, low)
        frame = square.frame(self.side).numpy()
        for index in np.flatnonzero(logits[:, 0] > self.threshold):
            pairs = boxes[index].reshape(-1, 2)
            points = (np.delete(pairs, 1, 0) + self.anchors[index]) @ frame[:, :2].T + frame[:, 2]
            yield float(logits[index, 0]), float(pairs[1].max()) * square.side / self.side, points


def overlap(first: Square, second: Square) -> bool:
    return math.hypot(first.x - second.x, first.y - second.y) < 0.3 * max(first.side, second.side)


def pyramid_of(pixels: Tensor) -> tuple[list[Image.Image], int]:
    """Ever smaller copies of a photo, and the factor by which the first is smaller."""
    factor = math.ceil(max(size_of(pixels)) / _SEARCH_SIDE)
    small = torch.nn.functional.avg_pool2d(pixels, factor, ceil_mode=True) if factor > 1 else pixels
    pyramid = [Image.fromarray(small[0].mul(255).round_().byte().permute(1, 2, 0).contiguous().cpu().numpy())]
    while max(pyramid[-1].size) > _SMALLEST:
        pyramid.append(pyramid[-1].reduce(2))
    return pyramid, factor
