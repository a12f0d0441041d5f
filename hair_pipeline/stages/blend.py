"""Stage 5: join the inpainted source and the aligned hair."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..hair.bare import pores
from ..hair.carry import Carried, carry, hair_window
from ..hair.light import Dye, contact_shadow, deepened, recolour, refocus, relight, sharper, warm_light
from ..hair.matte import cut_out
from ..hair.nature import firm_hair
from ..hair.plate import enlarged, paint_plate
from ..imaging import affine
from ..imaging.filters import blur, blur_within, mean_within, resize, shrink
from ..labels import Label, among
from ..losses import grams, perceptual_loss, style_loss
from ..optimize import Problem, optimize
from ..photo.crop import picture_in
from ..photo.profiles import convert
from ..presets import BlendSettings
from ..values import Head, Latent, Objective, Overlay, Plate, Progress, silent
from ..window import Window
from .inpaint import WRONG_OBJECTIVE
from .objective import warp_of
from .retouch import retouch
from .viewer import View, Viewer
from .wiring import expect_head, same_models

Colour = Head | tuple[float, float, float]


def mixed_codes(inpainted: Latent, aligned: Latent, weight: Tensor) -> Tensor:
    """W+ with a share `weight`, [1, rows, 512], of each whitened entry of the aligned codes.

    A mix of W's own entries is no code that the generator knows.
    """
    space = inpainted.head.models.fitted.space
    return space.shifted(inpainted.w, weight * (space.whiten(aligned.w) - space.whiten(inpainted.w)))


def mix_problem(
    inpainted: Latent, aligned: Latent, objective: Objective, weight: Tensor, settings: BlendSettings
) -> Problem:
    """Moves the `weight` of `mixed_codes`."""
    head = objective.head
    viewer = Viewer(head.models, settings.full_size, blocks=3)
    hair = canvas.crop_of(objective.hair)
    kept = canvas.crop_of(head.inside * (1 - objective.removed.maximum(objective.hair)))
    source = viewer.features(canvas.crop_of(viewer.photo(head)))
    target = viewer(aligned.w, canvas.crop_of(aligned.f)).features
    style = grams(viewer.features(canvas.crop_of(viewer.photo(aligned.head))), canvas.crop_of(aligned.head.hair))
    f = canvas.crop_of(mixed_features(inpainted, aligned, objective))

    def view() -> View:
        return viewer(mixed_codes(inpainted, aligned, weight), f)

    def terms() -> dict[str, Tensor]:
        features = view().features
        return {
            "keep": settings.keep_weight * perceptual_loss(features, source, kept),
            "hair": settings.hair_weight * perceptual_loss(features, target, hair),
            "style": settings.style_weight * style_loss(grams(features, hair), style),
        }

    return Problem("Blending", [weight], terms, lambda: view().sketch.image)


def mixed_features(inpainted: Latent, aligned: Latent, objective: Objective) -> Tensor:
    """The aligned F inside the new hair, else the inpainted F, which is the source's where nothing changes."""
    return inpainted.f.lerp(aligned.f, resize(objective.hair, canvas.CELLS))


