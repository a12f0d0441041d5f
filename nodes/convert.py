"""ComfyUI's tensors to the library's values, and back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import torch
from torch import Tensor

from ..hair_pipeline.errors import HairError, NoFaceError
from ..hair_pipeline.imaging.filters import resize
from ..hair_pipeline.io.form import as_photo, blank
from ..hair_pipeline.shades import Rgb
from ..hair_pipeline.values import Haircut, Head, Latent, Photo
from .batches import Batch, Faceless, blaming, each, head_of, with_faces

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models
    from ..hair_pipeline.stages.colouring import Colour, Dyeing
    from ..hair_pipeline.stages.objective import Shape

MaskMode = Literal["replace", "add", "remove"]


class Chosen(NamedTuple):
    """What Hair Colour gives."""

    rgb: Rgb
    dyeing: Dyeing


AnyColour = Tensor | Batch[Head | Latent | Chosen] | None
_TILE = (512, 512)  # what Load Image reads of a phone's HEIC


def to_photo(image: Tensor) -> Photo:
    """One [H, W, C] image of an IMAGE batch, as a copy: made under `host.working`, it can enter a backward pass."""
    return as_photo(image.movedim(-1, 0)[None])


def read_srgb(path: Path) -> Photo:
    """A photo file in sRGB, since an IMAGE has no colour profile."""
    from ..hair_pipeline.io.files import read_photo
    from ..hair_pipeline.io.profiles import convert

    photo = read_photo(path)
    return replace(photo, pixels=convert(photo.pixels, photo.profile, None), profile=None)


def to_masks(mask: Tensor | None, name: str) -> Sequence[Tensor | None]:
    """The [1, 1, H, W] masks of a [B, H, W] or [H, W] MASK. A batch that is empty throughout counts as none."""
    if mask is None or not mask.any():
        return [None]
    if not mask.isfinite().all():
        raise HairError(f"The {name} holds values that are not numbers. Check the node that made it.")
    return mask.reshape(-1, 1, *mask.shape[-2:]).to("cpu", torch.float32).clamp(0, 1).split(1)


def to_shapes(mask: Tensor | None, mode: MaskMode, keep_hat: bool, remove_headscarf: bool) -> list[Shape]:
    """One Shape for each mask of a MASK."""
    from ..hair_pipeline.stages.objective import Shape

    return [Shape(one, mode, keep_hat=keep_hat, remove_headscarf=remove_headscarf) for one in to_masks(mask, "mask")]


@dataclass(frozen=True, eq=False)
class Frame:
    """One image of a batch. Its photo is a copy, so a long batch makes each only while it is worked on."""

    image: Tensor  # [H, W, C]
    clear: Tensor | None  # [1, 1, h, w]

    def photo(self) -> Photo:
        photo = to_photo(self.image)
        if self.clear is None:
            return photo
        alpha = 1 - resize(self.clear, photo.size).clamp(0, 1)
        return replace(photo, alpha=alpha if photo.alpha is None else alpha.minimum(photo.alpha))


def to_frames(images: Tensor, transparency: Tensor | None = None) -> tuple[Frame, ...]:
    """An IMAGE, and a MASK of any size that is 1 where it is transparent, as Load Image gives it."""
    return each(Frame, photos=images.unbind(), transparency=to_masks(transparency, "transparency"))


def to_photos(images: Tensor, transparency: Tensor | None = None) -> tuple[Photo, ...]:
    """The photos of `to_frames`."""
    return each(Frame.photo, photos=to_frames(images, transparency))


def to_head(models: Models, photo: Photo, face: int = 0, hair: Tensor | None = None) -> Head | Faceless:
    """The head of a face, or with 0 of the largest, or the one whose `hair` a [1, 1, h, w] mask marks."""
    from ..hair_pipeline.stages.crop import crop_head

    try:
        return crop_head(models, photo, face or None, hair)
    except NoFaceError as error:
        hint = " Of a HEIC file, Load Image reads only one tile: load it through Example Photo or Photo List."
        return Faceless(photo, str(error) + (hint if photo.size == _TILE else ""))


def as_source[T](item: T | Faceless) -> T | Faceless:
    """A head or a latent, unless it shows hair alone."""
    from ..hair_pipeline.stages.wiring import expect_face

    try:
        if not isinstance(item, Faceless | Haircut):
            expect_face(head_of(item))
    except NoFaceError as error:
        return Faceless(head_of(item).photo, str(error))
    return item


def to_colours(colour: AnyColour, models: Models, sources: Sequence[Any] = ()) -> Batch[Any]:
    """Whatever is connected to a `colour` input, as a batch of Head, Chosen or None. Of a photo, the largest face."""
    if colour is None:
        return (None,)
    if isinstance(colour, Tensor):
        with blaming("Colour photo"):
            colour = each(lambda image: to_head(models, to_photo(image)), colour=colour.unbind())
    dyes = with_faces("Colour photo", colour, sources)
    with blaming("Colour photo"):
        return each(lambda one: one if isinstance(one, tuple | Faceless) else with_hair(head_of(one)), colour=dyes)


def dye_of(colour: Head | Chosen | None) -> tuple[Colour | None, Dyeing]:
    """One of `to_colours`, as the library takes it."""
    from ..hair_pipeline.stages.colouring import Dyeing

    return colour if isinstance(colour, Chosen) else (colour, Dyeing())


def with_hair(head: Head) -> Head:
    """A head that is to give its hair's colour."""
    if not (head.hair > 0.5).any():
        raise HairError("It shows no hair. Choose another photo, or pick a colour.")
    return head


def with_alpha(photo: Photo) -> Tensor:
    """[1, 3, H, W] pixels, or [1, 4, H, W] where the photo has alpha."""
    return photo.pixels if photo.alpha is None else torch.cat([photo.pixels, photo.alpha], 1)


def _joined(parts: list[Tensor]) -> Tensor:
    if len(parts) == 1 and parts[0].is_contiguous():
        return parts[0][None]
    return torch.stack(parts, out=blank(len(parts), *parts[0].shape))


def image_batch(pictures: Iterable[Tensor]) -> Tensor:
    """[1, C, H, W] pictures of one size to an IMAGE."""
    return _joined([picture[0].movedim(0, -1) for picture in pictures])


def mask_batch(masks: Iterable[Tensor]) -> Tensor:
    """[1, 1, H, W] masks of one size to a MASK."""
    return _joined([mask[0, 0] for mask in masks])


def no_mask(photo: Photo) -> Tensor:
    """[1, 1, H, W] zeros at a photo's size."""
    return blank(1, 1, *photo.size)


def transparency_of(photo: Photo) -> Tensor:
    """[1, 1, H, W]: 1 where a photo is transparent."""
    return no_mask(photo) if photo.alpha is None else 1 - photo.alpha
