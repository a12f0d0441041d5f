"""Trains the turner on several views of each person."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..fitting.loop import train
from ..geometry import mirror_pose
from ..hair.completion import complete_labels
from ..imaging.filters import blur, resize, resize_labels
from ..networks.turner import HAIR, SIZE, Turner, clues, parts_of
from ..values import Progress
from .corpus import Corpus


@dataclass(frozen=True)
class Views:
    """A corpus as the turner sees it, each head also mirrored."""

    clues: Tensor  # [N, 11, *SIZE]
    parts: Tensor  # [N, 5, *SIZE]: the four parts, and where they are known
    poses: Tensor  # [N, 3, 4]
    pairs: Tensor  # [P, 2] indices of two views of one person

    @staticmethod
    def of(corpus: Corpus) -> "Views":
        labels, inside = (resize_labels(part.byte(), SIZE) for part in (corpus.labels, corpus.inside))
        whole = torch.cat(
            [complete_labels(*pair) for pair in zip(labels.split(1), inside.float().split(1), strict=True)]
        )
        hints, parts = clues(whole).half(), torch.cat([parts_of(labels), inside], 1).half()
        people = torch.cat([corpus.people, -1 - corpus.people])
        return Views(
            torch.cat([hints, hints.flip(3)]),
            torch.cat([parts, parts.flip(3)]),
            torch.cat([corpus.poses, mirror_pose(corpus.poses)]),
            (people[:, None] == people).nonzero(),
        )


def _loss(turner: Turner, views: Views, count: int, rays: int) -> Tensor:
    device = views.poses.device
    first, second = views.pairs[torch.randint(len(views.pairs), (count,), device=device)].T
    truth = views.parts[second].float()
    near_hair = blur(resize(truth[:, HAIR, None] + (views.clues[first, :1] > 0), canvas.CELLS), 3).clamp_max(0.2)
    picked = ((near_hair + 0.02) * resize(truth[:, 4:], canvas.CELLS) + 1e-9).flatten(1).multinomial(rays, True)
    at = canvas.positions(canvas.CELLS, device)[0].flatten(1)[:, picked].permute(1, 0, 2)[..., None]
    at = at + (torch.rand_like(at) - 0.5) * canvas.CELL
    turned = turner(views.clues[first].float(), views.poses[first], views.poses[second], at)
    truth, known = canvas.sample(truth, at).split([4, 1], 1)
    chances = turned.parts.clamp(1e-4, 1 - 1e-4)
    hair = torch.nn.functional.binary_cross_entropy(chances[:, HAIR], truth[:, HAIR].clamp(0, 1), reduction="none")
    return ((hair - 0.5 * (truth * chances.log()).sum(1)) * known[:, 0]).mean()


def train_turner(real: Views, generated: Views, minutes: float, progress: Progress) -> Turner:
    """The real views show whole heads. The generated ones stop at the crop, but have far more haircuts."""
    turner = Turner().to(real.poses.device)
    count, rays = (32, 192) if real.poses.is_cuda else (8, 128)

    def loss() -> Tensor:
        return _loss(turner, real, count, rays) + 0.4 * _loss(turner, generated, count, rays)

    train(turner, loss, minutes, 6e-3, "Training the turner", progress)
    return turner


@torch.no_grad()
def score_turner(turner: Turner, views: Views) -> float:
    """Mean hair IoU over the pairs of different views."""
    at = canvas.positions(canvas.CELLS, views.poses.device)
    scores = []
    for first, second in views.pairs[views.pairs[:, 0] != views.pairs[:, 1]].chunk(2)[0][:, :, None]:
        guess = turner(views.clues[first].float(), views.poses[first], views.poses[second], at).parts[:, HAIR, None]
        guess, truth = (resize(guess, SIZE) > 0.5) & (views.parts[second, 4:] > 0), views.parts[second, HAIR, None] > 0
        scores.append(float((guess & truth).sum() / (guess | truth).sum().clamp_min(1)))
    return sum(scores) / len(scores)
