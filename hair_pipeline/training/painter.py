"""Trains the painter to restore what other people's hair is made to hide."""

import copy
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .. import canvas
from ..fitting.augment import chance, clouds, jitter, pattern, relight, uniform
from ..fitting.loop import descend, schedule
from ..hair.parsing import amodal_labels
from ..imaging.filters import blur, blur_within, dilate, resize, size_of
from ..labels import Label, among, one_hot
from ..networks.layers import reduced_precision
from ..networks.layout import Layout
from ..networks.painter import Painter, underpaint
from ..networks.perceptual import Perceptual
from ..values import Progress
from .corpus import Corpus
from .layout import borrowed_hair

_WINDOW = (256, 256)
_REUSES = 4  # steps drawn from each pool of examples, which are cheaper to make in bulk


class _Critic(nn.Module):
    """Tells painted patches from real ones, given their labels."""

    def __init__(self) -> None:
        super().__init__()
        convs = [nn.Conv2d(a, b, 4, 2, 1) for a, b in pairwise((3 + len(Label), 48, 96, 192))]
        convs += [nn.Conv2d(192, 256, 3, padding=1), nn.Conv2d(256, 1, 3, padding=1)]
        self.layers = nn.ModuleList(nn.utils.parametrizations.spectral_norm(conv) for conv in convs)

    def forward(self, image: Tensor, labels: Tensor) -> list[Tensor]:
        x = torch.cat([8 * image - 4, one_hot(labels)], 1).contiguous(memory_format=torch.channels_last)
        activations = []
        for layer in self.layers:
            activations.append(layer(x))
            x = F.leaky_relu(activations[-1], 0.2)
        return activations


@torch.no_grad()
def _examples(heads: Corpus, donors: Corpus, layout: Layout) -> list[Tensor]:
    """The truth, where it is known, and the painter's three inputs."""
    image, count = heads.images / 255, len(heads)
    unknown = dilate(among(heads.labels, Label.HAIR, Label.HAT).maximum(1 - heads.inside.float()), 4)
    with reduced_precision(image.device):
        labels = amodal_labels(layout, heads.labels, heads.inside.float(), heads.poses)
    ears = dilate(among(labels, Label.EAR), 8) * chance(image, 0.5)
    hole = borrowed_hair(donors.draw(count)).maximum(borrowed_hair(donors.draw(count)) * chance(image, 0.3))
    hole = dilate(hole, 4).maximum(ears).maximum((clouds(image, 1, 12) > 1.4).float()).maximum(unknown)

    tall = heads.inside[:, :, 400:].flatten(1).any(1)[:, None, None, None]
    centre = (
        image.new_tensor(canvas.CENTRE)[:, None, None]
        + torch.cat([uniform(image, -60, 60), uniform(image, -20, 100)], 1) * tall
    )
    at = jitter(image, _WINDOW, (0.9, 1.15), 0.15, 14, centre)
    masks = canvas.sample(torch.cat([labels.float(), hole, unknown], 1), at, "nearest")
    labels, hole, known = masks[:, :1].byte(), masks[:, 1:2], 1 - masks[:, 2:]
    image = canvas.sample(image, at, "bicubic").clamp(0, 1)

    clothes, background = (blur(among(labels, part), 0.7) for part in (Label.CLOTHES, Label.BACKGROUND))
    shading = image.mean(1, keepdim=True)
    shading = (shading / blur_within(shading, clothes, 30).clamp_min(0.1)).clamp(0.3, 1.3)
    image = image.lerp(pattern(image) * shading, clothes * chance(image, 0.15).maximum(tall * chance(image, 0.75)))
    image = relight(image.lerp(pattern(image), background * chance(image, 0.2)), 0.7)
    return [image, known, underpaint(image, hole, labels), hole, labels]


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    weight = resize(weight, size_of(values))
    return (values.float().mean(1, keepdim=True) * weight).sum() / weight.sum().clamp_min(1)


def train_painter(
    painter: Painter,
    sources: dict[Corpus, int],
    layout: Layout,
    perceptual: Perceptual,
    minutes: float,
    progress: Progress,
) -> Painter:
    """`sources` gives how many heads of each corpus go into a batch. The first also lends its hair."""
    donors = next(iter(sources))
    device = donors.poses.device
    critic = _Critic().to(device)
    average = copy.deepcopy(painter)
    follow = torch.optim.swa_utils.get_ema_multi_avg_fn(0.995)
    paint = torch.optim.Adam(painter.parameters(), 1e-3, (0.8, 0.99))
    judge = torch.optim.Adam(critic.parameters(), 4e-4, (0.0, 0.99))
    batches: list[tuple[Tensor, ...]] = []
    for spent in schedule([paint, judge], minutes, "Training the painter", progress):
        if not batches:
            heads = Corpus.join([corpus.draw(count * _REUSES) for corpus, count in sources.items()])
            pool = _examples(heads, donors, layout)
            batches = [tuple(part[i::_REUSES] for part in pool) for i in range(_REUSES)]
        truth, known, base, hole, labels = batches.pop()
        judged = hole * known
        with reduced_precision(device):
            painted = painter(base, hole, labels)
        # Nobody knows what lies under a person's own hair, so there both pictures show the underpainting.
        real, fake = base.lerp(truth, known), base.lerp(painted, known)
        with torch.no_grad():
            wanted = perceptual(real, 4)
        loss = 4 * _mean((fake - real).abs(), judged) + 0.3 * _mean((painted - base).abs(), 1 - known)
        for ours, theirs in zip(perceptual(fake, 4), wanted, strict=True):
            loss = loss + 2 * _mean((ours - theirs).square().sum(1, keepdim=True), judged)
        if spent > 0.1:
            with reduced_precision(device):
                scores = critic.requires_grad_(True)(torch.cat([real, fake.detach()]), labels.repeat(2, 1, 1, 1))
            on_real, on_fake = scores[-1].chunk(2)
            descend(_mean(F.softplus(-on_real), judged) + _mean(F.softplus(on_fake), judged), judge)
            with reduced_precision(device):
                activations = critic.requires_grad_(False)(fake, labels)
            loss = loss + 0.06 * _mean(F.softplus(-activations[-1]), judged)
            for ours, theirs in zip(activations[:-1], scores, strict=False):
                loss = loss + 0.25 * _mean((ours - theirs[: len(ours)].detach()).abs(), judged)
        descend(loss, paint)
        follow(list(average.parameters()), list(painter.parameters()), 0)
    return average.eval()
