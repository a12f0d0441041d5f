"""HEIC, as phones save it. pillow-heif is imported only for such a file, and is not registered with Pillow."""

from ...values import Photo
from ..form import check_size, from_pillow
from ..metadata import as_turned

_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx"}


def accepts(header: bytes) -> bool:
    brands = header[8 : int.from_bytes(header[:4], "big")]
    return header[4:8] == b"ftyp" and any(brands[at : at + 4] in _BRANDS for at in range(0, len(brands), 4))


def read(data: bytes) -> Photo:
    """The decoder turns the picture as the container says, and its EXIF only repeats that."""
    from pillow_heif import open_heif

    file = open_heif(data)
    check_size(*file.size[::-1])
    image = file.to_pillow()
    return as_turned(from_pillow(image), image.info["original_orientation"])
