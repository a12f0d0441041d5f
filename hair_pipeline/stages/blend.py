"""Stage 5: the generator draws the inpainted source with the aligned hair, and its render is joined to the photo."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..hair.attributes import firm_hair
from ..hair.beyond import wide_head
from ..hair.draft import bare_head, draft_of
from ..hair.join import hair_colour, join
from ..hair.light import refocus, relight
from ..hair.lighting import lighting_of, lit, on_skin, shadow_of
from ..hair.outline import hair_opacity
from ..hair.plate import paint_plate
from ..hair.side_light import side_light
from ..hair.unmixing import unmix
from ..hair.warping import HairLayer, warp_hair
from ..hair.zones import confined
from ..imaging import affine
from ..imaging.filters import dilate, resize
from ..labels import FACE, Label, among
from ..models import Models
from ..presets import BlendSettings
from ..values import Blended, Head, Inpainted, Latent, Objective, Overlay, Progress, silent
from ..window import Window
from .code_mix import mix_codes
from .colouring import Colour, Dyeing, Dyer, own_hair
from .drawing import encode, refine, rendered
from .inpaint import WRONG_OBJECTIVE
from .objective import warp_of
from .wiring import expect_generator, expect_head

_PLAIN = Dyeing()
_DRAWING = "Drawing the hair"
_STRAY = 28  # canvas pixels by which a strand may leave the hair


def check_detail(detail: float) -> None:
    if not 0 <= detail <= 1:
        raise HairError(f"The detail must be from 0 to 1, not {detail}.")


def hair_window(objective: Objective) -> Window:
    """Around the head and all that changes, as far as the photo reaches."""
    changed = objective.hair.maximum(objective.removed).maximum(among(objective.amodal, *FACE))
    if objective.zone is not None:
        changed = changed * dilate(objective.zone, _STRAY)
    return Window.around(changed * objective.head.inside > 0.01, _STRAY, sizes=14)


def working_scale(head: Head, resolution: int) -> int:
    """Pixels to a cell: as many as the photo has, within limits."""
    return max(min(math.ceil(affine.zoom(head.to_photo) * canvas.CELL), resolution // 32), 12)


def _outer(wide: Overlay) -> Overlay:
    """An overlay of the wide canvas, less the share that one of the main canvas has."""
    done = canvas.on_wide(canvas.fade(wide.add.device))
    return wide.within(1 - done)


def hair_layer(
    models: Models,
    aligned: Latent,
    objective: Objective,
    window: Window,
    per_cell: int,
    relighting: float,
    dyer: Dyer | None = None,
) -> HairLayer:
    """The reference's hair on the objective's shape, in the source's light and focus."""
    ours, theirs = objective.head.light, aligned.head.light
    warp = warp_of(aligned, objective.head)
    layer = warp_hair(models.memory, aligned.head, warp, objective, window, per_cell, relighting)
    colour = refocus(layer.colour, ours.sharpness / theirs.sharpness, per_cell)
    weight = layer.alpha.square() * window.of(objective.hair, per_cell)
    colour = colour.mul_(side_light(relighting * ours.slope, weight, window)).clamp_(0, 1)
    colour = relight(colour, weight, per_cell, theirs, ours, relighting)
    if dyer is not None:
        colour = colour.lerp(
            dyer.dyed(colour, weight, objective.head, window), dyer.share(objective.head, window, per_cell)
        )
    return layer._replace(colour=colour)


def mixed_latent(models: Models, first: Latent, second: Latent, share: float, mask: Tensor) -> Latent:
    """The first, with a `share` of the second's codes, and the second's F inside the map `mask`.

    The codes are mixed after whitening. A mix of W's own entries is no code that the generator knows.
    """
    space = models.fitted.space
    w = space.shifted(first.w, share * (space.whiten(second.w) - space.whiten(first.w)))
    return replace(first, w=w, f=first.f.lerp(second.f, resize(mask, canvas.CELLS)))


