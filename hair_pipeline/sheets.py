"""Lays pictures out side by side."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageOps
from torch import Tensor

from .io.form import from_pillow, to_pillow
from .lettering import write_line

_GAP, _CAPTION, _BACKING, _INK = 6, 24, "#202226", "#ebebeb"


def sheet(
    pictures: Sequence[Tensor], captions: Sequence[str] | None = None, columns: int = 4, side: int = 320
) -> Tensor:
    """[1, C, H, W] pictures of any size in 0..1 as one [1, 3, H, W] grid of cells `side` pixels high."""
    cells = [
        ImageOps.contain(to_pillow(picture).convert("RGB"), (side, side), Image.Resampling.LANCZOS)
        for picture in pictures
    ]
    columns = min(columns, len(cells))
    width, height = max(cell.width for cell in cells) + _GAP, side + _GAP + (_CAPTION if captions else 0)
    page = Image.new("RGB", (columns * width + _GAP, -(-len(cells) // columns) * height + _GAP), _BACKING)
    draw = ImageDraw.Draw(page)
    for index, cell in enumerate(cells):
        left, top = _GAP + index % columns * width, _GAP + index // columns * height
        page.paste(cell, (left + (width - _GAP - cell.width) // 2, top + (side - cell.height) // 2))
        if captions:
            middle = left + (width - _GAP) / 2, top + side + _CAPTION / 2
            write_line(draw, captions[index], middle, width - _GAP, _INK)
    return from_pillow(page).pixels
