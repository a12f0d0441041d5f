"""Tells a headscarf from a hat. Maps are [1, 1, H, W], of the canvas."""

import torch
from torch import Tensor

from ..geometry import below_ears, head_pose, off_face, off_skull
from ..imaging.filters import mean_within
from ..labels import FACE, Label, among

_COVERED = 0.6  # the share of the crown, and of a side of the face, that a headscarf covers
_BARE = 0.06  # the most of the hair and ears that it shows, as a share of the face's area
_EAR, _JAW = 50, 110  # canvas pixels below the top of the ears at which they end


def wears_headscarf(labels: Tensor, inside: Tensor, landmarks: Tensor) -> bool:
    """Whether cloth hides the hair and the ears, as a hijab or a head wrap does. `landmarks` are [468, 3]."""
    device, cloth = labels.device, among(labels, Label.HAT, Label.CLOTHES)
    depth, away = below_ears(landmarks, device), off_face(landmarks, device)
    crown = (off_skull(head_pose(landmarks), device) < 0) * (away > 20) * (depth < -50) * inside
    sides = (away > 3) * (away < 14) * (depth > 0) * (depth < _EAR) * inside
    side = mean_within(torch.cat(cloth.chunk(2, 3)), torch.cat(sides.chunk(2, 3))).amax()  # a profile shows only one
    bare = among(labels, Label.HAIR, Label.EAR).sum() / among(labels, *FACE).sum().clamp_min(1)
    return bool(mean_within(cloth, crown) > _COVERED and side > _COVERED and bare < _BARE)


def with_headscarf(labels: Tensor, inside: Tensor, landmarks: Tensor) -> Tensor:
    """The labels, with all of a headscarf above the jaw as a hat. The parser takes it for either that or clothes."""
    if not wears_headscarf(labels, inside, landmarks):
        return labels
    return labels.masked_fill((labels == Label.CLOTHES) & (below_ears(landmarks, labels.device) < _JAW), Label.HAT)