def working_scale(head: Head, resolution: int) -> int:
    """Pixels to a cell: as many as the photo has, within limits."""
    return max(min(math.ceil(affine.zoom(head.to_photo) * canvas.CELL), resolution // 32), 12)


def _dye(colour: Colour, onto: Head, strength: float) -> Dye:
    if not isinstance(colour, Head):
        rgb = torch.tensor(colour, device=onto.image.device).float().view(1, 3, 1, 1)
        return Dye.plain(convert(rgb, None, onto.photo.profile))
    if not firm_hair(colour).any():
        raise HairError("The photo that gives the colour shows no hair. Choose another, or pick a colour.")
    cut = cut_out(colour, canvas.CELL, onto.photo.profile)
    return Dye.of(relight(cut.colour, colour, onto, strength), cut.alpha.square())


def _shade(hair: Carried, window: Window, view: View) -> Tensor:
    """The generator's light and shade, for hair that was grown from patches: a map of gains."""
    alpha = window.to_map(hair.alpha)
    weight = shrink(alpha, 2) * canvas.crop_mask(alpha.device)
    drawn = canvas.around(resize(view.sketch.image, (canvas.CROP, canvas.CROP)).clamp(0, 1))
    ours, theirs = (picture.mean(1, keepdim=True) + 0.05 for picture in (window.to_map(hair.colour), drawn))
    ratio = blur_within((theirs / ours).log(), weight, 8)
    return ((ratio - mean_within(ratio, weight)).clamp(-0.4, 0.4) * 0.3 * blur(weight * (1 - hair.seen), 6)).exp()


def lay_hair(plate: Plate, objective: Objective, window: Window, hair: Carried, shadow: float) -> Overlay:
    """The plate, then the hair's shadow, then the hair."""
    colour, alpha = hair.colour, hair.alpha
    per_cell = window.per_cell(alpha)
    cover = window.of(plate.cover, per_cell)
    cast = contact_shadow(window.to_map(alpha), objective.beneath) * (1 - objective.head.hands)
    light = (1 - alpha) * warm_light(shadow * deepened(hair.shade, cast, window), objective.beneath, window)
    bare = enlarged(plate, objective, window, per_cell) * pores(objective, window, per_cell)
    add = (bare * (cover * light)).addcmul_(colour, alpha)
    return Overlay((1 - cover) * light, add, alpha, cover * (1 - alpha), window, below=plate.below)


def _own_hair(head: Head, per_cell: int, dye: Dye | None) -> Overlay:
    """The source's hair stays where it is, with every pixel of its detail. Only its colour changes."""
    cut = cut_out(head, per_cell, head.photo.profile)
    colour, alpha, window = cut.colour, cut.alpha, cut.window
    old = Dye.of(colour, alpha.square())
    gain = torch.ones_like(old.slope) if dye is None else (dye.contrast / old.contrast.clamp_min(0.02)).clamp(0.2, 2)
    keep = 1 + alpha * (gain - 1)
    photo = picture_in(head, window, per_cell)
    add = photo * (1 - keep) + alpha * ((colour if dye is None else recolour(colour, alpha.square(), dye)) - colour)
    return Overlay(keep, add, alpha, torch.zeros_like(alpha), window)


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
    warp, per_cell = warp_of(aligned, head), working_scale(head, settings.resolution)
    dye = None if colour is None else _dye(colour, head, settings.relight)
    weight = torch.zeros_like(inpainted.w)
    if settings.steps:
        optimize(mix_problem(inpainted, aligned, objective, weight, settings), settings.steps, settings.rate, progress)
    w, f = mixed_codes(inpainted, aligned, weight), mixed_features(inpainted, aligned, objective)
    if objective.own:
        return Latent(head, w, f, overlay=_own_hair(head, per_cell, dye))

    window = hair_window(objective)
    hair = carry(aligned.head, warp, objective, window, per_cell)
    strands, alpha = refocus(torch.cat([hair.colour, hair.alpha], 1), sharper(head, aligned.head, per_cell)).split(
        [3, 1], 1
    )
    strands = strands * window.of(_shade(hair, window, Viewer(models)(w, canvas.crop_of(f))), per_cell)
    if dye is None:
        strands = relight(strands, aligned.head, head, settings.relight)
    else:
        strands = recolour(strands, alpha.square(), dye)
    hair = hair._replace(colour=strands, alpha=alpha)
    overlay = lay_hair(inpainted.plate or paint_plate(objective), objective, window, hair, settings.shadow)
    if settings.retouch_steps:
        overlay = retouch(overlay, objective, hair, settings.retouch_steps, progress)
    notes = tuple(f"Reference: {note}" for note in aligned.head.notes)
    if among(aligned.head.labels, Label.HAT).sum() > 0.3 * aligned.head.hair.sum() + 300:
        notes += ("The reference wears a hat, and the hair under it cannot be copied.",)
    if not firm_hair(aligned.head).any():
        notes += ("The reference shows no hair, so the result is bald.",)
    return Latent(head, w, f, overlay=replace(overlay, notes=notes))
