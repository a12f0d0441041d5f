"""What a node shows inside itself. Keys that start with `hair_` are drawn by web/."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import folder_paths
import torch
import torch.nn.functional as F
from comfy_api.latest import io, ui
from torch import Tensor

from ..hair_pipeline import canvas
from ..hair_pipeline.io.form import blank, to_pillow
from ..hair_pipeline.lifting import flattened
from ..hair_pipeline.values import Head, Latent, Objective, Result
from .batches import Batch, Faceless, made_by, named, one_by_one
from .convert import image_batch, mask_batch, no_mask, transparency_of, with_alpha

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models


def _for_browser(picture: Tensor) -> ui.SavedResult:
    """Put a JPEG of a [1, C, H, W] picture in 0..1 in ComfyUI's temp folder, for the browser to fetch."""
    path = Path(folder_paths.get_temp_directory(), f"hair_{uuid.uuid4().hex}.jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    to_pillow(picture).convert("RGB").save(path, quality=90)
    return ui.SavedResult(path.name, "", io.FolderType.temp)


def thumbnail(picture: Tensor, longest: int = 768) -> ui.SavedResult:
    """A small copy of a [1, C, H, W] picture in 0..1, for one of the plugin's own panels."""
    height, width = picture.shape[-2:]
    if (scale := longest / max(height, width)) < 1:
        size = max(1, round(height * scale)), max(1, round(width * scale))
        picture = F.interpolate(picture, size, mode="bilinear", antialias=True)
    return _for_browser(picture)


def covered(head: Head) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the part of the canvas that the photo covers: the part worth showing."""
    inside = head.inside[0, 0].cpu() > 0
    xs, ys = inside.any(0).nonzero(), inside.any(1).nonzero()
    return int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1


def images(pictures: Iterable[Tensor]) -> dict[str, list[Any]]:
    """[1, C, H, W] pictures for ComfyUI's own preview. That labels them with their size, so none is reduced."""
    return {"images": [_for_browser(picture) for picture in pictures]}


def notes(batch: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    """The warnings about each image of a batch."""
    return {"hair_notes": [named(note, index, len(batch)) for index, own in enumerate(batch) for note in own]}


def previews(batch: Batch[Head | Latent | Objective]) -> list[Tensor]:
    """A [1, 3, H, W] picture of the canvas for each value. That of a faceless photo is grey."""
    from ..hair_pipeline.previews import preview

    return [blank(1, 3, *canvas.SIZE) + canvas.OUTSIDE if isinstance(one, Faceless) else preview(one) for one in batch]


def masks(batch: Batch[Any], of: Callable[[Any], tuple[Head, Tensor]]) -> Tensor:
    """A MASK in the source photos' frame. `of` gives a value's source and its [1, 1, H, W] map of the canvas."""
    from ..hair_pipeline.previews import on_photo

    return mask_batch(no_mask(one.photo) if isinstance(one, Faceless) else on_photo(*of(one)) for one in batch)


def stage_output(models: Models, latents: Batch[Latent], *more: Tensor) -> io.NodeOutput:
    """A stage's latents, their previews and any further outputs, with the previews shown in the node."""
    pictures = previews(latents)
    return io.NodeOutput(made_by(models, latents), image_batch(pictures), *more, ui=images(pictures))


def finished(one: Result | Faceless) -> Result:
    """A faceless photo is its own result."""
    return Result(one.photo, no_mask(one.photo), no_mask(one.photo), one.notes) if isinstance(one, Faceless) else one


class _Stack:
    """An IMAGE, or with one channel a MASK, that is filled picture by picture. Memory is taken as it is written."""

    def __init__(self, count: int) -> None:
        self.count, self.tensor = count, torch.empty(0)

    def put(self, index: int, picture: Tensor) -> None:
        """`picture` is [1, C, H, W]."""
        image = picture[0].movedim(0, -1).squeeze(2)
        if index == 0:
            self.tensor = blank(self.count, *image.shape)
        if (rows := picture[0].amax((0, 2)).nonzero()).numel():
            span = slice(int(rows[0]), int(rows[-1]) + 1)
            self.tensor[index, span] = image[span]


def result_output(work: Callable[[Any], Result | Faceless], batches: Sequence[Sequence[Any]]) -> io.NodeOutput:
    """The lists of `sockets.result_outputs` for every item's result, which is shown in the node with its warnings.

    Only one result is held beside the outputs.
    """
    results = map(finished, one_by_one(work, items=[item for batch in batches for item in batch]))
    outputs, shown, warnings = [[_Stack(len(batch)) for _ in range(4)] for batch in batches], [], []
    for stacks, batch in zip(outputs, batches, strict=True):
        for index in range(len(batch)):
            result = next(results)
            photo, clear = result.photo, transparency_of(result.photo)
            for stack, picture in zip(stacks, (with_alpha(photo), result.hair, result.uncovered, clear), strict=True):
                stack.put(index, picture)
            shown.append(_for_browser(flattened(photo)))
            warnings.append(result.notes)
    lists = ([stack.tensor for stack in stacks] for stacks in zip(*outputs, strict=True))
    return io.NodeOutput(*lists, ui={"images": shown} | notes(warnings))
