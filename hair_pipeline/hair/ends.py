"""Tapers the ends of hair. The generator's outline is round, where real locks and strands each end by themselves."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, energy, resize, size_of, smoothstep
from ..imaging.sampling import read_at
from ..labels import FACE, Label, among
from ..window import WHOLE, Window
from .strands import along_grain, speckle

_LOCK, _TUFT, _STRAND = 4.5, 1.3, 0.5  # canvas pixels across
_COMBING = (1.3, 4, 12)  # canvas pixels. Shorter streaks would fold the hair into specks
_TAPER = 8  # canvas pixels by which the ends of long hair usually differ
_HANGS = (190, 320)  # canvas heights between which hair begins to hang freely
# Layers of hair lie one behind the other. Each slides by so much of the tufts' and the strands' noise, and a constant.
_LAYERS = ((0.5, 0.9, 0), (0.6, -0.7, -0.7), (-0.6, 0.4, 0.8), (0, -0.9, 0))


def _moved(picture: Tensor, window: Window, by: Tensor) -> Tensor:
    """A window's [1, 1, H, W] picture, read [1, 2, H, W] canvas pixels away."""
    spans = zip(size_of(picture)[::-1], window.size(canvas.CELL)[::-1], by[0], strict=True)
    x, y = (
        (step * (2 / span)).add_(((torch.arange(side, device=by.device) + 0.5) * (2 / side) - 1).view(shape))
        for (side, span, step), shape in zip(spans, ((1, -1), (-1, 1)), strict=True)
    )
    return read_at(picture, torch.stack([x, y], 2)[None], padding="reflection")


def _streaks(way: Tensor, window: Window, width: float, seed: int) -> Tensor:
    """[1, 1, H, W] noise of about unit size, in streaks of this `width` that run a window's [1, 2, H, W] `way`."""
    per_cell = window.per_cell(way)
    noise = window.of(speckle(WHOLE.size(per_cell), width * per_cell / canvas.CELL, seed, way.device))
    for step in _COMBING:
        noise = noise + _moved(noise, window, way * step) + _moved(noise, window, way * -step)
    return noise / noise.std().clamp_min(1e-6)


def _ends(hair: Tensor, across: Tensor, labels: Tensor, window: Window) -> tuple[Tensor, Tensor]:
    """The [1, 2, h, w] way that strands run, and the [1, 1, h, w] mask of where they end freely."""
    head, body = among(labels, *FACE, Label.EAR), 1 - among(labels, Label.BACKGROUND)
    low = smoothstep(window.positions(canvas.CELL, hair.device)[:, 1:], *_HANGS)
    whole = blur(hair.maximum(head), 9)
    outward = -torch.cat(torch.gradient(whole, dim=(3, 2)), 1)
    x, y = (outward / (energy(outward).sqrt() + 0.002)).split(1, 1)
    # At the sides strands follow the outline, and low down they fall.
    outline = torch.cat([x * x - y * y, 2 * x * y], 1) * smoothstep(y, 0.7, 0)
    way = along_grain(across + 1.2 * outline + 0.3 * torch.cat([low, 0 * low], 1))
    behind = smoothstep(blur(body, 10), 0.02, 0.2) * smoothstep(blur(hair * body, 7), 0.3, 0.1)
    rim = smoothstep(whole, 0.995, 0.8) * smoothstep(blur(hair, 9), 0.002, 0.05)
    facing = smoothstep(blur_within(y, rim + 1e-4, 4), 0.1, 0.6)
    return way, rim * facing * low * smoothstep(blur(head, 14), 0.15, 0.02) * (1 - behind)


def tapered(alpha: Tensor, across: Tensor, share: Tensor, labels: Tensor, window: Window, seed: int) -> Tensor:
    """A window's [1, 1, H, W] opacity, with each lock and strand slid along itself.

    The others are in canvas pixels: the [1, 2, h, w] `grain` of the hair, the `share` of the taper that it takes,
    and the labels under it.
    """
    way, ends = _ends(resize(alpha, size_of(labels)), across, labels, window)
    ends, per_cell = window.to_map(ends * share), window.per_cell(alpha)
    if not (ends > 0.02).any():
        return alpha
    part = Window.around(ends > 0.02, _TAPER).within(window)
    way, size = part.inside(window, way), part.size(per_cell)
    locks, tufts = (resize(_streaks(way, part, width, seed + n), size) for n, width in enumerate((_LOCK, _TUFT), 1))
    way = resize(way, size)
    strands, way = _streaks(way, part, _STRAND, seed), way * part.of(_TAPER * ends, per_cell)
    result, old = alpha.clone(), part.inside(window, alpha).contiguous()
    slides = ((0.55 * locks + constant).add_(tufts, alpha=a).add_(strands, alpha=b) for a, b, constant in _LAYERS)
    part.inside(window, result).copy_(torch.cat([_moved(old, part, way * slide) for slide in slides]).mean(0))
    return result
