"""Trains the turner to draw one view of a haircut from another."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, masked_cross_entropy, uniform
from ..fitting.loop import train
from ..geometry import mirror_pose
from ..imaging.filters import resize, smoothstep
from ..labels import Label, among
from ..networks.turner import BODY, HAIR, RAYS, SIZE, UNKNOWN, Turner, View, both_sides
from ..values import Progress
from .views import Views, as_photographed

_STEPS = 8  # whose examples are made at once


class Pairs(NamedTuple):
    reference: Tensor  # its View
    pose: Tensor
    lean: Tensor
    bare: Tensor  # the wearer's
    new_pose: Tensor
    new_lean: Tensor
    truth: Tensor  # [B, 1, *SIZE] labels
    flows: Tensor  # [B, 4, *RAYS]
    known: Tensor  # [B, 4, *RAYS] where the flows are


def _pairs(views: Views, count: int) -> Pairs:
    picked = views.pairs[torch.randint(len(views.pairs), (count,), device=views.poses.device)]
    first, second = views[picked[:, 0]], views[picked[:, 1]]
    if views.surfaces.shape[1]:
        surface = second.surfaces[torch.arange(count, device=picked.device), first.wearers].float()
        flows = torch.cat([side[:, :2] for side in both_sides(first.true_poses, surface[:, :3])], 1)
        known = surface[:, 3:].expand_as(flows)
    else:
        flows = canvas.positions(RAYS, picked.device).repeat(count, 2, 1, 1)
        same = resize(among(second.labels, Label.HAIR), RAYS) * (picked[:, 0] == picked[:, 1])[:, None, None, None]
        known = F.pad(same.expand(-1, 2, -1, -1), (0, 0, 0, 0, 0, 2))
    wearer = second.bare, second.poses, second.leans
    return Pairs(first.labels, first.poses, first.leans, *wearer, second.labels, flows, known)


def _mirrored(pairs: Pairs) -> Pairs:
    flows = pairs.flows.flip(3)
    flows[:, ::2] = canvas.WIDTH - flows[:, ::2]
    maps = {name: getattr(pairs, name).flip(3) for name in ("reference", "bare", "truth", "known")}
    poses = {name: mirror_pose(getattr(pairs, name)) for name in ("pose", "new_pose")}
    return pairs._replace(flows=flows, lean=-pairs.lean, new_lean=-pairs.new_lean, **maps, **poses)


def _varied(pairs: Pairs) -> Pairs:
    """The reference has another skull and stance, and the guess at the wearer's skull is off."""
    here = canvas.positions(SIZE, pairs.pose.device).expand(len(pairs.pose), -1, -1, -1)
    offset = here - pairs.pose[:, :2, 3, None, None]
    tilt, low = uniform(here, -0.3, 0.3) * chance(here, 0.5), F.softplus(offset[:, 1:] - 50, 0.05)
    bend = offset * (uniform(here, -0.04, 0.04) + uniform(here, -0.04, 0.04, 2)) + uniform(here, -4, 4, 2)
    bend = bend + clouds(here, 2, 6) * (1.5 + low / 40)
    bend[:, :1] -= (tilt + uniform(here, -0.25, 0.25) * chance(here, 0.3) * (offset[:, :1] / 90).abs().tanh()) * low
    flows = [flow - canvas.sample(bend, flow - canvas.sample(bend, flow)) for flow in pairs.flows.chunk(2, 1)]

    offset = here - pairs.new_pose[:, :2, 3, None, None]
    skull = offset * smoothstep(offset[:, 1:], -20, -90) * uniform(here, -0.1, 0.04, 2)
    return pairs._replace(
        reference=as_photographed(pairs.reference, here + bend),
        lean=pairs.lean + tilt.flatten(),
        bare=canvas.sample(pairs.bare.float(), here + skull + clouds(here, 2, 12), "nearest"),
        flows=torch.cat(flows, 1),
    )


@torch.no_grad()
def _batches(sources: dict[Views, int]) -> Iterator[Pairs]:
    while True:
        parts = [_pairs(views, count * _STEPS // 2) for views, count in sources.items() for _ in range(2)]
        parts[::2] = map(_mirrored, parts[::2])
        pairs = _varied(Pairs(*(torch.cat(part) for part in zip(*parts, strict=True))))
        for step in range(_STEPS):
            yield Pairs(*(part[step::_STEPS] for part in pairs))


def train_turner(turner: Turner, sources: dict[Views, int], minutes: float, progress: Progress) -> Turner:
    """`sources` gives how many pairs of each go into a batch."""
    batches = _batches(sources)

    def loss() -> Tensor:
        pairs = next(batches)
        logits, flows = turner(View(*pairs[:3]), View(*pairs[3:6]))
        hair, known = among(pairs.truth, Label.HAIR), 1 - among(pairs.truth, UNKNOWN)
        parts = HAIR * hair + BODY * (1 - hair) * (1 - among(pairs.truth, Label.BACKGROUND, Label.EARRING))
        # Where hair is in doubt, the likeliest label is none. The overlap asks for a whole haircut.
        guess = logits.softmax(1)[:, HAIR, None] * known
        overlap = ((guess * hair).sum((1, 2, 3)) + 20) / ((guess + hair - guess * hair).sum((1, 2, 3)) + 20)
        missed = F.smooth_l1_loss(resize(flows, RAYS), pairs.flows, reduction="none", beta=3) * pairs.known
        total = 8 * masked_cross_entropy(logits, parts, known) + (1 - overlap).mean()
        return total + (missed.sum((1, 2, 3)) / (pairs.known.sum((1, 2, 3)) + 50)).mean() / 25

    train(turner, loss, minutes, 1.5e-3, "Training the turner", progress)
    return turner


@torch.no_grad()
def score_turner(turner: Turner, views: Views) -> float:
    """Mean hair IoU over the pairs of different views."""
    scores = []
    for picked in views.pairs[views.pairs[:, 0] != views.pairs[:, 1]].split(16):
        first, second = views[picked[:, 0]], views[picked[:, 1]]
        turned = turner(View(first.labels, first.poses, first.leans), View(second.bare, second.poses, second.leans))
        guess = (turned.logits.softmax(1)[:, HAIR, None] > 0.5) & (second.labels != UNKNOWN)
        truth = second.labels == Label.HAIR
        scores.append((guess & truth).sum((1, 2, 3)) / (guess | truth).sum((1, 2, 3)).clamp_min(1))
    return float(torch.cat(scores).mean())
