"""Writes a line of text in any script on a picture, each letter in a Noto font that has it."""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import manimgx_fonts
import manimgx_fonts_cjk
from PIL import ImageDraw
from PIL.ImageFont import FreeTypeFont

_SIZE, _WEIGHT = 15, 400
_LONGEST = 200  # letters that are even measured
_IN_NO_FONT = "\U0010ffff"


def write_line(draw: ImageDraw.ImageDraw, text: str, middle: tuple[float, float], room: int, ink: str) -> None:
    """Centre the text on a point, shortened to `room` pixels."""
    text = " ".join(unicodedata.normalize("NFC", text).split())[:_LONGEST]
    while _length(text) > room and len(text) > 2:
        text = text[:-2] + "…"
    left, baseline = middle[0] - _length(text) / 2, middle[1] + _SIZE / 3
    for font, run in _runs(text):
        draw.text((left, baseline), run, ink, font, "ls")
        left += font.getlength(run)


def _length(text: str) -> float:
    return sum(font.getlength(run) for font, run in _runs(text))


def _runs(text: str) -> list[tuple[FreeTypeFont, str]]:
    """The text, cut where the font changes. Accents, joiners and spaces stay with the letter before them."""
    runs: list[tuple[FreeTypeFont, str]] = []
    for letter in text:
        category = unicodedata.category(letter)
        letter = "\ufffd" if category in ("Cc", "Cs") else letter
        if runs and (category in ("Mn", "Mc", "Cf", "Zs") or _font_for(letter) is runs[-1][0]):
            runs[-1] = runs[-1][0], runs[-1][1] + letter
        else:
            runs.append((_font_for(letter), letter))
    return runs


@lru_cache(maxsize=4096)
def _font_for(letter: str) -> FreeTypeFont:
    fonts = (_font(path) for path in _files())
    having = (font for font in fonts if bytes(font.getmask(letter)) != bytes(font.getmask(_IN_NO_FONT)))
    return next(having, _font(_files()[0]))


@cache
def _files() -> list[Path]:
    """Latin, Greek and Cyrillic first."""
    files = (path for package in (manimgx_fonts, manimgx_fonts_cjk) for path in Path(*package.__path__).rglob("*.tt?"))
    upright = (path for path in files if "Italic" not in path.name)
    return sorted(upright, key=lambda path: (not path.name.startswith("NotoSans["), path.name))


@cache
def _font(path: Path) -> FreeTypeFont:
    font = FreeTypeFont(str(path), _SIZE)
    font.set_variation_by_axes([_WEIGHT])
    return font
