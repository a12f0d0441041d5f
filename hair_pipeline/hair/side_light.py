"""Light from one side. Faces and hair are alike on both, so what makes one side brighter is the light."""

from torch import Tensor

from .. import canvas
from ..imaging.colour import log_colour
from ..imaging.filters import erode, mean_within
from ..labels import Label, among
from ..window import WHOLE, Window

_SIDE = 0.4  # crops from the face's middle, where the head ends, and hair faces the light no more squarely
_STEEPEST = 2.5
_ON_HAIR = 0.7  # the slope of real hair over that of its face, by least squares on 60 photos
_HALF_SURE = 30  # the weight of a surface whose slope counts half: about that of a short haircut's sides


def across(positions: Tensor) -> Tensor:
    """[B, 1, H, W]: how far [B, 2, H, W] canvas positions lie to the right of the face, in widths of the FFHQ crop."""
    return ((positions[:, :1] - canvas.CENTRE[0]) / canvas.CROP).clamp(-_SIDE, _SIDE)


def _fitted(image: Tensor, surface: Tensor, window: Window) -> tuple[Tensor, Tensor]:
    """The slope of a masked surface's lightness, and how sure that is. Each row has a level of its own, as roots do."""
    x = across(window.positions(canvas.CELL, image.device))
    x = x - (x * surface).sum(3, keepdim=True) / surface.sum(3, keepdim=True).clamp_min(1e-6)
    weight = (x.square() * surface).sum()
    slope = (x * surface * log_colour(image.mean(1, keepdim=True))).sum() / weight.clamp_min(1e-6)
    return slope, weight / (weight + _HALF_SURE)


def slope_of(image: Tensor, labels: Tensor) -> Tensor:
    """[]: how much the logarithm of the light on the hair grows across the crop, from a head's RGB and label maps."""
    hair, hair_sure = _fitted(image, erode(among(labels, Label.HAIR), 4), WHOLE)
    face, face_sure = _fitted(image, erode(among(labels, Label.SKIN), 3), WHOLE)
    slope = (hair * hair_sure + _ON_HAIR * face * face_sure) / (hair_sure + face_sure + 0.05)
    return slope.clamp(-_STEEPEST, _STEEPEST)


def lacking_slope(slope: Tensor, colour: Tensor, alpha: Tensor, window: Window) -> Tensor:
    """What a window's [1, 3, h, w] hair with this opacity, in canvas pixels, lacks of a [1, 1, 1, 1] slope."""
    own, sure = _fitted(colour, erode(alpha, 3), window)
    return (slope - own) * sure


def side_light(slope: Tensor, alpha: Tensor, window: Window) -> Tensor:
    """[1, 1, 1, W]: the gain across a window's hair of this [1, 1, H, W] opacity. It is 1 at the hair's middle."""
    x = across(window.positions(window.per_cell(alpha), slope.device)[:, :, :1])
    return (slope * (x - mean_within(x, alpha.sum(2, keepdim=True)))).exp()
