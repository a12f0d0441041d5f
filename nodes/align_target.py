"""The Align Target Hair node: stage 2."""

from comfy_api.latest import io

from ..hair_pipeline.presets import Mirror
from ..hair_pipeline.values import Aligned, Latent
from . import display, host, settings, sockets
from .batches import Batch, each, each_face, models_of, with_faces
from .convert import as_source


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
                sockets.mirror_input(),
                sockets.LATENT.Input("other_views", "other views", optional=True, tooltip=sockets.VIEWS_HELP),
            ],
            outputs=[*sockets.stage_outputs("The reference in the source's pose."), sockets.hair_output()],
        )

    @classmethod
    def execute(
        cls,
        reference: Batch[Latent],
        source: Batch[Latent],
        preset: settings.Choice = None,
        mirror: Mirror = "never",
        other_views: Batch[Latent] = (),
    ) -> io.NodeOutput:
        with host.working(models_of(source)) as models:
            from ..hair_pipeline.hair.placing import nearest_view
            from ..hair_pipeline.stages.align import align

            chosen, others = settings.chosen("align", preset), other_views and with_faces("Other views", other_views)

            def turned(hair: Latent, person: Latent) -> Aligned:
                views = (hair, *others)
                nearest = views[nearest_view([view.head for view in views], person.head)]
                return align(models, nearest, person, chosen, host.progress, mirror)

            aligned = each_face(
                turned, reference=with_faces("Reference", reference), source=each(as_source, source=source)
            )
            return display.stage_output(
                models, aligned, display.masks(aligned, lambda one: (one.warp.onto, one.warp.hair))
            )
