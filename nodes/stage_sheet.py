"""The Stage Sheet node."""

from typing import Any

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.values import Latent, Objective
from . import display, host, sockets
from .batches import Batch, Faceless, each_face, models_of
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
            outputs=[io.Image.Output("sheet", tooltip="One sheet for each result that has a face.")],
        )

    @classmethod
    def execute(
        cls,
        source: Batch[Latent],
        reference: Batch[Latent],
        aligned: Batch[Latent],
        objective: Batch[Objective],
        inpainted: Batch[Latent],
        blended: Batch[Latent],
    ) -> io.NodeOutput:
        with host.working(models_of(source)) as models:
            from ..hair_pipeline.previews import intermediates
            from ..hair_pipeline.sheets import sheet

            def lay_out(*stages: Any) -> Tensor:
                pictures = intermediates(models, *stages)
                return sheet(list(pictures.values()), [name.replace("-", " ") for name in pictures])

            sheets: Batch[Any] = each_face(
                lay_out,
                source=source,
                reference=reference,
                aligned=aligned,
                objective=objective,
                inpainted=inpainted,
                blended=blended,
            )
            made = [one for one in sheets if not isinstance(one, Faceless)] or display.previews(sheets[:1])
            return io.NodeOutput(image_batch(made), ui=display.images(made))
