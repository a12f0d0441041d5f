"""Guesses the labels that hair hides: scalp, ears, neck, shoulders and background."""

import torch
from torch import Tensor, nn

from .. import canvas
from ..geometry import off_face, off_skull
from ..imaging.filters import resize
from ..labels import Label, one_hot
from .unet import UNet

SIZE = (canvas.HEIGHT // 4, canvas.WIDTH // 4)
_GUIDES = 12


def guides_of(pose: Tensor, landmarks: Tensor, shoulders: Tensor, device: torch.device) -> Tensor:
    """[1, _GUIDES, *SIZE]: where each pixel lies from a [3, 4] head pose, [468, 3] landmarks and [2, 2] shoulders."""
    half = canvas.CROP / 2
    where, placed = canvas.positions(SIZE, device), pose.to(device)[None, :2, :, None, None]
    to_joints = (where - shoulders.to(device)[:, :, None, None]) / half
    guides = [
        (where - placed[:, :, 3]) / half,
        (2 * placed[:, :, 2] / half).expand_as(where),
        (off_face(landmarks, device, SIZE) / 12).tanh(),
        (off_skull(pose, device, SIZE) / 12).tanh(),
        (1.5 * to_joints).tanh().flatten(0, 1)[None],
        (-6 * to_joints.square().sum(1)).exp()[None],
    ]
    return torch.cat(guides, 1)


class Layout(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = UNet(len(Label) + 1 + _GUIDES, len(Label), (24, 32, 48, 64, 64))

    def forward(self, labels: Tensor, hidden: Tensor, guides: Tensor) -> Tensor:
        """[B, len(Label), *SIZE] logits from [B, 1, H, W] labels, a 0..1 mask of the unknown, and `guides_of`."""
        known = resize(torch.cat([one_hot(labels) * (1 - hidden), hidden], 1), SIZE)
        return self.net(torch.cat([2 * known, guides], 1))
