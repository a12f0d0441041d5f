"""Trains the finisher. Where the photo that a paste-up should be is known, it is the target; a critic sees them all."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from .. import canvas
from ..fitting.augment import chance, jitter, relight, uniform
from ..fitting.loop import descend, optimisers_of, schedule
from ..hair.finishing import OWN, regions_of
from ..imaging.colour import log_colour
from ..imaging.filters import blur, erode, mean_within, resize, size_of
from ..labels import FLESH, Label, among
from ..networks.backbone import Backbone
from ..networks.finisher import PIXELS_PER_CELL, Finisher, Regions
from ..networks.perceptual import Perceptual
from ..values import Progress
from .corpus import Corpus
from .critic import Critic, Seen, seen
from .pasting import otherwise_lit, pasted_on
from .transfers import Transfers

_WINDOW = (320, 320)
_ZOOM = PIXELS_PER_CELL / canvas.CELL
_BOLDNESS = (0.5, 0.7, 0.5)  # the length of each critic's gradient on the picture, against that of the distance
_BATCH = 12
_STEPS = 8  # whose examples are made at once


class Examples(NamedTuple):
    photo: Tensor  # [B, 3, *_WINDOW]
    pasted: Tensor
    regions: Tensor  # [B, 4, *_WINDOW]
    own: Tensor  # [B, 1, 1, 1]: 1 where the photo is what the paste-up should be


def _windows(hair: Tensor) -> Tensor:
    """[B, 2, *_WINDOW] canvas positions, around the middle of a [B, 1, h, w] mask of hair and of the face."""
    middle = mean_within(canvas.positions(size_of(hair), hair.device), hair + 1e-6)
    centre = middle.lerp(hair.new_tensor(canvas.CENTRE)[:, None, None], uniform(hair, 0.25, 0.9))
    return jitter(hair, _WINDOW, (0.85 * _ZOOM, 1.2 * _ZOOM), 0.2, 24, centre)


def _transferred(transfers: Sequence[Transfers], count: int) -> Examples:
    photo, pasted, regions, own = (torch.cat(part) for part in zip(*random.choices(transfers, k=count), strict=True))
    at = _windows(regions[:, :1, ::4, ::4] / 255)
    photo, pasted = canvas.sample(torch.cat([photo, pasted], 1) / 255, at, "bicubic").clamp(0, 1).chunk(2, 1)
    return Examples(photo, pasted, canvas.sample(regions / 255, at), own.float())


def _damaged(heads: Corpus) -> Examples:
    at = _windows(among(heads.labels[..., ::4, ::4], Label.HAIR))
    photo = canvas.sample(heads.images / 255, at, "bicubic").clamp(0, 1)
    masks = [among(heads.labels, *part) for part in ((Label.HAIR,), FLESH, OWN)]
    hair, flesh, spared, inside = canvas.sample(torch.cat([*masks, erode(heads.inside.float(), 2)], 1), at).split(1, 1)
    pasted, hair, painted = pasted_on(photo, hair, flesh, spared)
    small = (round(_WINDOW[0] / _ZOOM), round(_WINDOW[1] / _ZOOM))
    under = flesh.maximum(blur(flesh, 2.5) > 0.15)
    parts = regions_of(*(resize(part, small) for part in (hair, under, painted, spared)))
    regions = resize(torch.cat(parts, 1), _WINDOW) * inside
    photo, pasted = (canvas.OUTSIDE + (part - canvas.OUTSIDE) * inside for part in (photo, pasted))
    return Examples(photo, photo.lerp(pasted, regions[:, 3:]), regions, torch.ones_like(hair[..., :1, :1]))


@torch.no_grad()
def _batches(transfers: Sequence[Transfers], photos: dict[Corpus, int]) -> Iterator[Examples]:
    share = _BATCH * _STEPS / 3 / sum(photos.values())
    while True:
        heads = Corpus.join([corpus.draw(max(round(share * odds), 1)) for corpus, odds in photos.items()])
        parts = _damaged(heads), _transferred(transfers, _BATCH * _STEPS - len(heads))
        photo, pasted, regions, own = (torch.cat(part) for part in zip(*parts, strict=True))
        pasted = pasted.lerp(otherwise_lit(pasted, regions[:, :1], photo), own)
        # One camera takes both.
        both = torch.cat([photo, pasted], 3)
        both = relight(both.lerp(blur(both, 1), uniform(both, -0.9, 0.3)).clamp(0, 1), 0.7)
        grain = torch.randn_like(photo[:, :1]) * uniform(both, 0, 0.02) * chance(both, 0.4)
        photo, pasted = ((part + grain).clamp(0, 1) for part in both.chunk(2, 3))
        for step in range(_STEPS):
            yield Examples(*(part[step::_STEPS] for part in (photo, pasted, regions, own)))


def _distance(drawn: Tensor, ours: Seen, target: Tensor, theirs: list[Tensor], batch: Examples) -> Tensor:
    """Single strands are left to the critic. Without a photo to go by, only the paste-up's broad colours are kept."""
    error = log_colour(drawn + 0.06) - log_colour(target + 0.06)
    error = error + 2 * (error - error.mean(1, keepdim=True))  # the eye is strict about hue
    hair, flesh = batch.regions[:, :1], batch.regions[:, 1:2]
    around = blur(erode((1 - hair) * (1 - flesh), 4), 2)  # background and clothes are right as they are
    total = (blur(error, 1.4).abs() * (0.1 + 0.5 * batch.own + around)).mean() + 0.5 * blur(error, 9).abs().mean()
    total = total + 0.5 * mean_within(error, hair.square()).abs().mean()
    for mine, wanted in zip(ours.vgg, theirs, strict=True):
        total = total + ((mine - wanted).square().sum(1, keepdim=True) * (0.25 + 0.75 * batch.own)).mean()
    return total


