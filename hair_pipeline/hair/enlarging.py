"""Brings a plate from the canvas to the photo's resolution."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from .. import canvas
from ..imaging import affine
from ..imaging.colour import shading
from ..imaging.filters import blur, blur_within, dilate, erode, fill, opaque, resize, smoothstep
from ..labels import FLESH, among
from ..lifting import picture_in, window_of
from ..values import Head, Objective, Overlay, Patches, Photo, Plate
from ..window import Window
from .painting import SURFACES

_FINEST = 48  # pixels to a cell
_CRISP = 11  # outlines are then about one canvas pixel wide


class Skin(NamedTuple):
    """Pictures of a window."""

    colour: Tensor  # [1, 3, H, W]
    share: Tensor  # [1, 1, h, w] in canvas pixels: how far it shows


def _unflattened(plate: Plate) -> Tensor:
    """The RGB map of the plate without the grey that a cut-out lies on, which would fringe its outline."""
    if plate.opacity.min() == 1:
        return plate.image
    even = (erode(plate.opacity, 3) > 0.9 * dilate(plate.opacity, 3) + 0.01).float()
    colour = (plate.image - canvas.OUTSIDE) / plate.opacity.clamp_min(0.1) + canvas.OUTSIDE
    # Filling at once would bring colours from afar, such as the clothes' to the jaw.
    near = fill(blur_within(colour, even + 1e-9, 3), dilate(even, 7))
    return near.lerp(colour, even).clamp_(0, 1)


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
    """A [1, 3, H, W] window of the plate, where it covers.

    The outlines of body and clothes are drawn anew, since labels are jagged.
    The generator's `skin` takes the place of the painter's, but not of that in a plate which the user gave.
    """
    head = objective.head
    if isinstance(plate.finer, Photo):
        return window_of(plate.finer, head.to_photo, window, per_cell, head.image.device)
    whole, outer = plate.image.new_zeros(1, 3, *window.size(per_cell)), window
    window = Window.around(plate.cover > 0, 2 * canvas.CELL).within(outer)
    labels, part = window.of(objective.amodal), window.of(_unflattened(plate))
    surfaces = torch.cat([among(labels, *surface) for surface in SURFACES])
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
        colour, share = (window.inside(outer, one) for one in skin)
        picture.lerp_(colour * window.of(plate.finer.pores.exp(), per_cell), resize(share, size))
    window.inside(outer, whole).copy_(picture.add_(_finest(plate.finer, head, window, per_cell)))
    return whole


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
