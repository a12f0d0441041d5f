"""A bald head and shoulders made of ellipsoids. All is in head space."""

from dataclasses import dataclass
from random import gauss, random, uniform

import torch
from torch import Tensor

from ...geometry import SKULL, rotation
from ...labels import Label

# Centre, radii and label.
_HEAD = (
    (*SKULL, Label.SKIN),
    ((0, -0.05, 0.25), (0.5, 0.5, 0.45), Label.SKIN),
    ((0, 0.05, -0.15), (0.545, 0.66, 0.47), Label.SKIN),
    ((0, 0.42, -0.23), (0.41, 0.36, 0.33), Label.SKIN),
    ((0, 0.11, -0.6), (0.12, 0.16, 0.18), Label.FEATURE),
    ((-0.59, 0.07, 0.15), (0.08, 0.22, 0.14), Label.EAR),
    ((0.59, 0.07, 0.15), (0.08, 0.22, 0.14), Label.EAR),
)
_BODY = (
    ((0, 0.75, 0.2), (0.39, 0.95, 0.39), Label.NECK),
    ((0, 1.5, 0.3), (0.9, 0.62, 0.48), Label.CLOTHES),
    ((0, 1.8, 0.25), (1.5, 0.58, 0.55), Label.CLOTHES),
    ((0, 2.8, 0.15), (1.3, 1.6, 0.85), Label.CLOTHES),
    ((-1.25, 2.9, 0.25), (0.42, 1.45, 0.45), Label.CLOTHES),
    ((1.25, 2.9, 0.25), (0.42, 1.45, 0.45), Label.CLOTHES),
)
_PIVOT = (0, 0.45, 0.2)  # of the head on the neck
SOLID = [0, 1, 2, 7, 8, 9, 10]  # those that hair lies on


@dataclass(frozen=True)
class Figure:
    centres: Tensor  # [E, 3]
    shapes: Tensor  # [E, 3, 3]: from an ellipsoid's centre to its unit ball
    labels: Tensor  # [E]
    axes: Tensor  # [3, 3] of the head, in the body's upright space
    turn: float  # its yaw there


def random_figure() -> Figure:
    turn = gauss(0, 0.25) if random() < 0.75 else uniform(-1.1, 1.1)
    axes = rotation(turn, gauss(0, 0.12), gauss(0, 0.08) if random() < 0.7 else gauss(0, 0.25))
    centres, radii, labels = (torch.tensor(part) for part in zip(*_HEAD, *_BODY, strict=True))
    radii = radii * (1 + 0.025 * torch.randn_like(radii))
    ears, body, pivot = labels == Label.EAR, slice(len(_HEAD), None), torch.tensor(_PIVOT)
    centres[ears] += torch.tensor([[-1.0, 0, 0], [1, 0, 0]]) * gauss(0, 0.015) + torch.tensor([0, gauss(0, 0.04), 0])
    build = torch.tensor([uniform(0.8, 1.15), 1, uniform(0.9, 1.15)])
    radii[body] *= build
    centres[labels == Label.CLOTHES, 1] += uniform(-0.3, 0.12)
    shapes = torch.diag_embed(1 / radii)
    centres[body], shapes[body] = (centres[body] * build - pivot) @ axes + pivot, shapes[body] @ axes
    if random() < 0.1:
        labels[body] = Label.NECK
    return Figure(centres, shapes, labels, axes, turn)


def pushed_out(points: Tensor, centres: Tensor, shapes: Tensor, room: Tensor) -> Tensor:
    """[F, N, 3] points, moved to lie [F, N, 1] `room` off [F, E, 3] ellipsoids of [F, E, 3, 3] shapes."""
    inner = (points[:, None] - centres[:, :, None]) @ shapes.mT
    normal = inner @ shapes
    radius, steepness = (part.square().sum(3, keepdim=True).sqrt() for part in (inner, normal))
    lacking = (room[:, None] - (radius - 1) * radius / steepness).clamp_min(0)
    return points + (normal * (lacking.square() / steepness)).sum(1) / (lacking.sum(1) + 1e-6)


def depth_of(figure: Figure, pose: Tensor, at: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A figure under a [3, 4] pose at [N, 2] positions: [N] depth, infinite beside it, labels, and [N, 3] points."""
    back = pose[:, :3].inverse()
    starts = (at - pose[:2, 3]) @ back[:, :2].T
    origin, way = (starts - figure.centres[:, None]) @ figure.shapes.mT, figure.shapes @ back[:, 2:]
    a, b = way.square().sum(1), (origin @ way)[..., 0]
    root = b.square() - a * (torch.einsum("enk,enk->en", origin, origin) - 1)
    depth, nearest = ((-b - root.clamp_min(0).sqrt()) / a).masked_fill(root < 0, torch.inf).min(0)
    points = starts + depth.clamp_max(1e4)[:, None] * back[:, 2]
    x, y, z = points.T
    eyes, mouth = ((x.abs() - 0.25) / 0.13).hypot((y + 0.17) / 0.09), (x / 0.21).hypot((y - 0.41) / 0.07)
    labels = figure.labels[nearest].masked_fill((eyes.minimum(mouth) < 1) & (z < -0.2), Label.FEATURE)
    return depth + pose[2, 3], labels * depth.isfinite(), points
