"""Trains the matter. Hair that unmixes cleanly from a plain backdrop is dyed and put before a difficult one."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..hair.light import Dye, recolour
from ..hair.unmixing import unmix
from ..imaging.filters import blur, grow, mean_within, ramp, resize, shrink, size_of
from ..labels import Label, among
from ..networks.backbone import Backbone
from ..networks.layers import reduced_precision
from ..networks.layout import Layout
from ..networks.matter import ZOOM, Matter
from ..networks.parser import Parser
from ..photo.crop import OUTSIDE
from ..photo.parsing import see_beneath
from ..values import Progress
from .augment import backdrop, chance, degrade, relight, uniform
from .corpus import Corpus
from .loop import train

_WINDOW = 192
_WINDOWS = 6  # from each composite


@dataclass(frozen=True)
class _Parsed:
    image: Tensor
    inside: Tensor
    labels: Tensor
    beneath: Tensor
    hair: Tensor


@torch.no_grad()
def _examples(corpus: Corpus, backbone: Backbone, parser: Parser, layout: Layout) -> Iterator[Tensor]:
    """Windows [N, 17, S, S]: the matter's three inputs, the true colour and alpha, and where those are known."""

    def parse(image: Tensor, heads: Corpus) -> _Parsed:
        small, inside = resize(image, canvas.SIZE), heads.inside.float()
        with reduced_precision(image.device):
            chances = parser(backbone(small), small).float().softmax(1)
        labels = (chances.argmax(1, keepdim=True) * inside).byte()
        beneath = see_beneath(layout, labels, inside, heads.poses)
        return _Parsed(small, inside, labels, beneath, chances[:, Label.HAIR, None] * inside)

    def easy(heads: Corpus) -> Tensor:
        parsed = parse(heads.images / 255, heads)
        edge = grow(parsed.hair.round(), 4) * among(parsed.labels, Label.BACKGROUND) * parsed.inside
        return mean_within(unmix(parsed, parsed.image).trust, edge).flatten() > 0.85

    corpus = corpus[torch.cat([easy(corpus[part]) for part in torch.arange(len(corpus)).split(32)])]
    while True:
        heads = corpus.draw(24)
        image = heads.images / 255
        before = parse(image, heads)
        colour, alpha, backing, trust = unmix(before, image)
        inside, behind, edge = (
            resize(part, size_of(image))
            for part in (before.inside, blur(among(before.beneath, Label.BACKGROUND), 1), 1 - shrink(before.hair, 10))
        )
        tone = (
            uniform(image, 0.1, 0.85)
            * torch.cat([uniform(image, 1, 1.15), uniform(image, 0.65, 0.95)], 1)[:, [0, 1, 1]]
        )
        tone[:, 2:] *= uniform(image, 0.6, 1.05)
        dyed = colour.lerp(recolour(colour, alpha, Dye.plain(tone)), chance(image, 0.55))
        new = backdrop(image, corpus.draw(24).images / 255, mean_within(dyed, alpha))
        image = (image + alpha * (dyed - colour)).lerp(new.lerp(dyed, alpha), behind * chance(image, 0.85))
        image, dyed = relight(torch.cat([image, dyed], 2), 0.6).chunk(2, 2)
        image = degrade(image) * inside + OUTSIDE * (1 - inside)
        after = parse(image, heads)
        known = shrink(inside, 6) * ramp(trust, 0.6, 0.9).maximum(1 - edge).maximum((blur(alpha, 8) < 0.01).float())
        whole = torch.cat([image, resize(after.hair, size_of(image)), *unmix(after, image), dyed, alpha, known], 1)
        spots = resize(alpha * edge * known, canvas.CELLS).flatten(1).add(1e-6).multinomial(_WINDOWS, True).tolist()
        for picture, cells in zip(whole.half(), spots, strict=True):
            for cell in cells:
                top, left = (
                    min(max(index * canvas.CELL * ZOOM - _WINDOW // 2, 0), length - _WINDOW)
                    for index, length in zip(divmod(cell, canvas.CELLS[1]), size_of(image), strict=True)
                )
                yield picture[:, top : top + _WINDOW, left : left + _WINDOW].clone()


def train_matter(
    corpus: Corpus, backbone: Backbone, parser: Parser, layout: Layout, count: int, minutes: float, progress: Progress
) -> Matter:
    """Train on `count` windows. The corpus's images have ZOOM pixels to a canvas pixel."""
    examples = _examples(corpus, backbone, parser, layout)
    pool = torch.stack([next(examples) for _ in range(count)])
    matter = Matter().to(pool.device)

    def loss() -> Tensor:
        batch = pool[torch.randint(count, (min(count, 32),), device=pool.device)].float()
        image, outline, mixture, colour, alpha, known = batch.split([3, 1, 8, 3, 1, 1], 1)
        with reduced_precision(pool.device):
            layer = mixture[:, :4] + matter(image, outline, mixture)
        error = layer[:, 3:] - alpha
        fine = error - blur(error, 1.4)
        tint = (layer[:, :3] - colour).abs().mean(1, keepdim=True) * alpha.maximum(layer[:, 3:].detach()).add(0.05)
        return ((error.abs() + 2 * fine.abs() + 3 * tint) * known).mean()

    train(matter, loss, minutes, 2e-3, "Training the matter", progress)
    return matter
