"""The Render Latent node."""

from comfy_api.latest import io
from torch import Tensor

from ..hair_pipeline.canvas import OUTSIDE
from ..hair_pipeline.io.form import blank
from ..hair_pipeline.values import Latent
from . import display, host, sockets
from .batches import Batch, Faceless, each, models_of
from .convert import image_batch


class Render(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairRender",
            "Render Latent",
            "The generator's own picture of any latent, with no pixel of a photo in it.",
            group="pictures",
            is_output_node=True,
            inputs=[
                sockets.LATENT.Input("latent", tooltip="From any stage, from Mix Haircuts or from a saved file."),
                io.Boolean.Input(
                    "features",
                    optional=True,
                    tooltip="Render the latent's feature map F. Otherwise its W+ codes alone.",
                    default=True,
                ),
            ],
            outputs=[io.Image.Output("render", tooltip="The face crop. It is grey for a photo without a face.")],
        )

    @classmethod
    def execute(cls, latent: Batch[Latent], features: bool = True) -> io.NodeOutput:
        with host.working(models_of(latent)) as models:
            from ..hair_pipeline.previews import render_of

            def picture(one: Latent | Faceless) -> Tensor:
                side = models.generator.size
                return (
                    blank(1, 3, side, side) + OUTSIDE if isinstance(one, Faceless) else render_of(one, features, models)
                )

            renders = each(picture, latent=latent)
            return io.NodeOutput(image_batch(renders), ui=display.images(renders))
