"""Takes the generator's render apart into hair, skin and the shade of the one on the other.

Each pixel is a mix of the hair's local colour and that of what lies under it, times a gain for what the mix does not
explain. The draft's backdrop is plain and unlike the hair, so the mix can be read off to the last strand.
"""

from functools import partial
from typing import NamedTuple

from torch import Tensor

from ..imaging.colour import log_colour
from ..imaging.filters import (
    blur,
    blur_within,
    dilate,
    energy,
    erode,
    fill,
    resize,
    share_along,
    size_of,
    smoothstep,
    spread,
)
from ..labels import FLESH, SKINS, Label

_CLEAR, _SOLID = 0.2, 0.92  # shares of the hair's colour at which a pixel holds no hair, and nothing else
_SHADOW = 0.5  # on skin, a share up to this is the hair's shadow


class Unmixed(NamedTuple):
    """Pictures of a window."""

    hair: Tensor  # [1, 3, H, W] logarithm of its colour, continued where there is none
    alpha: Tensor  # [1, 1, H, W]
    under: Tensor  # [1, 3, H, W] logarithm of the colour of what it lies on, without its shade
    shade: Tensor  # [1, 1, H, W] the light that fine hairs and shadow take from that
    skin: Tensor  # [1, 1, h, w] in canvas pixels: 1 where that is skin


def unmix(render: Tensor, chances: Tensor, shape: Tensor) -> Unmixed:
    """`render` is [1, 3, H, W] in 0..1. Its labels' chances, and the hair that was wanted, are in canvas pixels."""
    enlarged, small = partial(resize, size=size_of(render)), resize(render, size_of(shape))
    hair = chances[:, Label.HAIR, None]
    shares = (chances[:, list(part)].sum(1, keepdim=True) / (1.001 - hair) for part in (FLESH, SKINS))
    flesh, skin = (fill(smoothstep(share, 0.3, 0.7), smoothstep(hair, 0.95, 0.7)) for share in shares)
    hair = hair * blur(dilate(shape, 10), 2)
    bare = 1 - dilate(smoothstep(hair, 0.05, 0.3), 2)
    inner = spread(small, erode(smoothstep(hair, 0.7, 0.95) * shape, 3) + 1e-4 * shape, 3)
    back = spread(small, erode(bare * (1 - flesh), 3), 4).lerp(spread(small, erode(bare * skin, 1), 3), flesh)

    # The labels say roughly where hair ends. Colour says exactly, as far as the two sides differ.
    distinct = smoothstep(energy(inner - back).sqrt(), 0.1, 0.35)
    least = smoothstep(blur(hair, 3.5), 0.8, 0.99)
    most = smoothstep(blur(hair, 6), 0, 0.08).lerp(smoothstep(blur(hair, 2), 0.03, 0.5), flesh)
    front, back = enlarged(inner), enlarged(back)
    clear = enlarged(_CLEAR + (_SHADOW - _CLEAR) * flesh)
    share = (share_along(render - back, front - back, 1e-4) - clear) / (_SOLID - clear)
    alpha = enlarged(smoothstep(hair, 0.2, 0.9)).lerp(share.clamp_(0, 1), enlarged(distinct))
    solid = smoothstep(blur(resize(alpha, size_of(shape)), 0.8), 0.7, 0.97).maximum(
        smoothstep(blur(hair, 6), 0.9, 0.99)
    )
    alpha = (alpha * enlarged(most)).maximum(enlarged(least.maximum(smoothstep(blur(shape, 7), 0.85, 0.98))))

    whole, near = log_colour(render), enlarged(1 - blur(bare, 1.4))
    gain = (whole - log_colour(back.lerp(front, alpha))).mean(1, keepdim=True).clamp_(-0.9, 0.3) * near

    # The backdrop's light wraps around the rim. The photo's own is put there later.
    rim = smoothstep(blur(resize(alpha, size_of(shape)).maximum(flesh), 4), 0.99, 0.85)
    wrapped = (blur_within(log_colour(small), solid + 1e-3, 1.5) - log_colour(inner)) * rim
    light = log_colour(front).lerp(whole - enlarged(wrapped), enlarged(solid))
    under = whole.lerp(log_colour(back), near)
    return Unmixed(light, alpha, under, 1 - gain.exp(), skin)
