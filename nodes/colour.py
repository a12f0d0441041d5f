"""The Hair Colour node."""

from comfy_api.latest import io
from PIL import ImageColor

from ..hair_pipeline.errors import HairError
from . import sockets


class Colour(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairColour",
            "Hair Colour",
            "A colour of your choice for the new hair.",
            search_aliases=["hair color", "dye"],
            inputs=[io.Color.Input("colour", tooltip="The hair's average colour.", default="#8c3b1f")],
            outputs=[sockets.COLOUR.Output("colour", tooltip="For the colour input of Hair Transfer or Blend Hair.")],
        )

    @classmethod
    def execute(cls, colour: str) -> io.NodeOutput:
        try:
            channels = ImageColor.getrgb(str(colour))[:3]
        except ValueError as error:
            raise HairError(f"{colour!r:.40} is not a colour. Write one like #8c3b1f.") from error
        return io.NodeOutput((tuple(min(channel / 255, 1.0) for channel in channels),))
