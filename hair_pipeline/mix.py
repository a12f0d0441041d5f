"""A haircut in between two others."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from . import canvas
from .errors import HairError
from .geometry import ear_top
from .hair.attributes import firm_hair
from .hair.placing import place
from .hair.warping import HairLayer
from .haircuts import with_picture
from .imaging.filters import blur, signed_distance, size_of, smoothstep
from .labels import Label
from .lifting import picture_in
from .models import Models, models_for
from .networks.turner import EMPTY, HAIR
from .presets import Preset
from .stages.align import warp_onto
from .stages.blend import draw, hair_layer, hair_window, mixed_latent, working_scale
from .stages.objective import objective_mask
from .stages.wiring import expect_generator
from .values import Aligned, Haircut, Latent, Progress, silent
from .window import WHOLE


def _between(parts: list[Tensor], weight: float, crown: float) -> Tensor:
    """The parts that lie between two [1, 3, h, w] maps of them. Below `crown`, both hairs are first made one length."""
    x, y = canvas.positions(size_of(parts[0]), parts[0].device).split(1, 1)
    lengths = [((one[:, HAIR].sum(2) > 2) * y[0, :, :, 0] - crown).amax().clamp_min(10) for one in parts]
    depths = []
    for one, length in zip(parts, lengths, strict=True):
        stretched = y.minimum(crown + 0 * y) + (y - crown).clamp_min(0) * length / lengths[0].lerp(lengths[1], weight)
        one = one.clone()
        one[:, HAIR, None] = canvas.sample(one[:, HAIR, None], torch.cat([x, stretched], 1))
        depths.append(signed_distance(one).clamp_min(-4))
    mixed = smoothstep(depths[0].lerp(depths[1], weight), -1, 1)
    mixed[:, EMPTY] = mixed[:, EMPTY].maximum(1 - mixed[:, HAIR:].sum(1))
    return mixed


@torch.no_grad()
def mix(
    first: Latent,
    second: Latent,
    weight: float,
    preset: Preset,
    progress: Progress = silent,
    models: Models | None = None,
) -> Latent:
    """The first head, embedded, wearing a cut that is `weight` of the way from its own to the second's."""
    models, head = models or models_for(first, second), first.head
    expect_generator(models, first, second)
    if not 0 <= weight <= 1:
        raise HairError(f"The weight of a mix must be from 0 to 1, not {weight}.")
    if weight in (0, 1):
        return second if weight else first
    if not all(firm_hair(one.head).any() for one in (first, second)):
        raise HairError("One of the two photos shows no hair, so there is nothing to mix.")
    placed = [place(models.turner, one.head, head) for one in (first, second)]
    parts = _between([one.parts for one in placed], weight, ear_top(head.landmarks) - 40)
    aligned = []
    for one, its in zip((first, second), placed, strict=True):
        warp = warp_onto(one.head, head, replace(its, parts=parts), preset.align.flow_steps, progress)
        aligned.append(Aligned(one.head, one.generator, one.seed, one.w, one.f, warp))
    wearer = Latent(head, first.generator, first.seed, first.w, first.f)  # a haircut's stand will do
    objective = objective_mask(models, wearer, aligned[1])
    window, per_cell = hair_window(objective), working_scale(head, preset.blend.resolution)
    layers = [hair_layer(models, one, objective, window, per_cell, preset.blend.relight) for one in aligned]

    # Two unrelated textures average to a flat one, so their detail is scaled back up.
    layer = HairLayer(*(a.lerp(b, weight) for a, b in zip(*layers, strict=True)))
    broad = blur(layer.colour, 0.7 * per_cell)
    layer = layer._replace(colour=(broad + (layer.colour - broad) / math.hypot(weight, 1 - weight)).clamp(0, 1))
    start = mixed_latent(models, wearer, second, weight, weight * objective.hair)
    drawn = draw(models, start, objective, layer, window, preset.blend, 1, progress)

    picture = picture_in(head, WHOLE, per_cell)
    overlay = drawn.overlay
    window.of(picture).mul_(overlay.keep[:, :3]).add_(overlay.add[:, :3]).clamp_(0, 1)
    hair = window.to_map(overlay.hair).clamp(0, 1) * head.inside
    labels = objective.amodal.masked_fill(hair > 0.5, Label.HAIR)
    wearing = replace(with_picture(models, head, picture, WHOLE), hair=hair, labels=labels)
    kind = Haircut if isinstance(first, Haircut) else Latent
    return kind(wearing, first.generator, first.seed, start.w, drawn.f)
