"""Paints the old hair out of the source."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, bounds, dilate, erode, fill, resize, smoothstep
from ..labels import FLESH, Label, among
from ..lifting import alpha_of, opacity_of
from ..models import Models
from ..networks.layers import reduced_precision
from ..networks.painter import Painter, underpaint
from ..values import Objective, Photo, Plate
from ..window import Window
from .below import hair_below, moved
from .removal import plain_backdrop
from .texture_fill import texture_fill

_BROWS = canvas.TOP + 112  # canvas height
_CHEST = 400  # canvas height from which the lowered canvas sees hair better
_SURFACES = ((*FLESH, Label.EARRING), (Label.CLOTHES, Label.HAT), (Label.BACKGROUND,))
_CRISP = 11  # outlines are then about one canvas pixel wide
_OVERLAP = 20  # rows; the main canvas's last ones fade when pasted


def _painted(painter: Painter, objective: Objective) -> Tensor:
    """The RGB map of the painter's work."""
    head = objective.head
    hole = (objective.removed > 0.02).float()
    window = bounds(hole, margin=48, multiple=16, sizes=5)
    if window is None:
        return head.image
    hole = hole.maximum(dilate(1 - head.inside, 1)).maximum(
        dilate((head.hands > 0.5).float(), 2)
    )  # they lend no colour
    base = underpaint(head.image, hole, objective.amodal)
    inputs = [part[..., window[0], window[1]] for part in (base, hole, objective.amodal)]
    image = base.clone()
    with reduced_precision(base.device):
        image[..., window[0], window[1]] = painter(*inputs).clamp(0, 1)
    # The painter's pores are blotches at the photo's size, and high on the forehead it darkens toward the old hairline.
    skin = among(objective.amodal, Label.SKIN)
    high = smoothstep(canvas.positions(canvas.SIZE, hole.device)[:, 1:], _BROWS, _BROWS - 20)
    even = base + blur_within(image - base, skin, 12) * smoothstep(blur(hole, 3), 0.5, 1)
    image = image.lerp(blur_within(image.lerp(even, high), skin, 1.6), blur(skin, 0.8) * skin * hole)
    return texture_fill(image, objective)


def unflattened(plate: Plate) -> Tensor:
    """The RGB map of the plate without the grey that a cut-out lies on, which would fringe its outline."""
    if plate.opacity.min() == 1:
        return plate.image
    even = (erode(plate.opacity, 3) > 0.9 * dilate(plate.opacity, 3) + 0.01).float()
    return fill((plate.image - canvas.OUTSIDE) / plate.opacity.clamp_min(0.1) + canvas.OUTSIDE, even).clamp_(0, 1)


def enlarged(plate: Plate, objective: Objective, window: Window, per_cell: int) -> Tensor:
    """A [1, 3, H, W] window of the plate. The outlines of body and clothes are drawn anew, since labels are jagged."""
    labels, part = window.of(objective.amodal), window.of(unflattened(plate))
    surfaces = torch.cat([among(labels, *surface) for surface in _SURFACES])
    cores = erode(surfaces, 2)
    colours = blur_within(part.expand(len(cores), -1, -1, -1), cores + 1e-3 * surfaces, 1.5)
    edge = smoothstep(blur(1 - cores.sum(0, keepdim=True), 0.8), 0.2, 0.8) * smoothstep(
        blur(window.of(plate.cover), 1.4), 0.5, 0.9
    )
    size = window.size(per_cell)
    shares = resize(blur(surfaces, 2.5), size).mul_(_CRISP).softmax(0)
    return resize(part, size, sharp=True).lerp(
        (resize(colours, size) * shares).sum(0, keepdim=True), resize(edge, size)
    )


def _opacity(photo: Photo, objective: Objective) -> Tensor:
    """The map of the plate's alpha. The painted person is opaque, and the painted background as it is around."""
    head = objective.head
    alpha = opacity_of(photo, head.to_photo, head.image.device)
    if alpha_of(photo) is None:
        return alpha
    air = among(objective.amodal, Label.BACKGROUND)
    around = fill(alpha, erode(air * head.inside * (objective.removed < 0.02), 6) + 1e-6)
    return around.maximum(smoothstep(blur(1 - air, 2), 0.35, 0.65))


def _plate_below(painter: Painter, photo: Photo, lower: Objective, above: Tensor) -> Plate:
    """Goes on from `above`, the painted RGB map of the main canvas."""
    done = moved(torch.ones_like(lower.removed), -canvas.DROP)
    image = lower.head.image.lerp(moved(above, -canvas.DROP), done)
    head = replace(lower.head, image=image)
    cover = lower.removed * (1 - erode(done, _OVERLAP))
    painted = _painted(painter, replace(lower, head=head, removed=lower.removed * (1 - done)))
    return Plate(painted, cover, _opacity(photo, lower))


def paint_plate(models: Models, objective: Objective) -> Plate:
    """The source without its old hair."""
    head, cover = objective.head, objective.removed
    if not cover.any():
        return Plate(head.image, cover, _opacity(head.photo, objective))
    lower = hair_below(models, head)
    if lower is not None:
        chest = canvas.positions(canvas.SIZE, cover.device)[:, 1:] > _CHEST
        cover = cover.maximum(moved(lower.removed, canvas.DROP) * chest)
        objective = replace(objective, removed=cover)
    image = _painted(models.painter, objective)
    below = None if lower is None else _plate_below(models.painter, head.photo, lower, image)
    # Hairs too faint to be found still show on a plain backdrop.
    plain = plain_backdrop(head) * dilate((head.hair > 0.2).float(), 19)
    image = image.lerp(blur_within(image, plain, 3), plain)
    return Plate(
        image, cover.maximum(plain * smoothstep(blur(plain, 1.4), 0.5, 1)), _opacity(head.photo, objective), below
    )
