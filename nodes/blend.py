"""The Blend Hair node: stage 5."""

from typing import Any

from comfy_api.latest import io

from ..hair_pipeline.values import Latent, Objective
from . import display, host, settings, sockets
from .batches import Batch, each_face, models_of
from .convert import AnyColour, dye_of, to_colours


class Blend(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairBlend",
            "Blend Hair",
            "Stage 5. The generator draws the source with the aligned hair, and that is joined to the photo.",
            group="stages",
            inputs=[
                sockets.LATENT.Input("inpainted", tooltip="The source without its old hair, from Inpaint Source."),
                sockets.aligned_input(),
                sockets.objective_input(),
                sockets.colour_input(),
                settings.stage_input("blend"),
                sockets.detail_input(),
            ],
            outputs=sockets.stage_outputs("The source with its new hair, for Paste Back."),
        )

    @classmethod
    def execute(
        cls,
        inpainted: Batch[Latent],
        aligned: Batch[Latent],
        objective: Batch[Objective],
        colour: AnyColour = None,
        preset: settings.Choice = None,
        detail: float = 1.0,
    ) -> io.NodeOutput:
        with host.working(models_of(inpainted)) as models:
            from ..hair_pipeline.stages.blend import blend

            chosen = settings.chosen("blend", preset)

            def drawn(person: Latent, hair: Latent, labels: Objective, given: Any) -> Latent:
                dye, dyeing = dye_of(given)
                return blend(models, person, hair, labels, chosen, dye, detail, host.progress, dyeing)

            blended = each_face(
                drawn,
                inpainted=inpainted,
                aligned=aligned,
                objective=objective,
                colour=to_colours(colour, models, inpainted),
            )
            return display.stage_output(models, blended)
