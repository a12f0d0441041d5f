"""Reads each pixel near the hair's edge as a mix of the hair's colour and the colour behind it."""

from typing import NamedTuple

from torch import Tensor

from ..imaging.filters import blur, blur_within, fill, grow, ramp, resize, shrink, size_of
from ..labels import Label, Parsed, among
from ..networks.painter import underpaint


class Mixture(NamedTuple):
    """[B, C, H, W] pictures of the canvas."""

    colour: Tensor  # the hair's own colour, continued smoothly where there is none
    alpha: Tensor
    backing: Tensor  # the colour behind the hair
    trust: Tensor  # 0 where the two colours are alike or the backing is busy, and `alpha` is only the parser's outline


def _energy(colours: Tensor) -> Tensor:
    return colours.square().sum(1, keepdim=True)


def _spread(picture: Tensor, weight: Tensor, sigma: float) -> Tensor:
    """The local mean of the weighted pixels, continued over the whole picture."""
    return fill(blur_within(picture, weight, sigma), ramp(blur(weight, sigma / 2), 0, 0.05))


def unmix(parsed: Parsed, image: Tensor) -> Mixture:
    """Unmix `image`, a [B, 3, H, W] picture of the parsed canvas at any resolution."""
    small, labels, inside = parsed.image, parsed.labels, parsed.inside
    hair = (parsed.hair > 0.5).float()
    whole = hair.maximum(1 - inside)
    details = among(labels, Label.FEATURE, Label.BROW, Label.GLASSES, Label.EARRING)
    hole = grow(whole.maximum(among(labels, Label.HAT)), 4).maximum(details)
    backing = underpaint(blur_within(small, 1 - hole, 4), hole, parsed.beneath)

    # The backing shows through sparse hair, and strands stray over the backing. Each is weighed out of the other.
    apart = _energy(small - backing)
    core = hair * (0.03 + 0.97 * shrink(whole, 3))
    core = core * (0.02 + ramp(apart / (blur_within(apart, core, 26) + 1e-3), 0.15, 0.8))
    front = _spread(small, core, 4)
    lean = ((small - backing) * (front - backing)).sum(1, keepdim=True) / (_energy(front - backing) + 1e-3)
    stray = grow((lean > 0.06).float(), 1) * grow(hair, 14) * among(labels, Label.BACKGROUND)
    stray = stray * (blur(stray, 4) < 0.8).float().maximum(hole)  # a broad patch is no strand
    plain = 1 - hole.maximum(stray)
    backing = underpaint(blur_within(small, plain, 2), 1 - plain, parsed.beneath)

    open_air = among(parsed.beneath, Label.BACKGROUND)
    unevenness = _energy(small - underpaint(blur_within(small, plain, 4), 1 - plain, parsed.beneath))
    even = plain * (1 - grow(open_air, 4) * grow(1 - open_air, 4))
    spreads = [_spread(unevenness, even * side, 6) for side in (open_air, 1 - open_air)]
    busy, rough = spreads[1].lerp(spreads[0], open_air).sqrt(), _spread(_energy(small - front), core, 6).sqrt()
    contrast = blur(_energy(front - backing).sqrt(), 1.4)
    trust = ramp(contrast / (2 * busy + 0.6 * rough + 0.04), 0.8, 1.7)

    far = blur(grow(hair, 16), 4) * blur(shrink(open_air, 4), 1) * ramp(contrast / (busy + 0.005), 10, 20)
    reach = blur(grow(hair, 3), 1.4).maximum(far) * (1 - blur(grow(details + among(labels, Label.EAR), 1), 1))
    see_through = ramp(contrast / (rough + 0.02), 1.8, 3.5) * blur(open_air, 2) * ramp(blur(whole, 14), 1, 0.9)
    see_through = see_through * grow(ramp(blur(lean, 1.4), 0.55, 0.35), 2)  # a thin highlight is no gap
    solid = ramp(blur(whole, 2.5).lerp(blur(whole, 5), trust), 0.75, 0.99) * hair
    guides = (front, backing, trust, reach * shrink(inside, 2), solid, see_through, ramp(parsed.hair, 0.4, 0.95), busy)
    front, backing, trust, reach, solid, see_through, outline, busy = (resize(g, size_of(image)) for g in guides)

    line = front - backing
    span = _energy(line) + 1e-4
    share = ((image - backing) * line).sum(1, keepdim=True) / span
    floor = (0.03 + 1.5 * busy * span.rsqrt()).clamp_max(0.4)
    measured = ((share - floor) / (0.9 - floor)).clamp(0, 1)
    solid = solid * (1 - see_through * ramp(share, 0.75, 0.45))
    alpha = outline.lerp(measured * reach, trust).maximum(solid)
    gain = (alpha * 1.08 / (alpha.square() + 0.08)).lerp(alpha.square(), 1 - trust)
    return Mixture((front + (image - backing - alpha * line) * gain).clamp(0, 1), alpha, backing, trust)
