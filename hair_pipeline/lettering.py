"""Writes a line of text on a picture, in FiraGO or in a font of the system's that has more of its letters."""

import io
import unicodedata
from contextlib import suppress
from functools import cache

from PIL import ImageDraw, ImageFont

_SIZE = 15
_LONGEST = 200  # letters that are even measured
_IN_NO_FONT = "\U0010ffff"
_SYSTEM_FONTS = (  # for Chinese, Japanese and Korean
    *("msyh.ttc", "YuGothR.ttc", "malgun.ttf"),  # Windows
    "Arial Unicode.ttf",  # macOS
    "NotoSansCJK-Regular.ttc",  # Linux
)


def write_line(
    draw: ImageDraw.ImageDraw, text: str, middle: tuple[float, float], room: int, ink: str, size: int = _SIZE
) -> None:
    """Centre the text on a point, shortened to `room` pixels."""
    text = " ".join(unicodedata.normalize("NFC", text).split())[:_LONGEST]
    text = "".join("?" if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in text)
    font = min(_fonts(), key=lambda font: _count_missing(font, text))
    font = font if size == _SIZE else font.font_variant(size=size)
    while font.getlength(text) > room and len(text) > 2:
        text = text[:-2] + "…"
    draw.text((middle[0], middle[1] + size / 3), text, ink, font, "ms")


def _count_missing(font: ImageFont.FreeTypeFont, text: str) -> int:
    box = bytes(font.getmask(_IN_NO_FONT))
    return sum(bytes(font.getmask(letter)) == box for letter in set(text))


@cache
def _fonts() -> list[ImageFont.FreeTypeFont]:
    from pymupdf_fonts import myfont  # needs lzma, which some builds of Python lack

    fonts = [ImageFont.truetype(io.BytesIO(myfont("figo")), _SIZE)]
    for name in _SYSTEM_FONTS:
        with suppress(OSError):  # it is another system's
            fonts.append(ImageFont.truetype(name, _SIZE))
    return fonts
