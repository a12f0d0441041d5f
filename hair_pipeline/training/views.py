"""Haircuts from several sides, as the turner and the poser see them: real ones, and grown ones."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from random import choice, choices, gauss, random, uniform

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..fitting import augment
from ..fitting.augment import chance, clouds
from ..geometry import rotation, skull_pose
from ..hair.parsing import amodal_labels
from ..imaging.filters import erode, resize_labels
from ..labels import Label, among
from ..networks.layout import Layout
from ..networks.turner import RAYS, SIZE, UNKNOWN
from .corpus import Corpus
from .grown.figures import random_figure
from .grown.growing import draw, grow
from .grown.haircuts import random_haircut

_WEARERS = 3  # of a grown haircut. The last may stand in the wind, and be seen from behind


@dataclass(frozen=True, eq=False)
class Views:
    labels: Tensor  # [N, 1, *SIZE] uint8
    bare: Tensor  # the same without hair
    poses: Tensor  # [N, 3, 4] as they are measured
    leans: Tensor  # [N]
    haircuts: Tensor  # [N]: views of one haircut share a number, and follow each other
    # For grown ones alone; the others have no wearers.
    true_poses: Tensor  # [N, 3, 4]
    wearers: Tensor  # [N] which wearer this is
    surfaces: Tensor  # [N, wearers, 4, *RAYS]: where the hair that shows lies in each wearer's head space, and 1 there

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, index: Tensor) -> Views:
        return Views(*(getattr(self, field.name)[index] for field in fields(self)))

    @staticmethod
    def join(parts: list[Views], device: torch.device) -> Views:
        return Views(*(torch.cat([getattr(one, field.name) for one in parts]).to(device) for field in fields(Views)))

    @cached_property
    def pairs(self) -> Tensor:
        """[P, 2]: each view with each calm one of its haircut."""
        index = torch.arange(len(self), device=self.poses.device)[:, None]
        other = (index + torch.arange(-7, 8, device=index.device)).clamp(0, len(self) - 1)
        alike = (self.haircuts[index] == self.haircuts[other]) & (self.wearers[other] < _WEARERS - 1)
        return torch.stack([index.expand_as(other)[alike], other[alike]], 1).unique(dim=0)


@torch.no_grad()
def real_views(corpus: Corpus, layout: Layout) -> Views:
    views, device = [], corpus.poses.device
    for index in range(len(corpus)):
        head = corpus[torch.tensor([index])]
        labels, inside, landmarks = head.labels, head.inside.float(), head.landmarks[0].cpu()
        if (labels == Label.HAT).sum() < 200:
            bare = amodal_labels(layout, labels, inside, landmarks, head.shoulders[0])
            shown, bare = (
                resize_labels(part, SIZE) for part in (labels.masked_fill(erode(inside, 3) < 1, UNKNOWN), bare)
            )
            pose, nowhere = skull_pose(landmarks)[None], inside.new_zeros(1, 0, 4, *RAYS)
            views.append(Views(shown, bare, pose, head.leans, head.people, pose, 0 * head.people, nowhere))
    return Views.join(views, device)


def _measured(pose: Tensor, yaw: float) -> Tensor:
    """Landmarks understate a turn, and the poser is less sure than they are."""
    doubt, understated = (1, -uniform(0, 0.2) * yaw) if abs(yaw) < 1.1 else (1.6, 0)
    understated -= uniform(0.1, 0.4) * yaw * (1.1 < abs(yaw) < 1.7 and random() < 0.25)
    error = rotation(understated + gauss(0, 0.05 * doubt), gauss(0, 0.06 * doubt), gauss(0, 0.015 * doubt))
    return torch.cat([pose[:, :3] @ error, pose[:, 3:] + 2.5 * doubt * torch.randn(3, 1)], 1)


def grown_views(number: int, face: Tensor) -> Views:
    """Two views of each wearer of a random haircut. `face` holds usual [468, 3] landmarks in head space."""
    cut, figures, winds = random_haircut(), [random_figure() for _ in range(_WEARERS)], torch.zeros(_WEARERS, 3)
    if random() < 0.6:
        winds[-1] = torch.tensor([gauss(0, 0.35), 0, gauss(0, 0.2)])
    points, front, views = grow(cut, figures, winds), gauss(0, 0.3), []
    for wearer, figure in enumerate(figures):
        sides = [uniform(0.3, 1.1), gauss(1.5, 0.15), uniform(1.8, math.pi)]
        side = choice([-1, 1]) * choices(sides, [3, 1, 0] if wearer < _WEARERS - 1 else [2, 2, 3])[0]
        for yaw in (front + gauss(0, 0.15), side):
            drawn = draw(cut, figure, points[wearer], face, yaw)
            sums = torch.zeros(_WEARERS, math.prod(RAYS), 4)
            sums.index_add_(1, drawn.rays, F.pad(points[:, drawn.shown], (0, 1), value=1))
            surfaces = (sums / sums[..., 3:].clamp_min(1)).mT.unflatten(2, RAYS).half()[None]
            lean, haircut = (torch.tensor([value]) for value in (drawn.lean, number))
            measured, true = _measured(drawn.pose, yaw)[None], drawn.pose[None]
            views.append(
                Views(drawn.labels, drawn.bare, measured, lean, haircut, true, torch.tensor([wearer]), surfaces)
            )
    return Views.join(views, face.device)


def as_photographed(labels: Tensor, at: Tensor) -> Tensor:
    """[B, 1, h, w] labels, read at these canvas positions: often cut by a frame or a hand, and at times a wig alone."""
    uniform = augment.uniform
    labels = canvas.sample(labels.float(), at + 1.2 * clouds(at, 2, 40), "nearest")
    labels = labels * (1 - chance(at, 0.06) * (1 - among(labels, Label.HAIR, UNKNOWN)))
    labels = labels.masked_fill(among(labels, Label.FEATURE) * chance(at, 0.25) > 0, Label.SKIN)
    labels = labels.masked_fill(among(labels, Label.EAR) * chance(at, 0.12) > 0, Label.SKIN)
    x, y = (at - canvas.positions((1, 1), at.device)).split(1, 1)
    hand = ((x - uniform(at, -130, 130)) / uniform(at, 12, 45)).hypot((y - uniform(at, -90, 90)) / uniform(at, 15, 60))
    hand = (hand + 0.25 * clouds(at, 1, 30) < 1) & (chance(at, 0.25) > 0)
    labels = labels.where(~hand, torch.where(chance(at, 0.5) > 0, UNKNOWN, Label.NECK).float())
    x, y = x + y * (tilt := uniform(at, -0.15, 0.15)), y - x * tilt
    beyond = (y > uniform(at, 60, 400)) | (y < uniform(at, -330, -160)) | (x.abs() > uniform(at, 110, 400))
    return labels.masked_fill(
        (beyond & (chance(at, 0.6) > 0)) | (at.minimum(canvas.WIDTH - at).amin(1, True) < 0), UNKNOWN
    )
