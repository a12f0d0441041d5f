"""Paints the broad shapes and light of what the old hair hid."""

import torch
from torch import Tensor

from .. import canvas
from ..geometry import level
from ..imaging.bridging import bridge
from ..imaging.filters import blur, blur_within, dilate, erode, fill, resize, resize_labels, size_of, smoothstep
from ..labels import FACE, FLESH, Label, among
from ..networks.layers import reduced_precision
from ..networks.painter import Painter, underpaint
from ..values import Objective
from ..window import CROP, Window

_BROWS = canvas.TOP + 112  # canvas height
SURFACES = (FLESH, (Label.CLOTHES, Label.HAT), (Label.BACKGROUND, Label.HAIR))
_HALF, _QUARTER = ((canvas.HEIGHT // n, canvas.WIDTH // n) for n in (2, 4))


def _painted(painter: Painter, photo: Tensor, hole: Tensor, labels: Tensor, window: Window) -> Tensor:
    """A window of a [1, 3, H, W] picture of the canvas, with its hole painted."""
    with reduced_precision(photo.device):
        return painter(*(window.of(part) for part in (photo, hole, labels))).clamp(0, 1)


def _sharpened(small: Tensor, labels: Tensor) -> Tensor:
    """A [1, 3, h, w] picture at the size of its labels, smoothed and enlarged within each surface."""
    surfaces = torch.cat([among(labels, *surface) for surface in SURFACES])
    shares = resize(surfaces, size_of(small))
    colours = blur_within(small.expand(len(shares), -1, -1, -1), erode(shares, 1) ** 4 + 1e-3 * shares + 1e-5, 0.8)
    return (resize(colours, size_of(labels)) * surfaces).sum(0, keepdim=True)


def _bridged(image: Tensor, hole: Tensor, objective: Objective) -> Tensor:
    """The RGB map `image`, with the lines of background and clothes drawn through the hole."""
    small = resize(image, _QUARTER)
    for surface in (among(objective.amodal, part) for part in (Label.BACKGROUND, Label.CLOTHES)):
        known = erode(surface * (1 - hole), 2)
        lines, trust = bridge(small, (resize(known, _QUARTER) == 1).float(), level(objective.head.to_photo))
        lines = resize(blur(fill(lines, (20 * trust).clamp_max(1)), 0.7), canvas.SIZE, sharp=True).clamp_(0, 1)
        trust = resize(blur(trust, 1.4), canvas.SIZE) * smoothstep(blur(known, 10), 0.45, 0.05) * surface * hole
        image = image.lerp(lines, trust)
    return image


def repainted(painter: Painter, objective: Objective, photo: Tensor, face: bool) -> Tensor:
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
