"""The Mix Haircuts node."""

from comfy_api.latest import io

from ..hair_pipeline.presets import DEFAULT_PRESET, PRESETS
from ..hair_pipeline.values import Latent
from . import display, host, settings, sockets
from .batches import Batch, each, models_of, with_faces


class Mix(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairMix",
            "Mix Haircuts",
            "Makes a haircut that lies between two others.",
            group="haircuts",
            inputs=[
                sockets.LATENT.Input("first", tooltip="One haircut, from Embed Head or Load Haircut."),
                sockets.LATENT.Input("second", tooltip="The other haircut."),
                io.Float.Input(
                    "weight",
                    optional=True,
                    tooltip="0 gives the first haircut and 1 the second.",
                    default=0.5,
                    min=0,
                    max=1,
                    step=0.01,
                    display_mode=io.NumberDisplay.slider,
                ),
                settings.preset_input(),
            ],
            outputs=sockets.stage_outputs("The mixed haircut, to use as a reference."),
        )

    @classmethod
    def execute(
        cls, first: Batch[Latent], second: Batch[Latent], weight: float = 0.5, preset: str = DEFAULT_PRESET
    ) -> io.NodeOutput:
        with host.working(models_of(first)) as models:
            from ..hair_pipeline.mix import mix

            mixed = each(
                lambda a, b: mix(a, b, weight, PRESETS[preset], host.progress, models),
                first=with_faces("First haircut", first),
                second=with_faces("Second haircut", second),
            )
            return display.stage_output(models, mixed)
