"""What a node shows inside itself. Keys that start with `hair_` are drawn by web/."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import folder_paths
import torch.nn.functional as F
from comfy_api.latest import io, ui
from torch import Tensor

from ..hair_pipeline.photo.form import to_pillow
from ..hair_pipeline.values import Head, Latent, Result
from .batches import named
from .convert import image_batch, mask_batch, with_alpha


def thumbnail(picture: Tensor, longest: int = 768) -> ui.SavedResult:
    """Put a small JPEG of a [1, C, H, W] picture in 0..1 in ComfyUI's temp folder, for the browser to fetch."""
    height, width = picture.shape[-2:]
    if (scale := longest / max(height, width)) < 1:
        size = max(1, round(height * scale)), max(1, round(width * scale))
        picture = F.interpolate(picture, size, mode="bilinear", antialias=True)
    path = Path(folder_paths.get_temp_directory(), f"hair_{uuid.uuid4().hex}.jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    to_pillow(picture).convert("RGB").save(path, quality=90)
    return ui.SavedResult(path.name, "", io.FolderType.temp)


def covered(head: Head) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the part of the canvas that the photo covers: the part worth showing."""
    inside = head.inside[0, 0].cpu() > 0
    xs, ys = inside.any(0).nonzero(), inside.any(1).nonzero()
    return int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1


def images(pictures: Sequence[Tensor]) -> dict[str, list[Any]]:
    """[1, C, H, W] pictures, for ComfyUI's own image preview."""
    return {"images": [thumbnail(picture) for picture in pictures]}


def notes(batch: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    """The warnings about each image of a batch."""
    return {"hair_notes": [named(note, index, len(batch)) for index, own in enumerate(batch) for note in own]}


def stage_output(latents: Sequence[Latent], *more: Tensor) -> io.NodeOutput:
    """A stage's latents, their previews and any further outputs, with the previews shown in the node."""
    from ..hair_pipeline.previews import preview

    pictures = [preview(latent) for latent in latents]
    boxes = [covered(latent.warp.onto if latent.warp else latent.head) for latent in latents]
    parts = [one[..., top:bottom, left:right] for one, (left, top, right, bottom) in zip(pictures, boxes, strict=True)]
    return io.NodeOutput(tuple(latents), image_batch(pictures), *more, ui=images(parts))


def result_output(results: Sequence[Result]) -> io.NodeOutput:
    """The values of `sockets.result_outputs`, with the photos and their warnings shown in the node."""
    return io.NodeOutput(
        image_batch(with_alpha(result.photo) for result in results),
        mask_batch(result.hair for result in results),
        mask_batch(result.uncovered for result in results),
        ui=images([result.photo.pixels for result in results]) | notes([result.notes for result in results]),
    )
