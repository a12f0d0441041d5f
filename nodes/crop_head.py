"""The Crop Head node."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.values import Head
from . import display, host, sockets
from .batches import each
from .convert import image_batch, to_photo

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models


class CropHead(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairCropHead",
            "Crop Head",
            "Finds the faces in a photo and cuts out one head, with its hair and shoulders.",
            group="stages",
            inputs=[
                io.Image.Input("photo", tooltip="An ordinary, uncropped photo of any size, or a batch."),
                sockets.models_input(),
                sockets.face_input("face", "the photo"),
            ],
            outputs=[
                sockets.HEAD.Output("head", tooltip="For Embed Head, or as the colour of Blend Hair."),
                io.Image.Output("preview", tooltip="The head as the stages see it."),
            ],
        )

    @classmethod
    def execute(cls, photo: Tensor, models: Models | None = None, face: int = 0) -> io.NodeOutput:
        with host.working(models) as loaded:
            from ..hair_pipeline.photo.crop import crop_head
            from ..hair_pipeline.previews import preview

            heads = each(lambda image: crop_head(loaded, to_photo(image), face or None), photo=photo.unbind())
            shown = display.notes([head.notes for head in heads]) | {"hair_faces": [_picker(heads[0])]}
            return io.NodeOutput(heads, image_batch(preview(head) for head in heads), ui=shown)


def _picker(head: Head) -> dict[str, Any]:
    height, width = head.photo.size
    photo = display.thumbnail(head.photo.pixels)
    return {"photo": photo, "size": [width, height], "boxes": head.boxes.tolist(), "face": head.face}
