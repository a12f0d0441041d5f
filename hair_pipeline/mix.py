"""A haircut in between two others."""

import math
from dataclasses import replace

import torch

from .errors import HairError
from .hair.carry import Carried, carry, hair_window
from .hair.nature import firm_hair
from .hair.placing import place
from .hair.plate import paint_plate
from .imaging.filters import blur, ramp, signed_distance
from .networks.turner import EMPTY, HAIR
from .photo.crop import crop_head
from .photo.paste import paste_back
from .presets import Preset
from .stages.align import warp_onto
from .stages.blend import lay_hair, working_scale
from .stages.embed import embed
from .stages.objective import objective_mask
from .stages.wiring import same_models
from .values import Latent, Progress, silent


@torch.no_grad()
def mix(first: Latent, second: Latent, weight: float, preset: Preset, progress: Progress = silent) -> Latent:
    """The first person, embedded, wearing a cut that is `weight` of the way from their own to the second's."""
    models, head = same_models(second, first), first.head
    if not 0 <= weight <= 1:
        raise HairError(f"The weight of a mix must be from 0 to 1, not {weight}.")
    if weight in (0, 1):
        return second if weight else first
    if not all(firm_hair(one.head).any() for one in (first, second)):
        raise HairError("One of the two photos shows no hair, so there is nothing to mix.")
    placed = [place(latent.head, head) for latent in (first, second)]
    depth = [signed_distance(one.parts).clamp(-40, 40) for one in placed]
    parts = ramp(depth[0].lerp(depth[1], weight), -1, 1)
    parts[:, EMPTY] = parts[:, EMPTY].maximum(1 - parts[:, HAIR:].sum(1))
    per_cell = working_scale(head, preset.blend.resolution)
    steps = preset.align.flow_steps
    warps = [
        warp_onto(one.head, head, replace(p, parts=parts), steps, progress)
        for one, p in zip((first, second), placed, strict=True)
    ]
    objective = objective_mask(first, replace(second, warp=warps[1]))
    window = hair_window(objective)
    layers = [
        carry(one.head, warp, objective, window, per_cell) for one, warp in zip((first, second), warps, strict=True)
    ]

    # Two unrelated textures average to a flat one, so their detail is scaled back up.
    colour = layers[0].colour.lerp(layers[1].colour, weight)
    broad = blur(colour, 0.7 * per_cell)
    colour = (broad + (colour - broad) / math.hypot(weight, 1 - weight)).clamp(0, 1)
    hair = Carried(*(a.lerp(b, weight) for a, b in zip(*layers, strict=True)))._replace(colour=colour)
    overlay = lay_hair(paint_plate(objective), objective, window, hair, preset.blend.shadow)
    photo = paste_back(replace(first, overlay=overlay)).photo
    return embed(crop_head(models, photo, head.face), preset.embed, progress=progress)
