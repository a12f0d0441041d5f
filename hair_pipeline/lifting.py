"""Reads a photo onto the canvas."""

import torch
from torch import Tensor

from . import canvas
from .canvas import OUTSIDE
from .geometry import at_size
from .imaging import affine
from .imaging.filters import Size, size_of
from .memory import measured_once
from .values import Head, Photo
from .window import Window


@measured_once
def alpha_of(photo: Photo) -> Tensor | None:
    """A cut-out's [1, 1, H, W] alpha. A photo that is opaque throughout counts as having none."""
    return None if photo.alpha is None or photo.alpha.min() == 1 else photo.alpha


@measured_once
def flattened(photo: Photo) -> Tensor:
    """[1, 3, H, W]: a photo as it looks on grey. Whatever lies under its transparency is gone."""
    if (alpha := alpha_of(photo)) is None:
        return photo.pixels
    return (photo.pixels - OUTSIDE).mul_(alpha).add_(OUTSIDE)


def _pulled(photo: Photo, matrix: Tensor, size: Size, device: torch.device) -> Tensor:
    return affine.pull(flattened(photo), matrix, size, "bicubic", device).clamp_(0, 1)


def lift(photo: Photo, to_photo: Tensor, device: torch.device, size: Size = canvas.SIZE) -> tuple[Tensor, Tensor]:
    """The [1, 3, *size] picture of the canvas, and the mask of where the photo covers it."""
    matrix = at_size(to_photo, size)
    inside = affine.coverage(matrix, size, photo.size, device)
    return _pulled(photo, matrix, size, device) * inside + OUTSIDE * (1 - inside), inside


def window_of(photo: Photo, to_photo: Tensor, window: Window, per_cell: int, device: torch.device) -> Tensor:
    """A [1, 3, H, W] window of the canvas that the [2, 3] map `to_photo` lays on a photo."""
    return _pulled(photo, affine.compose(to_photo, window.frame(per_cell)), window.size(per_cell), device)


def picture_in(head: Head, window: Window, per_cell: int) -> Tensor:
    """A window of the head's canvas, read from its photo."""
    return window_of(head.photo, head.to_photo, window, per_cell, head.image.device)


def map_of(picture: Tensor, head: Head) -> Tensor:
    """The map of a [1, C, h, w] picture in 0..1 that is stretched over the head's photo."""
    (height, width), (photo_height, photo_width) = size_of(picture), head.photo.size
    matrix = affine.compose(affine.scaling(width / photo_width, height / photo_height), head.to_photo)
    return affine.pull(picture.float(), matrix, canvas.SIZE, device=head.image.device).clamp(0, 1)


def opacity_of(photo: Photo, to_photo: Tensor, device: torch.device) -> Tensor:
    """The map of a photo's alpha."""
    if (alpha := alpha_of(photo)) is None:
        return torch.ones(1, 1, *canvas.SIZE, device=device)
    return affine.pull(alpha, to_photo, canvas.SIZE, device=device).clamp_(0, 1)
