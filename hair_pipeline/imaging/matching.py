"""Lays one picture on another that shows much the same, and gives it that one's colours."""

import torch
from torch import Tensor

from . import affine
from .filters import blur, energy, mean_within, size_of

_BLURS = (4, 4, 2, 2, 1.4, 1.4, 1.4)  # pixels, at each step


def fitted_map(points: Tensor, onto: Tensor) -> Tensor:
    """The [2, 3] affine map that takes [N, 2] points nearest to others."""
    return _solved(torch.cat([points, torch.ones_like(points[:, :1])], 1), onto, torch.ones(len(points))).T


def _solved(inputs: Tensor, outputs: Tensor, weight: Tensor) -> Tensor:
    """Weighted least squares from [N, I] to [N, O], as [I, O] on the CPU. What the inputs leave open is zero."""
    inputs, outputs, weight = (part.cpu().double() for part in (inputs, outputs, weight))
    weighted = inputs.T * weight
    return torch.linalg.solve(weighted @ inputs + 1e-6 * torch.eye(len(weighted)), weighted @ outputs).float()


def _alike(error: Tensor, weight: Tensor) -> Tensor:
    """A [1, 1, H, W] weight, less where a [1, C, H, W] error is far above the usual: those parts were redrawn."""
    size = blur(energy(error), 3).sqrt() + 0.01
    return weight / (1 + (size / (2 * mean_within(size.log(), weight).exp())) ** 4)


def registered(picture: Tensor, matrix: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """A better [2, 3] map from the [1, 3, h, w] picture `wanted` to a [1, 3, H, W] `picture`, by Gauss-Newton steps.

    Only pixels that the [1, 1, h, w] `weight` picks are compared.
    """
    size, device = size_of(wanted), wanted.device
    y, x = torch.meshgrid(*(torch.arange(side, device=device) + 0.5 for side in size), indexing="ij")
    for sigma in _BLURS:
        pair = affine.pull(picture, matrix, size, device=device), wanted
        found, aim = (blur(one.mean(1, keepdim=True), sigma) for one in pair)
        known = weight * affine.coverage(matrix, size, size_of(picture), device)
        known = _alike(recoloured(found, found, aim, known) - aim, known)
        down, across = torch.gradient(found[0, 0])
        moves = [slope * factor for slope in (across, down) for factor in (x, y, 1)]
        terms = torch.stack([*moves, found[0, 0], torch.ones_like(x)], 2).flatten(0, 1)
        step = _solved(terms, (aim - found).view(-1, 1), known.flatten())[:6].view(2, 3)
        matrix = affine.compose(matrix, torch.eye(2, 3) + step)
    return matrix


def recoloured(picture: Tensor, found: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    """A [1, C, H, W] picture under the gains and offsets that take `found` to `wanted`, both [1, C, h, w]."""
    known = weight
    for _ in range(3):
        theirs, ours = mean_within(found, known), mean_within(wanted, known)
        # A flat patch says nothing of the gain, which then stays 1.
        shared, own = (mean_within((found - theirs) * one, known) + 1e-5 for one in (wanted - ours, found - theirs))
        gain, offset = shared / own, ours - theirs * shared / own
        known = _alike(found * gain + offset - wanted, weight)
    return picture * gain + offset
