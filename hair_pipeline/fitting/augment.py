"""Random changes to training batches. Pictures are [B, C, H, W] in 0..1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import canvas
from ..imaging.filters import Size, blur, resize, size_of, smoothstep


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """[B, channels, 1, 1] random values, one set for each picture of `like`."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def chance(like: Tensor, probability: float) -> Tensor:
    return (uniform(like, 0, 1) < probability).float()


def clouds(like: Tensor, channels: int, cells: int) -> Tensor:
    """Smooth normal noise of the size of `like`, with about `cells` bumps across."""
    return resize(torch.randn(len(like), channels, cells, cells, device=like.device), size_of(like), sharp=True)


def jitter(
    like: Tensor, size: Size, zoom: tuple[float, float], roll: float, shift: float, centre: Tensor | None = None
) -> Tensor:
    """[B, 2, *size] canvas positions of a randomly zoomed, rolled, shifted and mirrored window.

    Its middle lies near `centre`, [B, 2, 1, 1], by default the middle of the canvas.
    """
    ys, xs = (torch.arange(length, device=like.device) + 0.5 - length / 2 for length in size)
    x, y = xs * (1 - 2 * chance(like, 0.5)), ys[:, None]
    angle, scale = uniform(like, -roll, roll), 1 / uniform(like, *zoom)
    at = torch.cat([angle.cos() * x - angle.sin() * y, angle.sin() * x + angle.cos() * y], 1) * scale
    if centre is None:
        centre = canvas.positions((1, 1), like.device)
    return at + centre + uniform(like, -shift, shift, 2)


def often_mirrored(pictures: list[Tensor]) -> list[Tensor]:
    """All of them or none, at even odds."""
    return [picture.flip(3) for picture in pictures] if torch.rand(()) < 0.5 else pictures


def relight(image: Tensor, strength: float = 1) -> Tensor:
    """Another exposure, contrast, white balance and saturation."""
    grey = image.mean(1, keepdim=True)
    saturation = (1 + strength * uniform(image, -0.4, 0.3)) * (1 - chance(image, 0.05 * strength))
    image = (grey + (image - grey) * saturation).clamp(1e-4, 1) ** (strength * uniform(image, -0.4, 0.5)).exp()
    gain = uniform(image, -0.35, 0.15) + uniform(image, -0.1, 0.1, 3) - chance(image, 0.15) * uniform(image, 0, 0.9)
    return (image * (strength * gain).exp()).clamp(0, 1)


def pattern(like: Tensor) -> Tensor:
    """Something like a backdrop or a fabric: plain, shaded, mottled, striped or checked."""
    first, second = (uniform(like, 0, 1).lerp(uniform(like, 0, 1, 3), uniform(like, 0, 0.8)) for _ in range(2))
    at = jitter(like, size_of(like), (1, 1), 3.2, 0) + 3 * clouds(like, 2, 6)
    waves = (at * uniform(like, -2.8, -0.2).exp()).sin().mul(4).add(uniform(like, -3, 3)).sigmoid()
    stripes = waves[:, :1].lerp(waves.mean(1, keepdim=True), chance(like, 0.5))
    mottle = (clouds(like, 1, int(torch.randint(4, 60, ()))) * uniform(like, 0.5, 6)).sigmoid()
    mix = stripes.lerp(mottle, chance(like, 0.5)) * chance(like, 0.5) * uniform(like, 0.1, 1)
    return (first.lerp(second, mix) * (1 + uniform(like, 0, 0.1) * clouds(like, 1, 3))).clamp(0, 1)


def backdrop(like: Tensor, others: Tensor, hair: Tensor) -> Tensor:
    """Patterns and blurred pieces of other canvases, often close to the [B, 3, 1, 1] colour of the hair."""
    spot = like.new_tensor(canvas.CENTRE)[:, None, None] + uniform(like, -100, 100, 2)
    real = resize(canvas.sample(others, jitter(like, (140, 140), (0.7, 2), 3.2, 0, spot)), size_of(like))
    drawn = (
        pattern(like)
        .lerp(blur(real, 6), chance(like, 0.5))
        .lerp(pattern(like), smoothstep(clouds(like, 1, 7), 0.6, 0.66))
    )
    drawn = drawn.lerp(blur(drawn, 5), chance(like, 0.5))
    return drawn.lerp(
        hair,
        chance(like, 0.4) * smoothstep(clouds(like, 1, 9) + uniform(like, -1, 2), -0.3, 0.3) * uniform(like, 0.5, 1),
    )


def degrade(image: Tensor) -> Tensor:
    """Sometimes soft, sometimes noisy."""
    image = image.lerp(blur(image, 1.2), chance(image, 0.25))
    return (image + torch.randn_like(image) * uniform(image, 0, 0.03) * chance(image, 0.3)).clamp(0, 1)


def masked_cross_entropy(logits: Tensor, labels: Tensor, weight: Tensor) -> Tensor:
    """Of [B, C, H, W] logits against [B, 1, H, W] labels, as a mean weighted by `weight`."""
    losses = F.cross_entropy(logits.float(), labels[:, 0].long(), reduction="none")
    return (losses * weight[:, 0]).sum() / weight.sum().clamp_min(1)


def partial_cross_entropy(logits: Tensor, allowed: Tensor, weight: Tensor) -> Tensor:
    """The same where a pixel's label is only known to be among those that [B, C, H, W] `allowed` marks, up to 1."""
    losses = -(logits.float().softmax(1) * allowed).sum(1, keepdim=True).add(1e-6).log()
    return (losses * weight).sum() / weight.sum().clamp_min(1)
