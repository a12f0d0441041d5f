"""Paints the old hair out of the source."""

import math
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging import affine
from ..imaging.bridging import bridge
from ..imaging.colour import shading
from ..imaging.filters import blur, blur_within, dilate, erode, fill, opaque, resize, resize_labels, size_of, smoothstep
from ..labels import FACE, FLESH, Label, among
from ..lifting import alpha_of, lift, opacity_of, picture_in, window_of
from ..models import Models
from ..networks.layers import reduced_precision
from ..networks.painter import Painter, underpaint
from ..values import Head, Objective, Overlay, Patches, Photo, Plate
from ..window import CROP, Window
from .beyond import wide_head
from .removal import old_hair, removal
from .texture_fill import texture_fill

_BROWS = canvas.TOP + 112  # canvas height
_SURFACES = (FLESH, (Label.CLOTHES, Label.HAT), (Label.BACKGROUND, Label.HAIR))
_HALF, _QUARTER = ((canvas.HEIGHT // n, canvas.WIDTH // n) for n in (2, 4))
_MUCH = 9000  # canvas pixels of made-up body, about half a face
GUESS = (
    "The old hair hid much of the neck and clothes, so those are a guess. A photo with the hair tied back does better."
)
_FINEST = 48  # pixels to a cell
_CRISP = 11  # outlines are then about one canvas pixel wide


class Skin(NamedTuple):
    """Pictures of a window."""

    colour: Tensor  # [1, 3, H, W]
    share: Tensor  # [1, 1, h, w] in canvas pixels: how far it shows


def _painted(painter: Painter, photo: Tensor, hole: Tensor, labels: Tensor, window: Window) -> Tensor:
    """A window of a [1, 3, H, W] picture of the canvas, with its hole painted."""
    with reduced_precision(photo.device):
        return painter(*(window.of(part) for part in (photo, hole, labels))).clamp(0, 1)


def _sharpened(small: Tensor, labels: Tensor) -> Tensor:
    """A [1, 3, h, w] picture at the size of its labels, smoothed and enlarged within each surface."""
    surfaces = torch.cat([among(labels, *surface) for surface in _SURFACES])
    shares = resize(surfaces, size_of(small))
    colours = blur_within(small.expand(len(shares), -1, -1, -1), erode(shares, 1) ** 4 + 1e-3 * shares + 1e-5, 0.8)
    return (resize(colours, size_of(labels)) * surfaces).sum(0, keepdim=True)


def _bridged(image: Tensor, hole: Tensor, objective: Objective) -> Tensor:
    """The RGB map `image`, with the lines of background and clothes drawn through the hole."""
    x, y = affine.invert(objective.head.to_photo)[:, 0].tolist()
    level = math.remainder(math.atan2(y, x), math.pi / 2)  # a photo may lie on any of its sides
    small = resize(image, _QUARTER)
    for surface in (among(objective.amodal, part) for part in (Label.BACKGROUND, Label.CLOTHES)):
        known = erode(surface * (1 - hole), 2)
        lines, trust = bridge(small, (resize(known, _QUARTER) == 1).float(), level)
        lines = resize(blur(fill(lines, (20 * trust).clamp_max(1)), 0.7), canvas.SIZE, sharp=True).clamp_(0, 1)
        trust = resize(blur(trust, 1.4), canvas.SIZE) * smoothstep(blur(known, 10), 0.45, 0.05) * surface * hole
        image = image.lerp(lines, trust)
    return image


def _repainted(painter: Painter, objective: Objective, photo: Tensor, face: bool) -> Tensor:
    """The RGB map `photo` without its hair. The body is painted at half size, and a `face` again at full size."""
    head, labels, removed = objective.head, objective.amodal, (objective.removed > 0.02).float()
    apart = (1 - head.inside).maximum(head.hands > 0.5).maximum(among(head.labels, Label.EARRING))
    hole = removed.maximum(dilate(apart, 2))  # those lend no colour
    base = underpaint(photo, hole, labels)
    window = Window.around(removed, margin=96, sizes=5)
    small = resize(base, _HALF), (resize(hole, _HALF) > 0).float(), resize_labels(labels, _HALF)
    coarse = _sharpened(_painted(painter, *small, window), window.of(labels))
    image = _bridged(base.lerp(window.to_map(coarse), hole * window.to_map(torch.ones_like(coarse))), hole, objective)
    if face:
        fine = CROP.to_map(_painted(painter, base, hole, labels, CROP))
        image = image.lerp(fine, blur(among(labels, *FACE, Label.EAR), 1) * canvas.crop_mask(hole.device))
    # The painter's pores are blotches at the photo's size, and high on the forehead it darkens toward the old hairline.
    skin = among(labels, Label.SKIN)
    high = smoothstep(canvas.positions(canvas.SIZE, hole.device)[:, 1:], _BROWS, _BROWS - 20)
    even = base + blur_within(image - base, skin, 12) * smoothstep(blur(hole, 3), 0.5, 1)
    image = image.lerp(blur_within(image.lerp(even, high), skin, 1.6), blur(skin, 0.8) * skin)
    return photo.lerp(image, removed.maximum(1 - head.inside))


def unflattened(plate: Plate) -> Tensor:
    """The RGB map of the plate without the grey that a cut-out lies on, which would fringe its outline."""
    if plate.opacity.min() == 1:
        return plate.image
    even = (erode(plate.opacity, 3) > 0.9 * dilate(plate.opacity, 3) + 0.01).float()
    return fill((plate.image - canvas.OUTSIDE) / plate.opacity.clamp_min(0.1) + canvas.OUTSIDE, even).clamp_(0, 1)


def _finest(patches: Patches, head: Head, window: Window, per_cell: int) -> Tensor:
    """[1, 3, H, W]: what the patches have in the photo that is too fine for the canvas."""
    finest = patches.flow.new_zeros(1, 3, *window.size(per_cell))
    if patches.borrowed.any():
        places = patches.flow[0][:, patches.borrowed[0, 0] > 0].T
        source, part = Window.holding(places), Window.around(patches.borrowed).within(window)
        detail = picture_in(head, source, per_cell) - source.of(head.image, per_cell, sharp=True)
        taken = source.sample(detail, part.of(patches.flow, per_cell), "nearest")
        part.inside(window, finest).copy_(taken * part.of(patches.borrowed, per_cell))
    return finest


def enlarged(plate: Plate, objective: Objective, window: Window, per_cell: int, skin: Skin | None = None) -> Tensor:
    """A [1, 3, H, W] window of the plate. The outlines of body and clothes are drawn anew, since labels are jagged.

    The generator's `skin` takes the place of the painter's, but not of that in a plate which the user gave.
    """
    head = objective.head
    if isinstance(plate.finer, Photo):
        return window_of(plate.finer, head.to_photo, window, per_cell, head.image.device)
    labels, part = window.of(objective.amodal), window.of(unflattened(plate))
    surfaces = torch.cat([among(labels, *surface) for surface in _SURFACES])
    cores = erode(surfaces, 2)
    colours = blur_within(part.expand(len(cores), -1, -1, -1), cores + 1e-3 * surfaces, 1.5)
    edge = smoothstep(blur(1 - cores.sum(0, keepdim=True), 0.8), 0.2, 0.8) * smoothstep(
        blur(window.of(plate.cover), 1.4), 0.5, 0.9
    )
    size = window.size(per_cell)
    shares = resize(blur(surfaces, 2.5), size).mul_(_CRISP).softmax(0)
    outlined = (resize(colours, size) * shares).sum(0, keepdim=True)
    picture = resize(part, size, sharp=True).lerp(outlined, resize(edge, size))
    if skin is not None:
        picture.lerp_(skin.colour * window.of(plate.finer.pores.exp(), per_cell), resize(skin.share, size))
    return picture.add_(_finest(plate.finer, head, window, per_cell))


def overlay_of(plate: Plate, objective: Objective, window: Window, per_cell: int, picture: Tensor) -> Overlay:
    """The change that makes the source bare. `picture` is the plate's [1, 3, H, W] window."""
    cover, flesh = window.of(plate.cover, per_cell), window.of(blur(among(objective.amodal, *FLESH), 1))
    gain = resize(shading(window.of(plate.light), flesh), window.size(per_cell))
    add = opaque(picture) * (cover * window.of(plate.opacity, per_cell))
    return Overlay((1 - cover) * opaque(gain), add, torch.zeros_like(cover), cover, window, plate.notes, plate.beyond)


def bare_overlay(plate: Plate, objective: Objective) -> Overlay:
    """The same, at the photo's resolution."""
    window = Window.around(plate.cover + plate.light > 0.002, 2 * canvas.CELL)
    per_cell = min(max(math.ceil(affine.zoom(objective.head.to_photo) * canvas.CELL), canvas.CELL), _FINEST)
    return overlay_of(plate, objective, window, per_cell, enlarged(plate, objective, window, per_cell))


def _opacity(objective: Objective) -> Tensor:
    """The map of the plate's alpha. The painted person is opaque, and the painted background as it is around."""
    head = objective.head
    alpha = opacity_of(head.photo, head.to_photo, head.image.device)
    if alpha_of(head.photo) is None:
        return alpha
    air = among(objective.amodal, Label.BACKGROUND)
    around = fill(alpha, erode(air * head.inside * (objective.removed < 0.02), 6) + 1e-6)
    return around.maximum(smoothstep(blur(1 - air, 2), 0.35, 0.65))


def _plate(painter: Painter, objective: Objective, photo: Tensor, light: Tensor, face: bool) -> Plate:
    image, patches = texture_fill(_repainted(painter, objective, photo, face), objective)
    return Plate(image, objective.removed, _opacity(objective), light, patches)


def _task(wide: Head, removed: Tensor) -> Objective:
    nothing = torch.zeros_like(removed)
    return Objective(wide, wide.amodal, wide.amodal, wide.amodal, nothing, removed, nothing)


def _beyond(models: Models, head: Head, plate: Plate) -> Overlay | None:
    """Goes on from the `plate` of the main canvas, and reaches under its rim."""
    if not plate.cover.any() or (wide := wide_head(models, head)) is None:
        return None
    done = canvas.on_wide(torch.ones_like(plate.cover))
    removed = removal(models, wide, keep_hat=True) * (1 - done)
    task, unlit = _task(wide, removed), torch.zeros_like(done)
    if isinstance(plate.finer, Photo):
        rest = Plate(wide.image, removed, _opacity(task), unlit, plate.finer)
    else:
        rest = _plate(models.painter, task, wide.image.lerp(canvas.on_wide(plate.image), done), unlit, face=False)
    cover = (removed + canvas.on_wide(plate.cover)) * (1 - erode(done, canvas.RIM))
    return bare_overlay(replace(rest, cover=cover), task)


def paint_plate(models: Models, objective: Objective, given: Photo | None = None) -> Plate:
    """The source without its old hair and the shadow of that. A `given` photo shows what the hair hid."""
    head, cover = objective.head, objective.removed
    light = old_hair(models, head).shadow * cover.any()
    photo = (head.image * shading(light, blur(among(objective.amodal, *FLESH), 1))).clamp_max_(1)
    if given is None:
        invented = (objective.uncovered * head.inside * among(objective.amodal, Label.NECK, Label.CLOTHES)).sum()
        plate = _plate(models.painter, objective, photo, light, face=True)
        plate = replace(plate, notes=(GUESS,) if invented > _MUCH else ())
    elif given.size != head.photo.size:
        sizes = (f"{width} x {height}" for height, width in (given.size, head.photo.size))
        raise HairError("The plate is {}, and the source {}. Bring the plate back to the source's size.".format(*sizes))
    else:
        image = photo.lerp(lift(given, head.to_photo, cover.device)[0], cover)
        plate = Plate(image, cover, _opacity(objective), light, replace(given, alpha=None))
    return replace(plate, beyond=_beyond(models, head, plate))