class Lesson:
    """The finisher's and the critic's losses on a batch."""

    def __init__(self, finisher: Finisher, perceptual: Perceptual, backbone: Backbone) -> None:
        device = backbone.summary.device
        self.finisher, self.perceptual, self.backbone = finisher, perceptual, backbone
        self.critic = Critic().to(memory_format=torch.channels_last).to(device)
        self.lengths, self.steps = torch.zeros(4, device=device), 0  # of the four gradients, on average

    def __call__(self, batch: Examples, boldness: Sequence[float]) -> tuple[Tensor, Tensor]:
        regions = Regions(*batch.regions.split(1, 1))
        retouch = self.finisher(batch.pasted, regions, torch.randn_like(regions.hair))
        drawn = batch.pasted * retouch.keep + retouch.add
        target = batch.pasted.lerp(batch.photo, batch.own * regions.reach)
        # The critic is shown the target where that is a photo, so that only what the finisher can change differs.
        with torch.no_grad():
            real = seen(batch.photo.lerp(target, batch.own), self.perceptual, self.backbone)
            theirs = self.perceptual(target, 4)
        fake = seen(drawn, self.perceptual, self.backbone)
        distance = _distance(drawn, fake, target, theirs, batch) + 0.01 * retouch.cover.mean()
        pushes = self.critic.requires_grad_(False)(fake, regions.reach, real=True, hinged=False)
        if self.steps % 25 == 0:
            lengths = [torch.autograd.grad(loss, drawn, retain_graph=True)[0].norm() for loss in (distance, *pushes)]
            self.lengths.lerp_(torch.stack(lengths), 0.3)
        self.steps += 1
        weights = self.lengths[0] / self.lengths[1:].clamp_min(1e-12)
        ours = distance + sum(a * b * push for a, b, push in zip(boldness, weights, pushes, strict=True))

        # Another person's hair on this face is told at once, by what no retouching mends.
        judged = regions.reach * (0.35 + 0.65 * batch.own)
        self.critic.requires_grad_(True)
        verdicts = self.critic(real, judged, real=True) + self.critic(fake.detached(), judged, real=False)
        return ours, torch.stack(verdicts)


def train_finisher(
    lesson: Lesson, transfers: Sequence[Transfers], photos: dict[Corpus, int], minutes: float, progress: Progress
) -> Finisher:
    """`photos` gives the odds of each corpus, whose images have the transfers' size."""
    finisher = lesson.finisher
    average = AveragedModel(finisher, multi_avg_fn=get_ema_multi_avg_fn(0.995))
    ours, theirs = optimisers_of(finisher, 5e-4), torch.optim.Adam(lesson.critic.parameters(), 5e-4, (0.0, 0.99))
    batches = _batches(transfers, photos)
    for spent in schedule([*ours, theirs], minutes, "Training the finisher", progress):
        losses = lesson(next(batches), [bold * min(15 * spent, 1) for bold in _BOLDNESS])
        descend(losses[0], *ours)
        descend(losses[1].sum(), theirs)
        average.update_parameters(finisher)
    finisher.load_state_dict(average.module.state_dict())
    return finisher.eval()
