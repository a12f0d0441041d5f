"""Gives hair the light and focus of another photo."""

import torch
from torch import Tensor

from .. import canvas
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
_FAIREST, _BURNT = 0.78, 1.5  # a brighter face is overexposed, and by more than shows, since it burns out
_GLOSS = 0.9  # the share of the brightest lock that is not a glint
_RESAMPLING = 1.2  # makes up for the detail that warping and pasting lose


def sharpness(eyes: Tensor) -> Tensor:
    """[1, 1, 1, 1]: the finest detail of a [1, 3, H, W] picture of the window `EYES`, against the next coarser."""
    grey = eyes.mean(1, keepdim=True)
    soft = blur(grey, 1)
    fine, coarse = (band.square().mean((2, 3), keepdim=True) for band in (grey - soft, soft - blur(grey, 2.5)))
    return (fine / (coarse + 1e-8)).sqrt() + 0.01


def measure_light(meter: Meter, photo: Photo, to_photo: Tensor, image: Tensor, inside: Tensor, labels: Tensor) -> Light:
    """From a photo, and the maps that `to_photo` gives of it."""
    image = convert(image, photo.profile, None)
    values = image[0, :, ::2, ::2][:, inside[0, 0, ::2, ::2] > 0]
    grey = values.mean(0)
    black = values[:, grey <= grey.quantile(0.002)].mean(1)
    colourful = smoothstep(chroma(canvas.crop_of(image)).mean(), 0.003, 0.015)
    small = resize_labels(WINDOW.of(labels), WINDOW.size(PIXELS_PER_CELL))
    gain = meter(WINDOW.of(image, PIXELS_PER_CELL), small, WINDOW.of(inside, PIXELS_PER_CELL))
    skin = mean_within(image.mean(1, keepdim=True), among(labels, Label.SKIN))
    gain = gain + _BURNT * (skin / _FAIREST).clamp_min(1).log()
    # Hair gives back no more light than it gets, however dark a mannequin's face is.
    brightest = (blur(image, 2) * erode(among(labels, Label.HAIR), 6)).amax((2, 3), keepdim=True)
    gain = gain.mean().lerp(gain, colourful).maximum((_GLOSS * brightest + 1e-3).log())
    sharp = sharpness(window_of(photo, to_photo, EYES, _FOCUS_SCALE, image.device))
    return Light(*(part.view(1, -1, 1, 1) for part in (black, gain, slope_of(image, labels), colourful, sharp)))


def _beyond(value: Tensor, slack: float) -> Tensor:
    return value - value.clamp(-slack, slack)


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


def relight(colour: Tensor, alpha: Tensor, per_cell: int, old: Light, new: Light, strength: float) -> Tensor:
    """[1, 3, H, W] hair of opacity `alpha`, with another photo's exposure, white balance and black level."""
    colour = colour * (-strength * old.gain).exp()
    colour = colour * (_BLACKEST / mean_within(colour.mean(1, keepdim=True), alpha).clamp(0.04, _BLACKEST)) ** strength
    colour = colour - min(strength, 1) * _sky_light(colour, alpha, per_cell)
    gain = (strength * new.gain).exp()
    lift = strength * 0.8 * _beyond(new.black.mean().clamp_max(0.15) - old.black.mean().clamp_max(0.25), 0.05)
    colour = colour * (gain - lift) + lift
    return colour.lerp(colour.mean(1, keepdim=True), (strength * (1 - new.colourful)).clamp(0, 1)).clamp_(0, 1)


def refocus(layer: Tensor, times: Tensor, per_cell: int) -> Tensor:
    """A [1, C, H, W] layer, for a photo that is `times` as sharp as its own."""
    gain = (_RESAMPLING * times).clamp(0.2, 1.5)
    return blur(layer, per_cell / _FOCUS_SCALE).lerp_(layer, gain)
