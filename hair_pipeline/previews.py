"""Pictures of the values on the edges. All are [1, C, H, W] in 0..1, on the CPU."""

import torch
from torch import Tensor

from . import canvas
from .geometry import at_size
from .imaging import affine
from .imaging.filters import fill, resize, size_of
from .io.form import blank
from .labels import colourise
from .models import Models, models_for
from .stages.objective import warp_of
from .stages.viewer import Viewer
from .stages.wiring import expect_generator
from .values import Aligned, Blended, Head, Inpainted, Latent, Objective


@torch.no_grad()
def render_of(latent: Latent, features: bool = True, models: Models | None = None) -> Tensor:
    """The generator's picture of the FFHQ crop, from W+ and F, or without `features` from W+ alone."""
    models = models or models_for(latent)
    expect_generator(models, latent)
    view = Viewer(models)(latent.w, canvas.crop_of(latent.f) if features else None, seed=latent.seed)
    return view.full.clamp(0, 1).cpu()


def _render(models: Models, latent: Latent, own_f: bool) -> Tensor:
    return resize(render_of(latent, own_f, models), (512, 512))


def _carried(aligned: Aligned) -> Tensor:
    """The RGB map of the source with the reference's pixels laid on it, along whichever flow finds hair."""
    head, warp = aligned.head, aligned.warp
    theirs = torch.cat([head.image * head.hair, head.hair], 1).expand(len(warp.flows), -1, -1, -1)
    own, *others = canvas.sample(theirs, warp.flows).split(1)
    colour, found = sum((other * (1 - own[:, 3:]) for other in others), own).split([3, 1], 1)
    colour = fill(colour / found.clamp_min(1e-3), (found > 0.9).float())
    return warp.onto.image.lerp(colour, warp.hair * (1 - warp.front))


@torch.no_grad()
def preview(value: Head | Latent | Objective) -> Tensor:
    """The pixels that a stage passes on, as a picture of the canvas."""
    match value:
        case Objective():
            picture = colourise(value.labels).lerp(value.head.image, 0.3)
        case Blended():
            picture = value.overlay.over(value.head.image)
        case Inpainted():
            picture = value.plate.image.lerp(value.head.image, 1 - value.head.inside)
        case Aligned():
            picture = _carried(value)
        case Latent():
            picture = value.head.image
        case Head():
            picture = value.image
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
    models: Models,
    source: Latent,
    reference: Latent,
    aligned: Latent,
    objective: Objective,
    inpainted: Latent,
    blended: Latent,
) -> dict[str, Tensor]:
    """The paper's figure, from real renders of the crop, and the two pictures made of real pixels."""
    return {
        "source-w": _render(models, source, own_f=False),
        "reference-w": _render(models, reference, own_f=False),
        "source-fs": _render(models, source, own_f=True),
        "aligned-target": _render(models, aligned, own_f=True),
        "keep-labels": colourise(objective.keep).cpu(),
        "aligned-hair-mask": warp_of(aligned, source.head).hair.expand(-1, 3, -1, -1).cpu(),
        "objective-labels": colourise(objective.labels).cpu(),
        "inpainted-source": _render(models, inpainted, own_f=True),
        "inpainted-pixels": preview(inpainted),
        "blended-latent": _render(models, blended, own_f=True),
        "result": preview(blended),
    }
