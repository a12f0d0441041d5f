"""Chooses the parts of a finished picture that the generator should redraw, and lays its render over them."""

from dataclasses import replace

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import blur, blur_within, grow, ramp, resize, shrink, size_of, spread
from ..labels import FLESH, Label, among
from ..photo.crop import picture_in
from ..photo.frame import below_ears
from ..values import Head, Objective, Overlay
from ..window import CROP
from .below import moved
from .carry import Carried
from .light import EYES, refocus, sharpness

_TOE = 0.05
_SURFACES = ((Label.HAIR,), FLESH, (Label.CLOTHES,), (Label.BACKGROUND,))


def made_up(objective: Objective, overlay: Overlay, carried: Carried) -> Tensor:
    """The map of painted skin with its outline, of where patched hair meets skin, and of plain patched hair."""
    head, window = objective.head, overlay.window
    hair = (window.to_map(overlay.hair) > 0.5).float()
    skin, patched = among(objective.beneath, *FLESH) * (1 - hair), (carried.seen < 0.5).float()
    painted = (window.to_map(overlay.uncovered) > 0.2) * grow(skin, 5)
    seam = grow(skin, 6) * grow(hair, 5) * patched.maximum(grow(among(objective.beneath, Label.EAR), 7))
    free = grow(painted.maximum(seam), 2).maximum(shrink(hair, 4) * patched * carried.plain)
    hairline = grow(hair * (1 - patched), 4) * (below_ears(head.landmarks, hair.device) < -15)
    own = grow(among(head.labels, Label.FEATURE, Label.GLASSES, Label.EARRING).maximum(head.hands), 2)
    return free * (1 - hairline.maximum(own).maximum(among(objective.beneath, Label.HAT)))


def earlobes(labels: Tensor) -> Tensor:
    """The map of where the generator likes to hang earrings."""
    ears = grow(among(labels, Label.EAR), 4)
    return moved(ears, 10) * (1 - moved(ears, -16)) * moved(ears, 24)


def _ratio(picture: Tensor, image: Tensor) -> Tensor:
    return ((picture + _TOE) / (image + _TOE)).log()


def _gained(image: Tensor, ratio: Tensor) -> Tensor:
    return (image + _TOE) * ratio.exp() - _TOE


def toned(image: Tensor, picture: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """A [1, 3, H, W] image in the broad tone of the pixels of a `picture` that `weight` [1, 1, H, W] picks."""
    return _gained(image, blur_within(_ratio(picture, image.detach()), weight + 1e-3, sigma))


def _matched(small: Tensor, picture: Tensor, chances: Tensor, labels: Tensor, free: Tensor) -> Tensor:
    """The log gains that give each surface of a render the picture's colour: broadly, and exactly where they meet."""
    ratio, total, weights = _ratio(picture, small), torch.zeros_like(small), torch.full_like(free, 1e-4)
    for surface in _SURFACES:
        drawn = chances[:, list(surface)].sum(1, keepdim=True)
        both = shrink((drawn > 0.5) * among(labels, *surface), 2)
        broad = spread(ratio, both, 7)
        near = both * (1 - free) * (-20 * (ratio - broad).square().mean(1, keepdim=True)).exp()
        total += drawn * (broad + blur_within(ratio - broad, near, 2.5) * ramp(blur(near, 3), 0, 0.4))
        weights += drawn
    return total / weights


def _invented(render: Tensor, drawn: Tensor, labels: Tensor) -> Tensor:
    """The mask of the crop where a render with the labels `drawn` adds jewels, glasses, a hat or a lower neckline."""
    grey, zoom = render.mean(1, keepdim=True), render.shape[-1] // canvas.CROP
    glints = resize((grey - grow(shrink(grey, zoom), zoom) > 0.25).float(), size_of(labels)) > 0
    jewels = glints * grow(earlobes(labels), 6)
    neckline = among(drawn, *FLESH) * shrink(among(labels, Label.CLOTHES), 3)
    return among(drawn, Label.EARRING, Label.GLASSES, Label.HAT).maximum(jewels).maximum(neckline)


def lay_render(overlay: Overlay, finished: Head, free: Tensor, render: Tensor, chances: Tensor) -> Overlay:
    """`render` is [1, 3, S, S] in 0..1, of the crop, and `chances` are its labels' probabilities in canvas pixels.

    It replaces the map `free` of the picture that the overlay makes, which `finished` holds.
    """
    window, per_cell = overlay.window.within(CROP), overlay.window.per_cell(overlay.add)
    picture, labels, free = (canvas.crop_of(part) for part in (finished.image, finished.labels, free))
    small = resize(render, size_of(free))
    gains = _matched(small, picture, chances, labels, free)
    astray = (blur((_gained(small, gains) - picture).abs().mean(1, keepdim=True), 3) > 0.17).float()
    drawn = chances.argmax(1, keepdim=True)
    person = among(drawn, *FLESH, Label.HAIR).maximum(among(labels, *FLESH, Label.HAIR))
    invented = grow(_invented(render, drawn, labels).maximum(astray), 4)
    share = ramp(blur(free * grow(person, 4) * (1 - invented), 2), 0.3, 0.95)
    share = canvas.around(share) * canvas.crop_fade(free.device)

    size = CROP.size(per_cell)
    render = _gained(resize(render, size, sharp=True), resize(gains, size))
    render = refocus(render, sharpness(picture_in(finished, EYES, per_cell)) / sharpness(EYES.inside(CROP, render)))
    render, share = window.inside(CROP, render).clamp(0, 1), window.of(share, per_cell)
    keep, add, uncovered = overlay.keep.clone(), overlay.add.clone(), overlay.uncovered.clone()
    window.inside(overlay.window, keep).mul_(1 - share)
    window.inside(overlay.window, add).lerp_(render, share)
    window.inside(overlay.window, uncovered).lerp_(1 - window.inside(overlay.window, overlay.hair), share)
    return replace(overlay, keep=keep, add=add, uncovered=uncovered)
