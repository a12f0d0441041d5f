"""Puts a blended head back into its photo."""

import torch

from .. import canvas
from ..errors import HairError
from ..imaging import affine
from ..imaging.filters import blur, bounds, ramp, shrink, size_of
from ..labels import Label, among
from ..values import Head, Latent, Photo, Result
from .frame import at_size

_FAINT = 1 / 512  # a change below half a level is no change
_BAND = 1 << 20  # photo pixels that are worked on at once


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


@torch.no_grad()
def paste_back(blended: Latent) -> Result:
    """The source photo with the new hair. Pixels that the overlay does not touch stay exactly as they were."""
    head, overlay = blended.head, blended.overlay
    if overlay is None:
        raise HairError("This latent has no new hair yet. Connect the output of Blend to Paste Back.")
    size, device = size_of(overlay.add), overlay.add.device
    # Long hair can leave the canvas. It fades there, so that no straight edge shows.
    where = canvas.positions(size, device)
    fade = ramp(where[:, 1:].minimum(canvas.HEIGHT - where[:, 1:]), 1, 14)
    fade = fade * ramp(where[:, :1].minimum(canvas.WIDTH - where[:, :1]), 1, 14)
    layers = torch.cat([1 - overlay.keep, overlay.add, overlay.hair, overlay.uncovered], 1) * fade
    if not layers.isfinite().all():
        raise HairError("The blend holds values that are not numbers. Lower the rates or the loss weights.")

    pixels = head.photo.pixels.clone()
    masks = torch.zeros(1, 2, *head.photo.size)
    if window := bounds(layers.abs().amax(1, keepdim=True) > _FAINT, margin=4):
        layers = layers[..., window[0], window[1]]
        to_photo = affine.compose(at_size(head.to_photo, size), affine.scaling(1, 1, window[1].start, window[0].start))
        rows, columns = affine.footprint(to_photo, size_of(layers), head.photo.size)
        grain, noise = _grain(head), torch.Generator().manual_seed(0)
        width = columns.stop - columns.start
        for top in range(rows.start, rows.stop, step := max(_BAND // width, 1)):
            band, extent = slice(top, min(top + step, rows.stop)), (min(step, rows.stop - top), width)
            matrix = affine.compose(affine.invert(to_photo), affine.scaling(1, 1, columns.start, top))
            part = affine.pull(layers, matrix, extent, "bicubic") * affine.coverage(
                matrix, extent, size_of(layers), device
            )
            gone, add, hair, uncovered = part.cpu().split([3, 3, 1, 1], 1)
            old = pixels[..., band, columns]
            speckle = (
                torch.randn(hair.shape, generator=noise) * grain * (uncovered + 0.5 * hair * gone[:, :1]).clamp(0, 1)
            )
            change = add - old * gone + speckle
            touched = change.abs().amax(1, keepdim=True) > _FAINT
            old.copy_(torch.where(touched, (old + change).clamp(0, 1), old))
            masks[..., band, columns] = torch.cat([hair, uncovered], 1).clamp(0, 1)
    notes = (*(f"Source: {note}" for note in head.notes), *overlay.notes)
    return Result(Photo(pixels, head.photo.alpha, head.photo.profile), masks[:, :1], masks[:, 1:], notes)
