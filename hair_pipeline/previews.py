"""Pictures of the values on the edges. All are [1, C, H, W] in 0..1, on the CPU."""

import torch
from torch import Tensor

from . import canvas
from .imaging import affine
from .imaging.filters import resize, size_of
from .labels import FACE, among, colourise
from .photo.crop import OUTSIDE
from .photo.form import blank
from .photo.frame import at_size
from .stages.objective import warp_of
from .stages.viewer import Viewer
from .values import Head, Latent, Objective
from .window import Window


def _render(latent: Latent, own_f: bool) -> Tensor:
    view = Viewer(latent.head.models)(latent.w, canvas.crop_of(latent.f) if own_f else None)
    return resize(view.full, (512, 512)).clamp(0, 1).cpu()


@torch.no_grad()
def preview(value: Head | Latent | Objective) -> Tensor:
    """A quick picture of the canvas: of the real pixels once a stage has made some, else a sketch of the head."""
    if isinstance(value, Head):
        picture = value.image
    elif isinstance(value, Objective):
        picture = colourise(value.labels).lerp(value.head.image, 0.3)
    elif value.overlay is not None:
        window = value.overlay.window
        picture = value.head.image * window.to_map(value.overlay.keep, 1) + window.to_map(value.overlay.add)
    elif value.plate is not None:
        picture = value.head.image.lerp(value.plate.image, value.plate.cover)
    else:
        head = value.head if value.warp is None else value.warp.onto
        hair = head.hair if value.warp is None else value.warp.hair
        window = Window.around(hair + among(head.labels, *FACE) > 0.5, 24, sizes=5)
        picture = window.to_map(Viewer(head.models)(value.w, window.of(value.f)).image, OUTSIDE)
    return picture.clamp(0, 1).cpu()


@torch.no_grad()
def on_photo(head: Head, picture: Tensor, longest: int | None = None, nearest: bool = False) -> Tensor:
    """A picture of the canvas in the frame of the head's photo, zero elsewhere, shrunk to `longest` if given."""
    height, width = head.photo.size
    scale = 1 if longest is None else min(longest / max(height, width), 1)
    size = max(round(height * scale), 1), max(round(width * scale), 1)
    to_photo = affine.compose(
        affine.scaling(size[1] / width, size[0] / height), at_size(head.to_photo, size_of(picture))
    )
    rows, columns = affine.footprint(to_photo, size_of(picture), size)
    matrix = affine.compose(affine.invert(to_photo), affine.scaling(1, 1, columns.start, rows.start))
    extent = rows.stop - rows.start, columns.stop - columns.start
    part = affine.pull(picture, matrix, extent, "nearest" if nearest else "bilinear", padding="zeros")
    whole = blank(1, picture.shape[1], *size)
    whole[..., rows, columns] = part if nearest else part.clamp_(0, 1)
    return whole


@torch.no_grad()
def intermediates(
    source: Latent, reference: Latent, aligned: Latent, objective: Objective, inpainted: Latent, blended: Latent
) -> dict[str, Tensor]:
    """The paper's figure, from real renders of the crop, and the two pictures made of real pixels."""
    return {
        "source-w": _render(source, own_f=False),
        "reference-w": _render(reference, own_f=False),
        "source-fs": _render(source, own_f=True),
        "aligned-target": _render(aligned, own_f=True),
        "keep-labels": colourise(objective.keep).cpu(),
        "aligned-hair-mask": warp_of(aligned, source.head).hair.expand(-1, 3, -1, -1).cpu(),
        "objective-labels": colourise(objective.labels).cpu(),
        "inpainted-source": _render(inpainted, own_f=True),
        "inpainted-pixels": preview(inpainted),
        "blended-latent": _render(blended, own_f=True),
        "result": preview(blended),
    }
