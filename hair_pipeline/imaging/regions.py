"""Regions of a mask: connected ones, and SLIC ones that can be followed from one picture to the next."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from .filters import blur, resize

REGIONS = 5
_SIDE = 32  # regions are found on this grid, where the paper's blur of 5 pixels in 256 is 0.6
_COMPACTNESS = 0.2  # the paper's 20, for colours in 0..1 rather than 0..100


def joined(mask: Tensor, seeds: Tensor) -> Tensor:
    """The connected parts of a mask that hold a seed. Both are [1, 1, H, W] of zeros and ones."""
    parts, _ = ndimage.label(mask[0, 0].cpu().numpy(), np.ones((3, 3)))
    touched = parts[seeds[0, 0].cpu().numpy() > 0]
    return torch.from_numpy(np.isin(parts, touched[touched > 0])).to(mask)[None, None]


def largest(mask: Tensor) -> Tensor:
    """The largest connected part of a [1, 1, H, W] mask of zeros and ones."""
    parts = torch.from_numpy(ndimage.label(mask.cpu().numpy())[0]).to(mask.device)
    sizes = parts.flatten().bincount(mask.flatten())
    return mask * (parts == sizes.argmax())


def slic(image: Tensor, mask: Tensor, centres: Tensor | None = None, rounds: int = 3) -> tuple[Tensor, Tensor]:
    """Cut the masked part of a square [1, 3, S, S] picture into regions: [1, REGIONS, 32, 32] masks, and centres.

    Given an earlier call's [REGIONS, 5] centres, each region grows from the centre nearest to it and keeps its number.
    """
    weight = resize(mask, (_SIDE, _SIDE)).flatten()
    spacing = (weight.sum() / REGIONS).sqrt().clamp_min(1)
    steps = torch.arange(_SIDE, device=image.device, dtype=image.dtype)
    place = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1).T
    points = torch.cat([blur(resize(image, (_SIDE, _SIDE)), 0.6)[0].flatten(1).T, place], 1)
    scale = F.pad((_COMPACTNESS / spacing).expand(2), (3, 0), value=1)
    if centres is None:  # evenly spread around the face
        order = (place[:, 0] - _SIDE / 2).atan2(_SIDE / 2 - place[:, 1]).argsort()
        shares = (torch.arange(REGIONS, device=image.device) + 0.5) / REGIONS * weight.sum()
        centres = points[order[(weight[order].cumsum(0) < shares[:, None]).sum(1).clamp_max(len(order) - 1)]]
    numbers = torch.arange(REGIONS, device=image.device)[:, None]
    for _ in range(rounds):
        nearest = ((points - centres[:, None]) * scale).square().sum(2).argmin(0)
        members = (nearest == numbers) * weight
        centres = (members @ points + 0.01 * centres) / (members.sum(1, keepdim=True) + 0.01)
    return members.view(1, REGIONS, _SIDE, _SIDE), centres
