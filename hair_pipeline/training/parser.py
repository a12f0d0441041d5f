"""Trains the parser on labelled people, dressed up with wigs, clothes and clutter that are hard to tell apart."""

import random
from collections.abc import Iterable

import torch
from torch import Tensor

from .. import canvas
from ..canvas import OUTSIDE
from ..fitting.augment import backdrop, chance, degrade, jitter, partial_cross_entropy, pattern, relight, uniform
from ..fitting.loop import replayed, train
from ..geometry import canvas_frame
from ..imaging import affine
from ..imaging.filters import blur, dilate, mean_within, size_of, smoothstep, spread
from ..labels import FACE, Label, among, one_hot
from ..lifting import lift
from ..memory import measured_once
from ..networks.backbone import Backbone
from ..networks.faces import FaceFinder
from ..networks.layers import reduced_precision
from ..networks.parser import Parser
from ..values import Photo, Progress
from .accessories import accessorised
from .corpus import Corpus, Shot
from .props import Props, hair_texture, loose_strands, plaits, tiled, wig_on

_WINDOW = (476, 392)
_RARE = {Label.GLASSES: 2, Label.EARRING: 1.5, Label.HAT: 1}
_CHIN = canvas.TOP + canvas.CROP - 20


def _odds(share: float) -> bool:
    return random.random() < share


def _view(head: Corpus, whole: bool) -> Tensor:
    """[1, 2, H, W] canvas positions of a random window on a `whole` person, or on a crop that ends at the collar."""
    like = head.poses
    if whole:
        zoom = (0.47, 0.6) if _odds(0.2) else (0.75, 1.15)  # the smaller is that of the wide canvas
        return jitter(like, _WINDOW, zoom, 0.25, 45, like.new_tensor([canvas.CENTRE[0], 290])[:, None, None])
    at = jitter(like, _WINDOW, (0.8, 1.35), 0.3, 50, like.new_tensor(canvas.CENTRE)[:, None, None])
    # Folding the crop's last rows back and forth gives hair and clothes down the chest.
    fold, depth = canvas.TOP + canvas.CROP - uniform(like, 6, 12), uniform(like, 6, 16)
    below = ((at[:, 1:] - fold) * uniform(like, 0.15, 0.7)).clamp_min(0) % (2 * depth)
    folded = at[:, 1:].minimum(fold) - below.minimum(2 * depth - below)
    return torch.cat([at[:, :1], at[:, 1:].lerp(folded, chance(like, 0.4))], 1)


def _roughly(labels: Tensor, at: Tensor) -> Tensor:
    """[1, len(Label), h, w]: what the street photos' labels allow. Their outlines are loose, and all skin is one."""
    drawn = one_hot(labels)
    allowed = drawn.maximum(0.5 * dilate(drawn, 2) * (1 - among(labels, Label.EARRING, Label.GLASSES)))
    head = allowed[:, Label.SKIN, None].maximum(0.15 * allowed[:, Label.GLASSES, None])
    head = head.maximum(allowed[:, Label.NECK, None] * (at[:, 1:] < _CHIN))
    for part in (Label.SKIN, Label.FEATURE, Label.BROW, Label.EAR):
        allowed[:, part, None] = head
    # Short hair, glasses and earrings are often left out.
    for part, where in (
        (Label.HAIR, head * (at[:, 1:] < canvas.CENTRE[1])),
        (Label.GLASSES, head),
        (Label.EARRING, dilate(head, 12)),
    ):
        allowed[:, part, None] = allowed[:, part, None].maximum(where * (1 - drawn[:, Label.EARRING, None]))
    return allowed


def _tinted(image: Tensor, part: Tensor, like: Tensor) -> Tensor:
    """A picture whose masked `part` has about the mean colour of what `like` masks."""
    grey = image.mean(1, keepdim=True) + 0.03
    shade = (grey / mean_within(grey, part).clamp_min(0.03)) ** uniform(image, 0.4, 1)
    return image.lerp((shade * mean_within(image, like) * uniform(image, -0.4, 0.2).exp()).clamp_max(1), part)


@measured_once
def _rarity(heads: Corpus) -> Tensor:
    """[N] odds that favour the few heads with glasses, earrings or a hat."""
    labels = heads.labels[..., ::4, ::4].flatten(1)
    return 1 + torch.stack([odds * ((labels == part).sum(1) > 20) for part, odds in _RARE.items()]).sum(0)


