"""Finds faces and their 468 landmarks with MediaPipe's models, on the CPU."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..imaging import affine
from .lite import Detector, LiteModel, Square, overlap, pyramid_of

_PRESENT = 2.0  # the landmark model's logit for a face
_LOOKS = 10
LEFT_EYE, RIGHT_EYE, MOUTH = [33, 133], [362, 263], [61, 291]  # as seen in the picture


def _guesses(detector: Detector, pyramid: list[Image.Image], square: Square) -> Iterator[tuple[float, Square]]:
    for logit, size, (centre, left, right, *_) in detector.boxes(pyramid, square, low=-1):
        yield logit, Square(float(centre[0]), float(centre[1]), 1.5 * size, math.atan2(*(right - left)[::-1]))


def _tiles(width: int, height: int, side: float) -> list[Square]:
    def centres(length: int) -> np.ndarray:
        count = math.ceil(max(length - side, 0) / (0.7 * side)) + 1
        return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])

    return [Square(float(x), float(y), side, 0) for y in centres(height) for x in centres(width)]


def _around(points: Tensor) -> Square:
    """The square that the landmark model wants, from its own [468, 3] landmarks."""
    across = (points[RIGHT_EYE[1]] - points[LEFT_EYE[0]]).tolist()
    low, high = points[:, :2].aminmax(dim=0)
    x, y = ((low + high) / 2).tolist()
    return Square(x, y, 1.5 * float((high - low).max()), math.atan2(across[1], across[0]))


def _nudged(square: Square, look: int) -> Square:
    angle, side = 2 * math.pi * look / _LOOKS, square.side
    x, y = square.x + 0.025 * side * math.cos(angle), square.y + 0.025 * side * math.sin(angle)
    return Square(x, y, side * (0.95 + 0.05 * math.sin(2 * angle)), square.roll + 0.08 * math.cos(3 * angle))


def _hidden_by(face: Tensor, points: Tensor) -> bool:
    """Whether [468, 3] `points` are those of `face` again, or of a phantom with its eyes on that face's mouth."""
    x, y = points[[*LEFT_EYE, *RIGHT_EYE], :2].mean(0).tolist()
    return overlap(_around(points), _around(face)) or overlap(Square(x, y, 0, 0), _around(face))


def extent(landmarks: Tensor) -> float:
    """How large a face is, whichever way it is turned."""
    return float(landmarks.std(0).norm())


class FaceFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.far = Detector(files["face_detection_full_range_sparse.tflite"], ((4, 1),), 0.6)
        self.near = Detector(files["face_detection_short_range.tflite"], ((8, 2), (16, 6)), 0.5)
        self.mesh = LiteModel(files["face_landmark.tflite"])

    def _read(self, pyramid: list[Image.Image], square: Square) -> tuple[Tensor, float]:
        raw, presence = self.mesh(pyramid, square, low=0)
        points, frame = torch.from_numpy(raw).view(468, 3), square.frame(self.mesh.side)
        return torch.cat([affine.move(frame, points[:, :2]), points[:, 2:] * affine.zoom(frame)], 1), presence.item()

    def _landmarks(self, pyramid: list[Image.Image], square: Square) -> Tensor | None:
        for _ in range(3):
            points, presence = self._read(pyramid, square)
            square = _around(points)
        if presence <= _PRESENT:
            return None
        # One pixel's error at the eyes is four at the crown, so several looks are averaged.
        return torch.stack([self._read(pyramid, _nudged(square, look))[0] for look in range(_LOOKS)]).mean(0)

    def _search(self, pyramid: list[Image.Image], looks: list[tuple[Detector, Square]]) -> list[Tensor]:
        guesses = [guess for detector, square in looks for guess in _guesses(detector, pyramid, square)]
        faces: list[Tensor] = []
        tried: list[Square] = []
        for _, guess in sorted(guesses, key=lambda scored: -scored[0]):
            if any(overlap(guess, _around(face)) for face in faces) or sum(overlap(guess, t) for t in tried) > 2:
                continue
            tried.append(guess)
            points = self._landmarks(pyramid, guess)
            if points is not None and not any(_hidden_by(face, points) for face in faces):
                faces.append(points)
        return faces

    def largest(self, pixels: Tensor) -> Tensor | None:
        return max(self(pixels), key=extent, default=None)

    def in_crop(self, pixels: Tensor) -> Tensor | None:
        """The [468, 3] landmarks, if there is a face, in a [1, 3, S, S] FFHQ crop in 0..1."""
        pyramid, factor = pyramid_of(pixels)
        side = pyramid[0].width
        points = self._landmarks(pyramid, Square(0.5 * side, 0.55 * side, 0.95 * side, 0))
        return None if points is None else points * factor

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        """The [468, 3] landmarks, in pixels, of each face in a [1, 3, H, W] photo in 0..1, from left to right."""
        pyramid, factor = pyramid_of(pixels)
        width, height = pyramid[0].size
        longest = max(width, height)
        whole = [Square(width / 2, height / 2, longest * zoom, 0) for zoom in (1, 1.8)]
        looks = [(self.near, square) for square in whole]
        looks += [(self.far, square) for square in whole[:1] + _tiles(width, height, 0.45 * longest)]
        faces = self._search(pyramid, looks)
        if not faces:  # very small, or tilted
            turned = [Square(width / 2, height / 2, longest, i * math.pi / 4) for i in (-2, -1, 1, 2)]
            looks = [(self.far, square) for square in turned + _tiles(width, height, 0.18 * longest)]
            faces = self._search(pyramid, looks + [(self.near, square) for square in turned])
        return sorted((face * factor for face in faces), key=lambda face: float(face[:, 0].mean()))
