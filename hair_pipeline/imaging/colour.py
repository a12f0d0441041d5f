"""Colours as logarithms, in which light multiplies by adding, and dark and fair hair have like contrast."""

from torch import Tensor

_TOE = 0.04  # added first, so that noise in black does not grow
_KNEE = 0.8
_SCATTER = (-0.2, 0.05, 0.2)  # red light spreads under the skin, so shadows on it are warm


def log_colour(image: Tensor) -> Tensor:
    """Of a [B, C, H, W] picture in 0..1."""
    return (image.clamp_min(0) + _TOE).log()


def from_log(light: Tensor) -> Tensor:
    """The inverse of `log_colour`."""
    return light.exp() - _TOE


def rolled_off(image: Tensor) -> Tensor:
    """A picture brought into 0..1 as a camera does it: highlights are compressed, not cut."""
    return image.clamp(0, _KNEE) + (1 - _KNEE) * ((image - _KNEE).clamp_min(0) / (1 - _KNEE)).tanh()


def hazy(image: Tensor, haze: Tensor) -> Tensor:
    """A [B, 3, H, W] picture whose black is lifted to the [B, 3, 1, 1] colour `haze`. White stays."""
    return haze.addcmul(image, 1 - haze)


def dehazed(image: Tensor, haze: Tensor) -> Tensor:
    """The inverse of `hazy`."""
    return ((image - haze) / (1 - haze)).clamp_min_(0)


def shading(light: Tensor, skin: Tensor) -> Tensor:
    """[B, 3, H, W] gains from the logarithm of the `light` that is left. That and the mask of skin are [B, 1, H, W]."""
    return (light * (1 + skin * skin.new_tensor(_SCATTER).view(1, 3, 1, 1))).exp()
