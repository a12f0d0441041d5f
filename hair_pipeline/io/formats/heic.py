"""HEIC, as phones save it. FFmpeg decodes each tile."""

import struct

from PIL import Image

from ...errors import HairError
from ...values import Photo
from ..form import check_size, from_pillow
from ..metadata import as_turned
from . import ffmpeg
from .heif import Fields, Item, primary_item

_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx"}
_ALPHA = (b"urn:mpeg:hevc:2015:auxid:1\0", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0")
_MATRICES = (1, 4, 7, 9)  # BT.709, FCC, SMPTE 240M and BT.2020, as HEIF and swscale count them
_BT601 = 5  # stands for all others
_FULL_RANGE, _LIMITED_RANGE = 2, 1  # as FFmpeg counts them
_EXACT = 0x42002  # swscale: bilinear, with chroma for every pixel and accurate rounding


def accepts(header: bytes) -> bool:
    brands = header[8 : int.from_bytes(header[:4], "big")]
    return header[4:8] == b"ftyp" and any(brands[at : at + 4] in _BRANDS for at in range(0, len(brands), 4))


def read(data: bytes) -> Photo:
    """The container says how to turn the picture, and its EXIF only repeats that."""
    item = primary_item(data)
    image = _picture(item)
    for how, user in item.users:
        if how == b"auxl" and dict(user.properties).get(b"auxC", b"")[4:].startswith(_ALPHA):
            image.putalpha(_picture(user).convert("L").resize(image.size))
            if any(how == b"prem" for how, _ in user.users):
                image = Image.frombytes("RGBa", image.size, image.tobytes()).convert("RGBA")
    image.info["icc_profile"] = _colour(item, b"prof") or _colour(item, b"rICC")
    for user in (user for how, user in item.users if how == b"cdsc"):
        if user.kind == b"Exif":
            image.info["exif"] = user.data[4 + int.from_bytes(user.data[:4], "big") :]
        elif user.kind == b"mime":
            image.info["xmp"] = user.data
    quarters = sum(body[0] for kind, body in item.properties if kind == b"irot")
    return as_turned(from_pillow(image), 6 if quarters % 2 else 1)


def _colour(item: Item, kind: bytes) -> bytes | None:
    """A picture's colour description of that kind, or else its first tile's."""
    properties = (entry for owner in (item, *item.parts[:1]) for entry in owner.properties)
    return next((body[4:] for name, body in properties if name == b"colr" and body[:4] == kind), None)


def _picture(item: Item) -> Image.Image:
    """In RGB, cropped and turned as its properties say."""
    image = _grid(item) if item.kind == b"grid" else _coded(item, _colour(item, b"nclx"))
    for kind, body in item.properties:
        if kind == b"clap":
            image = _cropped(image, body)
        elif kind == b"irot":
            image = image.rotate(90 * (body[0] & 3), expand=True)
        elif kind == b"imir":
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT if body[0] & 1 else Image.Transpose.FLIP_TOP_BOTTOM)
    return image


def _cropped(image: Image.Image, body: bytes) -> Image.Image:
    """`body` has four fractions: the width, the height, and how far the middle lies right of and below the image's."""
    width, height, right, down = (top / bottom for top, bottom in struct.iter_unpack(">iI", body))
    left, top = int((image.width - width) / 2 + right), int((image.height - height) / 2 + down)
    box = max(left, 0), max(top, 0), min(left + round(width), image.width), min(top + round(height), image.height)
    return image.crop(box)


def _grid(item: Item) -> Image.Image:
    fields = Fields(item.data)
    size, rows, columns = 4 if fields.number(2) & 1 else 2, fields.number(1) + 1, fields.number(1) + 1
    width, height = fields.number(size), fields.number(size)
    check_size(height, width)
    if len(item.parts) != rows * columns:
        raise ValueError("some of its tiles are missing")
    image = Image.new("RGB", (width, height))
    for index, part in enumerate(item.parts):
        tile = _coded(part, _colour(item, b"nclx"))
        check_size(rows * tile.height, columns * tile.width)
        if columns * tile.width < width or rows * tile.height < height:
            raise ValueError("its tiles do not cover it")
        image.paste(tile, (index % columns * tile.width, index // columns * tile.height))
    return image


def _coded(item: Item, nclx: bytes | None) -> Image.Image:
    if item.kind != b"hvc1":
        raise HairError(f"It holds a {item.kind.decode('latin-1')!r} picture, not an HEVC one. Save it as a JPEG.")
    properties = dict(item.properties)
    width, height = struct.unpack_from(">II", properties[b"ispe"], 4)
    check_size(height, width)
    limit = {"max_pixels": str((width + 256) * (height + 256))}
    frame = ffmpeg.decode("hevc", item.data, limit, properties[b"hvcC"])
    matrix, is_full = (nclx[5], nclx[6] >> 7) if nclx else (frame.colorspace, frame.color_range == _FULL_RANGE)
    return frame.to_image(
        src_colorspace=matrix if matrix in _MATRICES else _BT601,
        dst_colorspace=_BT601,
        src_color_range=_FULL_RANGE if is_full else _LIMITED_RANGE,
        dst_color_range=_FULL_RANGE,
        interpolation=_EXACT,
    ).crop((0, 0, min(width, frame.width), min(height, frame.height)))
