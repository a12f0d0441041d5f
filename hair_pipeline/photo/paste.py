"""Puts a blended head back into its photo."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..imaging import affine
from ..imaging.filters import blur, bounds, ramp, shrink, size_of
from ..labels import Label, among
from ..values import Head, Latent, Overlay, Plate, Result
from ..window import Window
from .form import band_rows, blank, copied
from .frame import lowered

_FAINT = 1 / 512  # a change below half a level is no change
_NOISE = 0.4  # of the finest contrast in skin; the rest is pores


def _grain(head: Head) -> float:
    """The standard deviation of the photo's noise, from the pixels around the face that show no structure."""
    plain = shrink(among(head.labels, Label.SKIN), 4)
    window = bounds(plain)
    if window is None:
        return 0
    middle = torch.tensor([[(window[1].start + window[1].stop) / 2, (window[0].start + window[0].stop) / 2]])
    side = min(round(96 * affine.zoom(head.to_photo)), 512) + 2
    left, top = (affine.move(head.to_photo, middle)[0] - side / 2).tolist()
    rows, columns = affine.footprint(affine.scaling(1, 1, left, top), (side, side), head.photo.size)
    grey = head.photo.pixels[..., rows, columns].mean(1, keepdim=True)
    return float((grey - blur(grey, 1)).abs().flatten().quantile(0.4)) / 0.52 * 0.7


def _lay(pixels: Tensor, masks: Tensor, overlay: Overlay, to_photo: Tensor, grain: float) -> None:
    """Change a photo's [1, 3, H, W] pixels, and its [1, 2, H, W] masks of new hair and of what is uncovered."""
    window, device = overlay.window, overlay.add.device
    per_cell = window.per_cell(overlay.add)
    # Long hair can leave the canvas. It fades there, so that no straight edge shows.
    where = window.positions(per_cell, device)
    xs, ys = where[:, :1, :1], where[:, 1:, :, :1]
    fade = ramp(ys.minimum(canvas.HEIGHT - ys), 1, 14) * ramp(xs.minimum(canvas.WIDTH - xs), 1, 14)
    grainy = overlay.uncovered + overlay.hair * (1 - overlay.keep[:, :1]).clamp_min(0)
    layers = torch.cat([1 - overlay.keep, overlay.add, overlay.hair, overlay.uncovered, grainy], 1).mul_(fade)
    if not layers.sum().isfinite():
        raise HairError("The blend holds values that are not numbers. Lower the rates or the loss weights.")

    to_photo = affine.compose(to_photo, window.frame(per_cell))
    rows, columns = affine.footprint(to_photo, size_of(layers), size_of(pixels))
    width = columns.stop - columns.start
    noise = torch.Generator(device).manual_seed(0)
    for top in range(rows.start, rows.stop, step := band_rows(width)):
        band, extent = slice(top, min(top + step, rows.stop)), (min(step, rows.stop - top), width)
        matrix = affine.compose(affine.invert(to_photo), affine.scaling(1, 1, columns.start, top))
        gone, add = affine.pull(layers[:, :6], matrix, extent, "bicubic", padding="zeros").split(3, 1)
        shown = affine.pull(layers[:, 6:], matrix, extent, padding="zeros").clamp_(0, 1)
        speckle = torch.randn(1, 1, *extent, generator=noise, device=device).mul_(shown[:, 2:]).mul_(grain)
        old = pixels[..., band, columns].to(device)
        change = add.addcmul_(old, gone, value=-1).add_(speckle)
        touched = change.abs().amax(1, keepdim=True).gt_(_FAINT)
        pixels[..., band, columns] = old.addcmul_(change, touched).clamp_(0, 1)
        masks[..., band, columns] = shown[:, :2].maximum(masks[..., band, columns].to(device) * (1 - shown[:, :1]))


def _painting(plate: Plate) -> Overlay:
    window = Window.around(plate.cover, 2 * canvas.CELL)
    image, cover = window.of(plate.image), window.of(plate.cover)
    return Overlay((1 - cover).expand_as(image), image * cover, torch.zeros_like(cover), cover, window)


@torch.no_grad()
def paste_back(blended: Latent) -> Result:
    """The source photo with the new hair. Pixels that the overlay does not touch stay exactly as they were."""
    head, overlay = blended.head, blended.overlay
    if overlay is None:
        raise HairError("This latent has no new hair yet. Connect the output of Blend to Paste Back.")
    pixels, masks, grain = copied(head.photo.pixels), blank(1, 2, *head.photo.size), _NOISE * _grain(head)
    if overlay.below is not None:
        _lay(pixels, masks, _painting(overlay.below), lowered(head.to_photo), grain)
    _lay(pixels, masks, overlay, head.to_photo, grain)
    notes = (*(f"Source: {note}" for note in head.notes), *overlay.notes)
    return Result(replace(head.photo, pixels=pixels), masks[:, :1], masks[:, 1:], notes)
