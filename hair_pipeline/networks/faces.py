"""Finds faces at any roll, and their 468 landmarks, with MediaPipe's models.

The detectors notice a face at any roll, if faintly, but take it for upright. The landmark model tells which way is up.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..imaging import affine
from .lite import Detector, Find, LiteModel, Pyramid, Square, overlap

LEFT_EYE, RIGHT_EYE, MOUTH = [33, 133], [362, 263], [61, 291]  # as seen in an upright picture
EAR_LOBES, CHIN = [132, 361], 152
_FAINT, _CLEAR = -0.6, 0.4  # the detectors' logits for a place that is worth a closer look, and for a face
_PRESENT, _SURE = 2.0, 16.0  # the landmark model's logits for a face, and for one that needs no other evidence
_SUPPORTED = 0.6  # the detectors' mean logit that a face in between needs
_MOST_READINGS = 6
_LOOKS = 10
_QUARTERS = tuple(quarter * math.pi / 2 for quarter in range(4))
_COARSE, _FINE = 0.45, 0.2  # the sides of tiles, as shares of the photo's longest
_SMALL = 0.06  # a face's square below this share of the photo's longest side is easily missed in coarse tiles


@dataclass(frozen=True, eq=False)
class _Reading:
    """What the landmark model made of one square."""

    points: Tensor  # [468, 3], in the photo's pixels
    presence: float

    @cached_property
    def square(self) -> Square:
        """The square that the landmark model wants for these points."""
        x, y, _ = (self.points[RIGHT_EYE[1]] - self.points[LEFT_EYE[0]]).tolist()
        roll = math.atan2(y, x)
        axes = Square(0, 0, 1, roll).frame(1)[:, :2]
        low, high = (self.points[:, :2] @ axes).aminmax(dim=0)
        x, y = (axes @ (low + high) / 2).tolist()
        return Square(x, y, 1.5 * float((high - low).max()), roll)

    def hides(self, other: _Reading) -> bool:
        """Whether `other` is this face again, or a phantom with its eyes on this face's mouth."""
        x, y = other.points[[*LEFT_EYE, *RIGHT_EYE], :2].mean(0).tolist()
        return overlap(other.square, self.square) or overlap(Square(x, y, 0, 0), self.square)


def _square_of(find: Find) -> Square:
    centre, left, right, *_ = find.points
    return Square(float(centre[0]), float(centre[1]), 1.5 * find.size, math.atan2(*(right - left)[::-1]))


def _at(place: Square, finds: list[Find]) -> list[Find]:
    return [find for find in finds if overlap(_square_of(find), place)]


def _alike(first: Square, second: Square) -> bool:
    moved = math.hypot(first.x - second.x, first.y - second.y, first.side - second.side) / first.side
    return max(moved, abs(math.remainder(first.roll - second.roll, math.tau))) < 0.02


def _rolls(faces: list[_Reading]) -> set[float]:
    """The quarter turns that are nearest to the faces' rolls."""
    return {_QUARTERS[round(face.square.roll / _QUARTERS[1]) % 4] for face in faces}


def _tiles(pyramid: Pyramid, share: float, rolls: set[float]) -> list[Square]:
    side = share * pyramid.longest

    def centres(length: int) -> np.ndarray:
        count = math.ceil(max(length - side, 0) / (0.7 * side)) + 1
        return np.linspace(side / 2, length - side / 2, count) if count > 1 else np.array([length / 2])

    places = product(sorted(rolls), centres(pyramid.height), centres(pyramid.width))
    return [Square(float(x), float(y), side, roll) for roll, y, x in places]


def _nudged(square: Square, look: int) -> Square:
    angle, side = 2 * math.pi * look / _LOOKS, square.side
    towards = square.roll + angle
    x, y = square.x + 0.025 * side * math.cos(towards), square.y + 0.025 * side * math.sin(towards)
    return Square(x, y, side * (0.95 + 0.05 * math.sin(2 * angle)), square.roll + 0.08 * math.cos(3 * angle))


def extent(landmarks: Tensor) -> float:
    """How large a face is, whichever way it is turned."""
    return float(landmarks.std(0).norm())


def across(landmarks: Tensor) -> float:
    """Faces are numbered in this order."""
    return float(landmarks[:, 0].mean())


class FaceFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.far = Detector(files["face_detection_full_range_sparse.tflite"], -1, 3, ((4, 1),))
        self.near = Detector(files["face_detection_short_range.tflite"], -1, 2, ((8, 2), (16, 6)))
        self.mesh = LiteModel(files["face_landmark.tflite"], 0, 5)

    def _read(self, pyramid: Pyramid, squares: Sequence[Square]) -> list[_Reading]:
        readings = []
        for square, (raw, presence) in zip(squares, self.mesh(pyramid, squares), strict=True):
            points, frame = raw.view(468, 3), square.frame(self.mesh.side)
            points = torch.cat([affine.move(frame, points[:, :2]), points[:, 2:] * affine.zoom(frame)], 1)
            readings.append(_Reading(points, presence.item()))
        return readings

    def _settled(self, pyramid: Pyramid, square: Square) -> _Reading:
        """Read again and again, each time where the last reading says, until it stays or finds nothing."""
        for done in range(_MOST_READINGS):
            (reading,) = self._read(pyramid, [square])
            if done and (_alike(reading.square, square) or (done > 1 and reading.presence < _PRESENT)):
                break
            square = reading.square
        return reading

    def _landmarks(self, pyramid: Pyramid, face: _Reading) -> Tensor:
        """One pixel's error at the eyes is four at the crown, so several looks are averaged."""
        looks = [_nudged(face.square, look) for look in range(_LOOKS)]
        return torch.stack([reading.points for reading in self._read(pyramid, looks)]).mean(0)

    def _closer(self, pyramid: Pyramid, place: Square) -> list[Find]:
        """The best find at a place with each of its sides up, from the likeliest down."""
        looks = [replace(place, side=1.5 * place.side, roll=place.roll + turn) for turn in _QUARTERS]
        finds = _at(place, self.near.finds(pyramid, looks, _CLEAR))
        return [find for find in finds if find is next(first for first in finds if first.look is find.look)]

    def _support(self, pyramid: Pyramid, face: _Reading) -> float:
        """The detectors' mean logit for a face that is shown to them upright."""
        square, total = face.square, 0.0
        for detector, zoom in ((self.near, 1.5), (self.far, 2.5)):
            finds = _at(square, detector.finds(pyramid, [replace(square, side=zoom * square.side)], _FAINT))
            total += finds[0].logit if finds else _FAINT
        return total / 2

    def _face_at(self, pyramid: Pyramid, find: Find) -> _Reading | None:
        """The face at a place where a detector saw something, whichever way up it is."""
        doubtful: dict[_Reading, float] = {}

        def guesses() -> Iterator[Find]:
            if find.logit > _CLEAR:
                yield find
            yield from self._closer(pyramid, _square_of(find))
            if doubtful:  # these tell better than the detector where to look
                yield from self._closer(pyramid, max(doubtful, key=doubtful.__getitem__).square)[:1]

        for guess in guesses():
            reading = self._settled(pyramid, _square_of(guess))
            if reading.presence > _SURE and not doubtful:
                return reading
            if reading.presence > _PRESENT and (support := self._support(pyramid, reading)) > _SUPPORTED:
                doubtful[reading] = support + reading.presence / _SURE
        return max(doubtful, key=doubtful.__getitem__, default=None)

    def _search(self, pyramid: Pyramid, finds: list[Find], known: list[_Reading]) -> list[_Reading]:
        """The `known` faces, and those at the places of `finds`."""
        faces = list(known)
        tried: list[Square] = []
        for find in sorted(finds, key=lambda find: -find.logit):
            place, tries = _square_of(find), 2 if find.logit > _CLEAR else 1
            if any(overlap(place, face.square) for face in faces) or sum(overlap(place, t) for t in tried) >= tries:
                continue
            tried.append(place)
            if (new := self._face_at(pyramid, find)) and not any(face.hides(new) for face in faces):
                faces.append(new)
        return faces

    def largest(self, pixels: Tensor) -> Tensor | None:
        return max(self(pixels), key=extent, default=None)

    def in_crop(self, pixels: Tensor) -> Tensor | None:
        """The [468, 3] landmarks, if there is a face, in a [1, 3, S, S] FFHQ crop in 0..1."""
        pyramid = Pyramid(pixels)
        side = pyramid.width
        face = self._settled(pyramid, Square(0.5 * side, 0.55 * side, 0.95 * side, 0))
        return self._landmarks(pyramid, face) if face.presence > _PRESENT else None

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        """The [468, 3] landmarks, in pixels, of each face in a [1, 3, H, W] photo in 0..1, from left to right."""
        pyramid = Pyramid(pixels)
        (whole,) = _tiles(pyramid, 1, {0})
        finds = self.near.finds(pyramid, [whole, replace(whole, side=1.8 * whole.side)], 0)
        finds += self.far.finds(pyramid, [whole, *_tiles(pyramid, _COARSE, {0})], _FAINT)
        faces = self._search(pyramid, finds, [])
        # Where one face is turned, or none is found, there may be some that are too faint from this side.
        turned = set(_QUARTERS[1:]) if _rolls(faces) != {0} else set()
        looks = _tiles(pyramid, 1, turned) + _tiles(
            pyramid, _COARSE, _rolls(faces) - {0} if len(faces) == 1 else turned
        )
        faces = self._search(pyramid, self.far.finds(pyramid, looks, _FAINT), faces)
        if min((face.square.side for face in faces), default=0) < _SMALL * pyramid.longest:
            looks = _tiles(pyramid, _FINE, _rolls(faces) or {0})
            faces = self._search(pyramid, self.far.finds(pyramid, looks, _FAINT), faces)
        return sorted((self._landmarks(pyramid, face) for face in faces), key=across)
