"""Separates hair from what is behind it, down to single strands."""

from typing import NamedTuple

from torch import Tensor

from .. import canvas
from ..imaging.filters import (
    blur,
    blur_within,
    dilate,
    energy,
    erode,
    lightness,
    resize,
    share_along,
    size_of,
    smoothstep,
    spread,
)
from ..io.profiles import convert
from ..labels import DETAILS, FACE, Label, among
from ..lifting import picture_in
from ..networks.painter import underpaint
from ..values import Head
from ..window import Window
from .attributes import closeness, likely_hair
from .hairline import hairline

_CERTAIN = (0.6, 0.9)  # the parser's belief from which hair begins to be beyond doubt, and is


class Matte(NamedTuple):
    """Pictures of a window."""

    colour: Tensor  # [1, 3, H, W] the hair's own colour, continued smoothly where there is none
    alpha: Tensor  # [1, 1, H, W]
    measured: Tensor  # [1, 1, H, W] 1 where `alpha` was read from the pixels, 0 where it is a guess
    window: Window


def matte(head: Head, per_cell: int = canvas.CELL) -> Matte:
    """A head's hair, with `per_cell` pixels to a cell.

    Each pixel near the hair's edge is read as a mix of the hair's colour and the backing's. Where those
    two are alike, or the backing is busy, the parser's outline stands instead.
    """
    window = Window.around(head.hair > 0.2, margin=40)
    maps = (
        head.image,
        head.labels,
        head.amodal,
        head.inside,
        (head.hair > 0.5).float(),
        smoothstep(likely_hair(head), *_CERTAIN),
    )
    small, labels, amodal, inside, hair, certain = (window.of(picture).contiguous() for picture in maps)
    details = among(labels, *DETAILS)
    hole = dilate(among(labels, Label.HAIR, Label.HAT).maximum(1 - inside), 4).maximum(details)
    backing = underpaint(blur_within(small, 1 - hole, 4), hole, amodal)

    # The backing shows through sparse hair, and strands stray over the backing. Each is weighed out of the other.
    apart = energy(small - backing)
    open_air = among(amodal, Label.BACKGROUND)
    whole = (certain > 0.5).float().maximum(1 - inside)
    scalp = dilate(among(labels, Label.SKIN), 7)  # it shows through the roots
    core = hair * (0.003 + 0.03 * certain + erode(whole, 3)) * (1 - 0.97 * scalp)
    core = core * (0.02 + smoothstep(apart / (blur_within(apart, core, 26) + 1e-3), 0.15, 0.8))
    core = core.maximum(0.1 * closeness(head) * erode(hair, 1) * erode(1 - open_air, 1))  # such hair is all roots
    front = spread(small, core, 4)
    lean = share_along(small - backing, front - backing, 1e-3)
    stray = dilate((lean > 0.06).float(), 1) * dilate(hair, 14) * among(labels, Label.BACKGROUND)
    stray = stray * (blur(stray, 4) < 0.8).float().maximum(hole)  # a broad patch is no strand
    plain = 1 - hole.maximum(stray)
    backing = underpaint(blur_within(small, plain, 2), 1 - plain, amodal)

    unevenness = energy(small - underpaint(blur_within(small, plain, 4), 1 - plain, amodal))
    even = plain * (1 - dilate(open_air, 4) * dilate(1 - open_air, 4))
    spreads = [spread(unevenness, even * side, 6) for side in (open_air, 1 - open_air)]
    busy, rough = spreads[1].lerp(spreads[0], open_air).sqrt(), spread(energy(small - front), core, 6).sqrt()
    # Clutter is judged away from the hair, where nothing can be a strand.
    away = open_air * (1 - dilate(hole, 8))
    clutter = blur_within(energy(small - blur_within(small, away, 8)), away, 22).sqrt() + 0.1 * (blur(away, 22) < 0.03)
    contrast = blur(energy(front - backing).sqrt(), 1.4)
    trust = smoothstep(contrast / (2 * busy + 0.6 * rough + 0.1), 0.8, 1.7)
    skin = blur(erode(among(amodal, *FACE), 2), 1.4)
    outline = smoothstep(blur(certain, 0.8), 0.15, 0.95).lerp(smoothstep(blur(certain, 2.5), 0.25, 1), skin)

    sure = trust * smoothstep(contrast / (clutter + 0.005), 2, 5).maximum(1 - blur(open_air, 2))
    calm = smoothstep(contrast / (clutter + 0.005), 8, 16)
    far = blur(dilate(hair, 16), 4) * blur(erode(open_air, 4), 1) * calm
    far = far * smoothstep(blur((lean > 0.25) * (1 - hair), 3), 0.5, 0.3)  # only what is as thin as a strand
    reach = blur(dilate(whole * hair, 3).maximum(hair * open_air * calm), 1.4).maximum(far)
    reach = reach * (1 - blur(dilate(details + among(labels, Label.EAR), 1), 1))
    # Shaded skin reads as hair, so a hairline fades out rather than ending where the search does.
    reach = reach * (1 - skin * smoothstep(blur(hair, 2.5), 0.7, 0.03))
    see_through = blur(open_air, 2) * smoothstep(blur(whole, 14), 1, 0.9)
    see_through = see_through * dilate(smoothstep(blur(lean, 1.4), 0.55, 0.35), 2)  # a thin highlight is no gap
    see_through = see_through * smoothstep(contrast / (rough + 0.1), 1.6, 3)
    solid = smoothstep(blur(whole, 2.5).lerp(blur(whole, 5), trust), 0.75, 0.99) * certain
    guides = (front, backing, trust, reach * erode(inside, 3), solid, see_through, outline, busy)
    image = small if per_cell == canvas.CELL else picture_in(head, window, per_cell)
    roots = hairline(image, small, front, labels, hair, skin)
    front, backing, trust, reach, solid, see_through, outline, busy = (resize(g, size_of(image)) for g in guides)

    line = front - backing
    share = share_along(image - backing, line, 1e-4)
    floor = (0.06 + 1.5 * busy * (energy(line) + 1e-4).rsqrt()).clamp_max(0.4)
    measured = ((share - floor) / (0.85 - floor)).clamp(0, 1)
    solid = solid * (1 - see_through * smoothstep(share, 0.75, 0.45))
    alpha = outline.lerp(measured * reach, trust).maximum(solid)
    gain = (alpha * 1.08 / (alpha.square() + 0.08)).lerp(alpha.square(), 1 - trust)
    held = alpha - (alpha - share).clamp(0, 0.2) * trust * (1 - solid)  # opacity is rounded up, but colour must not be
    colour = (front + (image - backing - held * line) * gain).clamp(0, 1)
    # Unmixing can overshoot to the backing's opposite, so thin hair takes only its lightness from it.
    # So does the rim of solid hair, which the lens and JPEG fringe with colour.
    inner = smoothstep(alpha.minimum(blur(alpha, 1.5 * per_cell / canvas.CELL)), 0.85, 1)
    colour = (front * (lightness(colour) - lightness(front)).exp()).clamp_max(1).lerp_(colour, inner)

    colour, alpha = colour.lerp_(roots.colour, roots.zone), alpha.lerp_(roots.alpha, roots.zone)
    return Matte(colour, alpha, resize(sure, size_of(image)).lerp(roots.measured, roots.zone), window)


def cut_out(head: Head, per_cell: int, profile: bytes | None) -> Matte:
    """The matte, in the colours of `profile`."""
    cut = matte(head, per_cell)
    return cut._replace(colour=convert(cut.colour, head.photo.profile, profile))
