"""TIFF. Pillow has no mode for deep colour, so its libtiff only unpacks such a file's strips or tiles, as bytes.

No light library reads them whole: tifffile needs imagecodecs for LZW and for the predictor of floats, and FFmpeg
gives wrong numbers for half floats and for some files with that predictor.
"""

import io
import zlib
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

from ...errors import HairError
from ...values import Photo
from ..form import check_size, from_samples, to_samples, white_of
from ..metadata import tags_of
from . import pillow

_WHITE_IS_ZERO, _GREY, _RGB = 0, 1, 2  # PhotometricInterpretation
_KINDS = {1: "u", 2: "i", 3: "f"}  # SampleFormat, as NumPy's kinds
_PREMULTIPLIED, _ALPHA = 1, 2  # ExtraSamples
_DIFFERENCES, _BYTE_DIFFERENCES = 2, 3  # Predictor
_DEFLATE = 8
_PREDICTED = (5, _DEFLATE, 32946, 34925, 50000)  # the compressions that may have a predictor
_MOST_CHANNELS = 16


def accepts(header: bytes) -> bool:
    return header[:4] in TiffImagePlugin.PREFIXES


def read(data: bytes) -> Photo:
    file = io.BytesIO(data)
    tags = Directory(file.read(16 if b"+" in data[2:4] else 8))  # "+" marks a BigTIFF
    file.seek(tags.next)
    tags.load(file)
    if Tag.ImageWidth not in tags:
        raise ValueError("its directory is missing")
    check_size(tags[Tag.ImageLength], tags[Tag.ImageWidth])
    colours = tags.get(Tag.PhotometricInterpretation, _WHITE_IS_ZERO)
    is_deep = tags.get(Tag.BitsPerSample, (1,))[0] > 8 and colours in (_WHITE_IS_ZERO, _GREY, _RGB)
    if not is_deep and not (colours == _WHITE_IS_ZERO and Tag.ExtraSamples in tags):
        return pillow.upright(TiffImagePlugin.TiffImageFile(io.BytesIO(data)))
    samples = _meant(_samples(data, tags), colours, tags.get(Tag.ExtraSamples, (_ALPHA,))[0])
    return from_samples(samples, tags, {"icc_profile": tags.get(Tag.InterColorProfile)})


def encode(photo: Photo) -> bytes:
    samples = to_samples(photo, photo.bits)
    tags: dict[int, Any] = {Tag.PhotometricInterpretation: _RGB, Tag.Compression: _DEFLATE, Tag.Predictor: _DIFFERENCES}
    optional = {Tag.ExtraSamples: photo.alpha is not None and _ALPHA, Tag.InterColorProfile: photo.profile}
    tags |= {tag: value for tag, value in optional.items() if value} | tags_of(photo)
    samples[:, 1:] -= samples[:, :-1]
    return _one_strip(zlib.compress(samples.data, 3), samples.shape, photo.bits, tags)


def _one_strip(strip: bytes, shape: tuple[int, ...], bits: int, tags: Mapping[Any, Any]) -> bytes:
    """A little-endian file."""
    height, width, channels = shape
    directory = Directory()
    directory.update({Tag.ImageWidth: width, Tag.ImageLength: height, Tag.RowsPerStrip: height, **tags})
    directory.update({Tag.SamplesPerPixel: channels, Tag.BitsPerSample: (bits,) * channels})
    directory.update({Tag.StripOffsets: 0, Tag.StripByteCounts: len(strip)})  # Pillow counts from the directory's end
    directory.save(file := io.BytesIO())
    return file.getvalue() + strip


def _samples(data: bytes, tags: Directory) -> np.ndarray:
    """[H, W, C] numbers as they are stored."""
    height, width, channels = tags[Tag.ImageLength], tags[Tag.ImageWidth], tags.get(Tag.SamplesPerPixel, 1)
    bits = set(tags[Tag.BitsPerSample])
    if bits not in ({8}, {16}, {32}, {64}) or channels > _MOST_CHANNELS:
        raise HairError(f"It has {channels} channels of {max(bits)} bits. Save it as RGB with 8, 16 or 32 bits.")
    order = "<" if tags.prefix == b"II" else ">"
    dtype = np.dtype(f"{order}{_KINDS[tags.get(Tag.SampleFormat, (1,))[0]]}{max(bits) // 8}")
    if tiled := Tag.TileOffsets in tags:
        rows, columns = tags[Tag.TileLength], tags[Tag.TileWidth]
        check_size(rows, columns)
    else:
        rows, columns = tags.get(Tag.RowsPerStrip, height), width
    together = channels if tags.get(Tag.PlanarConfiguration, 1) == 1 else 1
    places = product(range(0, channels, together), range(0, height, rows), range(0, width, columns))
    starts, lengths = (Tag.TileOffsets, Tag.TileByteCounts) if tiled else (Tag.StripOffsets, Tag.StripByteCounts)
    samples = np.empty((height, width, channels), dtype.newbyteorder("="))
    for (channel, top, left), start, length in zip(places, tags[starts], tags[lengths], strict=True):
        part = samples[top : top + rows, left : left + columns, channel : channel + together]
        segment = _unpacked(data[start : start + length], (len(part), columns, together), dtype, tags)
        part[:] = segment[:, : part.shape[1]]
    return samples


def _unpacked(segment: bytes, shape: tuple[int, int, int], dtype: np.dtype, tags: Directory) -> np.ndarray:
    """One strip or tile, as numbers of that shape."""
    rows, columns, channels = shape
    compression = tags.get(Tag.Compression, 1)
    grey = {Tag.Compression: compression, Tag.PhotometricInterpretation: _GREY}
    file = _one_strip(segment, (rows, columns * channels * dtype.itemsize, 1), 8, grey)
    image = TiffImagePlugin.TiffImageFile(io.BytesIO(file))
    image.im = Image.new("L", image.size).im  # Pillow would count each byte as a pixel against its limit
    stored = np.asarray(image)
    predictor = tags.get(Tag.Predictor) if compression in _PREDICTED else None
    if predictor == _BYTE_DIFFERENCES:  # a row holds its numbers' highest bytes first, then their next, and so on
        planes = stored.reshape(rows, -1, channels).cumsum(1, np.uint8).reshape(rows, dtype.itemsize, -1)
        return planes.transpose(0, 2, 1).copy().view(dtype.newbyteorder(">")).reshape(shape)
    if predictor == _DIFFERENCES:
        whole = np.dtype(f"u{dtype.itemsize}")
        sums = stored.view(whole.newbyteorder(dtype.byteorder)).reshape(shape).cumsum(1, whole)
        return sums.view(dtype.newbyteorder("="))
    return stored.view(dtype).reshape(shape)


def _meant(samples: np.ndarray, colours: int, extra: int) -> np.ndarray:
    """[H, W, C] grey or RGB that rises to white, then straight alpha if there is any."""
    count = 3 if colours == _RGB else 1
    samples = samples[..., : count + (extra in (_PREMULTIPLIED, _ALPHA))]
    shades, alpha = samples[..., :count], samples[..., count:]
    if extra == _PREMULTIPLIED and alpha.size:
        shades[:] = (shades / np.where(alpha > 0, alpha, 1) * white_of(samples.dtype)).clip(0, white_of(samples.dtype))
    if colours == _WHITE_IS_ZERO:
        shades[:] = white_of(samples.dtype) - shades
    return samples
