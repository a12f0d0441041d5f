"""PNG: 16-bit samples, which FFmpeg codes, and metadata of any size."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from ...values import Photo
from ..form import check_size, from_samples, to_samples
from ..metadata import options_of
from . import ffmpeg, pillow

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_DEPTH = 24  # its offset in the file
_LONGEST_METADATA = 1 << 26  # bytes in all; what lies beyond is not read
_DEEP = {"gray16be": 1, "ya16be": 2, "rgb48be": 3, "rgba64be": 4}  # FFmpeg's formats, and their channels
_USED = ("icc_profile", "exif", "Raw profile type exif", "XML:com.adobe.xmp", "Author", "Copyright")
_LEVEL = 3


def accepts(header: bytes) -> bool:
    return header.startswith(_SIGNATURE)


def read(data: bytes) -> Photo:
    """Pillow refuses a file with a megabyte of text or profile, so it is shown neither."""
    kept, info, room = [_SIGNATURE], {}, _LONGEST_METADATA
    for kind, chunk in _chunks(data):
        if kind not in (b"tEXt", b"zTXt", b"iTXt", b"iCCP"):
            kept.append(chunk)
        elif room > 0:
            key, value = _entry(kind, chunk[8:-4], room)
            room -= len(value)
            if key in _USED:
                info[key] = value
    plain = b"".join(kept)
    image = PngImagePlugin.PngImageFile(io.BytesIO(plain))
    image.info.update(info)
    if plain[_DEPTH] != 16:
        return pillow.upright(image)
    check_size(image.height, image.width)
    return from_samples(_decode(plain), image.getexif(), image.info)


def encode(photo: Photo) -> bytes:
    text = PngImagePlugin.PngInfo()
    for key, value in {"Author": photo.author, "Copyright": photo.copyright}.items():
        if value:
            text.add_text(key, value)
    options = {"pnginfo": text, "compress_level": _LEVEL, **options_of(photo)}
    samples = to_samples(photo, photo.bits)
    if photo.bits == 8:
        return pillow.encode(Image.fromarray(samples), "PNG", options)
    # Pillow writes the metadata, around a pixel that is then left out.
    _, *metadata = _chunks(pillow.encode(Image.new("RGB", (1, 1)), "PNG", options))
    header, *rest = _chunks(_encode(samples))
    picture = (b"IDAT", b"IEND")
    chunks = [header, *(c for c in metadata if c[0] not in picture), *(c for c in rest if c[0] in picture)]
    return b"".join([_SIGNATURE, *(chunk for _, chunk in chunks)])


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The kind of each chunk, and all its bytes."""
    start, kind = len(_SIGNATURE), b""
    while kind != b"IEND" and start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        yield kind, data[start : (start := start + length + 12)]


def _entry(kind: bytes, body: bytes, longest: int) -> tuple[str, Any]:
    """A chunk of text or a profile, as Pillow would put it in `info`."""
    key, _, value = body.partition(b"\0")
    if kind != b"tEXt":
        packed = kind != b"iTXt" or value[:1] == b"\1"
        value = value[2:].split(b"\0", 2)[-1] if kind == b"iTXt" else value[1:]
        with suppress(zlib.error):  # left packed, it is no name and no profile, and the picture is still good
            value = zlib.decompressobj().decompress(value, longest) if packed else value
    if kind == b"iCCP":
        return "icc_profile", value
    return key.decode("latin-1"), value if key == b"exif" else value.decode("latin-1")


def _decode(data: bytes) -> np.ndarray:
    frame = ffmpeg.decode("png", data)
    rows = np.frombuffer(bytes(frame.planes[0]), ">u2").reshape(frame.height, -1)
    return rows[:, : frame.width * _DEEP[frame.format.name]].reshape(frame.height, frame.width, -1)


def _encode(samples: np.ndarray) -> bytes:
    layout = list(_DEEP)[samples.shape[2] - 1]
    return ffmpeg.encode("png", samples, layout, {"pred": "up", "compression_level": str(_LEVEL)})
