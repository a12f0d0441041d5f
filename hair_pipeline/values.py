"""What travels along the edges of the graph. Nothing here is ever changed in place.

Pictures are float32 [1, C, H, W] in 0..1. A "map" is a picture of the canvas at canvas.SIZE.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from torch import Tensor

if TYPE_CHECKING:
    from .models import Models
    from .window import Window

Progress = Callable[[str, int, int, Callable[[], Tensor] | None], None]
"""Called with the task's name, steps done, steps in all, and a way to draw a [1, 3, H, W] preview."""


def silent(task: str, done: int, total: int, preview: Callable[[], Tensor] | None) -> None:
    """The Progress that shows nothing."""


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright RGB photo. It stays on the CPU."""

    pixels: Tensor  # [1, 3, H, W]
    alpha: Tensor | None = None  # [1, 1, H, W]
    profile: bytes | None = None  # the RGB ICC profile of `pixels`; None is sRGB
    bits: int = 8  # a channel, in a PNG or TIFF of it: 8 or 16
    dpi: tuple[float, float] | None = None  # across and down
    author: str | None = None
    copyright: str | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Height and width."""
        return self.pixels.shape[-2], self.pixels.shape[-1]


@dataclass(frozen=True, eq=False)
class Head:
    """One person's head on the canvas."""

    models: Models = field(repr=False)
    photo: Photo
    to_photo: Tensor  # [2, 3] on the CPU: canvas positions to photo positions
    boxes: Tensor  # [faces, 4] on the CPU: left, top, right, bottom of each face in the photo, left to right
    face: int  # which of them this is, from 1
    landmarks: Tensor  # [468, 3] on the CPU: canvas x, y and depth
    image: Tensor  # RGB map
    inside: Tensor  # map: 1 where the photo covers the canvas
    labels: Tensor  # uint8 map of Label
    beneath: Tensor  # uint8 map: the labels as if the person had no hair and no hat
    hair: Tensor  # map: the probability of this person's hair
    hands: Tensor  # map: 1 on hands
    tokens: Tensor  # [1, 768, 40, 40] backbone features
    notes: tuple[str, ...] = ()  # why the result may be weak, for the user


@dataclass(frozen=True, eq=False)
class Warp:
    """Where a reference's hair lies on another head."""

    onto: Head
    flows: Tensor  # [N, 2, H, W] maps of positions on the reference's canvas; a second reads the head's other half
    hair: Tensor  # map: the hair's shape
    clear: Tensor  # map: 1 where neither the hair nor the head under it reaches
    front: Tensor  # map: the parts of `onto` that stay in front of the hair


@dataclass(frozen=True, eq=False)
class Plate:
    """The source with its old hair painted out."""

    image: Tensor  # RGB map
    cover: Tensor  # map: how far `image` replaces the photo
    below: Plate | None = None  # of the lowered canvas, for very long hair


@dataclass(frozen=True, eq=False)
class Overlay:
    """The change to a photo, `photo * keep + add`, as pictures of a window at one resolution."""

    keep: Tensor  # [1, 3, H, W]
    add: Tensor  # [1, 3, H, W]
    hair: Tensor  # [1, 1, H, W] opacity of the new hair
    uncovered: Tensor  # [1, 1, H, W]
    window: Window
    notes: tuple[str, ...] = ()
    below: Plate | None = None  # of the lowered canvas; it goes on the photo first


@dataclass(frozen=True, eq=False)
class Latent:
    """A head in the generator's terms, with the real pixels that the stages have attached to it."""

    head: Head
    w: Tensor  # [1, rows, 512]
    f: Tensor  # [1, 512, *canvas.CELLS]
    warp: Warp | None = None  # set by align
    plate: Plate | None = None  # set by inpaint
    overlay: Overlay | None = None  # set by blend


@dataclass(frozen=True, eq=False)
class Objective:
    """The labels that the result should have. All are maps of the source's canvas."""

    head: Head
    labels: Tensor  # S_obj, uint8
    keep: Tensor  # S_keep, uint8: the source's labels, with background for its hair
    beneath: Tensor  # uint8: the source's labels as if it had no hair
    hair: Tensor  # the new hair
    removed: Tensor  # the old hair and hat
    front: Tensor  # what stays in front of the new hair
    own: bool = False  # the new hair is the source's own, in its own shape

    @property
    def uncovered(self) -> Tensor:
        """What the old hair covered and the new does not."""
        return self.removed * (1 - self.hair)


@dataclass(frozen=True, eq=False)
class Result:
    """The source photo with its new hair. The masks are [1, 1, H, W] at the photo's size, on the CPU."""

    photo: Photo
    hair: Tensor
    uncovered: Tensor
    notes: tuple[str, ...] = ()
