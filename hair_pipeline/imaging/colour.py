"""Colours as logarithms, in which light multiplies by adding, and dark and fair hair have like contrast."""

from torch import Tensor

_TOE = 0.04  # added first, so that noise in black does not grow
_KNEE = 0.8


def log_colour(image: Tensor) -> Tensor:
    """Of a [B, C, H, W] picture in 0..1."""
    return (image.clamp_min(0) + _TOE).log()


def from_log(light: Tensor) -> Tensor:
    """The inverse of `log_colour`."""
    return light.exp() - _TOE


def rolled_off(image: Tensor) -> Tensor:
    """A picture brought into 0..1 as a camera does it: highlights are compressed, not cut."""
    return image.clamp(0, _KNEE) + (1 - _KNEE) * ((image - _KNEE).clamp_min(0) / (1 - _KNEE)).tanh()
