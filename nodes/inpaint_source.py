"""The Inpaint Source node: stage 4."""

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.lifting import flattened
from ..hair_pipeline.values import Latent, Objective
from . import display, host, settings, sockets
from .batches import Batch, each_face, models_of
from .convert import image_batch, mask_batch, to_photos


class InpaintSource(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairInpaintSource",
            "Inpaint Source",
            "Stage 4. Fills in the forehead, ears, neck and background that the old hair hid. Can be bypassed.",
            group="stages",
            inputs=[
                sockets.source_input(),
                sockets.objective_input(),
                settings.stage_input("inpaint"),
                io.Image.Input(
                    "plate",
                    optional=True,
                    tooltip="The source without its hair, from any inpainting node. It is used in place of our guess.",
                ),
            ],
            outputs=[
                *sockets.stage_outputs("The source with its old hair painted out."),
                io.Image.Output("plate", tooltip="The source without its hair, at its own size."),
                io.Mask.Output("plate_mask", "plate mask", "What was painted in the plate, for an inpainting node."),
            ],
        )

    @classmethod
    def execute(
        cls,
        source: Batch[Latent],
        objective: Batch[Objective],
        preset: settings.Choice = None,
        plate: Tensor | None = None,
    ) -> io.NodeOutput:
        with host.working(models_of(source)) as models:
            from ..hair_pipeline.stages.inpaint import bare_photo, inpaint

            chosen = settings.chosen("inpaint", preset)
            inpainted = each_face(
                lambda person, labels, given: inpaint(models, person, labels, chosen, host.progress, given),
                source=source,
                objective=objective,
                plate=[None] if plate is None else to_photos(plate),
            )
            bare = [display.finished(one) for one in each_face(bare_photo, source=inpainted, objective=objective)]
            plates = image_batch(flattened(one.photo) for one in bare), mask_batch(one.uncovered for one in bare)
            return display.stage_output(models, inpainted, *plates)
