"""What Pillow reads and writes by itself."""

import io
from collections.abc import Callable
from typing import Any

from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from ...values import Photo
from ..form import check_size, from_pillow
from ..metadata import as_turned

# Of all that Pillow can open, these: some others run external programs. AVIF came with Pillow 11.3.
_READABLE = ("JPEG", "WEBP", "AVIF", "BMP", "GIF")


def accepts(header: bytes) -> bool:
    return bool(_openers(header))


def read(data: bytes) -> Photo:
    """Without Image.open, whose limit on the size is the host's to set: check_size has ours."""
    return upright(_openers(data)[0](io.BytesIO(data), ""))


def upright(image: Image.Image) -> Photo:
    """Decode an opened picture, and turn it upright."""
    check_size(image.height, image.width)
    orientation = image.getexif().get(Tag.Orientation)
    ImageOps.exif_transpose(image, in_place=True)
    return as_turned(from_pillow(image), orientation)


def encode(image: Image.Image, name: str, options: dict[str, Any]) -> bytes:
    image.save(file := io.BytesIO(), name, **options)
    return file.getvalue()


def _openers(header: bytes) -> list[Callable[..., Image.Image]]:
    Image.init()
    known = (Image.OPEN[name] for name in _READABLE if name in Image.OPEN)
    return [opener for opener, fits in known if fits and fits(header[:16]) is True]
