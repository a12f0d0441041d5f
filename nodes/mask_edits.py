"""The brush strokes that the Objective Mask editor stores in a workflow. They may come from a stranger.

    v2;photo MARK;hair 12 200 150 210 152;erase 6 205 151

After the version, each stroke is a brush, a radius, and the x and y of one or more points, all in whole canvas pixels.
`photo` ties the strokes after it to the face with that mark (likeness.py). Strokes before any, which are all those of
v1, apply to every photo.
"""

import re
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ..hair_pipeline import canvas
from ..hair_pipeline.errors import HairError
from ..hair_pipeline.labels import Brush
from . import likeness

VERSIONS = ("v1", "v2")  # a change to the canvas moves every stored stroke, and needs a new version
MAX_LENGTH = 65_536  # characters, which also bounds the time to draw them
MAX_RADIUS = 64
BRUSHES = {
    "hair": Brush.HAIR,
    "remove": Brush.REMOVE,
    "skin": Brush.SKIN,
    "background": Brush.BACKGROUND,
    "erase": Brush.NONE,
}
_STROKE = re.compile(rf"({'|'.join(BRUSHES)}) ([0-9]{{1,4}})((?: [0-9]{{1,4}} [0-9]{{1,4}})+)")


@dataclass(frozen=True)
class Stroke:
    brush: Brush
    radius: int
    points: tuple[tuple[int, int], ...]
    mark: str | None = None  # of the face that it was painted on


def parse(text: str) -> tuple[Stroke, ...]:
    """The strokes in stored edits. Blank text holds none."""
    if len(text) > MAX_LENGTH:
        raise _refusal(f"they are longer than {MAX_LENGTH} characters")
    if not text.strip():
        return ()
    version, *entries = text.strip().split(";")
    if version not in VERSIONS:
        raise _refusal(f"they do not start with {' or '.join(VERSIONS)}, so they are damaged or from a newer plugin")
    strokes: list[Stroke] = []
    mark = None
    for entry in entries:
        if entry.startswith("photo "):
            if not likeness.MARK.fullmatch(mark := entry.removeprefix("photo ")):
                raise _refusal("the mark of their photo is damaged")
        else:
            strokes.append(_stroke(entry, len(strokes) + 1, mark))
    return tuple(strokes)


def known_as(strokes: tuple[Stroke, ...], mark: str) -> str:
    """The mark under which the strokes know this face, or else its own."""
    return next((one.mark for one in strokes if one.mark and likeness.alike(one.mark, mark)), mark)


def on_face(strokes: tuple[Stroke, ...], mark: str) -> tuple[Stroke, ...]:
    """The strokes that apply to the face with this mark."""
    known = known_as(strokes, mark)
    return tuple(one for one in strokes if one.mark in (None, known))


def paint(strokes: tuple[Stroke, ...]) -> Tensor:
    """A [1, 1, H, W] uint8 map of Brush on the canvas, later strokes over earlier ones."""
    picture = Image.new("L", (canvas.WIDTH, canvas.HEIGHT), Brush.NONE)
    draw = ImageDraw.Draw(picture)
    for stroke in strokes:
        draw.line(stroke.points, stroke.brush, 2 * stroke.radius + 1)
        for point in stroke.points:
            draw.circle(point, stroke.radius, stroke.brush)
    return torch.from_numpy(np.array(picture))[None, None]


def _stroke(text: str, number: int, mark: str | None) -> Stroke:
    match = _STROKE.fullmatch(text)
    if not match:
        raise _refusal(f"stroke {number} is not a brush, a radius and pairs of whole numbers")
    radius, numbers = int(match[2]), [int(word) for word in match[3].split()]
    xs, ys = numbers[::2], numbers[1::2]
    if not 1 <= radius <= MAX_RADIUS:
        raise _refusal(f"the radius of stroke {number} is not between 1 and {MAX_RADIUS}")
    if max(xs) >= canvas.WIDTH or max(ys) >= canvas.HEIGHT:
        raise _refusal(f"stroke {number} leaves the {canvas.WIDTH} x {canvas.HEIGHT} canvas")
    return Stroke(BRUSHES[match[1]], radius, tuple(zip(xs, ys, strict=True)), mark)


def _refusal(reason: str) -> HairError:
    return HairError(f"The painted edits cannot be used: {reason}. Press Clear in Objective Mask and paint again.")
