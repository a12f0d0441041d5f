"""Trains the tracer: wigs, drawn strands and their shadows are laid on people and on clutter."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, degrade, jitter, often_mirrored, pattern, relight, uniform
from ..fitting.loop import replayed, train
from ..imaging.colour import shading
from ..imaging.filters import blur, dilate, erode, mean_within, smoothstep, spread
from ..labels import FACE, FLESH, Label, among
from ..networks.layers import reduced_precision
from ..networks.tracer import Tracer
from ..values import Progress
from .accessories import accessorised
from .corpus import Corpus
from .props import Props, cords, hair_texture, loose_strands, tiled, worn_over

_WINDOW = (224, 224)


def _shadow(hair: Tensor, labels: Tensor) -> Tensor:
    """A logarithm of the light that this hair might take from a person: close by, and between its two sides."""
    lower = hair.roll(4, 2)
    close = blur(lower, 4).lerp(blur(lower, 12), uniform(hair, 0, 1)) * uniform(hair, 0, 1.5)
    wide = blur(hair, 26) * uniform(hair, 0, 1.2) * (0.3 + blur(among(labels, Label.NECK), 2))
    uneven = (0.35 * clouds(hair, 1, 4)).exp() * chance(hair, 0.75)
    return (close + wide) * uneven * blur(1 - among(labels, Label.BACKGROUND), 0.8)


@torch.no_grad()
def _examples(heads: Corpus, donors: Corpus, props: Props) -> list[Tensor]:
    """The tracer's three inputs, then the truth and the weight for its strands, and those for its shadow."""
    centre = heads.poses.new_tensor([canvas.CENTRE[0], 230])[:, None, None]
    whole = heads.inside[..., 420, :].any(2)[..., None, None]
    wander = uniform(whole, -1, 1, 2) * (55 + 80 * whole) + 80 * whole * centre.new_tensor([0, 1])[:, None, None]
    at = jitter(heads.poses, _WINDOW, (0.85, 1.15), 0.2, 0, centre + wander)
    worn = blur(canvas.sample(worn_over(heads.labels[..., ::2, ::2], donors), at), 2)
    labels, inside = canvas.sample(torch.cat([heads.labels, heads.inside], 1).float(), at, "nearest").split(1, 1)
    image, own = canvas.sample(heads.images / 255, at, "bicubic"), among(labels, Label.HAIR, Label.HAT)

    # The photos' own loose hairs have no labels. They go with a background or clothes that are replaced.
    unsure = dilate(own, 10) * (1 - own)
    labels = labels.masked_fill(dilate(own, 3) * among(labels, Label.BACKGROUND) > 0, Label.HAIR)
    for part, swatches, share in ((Label.BACKGROUND, props.scenery, 0.6), (Label.CLOTHES, props.fabrics, 0.35)):
        new = tiled(swatches, image).lerp(tiled(props.fabrics, image), chance(image, 0.15))
        replaced = among(labels, part) * chance(image, share)
        image = image.lerp(new.lerp(pattern(image), chance(image, 0.3)), blur(replaced, 0.7))
        unsure, inside = unsure * (1 - replaced), inside.maximum(replaced)
    image, labels = accessorised(image, labels, at, heads.landmarks, props)
    own = among(labels, Label.HAIR, Label.HAT)
    behind = among(labels, Label.BACKGROUND).lerp(among(labels, Label.NECK, Label.CLOTHES), chance(image, 0.5))
    paint = (
        uniform(image, 0, 1)
        .lerp(uniform(image, 0, 1, 3), 0.3)
        .lerp(image * uniform(image, 0.3, 1.6), chance(image, 0.5))
    )
    image = image.lerp(paint.clamp_max(1), cords(image) * behind * chance(image, 0.6))

    features = blur(dilate(among(labels, Label.FEATURE), 5), 2)
    worn = smoothstep(worn + 0.12 * clouds(worn, 1, 40), 0.3, 0.7) * (1 - features) * chance(image, 0.8)
    texture, solid = hair_texture(props.wigs, image)
    texture = spread(texture, solid + 1e-4, 4).lerp(texture, solid)
    bulk = own.maximum(worn)
    strands = loose_strands(bulk, 120) * chance(image, 0.9)
    shadow = _shadow(worn, labels)
    bare = (image * shading(-shadow, among(labels, *FLESH))).lerp(texture, worn)
    lit = (uniform(image, -0.4, 0.7) + 0.35 * clouds(image, 1, 12)).exp()  # single hairs catch the light
    dressed = bare.lerp((spread(bare, bulk + 1e-5, 5) * lit + 0.02).clamp_max(1), strands)

    shown = (dressed - bare).abs().amax(1, keepdim=True) > 0.02
    touched = dilate((shown | (strands > 0.3) | (worn > 0.1)).float(), 1).maximum(own)
    unsure = unsure.maximum(dilate((strands > 0.03).float(), 1)) * (1 - touched)
    # The parser misses thin locks, and is a little off at the outline.
    found = blur(bulk.maximum(strands), 2).lerp(dilate(erode(bulk, 5), 4), chance(image, 0.4))
    found = (found + 0.12 * clouds(found, 1, 14) > uniform(image, 0.45, 0.8)).float() * dilate(bulk, 6)
    worn_too = dilate(among(labels, Label.GLASSES, Label.EARRING, Label.BROW, Label.EAR), 2) * (1 - touched)
    weight = (
        (1 - unsure * (1 - worn_too)) * (1 - found) * inside * (1 + touched * (1 - among(labels, *FACE)) + 2 * worn_too)
    )
    lit_alone = (1 - touched) * inside * smoothstep(blur(own, 10), 0.25, 0.05) * (1 - among(labels, Label.BACKGROUND))
    # What is missed is labelled as what lies under it, so the labels give nothing away.
    labels = labels.masked_fill(among(labels, Label.GLASSES) * chance(image, 0.4) > 0, Label.SKIN)
    labels = labels.masked_fill(own > 0, Label.BACKGROUND).masked_fill(found > 0, Label.HAIR).byte()
    return [part.half() for part in (dressed, found, labels, touched, weight, shadow, lit_alone)]


def train_tracer(
    tracer: Tracer, sources: dict[Corpus, int], props: Props, minutes: float, progress: Progress
) -> Tracer:
    """`sources` gives how many heads of each corpus are new in a batch. The first also lends its hair's shapes."""
    donors = next(iter(sources))

    def fresh() -> list[Tensor]:
        heads = Corpus.join([corpus.draw(count, 1.3 - corpus.lengths) for corpus, count in sources.items()])
        return _examples(heads, donors, props)

    batches = replayed(fresh, batch=16, kept=3000)

    def loss() -> Tensor:
        image, hair, labels, touched, weight, shadow, lit_alone = often_mirrored(next(batches))
        image = degrade(relight(image, 0.6))
        with reduced_precision(image.device):
            traces = tracer(image, hair, labels)
        missed = mean_within((traces.shadow - shadow).square(), lit_alone).mean()
        return 4 * F.binary_cross_entropy_with_logits(traces.strands, touched, weight) + 30 * missed

    train(tracer, loss, minutes, 1.5e-3, "Training the tracer", progress)
    return tracer
