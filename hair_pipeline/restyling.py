"""Small changes to a person's own hair. What they need not touch keeps its pixels."""

from dataclasses import replace

import torch
from torch import Tensor

from . import canvas
from .changes import Restyle
from .geometry import SKULL, ear_top, head_pose, lean, off_skull, posed
from .hair.attributes import firm_hair
from .hair.enlarging import enlarged, overlay_of
from .hair.matte import cut_out
from .hair.plate import guessed, paint_plate
from .hair.removal import removal
from .hair.strands import speckle
from .imaging.filters import blur, blur_within, dilate, lightness, opaque, resize, signed_distance, smoothstep
from .labels import FLESH, Label, among
from .models import Models, models_for
from .pipeline import Options, run_stages
from .presets import DEFAULT_PRESET, Preset
from .stages.blend import working_scale
from .stages.crop import crop_head
from .stages.paste import pasted
from .stages.wiring import expect_face
from .values import Head, Objective, Overlay, Photo, Progress, Result, silent
from .window import Window

_CENTIMETRE = 10  # canvas pixels: the eyes are 64 of those apart, and about 6.3 cm
_LOBES = 70  # canvas pixels below the top of the ears. Above that, shorter hair is another haircut
_ROOTS = 15  # canvas pixels within a usual skull's outline, from which hair stands off it
_HAIRLINE = 8  # canvas pixels from skin and ears within which it stays put
_RESOLUTION = 1536
NO_HAIR = "The photo shows no hair to change."
TOO_SHORT = "A trim ends at the ear lobes. For shorter hair than that, give a reference."


def _lifted(head: Head, volume: float) -> Tensor:
    """[1, 2, H, W] map of how far hair moves: away from the skull, and beside the neck only sideways."""
    pose, where = head_pose(head.landmarks), canvas.positions(canvas.SIZE, head.hair.device)
    centre = posed(torch.tensor(SKULL[0]), pose)[:2, None, None].to(where.device)
    level = torch.cat([where[:, :1], where[:, 1:].minimum(centre[1])], 1)
    clear = -signed_distance(among(head.labels, *FLESH)) - _HAIRLINE
    standing = (canvas.sample(off_skull(pose, where.device), level) + _ROOTS).minimum(clear).clamp_min(0)
    return blur(torch.nn.functional.normalize(level - centre) * standing, 3) * (1 - 1 / volume)


def _beyond_cut(head: Head, centimetres: float) -> tuple[Tensor, tuple[str, ...]]:
    """The map of how many canvas pixels lie below the new ends, which are level and round at their corners."""
    hair, (x, y) = firm_hair(head), canvas.positions(canvas.SIZE, head.hair.device).split(1, 1)
    depth = y + lean(head.to_photo) * (x - canvas.CENTRE[0])
    wanted = float(depth[hair > 0].quantile(0.99)) - _CENTIMETRE * centimetres
    highest = ear_top(head.landmarks) + _LOBES
    beyond = depth - max(wanted, highest)
    outer = smoothstep(blur(hair.maximum(head.amodal.bool().float()), 12), 1, 0.3)
    return beyond + 24 * outer, (TOO_SHORT,) if wanted < highest else ()


def _ends(beyond: Tensor, colour: Tensor, alpha: Tensor, window: Window) -> Tensor:
    """[1, 1, H, W] opacity of what a cut leaves of a window's hair. Locks end at their own lengths, and the strands
    that the photo shows most clearly go on furthest, so the ends follow any curl."""
    per_cell, light = window.per_cell(colour), lightness(colour)
    detail = light - blur(light, 0.4 * per_cell)
    strands = (detail / (blur_within(detail.abs(), alpha + 1e-4, per_cell) + 0.01) / 2).tanh()
    locks = resize(speckle((6, canvas.WIDTH), 1, 0, beyond.device), canvas.SIZE)
    locks = 14 * blur(locks, 3) + 1.5 * locks
    return smoothstep(window.of(beyond + locks, per_cell) - 12 * strands, 8, -8)


def _overlay(models: Models, head: Head, change: Restyle) -> Overlay:
    amodal = head.amodal.masked_fill(head.labels == Label.HAT, Label.HAT)
    objective = Objective.bare(head, amodal, removal(models, head, keep_hat=True))
    plate, per_cell = paint_plate(models, objective), working_scale(head, _RESOLUTION)
    window = Window.around(plate.cover + plate.light > 0.002, round(16 + 80 * max(change.volume - 1, 0)))
    bare = overlay_of(plate, objective, window, per_cell, enlarged(plate, objective, window, per_cell))
    if change.bald:
        return bare

    shift, cut = _lifted(head, change.volume), cut_out(head, per_cell, head.photo.profile)
    at = window.positions(per_cell, shift.device) - window.of(shift, per_cell)
    colour, alpha = cut.window.sample(torch.cat([cut.colour, cut.alpha], 1), at, "bicubic").clamp_(0, 1).split(3, 1)
    zone, notes = smoothstep(shift.abs().sum(1, keepdim=True), 0, 1), tuple[str, ...]()
    wide = None
    if change.shorten:
        beyond, notes = _beyond_cut(head, change.shorten)
        trimmed = smoothstep(beyond, -40, -28)
        alpha, zone = alpha * _ends(beyond, colour, alpha, window), zone.maximum(trimmed)
        wide = bare.beyond and bare.beyond.within(canvas.continued(trimmed))
    zone, hair = window.of(zone, per_cell), alpha * window.of(1 - dilate(head.hands, 1), per_cell)
    keep, add = bare.keep * (1 - hair), (bare.add * (1 - hair)).addcmul_(opaque(colour), hair)
    hair = window.of(head.hair, per_cell).lerp(hair, zone)
    uncovered = bare.uncovered * zone * (1 - hair)
    notes += guessed(objective, window.to_map(uncovered))
    return Overlay(1 + zone * (keep - 1), zone * add, hair, uncovered, window, notes, wide)


@torch.no_grad()
def restyle(
    photo: Photo,
    change: Restyle,
    models: Models | None = None,
    face: int | None = None,
    preset: str | Preset = DEFAULT_PRESET,
    progress: Progress = silent,
) -> Result:
    """`preset` is for the other parting, which draws the whole haircut anew from its mirror image."""
    models = models or models_for(photo)
    head = crop_head(models, photo, face)
    expect_face(head)
    has_hair, cuts = firm_hair(head).any(), change.bald or change.shorten or change.volume != 1
    if not has_hair or not (cuts or change.flip_parting):
        nothing = torch.zeros(1, 1, *photo.size)
        return Result(photo, nothing, nothing, () if has_hair else (NO_HAIR,))
    if change.bald or not change.flip_parting:
        return pasted(head, _overlay(models, head, change))
    result = run_stages(models, photo, photo, Options(preset, face, face, mirror="always"), progress).result
    if not cuts:
        return result
    head = crop_head(models, result.photo, face)
    last = pasted(head, _overlay(models, head, change))
    notes = tuple(dict.fromkeys([*result.notes, *last.notes]))
    return replace(last, uncovered=last.uncovered.maximum(result.uncovered * (1 - last.hair)), notes=notes)
