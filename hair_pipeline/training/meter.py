"""Trains the meter: photos are lit and graded anew, and given other skin, clothes and walls, which are no light."""

import torch
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, degrade, jitter, pattern, uniform
from ..fitting.loop import train
from ..hair.side_light import across
from ..imaging.colour import hazy, rolled_off
from ..imaging.filters import blur, dilate, erode, mean_within, smoothstep
from ..labels import FLESH, Label, among
from ..networks.meter import PIXELS_PER_CELL, WINDOW, Meter, Reading
from ..values import Progress

_STEP = canvas.CELL / PIXELS_PER_CELL
_MELANIN = (0.85, 1.0, 1.1)  # what it takes of red, green and blue
_BATCH = 24


def _other_things(photo: Tensor, labels: Tensor) -> Tensor:
    """Darker or ruddier skin with its gloss left on, dyed clothes, and another background."""
    skin = blur(among(labels, *FLESH, Label.FEATURE), 0.8)
    tone = mean_within(photo, among(labels, Label.SKIN) + 1e-6)
    whites = smoothstep(photo[:, 2:] / (photo[:, :1] + 0.02) - tone[:, 2:] / (tone[:, :1] + 0.02), 0.04, 0.2)
    darker = uniform(photo, -0.08, 0.7) * chance(photo, 0.3) * smoothstep(tone[:, :1], 0.45, 0.65)
    tan = darker * photo.new_tensor(_MELANIN)[:, None, None] + uniform(photo, -0.025, 0.025, 3)
    photo = photo * (-tan * skin * (1 - 0.7 * whites * dilate(among(labels, Label.FEATURE), 1))).exp()
    clothes, wall = (blur(erode(among(labels, part), 1), 0.8) for part in (Label.CLOTHES, Label.BACKGROUND))
    for part in (clothes, wall):
        paint = uniform(photo, -1.5, 0.2) * chance(photo, 0.5) + uniform(photo, -0.4, 0, 3) * chance(photo, 0.6)
        photo = photo * (paint * part * chance(photo, 0.35)).exp()
    photo = photo.lerp(uniform(photo, 0.85, 1.1).clamp_max(1), wall * chance(photo, 0.15))  # a studio's white
    return photo.lerp(pattern(photo).lerp(photo.roll(1, 0).flip(2), chance(photo, 0.4)), wall * chance(photo, 0.25))


def _light(like: Tensor) -> tuple[Reading, Tensor]:
    """What the meter must read, and a slope that it must see past. Often none, so that a usual photo reads so."""
    warmth, green = uniform(like, -0.28, 0.28) * chance(like, 0.7), 0.03 * torch.randn_like(like[:, :1, :1, :1])
    tint = torch.cat([warmth, 0.25 * warmth + green, -1.25 * warmth], 1) + uniform(like, -0.3, 0.3, 3) * chance(
        like, 0.08
    )
    level = uniform(like, -0.75, 0.12) * chance(like, 0.7) - tint.amax(1, keepdim=True) * uniform(like, 0, 1)
    level = level.lerp(uniform(like, 0, 0.45), chance(like, 0.15))
    haze = uniform(like, 0.02, 0.26) * (tint * uniform(like, 0, 2) + uniform(like, -0.15, 0.15, 3)).exp()
    saturation = 1 - uniform(like, 0.1, 0.7) * chance(like, 0.15)
    changed = chance(like, 0.8)
    reading = Reading((level + tint) * changed, haze * chance(like, 0.3) * changed, saturation**changed)
    return reading, uniform(like, -1.4, 1.4) * chance(like, 0.35) * changed


def _lit(photo: Tensor, labels: Tensor, light: Tensor) -> Tensor:
    """In real photos, what is burnt out stays white, and the background often has a light of its own."""
    burnt = smoothstep(photo.mean(1, keepdim=True), 0.6, 1) * chance(photo, 0.5)
    elsewhere = blur(among(labels, Label.BACKGROUND), 1) * chance(photo, 0.35) * uniform(photo, 0.3, 1)
    lit = photo * (light * (1 - burnt) * (1 - elsewhere)).exp()
    return lit.clamp_max(1).lerp(rolled_off(lit).maximum(photo.minimum(lit)), chance(photo, 0.7))


def train_meter(meter: Meter, photos: Tensor, minutes: float, progress: Progress) -> Meter:
    """`photos` are as the joiner's. Dark skin is rare in them, so it is drawn more often."""
    tones = [mean_within(part[:, :1] / 255, among(part[:, 3:4], Label.SKIN) + 1e-6) for part in photos.split(64)]
    odds = 1 + 3 * smoothstep(torch.cat(tones).flatten(), 0.68, 0.5)
    here = WINDOW.positions(PIXELS_PER_CELL, photos.device)
    middle = here.mean((2, 3), keepdim=True)

    def loss() -> Tensor:
        with torch.no_grad():
            batch = photos[odds.multinomial(_BATCH, replacement=True)].float()
            at = jitter(batch, WINDOW.size(PIXELS_PER_CELL), (0.9 / _STEP, 1.1 / _STEP), 0.15, 12, middle)
            labels, inside = canvas.sample(batch[:, 3:], at, "nearest").split(1, 1)
            photo = _other_things(canvas.sample(batch[:, :3], at) / 255, labels)
            grey = photo.mean(1, keepdim=True)
            wanted, slope = _light(photo)
            wanted = wanted._replace(saturation=wanted.saturation * chance(photo, 0.97))
            photo = grey.lerp(photo, uniform(photo, 0.8, 1.2) * wanted.saturation).clamp(0, 1)
            photo = _lit(photo ** uniform(photo, 0.88, 1.15), labels, wanted.gain + slope * across(here))
            photo = degrade(hazy(photo, wanted.haze))
        gain, haze, saturation = map(torch.sub, meter(photo, labels, inside), wanted, strict=True)
        level = gain.mean(1, keepdim=True)
        parts = (level, 4 * (gain - level), 4 * haze, saturation)
        return 3 * torch.stack([(part.square() + 0.01).sqrt().mean() for part in parts]).sum()

    train(meter, loss, minutes, 1.5e-3, "Training the meter", progress)
    return meter
