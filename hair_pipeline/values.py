"""What travels along the edges of the graph. Nothing here is ever changed in place.

Pictures are float32 [1, C, H, W] in 0..1. A "map" is a picture of the canvas at canvas.SIZE.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from .canvas import OUTSIDE, continued
from .imaging.filters import opaque
from .memory import fingerprint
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


NO_PHOTO = Photo(torch.empty(0))  # for heads in the memory: a photo can be gigabytes


@dataclass(frozen=True, eq=False)
class Light:
    """How a photo shows its person. Colours are sRGB."""

    black: Tensor  # [1, 3, 1, 1] what haze or a faded print has made of black
    gain: Tensor  # [1, 3, 1, 1] logarithm of the light on the face, against that of a usual photo
    slope: Tensor  # [1, 1, 1, 1] how much that grows to the right, across the FFHQ crop
    colourful: Tensor  # [1, 1, 1, 1] its saturation against a usual photo's, up to 1
    sharpness: Tensor  # [1, 1, 1, 1] the finest detail around the eyes, against the next coarser


@dataclass(frozen=True, eq=False)
class Head:
    """One person's head on the canvas."""

    photo: Photo
    to_photo: Tensor  # [2, 3] on the CPU: canvas positions to photo positions
    boxes: Tensor  # [faces, 4] on the CPU: left, top, right, bottom of each face in the photo, left to right
    face: int  # which of them this is, from 1
    landmarks: Tensor  # [468, 3] on the CPU: canvas x, y and depth
    shoulders: Tensor  # [2, 2] on the CPU: canvas x and y of the joints, from the picture's left
    image: Tensor  # RGB map
    inside: Tensor  # map: 1 where the photo covers the canvas
    labels: Tensor  # uint8 map of Label
    amodal: Tensor  # uint8 map: the labels as if the person had no hair and no hat
    hair: Tensor  # map: the probability of this person's hair
    hands: Tensor  # map: 1 on hands
    tokens: Tensor  # [1, 768, 40, 40] backbone features
    light: Light
    notes: tuple[str, ...] = ()  # why the result may be weak, for the user

    @cached_property
    def key(self) -> Hashable:
        """Equal for heads that show the same, to remember what is computed from them."""
        parts = (
            self.to_photo,
            self.landmarks,
            self.image,
            self.labels,
            self.amodal,
            self.hair,
            self.hands,
            self.light.slope,
        )
        return *map(fingerprint, parts), self.photo.profile, self.image.device


@dataclass(frozen=True, eq=False)
class Warp:
    """Where a reference's hair lies on another head."""

    onto: Head
    flows: Tensor  # [N, 2, H, W] maps of positions on the reference's canvas; a second reads the head's other half
    hair: Tensor  # map: the hair's shape
    clear: Tensor  # map: 1 where neither the hair nor the head under it reaches
    front: Tensor  # map: the parts of `onto` that stay in front of the hair
    amodal: Tensor  # uint8 map: the labels that `onto` takes where its old hair was


@dataclass(frozen=True, eq=False)
class Patches:
    """Where in its own photo a plate's patterns are found."""

    flow: Tensor  # [1, 2, H, W] map of canvas positions
    borrowed: Tensor  # map: 1 where `flow` holds, also between its pixels
    pores: Tensor  # RGB map: the logarithm of the gain that they give to skin


@dataclass(frozen=True, eq=False)
class Plate:
    """The source with its old hair painted out."""

    image: Tensor  # RGB map
    cover: Tensor  # map: how far `image` replaces the photo
    opacity: Tensor  # map: the alpha of `image`, which is 1 unless the photo is a cut-out
    light: Tensor  # map: the logarithm of the gain that takes the old hair's shadow off the rest of the photo
    finer: Patches | Photo  # where detail finer than `image` comes from. A photo is the user's own plate
    beyond: Overlay | None = None  # of the wide canvas, for hair that leaves this one
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Coat:
    """New hair, as pictures of a window."""

    colour: Tensor  # [1, 3, H, W]
    alpha: Tensor  # [1, 1, H, W]
    shadow: Tensor  # [1, 3, H, W] the light that it leaves to what lies under it


