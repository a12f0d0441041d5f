"""Makes real photos look pasted up. Pictures are [B, C, H, W] in 0..1, at the finisher's resolution."""

import torch
from torch import Tensor

from .. import canvas
from ..fitting.augment import chance, clouds, uniform
from ..imaging.colour import from_log, log_colour
from ..imaging.filters import blur, blur_within, dilate, energy, erode, mean_within, resize, size_of, smoothstep, spread


def _somewhere(like: Tensor, probability: float, cells: int = 6, share: tuple[float, float] = (-0.5, 2)) -> Tensor:
    return chance(like, probability) * smoothstep(clouds(like, 1, cells) + uniform(like, *share), -0.4, 0.4)


def _moved(picture: Tensor, by: Tensor) -> Tensor:
    """A square picture, read [B, 2, H, W] of its pixels away."""
    here = canvas.positions(size_of(picture), picture.device)
    return canvas.sample(picture, here + by * (canvas.WIDTH / picture.shape[3]), "bicubic")


def _patched(light: Tensor, hair: Tensor) -> Tensor:
    """The logarithm of hair, of which parts are grown from patches, stretched, smeared or spotted."""
    broad = spread(light, hair + 1e-4, 8)
    detail = (light - broad) * hair
    jumps = torch.nn.functional.interpolate(9 * torch.randn_like(light[:, :2, :9, :9]), size_of(light))
    detail = detail.lerp(_moved(detail, jumps), _somewhere(hair, 0.35, 5, (-1.5, 0.3)) * blur(erode(hair, 8), 3))
    detail = _moved(detail, 3 * clouds(hair, 2, 14) * _somewhere(hair, 0.3, 5, (-1, 0.5)) * blur(erode(hair, 6), 3))
    detail = detail.lerp(blur(detail, 1.4), _somewhere(hair, 0.4, 6, (-1.2, 0.6)))
    specks = smoothstep(clouds(hair, 1, 50), 1.7, 2.2) * _somewhere(hair, 0.2, 6, (-1.5, -0.5))
    return light.lerp(broad + detail + specks * uniform(hair, -1.5, 0.5), hair)


def pasted_on(photo: Tensor, hair: Tensor, flesh: Tensor, spared: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Full hair up to a tidy edge, on a plate that is painted. Also gives that hair's mask and the painted one."""
    soft = blur(hair, 6)
    inward = torch.cat(torch.gradient(soft, dim=(3, 2)), 1)
    inward = inward / (energy(inward).sqrt() + 0.02)
    wobble = clouds(hair, 2, 16) * uniform(hair, -0.5, 2) + inward * (uniform(hair, -1, 2.5) + clouds(hair, 1, 6))
    tidy = _moved(blur(hair, 2.5).lerp(soft, uniform(hair, 0, 1)), wobble)
    alpha = smoothstep((tidy - 0.5) / uniform(hair, 0.05, 0.35), -1, 1) * (1 - spared)

    light, inner = log_colour(photo), erode(hair, 6) + 1e-4 * hair
    rim = smoothstep(soft, 0.97, 0.7)
    laid = _moved(_patched(light, hair), wobble * rim + inward * uniform(hair, 4, 12))
    laid = laid + (spread(light, inner, 5) - spread(laid, alpha + 1e-4, 4)) * rim
    laid = laid.lerp(blur(laid, 2), rim * _somewhere(hair, 0.4))
    laid = laid + rim * (0.15 * clouds(hair, 1, 7) + 0.04 * clouds(hair, 3, 7))

    painted = _somewhere(hair, 0.5, 5, (-1, 1)) * smoothstep(blur(hair, 14), 0.05, 0.2) * (1 - dilate(spared, 3))
    near = dilate(hair, 4).lerp(dilate(hair, 10), chance(hair, 0.6))
    known, skin = (1 - near) * (1 - spared), smoothstep(spread(flesh, erode(1 - hair, 1) + 1e-6, 1.5), 0.3, 0.7)
    plate = spread(light, known * (1 - skin) + 1e-6, 4).lerp(spread(light, known * skin + 1e-6, 4), skin)
    plate = plate + (light - blur(light, 1)).flip(2, 3).clamp(-0.02, 0.02) * uniform(hair, 0, 1)
    shade = -uniform(hair, -0.2, 0.6) * blur(alpha, 9) - uniform(hair, -0.3, 0.5) * blur(alpha, 2.5)
    gone = blur((near * _somewhere(hair, 0.95, share=(0, 2))).maximum(painted * skin), 2).maximum(dilate(hair, 1))
    under = light.lerp(plate + shade * (0.15 + 0.85 * skin), gone * (1 - spared))
    painted = painted.maximum(near * chance(hair, 0.6))
    return from_log(under).lerp(from_log(laid), alpha).clamp(0, 1), alpha, painted


def otherwise_lit(pasted: Tensor, hair: Tensor, photo: Tensor) -> Tensor:
    """Its hair has another photo's shading, gloss and focus, and the mean colour that it has in `photo`."""
    light, weight = log_colour(pasted), hair.square() + 1e-5
    small, where = (resize(part, (hair.shape[2] // 4, hair.shape[3] // 4)) for part in (light, weight))
    locks, sides = (resize(spread(small, where, sigma), size_of(hair)) for sigma in (2, 9))
    mean = mean_within(light, weight)
    shading = (sides - mean).mean(1, keepdim=True) * uniform(hair, -1.1, 0.1)
    shading = shading + uniform(hair, 0, 0.22) * clouds(hair, 1, 3) + uniform(hair, 0, 0.03) * clouds(hair, 3, 4)
    detail = light - locks
    fine = detail - blur_within(detail, weight, 1)
    detail = detail * (uniform(hair, -0.45, 0.3).exp() - 1) + fine * uniform(hair, -0.5, 0.6)
    shift = (locks - sides).mean(1, keepdim=True) * uniform(hair, -0.5, 0.2) + shading + detail
    lit = from_log(light + shift * hair * chance(hair, 0.8))
    lacking = log_colour(mean_within(photo, weight)) - log_colour(mean_within(lit, weight))
    return from_log(log_colour(lit) + lacking * hair).clamp(0, 1)
