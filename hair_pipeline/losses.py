"""The loss terms that the stages share. Masks are [B, 1, H, W] in 0..1, of any size. A batch's losses are summed."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging.filters import resize, size_of


def _within(errors: Tensor, mask: Tensor) -> Tensor:
    """The means of [B, C, h, w] errors inside the masks, summed."""
    mask = resize(mask, size_of(errors))
    return (errors * (mask / mask.sum((2, 3), keepdim=True).clamp_min(1e-6))).sum()


def pixel_loss(image: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    """Mean squared error between [B, 3, H, W] pictures, in the generator's range of -1..1."""
    return 4 / 3 * _within(F.mse_loss(image, wanted, reduction="none"), mask)


def perceptual_loss(features: Sequence[Tensor], wanted: Sequence[Tensor], mask: Tensor) -> Tensor:
    """LPIPS inside a mask, from two lists of `Perceptual` features."""
    errors = (F.mse_loss(ours, theirs, reduction="none") for ours, theirs in zip(features, wanted, strict=True))
    return torch.stack([_within(error.sum(1, keepdim=True), mask) for error in errors]).sum()


def label_loss(logits: Tensor, wanted: Tensor, mask: Tensor) -> Tensor:
    """Cross-entropy of [B, C, H, W] logits against probabilities of that shape."""
    return -_within(logits.log_softmax(1) * wanted, mask)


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
    return torch.stack([(a - b).square().sum() / (a.square() + b.square()).sum().add(1e-12) for a, b in pairs]).mean()


def pose_loss(points: Tensor, wanted: Tensor) -> Tensor:
    """Mean squared distance between [1, N, 2] landmarks, in units of 8 canvas pixels."""
    return (points - wanted).square().sum(2).mean() / 64
