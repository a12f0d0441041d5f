"""The one form that every photo takes, whether it came as a tensor, from Pillow or from a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image
from PIL.ExifTags import Base as Tag
from torch import Tensor

from ..errors import HairError
from ..values import Photo
from . import profiles
from .metadata import as_turned, described

MAX_PIXELS = 160_000_000  # Pillow refuses files a little above this
MAX_SIDE = 32_768
_BAND = 1 << 19  # pixels
_OVERSHOOT = 0.5  # how far resampling and sharpening push values past 0..1
_STRAY_SHARE = 0.01  # with more values than this beyond the overshoot, the picture has another range


def check_size(height: int, width: int) -> None:
    """Raise HairError if a photo of this size is empty or past the limits."""
    if min(height, width) < 1:
        raise HairError("The image is empty.")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise too_large(f"{width} x {height} pixels")


def too_large(size: str) -> HairError:
    """The error for a photo past the limits, whose size is given in words."""
    limits = f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} pixels a side"
    return HairError(f"The image has {size}, and the limits are {limits}. Scale it down or crop it.")


def blank(*shape: int) -> Tensor:
    """Float32 zeros on the CPU, for a picture as large as a photo.

    NumPy asks for huge pages, which are first written several times faster than torch's.
    """
    return torch.from_numpy(np.zeros(shape, np.float32))


def copied(picture: Tensor) -> Tensor:
    """A contiguous float32 copy on the CPU, of any shape."""
    return blank(*picture.shape).copy_(picture.detach())


def band_rows(width: int) -> int:
    """How many rows of a large picture to work on at once, so that temporaries stay small."""
    return max(_BAND // width, 1)


def as_photo(pixels: Tensor) -> Photo:
    """A copy of [1, C, H, W] grey, RGB or RGBA floats near 0..1, on any device, as a Photo."""
    if pixels.ndim != 4 or pixels.shape[0] != 1 or pixels.shape[1] not in (1, 3, 4):
        raise HairError(f"Expected one image with 1, 3 or 4 channels, but its shape is {list(pixels.shape)}.")
    if not pixels.is_floating_point():
        raise HairError(f"Expected an image of floats from 0 to 1, but it holds {pixels.dtype}.")
    check_size(*pixels.shape[-2:])
    own = copied(pixels)
    low, high = (float(bound) for bound in own.aminmax())
    if not np.isfinite([low, high]).all():
        raise HairError("The image holds NaN or infinite values: whatever made it has failed.")
    if low < -_OVERSHOOT or high > 1 + _OVERSHOOT:
        strays = ((own < -_OVERSHOOT) | (own > 1 + _OVERSHOOT)).count_nonzero()
        if strays > _STRAY_SHARE * own.numel():
            raise HairError(f"The image's values run from {low:.3g} to {high:.3g}, but must lie from 0 to 1.")
    own.clamp_(0, 1)
    if own.shape[1] == 1:
        return Photo(own.repeat(1, 3, 1, 1))
    return Photo(own[:, :3], own[:, 3:] if own.shape[1] == 4 else None)


def from_pillow(image: Image.Image) -> Photo:
    """An upright image in any mode as a Photo. An RGB profile is kept, and any other is applied."""
    check_size(image.height, image.width)
    tags, info = image.getexif(), image.info
    if image.mode[0] in "IF":
        return described(_from_numbers(_deep_grey(image), info.get("icc_profile")), tags, info)
    alpha = None
    if image.has_transparency_data:
        image = _in_mode(image, "LA" if image.mode in ("L", "LA", "La") else "RGBA")
        alpha = _to_floats(image.getchannel("A"))
    image = _in_mode(image, {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB"))
    image, profile = profiles.to_rgb(image, info.get("icc_profile"))
    return described(Photo(_to_floats(image), alpha, profile), tags, info)


def from_samples(samples: np.ndarray, tags: Mapping[int, Any], info: Mapping[Any, Any]) -> Photo:
    """A file's [H, W, C] grey or RGB numbers, with or without alpha, as an upright Photo.

    `tags` are its EXIF or TIFF tags, and `info` is as Pillow's.
    """
    orientation = tags.get(Tag.Orientation)
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    samples = samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    return as_turned(described(_from_numbers(samples, info.get("icc_profile")), tags, info), orientation)


def to_samples(photo: Photo, bits: int) -> np.ndarray:
    """[H, W, C] RGB or RGBA as whole numbers of 8 or 16 bits."""
    planes = [photo.pixels] if photo.alpha is None else [photo.pixels, photo.alpha]
    samples = np.empty((*photo.size, 2 + len(planes)), f"<u{bits // 8}")
    for picture, channels in zip(planes, (samples[..., :3], samples[..., 3:]), strict=False):
        _round(picture, channels.transpose(2, 0, 1)[None])
    return samples


def white_of(dtype: np.dtype) -> int:
    """The number that stands for white. Signed 32-bit numbers hold 16 bits, as Pillow writes them."""
    return 1 if dtype.kind == "f" else 65535 if dtype == np.int32 else np.iinfo(dtype).max


def to_pillow(picture: Tensor) -> Image.Image:
    """A [1, C, H, W] picture in 0..1, with 1, 3 or 4 channels, as an 8-bit image."""
    levels = to_levels(picture)[0].permute(1, 2, 0).contiguous()
    return Image.fromarray(levels.squeeze(2).numpy())


def to_levels(picture: Tensor) -> Tensor:
    """[1, C, H, W] floats in 0..1 as uint8 on the CPU."""
    levels = np.empty(picture.shape, np.uint8)
    _round(picture, levels)
    return torch.from_numpy(levels)


def from_levels(levels: Tensor) -> Tensor:
    """[1, C, H, W] uint8 as float32 in 0..1."""
    return copied(levels).div_(255)


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _to_floats(image: Image.Image) -> Tensor:
    return from_levels(torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)[None])


def _round(picture: Tensor, levels: np.ndarray) -> None:
    """Fill an array of whole numbers from [1, C, H, W] floats in 0..1."""
    white, rows = white_of(levels.dtype), band_rows(picture.shape[-1])
    for index, band in enumerate(picture.detach().split(rows, 2)):
        scaled = band.float().mul(white).round_().clamp_(0, white)
        if scaled.sum().isnan():
            raise HairError("The picture holds NaN values, so it is not written.")
        levels[:, :, index * rows : (index + 1) * rows] = scaled.cpu().numpy()


def _deep_grey(image: Image.Image) -> np.ndarray:
    """[H, W, C] from 16-bit or floating-point grey, which Pillow's own conversion would clip."""
    grey = np.asarray(image)
    if "transparency" not in image.info:
        return grey[..., None]
    return np.dstack([grey, (grey != image.info["transparency"]) * white_of(grey.dtype)]).astype(grey.dtype)


def _from_numbers(samples: np.ndarray, profile: bytes | None) -> Photo:
    floats = torch.from_numpy(samples.astype(np.float32)).div_(float(white_of(samples.dtype))).permute(2, 0, 1)[None]
    is_grey = floats.shape[1] < 3
    photo = as_photo(floats[:, [0, 0, 0, 1]] if floats.shape[1] == 2 else floats)
    pixels, profile = profiles.deep_to_rgb(photo.pixels, is_grey, profile)
    return Photo(pixels, photo.alpha, profile, 8 if samples.itemsize == 1 else 16)
