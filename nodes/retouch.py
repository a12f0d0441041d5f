"""The Crop for Retouch and Stitch Retouch nodes."""

from typing import TYPE_CHECKING, Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.changes import RETOUCH_SIDES
from ..hair_pipeline.values import Photo, Result
from . import display, host, sockets
from .batches import Batch, calls, each_in_lists, made_by, models_of, paired
from .convert import image_batch, mask_batch, to_frames, to_masks, to_photos

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models
    from ..hair_pipeline.retouch import RetouchCrop

CROP = io.Custom("HAIR_RETOUCH")


class CropForRetouch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        low, high = RETOUCH_SIDES
        size = "The crop has about this many pixels squared: 1024 suits most models, and 512 SD 1.5."
        return sockets.schema(
            "HairCropForRetouch",
            "Crop for Retouch",
            "Gives the head and shoulders, and a soft mask, to any inpainting or editing model.",
            is_input_list=True,
            inputs=[
                io.Image.Input("photo", tooltip="The result of a transfer, or any photo of a person."),
                io.Mask.Input("hair", "hair mask", True, "The transfer's. Without it, the model draws all the hair."),
                io.Mask.Input("uncovered", "uncovered mask", True, "The transfer's."),
                io.Int.Input("size", optional=True, tooltip=size, default=1024, min=low, max=high, step=64),
                sockets.face_input("face", "the photo"),
                sockets.models_input(),
                sockets.transparency_input(),
            ],
            outputs=[
                CROP.Output("crop", tooltip="For Stitch Retouch.", is_output_list=True),
                io.Image.Output("image", tooltip="For the other model.", is_output_list=True),
                io.Mask.Output("mask", tooltip="How freely that may draw. It is 0 on the face.", is_output_list=True),
            ],
        )

    @classmethod
    def execute(cls, models: list[Models] | None = None, **lists: list[Any]) -> io.NodeOutput:
        with host.working(models[0] if models else None) as loaded:
            from ..hair_pipeline.retouch import crop_for_retouch

            wanted = [_wanted(**call) for call in calls(lists)]
            batches = each_in_lists(lambda one: crop_for_retouch(one[0], loaded, one[1] or None, one[2]), wanted)
            crops = [crop for batch in batches for crop in batch]  # their sizes differ, so each is a batch of its own
            return io.NodeOutput(
                [made_by(loaded, (crop,)) for crop in crops],
                [image_batch([crop.image]) for crop in crops],
                [mask_batch([crop.mask]) for crop in crops],
                ui=display.images(crop.image.lerp(1 + 0 * crop.image, crop.mask / 2) for crop in crops),
            )


def _wanted(
    photo: Tensor,
    hair: Tensor | None = None,
    uncovered: Tensor | None = None,
    size: int = 1024,
    face: int = 0,
    transparency: Tensor | None = None,
) -> list[tuple[Photo | Result, int, int]]:
    def given(one: Photo, *masks: Tensor | None) -> Photo | Result:
        first, second = (one.pixels.new_zeros(1, 1, 1, 1) if mask is None else mask for mask in masks)
        return one if hair is None and uncovered is None else Result(one, first, second)

    masks = {"hair": to_masks(hair, "hair mask"), "uncovered": to_masks(uncovered, "uncovered mask")}
    return [(given(*row), face, size) for row in paired(photo=to_photos(photo, transparency), **masks)]


class StitchRetouch(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairStitchRetouch",
            "Stitch Retouch",
            "Takes another model's picture back, and keeps only its hair and what that uncovers.",
            is_input_list=True,
            inputs=[
                CROP.Input("crop", tooltip="From Crop for Retouch."),
                io.Image.Input("retouched", tooltip="The model's picture, at any size. It may be shifted or tinted."),
            ],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(cls, crop: list[Batch[RetouchCrop]], retouched: list[Tensor]) -> io.NodeOutput:
        with host.working(models_of(crop[0])) as models:
            from ..hair_pipeline.retouch import stitch_retouch

            rows = paired(crop=crop, retouched=retouched)
            jobs = [paired(crop=crops, retouched=to_frames(images)) for crops, images in rows]
            return display.result_output(lambda job: stitch_retouch(job[0], job[1].photo(), models), jobs)
