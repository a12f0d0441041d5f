"""Our reimplementation of HairFIT (Chung, Kim, Nam, Choi, Gu, Park and Choo, 2021), from its abstract."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..imaging.filters import dilate, energy, resize, size_of
from ..labels import Label, among, one_hot
from ..lifting import picture_in
from ..models import Models
from ..networks.unet import UNet
from ..values import Head, Objective, Photo
from ..window import WHOLE
from .rendering import PER_CELL, laid_on

SIZE = (canvas.HEIGHT // 4, canvas.WIDTH // 4)
KEYPOINTS = [1, 10, 54, 284, 127, 356, 172, 397, 152]  # of the face's mesh: the nose's tip, and its outline
_WIDTH = 16


class Sight(NamedTuple):
    """A head, in pictures of the canvas at SIZE."""

    image: Tensor  # [B, 3, h, w] in 0..1
    labels: Tensor  # [B, len(Label), h, w] shares
    points: Tensor  # [B, len(KEYPOINTS), 2] canvas positions

    @staticmethod
    def of(image: Tensor, labels: Tensor, landmarks: Tensor) -> Sight:
        """From maps of the canvas, and [B, 468, 3] landmarks."""
        shares = F.avg_pool2d(one_hot(labels[..., ::2, ::2]), 2)
        return Sight(resize(image, SIZE), shares, landmarks[:, KEYPOINTS, :2].to(image.device))

    @property
    def hair(self) -> Tensor:
        return self.labels[:, Label.HAIR, None]


class Fit(NamedTuple):
    flow: Tensor  # [B, 2, h, w] positions on the reference's canvas
    warped: Tensor  # [B, 4, h, w] the reference's hair, premultiplied
    logits: Tensor  # [B, len(Label), h, w] of the result
    image: Tensor  # [B, 3, h, w]


class HairFit(nn.Module):
    """Dense flow from keypoints, an estimate of the hidden labels, and an inpainter that those modulate."""

    def __init__(self) -> None:
        super().__init__()
        points, labels = len(KEYPOINTS), len(Label)
        self.motion = UNet(3 * points + 3, points + 4, (32, 48, 64))
        self.estimate = UNet(labels + 2 + 2, labels, (16, 32, 48), local=True)
        self.synthesis = UNet(3 + 4 + 1, _WIDTH, (16, 24, 40), local=True)
        self.modulation = nn.Conv2d(labels, 2 * _WIDTH, 1)
        self.colour = nn.Conv2d(_WIDTH, 3, 3, padding=1)

    def warp(self, source: Sight, reference: Sight) -> tuple[Tensor, Tensor, Tensor]:
        """A `Fit`'s flow and warped hair, and the occlusion map, which is 1 where the flow holds.

        Each keypoint proposes a shift, and the network weighs them at each place.
        """
        here = canvas.positions((SIZE[0] // 4, SIZE[1] // 4), source.image.device)
        shifts = F.pad(reference.points - source.points, (0, 0, 0, 1))[..., None, None]
        proposals, hair = here[:, None] + shifts, resize(reference.hair, size_of(here))
        moved = [canvas.sample(hair, flow) for flow in proposals.unbind(1)]
        heatmaps = [
            (energy(here - point[..., None, None]) / -800).exp()
            for one in (source, reference)
            for point in one.points.unbind(1)
        ]
        place = (here / canvas.WIDTH - 0.5).expand(len(hair), -1, -1, -1)
        visible, rest, weights = self.motion(torch.cat([*moved, *heatmaps, place], 1)).tensor_split([1, 3], 1)
        shift = (weights.softmax(1)[:, :, None] * shifts).sum(1) + 30 * rest
        flow = canvas.positions(SIZE, here.device) + resize(shift, SIZE)
        warped = canvas.sample(torch.cat([reference.image * reference.hair, reference.hair], 1), flow)
        return flow, warped, resize(visible + 2, SIZE).sigmoid()

    def forward(self, source: Sight, hidden: Tensor, reference: Sight) -> Fit:
        """`hidden` [B, 1, h, w] is 1 where the old or the new hair may be. No network sees the source there."""
        flow, warped, visible = self.warp(source, reference)
        known, place = source.labels * (1 - hidden), canvas.positions(SIZE, flow.device).expand_as(flow) / 280 - 1
        change = self.estimate(F.avg_pool2d(torch.cat([known, hidden, warped[:, 3:] * visible, place], 1), 2))
        hair = F.pad(warped[:, 3:], (0, 0, 0, 0, Label.HAIR, len(Label) - Label.HAIR - 1))
        logits = 4 * (resize(change, SIZE) + known + 1.5 * hair)
        draft = source.image.lerp(torch.full_like(source.image, canvas.OUTSIDE), hidden)
        draft = draft * (1 - warped[:, 3:]) + warped[:, :3]
        gain, bias = self.modulation(logits.softmax(1)).chunk(2, 1)
        features = self.synthesis(torch.cat([draft, warped * visible, hidden], 1) - 0.3)
        return Fit(flow, warped, logits, draft + self.colour(features * (1 + gain) + 0.1 * bias))


@torch.no_grad()
def hairfit(models: Models, network: HairFit, reference: Head, objective: Objective) -> Photo:
    """The networks work at SIZE. Finer detail follows their flow. `objective` serves only to paste it back."""
    head = objective.head
    ours, theirs = (Sight.of(one.image, one.labels, one.landmarks[None]) for one in (head, reference))
    old = resize(dilate(among(head.labels, Label.HAIR, Label.HAT), 4), SIZE)
    new = dilate((network.warp(ours, theirs)[1][:, 3:] > 0.5).float(), 3)
    fit = network(ours, old.maximum(new), theirs)
    size, chances = WHOLE.size(PER_CELL), resize(fit.logits, canvas.SIZE).softmax(1)
    carried = canvas.sample(picture_in(reference, WHOLE, PER_CELL), resize(fit.flow, size))
    detail = carried - resize(resize(carried, SIZE), size)
    picture = resize(fit.image, size) + detail * resize(fit.warped[:, 3:], size)
    return laid_on(models, objective, picture.clamp(0, 1), chances, WHOLE)
