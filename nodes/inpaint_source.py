"""The Inpaint Source node: stage 4."""

from comfy_api.latest import io

from ..hair_pipeline.values import Latent, Objective
from . import display, host, settings, sockets
from .batches import Batch, each_face, models_of


class InpaintSource(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairInpaintSource",
            "Inpaint Source",
            "Stage 4. Fills in the forehead, ears, neck and background that the old hair hid. Can be bypassed.",
            group="stages",
            inputs=[sockets.source_input(), sockets.objective_input(), settings.stage_input("inpaint")],
            outputs=sockets.stage_outputs("The source with its old hair painted out."),
        )

    @classmethod
    def execute(
        cls, source: Batch[Latent], objective: Batch[Objective], preset: settings.Choice = None
    ) -> io.NodeOutput:
        with host.working(models_of(source)) as models:
            from ..hair_pipeline.stages.inpaint import inpaint

            chosen = settings.chosen("inpaint", preset)
            inpainted = each_face(
                lambda person, labels: inpaint(models, person, labels, chosen, host.progress),
                source=source,
                objective=objective,
            )
            return display.stage_output(models, inpainted)
