"""Reading and writing picture files."""

import struct
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from torch import Tensor

from ..errors import HairError
from ..values import Photo
from .atomic import atomic
from .form import MAX_PIXELS, MAX_SIDE, to_samples, too_large
from .formats import heic, pillow, png, tiff
from .metadata import options_of
from .paths import PathLike, as_stored

_DECODER_ERRORS = (
    *(OSError, EOFError, SyntaxError, struct.error),
    *(ValueError, TypeError, LookupError, ArithmeticError, RuntimeError),
)
_HEADER = 256  # bytes, which tell the format
_MASK_GREY_SHARE = 0.4  # a picture with more mid-tones than this is a photo


class _Format(NamedTuple):
    name: str
    encode: Callable[[Photo], bytes]
    has_alpha: bool = True
    longest: int = MAX_SIDE


def _by_pillow(name: str, photo: Photo, **settings: Any) -> bytes:
    return pillow.encode(Image.fromarray(to_samples(photo, 8)), name, settings | options_of(photo))


_JPEG = _Format("JPEG", partial(_by_pillow, "JPEG", quality=95, subsampling=0), has_alpha=False)
_TIFF = _Format("TIFF", tiff.encode)
WRITABLE = {
    ".png": _Format("PNG", png.encode),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Format("WEBP", partial(_by_pillow, "WEBP", lossless=True, exact=True, method=1), longest=16383),
    ".tif": _TIFF,
    ".tiff": _TIFF,
}
READABLE_SUFFIXES = frozenset({*WRITABLE, ".jpe", ".jfif", ".avif", ".heic", ".heif", ".hif", ".bmp", ".gif"})


def read_photo(path: PathLike) -> Photo:
    """The first picture in a file, upright. Its format is told from its contents, not from its name."""
    try:
        with open(as_stored(path), "rb") as file:
            header = file.read(_HEADER)
            for kind in (png, tiff, heic, pillow):
                if kind.accepts(header):
                    return kind.read(header + file.read())
    except HairError as error:
        raise HairError(f"Cannot read {path}. {error}") from error
    except Image.DecompressionBombError as error:
        raise HairError(f"Cannot read {path}. {too_large(f'more than {MAX_PIXELS // 10**6} megapixels')}") from error
    except _DECODER_ERRORS as error:
        cause = f"the file is damaged ({' '.join(str(error).split())})"
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        raise HairError(f"Cannot read {path}: {cause}.") from error
    raise HairError(f"Cannot read {path}: it is not a JPEG, PNG, WebP, TIFF, AVIF, HEIC, BMP or GIF.")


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


def encode_photo(photo: Photo, path: PathLike) -> bytes:
    """The contents that `write_photo` gives a file of that name."""
    check_writable(path, photo)
    kind = WRITABLE[Path(path).suffix.lower()]
    return kind.encode(photo if kind.has_alpha else replace(photo, alpha=None))


def write_photo(photo: Photo, path: PathLike) -> None:
    """Write a photo atomically, in the format that the suffix names, with no metadata but what a Photo holds."""
    contents = encode_photo(photo, path)  # an encoder that itself writes to a full disk does not say what went wrong
    with atomic(path) as temporary:
        temporary.write_bytes(contents)