def draw(
    models: Models,
    start: Latent,
    objective: Objective,
    layer: HairLayer,
    window: Window,
    settings: BlendSettings,
    detail: float,
    progress: Progress,
) -> Blended:
    """The source of `start`, a mix of the earlier stages' latents, with the hair of a window's `layer`."""
    plate = start.plate if isinstance(start, Inpainted) else paint_plate(models, objective)
    bare, painted = bare_head(objective, plate)
    draft = draft_of(objective, bare, painted, layer, window)
    drawing = encode(models, draft, window, start.w, window.of(start.f), start.seed)
    refine(drawing, settings, progress)
    progress(_DRAWING, 0, 2, lambda: drawing.view().sketch.image)
    view, per_cell = drawing.view(), window.per_cell(layer.alpha)
    render = rendered(view, draft, window.size(per_cell))
    drawn = unmix(render, resize(view.logits, window.size(canvas.CELL)).softmax(1), draft.hair)
    progress(_DRAWING, 1, 2, lambda: render)
    colour = hair_colour(drawn, layer, window, detail)
    alpha = hair_opacity(drawn, layer, objective, window, detail, start.seed)
    lighting = lighting_of(models.joiner, colour, alpha, objective, bare, window)
    colour = lit(models.swatch, colour, alpha, lighting, objective.head, window, settings.relight)
    colour = on_skin(colour, alpha, bare, objective.amodal, window)
    shadow = settings.shadow * shadow_of(lighting, alpha, objective.amodal, window)
    base, coat = join(drawn, colour, alpha, shadow, objective, plate, bare, window)
    if objective.zone is not None:
        base, coat = confined(base, coat, objective.zone)
    progress(_DRAWING, 2, 2, None)
    f = start.f.clone()
    window.of(f).copy_(view.f)
    return Blended(objective.head, start.generator, start.seed, view.w, f, base, coat)


def _notes(reference: Head) -> tuple[str, ...]:
    notes = tuple(f"Reference: {note}" for note in reference.notes)
    if among(reference.labels, Label.HAT).sum() > 0.3 * reference.hair.sum() + 300:
        notes += ("The reference wears a hat, and the hair under it cannot be copied.",)
    if (reference.hair * (1 - canvas.fade(reference.hair.device))).sum() > 300:
        notes += ("The reference's hair reaches further than can be copied, and is ended sooner.",)
    if not firm_hair(reference).any():
        notes += ("The reference shows no hair, so the result is bald.",)
    return notes


@torch.no_grad()
def blend(
    models: Models,
    inpainted: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BlendSettings,
    colour: Colour | None = None,
    detail: float = 1,
    progress: Progress = silent,
    dyeing: Dyeing = _PLAIN,
) -> Blended:
    """`detail` runs from 0, the generator's hair alone, to 1, all of the reference's own that can be trusted."""
    head = objective.head
    expect_generator(models, aligned, inpainted)
    expect_head(inpainted.head, head, WRONG_OBJECTIVE)
    check_detail(detail)
    per_cell = working_scale(head, settings.resolution)
    if objective.zone is not None:
        if not objective.fringe and colour is not None:  # a dye takes on all of the hair
            objective = replace(objective, zone=None)
        elif objective.fringe and colour is None and firm_hair(head).any():  # a part matches the rest
            colour = head
    dyer = None if colour is None else Dyer(models, colour, dyeing, head, settings.relight)
    if objective.own:
        bald = dyer is not None and not firm_hair(head).any()
        own = own_hair(models, head, per_cell, None if bald else dyer)
        if bald:
            own = replace(own, notes=("The source shows no hair to dye.",))
        elif dyer is not None and (wide := wide_head(models, head)) is not None:
            own = replace(own, beyond=_outer(own_hair(models, wide, working_scale(wide, settings.resolution), dyer)))
        return Blended(head, inpainted.generator, inpainted.seed, inpainted.w, inpainted.f, own)
    if settings.method == "published":
        blended = mix_codes(models, inpainted, aligned, objective, settings, dyer, progress)
    else:
        window = hair_window(objective)
        layer = hair_layer(models, aligned, objective, window, per_cell, settings.relight, dyer)
        start = mixed_latent(models, inpainted, aligned, 0.5, objective.hair)
        blended = draw(models, start, objective, layer, window, settings, detail, progress)
    notes = (*objective.notes, *blended.base.notes, *_notes(aligned.head))
    return replace(blended, base=replace(blended.base, notes=notes))
