"""Trains the painter to restore what other people's hair is made to hide: bodies at half size, faces at full size."""

import torch
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, jitter, often_mirrored, pattern, relight, uniform
from ..fitting.loop import replayed, train
from ..hair.parsing import amodal_labels
from ..imaging.filters import blur, dilate, erode, mean_within, resize, size_of
from ..labels import FLESH, Label, among
from ..networks.layers import reduced_precision
from ..networks.layout import Layout
from ..networks.painter import Painter, underpaint
from ..networks.perceptual import Perceptual
from ..values import Progress
from .corpus import Corpus
from .props import worn_over

_WINDOW = (192, 192)
_HALF = (canvas.HEIGHT // 2, canvas.WIDTH // 2)


def _scenery(street: Corpus) -> tuple[Tensor, Tensor]:
    """The RGB map of a street photo's margin, mirrored back and forth, and the mask of where it shows no person."""
    other = street.draw(1)
    maps = torch.cat([other.images / 255, (among(other.labels, Label.BACKGROUND) * other.inside)], 1)
    x, y = canvas.positions(canvas.SIZE, maps.device).split(1, 1)
    width, phase = uniform(x, 150, 190), uniform(x, 0, 400)
    x = ((x * uniform(x, 0.6, 1) + phase) % (2 * width) - width).abs()
    at = torch.cat([x.lerp(canvas.WIDTH - x, chance(x, 0.5)), y * uniform(x, 0.55, 0.8) + 30], 1)
    maps = canvas.sample(maps, at)
    return maps[:, :3], 1 - dilate(1 - maps[:, 3:], 5)


@torch.no_grad()
def _example(head: Corpus, whole: bool, street: Corpus, layout: Layout) -> list[Tensor]:
    """The truth, where it is known, the hole and the labels: of a `whole` person, or of a face."""
    image, inside = head.images / 255, head.inside.float()
    unknown = dilate(among(head.labels, Label.HAIR, Label.HAT).maximum(1 - inside), 4)
    labels = amodal_labels(layout, head.labels, inside, head.landmarks[0].cpu(), head.shoulders[0])
    # A photo's own background is never seen beside the skull, where the painter needs it most.
    if torch.rand(()) < 0.6:
        scene, clear = _scenery(street) if torch.rand(()) < 0.8 else (pattern(image), torch.ones_like(inside))
        air = dilate(among(labels, Label.BACKGROUND), 1)
        image, unknown = image.lerp(scene, blur(air, 1)), unknown.lerp((clear < 0.9).float(), air)
        labels = labels.masked_fill(air > 0, Label.BACKGROUND)
    worn = resize(worn_over(labels[..., ::2, ::2], street), canvas.SIZE).maximum(among(head.labels, Label.HAIR))
    worn = worn.maximum(dilate(among(labels, Label.EAR, Label.BROW), 6) * chance(image, 0.3))
    hole = dilate((worn + 0.25 * clouds(worn, 1, 30) * dilate(worn, 12) > 0.3).float(), 3)
    hole = (hole * (1 - among(labels, Label.FEATURE, Label.GLASSES))).maximum(unknown)

    centre = image.new_tensor([canvas.CENTRE[0], 300 if whole else canvas.CENTRE[1]])[:, None, None]
    at = jitter(image, _WINDOW, (0.45, 0.56) if whole else (0.9, 1.1), 0.15, 45 if whole else 30, centre)
    labels, hole, unknown = canvas.sample(torch.cat([labels, hole, unknown], 1), at, "nearest").split(1, 1)
    image = canvas.sample(resize(image, _HALF) if whole else image, at, "bicubic").clamp(0, 1)
    return [image, 1 - unknown, hole, labels]


def train_painter(
    painter: Painter,
    street: Corpus,
    faces: Corpus,
    layout: Layout,
    perceptual: Perceptual,
    minutes: float,
    progress: Progress,
) -> Painter:
    def fresh() -> list[Tensor]:
        heads = street if (whole := bool(torch.rand(()) < 0.7)) else faces
        return [part.half() for part in _example(heads.draw(1, 1.3 - heads.lengths), whole, street, layout)]

    batches = replayed(fresh, batch=4, kept=2000)

    def loss() -> Tensor:
        truth, known, hole, labels = often_mirrored(next(batches))
        truth = relight(truth, 0.7)
        base = underpaint(truth, hole, labels)
        with reduced_precision(truth.device):
            painted = painter(base, hole, labels)
        # Nobody knows what lies under a person's own hair, so there both pictures show the same.
        real, fake = painted.detach().lerp(truth, known), painted.detach().lerp(painted, known)
        with torch.no_grad():
            wanted = perceptual(real, 2)
        total = 4 * mean_within((fake - real).abs(), hole * known).mean()
        # Patches give clothes and background their texture. Asked for that too, the painter draws a lattice.
        flesh = hole * known * erode(among(labels, *FLESH), 1)
        for ours, theirs in zip(perceptual(fake, 2), wanted, strict=True):
            apart = (ours - theirs).float().square().sum(1, keepdim=True)
            total = total + 0.7 * mean_within(apart, resize(flesh, size_of(apart))).mean()
        return total + 0.05 * mean_within((painted - base).abs(), 1 - known).mean()

    train(painter, loss, minutes, 2.5e-4, "Training the painter", progress)
    return painter
