"""ComfyUI's tensors to the library's values, and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.photo.form import as_photo, blank
from ..hair_pipeline.values import Head, Latent, Photo
from .batches import each

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models
    from ..hair_pipeline.stages.objective import Shape

MaskMode = Literal["replace", "add", "remove"]
Rgb = tuple[float, float, float]
AnyColour = Tensor | tuple[Head | Latent | Rgb, ...] | None


def to_photo(image: Tensor) -> Photo:
    """One [H, W, C] image of an IMAGE batch, as a copy: made under `host.working`, it can enter a backward pass."""
    return as_photo(image.movedim(-1, 0)[None])


def to_shapes(mask: Tensor | None, mode: MaskMode, keep_hat: bool) -> list[Shape]:
    """One Shape for each mask of a [B, H, W] or [H, W] MASK. A batch that is empty throughout counts as none."""
    from ..hair_pipeline.stages.objective import Shape

    if mask is None or not mask.any():
        return [Shape(keep_hat=keep_hat)]
    if not mask.isfinite().all():
        raise HairError("The mask holds values that are not numbers. Check the node that made it.")
    masks = mask.reshape(-1, 1, *mask.shape[-2:]).to("cpu", torch.float32).clamp(0, 1)
    return [Shape(one, mode, keep_hat=keep_hat) for one in masks.split(1)]


def to_colours(colour: AnyColour, models: Models) -> tuple[Head | Rgb | None, ...]:
    """Whatever is connected to a `colour` input, as a batch. Of a photo, the largest face gives the colour."""
    from ..hair_pipeline.photo.crop import crop_head

    if colour is None:
        return (None,)
    if not isinstance(colour, Tensor):
        return tuple(one.head if isinstance(one, Latent) else one for one in colour)
    try:
        return each(lambda image: crop_head(models, to_photo(image)), colour=colour.unbind())
    except HairError as error:
        raise HairError(f"Colour photo: {error}") from error


def with_alpha(photo: Photo) -> Tensor:
    """[1, 3, H, W] pixels, or [1, 4, H, W] where the photo has alpha."""
    return photo.pixels if photo.alpha is None else torch.cat([photo.pixels, photo.alpha], 1)


def _joined(parts: list[Tensor]) -> Tensor:
    if len(parts) == 1 and parts[0].is_contiguous():
        return parts[0][None]
    return torch.stack(parts, out=blank(len(parts), *parts[0].shape))


def image_batch(pictures: Iterable[Tensor]) -> Tensor:
    """[1, C, H, W] pictures of one size to an IMAGE."""
    return _joined([picture[0].movedim(0, -1) for picture in pictures])


def mask_batch(masks: Iterable[Tensor]) -> Tensor:
    """[1, 1, H, W] masks of one size to a MASK."""
    return _joined([mask[0, 0] for mask in masks])
