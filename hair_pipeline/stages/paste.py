"""Puts a blended head back into its photo."""

from collections.abc import Iterator
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..errors import HairError
from ..geometry import widened
from ..imaging import affine
from ..imaging.filters import Size, blur, bounds, erode, size_of
from ..io.form import band_rows, blank, copied
from ..labels import Label, among
from ..lifting import alpha_of
from ..values import Head, Latent, Overlay, Result
from .wiring import as_blended

_FAINT = 1 / 512  # a change below half a level is no change
_BLOCK = 8  # pixels of an overlay
_NOISE = 0.4  # of the finest contrast in skin; the rest is pores


def _grain(head: Head) -> float:
    """The standard deviation of the photo's noise, from the pixels around the face that show no structure."""
    plain = erode(among(head.labels, Label.SKIN), 4)
    window = bounds(plain)
    if window is None:
        return 0
    middle = torch.tensor([[(window[1].start + window[1].stop) / 2, (window[0].start + window[0].stop) / 2]])
    side = min(round(96 * affine.zoom(head.to_photo)), 512) + 2
    left, top = (affine.move(head.to_photo, middle)[0] - side / 2).tolist()
    rows, columns = affine.footprint(affine.scaling(1, 1, left, top), (side, side), head.photo.size)
    grey = head.photo.pixels[..., rows, columns].mean(1, keepdim=True)
    return float((grey - blur(grey, 1)).abs().flatten().quantile(0.4)) / 0.52 * 0.7


def _bands(layers: Tensor, to_photo: Tensor, size: Size) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of a photo of this `size`, band by band, around where [1, C, H, W] layers on it are not zero."""
    cells = F.max_pool2d(layers.abs().amax(1, keepdim=True), _BLOCK, ceil_mode=True)[0, 0].nonzero().cpu()
    x, y = affine.move(to_photo, (cells.flip(1) + 0.5) * _BLOCK).T
    reach = (_BLOCK + 2) * affine.zoom(to_photo) + 3
    rows, columns = affine.footprint(to_photo, size_of(layers), size)
    for top in range(rows.start, rows.stop, step := band_rows(columns.stop - columns.start)):
        bottom = min(top + step, rows.stop)
        if len(near := x[(y > top - reach) & (y < bottom + reach)]):
            left, right = max(int(near.min() - reach), columns.start), min(int(near.max() + reach), columns.stop)
            if left < right:
                yield slice(top, bottom), slice(left, right)


def _lay(pixels: Tensor, alpha: Tensor | None, masks: Tensor, overlay: Overlay, to_photo: Tensor, grain: float) -> None:
    """Change a photo's [1, 3, H, W] pixels, its alpha, and its [1, 2, H, W] masks of new hair and uncovered parts."""
    window, device = overlay.window, overlay.add.device
    per_cell = window.per_cell(overlay.add)
    fade = canvas.fade_at(window.positions(per_cell, device))
    grainy = overlay.hair * (1 - overlay.keep[:, :1]).clamp_min(0)
    depth = 3 if alpha is None else 4
    changes = [1 - overlay.keep[:, :depth], overlay.add[:, :depth]]
    layers = torch.cat([*changes, overlay.hair, overlay.uncovered, grainy], 1).mul_(fade)
    if not layers.sum().isfinite():
        raise HairError("The blend holds values that are not numbers. Lower the rates or the loss weights.")

    to_photo = affine.compose(to_photo, window.frame(per_cell))
    noise = torch.Generator(device).manual_seed(0)
    for band, columns in _bands(layers, to_photo, size_of(pixels)):
        extent = band.stop - band.start, columns.stop - columns.start
        matrix = affine.compose(affine.invert(to_photo), affine.scaling(1, 1, columns.start, band.start))
        gone, add = affine.pull(layers[:, :-3], matrix, extent, "bicubic", padding="zeros").chunk(2, 1)
        shown = affine.pull(layers[:, -3:], matrix, extent, padding="zeros").clamp_(0, 1)
        speckle = torch.randn(1, 1, *extent, generator=noise, device=device).mul_(shown[:, 2:]).mul_(grain)
        old = pixels[..., band, columns].to(device)
        if alpha is None:
            change = add.addcmul_(old, gone, value=-1).add_(speckle)
        else:
            opaque = alpha[..., band, columns].to(device)
            new = add.addcmul_(torch.cat([old * opaque, opaque], 1), 1 - gone)
            opacity = new[:, 3:].clamp(0, 1)
            opacity = opacity.round().where(opacity.minimum(1 - opacity) < _FAINT, opacity)
            change = (new[:, :3] / new[:, 3:].clamp_min(_FAINT) + speckle - old) * (opacity > 0)
            alpha[..., band, columns] = opacity.where((opacity - opaque).abs() > _FAINT, opaque)
        touched = change.abs().amax(1, keepdim=True).gt_(_FAINT)
        pixels[..., band, columns] = old.addcmul_(change, touched).clamp_(0, 1)
        masks[..., band, columns] = shown[:, :2].maximum(masks[..., band, columns].to(device) * (1 - shown[:, :1]))


@torch.no_grad()
def pasted(head: Head, overlay: Overlay) -> Result:
    """The head's photo, changed. Pixels that the overlay does not touch stay exactly as they were."""
    alpha = None if (old := alpha_of(head.photo)) is None else copied(old)
    pixels, masks, grain = copied(head.photo.pixels), blank(1, 2, *head.photo.size), _NOISE * _grain(head)
    if overlay.beyond is not None:
        _lay(pixels, alpha, masks, overlay.beyond, widened(head.to_photo), grain)
    _lay(pixels, alpha, masks, overlay, head.to_photo, grain)
    notes = (*(f"Source: {note}" for note in head.notes), *overlay.notes)
    photo = replace(head.photo, pixels=pixels, alpha=head.photo.alpha if alpha is None else alpha)
    return Result(photo, masks[:, :1], masks[:, 1:], notes)


def paste_back(blended: Latent) -> Result:
    """The source photo with the new hair."""
    return pasted(blended.head, as_blended(blended).overlay)
