"""Trains the parser on labelled crops, dressed up to look like ordinary photos."""

from collections.abc import Iterable

import torch
from torch import Tensor

from .. import canvas
from ..canvas import OUTSIDE
from ..fitting.augment import backdrop, chance, degrade, jitter, masked_cross_entropy, pattern, relight, uniform
from ..fitting.loop import train
from ..geometry import canvas_frame
from ..imaging import affine
from ..imaging.filters import blur, size_of
from ..labels import Label, among
from ..lifting import lift
from ..networks.backbone import Backbone
from ..networks.faces import FaceFinder
from ..networks.layers import reduced_precision
from ..networks.parser import Parser
from ..values import Photo, Progress
from .corpus import Corpus, Shot


def _batch(corpus: Corpus, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Images, labels and the weight of each pixel."""
    heads = corpus.draw(count)
    image = heads.images / 255
    face = image.new_tensor(canvas.CENTRE)[:, None, None]
    at = jitter(image, (448, 392), (0.8, 1.35), 0.3, 50, face)

    # The crops end at the collar. Folding their last rows back and forth gives hair and clothes down the chest.
    fold, depth = canvas.TOP + canvas.CROP - uniform(image, 6, 12), uniform(image, 6, 16)
    below = ((at[:, 1:] - fold) * uniform(image, 0.15, 0.7)).clamp_min(0) % (2 * depth)
    folded = at[:, 1:].minimum(fold) - below.minimum(2 * depth - below)
    at = torch.cat([at[:, :1], at[:, 1:].lerp(folded, chance(image, 0.5))], 1)

    labels, inside = (canvas.sample(part.float(), at, "nearest") for part in (heads.labels, heads.inside))
    image = canvas.sample(image, at)
    hair, clothes = (blur(among(labels, part), 1) for part in (Label.HAIR, Label.CLOTHES))
    dyed = (image * uniform(image, -0.8, 0.5, 3).exp()).clamp(0, 1)
    image = image.lerp(dyed, hair * chance(image, 0.15))
    image = image.lerp(pattern(image) * (0.6 + 0.4 * image), clothes * chance(image, 0.3))

    hair_colour = (image * hair).sum((2, 3), keepdim=True) / hair.sum((2, 3), keepdim=True).clamp_min(1)
    replaced = chance(image, 0.45)
    image = image.lerp(
        backdrop(image, heads.images.roll(1, 0) / 255, hair_colour),
        blur(among(labels, Label.BACKGROUND), 1.4) * replaced,
    )
    shown = inside.maximum(replaced)
    return degrade(relight(image)) * shown + OUTSIDE * (1 - shown), labels.byte(), inside.maximum(0.2 * replaced)


def train_parser(parser: Parser, corpus: Corpus, backbone: Backbone, minutes: float, progress: Progress) -> Parser:
    device = corpus.poses.device

    def loss() -> Tensor:
        with torch.no_grad():
            image, labels, weight = _batch(corpus, 24)
            tokens = backbone(image)
        with reduced_precision(device):
            logits = parser(tokens, image).float()
        chances = logits.softmax(1)
        total = masked_cross_entropy(logits, labels, weight)
        for label, share in ((Label.HAIR, 0.5), (Label.EAR, 0.1), (Label.HAT, 0.05), (Label.BROW, 0.05)):
            guess, truth = chances[:, label, None] * weight, among(labels, label) * weight
            total = total + share * (1 - (2 * (guess * truth).sum() + 1) / (guess.sum() + truth.sum() + 1))
        return total

    train(parser, loss, minutes, 3e-3, "Training the parser", progress)
    return parser


@torch.no_grad()
def score_parser(parser: Parser, backbone: Backbone, faces: FaceFinder, shots: Iterable[Shot]) -> dict[str, float]:
    """IoU of each label over all pixels of the photos, at their own size. A missed face counts as background."""
    device = backbone.summary.device
    counts = torch.zeros(len(Label), len(Label))
    for _, pixels, truth in shots:
        assert truth is not None
        guess = torch.zeros_like(truth)
        if (landmarks := faces.largest(pixels)) is not None:
            to_photo = canvas_frame(landmarks)
            image, inside = lift(Photo(pixels), to_photo, device)
            logits = affine.pull(parser(backbone(image, inside), image), affine.invert(to_photo), size_of(truth))
            guess = logits.argmax(1, keepdim=True).cpu()
        counts += (truth.long() * len(Label) + guess).flatten().bincount(minlength=counts.numel()).view_as(counts)
    iou = counts.diag() / (counts.sum(0) + counts.sum(1) - counts.diag())
    return {label.name.lower(): round(float(iou[label]), 3) for label in Label}
