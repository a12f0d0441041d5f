"""The Align Target Hair node: stage 2."""

from comfy_api.latest import io

from ..hair_pipeline.values import Latent
from . import display, host, settings, sockets
from .batches import Batch, each_face, models_of, with_faces


class AlignTarget(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairAlignTarget",
            "Align Target Hair",
            "Stage 2. Turns the reference's head to the source's pose and keeps its hairstyle. Can be bypassed.",
            group="stages",
            inputs=[
                sockets.LATENT.Input("reference", tooltip="The hair to copy, from Embed Head or Load Haircut."),
                sockets.source_input(),
                settings.stage_input("align"),
            ],
            outputs=[*sockets.stage_outputs("The reference in the source's pose."), sockets.hair_output()],
        )

    @classmethod
    def execute(cls, reference: Batch[Latent], source: Batch[Latent], preset: settings.Choice = None) -> io.NodeOutput:
        with host.working(models_of(source)) as models:
            from ..hair_pipeline.stages.align import align

            chosen = settings.chosen("align", preset)
            aligned = each_face(
                lambda hair, person: align(models, hair, person, chosen, host.progress),
                reference=with_faces("Reference", reference),
                source=source,
            )
            return display.stage_output(
                models, aligned, display.masks(aligned, lambda one: (one.warp.onto, one.warp.hair))
            )
