"""Thins hair into strands toward its hairline, so that the source's own scalp shows between the roots.

The render's labels and the reference's matte both take sparse roots for solid hair, which would end like a wig.
"""

from functools import partial

import torch
from torch import Tensor

from ..geometry import below_ears
from ..imaging.filters import blur, erode, lightness, resize, signed_distance, size_of, smoothstep, spread
from ..labels import Label, among
from ..values import Coat, Objective
from ..window import Window
from .strands import combed, grain, speckle

_DEPTH = 9  # canvas pixels over which hair grows dense, where its strands cross the hairline
_REACH = 24  # canvas pixels from bare skin, beyond which nothing changes
_SHADE = 0.35  # the logarithm of the light that dense roots take from the scalp


def _without_scalp(colour: Tensor, laid: Tensor, bare: Tensor, shown: Tensor, scalp: Tensor) -> tuple[Tensor, Tensor]:
    """[1, 3, H, W] hair without the reference's scalp, and the [1, 1, H, W] share that was scalp.

    Near the `shown` skin, that is what is paler than the hair behind it. All but `colour` are in canvas pixels.
    """
    enlarge, near = partial(resize, size=size_of(colour)), smoothstep(blur(shown, 8), 0, 0.12)
    dense = spread(resize(colour, size_of(laid)), laid.square() * (1.001 - near), 8)
    zone = enlarge(near * scalp * smoothstep(lightness(bare) - lightness(dense), 0.15, 0.5))
    apart, dense = enlarge((bare - dense).mean(1, keepdim=True).clamp_min(0.05)), enlarge(dense)
    paler = (colour - dense).mean(1, keepdim=True).clamp_min_(0)
    return colour.lerp(dense, zone * smoothstep(paler, 0, 0.03)), (paler / apart).clamp_max_(1) * zone


def _gaps(colour: Tensor, laid: Tensor, depth: Tensor, straight: float, seed: int) -> Tensor:
    """[1, 1, H, W] gaps between strands that begin at various depths behind the hairline, which is in canvas pixels."""
    zoom = colour.shape[3] / laid.shape[3]
    down, right = torch.gradient(blur(depth, 4), dim=(2, 3))
    inward = torch.cat([right.square() - down.square(), 2 * right * down], 1)  # at twice its angle, like the grain
    run = 0.3 * inward - grain(lightness(resize(colour, size_of(laid))), erode(laid, 5) + 1e-4 * laid, 8)
    crossing = 0.5 + 0.5 * torch.cosine_similarity(run, inward, 1)[:, None]
    tufts = (0.3 * speckle(size_of(laid), 9, seed, laid.device)).exp()
    density = resize(depth / (_DEPTH * (0.35 + 0.65 * crossing) * tufts), size_of(colour))
    strands = combed(run, density.abs() < 1.5, (0.7 + 5 * straight) * zoom, 0.4 * zoom, seed)
    return smoothstep(density.add(strands, alpha=0.24), 0.9, -0.4)


def thinned(coat: Coat, objective: Objective, bare: Tensor, window: Window, straight: float, seed: int) -> Coat:
    """`bare` is the RGB map under the coat, and `straight` is 0 for coils."""
    skin, laid = among(objective.amodal, Label.SKIN), window.to_map(coat.alpha)
    above = smoothstep(below_ears(objective.head.landmarks, skin.device), 25, 0)
    shown, scalp = skin * (laid < 0.5), smoothstep(blur(skin, 3), 0.6, 1) * above
    part = Window.around(shown * above, _REACH).within(window)
    laid, shown, scalp, bare = (part.of(one) for one in (laid, shown, scalp, bare))
    coat = Coat(coat.colour.clone(), coat.alpha.clone(), coat.shadow.clone())
    colour, alpha, shadow = (part.inside(window, one) for one in (coat.colour, coat.alpha, coat.shadow))

    depth = blur(-signed_distance(shown), 1)
    # A single lock on the forehead stays as it is.
    edge = resize(scalp * smoothstep(depth, -4, -1) * smoothstep(blur(laid, 8), 0.2, 0.4), size_of(alpha))
    own, theirs = _without_scalp(colour, laid, bare, shown, scalp)
    alpha.mul_(1 - theirs).mul_(1 - edge * _gaps(colour, laid, depth, straight, seed))
    colour.copy_(own)
    beside = spread(resize(shadow, size_of(laid)), shown * smoothstep(depth, -2, -4) + 1e-6, 2)
    shadow.lerp_(resize(beside * (-_SHADE * smoothstep(depth, -5, _DEPTH)).exp(), size_of(alpha)), edge)
    return coat
