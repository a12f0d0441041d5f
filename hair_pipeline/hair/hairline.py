"""Reads a hairline so that it keeps every fine hair, and suits skin of any tone.

Each pixel is a mix of hair and skin, times a gain for what that mix does not explain. The hair takes the gain into its
colour. So on the same skin, it gives the photo back.
"""

from typing import NamedTuple

from torch import Tensor

from ..imaging.filters import TOE, blur, blur_within, dilate, erode, resize, share_along, size_of, smoothstep, spread
from ..labels import DETAILS, Label, among

_TOE = 0.03


class Hairline(NamedTuple):
    """Pictures of a window."""

    colour: Tensor  # [1, 3, H, W]
    alpha: Tensor  # [1, 1, H, W]
    measured: Tensor  # [1, 1, H, W] how far `alpha` was read from the pixels
    zone: Tensor  # [1, 1, H, W] 1 where `colour` and `alpha` hold


def hairline(image: Tensor, small: Tensor, front: Tensor, labels: Tensor, hair: Tensor, face: Tensor) -> Hairline:
    """`image` is [1, 3, H, W] in 0..1. The rest are the same window in canvas pixels: `image` itself, the hair's smooth
    RGB, the labels, and masks of the hair and of the face beneath it."""
    bare = among(labels, Label.SKIN) * (1 - dilate(among(labels, *DETAILS), 3))
    lit = spread(small, erode(bare, 1) * (1.001 - dilate(hair, 6)) * (1 - dilate(hair, 2)), 5)
    zone = face * smoothstep(blur(among(labels, Label.SKIN), 6), 0.005, 0.05)
    # The parser says roughly where hair ends. Colour says exactly, as far as hair and skin differ.
    depth = blur_within(hair, face + 1e-3, 3.5)
    distinct = smoothstep(((front + TOE) / (lit + TOE)).log().square().mean(1, keepdim=True).sqrt(), 0.2, 0.6)
    least = smoothstep(blur_within(hair, face + 1e-3, 6), 0.68, 0.99)
    most = smoothstep(depth, 0.15, 0.85).maximum(0.9 * smoothstep(blur(hair, 2), 0.05, 0.7) * distinct)
    guides = (front, lit, zone, smoothstep(depth, 0.2, 0.95), distinct, least, most)
    front, lit, zone, guess, distinct, least, most = (resize(guide, size_of(image)) for guide in guides)

    share = share_along(image - lit, front - lit, 1e-4)
    alpha = least.lerp(most.maximum(least), guess.lerp(share.clamp_(0, 1), 0.3 + 0.5 * distinct))
    mixed = lit.lerp(front, alpha) + _TOE
    gain = (image.mean(1, keepdim=True) + _TOE) / mixed.mean(1, keepdim=True)
    colour = (front + _TOE) * gain.lerp((image + _TOE) / mixed, smoothstep(alpha, 0.8, 1)) - _TOE
    colour = front.lerp(colour, smoothstep(alpha, 0, 0.15))
    return Hairline(colour.clamp_(0, 1), alpha, 0.45 + 0.55 * distinct, zone)
