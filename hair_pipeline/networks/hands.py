"""Finds hands near a head, so that they can stay in front of the hair."""

import math
from collections.abc import Mapping
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from .. import canvas
from ..imaging import affine
from ..imaging.filters import blur, energy, mean_within, ramp, resize
from .lite import Detector, LiteModel, Square, overlap, pyramid_of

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
    return ramp(distance + 0.8 * ramp(unlike, 0.12, 0.3), 1.5, 1.3)


class HandFinder:
    def __init__(self, files: Mapping[str, Path]) -> None:
        self.palms = Detector(files["palm_detection_lite.tflite"], ((8, 2), (16, 6)), 0.5)
        self.joints = LiteModel(files["hand_landmark_lite.tflite"])

    def _hands(self, pyramid: list[Image.Image]) -> list[Tensor]:
        palms = [palm for look in _LOOKS for palm in self.palms.boxes(pyramid, look, low=0)]
        tried: list[Square] = []
        hands = []
        for _, size, points in sorted(palms, key=lambda palm: -palm[0]):
            up = points[3] - points[1]  # from the wrist to the middle finger
            x, y = points[0] + 0.5 * size * up / max(math.hypot(*up), 1e-6)
            square = Square(float(x), float(y), 2.6 * size, math.atan2(up[0], -up[1]))
            if len(tried) < _MOST and not any(overlap(square, other) for other in tried):
                tried.append(square)
                joints, presence, *_ = self.joints(pyramid, square, low=0)
                if presence.item() > 0.6:
                    hands.append(
                        affine.move(square.frame(self.joints.side), torch.from_numpy(joints).view(21, 3)[:, :2])
                    )
        return hands

    def __call__(self, image: Tensor) -> Tensor:
        """An RGB map of the canvas to the map of the hands on it."""
        mask = torch.zeros_like(image[:, :1])
        for joints in self._hands(pyramid_of(image)[0]):
            mask = mask.maximum(_mask(joints, image))
        return mask
