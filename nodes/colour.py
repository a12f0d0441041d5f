"""The Hair Colour node."""

from comfy_api.latest import io
from PIL import ImageColor
from torch import Tensor

from ..hair_pipeline import shades
from ..hair_pipeline.errors import HairError
from ..hair_pipeline.shades import SHADES
from . import sockets
from .convert import Chosen, to_masks

CUSTOM, SAME = "custom", "the same"


class Colour(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return sockets.schema(
            "HairColour",
            "Hair Colour",
            "A colour of your choice for the new hair.",
            search_aliases=["hair color", "dye"],
            inputs=[
                io.Color.Input(
                    "colour", tooltip="The hair's average colour, if no shade is chosen.", default="#8c3b1f"
                ),
                io.Combo.Input(
                    "shade",
                    [CUSTOM, *SHADES],
                    optional=True,
                    tooltip="A named shade.",
                    default=CUSTOM,
                    extra_dict={"swatches": SHADES},
                ),
                io.Combo.Input("roots", [SAME, *SHADES], optional=True, tooltip="The roots' shade.", default=SAME),
                io.Float.Input(
                    "strength",
                    optional=True,
                    tooltip="How much of the colour takes.",
                    default=1,
                    min=0,
                    max=1,
                    step=0.05,
                ),
                io.Mask.Input(
                    "mask", optional=True, tooltip="Dye only this part of the source. An empty mask is ignored."
                ),
            ],
            outputs=[sockets.COLOUR.Output("colour", tooltip="For the colour input of Hair Transfer or Blend Hair.")],
        )

    @classmethod
    def execute(
        cls, colour: str, shade: str = CUSTOM, roots: str = SAME, strength: float = 1, mask: Tensor | None = None
    ) -> io.NodeOutput:
        from ..hair_pipeline.stages.colouring import Dyeing

        try:
            red, green, blue = (min(level / 255, 1.0) for level in ImageColor.getrgb(str(colour))[:3])
        except ValueError as error:
            raise HairError(f"{colour!r:.40} is not a colour. Write one like #8c3b1f.") from error
        rgb, masks = shades.shade(shade) or (red, green, blue), to_masks(mask, "mask")
        return io.NodeOutput(tuple(Chosen(rgb, Dyeing(strength, shades.shade(roots), one)) for one in masks))
