"""The Hair Transfer node: every stage in one."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.presets import DEFAULT_PRESET
from ..hair_pipeline.values import Head, Result
from . import display, host, settings, sockets
from .batches import each
from .convert import AnyColour, MaskMode, Rgb, to_colours, to_photo, to_shapes

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models
    from ..hair_pipeline.stages.objective import Shape

BOTH = "shape and colour"
TAKE: dict[str, Literal["both", "shape", "colour"]] = {BOTH: "both", "shape only": "shape", "colour only": "colour"}


class Transfer(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairTransfer",
            "Hair Transfer",
            "Gives the person in one photo the hairstyle from another.",
            search_aliases=["hairstyle", "haircut", "hair swap", "hair color"],
            inputs=[
                io.Image.Input("source", tooltip="The person who gets new hair: an uncropped photo, or a batch."),
                io.Image.Input("reference", tooltip="A photo of the hair to copy, in any pose, or a batch."),
                sockets.colour_input(),
                settings.preset_input(),
                io.Combo.Input(
                    "take", list(TAKE), optional=True, tooltip="What to take from the reference.", default=BOTH
                ),
                sockets.face_input("face", "the source"),
                sockets.face_input("reference_face", "the reference"),
                *sockets.shape_inputs(),
                sockets.models_input(),
                sockets.seed_input(),
            ],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(
        cls,
        source: Tensor,
        reference: Tensor,
        colour: AnyColour = None,
        preset: str = DEFAULT_PRESET,
        take: str = BOTH,
        face: int = 0,
        reference_face: int = 0,
        mask: Tensor | None = None,
        mask_mode: MaskMode = "replace",
        keep_hat: bool = False,
        models: Models | None = None,
        seed: int = 0,
    ) -> io.NodeOutput:
        with host.working(models) as loaded:
            from ..hair_pipeline.transfer import Options, run_stages

            shared = Options(preset, face or None, reference_face or None, seed, take=TAKE[take])

            def run(person: Tensor, hair: Tensor, dye: Head | Rgb | None, shape: Shape) -> Result:
                options = replace(shared, colour=dye, shape=shape)
                return run_stages(loaded, to_photo(person), to_photo(hair), options, host.progress).result

            results = each(
                run,
                source=source.unbind(),
                reference=reference.unbind(),
                colour=to_colours(colour, loaded),
                mask=to_shapes(mask, mask_mode, keep_hat),
            )
            return display.result_output(results)
