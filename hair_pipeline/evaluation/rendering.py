"""What Barbershop and LOHO share: their targets, and showing a render of the FFHQ crop as the result."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .. import canvas
from ..imaging.filters import opaque, resize
from ..models import Models
from ..stages.viewer import Viewer
from ..values import Head, Latent, Objective, Overlay
from ..window import WHOLE

_SHOWN = (2 * canvas.CROP, 2 * canvas.CROP)


@dataclass(frozen=True, eq=False)
class Targets:
    """Masks of the crop, and the VGG features that the result should have under them."""

    viewer: Viewer  # of real renders
    kept: Tensor
    hair: Tensor
    source: list[Tensor]  # of the source photo
    aligned: list[Tensor]  # of the aligned reference's render


def photo_of_crop(head: Head) -> Tensor:
    """[1, 3, 256, 256], the size at which VGG sees renders."""
    return canvas.crop_of(head.image)


def targets(models: Models, aligned: Latent, objective: Objective) -> Targets:
    head = objective.head
    viewer = Viewer(models, full_size=True, blocks=4)
    return Targets(
        viewer,
        canvas.crop_of(head.inside * (1 - objective.removed.maximum(objective.hair))),
        canvas.crop_of(objective.hair),
        models.perceptual(photo_of_crop(head), viewer.blocks),
        viewer(aligned.w, canvas.crop_of(aligned.f)).features,
    )


def showing(render: Tensor, objective: Objective, opacity: Tensor | None = None) -> Overlay:
    """Replaces the crop by a [1, 3, S, S] render, wholly or by a [1, 1, h, w] `opacity`."""
    image = resize(render, _SHOWN).clamp(0, 1)
    opacity = torch.ones_like(image[:, :1]) if opacity is None else resize(opacity, _SHOWN)
    hair, uncovered = (resize(canvas.crop_of(mask), _SHOWN) for mask in (objective.hair, objective.uncovered))
    keep = canvas.around(1 - opacity, 1).expand(-1, 4, -1, -1)
    return Overlay(keep, canvas.around(opaque(image) * opacity), canvas.around(hair), canvas.around(uncovered), WHOLE)
