"""Sees a haircut from another side.

A small network gives each point of the space around the head a density and a part, from where that
point, and its mirror image, fall in the reference's label map. The volume is then drawn from the new side.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import blur, mean_within, resize, signed_distance
from ..labels import FACE, Label, among

SIZE = (canvas.HEIGHT // 4, canvas.WIDTH // 4)
EMPTY, HAIR, BODY, EAR = range(4)
_DEPTHS = 32
_REACH = 1.35  # along a ray each way from the head's origin, in head units
_CLUES = 11


class Turned(NamedTuple):
    parts: Tensor  # [B, 4, h, w] probabilities of EMPTY, HAIR, BODY and EAR
    surface: Tensor  # [B, 3, h, w] head-space position of what each ray meets


def parts_of(labels: Tensor) -> Tensor:
    """[B, 1, H, W] labels to [B, 4, H, W] masks of EMPTY, HAIR, BODY and EAR."""
    hair, ear = among(labels, Label.HAIR), among(labels, Label.EAR, Label.EARRING)
    empty = among(labels, Label.BACKGROUND, Label.HAT)
    return torch.cat([empty, hair, 1 - empty - hair - ear, ear], 1)


def clues(labels: Tensor) -> Tensor:
    """[B, 1, H, W] labels of the canvas to the [B, 11, *SIZE] picture that the turner reads."""
    face, ear, hair = (resize(among(labels, *part), SIZE) for part in (FACE, [Label.EAR], [Label.HAIR]))
    distance = signed_distance(torch.cat([hair, hair + face + ear, face, ear], 1))
    near, far = (distance / 3).tanh(), (distance[:, :3] / 14).tanh()
    row = blur(hair.mean(3, keepdim=True), 1.4).expand_as(hair)
    ragged = mean_within((blur(hair, 0.7) - blur(hair, 1.4)).abs(), blur(hair, 1.4) * (1 - blur(hair, 1.4)))
    whole = torch.cat([7 * hair.mean((2, 3), keepdim=True), 30 * ragged - 2], 1).expand(-1, -1, *SIZE)
    return torch.cat([near, far, 3 * blur(hair, 9), 5 * row, whole], 1)


def project(pose: Tensor, points: Tensor) -> Tensor:
    """[B, 3, h, w] points of head space to canvas x, y and depth, under [B, 3, 4] poses."""
    return torch.einsum("bij,bjhw->bihw", pose[..., :3], points) + pose[..., 3, None, None]


def mirrored(points: Tensor) -> Tensor:
    return torch.cat([-points[:, :1], points[:, 1:]], 1)


class Turner(nn.Module):
    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.net = nn.Sequential(
            nn.Linear(4 * _CLUES + 11, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 4)
        )

    def forward(self, reference: Tensor, pose: Tensor, new_pose: Tensor, at: Tensor) -> Turned:
        """Draw a head, given its `clues` and [B, 3, 4] `pose`, in `new_pose` at [B, 2, h, w] positions."""
        unit = canvas.CROP / 2
        rays = at.flatten(2)[..., None] - new_pose[:, :2, 3, None, None]
        depths = torch.linspace(-_REACH * unit, _REACH * unit, _DEPTHS, device=at.device)
        offsets = torch.cat([rays.expand(-1, -1, -1, _DEPTHS), depths.expand(len(at), 1, rays.shape[2], -1)], 1)
        points = torch.einsum("bji,bjnd->bind", new_pose[..., :3], offsets) / unit**2

        own, twin = project(pose, points), project(pose, mirrored(points))
        x, y, z = points.split(1, 1)
        radius = (x.square() + z.square()).sqrt()
        axis = project(pose, torch.cat([0 * x, y, 0 * z], 1))[:, :2]
        outward = torch.cat([radius * unit * x.sign(), 0 * y], 1)  # as far from the axis, but on the outline
        probes = [canvas.sample(reference, spot) for spot in (own[:, :2], twin[:, :2], axis + outward, axis - outward)]
        facing = (pose[:, :2, 2, None, None] / unit).expand(-1, -1, *x.shape[2:])
        behind = [(view[:, 2:] - pose[:, 2:, 3, None, None]) / unit for view in (own, twin)]
        shell = (radius.square() + (y + 0.3).square()).sqrt()
        place = [
            x.abs(),
            y,
            z,
            radius,
            shell,
            *behind,
            facing[:, :1] * x.sign(),
            facing[:, :1].abs(),
            facing[:, 1:],
            z / (radius + 0.05),
        ]
        raw = self.net(torch.cat([*probes, 2 * torch.cat(place, 1)], 1).permute(0, 2, 3, 1)).float().permute(0, 3, 1, 2)

        density = F.softplus(2 * raw[:, :1] - 3)
        passed = density.cumsum(3)
        weight = (density - passed).exp() - (-passed).exp()
        solid = weight.sum(3)
        parts = torch.cat([1 - solid, (weight * (2 * raw[:, 1:]).softmax(1)).sum(3)], 1)
        surface = ((weight + 1e-4) * points).sum(3) / (solid + 1e-4 * _DEPTHS)
        return Turned(parts.unflatten(2, at.shape[2:]), surface.unflatten(2, at.shape[2:]))
