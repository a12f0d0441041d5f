"""Finds faces and their 468 landmarks with MediaPipe's models, on the CPU."""

import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from torch import Tensor

from ..imaging import affine
from ..imaging.filters import size_of
from ..native_noise import silenced

_SEARCH_SIDE = 1536  # faces are looked for in a copy no larger than this
_MESH_SIDE = 192
_PRESENT = 2.0  # the landmark model's logit for a face
LEFT_EYE, RIGHT_EYE, MOUTH = [33, 133], [362, 263], [61, 291]  # as seen in the picture


@dataclass(frozen=True)
class _Guess:
    """A square in the searched picture that may hold a face."""

    x: float
    y: float
    side: float
    roll: float

    def frame(self, pixels: int) -> Tensor:
        """The map from a picture of this square, `pixels` wide, to the searched picture."""
        cos, sin = (self.side / pixels * f(self.roll) for f in (math.cos, math.sin))
        half = pixels / 2
        return torch.tensor([[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]])


class _Model:
    def __init__(self, path: Path) -> None:
        self.interpreter = Interpreter(model_content=path.read_bytes())
        with silenced():
            self.interpreter.allocate_tensors()
        entry = self.interpreter.get_input_details()[0]
        self.input, self.side = entry["index"], int(entry["shape"][1])
        self.outputs = [entry["index"] for entry in self.interpreter.get_output_details()]
        self.lock = threading.Lock()

    def __call__(self, pyramid: list[Image.Image], square: _Guess, low: float) -> list[np.ndarray]:
        """Run on one square of the picture, with values in `low`..1."""
        level = min(max(round(math.log2(square.side / self.side) - 0.2), 0), len(pyramid) - 1)
        matrix = (square.frame(self.side) / 2**level).flatten().tolist()
        cut = pyramid[level].transform((self.side,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        with self.lock:
            self.interpreter.set_tensor(self.input, np.asarray(cut, np.float32)[None] * ((1 - low) / 255) + low)
            self.interpreter.invoke()
            return [self.interpreter.get_tensor(index)[0] for index in self.outputs]


class _Detector(_Model):
    def __init__(self, path: Path, cells: tuple[tuple[int, int], ...], threshold: float) -> None:
        super().__init__(path)
        self.threshold = math.log(threshold / (1 - threshold))
        grids = [(np.mgrid[: self.side : cell, : self.side : cell][::-1] + cell / 2, count) for cell, count in cells]
        self.anchors = np.concatenate([grid.reshape(2, -1).T.repeat(count, 0) for grid, count in grids])

    def guesses(self, pyramid: list[Image.Image], square: _Guess) -> Iterator[tuple[float, _Guess]]:
        boxes, logits = self(pyramid, square, low=-1)
        frame = square.frame(self.side).numpy()
        for index in np.flatnonzero(logits[:, 0] > self.threshold):
            box = boxes[index]
            x, y = frame @ np.array([*(self.anchors[index] + box[:2]), 1])
            side = 1.5 * max(box[2:4]) * square.side / self.side
            roll = square.roll + math.atan2(box[7] - box[5], box[6] - box[4])
            yield float(logits[index, 0]), _Guess(float(x), float(y), float(side), roll)


def _overlap(first: _Guess, second: _Guess) -> bool:
    return math.hypot(first.x - second.x, first.y - second.y) < 0.3 * max(first.side, second.side)


def _tiles(width: int, height: int, side: float) -> list[_Guess]:
    def centres(length: int) -> np.ndarray:
        count = math.ceil(max(length - side, 0) / (0.7 * side)) + 1
        return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])

    return [_Guess(float(x), float(y), side, 0) for y in centres(height) for x in centres(width)]


def _around(points: Tensor) -> _Guess:
    """The square that the landmark model wants, from its own [468, 3] landmarks."""
    across = (points[RIGHT_EYE[1]] - points[LEFT_EYE[0]]).tolist()
    low, high = points[:, :2].aminmax(dim=0)
    x, y = ((low + high) / 2).tolist()
    return _Guess(x, y, 1.5 * float((high - low).max()), math.atan2(across[1], across[0]))


