"""The Embed Head node: stage 1."""

from comfy_api.latest import io

from ..hair_pipeline.values import Head
from . import display, host, settings, sockets
from .batches import Batch, Faceless, models_of


class Embed(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairEmbed",
            "Embed Head",
            "Stage 1. Finds the latent from which the generator draws this head.",
            group="stages",
            inputs=[
                sockets.HEAD.Input("head", tooltip="From Crop Head."),
                settings.stage_input("embed"),
                sockets.seed_input(),
            ],
            outputs=sockets.stage_outputs("The embedded photo, to use as a source or as a reference."),
        )

    @classmethod
    def execute(cls, head: Batch[Head], preset: settings.Choice = None, seed: int = 0) -> io.NodeOutput:
        with host.working(models_of(head)) as models:
            from ..hair_pipeline.stages.embed import embed_all

            chosen = settings.chosen("embed", preset)
            heads = [one for one in head if not isinstance(one, Faceless)]
            latents = iter(embed_all(models, heads, chosen, seed, host.progress) if heads else ())
            return display.stage_output(
                models, tuple(one if isinstance(one, Faceless) else next(latents) for one in head)
            )
