"""What a result keeps of its source's metadata: resolution, author and copyright. Nothing else is ever copied."""

import html
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from PIL import Image
from PIL.ExifTags import Base as Tag

from ..values import Photo

_LONGEST_TEXT = 2000  # characters; a JPEG has room for 64 kB of EXIF
_MOST_DPI = 65_535
_INCH = 2
_PER_INCH = {_INCH: 1, 3: 2.54}  # by EXIF's ResolutionUnit
_XMP_ITEM = re.compile(r"<rdf:li\b[^<>]*>([^<]*)<")


def described(photo: Photo, tags: Mapping[int, Any], info: Mapping[Any, Any]) -> Photo:
    """The photo with what its EXIF or TIFF `tags` say, or else the `info` that Pillow gives, XMP included."""
    xmp = _decoded(info.get("xmp") or info.get("XML:com.adobe.xmp") or tags.get(Tag.XMLPacket))
    author = _line(tags.get(Tag.Artist)) or _line(info.get("Author")) or _line("; ".join(_items(xmp, "dc:creator")))
    rights = _line(tags.get(Tag.Copyright)) or _line(info.get("Copyright")) or _line(*_items(xmp, "dc:rights")[:1])
    return replace(photo, dpi=_resolution(tags, info), author=author, copyright=rights)


def as_turned(photo: Photo, orientation: Any) -> Photo:
    """A photo that has been turned upright from this EXIF orientation, with its resolution turned too."""
    return replace(photo, dpi=photo.dpi[::-1]) if photo.dpi and orientation in (5, 6, 7, 8) else photo


def tags_of(photo: Photo) -> dict[int, Any]:
    """The photo's metadata as EXIF or TIFF tags."""
    texts = {Tag.Artist: photo.author, Tag.Copyright: photo.copyright}
    tags: dict[int, Any] = {tag: text.encode() for tag, text in texts.items() if text}
    if photo.dpi:
        tags |= {Tag.XResolution: photo.dpi[0], Tag.YResolution: photo.dpi[1], Tag.ResolutionUnit: _INCH}
    return tags


def options_of(photo: Photo) -> dict[str, Any]:
    """The photo's profile and metadata as options of Pillow's `save`."""
    exif = Image.Exif()
    exif.update(tags_of(photo))
    options = {"icc_profile": photo.profile, "dpi": photo.dpi, "exif": exif and exif.tobytes()}
    return {name: value for name, value in options.items() if value}


def _resolution(tags: Mapping[int, Any], info: Mapping[Any, Any]) -> tuple[float, float] | None:
    """The file's own field comes first, since editors change it and leave the camera's tags as they were."""
    tagged = _dpi((tags.get(Tag.XResolution), tags.get(Tag.YResolution)), tags.get(Tag.ResolutionUnit, _INCH))
    own = _dpi(info.get("dpi", (None, None)), _INCH)
    # For a JPEG without that field, Pillow repeats the tags' first number.
    return tagged if own is None or (tagged and own[0] == tagged[0]) else own


def _dpi(densities: tuple[Any, Any], unit: Any) -> tuple[float, float] | None:
    if unit not in _PER_INCH or not all(isinstance(density, Real) for density in densities):
        return None
    across, down = (float(density) * _PER_INCH[unit] for density in densities)
    if not (1 < across <= _MOST_DPI and 1 < down <= _MOST_DPI):  # 0 and 1 stand for "unknown"
        return None
    return _tidy(across), _tidy(down)


def _tidy(dpi: float) -> float:
    """PNG counts whole pixels to the metre, which makes 300 into 299.9994."""
    return float(round(dpi)) if abs(dpi - round(dpi)) < 0.013 else dpi


def _decoded(value: Any) -> str:
    """Programs write UTF-8 where the formats ask for ASCII or Latin-1, and Pillow reads it as the latter."""
    if not isinstance(value, str | bytes):
        return ""
    try:
        return (value.encode("latin-1") if isinstance(value, str) else value).decode()
    except UnicodeError:
        return value if isinstance(value, str) else value.decode("latin-1")


def _line(value: Any = None) -> str | None:
    letters = (letter if letter.isprintable() else " " for letter in _decoded(value)[:_LONGEST_TEXT])
    return " ".join("".join(letters).split()) or None


def _items(xmp: str, name: str) -> list[str]:
    inner = xmp.partition(f"<{name}>")[2].partition(f"</{name}>")[0]
    return [html.unescape(item) for item in _XMP_ITEM.findall(inner)]
