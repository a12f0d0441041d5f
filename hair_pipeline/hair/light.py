"""Gives hair the light and focus of another photo."""

import torch
from torch import Tensor

from .. import canvas
from ..imaging.colour import dehazed, hazy, log_colour
from ..imaging.filters import blur, chroma, erode, mean_within, resize, resize_labels, size_of, smoothstep, spread
from ..io.profiles import convert
from ..labels import Label, among
from ..lifting import window_of
from ..networks.meter import PIXELS_PER_CELL, WINDOW, Meter
from ..values import Light, Photo
from ..window import Window
from .side_light import slope_of

EYES = Window(24, 28, 31, 42)
_FOCUS_SCALE = 16  # pixels to a cell at which sharpness is measured
_DYED = (0.04, 0.06)  # how vivid a colour that no pigment gives must be to count as dye. Black hair mirrors the sky
_DARK = (0.42, 0.32)  # fairer hair than this keeps its tints: a pastel dye is no more vivid than the sky
_BLACKEST = 0.085  # the mean level of black hair in a usual photo. Any that is darker was underexposed
_BROWN, _DOUBT = 0.3, 0.7  # the logarithm of red over blue in dull brown hair, and the share of it that is kept
_NOISE = (0.13, 0.05, 0.12)  # in exposure, haze and saturation: how far studio photos of different people read apart
_HAZIEST = 0.4
_DULLEST = 0.6  # a reference's saturation is restored from this at most: the rest would be noise
_GLOSS = 0.9  # the share of the brightest lock that is not a glint
_RESAMPLING = 1.2  # makes up for the detail that warping and pasting lose


def sharpness(eyes: Tensor) -> Tensor:
    """[1, 1, 1, 1]: the finest detail of a [1, 3, H, W] picture of the window `EYES`, against the next coarser."""
    grey = eyes.mean(1, keepdim=True)
    soft = blur(grey, 1)
    fine, coarse = (band.square().mean((2, 3), keepdim=True) for band in (grey - soft, soft - blur(grey, 2.5)))
    return (fine / (coarse + 1e-8)).sqrt() + 0.01


def _believed(reading: Tensor, noise: float) -> Tensor:
    """A [1, C, 1, 1] reading, whose mean counts for little where it is within the meter's `noise`."""
    level = reading.mean()
    return reading - level * noise**2 / (level.square() + noise**2)


def measure_light(meter: Meter, photo: Photo, to_photo: Tensor, image: Tensor, inside: Tensor, labels: Tensor) -> Light:
    """From a photo, and the maps that `to_photo` gives of it."""
    image = convert(image, photo.profile, None)
    colourful = smoothstep(chroma(canvas.crop_of(image)).mean(), 0.003, 0.015)
    small = resize_labels(WINDOW.of(labels), WINDOW.size(PIXELS_PER_CELL))
    gain, haze, saturation = meter(WINDOW.of(image, PIXELS_PER_CELL), small, WINDOW.of(inside, PIXELS_PER_CELL))
    gain, haze, dullness = map(_believed, (gain, haze, 1 - saturation), _NOISE, strict=True)
    black, colourful = haze.mean().lerp(haze, colourful).clamp(0, _HAZIEST), colourful * (1 - dullness.clamp(0, 1))
    # Hair gives back no more light than it gets, however dark a mannequin's face is.
    brightest = (blur(image, 2) * erode(among(labels, Label.HAIR), 6)).amax((2, 3), keepdim=True)
    gain = gain.mean().lerp(gain, colourful).maximum((_GLOSS * brightest + 1e-3).log())
    sharp = sharpness(window_of(photo, to_photo, EYES, _FOCUS_SCALE, image.device))
    return Light(*(part.view(1, -1, 1, 1) for part in (black, gain, slope_of(image, labels), colourful, sharp)))


def _sky_light(colour: Tensor, alpha: Tensor, per_cell: int) -> Tensor:
    """The part of dark [1, 3, H, W] hair's broad colour that no pigment gives, unless it is strong enough to be dye.

    Melanin takes more blue than green, and more green than red.
    """
    small = resize(torch.cat([colour, alpha], 1), (colour.shape[2] * 2 // per_cell, colour.shape[3] * 2 // per_cell))
    broad = spread(small[:, :3], small[:, 3:] + 1e-4, 1)
    red, green, blue = broad.split(1, 1)
    warmth = (red - blue).clamp_min(0)
    natural = torch.cat([warmth, (green - blue).maximum(0.2 * warmth).minimum(0.6 * warmth), 0 * blue], 1)
    foreign = broad - natural
    foreign = foreign - foreign.mean(1, keepdim=True)
    dyed = smoothstep(mean_within(chroma(foreign) * (0.25 + broad.amax(1, keepdim=True)), small[:, 3:]), *_DYED)
    dark = smoothstep(mean_within(broad.amax(1, keepdim=True), small[:, 3:]), *_DARK)
    return resize(foreign * dark * (1 - dyed), size_of(colour))


def _unlit(colour: Tensor, alpha: Tensor, light: Light, strength: float) -> Tensor:
    """[1, 3, H, W] hair under a usual photo's light.

    A cream wall and a warm lamp look alike. Brown hair is far commoner than grey, so it has the benefit of that doubt.
    """
    unlit = dehazed(colour, min(strength, 1) * light.black).mul_((-strength * light.gain).exp())
    seen, left = (log_colour(mean_within(one, alpha))[:, ::2].diff(dim=1).neg() for one in (colour, unlit))
    doubt = (seen.clamp_max(_BROWN) - left).clamp_min(0) * _DOUBT
    return unlit.mul_((doubt * unlit.new_tensor([0.5, 0, -0.5])[:, None, None]).exp())


def relight(colour: Tensor, alpha: Tensor, per_cell: int, old: Light, new: Light, strength: float) -> Tensor:
    """[1, 3, H, W] hair of opacity `alpha`, with another photo's exposure, white balance, haze and saturation."""
    colour = _unlit(colour, alpha, old, strength)
    colour = colour * (_BLACKEST / mean_within(colour.mean(1, keepdim=True), alpha).clamp(0.04, _BLACKEST)) ** strength
    colour = colour - min(strength, 1) * _sky_light(colour, alpha, per_cell)
    saturation = 1 + min(strength, 1) * (new.colourful / old.colourful.clamp_min(_DULLEST) - 1)
    return in_light(colour.mean(1, keepdim=True).lerp(colour, saturation), new, strength)


def in_light(colour: Tensor, light: Light, strength: float) -> Tensor:
    """A [1, 3, H, W] picture under a usual photo's light, with another's exposure, white balance and haze."""
    return hazy((colour * (strength * light.gain).exp()).clamp_(0, 1), min(strength, 1) * light.black)


def refocus(layer: Tensor, times: Tensor, per_cell: int) -> Tensor:
    """A [1, C, H, W] layer, for a photo that is `times` as sharp as its own."""
    gain = (_RESAMPLING * times).clamp(0.2, 1.5)
    return blur(layer, per_cell / _FOCUS_SCALE).lerp_(layer, gain)
