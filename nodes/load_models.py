"""The Load Hair Models node."""

from comfy_api.latest import io

from ..hair_pipeline.networks.choices import generators
from ..hair_pipeline.weights.catalogue import DEFAULT_GENERATOR
from . import folders, host, sockets


class LoadModels(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairLoadModels",
            "Load Hair Models",
            "Loads the networks from models/hair, and downloads those that are missing.",
            group="stages",
            inputs=[
                io.Combo.Input(
                    "generator",
                    generators(folders.models()),
                    optional=True,
                    tooltip="compact is small and quick. Any other is fitted on first use, which takes minutes.",
                    default=DEFAULT_GENERATOR,
                )
            ],
            outputs=[sockets.MODELS.Output("models", tooltip="For Crop Head, Load Haircut or Hair Transfer.")],
        )

    @classmethod
    def execute(cls, generator: str = DEFAULT_GENERATOR) -> io.NodeOutput:
        return io.NodeOutput(host.load(generator))
