"""Separates hair from what is behind it, down to single strands."""

from typing import NamedTuple

from torch import Tensor

from ..imaging.filters import blur, blur_within, fill, grow, ramp, resize, shrink, size_of
from ..labels import Label, among
from ..networks.painter import underpaint
from ..values import Head


class Matte(NamedTuple):
    colour: Tensor  # [1, 3, H, W] the hair's own colour, continued smoothly where there is none
    alpha: Tensor  # [1, 1, H, W]


def _length(colours: Tensor) -> Tensor:
    return colours.square().sum(1, keepdim=True)


def matte(head: Head, image: Tensor) -> Matte:
    """Matte `image`, a [1, 3, H, W] picture of the head's canvas at any resolution.

    Each pixel near the hair's edge is read as a mix of the hair's colour and the backing's. Where those
    two are alike, or the backing is busy, the parser's outline stands instead.
    """
    hair = (head.hair > 0.5).float()
    core = shrink(hair.maximum(1 - head.inside), 4) * hair
    core = core + 0.02 * hair * (1 - core)
    hole = grow(hair.maximum(among(head.labels, Label.HAT)), 5).maximum(grow(1 - head.inside, 1))
    backing = underpaint(head.image, hole, head.beneath)
    smooth = underpaint(blur_within(backing, 1 - hole, 4), hole, head.beneath)
    front = fill(blur_within(head.image, core, 4), core)
    # Strands in the backing would tint it: leave out what leans toward the hair's colour, and look again.
    lean = ((head.image - smooth) * (front - smooth)).sum(1, keepdim=True) / (_length(front - smooth) + 1e-3)
    hole = hole.maximum(grow((lean > 0.06).float(), 1) * grow(hair, 16))
    plain = (1 - hole) * (1 - among(head.labels, Label.FEATURE, Label.BROW, Label.GLASSES))
    backing = underpaint(blur_within(head.image, plain, 2), 1 - plain, head.beneath)
    busy = fill(blur_within(_length(head.image - blur_within(head.image, plain, 5)), plain, 6), plain).sqrt()
    rough = fill(blur_within(_length(head.image - front), core, 6), core).sqrt()
    contrast = blur(_length(front - backing).sqrt(), 2)
    trust = ramp(contrast / (2 * busy + 0.6 * rough + 0.04), 0.8, 1.7)

    open_air = among(head.beneath, Label.BACKGROUND)
    near = blur(grow(hair, 4), 1.5)
    far = (
        blur(grow(hair, 16), 4) * open_air * ramp(contrast / (busy + 0.005), 7, 14) * shrink(open_air, 3).maximum(near)
    )
    reach = near.maximum(far) * (
        1 - blur(grow(among(head.labels, Label.FEATURE, Label.BROW, Label.EAR, Label.GLASSES, Label.EARRING), 1), 1)
    )
    whole = hair.maximum(1 - head.inside)
    depth = ramp(blur(whole, 2.5), 0.7, 0.98).lerp(
        ramp(blur(whole, 7), 0.85, 1), ramp(contrast / (rough + 0.02), 2.5, 4.5)
    )
    guides = [front, backing, trust, reach * head.inside, depth * hair, ramp(head.hair, 0.4, 0.95), busy]
    front, backing, trust, reach, solid, parsed, busy = (resize(guide, size_of(image)) for guide in guides)

    line = front - backing
    span = _length(line) + 1e-4
    share = ((image - backing) * line).sum(1, keepdim=True) / span
    floor = (0.03 + 1.5 * busy * span.rsqrt()).clamp_max(0.4)
    measured = ((share - floor) / (0.88 - floor)).clamp(0, 1)
    alpha = parsed.lerp(measured * reach, trust).maximum(solid)
    residual = image - backing - alpha * line
    gain = (alpha * 1.05 / (alpha.square() + 0.05)) * trust + alpha.square() * (1 - trust)
    return Matte((front + residual * gain).clamp(0, 1), alpha)
