"""Trains the joiner: a real photo's own hair is laid back on in another light and without its shadow."""

import torch
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, jitter, relight, uniform
from ..fitting.loop import train
from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur, blur_within, dilate, erode, mean_within, resize, resize_labels, smoothstep, spread
from ..labels import FLESH, Label, among
from ..networks.joiner import PIXELS_PER_CELL, Joiner
from ..networks.layers import reduced_precision
from ..values import Progress
from .corpus import Corpus

_SIZE = (canvas.CELLS[0] * PIXELS_PER_CELL, canvas.CELLS[1] * PIXELS_PER_CELL)
_STEP = canvas.CELL // PIXELS_PER_CELL
_WINDOW = (144, 144)
_BATCH = 10


def photos_of(corpus: Corpus) -> Tensor:
    """[N, 5, h, w] uint8 at the joiner's size: RGB, labels and where the photo reaches, of those with hair."""
    rows = zip(corpus.images.split(1), corpus.labels.split(1), corpus.inside.split(1), strict=True)
    return torch.cat(
        [
            torch.cat([resize(image.float(), _SIZE).round().byte(), *(resize_labels(x.byte(), _SIZE) for x in maps)], 1)
            for image, *maps in rows
            if (maps[0] == Label.HAIR).sum() > 2000
        ]
    )


def _in_another_light(light: Tensor, alpha: Tensor) -> Tensor:
    """[B, 3, h, w] hair, from its logarithm: shaded, tinted and graded otherwise, and without the light on its rim."""
    inner = erode(alpha, 2) + 0.01 * alpha
    broad, near = spread(light, inner, 4.5), blur_within(light, alpha + 1e-3, 1.5)
    rim = (
        (spread(light, inner, 1.5) - near) * smoothstep(blur(alpha, 2), 0.95, 0.7) * uniform(alpha, 0, 1.5).clamp_max(1)
    )
    mean = mean_within(broad, alpha)
    shading = spread(light, inner, 14) - mean  # which side the light comes from
    shading = (
        broad - mean - shading * uniform(alpha, 0, 1.4).clamp_max(1) + uniform(alpha, 0, 0.3) * clouds(alpha, 1, 4)
    )
    shading = shading * uniform(alpha, 0.4, 1.2) + uniform(alpha, 0, 0.15) * clouds(alpha, 1, 10)
    tint = uniform(alpha, 0, 0.1) * (clouds(alpha, 3, 1) + 0.7 * clouds(alpha, 3, 5)) + 0.18 * clouds(alpha, 1, 1)
    detail = (light + rim - broad) * (0.25 * clouds(alpha, 1, 1)).exp()
    flare = uniform(alpha, 0, 0.035) * (clouds(alpha, 1, 1) + 0.5 * clouds(alpha, 3, 1))
    return (from_log(mean + shading + tint + detail) + flare).clamp(0, 1)


def _without_shadow(light: Tensor, alpha: Tensor, labels: Tensor, inside: Tensor) -> Tensor:
    """The logarithm of a picture, in which skin and clothes near the hair are lit as those farther off are."""
    near = smoothstep(blur(alpha, 4), 0.02, 0.2)
    for surface in (among(labels, Label.SKIN, Label.NECK, Label.EAR), among(labels, Label.CLOTHES)):
        shown = surface * inside * (1 - dilate(alpha, 1))
        lacking = spread(light, shown * (1.001 - near), 4) - blur_within(light, shown + 1e-4, 1.5)
        light = light + lacking.clamp(-0.1, 0.7) * near * surface * uniform(alpha, 0.2, 1.3).clamp_max(1)
    return light


def train_joiner(joiner: Joiner, photos: Tensor, minutes: float, progress: Progress) -> Joiner:
    def loss() -> Tensor:
        with torch.no_grad():
            batch = photos[torch.randint(len(photos), (_BATCH,), device=photos.device)].float()
            centre = batch.new_tensor(canvas.CENTRE)[:, None, None]
            at = jitter(batch, _WINDOW, (0.85 / _STEP, 1.1 / _STEP), 0.15, 20, centre)
            labels, inside = canvas.sample(batch[:, 3:], at, "nearest").split(1, 1)
            side = (uniform(batch, 0, 0.3) * clouds(labels, 1, 2)).exp()
            photo = relight(canvas.sample(batch[:, :3], at) / 255 * side, 0.8)
            photo = photo.lerp(uniform(batch, 0.7, 1, 3), chance(batch, 0.3) * uniform(batch, 0, 0.15))  # faded blacks
            alpha, light = blur(among(labels, Label.HAIR), 0.6), log_colour(photo)
            hair, under = _in_another_light(light, alpha), _without_shadow(light, alpha, labels, inside)
            weight = inside * (0.1 + blur(dilate(alpha, 4), 2) * (1 + among(labels, *FLESH)))
        with reduced_precision(photos.device):
            lighting = joiner(from_log(under).lerp(hair, alpha), alpha, labels, inside)
        joined = from_log(under + lighting.shadow).lerp(lighting.lit(hair, alpha), alpha)
        error = (joined - photo) / (blur(photo, 2).mean(1, keepdim=True) + 0.25)
        error = error + 2 * (error - error.mean(1, keepdim=True))  # the eye is strict about hue
        return 10 * mean_within((error.square() + 1e-3).sqrt(), weight).mean()

    train(joiner, loss, minutes, 2e-3, "Training the joiner", progress)
    return joiner
