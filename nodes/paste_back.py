"""The Paste Back node."""

from comfy_api.latest import io

from ..hair_pipeline.values import Latent
from . import display, host, sockets
from .batches import each


class PasteBack(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairPasteBack",
            "Paste Back",
            "Puts the new hair into the source photo at full resolution. Other pixels stay as they were.",
            group="stages",
            inputs=[sockets.LATENT.Input("blended", tooltip="From Blend Hair.")],
            outputs=sockets.result_outputs(),
        )

    @classmethod
    def execute(cls, blended: tuple[Latent, ...]) -> io.NodeOutput:
        with host.working(blended[0].head.models):
            from ..hair_pipeline.photo.paste import paste_back

            return display.result_output(each(paste_back, blended=blended))
