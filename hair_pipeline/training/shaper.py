"""Trains the shaper: real people's hair is bent, pinched and bitten as carrying it to another head does."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, uniform
from ..fitting.loop import train
from ..hair.completion import complete_labels
from ..hair.parsing import amodal_labels
from ..imaging.filters import blur, dilate, erode, mean_within, resize, resize_labels, signed_distance, smoothstep
from ..labels import FACE, Label, among
from ..networks.layers import reduced_precision
from ..networks.layout import Layout
from ..networks.shaper import Shaper
from ..networks.turner import SIZE
from ..values import Progress
from .corpus import Corpus

_STEP = canvas.WIDTH / SIZE[1]
_BATCH = 12


@torch.no_grad()
def shapes_of(corpus: Corpus, layout: Layout) -> Tensor:
    """[N, 5, *SIZE] of those without hats: hair, face, body, where they are known, and the distance from the face."""
    shapes = []
    for index in range(len(corpus)):
        labels, inside = corpus.labels[index, None], corpus.inside[index, None].float()
        if (labels == Label.HAT).sum() < 200 and (labels == Label.HAIR).sum() > 1000:
            amodal = amodal_labels(layout, labels, inside, corpus.landmarks[index].cpu(), corpus.shoulders[index])
            amodal = resize_labels(amodal, SIZE)
            hair = among(complete_labels(resize_labels(labels, SIZE), resize_labels(inside, SIZE)), Label.HAIR)
            face, body = among(amodal, *FACE), 1 - among(amodal, Label.BACKGROUND)
            masks = [blur(hair, 0.7), face, body, resize(inside, SIZE), -_STEP * signed_distance(face)]
            shapes.append(torch.cat(masks, 1).half())
    return torch.cat(shapes)


def _bent(hair: Tensor, face: Tensor, away: Tensor, turned: Tensor) -> Tensor:
    """Hair that flares, leans, narrows or comes to a peak, the more the farther it is `away` from the face."""
    here = canvas.positions(SIZE, hair.device)
    x, y = here.split(1, 1)
    across = x - mean_within(x, face)
    side, free = (across / 50).tanh(), (away / 60).clamp(0, 1.3)
    low, crown = ((y - 190) / 150).clamp(0, 1.4), smoothstep(y, 170, 70)
    flare = (uniform(hair, -0.3, 1) + side * uniform(hair, -0.4, 0.4)) * chance(hair, 0.8) * turned
    peak = uniform(hair, -0.3, 1) * chance(hair, 0.7) * (0.2 + turned)
    lean = uniform(hair, -1, 1) * chance(hair, 0.4)
    sideways = low * free * (50 * side * flare + 30 * lean) - 26 * side * peak * crown * (away / 20).clamp(0, 1)
    upward = peak * crown * (away / 30).clamp(0, 1) * 24 * ((across - uniform(hair, -30, 30)) / 40).square().neg().exp()
    wobble = clouds(hair, 2, 9) * (1.5 + (2 + 7 * turned) * free) + clouds(hair, 2, 24) * (0.5 + 2 * turned * free)
    return canvas.sample(hair, here - torch.cat([sideways, -upward], 1) + wobble * uniform(hair, 0.2, 1))


def _bitten(hair: Tensor, face: Tensor, body: Tensor) -> Tensor:
    """Hair with the gaps that another person's hand, ear or cheek leaves, and with scraps."""
    x, y = canvas.positions(SIZE, hair.device).split(1, 1)
    spot = canvas.CENTRE[0] + (2 * chance(hair, 0.5) - 1) * uniform(hair, 65, 125), uniform(hair, 170, 330)
    bite = ((x - spot[0]) / uniform(hair, 10, 50)).hypot((y - spot[1]) / uniform(hair, 15, 50))
    hair = hair * (1 - chance(hair, 0.4) * smoothstep(bite + 0.25 * clouds(hair, 1, 30), 1.1, 0.9))
    slit = dilate(body, 3) * (1 - body) * smoothstep(clouds(hair, 1, 8) + uniform(hair, -2, 0), 0.5, 0.8) * (y > 180)
    scraps = smoothstep(clouds(hair, 1, 28) + uniform(hair, -1.5, 0), 1.4, 1.7) * dilate(hair, 5) * (1 - erode(face, 3))
    return (hair * (1 - slit)).maximum(scraps)


def train_shaper(shaper: Shaper, shapes: Tensor, minutes: float, progress: Progress) -> Shaper:
    here = canvas.positions(SIZE, shapes.device)
    outward = F.normalize(here - here.new_tensor(canvas.CENTRE)[:, None, None])

    def loss() -> Tensor:
        with torch.no_grad():
            batch = shapes[torch.randint(len(shapes), (_BATCH,), device=shapes.device)].float()
            hair, face, body, known, away = batch.lerp(batch.flip(3), chance(batch, 0.5)).split(1, 1)
            # Afros, quiffs and high tops are rare in the photos, and must not be taken for damage.
            fuller = chance(hair, 0.35) * uniform(hair, 0, 0.6) * away.clamp_min(0) * smoothstep(here[:, 1:], 330, 180)
            hair, known = canvas.sample(torch.cat([hair, known], 1), here - fuller * outward).split(1, 1)
            turned = uniform(hair, -0.3, 1.4).clamp(0, 1)
            rough = smoothstep(_bitten(_bent(hair, face, away, turned), face, body), 0.35, 0.65)
        with reduced_precision(shapes.device):
            logits = shaper(rough, face, body, turned)
        return 10 * F.binary_cross_entropy_with_logits(logits, smoothstep(hair, 0.3, 0.7), known)

    train(shaper, loss, minutes, 2e-3, "Training the shaper", progress)
    return shaper