@torch.no_grad()
def _example(heads: Corpus, whole: bool, props: Props) -> tuple[Tensor, Tensor, Tensor]:
    """A [1, 3, H, W] picture, and for every second pixel the labels that it may have and its weight."""
    head = heads.draw(1, _rarity(heads))
    at = _view(head, whole)
    labels, inside = (canvas.sample(part.float(), at, "nearest") for part in (head.labels, head.inside))
    image = canvas.sample(head.images / 255, at)
    hair, clothes, air = (blur(among(labels, part), 1) for part in (Label.HAIR, Label.CLOTHES, Label.BACKGROUND))
    if _odds(0.15):
        image = image.lerp((image * uniform(image, -0.8, 0.6, 3).exp()).clamp(0, 1), hair)
    elif _odds(0.15):
        texture, solid = hair_texture(props.wigs, image)
        image = image.lerp(texture, hair * solid)
    if _odds(0.3):
        image = image.lerp(
            tiled(props.fabrics, image) if _odds(0.75) else pattern(image) * (0.6 + 0.4 * image), clothes
        )

    weight = inside
    if _odds(0.25 if whole else 0.55):
        scene = tiled(props.scenery, image) if _odds(0.6) else backdrop(image, image, mean_within(image, hair))
        image, weight, inside = image.lerp(scene, air), inside.clamp_min(0.2), torch.ones_like(inside)

    added = torch.zeros_like(hair)
    if _odds(0.4 if whole else 0.25):
        colour, added = wig_on(props.wigs, at)
        spared = among(labels, *FACE, Label.EARRING, Label.HAT).maximum(among(labels, Label.EAR) * _odds(0.5))
        parted = (at[:, :1] - canvas.CENTRE[0] - uniform(at, -25, 25)).abs() < uniform(at, 15, 70)
        spared = spared.maximum(among(labels, Label.NECK, Label.CLOTHES) * (parted | _odds(0.25)))
        added = added * (1 - blur(spared, 1))
        image = image * (1 - uniform(image, 0, 0.6) * blur(added, 7))
        image = image.lerp(blur(colour, 1.1) if whole and _odds(0.6) else colour, added)
    elif _odds(0.4) and head.lengths > 0.2:
        texture, solid = hair_texture(props.wigs, image)
        added = plaits(at) * solid * (1 - blur(among(labels, *FACE, Label.EAR, Label.EARRING), 1))
        image = image.lerp(texture, added.maximum(hair * solid * _odds(0.6)))
    hair = hair.maximum(added)
    if _odds(0.35):
        locks = loose_strands(hair, 60) * (1 - among(labels, Label.FEATURE))
        image, added = image.lerp(spread(image, hair, 3), locks), added.maximum(smoothstep(blur(locks, 1), 0.3, 0.7))
    if _odds(0.3):
        image = _tinted(image, clothes * (1 - added), hair if _odds(0.7) else among(labels, Label.SKIN))
    elif _odds(0.15):
        image = _tinted(image, air * (1 - added), hair)
    labels = labels.masked_fill(added > 0.5, Label.HAIR)
    image, dressed = accessorised(image, labels, at, head.landmarks, props)
    labels, added = dressed, added * (dressed == labels)
    if _odds(0.4):  # the photo's frame
        x, y = at.split(1, 1)
        inside = (
            inside
            * (y < uniform(at, 350, 600))
            * (y > uniform(at, -40, 120))
            * ((x - 280).abs() < uniform(at, 120, 300))
        )
    image = degrade(relight(image)) * inside + OUTSIDE * (1 - inside)

    labels, added, at, weight = (part[..., ::2, ::2] for part in (labels, added, at, weight * inside))
    allowed = (_roughly(labels, at) if whole else one_hot(labels)) * (added < 0.6)
    allowed[:, Label.HAIR, None] = allowed[:, Label.HAIR, None].maximum(added > 0.4)
    return image, allowed.half(), weight.contiguous()


def train_parser(
    parser: Parser, crops: Corpus, street: Corpus, props: Props, backbone: Backbone, minutes: float, progress: Progress
) -> Parser:
    """`crops` have exact labels, and end at the collar. `street` shows bodies."""

    def fresh() -> list[Tensor]:
        examples = _example(crops, False, props), _example(street, True, props)
        image, allowed, weight = map(torch.cat, zip(*examples, strict=True))
        return [backbone(image).bfloat16(), image.half(), allowed, weight]

    batches = replayed(fresh, batch=8, kept=1500)

    def loss() -> Tensor:
        tokens, image, allowed, weight = next(batches)
        with reduced_precision(image.device):
            logits = parser(tokens, image)[..., ::2, ::2].float()
        chances, exact = logits.softmax(1), (allowed > 0).sum(1) == 1
        total = partial_cross_entropy(logits, allowed, weight)
        for label, share in (
            (Label.HAIR, 0.5),
            (Label.EAR, 0.1),
            (Label.EARRING, 0.08),
            (Label.GLASSES, 0.08),
            (Label.HAT, 0.03),
            (Label.BROW, 0.05),
        ):
            known = weight[:, 0] * (exact | (allowed[:, label] == 0))
            guess, truth = chances[:, label] * known, allowed[:, label] * known
            total = total + share * (1 - (2 * (guess * truth).sum() + 30) / (guess.sum() + truth.sum() + 30))
        return total

    train(parser, loss, minutes, 8e-4, "Training the parser", progress)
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
