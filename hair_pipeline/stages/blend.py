"""Stage 5: join the inpainted source and the aligned hair."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..hair.carry import Carried, carry
from ..hair.light import Dye, contact_shadow, recolour, relight
from ..hair.matte import cut_out
from ..imaging import affine
from ..imaging.filters import Size, blur, blur_within, mean_within, resize, shrink, size_of
from ..losses import grams, perceptual_loss, style_loss
from ..optimize import Problem, optimize
from ..photo.crop import lift
from ..photo.profiles import convert
from ..presets import BlendSettings
from ..values import Head, Latent, Objective, Overlay, Plate, Progress, silent
from .inpaint import WRONG_OBJECTIVE, paint_plate
from .objective import warp_of
from .viewer import View, Viewer
from .wiring import expect_head, same_models

Colour = Head | tuple[float, float, float]
_NO_HAIR = 300  # canvas pixels


def mix_problem(
    inpainted: Latent, aligned: Latent, objective: Objective, weight: Tensor, settings: BlendSettings
) -> Problem:
    """Moves `weight`, the share of each entry of the aligned codes, [1, rows, 512]."""
    head = objective.head
    viewer = Viewer(head.models, settings.full_size, blocks=3)
    hair = canvas.crop_of(objective.hair)
    kept = canvas.crop_of(head.inside * (1 - objective.removed.maximum(objective.hair)))
    source = viewer.features(canvas.crop_of(viewer.photo(head)))
    target = viewer(aligned.w, canvas.crop_of(aligned.f)).features
    style = grams(viewer.features(canvas.crop_of(viewer.photo(aligned.head))), canvas.crop_of(aligned.head.hair))
    f = canvas.crop_of(mixed_features(inpainted, aligned, objective))

    def view() -> View:
        return viewer(inpainted.w.lerp(aligned.w, weight), f)

    def terms() -> dict[str, Tensor]:
        features = view().features
        return {
            "keep": settings.keep_weight * perceptual_loss(features, source, kept),
            "hair": settings.hair_weight * perceptual_loss(features, target, hair),
            "style": settings.style_weight * style_loss(grams(features, hair), style),
        }

    return Problem("Blending", [weight], terms, lambda: view().sketch.image)


def mixed_features(inpainted: Latent, aligned: Latent, objective: Objective) -> Tensor:
    """F of the aligned hair inside the new hair. Outside it, the inpainted F is already the source's where nothing changes."""
    return inpainted.f.lerp(aligned.f, resize(objective.hair, canvas.CELLS))


def working_size(head: Head, resolution: int) -> Size:
    """The photo's own resolution, within limits."""
    per_cell = max(min(round(affine.zoom(head.to_photo)) * canvas.CELL, resolution // 32), 12)
    return canvas.CELLS[0] * per_cell, canvas.CELLS[1] * per_cell


def _dye(colour: Colour, onto: Head, strength: float) -> Dye:
    if not isinstance(colour, Head):
        rgb = torch.tensor(colour, device=onto.image.device).float().view(1, 3, 1, 1)
        return Dye.plain(convert(rgb, None, onto.photo.profile))
    if colour.hair.sum() < _NO_HAIR:
        raise HairError("The photo that gives the colour shows no hair. Choose another, or pick a colour.")
    hair, alpha = cut_out(colour, canvas.SIZE, onto.photo.profile)
    return Dye.of(relight(hair, colour, onto, strength), alpha.square())


def _shade(hair: Carried, view: View) -> Tensor:
    """The generator's light and shade, for hair that was grown from patches: a map of gains."""
    alpha = resize(hair.alpha, canvas.SIZE)
    weight = shrink(alpha, 2) * canvas.around(torch.ones_like(canvas.crop_of(alpha)))
    drawn = canvas.around(resize(view.sketch.image, (canvas.CROP, canvas.CROP)).clamp(0, 1))
    ours, theirs = (picture.mean(1, keepdim=True) + 0.05 for picture in (resize(hair.colour, canvas.SIZE), drawn))
    ratio = blur_within((theirs / ours).log(), weight, 8)
    return ((ratio - mean_within(ratio, weight)).clamp(-0.4, 0.4) * 0.3 * blur(weight * (1 - hair.seen), 6)).exp()


def lay_hair(plate: Plate, objective: Objective, colour: Tensor, alpha: Tensor, shadow: float) -> Overlay:
    """The plate, then the hair's shadow, then hair of [1, 3, H, W] `colour` and [1, 1, H, W] `alpha`."""
    size = size_of(alpha)
    cover = resize(plate.cover, size)
    light = (1 - alpha) * resize(1 - (shadow * contact_shadow(alpha, objective.beneath)).clamp(0, 1), size)
    add = resize(plate.image, size, sharp=True) * (cover * light) + colour * alpha
    return Overlay(((1 - cover) * light).expand(-1, 3, -1, -1), add, alpha, cover * (1 - alpha))


def _own_hair(head: Head, size: Size, dye: Dye | None) -> Overlay:
    """The source's hair stays where it is, with every pixel of its detail. Only its colour changes."""
    colour, alpha = cut_out(head, size, head.photo.profile)
    old = Dye.of(colour, alpha.square())
    gain = torch.ones_like(old.slope) if dye is None else (dye.contrast / old.contrast.clamp_min(0.02)).clamp(0.2, 2)
    keep = 1 + alpha * (gain - 1)
    photo, _ = lift(head.photo.pixels, head.to_photo, alpha.device, size)
    add = photo * (1 - keep) + alpha * ((colour if dye is None else recolour(colour, alpha.square(), dye)) - colour)
    return Overlay(keep, add, alpha, torch.zeros_like(alpha))


@torch.no_grad()
def blend(
    inpainted: Latent,
    aligned: Latent,
    objective: Objective,
    settings: BlendSettings,
    colour: Colour | None = None,
    progress: Progress = silent,
) -> Latent:
    models, head = same_models(aligned, inpainted), objective.head
    expect_head(inpainted.head, head, WRONG_OBJECTIVE)
    warp, size = warp_of(aligned, head), working_size(head, settings.resolution)
    dye = None if colour is None else _dye(colour, head, settings.relight)
    weight = torch.zeros_like(inpainted.w)
    if settings.steps:
        optimize(mix_problem(inpainted, aligned, objective, weight, settings), settings.steps, settings.rate, progress)
    w, f = inpainted.w.lerp(aligned.w, weight), mixed_features(inpainted, aligned, objective)
    if objective.own:
        return Latent(head, w, f, overlay=_own_hair(head, size, dye))

    hair = carry(aligned.head, warp, objective, size)
    strands = hair.colour * resize(_shade(hair, Viewer(models)(w, canvas.crop_of(f))), size)
    if dye is None:
        strands = relight(strands, aligned.head, head, settings.relight)
    else:
        strands = recolour(strands, hair.alpha.square(), dye)
    overlay = lay_hair(inpainted.plate or paint_plate(objective), objective, strands, hair.alpha, settings.shadow)
    notes = tuple(f"Reference: {note}" for note in aligned.head.notes)
    if aligned.head.hair.sum() < _NO_HAIR:
        notes += ("The reference shows no hair, so the result is bald.",)
    return Latent(head, w, f, overlay=replace(overlay, notes=notes))
