"""Tells a headscarf from a hat. Maps are [1, 1, H, W], of the canvas."""

from torch import Tensor

from ..geometry import below_ears, head_pose, off_face, off_skull
from ..imaging.filters import mean_within
from ..labels import Label, among

_COVERED = 0.6  # the share of the crown, and of the sides of the face, that a headscarf covers
_EAR, _JAW = 50, 110  # canvas pixels below the top of the ears at which they end


def wears_headscarf(labels: Tensor, inside: Tensor, landmarks: Tensor) -> bool:
    """Whether cloth covers the crown and the ears, as a hijab or a raised hood does. `landmarks` are [468, 3]."""
    device, cloth = labels.device, among(labels, Label.HAT, Label.CLOTHES)
    depth, away = below_ears(landmarks, device), off_face(landmarks, device)
    crown = (off_skull(head_pose(landmarks), device) < 0) * (away > 20) * (depth < -50) * inside
    sides = (away > 3) * (away < 14) * (depth > 0) * (depth < _EAR) * inside
    return bool(mean_within(cloth, crown).minimum(mean_within(cloth, sides)) > _COVERED)


def with_headscarf(labels: Tensor, inside: Tensor, landmarks: Tensor) -> Tensor:
    """The labels, with all of a headscarf above the jaw as a hat. The parser takes it for either that or clothes."""
    if not wears_headscarf(labels, inside, landmarks):
        return labels
    return labels.masked_fill((labels == Label.CLOTHES) & (below_ears(landmarks, labels.device) < _JAW), Label.HAT)
