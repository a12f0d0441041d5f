"""The loss terms that the stages share. Masks are [1, 1, H, W] in 0..1, of any size."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging.filters import mean_within, resize, size_of


def pixel_loss(image: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    """Mean squared error between [1, 3, H, W] pictures, in the generator's range of -1..1."""
    return 4 * mean_within((image - wanted).square(), resize(mask, size_of(image))).mean()


def perceptual_loss(features: Sequence[Tensor], wanted: Sequence[Tensor], mask: Tensor) -> Tensor:
    """LPIPS inside a mask, from two lists of `Perceptual` features."""
    distances = [(ours - theirs).square().sum(1, keepdim=True) for ours, theirs in zip(features, wanted, strict=True)]
    return torch.stack([mean_within(distance, resize(mask, size_of(distance))) for distance in distances]).sum()


def label_loss(logits: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy of [1, C, H, W] logits against probabilities of that shape."""
    return mean_within(F.cross_entropy(logits, wanted, reduction="none")[:, None], resize(mask, size_of(logits))).sum()


def grams(features: Sequence[Tensor], regions: Tensor) -> list[Tensor]:
    """For each [1, C, h, w] layer, the [R, C, C] Gram matrices of [1, R, H, W] region masks."""
    matrices = []
    for layer in features:
        weights = resize(regions, size_of(layer))[0].flatten(1)
        vectors = layer[0].flatten(1)
        matrices.append((vectors * (weights / weights.sum(1, keepdim=True).clamp_min(1))[:, None]) @ vectors.T)
    return matrices


def style_loss(matrices: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    """Squared distance between two lists of Gram matrices, relative to their size."""
    pairs = zip(matrices, wanted, strict=True)
    return torch.stack(
        [(a - b).square().sum() / (a.detach().square() + b.square()).sum().add(1e-12) for a, b in pairs]
    ).mean()


def pose_loss(points: Tensor, wanted: Tensor) -> Tensor:
    """Mean squared distance between [1, N, 2] landmarks, in units of 8 canvas pixels."""
    return (points - wanted).square().sum(2).mean() / 64