@dataclass(frozen=True, eq=False)
class Overlay:
    """The change to a photo, `photo * keep + add` in premultiplied RGBA, as pictures of a window at one resolution."""

    keep: Tensor  # [1, 4, H, W]
    add: Tensor  # [1, 4, H, W]
    hair: Tensor  # [1, 1, H, W] opacity of the new hair
    uncovered: Tensor  # [1, 1, H, W]
    window: Window
    notes: tuple[str, ...] = ()
    beyond: Overlay | None = None  # of the wide canvas; it goes on the photo first

    def within(self, share: Tensor) -> Overlay:
        """The change, as far as a map says."""
        beyond = self.beyond and self.beyond.within(continued(share))
        share = self.window.of(share, self.window.per_cell(self.add))
        keep, hair, uncovered = 1 + (self.keep - 1) * share, self.hair * share, self.uncovered * share
        return replace(self, keep=keep, add=self.add * share, hair=hair, uncovered=uncovered, beyond=beyond)

    def coated(self, coat: Coat) -> Overlay:
        """The change, with hair laid on it."""
        light = opaque(coat.shadow).mul_(1 - coat.alpha)
        add = (self.add * light).addcmul_(opaque(coat.colour), coat.alpha)
        uncovered = self.uncovered * (1 - coat.alpha)
        return replace(self, keep=light.mul_(self.keep), add=add, hair=coat.alpha, uncovered=uncovered)

    def over(self, image: Tensor) -> Tensor:
        """An opaque RGB map, changed."""
        keep, add = self.window.to_map(self.keep, 1), self.window.to_map(self.add)
        return (image * keep[:, :3] + add[:, :3] + OUTSIDE * (1 - keep[:, 3:] - add[:, 3:])).clamp(0, 1)


@dataclass(frozen=True, eq=False)
class Latent:
    """A head in a generator's terms. Embed gives this; each later stage gives a kind of its own."""

    head: Head
    generator: str  # the name of its weights
    seed: int  # chooses among the ways to draw what no photo shows
    w: Tensor  # [1, rows, 512]
    f: Tensor  # [1, 512, *canvas.CELLS]


@dataclass(frozen=True, eq=False)
class Haircut(Latent):
    """Hair on a blank stand. It can be a reference or give a colour, but holds no person to give new hair to."""


@dataclass(frozen=True, eq=False)
class Aligned(Latent):
    """The reference, turned to the source's pose."""

    warp: Warp


@dataclass(frozen=True, eq=False)
class Inpainted(Latent):
    """The source, bare."""

    plate: Plate


@dataclass(frozen=True, eq=False)
class Blended(Latent):
    """The source with its new hair."""

    base: Overlay
    coat: Coat | None = None  # goes on the base. A dye has none

    @property
    def overlay(self) -> Overlay:
        return self.base if self.coat is None else self.base.coated(self.coat)


@dataclass(frozen=True, eq=False)
class Objective:
    """The labels that the result should have. All are maps of the source's canvas."""

    head: Head
    labels: Tensor  # S_obj, uint8
    keep: Tensor  # S_keep, uint8: the source's labels, with background for its hair
    amodal: Tensor  # uint8: the source's labels as if it had no hair
    hair: Tensor  # the new hair
    removed: Tensor  # the old hair and hat
    front: Tensor  # what stays in front of the new hair
    own: bool = False  # the new hair is the source's own, in its own shape
    notes: tuple[str, ...] = ()
    zone: Tensor | None = None  # all that may change, where the rest of the source's hair stays
    fringe: bool = False  # the zone takes another's hair, rather than more or less of the source's own

    @staticmethod
    def bare(head: Head, amodal: Tensor, removed: Tensor) -> Objective:
        """With no new hair."""
        nothing = torch.zeros_like(removed)
        return Objective(head, amodal, amodal, amodal, nothing, removed, nothing)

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
