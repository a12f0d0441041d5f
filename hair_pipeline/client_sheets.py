"""Pages that a client takes home: their head as it is, and with each haircut."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, islice, tee
from typing import NamedTuple

from PIL import Image, ImageDraw

from . import canvas
from .imaging import affine
from .io import profiles
from .io.form import from_pillow, to_pillow
from .lettering import write_line
from .lifting import flattened
from .values import Head, Photo

_DPI, _PAGE = 300, (2400, 3150)  # 203 x 267 mm, which fits on A4 and on Letter
_MARGIN, _GAP, _CAPTION, _TYPE = 90, 48, 110, 46  # pixels
_HIGH, _ABOVE = 440, 195  # canvas pixels: the height of a crop, and how much of it lies above the eyes
_INSET, _RIM = 0.28, 8  # its share of a crop, and its border in pixels
AS_THEY_ARE = "Now"


class Look(NamedTuple):
    photo: Photo  # of the client, framed as their own photo is
    caption: str = ""
    reference: Head | None = None


def _cropped(photo: Photo, head: Head, size: tuple[int, int]) -> Image.Image:
    """An upright sRGB crop of this width and height around a head, in a photo that is framed like the head's own."""
    (height, width), zoom = photo.size, photo.size[0] / head.photo.size[0]
    x, y = (zoom * affine.move(head.to_photo, head.to_photo.new_tensor([canvas.CENTRE]))[0]).tolist()
    step = min(_HIGH * zoom * affine.zoom(head.to_photo) / size[1], width / size[0], height / size[1])
    left = min(max(x - step * size[0] / 2, 0), width - step * size[0])
    top = min(max(y - step * size[1] * _ABOVE / _HIGH, 0), height - step * size[1])
    crop = affine.pull(flattened(photo), affine.scaling(step, step, left, top), size[::-1], "bicubic").clamp_(0, 1)
    return to_pillow(profiles.convert(crop, photo.profile, None))


def _cell(client: Head, look: Look, size: tuple[int, int]) -> Image.Image:
    width, height = size[0], size[1] - _CAPTION
    cell = Image.new("RGB", size, "white")
    cell.paste(_cropped(look.photo, client, (width, height)))
    draw = ImageDraw.Draw(cell)
    if look.reference is not None:
        inset = _cropped(look.reference.photo, look.reference, (round(_INSET * width), round(_INSET * height)))
        left, top = width - inset.width, height - inset.height
        draw.rectangle((left - _RIM, top - _RIM, width, height), "white")
        cell.paste(inset, (left, top))
    write_line(draw, look.caption, (width / 2, height + _CAPTION / 2), width, "black", _TYPE)
    return cell


def client_sheets(client: Head, looks: Iterable[Look]) -> Iterator[Photo]:
    """The pages, each of which starts with the client as they are. Only a few looks are held at a time."""
    looks, ahead = tee(looks)
    across = 2 if len(list(islice(ahead, 4))) < 4 else 3
    del ahead
    width, height = ((side - 2 * _MARGIN + _GAP) // across for side in _PAGE)
    size = width - _GAP, height - _GAP
    now = _cell(client, Look(client.photo, AS_THEY_ARE), size)
    for cells in batched((_cell(client, look, size) for look in looks), across**2 - 1, strict=False):
        page = Image.new("RGB", _PAGE, "white")
        for index, cell in enumerate((now, *cells)):
            page.paste(cell, (_MARGIN + index % across * width, _MARGIN + index // across * height))
        yield replace(from_pillow(page), dpi=(_DPI, _DPI))
