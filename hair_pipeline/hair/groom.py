"""Makes carried and grown hair one head of hair: combs patches together, and breaks blunt edges into strands."""

import torch
from torch import Tensor

from ..imaging.filters import TOE, blur, blur_within, lightness, ramp, resize, shrink, size_of
from .nature import Nature
from .strands import comb, fibres, grain, heading, speckle


def groom(colour: Tensor, alpha: Tensor, measured: Tensor, guides: Tensor, nature: Nature) -> tuple[Tensor, Tensor]:
    """The hair's colour and opacity, groomed.

    `colour`, `alpha` and `measured` are a carried `Matte`'s. `guides` is [1, 5, h, w] in 0..1, in canvas pixels, of the
    same window: the least opacity, and where the hair is not grown from patches, lies on the face, hugs the skull,
    and thins out.
    """
    seen = guides[:, 1:2]
    size, zoom = size_of(alpha), alpha.shape[-1] / seen.shape[-1]
    small = resize(torch.cat([colour, alpha], 1), size_of(seen))
    grey, inner = lightness(small[:, :3]), shrink(ramp(small[:, 3:], 0.6, 0.9), 2) + 1e-4 * small[:, 3:]
    across = grain(grey, inner, 11).lerp(grain(grey, inner, 4), seen)
    # Hair that is drawn tight runs around the skull.
    skull = blur(small[:, 3:].maximum(guides[:, 2:3]), 12)
    across = across.lerp(grain(100 * skull, skull * (1 - skull), 12), nature.sleek * (1 - seen))
    stray = (0.5 - 0.38 * nature.straight) * speckle(size_of(seen), 5, 0, seen.device)
    patched = ramp(blur_within(1 - seen, small[:, 3:] + 0.01, 4), 0.1, 0.7)
    enlarged = resize(torch.cat([across, stray, patched, guides], 1), size)
    across, stray, patched, least, seen, skin, close, thinning = enlarged.split([2, *[1] * 7], 1)
    way = heading(across, stray) * (0.2 + 0.8 * nature.straight)
    strands = fibres(way, 22 * zoom, 0.55 * zoom**0.6)

    # Light flecks in patches of thin hair are its backdrop.
    light, wispy = lightness(colour), ramp(nature.straight, 0.1, 0.45) * ramp(nature.thick, 0.75, 0.55)
    flecks = (light - blur(light, 6 * zoom) - 0.7 * nature.contrast).clamp_min(0)
    colour = (colour + TOE) * (-0.8 * flecks * patched * wispy).exp() - TOE

    # Patches meet at angles. Combing joins them, unless they are braids. Drawn strands restore the detail it takes.
    combed = comb(colour, heading(across) * patched * nature.straight * ramp(nature.contrast, 0.23, 0.16), 20 * zoom)
    lost = blur((lightness(colour) - lightness(combed)).abs(), 4 * zoom)
    plain = (1 - alpha).clamp_min(0.45 * nature.coarse) * nature.contrast  # a matte's edge is a smooth colour
    plain = plain.maximum(0.13 * nature.sleek * patched)
    colour = (combed + TOE) * (strands * lost.maximum(plain) * ramp(combed.amax(1, True), 1.15, 0.5)).exp() - TOE

    if nature.shaved.item():  # there is too little stubble for patches, which would repeat
        grit = (nature.contrast * speckle(size, 0.6 * zoom, 5, alpha.device)).exp()
        colour = colour.lerp((blur(colour, 5 * zoom) + TOE) * grit - TOE, nature.shaved * nature.glancing * patched)

    alpha = alpha.maximum(least)
    # Thick curls end in a deep, lumpy edge; stubble and sleek hair in a shallow one.
    loose = 1 - 0.85 * close
    bushy = (1 - nature.straight) * nature.thick * (1 - skin) * loose
    depth = blur(alpha, 1.3 * zoom).lerp(blur(alpha, 3 * zoom), skin * (1 - 0.5 * nature.straight))
    depth = comb(depth.lerp(blur(alpha, 7 * zoom), bushy), way * (loose * (1 - skin) + 0.5 * skin), 28 * zoom)
    curls = 0.1 * speckle(size, 2.5 * zoom, 2, alpha.device) + 0.15 * speckle(size, 9 * zoom, 3, alpha.device)
    lumps = 0.2 * strands * loose.maximum(skin) + bushy * curls
    frayed = ramp(depth + lumps * (4 * depth * (1 - depth)).clamp_min(0).sqrt(), 0.15, 0.85)
    scalp = nature.shaved * skin * (0.18 + 0.1 * strands).clamp(0, 1)
    scalp = scalp.maximum((thinning * (0.75 + 0.22 * strands)).clamp(0, 1))
    blunt = (1 - ramp(measured, 0.3, 0.8)).maximum(skin * (1 - seen))
    return colour.clamp(0, 1), alpha.lerp(frayed, blunt) * (1 - scalp)
