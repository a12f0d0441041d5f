"""The rough picture that the generator draws from: the bare head and the carried hair, before a plain backdrop."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import lightness, mean_within, resize, smoothstep, spread
from ..labels import FLESH, among
from ..networks.draft_encoder import Draft
from ..networks.painter import underpaint
from ..values import Objective, Plate
from ..window import Window
from .warping import HairLayer

_FAIR = 0.42  # the level from which hair stands out more from a dark backdrop than from a light one
_LIGHT_BACKDROP, _DARK_BACKDROP = 0.8, 0.12
_SHADING = 0.5  # how much of the reference's broad light and shade the draft keeps


def bare_head(objective: Objective, plate: Plate) -> tuple[Tensor, Tensor]:
    """The RGB map of the source without hair, continued past the photo's frame, and the map of what is painted."""
    head = objective.head
    image = underpaint(plate.image, 1 - head.inside, objective.amodal)
    return image, plate.cover.maximum(1 - head.inside)


def draft_of(objective: Objective, bare: Tensor, painted: Tensor, layer: HairLayer, window: Window) -> Draft:
    """`bare` and `painted` are `bare_head`'s. The backdrop also hides the clothes: the render is easy to matte."""
    hair, amodal = window.of(objective.hair), window.of(objective.amodal)
    colour, alpha = (resize(part, window.size(canvas.CELL)) for part in (layer.colour, layer.alpha))
    solid = hair * (smoothstep(alpha, 0.5, 0.9) + 1e-3)
    colour = spread(colour, solid, 4).lerp(colour, smoothstep(alpha, 0.2, 0.8))
    light = lightness(spread(colour, solid, 9))
    colour = (colour * ((1 - _SHADING) * (mean_within(light, hair) - light)).exp()).clamp_max(1)
    backdrop = torch.where(mean_within(colour, hair).mean() < _FAIR, _LIGHT_BACKDROP, _DARK_BACKDROP)
    flesh = among(amodal, *FLESH)
    image = backdrop.lerp(window.of(bare), flesh).lerp(colour, hair)
    made_up = (window.of(painted) * flesh).lerp(1 - layer.seen, hair)
    return Draft(image, hair, amodal * flesh.byte(), made_up, window.positions(canvas.CELL, hair.device))
