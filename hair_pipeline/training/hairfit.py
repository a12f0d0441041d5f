"""Trains the HairFIT baseline to draw one view of a person from their other view's hair."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..evaluation.hairfit import SIZE, HairFit, Sight
from ..fitting.augment import clouds, uniform
from ..fitting.loop import train
from ..imaging.filters import dilate, resize
from ..values import Progress
from .corpus import Corpus


def _bent(sight: Sight) -> Sight:
    """Another view of a sort, for people who have only one."""
    here = canvas.positions(SIZE, sight.image.device).expand(len(sight.image), -1, -1, -1)
    bend = clouds(here, 2, 4) * uniform(here, 0, 6)
    points = sight.points - canvas.sample(bend, sight.points.mT[..., None])[..., 0].mT
    return Sight(canvas.sample(sight.image, here + bend), canvas.sample(sight.labels, here + bend), points)


def train_hairfit(network: HairFit, sources: dict[Corpus, int], minutes: float, progress: Progress) -> HairFit:
    """`sources` gives how many pairs of each go into a batch."""
    heads = [corpus[index[None]] for corpus in sources for index in torch.arange(len(corpus))]
    sights = (Sight.of(one.images / 255, one.labels, one.landmarks) for one in heads)
    every = Sight(*map(torch.cat, zip(*sights, strict=True)))
    inside = torch.cat([resize(one.inside.float(), SIZE) for one in heads])
    people = torch.cat([corpus.people * len(sources) + number for number, corpus in enumerate(sources)])
    odds = torch.cat([torch.full((len(corpus),), count / len(corpus)) for corpus, count in sources.items()])

    def loss() -> Tensor:
        ours, strangers = (odds.multinomial(sum(sources.values())) for _ in range(2))
        theirs = (people[ours, None] == people).float().multinomial(1)[:, 0]
        truth, reference = (Sight(*(part[index] for part in every)) for index in (ours, theirs))
        # A stranger's hair hides more, so that the hole does not give the wanted shape away.
        hidden = dilate(truth.hair, int(torch.randint(1, 7, ()))).maximum(dilate(every.hair[strangers], 1))
        fit = network(truth, hidden, _bent(reference))
        warping = (fit.warped - torch.cat([truth.image * truth.hair, truth.hair], 1)).abs().mean(1, keepdim=True)
        labels = F.cross_entropy(fit.logits, truth.labels, reduction="none")[:, None]
        painting = (fit.image - truth.image).abs().mean(1, keepdim=True)
        shift = fit.flow - canvas.positions(SIZE, fit.flow.device)
        rough = sum(shift.diff(dim=dim).square().mean() for dim in (2, 3))
        return ((4 * warping + labels + 4 * painting) * inside[ours]).mean() + 0.01 * rough

    train(network, loss, minutes, 2e-3, "Training HairFIT", progress)
    return network
