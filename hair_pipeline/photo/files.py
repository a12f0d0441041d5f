"""Reading and writing picture files."""

import struct
import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from ..atomic import atomic
from ..errors import HairError
from ..paths import PathLike
from ..values import Photo
from .form import MAX_PIXELS, MAX_SIDE, check_size, from_pillow, to_pillow, too_large

# Of all that Pillow can open, these: some others run external programs.
_READABLE = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF")
_DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, KeyError, struct.error)
_MASK_GREY_SHARE = 0.4  # a picture with more mid-tones than this is a photo


class _Format(NamedTuple):
    name: str
    settings: dict[str, Any]
    has_alpha: bool = True
    longest: int = MAX_SIDE


_JPEG = _Format("JPEG", {"quality": 95, "subsampling": 0}, has_alpha=False)
_TIFF = _Format("TIFF", {"compression": "tiff_adobe_deflate"})
WRITABLE = {
    ".png": _Format("PNG", {"compress_level": 3}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Format("WEBP", {"lossless": True, "exact": True, "method": 1}, longest=16383),
    ".tif": _TIFF,
    ".tiff": _TIFF,
}
READABLE_SUFFIXES = frozenset({*WRITABLE, ".jpe", ".jfif", ".avif", ".heic", ".heif", ".hif", ".bmp", ".gif"})


def read_photo(path: PathLike) -> Photo:
    """The first picture in a file, upright. Its format is told from its contents, not from its name."""
    formats = _formats()
    try:
        with warnings.catch_warnings(), open(path, "rb") as file:
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # check_size has the limit
            try:
                image = Image.open(file, formats=formats)
            except Image.DecompressionBombError as error:
                raise too_large(f"more than {MAX_PIXELS // 10**6} megapixels") from error
            check_size(image.height, image.width)
            ImageOps.exif_transpose(image, in_place=True)
            return from_pillow(image)
    except UnidentifiedImageError as error:
        raise HairError(f"Cannot read {path}: it is not a JPEG, PNG, WebP, TIFF, AVIF, HEIC, BMP or GIF.") from error
    except HairError as error:
        raise HairError(f"Cannot read {path}. {error}") from error
    except _DECODER_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged ({' '.join(str(error).split())})"
        raise HairError(f"Cannot read {path}: {cause}.") from error


def read_mask(path: PathLike) -> Tensor:
    """A picture painted white on black, or white on nothing, as a [1, 1, H, W] mask in 0..1."""
    photo = read_photo(path)
    mask = photo.pixels.amax(1, keepdim=True)
    if photo.alpha is not None:
        mask *= photo.alpha
    if ((mask > 0.1) & (mask < 0.9)).count_nonzero() > _MASK_GREY_SHARE * mask.numel():
        raise HairError(f"The mask {path} is mostly grey or coloured. Paint the area white and the rest black.")
    if mask.max() < 0.5:
        raise HairError(f"The mask {path} has no white in it. Paint the area white and the rest black.")
    return mask


def check_writable(path: PathLike, photo: Photo | None = None) -> None:
    """Raise HairError unless the name's format can be written, and can hold the photo's size and transparency."""
    kind = WRITABLE.get(Path(path).suffix.lower())
    if kind is None:
        raise HairError(f"Cannot write {path}: the name must end in one of {', '.join(WRITABLE)}.")
    if photo is None:
        return
    if not kind.has_alpha and photo.alpha is not None and photo.alpha.min() < 1:
        raise HairError(f"Cannot write {path}: {kind.name} would lose the photo's transparency. Use .png.")
    if max(photo.size) > kind.longest:
        raise HairError(f"Cannot write {path}: {kind.name} holds at most {kind.longest} pixels a side. Use .png.")


def write_photo(photo: Photo, path: PathLike) -> None:
    """Write a photo atomically, in the format that the suffix names, with its profile and no other metadata."""
    check_writable(path, photo)
    kind = WRITABLE[Path(path).suffix.lower()]
    image = to_pillow(photo.pixels)
    if photo.alpha is not None and kind.has_alpha:
        image.putalpha(to_pillow(photo.alpha))
    with atomic(path) as temporary:
        image.save(temporary, kind.name, icc_profile=photo.profile, **kind.settings)


@cache
def _formats() -> tuple[str, ...]:
    from pi_heif import register_heif_opener

    register_heif_opener()
    Image.init()
    return tuple(name for name in _READABLE if name in Image.OPEN)  # AVIF came with Pillow 11.3
