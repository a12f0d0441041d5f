"""Guesses how hair goes on where the photo's frame cuts it off."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from .. import canvas
from ..labels import Label

_RADIUS = 85.0  # canvas pixels: hair that is cut at the top or side goes on along an arc like a head's
_HIGHEST = 26.0  # of that arc, unless it is very long
_FALL = 13.0  # hair that is cut at the bottom goes on for this x sqrt(distance from its edge)


def complete_labels(labels: Tensor, inside: Tensor) -> Tensor:
    """[1, 1, h, w] labels of the canvas with hair added where `inside` is 0.

    Each stretch of hair along the frame gets a cap: a low one on the crown and sides, a long one below.
    """
    step = canvas.WIDTH / labels.shape[-1]
    within = ndimage.binary_erosion(inside[0, 0].cpu().numpy() > 0.5, iterations=round(4 / step), border_value=1)
    hair = ndimage.binary_dilation((labels[0, 0] == Label.HAIR).cpu().numpy(), iterations=round(4 / step))
    edge = within & ~ndimage.binary_erosion(within, np.ones((3, 3)), border_value=1)
    if not (edge & hair).any():
        return labels
    beyond, (rows, columns) = ndimage.distance_transform_edt(~within, step, return_indices=True)
    along = ndimage.distance_transform_edt(hair | ~edge, step).clip(max=canvas.CROP / 2)
    stretches, count = ndimage.label(edge & hair, np.ones((3, 3)))
    half = np.append(0, ndimage.maximum(along, stretches, range(1, count + 1)))[stretches]
    highest = np.maximum(_HIGHEST, 0.3 * half)
    arc = highest * np.tanh(half**2 / (2 * _RADIUS * highest)) * (1 - (1 - along / half.clip(min=1)) ** 2) + 2
    dome, fall = ((depth * (edge & hair))[rows, columns] for depth in (arc, _FALL * np.sqrt(along)))
    downward = ((np.arange(len(hair))[:, None] - rows) * step / beyond.clip(min=1e-6)).clip(min=0) ** 4
    reach = ndimage.gaussian_filter(dome + (fall - dome) * downward - beyond, 4 / step)
    added = torch.from_numpy((reach > 0) & ~within).to(labels.device)
    return labels.masked_fill(added, Label.HAIR)
