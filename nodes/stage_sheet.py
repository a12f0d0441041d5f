"""The Stage Sheet node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.values import Latent, Objective
from . import display, host, sockets
from .batches import each
from .convert import image_batch


class StageSheet(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairStageSheet",
            "Stage Sheet",
            "Lays out the paper's intermediate pictures as one labelled sheet.",
            group="pictures",
            is_output_node=True,
            inputs=[
                sockets.source_input(),
                sockets.LATENT.Input("reference", tooltip="The hair before alignment, from Embed Head."),
                sockets.aligned_input(),
                sockets.objective_input(),
                sockets.LATENT.Input("inpainted", tooltip="From Inpaint Source."),
                sockets.LATENT.Input("blended", tooltip="From Blend Hair."),
            ],
            outputs=[io.Image.Output("sheet", tooltip="One sheet for each result.")],
        )

    @classmethod
    def execute(
        cls,
        source: tuple[Latent, ...],
        reference: tuple[Latent, ...],
        aligned: tuple[Latent, ...],
        objective: tuple[Objective, ...],
        inpainted: tuple[Latent, ...],
        blended: tuple[Latent, ...],
    ) -> io.NodeOutput:
        with host.working(source[0].head.models):
            from ..hair_pipeline.previews import intermediates
            from ..hair_pipeline.sheets import sheet

            def lay_out(*stages: Any) -> Tensor:
                pictures = intermediates(*stages)
                return sheet(list(pictures.values()), [name.replace("-", " ") for name in pictures])

            sheets = each(
                lay_out,
                source=source,
                reference=reference,
                aligned=aligned,
                objective=objective,
                inpainted=inpainted,
                blended=blended,
            )
            return io.NodeOutput(image_batch(sheets), ui={"images": [display.thumbnail(one, 2048) for one in sheets]})