def extent(landmarks: Tensor) -> float:
    """How large a face is, whichever way it is turned."""
    return float(landmarks.std(0).norm())


def _pyramid(pixels: Tensor) -> tuple[list[Image.Image], int]:
    """Ever smaller copies of a photo, and the factor by which the first is smaller."""
    factor = math.ceil(max(size_of(pixels)) / _SEARCH_SIDE)
    small = torch.nn.functional.avg_pool2d(pixels, factor, ceil_mode=True) if factor > 1 else pixels
    pyramid = [Image.fromarray(small[0].mul(255).round_().byte().permute(1, 2, 0).contiguous().cpu().numpy())]
    while max(pyramid[-1].size) > _MESH_SIDE:
        pyramid.append(pyramid[-1].reduce(2))
    return pyramid, factor


class FaceFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.far = _Detector(files["face_detection_full_range_sparse.tflite"], ((4, 1),), 0.6)
        self.near = _Detector(files["face_detection_short_range.tflite"], ((8, 2), (16, 6)), 0.5)
        self.mesh = _Model(files["face_landmark.tflite"])

    def _landmarks(self, pyramid: list[Image.Image], square: _Guess) -> Tensor | None:
        for _ in range(3):
            raw, presence = self.mesh(pyramid, square, low=0)
            points = torch.from_numpy(raw).view(468, 3)
            frame = square.frame(_MESH_SIDE)
            points = torch.cat([affine.move(frame, points[:, :2]), points[:, 2:] * affine.zoom(frame)], 1)
            square = _around(points)
        return points if presence.item() > _PRESENT else None

    def _search(self, pyramid: list[Image.Image], looks: list[tuple[_Detector, _Guess]]) -> list[Tensor]:
        guesses = [guess for detector, square in looks for guess in detector.guesses(pyramid, square)]
        faces: list[Tensor] = []
        tried: list[_Guess] = []
        for _, guess in sorted(guesses, key=lambda scored: -scored[0]):
            if any(_overlap(guess, _around(face)) for face in faces) or sum(_overlap(guess, t) for t in tried) > 2:
                continue
            tried.append(guess)
            points = self._landmarks(pyramid, guess)
            if points is not None and not any(_overlap(_around(points), _around(face)) for face in faces):
                faces.append(points)
        return faces

    def largest(self, pixels: Tensor) -> Tensor | None:
        return max(self(pixels), key=extent, default=None)

    def in_crop(self, pixels: Tensor) -> Tensor | None:
        """The [468, 3] landmarks, if there is a face, in a [1, 3, S, S] FFHQ crop in 0..1."""
        pyramid, factor = _pyramid(pixels)
        side = pyramid[0].width
        points = self._landmarks(pyramid, _Guess(0.5 * side, 0.55 * side, 0.95 * side, 0))
        return None if points is None else points * factor

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        """The [468, 3] landmarks, in pixels, of each face in a [1, 3, H, W] photo in 0..1, from left to right."""
        pyramid, factor = _pyramid(pixels)
        width, height = pyramid[0].size
        longest = max(width, height)
        whole = [_Guess(width / 2, height / 2, longest * zoom, 0) for zoom in (1, 1.8)]
        looks = [(self.near, square) for square in whole]
        looks += [(self.far, square) for square in whole[:1] + _tiles(width, height, 0.45 * longest)]
        faces = self._search(pyramid, looks)
        if not faces:  # very small, or tilted
            turned = [_Guess(width / 2, height / 2, longest, i * math.pi / 4) for i in (-2, -1, 1, 2)]
            looks = [(self.far, square) for square in turned + _tiles(width, height, 0.18 * longest)]
            faces = self._search(pyramid, looks + [(self.near, square) for square in turned])
        return sorted((face * factor for face in faces), key=lambda face: float(face[:, 0].mean()))
