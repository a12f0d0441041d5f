"""The Paste Back node."""

from comfy_api.latest import io

from ..hair_pipeline.values import Latent
from . import display, host, sockets
from .batches import Batch, Faceless, models_of


class PasteBack(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairPasteBack",
            "Paste Back",
            "Puts the new hair into the source photo at full resolution. Other pixels stay as they were.",
            group="stages",
            is_input_list=True,
            inputs=[sockets.LATENT.Input("blended", tooltip="From Blend Hair.")],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(cls, blended: list[Batch[Latent]]) -> io.NodeOutput:
        with host.working(models_of(blended[0])):
            from ..hair_pipeline.stages.paste import paste_back

            return display.result_output(lambda one: one if isinstance(one, Faceless) else paste_back(one), blended)
