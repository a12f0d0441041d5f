"""Finds hands near a head, so that they can stay in front of the hair."""

import math
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from .. import canvas
from ..imaging import affine
from ..imaging.filters import blur, energy, mean_within, resize, smoothstep
from .lite import Detector, LiteModel, Pyramid, Square, overlap

_FINGERS = ((0, 1, 2, 3, 4), (0, 5, 6, 7, 8), (0, 9, 10, 11, 12), (0, 13, 14, 15, 16), (0, 17, 18, 19, 20))
_BONES = torch.tensor([[finger[i], finger[i + 1]] for finger in _FINGERS for i in range(4)] + [[2, 5], [5, 17]])
# The whole canvas, and each side of the face at a slant: one look often misses a hand that holds something.
_LOOKS = (Square(280, 280, 560, 0), Square(200, 300, 400, 0.3), Square(360, 300, 400, -0.3))
_MOST = 6  # palms that are looked at


def _mask(joints: Tensor, image: Tensor) -> Tensor:
    """The map of a hand with [21, 2] joints: what lies near its bones and has their colour."""
    start, end = joints[_BONES].to(image.device)[..., None, None].unbind(1)
    offset, bone = canvas.positions((canvas.HEIGHT // 2, canvas.WIDTH // 2), image.device) - start, end - start
    along = ((offset * bone).sum(1, keepdim=True) / bone.square().sum(1, keepdim=True).add(1e-3)).clamp(0, 1)
    radius = 0.1 * torch.cdist(joints, joints).max() / 1.5 * (1 + 0.9 * (_BONES[:, :1] == 0))
    distance = (offset - along * bone).square().sum(1).sqrt() / radius[..., None].to(image.device)
    distance = resize(distance.amin(0)[None, None], canvas.SIZE)
    shade = (blur(image, 0.8) + 0.04).log()
    shade = shade - mean_within(shade, (distance < 0.5).float())
    light = shade.mean(1, keepdim=True)
    unlike = energy(shade - light).sqrt() + 0.2 * light.abs()
    return smoothstep(distance + 0.8 * smoothstep(unlike, 0.12, 0.3), 1.5, 1.3)


class HandFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.palms = Detector(files["palm_detection_lite.tflite"], 0, len(_LOOKS), ((8, 2), (16, 6)))
        self.joints = LiteModel(files["hand_landmark_lite.tflite"], 0, 1)

    def _hands(self, pyramid: Pyramid) -> list[Tensor]:
        squares: list[Square] = []
        for palm in self.palms.finds(pyramid, _LOOKS, 0):
            up = palm.points[3] - palm.points[1]  # from the wrist to the middle finger
            x, y = palm.points[0] + 0.5 * palm.size * up / max(math.hypot(*up), 1e-6)
            square = Square(float(x), float(y), 2.6 * palm.size, math.atan2(up[0], -up[1]))
            if len(squares) < _MOST and not any(overlap(square, other) for other in squares):
                squares.append(square)
        return [
            affine.move(square.frame(self.joints.side), joints.view(21, 3)[:, :2])
            for square, (joints, presence, *_) in zip(squares, self.joints(pyramid, squares), strict=True)
            if presence > 0.6
        ]

    def __call__(self, image: Tensor) -> Tensor:
        """An RGB map of the canvas to the map of the hands on it."""
        mask = torch.zeros_like(image[:, :1])
        for joints in self._hands(Pyramid(image)):
            mask = mask.maximum(_mask(joints, image))
        return mask
